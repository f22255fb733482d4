"""Whether the way in which the robot is driven, and its yaw rate measured, can give true labels."""

from __future__ import annotations

from collections import deque
from collections.abc import Iterator

from d4l_ros.labelling.labeller import HOP, Labeller, Verdict
from d4l_ros.parameters import Parameters
from d4l_ros.sensing.motion import PERIOD, Motion
from d4l_ros.sensing.rig import Rig
from d4l_ros.values import Command, EmergencyStop, Finding, Reading, Severity

MIN_TURNING = 5.0  # s of labelled turns before anything is concluded from them
PATIENCE = 30.0  # s without a label
UNCOMMANDED = 5.0  # s of driving since the last command; braking is over sooner
MOVING = 0.1  # m/s
_VERDICT_PERIOD = HOP * PERIOD


class DrivingHealth:
    def __init__(self, parameters: Parameters, rig: Rig) -> None:
        """The caller feeds `rig`."""
        self._parameters = parameters
        self._motion = Motion(parameters, rig)
        self._labeller = Labeller(parameters.labels)
        self._verdicts: deque[Verdict] = deque(maxlen=round(60 / _VERDICT_PERIOD))
        self._emergency = False
        # In seconds:
        self._moving = self._turning = self._since_verdict = 0.0
        self._uncommanded = self._longest_uncommanded = 0.0

    def receive(self, reading: Reading) -> None:
        if isinstance(reading, Command):
            self._uncommanded = 0.0
        elif isinstance(reading, EmergencyStop):
            self._emergency = reading.stopped
        for sample in self._motion.receive(reading):
            self._since_verdict += PERIOD
            if abs(sample.speed) > MOVING:
                self._moving += PERIOD
                self._uncommanded += PERIOD
                self._longest_uncommanded = max(self._longest_uncommanded, self._uncommanded)
            if verdict := self._labeller.receive(sample):
                self._verdicts.append(verdict)
                self._turning += _VERDICT_PERIOD
                self._since_verdict = 0.0

    def findings(self, *, ever: bool) -> Iterator[Finding]:
        if (self._longest_uncommanded if ever else self._uncommanded) > UNCOMMANDED:
            sentence = (
                'The robot drives while no command arrives, as when a joystick bypasses cmd_vel; '
                "set topics.command to the mux's output."
            )
            yield Finding('drives_without_commands', Severity.WARNING, sentence)
        if (self._turning < max(MIN_TURNING, 0.02 * self._moving)) if ever else (self._since_verdict > PATIENCE):
            yield self._idleness(ever)
        if self._turning < MIN_TURNING:
            return
        if not self._motion.has_gyro and self._echoes():
            sentence = (
                'The odometry only echoes the command, as wheel odometry does on any ground, so no slip can be seen; '
                'add an IMU, or set topics.odometry to a visual or lidar odometry.'
            )
            yield Finding('odometry_echoes_command', Severity.ERROR, sentence)
        elif len(self._verdicts) == self._verdicts.maxlen and all(verdict.slip for verdict in self._verdicts):
            sentence = (
                'A whole minute of turns counted as slip; if any was on firm ground, '
                'run `d4l check` on a drive there and use the parameters that it prints.'
            )
            yield Finding('always_slipping', Severity.WARNING, sentence)

    def _idleness(self, ever: bool) -> Finding:
        if self._emergency:
            sentence = 'The emergency stop is on, so there are no labels; release it, or correct topics.emergency_stop.'
            return Finding('emergency_stop', Severity.WARNING, sentence)
        extent = f'{self._turning:.0f} s of turns' if ever else f'no turn for over {PATIENCE:.0f} s'
        sentence = (
            f'There is too little turning ({extent}), and only turns show slip; '
            f'drive in curves of more than {self._parameters.labels.min_yaw_rate:g} rad/s, each held for a few seconds.'
        )
        return Finding('too_little_turning', Severity.WARNING, sentence)

    def _echoes(self) -> bool:
        gain, tolerance = self._parameters.drive.turning_gain, self._parameters.labels.gamma / 2
        close = sum(abs(verdict.measured - verdict.expected / gain) < tolerance for verdict in self._verdicts)
        return close >= 0.9 * len(self._verdicts)
