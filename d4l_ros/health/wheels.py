"""Holds the commands, the odometry and the body's measured motion against each other, and names the odd one out.

A body that falls short of its wheels may be slipping. One that outruns them, or wheels that outrun their commands, not.
"""

from __future__ import annotations

import math
from collections import deque
from statistics import median

import numpy as np

from d4l_ros.health.gyro import TURNING
from d4l_ros.health.witnesses import SAME, Tally, Verdict, Witnesses, agrees
from d4l_ros.labelling.wheelspin import MAX_BACKWARDS, MIN_SPEED
from d4l_ros.parameters import DriveParameters
from d4l_ros.sensing.history import PERIOD_NS, Sample
from d4l_ros.sensing.response import A200_TOP_SPEED
from d4l_ros.values import SECOND, Array, Finding, Sensor, Severity

RUN_UP_NS = 5 * SECOND // 4  # by which wheels may trail a command: half of an A200's slowest reversal, and its lag
LOOSE = 1.6  # factor by which a robot may differ from its commands unremarked, as under a joystick or a weak motor
# Stretches in which the ground never passed as fast as the wheels turn, before that is doubted: in a whole recording,
# and while the robot may yet reach firm ground.
SHORT_RECORDING, PATIENCE = 8, 60
STUCK = 0.15  # of the wheels' speed; no camera is stated so much too low


class _Axis:
    """Speed or yaw rate."""

    def __init__(self, noun: str, witness: str, least: float) -> None:
        self._noun, self._witness, self._least = noun, witness, least
        self.odometry, self._body = Tally(), Tally()  # each over the command
        self._vouched = False  # the body has followed the odometry where the command did not, so now it may be slipping

    def add(self, commands: Array, odometry: float, body: float) -> None:
        """`commands` (2, n) are as sent and as limited, from RUN_UP_NS before the stretch."""
        length = max(1, commands.shape[1] - RUN_UP_NS // PERIOD_NS)
        means = np.lib.stride_tricks.sliding_window_view(commands, length, axis=1).mean(axis=2)  # at each delay
        low, high = float(means.min()), float(means.max())
        command = min(max(odometry, low), high)
        if not abs(command) > self._least or (command == odometry and high - low > (SAME - 1) * abs(command)):
            return
        self.odometry.add(odometry / command)
        self._body.add(body / command)
        if self.odometry.full and self._body.full:
            self._vouched = not agrees(self.odometry.median) and (self._vouched or self._body_follows_odometry())

    def verdict(self) -> Verdict | None:
        if not self.odometry.outside(1 / SAME, SAME):
            return None
        ratio, body = self.odometry.median, self._body.median
        if self._vouched or self._body_follows_odometry():
            return self._blame_commands(f'by the odometry and {self._witness} alike')
        # Wheels that fall short of a command are limited or weak, unless the body keeps up with it.
        if (agrees(body) and (ratio > 1 or body > SAME * ratio)) or self.odometry.outside(-STUCK, LOOSE):
            seen = '' if math.isnan(body) else f', and {self._witness} shows {body:.0%}'
            sentence = (
                f'The odometry gives {ratio:.0%} of the commanded {self._noun}{seen}; check its scale and signs, '
                'and that topics.command is what the wheels follow.'
            )
            finding = Finding('odometry_contradicted', Severity.ERROR, sentence, Sensor.WHEELS)
            return Verdict(finding, len(self.odometry.values))
        return self._blame_commands('by the odometry')

    def _body_follows_odometry(self) -> bool:
        ratio = self.odometry.median
        return bool(ratio) and agrees(self._body.median / ratio)

    def _blame_commands(self, how: str) -> Verdict | None:
        if not self.odometry.outside(1 / LOOSE, LOOSE):
            return None
        ratio = self.odometry.median
        sentence = f'The robot does not follow its commands: {how}, it has {ratio:.0%} of their {self._noun}; '
        if ratio < -STUCK:
            cure = 'check their signs, and topics.command.'
            finding = Finding('command_reversed', Severity.ERROR, sentence + cure, Sensor.WHEELS)
        else:
            cure = 'unless a stop or a limit holds it back, check their units, and topics.command.'
            finding = Finding('command_not_followed', Severity.WARNING, sentence + cure)
        return Verdict(finding, len(self.odometry.values))


class WheelHealth:
    def __init__(self, drive: DriveParameters) -> None:
        self._drive = drive
        self.speed = _Axis('speed', 'the camera', MIN_SPEED)
        self.turn = _Axis('yaw rate', 'the measured turn', TURNING)
        self._ground = Tally()  # the camera's speed over the wheels'
        self._short: deque[float] | None = deque(maxlen=PATIENCE)  # the same, until it has once agreed

    def add(self, run_up: list[Sample], rates: Witnesses, seen_speed: float, seen_turn: float) -> None:
        """Take a stretch: its samples with RUN_UP_NS of those before, and what the camera saw in it, or NaN."""
        speeds, turns, shares = np.array([(one.command_speed, one.command, one.share) for one in run_up]).T
        limit, body_turn = self._drive.max_yaw_rate, seen_turn if math.isnan(rates.gyro_turn) else rates.gyro_turn
        speeds = np.array([speeds, shares * speeds.clip(-A200_TOP_SPEED, A200_TOP_SPEED)])
        turns = self._drive.turning_gain * np.array([turns, shares * turns.clip(-limit, limit)])
        self.speed.add(speeds, rates.wheel_speed, seen_speed)
        self.turn.add(turns, rates.wheel_turn, body_turn)
        if abs(rates.wheel_speed) > MIN_SPEED and not math.isnan(seen_speed):
            self._ground.add(seen_speed / rates.wheel_speed)
            if self._ground.full and agrees(self._ground.median):
                self._short = None
            if self._short is not None:
                self._short.append(self._ground.values[-1])

    @property
    def falls_short(self) -> bool:
        """Whether the ground has only ever passed too slowly: wheelspin, or a camera that is higher than stated."""
        return bool(self._short and median(self._short) < 1 / SAME)

    def ground_verdict(self, height: float) -> Verdict | None:
        """Where the odometry and the camera's angles are in order, the speed over the ground tells its height."""
        if self._ground.outside(-MAX_BACKWARDS, SAME):
            finding = _ground_finding(self._ground.median, height, Severity.ERROR, Sensor.CAMERA)
            return Verdict(finding, len(self._ground.values))
        shortfall = self.shortfall(height, PATIENCE)
        return Verdict(shortfall, PATIENCE) if shortfall else None

    def shortfall(self, height: float, stretches: int = SHORT_RECORDING) -> Finding | None:
        if not (self._short and self.falls_short and len(self._short) >= stretches):
            return None
        # Either the slip labels are false or, without the camera's, the grip labels would be.
        faulty = Sensor.WHEELS if stretches == PATIENCE else None
        return _ground_finding(median(self._short), height, Severity.WARNING, faulty)


def _ground_finding(ratio: float, height: float, severity: Severity, faulty: Sensor | None) -> Finding:
    cure = "check the camera's transform and calibration, and the wheels' radius"
    if ratio > STUCK:
        cure = f'the camera seems {height / ratio:.2f} m above the ground and not {height:.2f} m, so {cure}'
    spin = 'unless they really spun so throughout, ' if 0 <= ratio < 1 else ''
    sentence = f"The camera sees the ground pass at {ratio:.0%} of the wheels' speed; {spin}{cure}."
    return Finding('camera_contradicts_wheels', severity, sentence, faulty)
