"""Whether the way in which the robot is driven, and its turns measured, can give true labels."""

from __future__ import annotations

import math
from collections import deque
from collections.abc import Iterator

from d4l_ros.health.witnesses import SAME
from d4l_ros.labelling.labeller import HOP, Cues, Labeller
from d4l_ros.parameters import DriveParameters
from d4l_ros.sensing.history import PERIOD, Sample
from d4l_ros.sensing.motion import Motion
from d4l_ros.values import Command, Contact, EmergencyStop, Finding, Origin, Reading, Sensor, Severity

MIN_TURNING = 5.0  # s of turns before anything is concluded from them
PATIENCE = 30.0  # s without a turn
UNCOMMANDED = 5.0  # s of driving since the last command; braking is over sooner
MOVING = 0.1  # m/s; well above a parked robot's jitter
HELD = 2.0  # s, by which a commanded turn has begun to give labels
ECHO = 0.01  # rad/s; only encoders follow a command this closely
_WINDOW_PERIOD = HOP * PERIOD
_MINUTE = round(60 / _WINDOW_PERIOD)  # windows


class DrivingHealth:
    def __init__(self, drive: DriveParameters, motion: Motion, labeller: Labeller) -> None:
        self._drive, self._motion, self._labeller = drive, motion, labeller
        self._emergency = False
        # For the latest windows of their kind:
        self._slips: deque[bool] = deque(maxlen=_MINUTE)  # labels
        self._echoes: deque[bool] = deque(maxlen=_MINUTE)  # turns by an odometry that has no wheels to be set against
        self._off_command: deque[bool] = deque(maxlen=_MINUTE)  # turns
        # In seconds:
        self._moving = self._turning = self._since_turn = self._unmeasured_turning = 0.0
        self._uncommanded = self._longest_uncommanded = 0.0
        self._held = 0.0  # of the commanded turn, with its sign
        self._fruitless = 0.0  # of commanded turns beyond HELD, since the last that gave a cue

    @property
    def odometry_echoes(self) -> bool:
        """Whether what is called a visual or lidar odometry has so far behaved like the wheels' own."""
        return bool(self._echoes) and sum(self._echoes) >= 0.9 * len(self._echoes)

    def receive(self, reading: Reading, samples: list[Sample]) -> None:
        if isinstance(reading, Command):
            self._uncommanded = 0.0
        elif isinstance(reading, EmergencyStop):
            self._emergency = reading.stopped
        for sample in samples:
            turning = abs(sample.command) > SAME * self._labeller.parameters.min_yaw_rate
            going_on = turning and self._held * sample.command >= 0
            self._held = self._held + math.copysign(PERIOD, sample.command) if going_on else 0.0
            self._fruitless += PERIOD * (abs(self._held) > HELD)
            if abs(sample.speed) > MOVING:
                self._moving += PERIOD
                self._uncommanded += PERIOD
                self._longest_uncommanded = max(self._longest_uncommanded, self._uncommanded)

    def note(self, cues: Cues, contact: Contact) -> None:
        turn, ground = cues.turn, cues.ground
        self._since_turn += _WINDOW_PERIOD
        if turn or cues.effort or (ground and ground.slip):
            self._turning += _WINDOW_PERIOD
            self._since_turn = self._fruitless = 0.0
        if turn:
            self._unmeasured_turning = 0.0
            self._off_command.append(turn.off_command)
        elif cues.turning and not (self._motion.has_gyro or ground):
            self._unmeasured_turning += _WINDOW_PERIOD
        if cues.odometry and cues.odometry.turn and self._motion.wheels_origin is None:
            expected, measured, *_ = cues.odometry.turn
            self._echoes.append(abs(measured - expected / self._drive.turning_gain) < ECHO)
        if contact.cue:
            self._slips.append(contact.slip)

    def findings(self, *, ever: bool) -> Iterator[Finding]:
        if (self._longest_uncommanded if ever else self._uncommanded) > UNCOMMANDED:
            sentence = (
                'The robot drives while no command arrives, as when a joystick bypasses cmd_vel; '
                "set topics.command to the mux's output."
            )
            yield Finding('drives_without_commands', Severity.WARNING, sentence)
        # A camera that has measured earlier turns may be blind for a while, as in deep shade.
        if self._unmeasured_turning > (PATIENCE if self._off_command else MIN_TURNING):
            sentence = (
                'Nothing measures the turns: there is no IMU, the camera gives no answer, and wheel odometry only '
                'echoes the command; add an IMU, show the camera textured ground, or set topics.visual_odometry.'
            )
            yield Finding('odometry_echoes_command', Severity.ERROR, sentence)
        elif (self._turning < max(MIN_TURNING, 0.02 * self._moving)) if ever else (self._since_turn > PATIENCE):
            yield self._idleness(ever)
        yield from self._odometry_faults()
        if len(self._slips) == _MINUTE and all(self._slips):
            sentence = (
                'A whole minute of labels counted as slip; if any ground was firm, '
                'run `d4l check` on a drive there and use the parameters that it prints.'
            )
            yield Finding('always_slipping', Severity.WARNING, sentence)

    def _odometry_faults(self) -> Iterator[Finding]:
        if self.odometry_echoes and len(self._echoes) * _WINDOW_PERIOD >= MIN_TURNING:
            sentence = (
                'The odometry only echoes the command, as wheel odometry does on any ground, so it shows no slip; '
                'name it in topics.wheel_odometry, or set topics.odometry to a visual or lidar odometry.'
            )
            others = self._motion.has_gyro or self._motion.history.by_camera
            severity = Severity.WARNING if others else Severity.ERROR
            yield Finding('odometry_echoes_command', severity, sentence, Sensor.GROUND_ODOMETRY)
        if self._motion.wheels_origin is Origin.UNSTATED and sum(self._off_command) * _WINDOW_PERIOD >= MIN_TURNING:
            sentence = (
                "The odometry's turns differ from the commanded ones, which may be slip or a weak motor, and give no "
                'label; name it in topics.wheel_odometry or topics.visual_odometry, or set the former to none if it '
                'fuses a gyro.'
            )
            yield Finding('odometry_of_unknown_kind', Severity.WARNING, sentence)

    def _idleness(self, ever: bool) -> Finding:
        if self._emergency:
            sentence = 'The emergency stop is on, so there are no labels; release it, or correct topics.emergency_stop.'
            return Finding('emergency_stop', Severity.WARNING, sentence)
        if self._fruitless >= MIN_TURNING:
            sentence = (
                'Turns are commanded, but the sensors show none that gives a label; cure any other finding, and check '
                'that the odometry and the IMU follow the robot.'
            )
            return Finding('turns_not_measured', Severity.WARNING, sentence)
        extent = f'{self._turning:.0f} s of turns' if ever else f'no turn for over {PATIENCE:.0f} s'
        sentence = (
            f'There is too little turning ({extent}), and only a turn shows that ground is firm; '
            f'drive in curves of more than {self._labeller.parameters.min_yaw_rate:g} rad/s, '
            'each held for a few seconds.'
        )
        return Finding('too_little_turning', Severity.WARNING, sentence)
