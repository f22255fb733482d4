"""Fuses commands, odometry, the gyro and the emergency stop into evenly spaced samples on one clock."""

from __future__ import annotations

import math
import statistics
from collections import deque
from dataclasses import dataclass

from d4l_ros.parameters import DriveParameters, Parameters
from d4l_ros.sensing.clocks import Clocks
from d4l_ros.sensing.freeze import Freeze
from d4l_ros.sensing.pose import Pose, Trail
from d4l_ros.sensing.response import Response
from d4l_ros.sensing.rig import Rig
from d4l_ros.values import SECOND, Command, EmergencyStop, Imu, Odometry, Reading

PERIOD_NS = SECOND // 20
PERIOD = PERIOD_NS / SECOND
STALE = SECOND // 2  # a sensor's last reading no longer holds
JUMP = 5 * SECOND  # after a longer silence, nothing says where the robot went
MAX_SPEED = 15.0  # m/s; faster is a glitch
MAX_BIAS = 0.3  # rad/s; more is a robot being moved
STILL = 0.02  # m/s and rad/s


@dataclass(frozen=True, slots=True)
class Sample:
    """One period of driving, which ends at `stamp_ns`. Yaw rates are in rad/s about the base frame's z."""

    stamp_ns: int
    command: float  # as sent; zero once it has timed out, and in an emergency stop
    expected: float  # on firm ground, after the limiter, lag and turning gain
    low: float  # firm ground gives between `low` and `high`, if the robot is no slower than its parameters say
    high: float
    slowest: float  # what it gives if the robot is a little slower than that
    measured: float  # NaN if absurd or missing
    speed: float  # m/s, by the odometry
    stopped: bool  # an emergency stop, or wheels at rest
    pose: Pose  # private: from the speed and the measured yaw rate, so that it holds on slippery ground


def absurd_yaw_rate(drive: DriveParameters) -> float:
    """A reading this fast is a glitch. The floor suits a ROS 1 Husky whose limit was left at the default."""
    return 3 * max(2.0, drive.max_yaw_rate)


class Motion:
    def __init__(self, parameters: Parameters, rig: Rig) -> None:
        """The caller feeds `rig`."""
        self.epoch = 0  # poses and times of different epochs cannot be compared
        self.has_gyro = False
        self.lost = False  # the odometry has fallen silent, so there is no private pose
        self.frame = 'odom'
        self._drive = parameters.drive
        self._absurd = absurd_yaw_rate(parameters.drive)
        self._rig = rig
        self._clocks = Clocks()
        self._bias = _Bias()
        self._freeze = Freeze(SECOND // 5)
        self._emergency = self._gyro_spoke = False
        self._begin()

    def receive(self, reading: Reading) -> list[Sample]:
        """Take any reading, and return the samples that it completes."""
        self._clocks.note(reading)
        stamp_ns = self.aligned(reading)
        if isinstance(reading, Command) and math.isfinite(reading.yaw_rate):
            self._commands.append((stamp_ns, reading))
        elif isinstance(reading, EmergencyStop):
            self._emergency = reading.stopped
        elif isinstance(reading, Imu):
            self.has_gyro = True
            self._notice_time_jump(reading, stamp_ns)
            self._gyro_ns = stamp_ns
            rates = reading.rates
            self._gyro_spoke |= any(rates)  # a driver without its sensor publishes zeros
            sound = self._gyro_spoke and math.isfinite(sum(rates)) and not self._freeze.holds(rates, stamp_ns)
            return self._measure(stamp_ns, float(self._rig.up_axis(reading).dot(rates)) if sound else math.nan)
        elif isinstance(reading, Odometry):
            self._notice_time_jump(reading, stamp_ns)
            self._follow_odometry(stamp_ns, reading)
            if not self.has_gyro:
                return self._measure(stamp_ns, reading.yaw_rate)
            if stamp_ns - self._gyro_ns > STALE:
                # Falling back on wheel odometry would call all ground firm until the gyro returns.
                return self._measure(stamp_ns, math.nan)
        return []

    def aligned(self, reading: Reading) -> int:
        """The reading's stamp on the samples' clock."""
        return self._clocks.aligned(reading)

    def pose_at(self, stamp_ns: int) -> Pose | None:
        """The private pose at a recent moment."""
        return self._private.at(stamp_ns)

    def odometry_at(self, stamp_ns: int) -> Pose | None:
        """The pose in `frame` at a recent moment."""
        return self._published.at(stamp_ns)

    def _begin(self) -> None:
        self._sampled_ns: int | None = None
        self._gyro_ns = 0
        self._rates: list[float] = []  # measured since the last sample
        self._commands: deque[tuple[int, Command]] = deque(maxlen=1000)
        self._command: tuple[int, Command] | None = None
        self._odometry: tuple[int, Odometry] | None = None
        self._stray: tuple[int, Odometry] | None = None  # the last odometry, if it leapt
        self._wheels = (0.0, 0.0)  # the odometry's last sane speed and yaw rate
        self._response = Response(self._drive, PERIOD)
        self._pose = Pose()
        self._private, self._published = Trail(200), Trail(1000)

    def _notice_time_jump(self, reading: Reading, stamp_ns: int) -> None:
        if self._sampled_ns is None:
            return
        # An old stamp alone is a late message; time has gone back only if the present has.
        if stamp_ns > self._sampled_ns + JUMP or self._clocks.arrival(reading) < self._sampled_ns - SECOND:
            self.epoch += 1
            self._begin()

    def _follow_odometry(self, stamp_ns: int, odometry: Odometry) -> None:
        pose = Pose(odometry.x, odometry.y, odometry.yaw)
        if not all(abs(value) < 1e8 for value in pose) or (self._odometry and stamp_ns <= self._odometry[0]):
            return
        stray, self._stray = self._stray, None
        if self._odometry and self._leaps(*self._odometry, stamp_ns, odometry):
            # One stray pose is a glitch; a second that follows on from it is a reset.
            if stray is None or self._leaps(*stray, stamp_ns, odometry):
                self._stray = stamp_ns, odometry
                return
            self.epoch += 1
            self._published = Trail(1000)
        if abs(odometry.speed) < MAX_SPEED and abs(odometry.yaw_rate) < self._absurd:
            self._wheels = odometry.speed, odometry.yaw_rate
        self._odometry = stamp_ns, odometry
        self.frame = odometry.frame.lstrip('/') or 'odom'
        self._published.add(stamp_ns, pose, *self._wheels)

    def _leaps(self, last_ns: int, last: Odometry, stamp_ns: int, odometry: Odometry) -> bool:
        seconds = (stamp_ns - last_ns) / SECOND
        moved = math.hypot(odometry.x - last.x, odometry.y - last.y) > 0.5 + 3 * seconds * max(1, abs(self._wheels[0]))
        turned = abs(math.remainder(odometry.yaw - last.yaw, math.tau)) > 0.5 + self._absurd * seconds
        return moved or turned or odometry.frame != last.frame

    def _measure(self, stamp_ns: int, rate: float) -> list[Sample]:
        rate = rate if abs(rate) < self._absurd else math.nan
        if self._sampled_ns is None:
            self._sampled_ns = stamp_ns
            self._private.add(stamp_ns, self._pose, *self._wheels)
        if stamp_ns <= self._sampled_ns:
            return []
        samples = []
        while stamp_ns >= self._sampled_ns + PERIOD_NS:
            self._sampled_ns += PERIOD_NS
            # A sensor slower than the samples lends its next reading to those in between.
            if stamp_ns == self._sampled_ns or (not self._rates and stamp_ns - self._sampled_ns < STALE):
                self._rates.append(rate)
            samples.append(self._sample(self._sampled_ns, statistics.fmean(self._rates or [math.nan])))
            self._rates = []
        if stamp_ns > self._sampled_ns:
            self._rates = [*self._rates[-200:], rate]
        return samples

    def _sample(self, stamp_ns: int, measured: float) -> Sample:
        has_odometry = self._odometry is not None and stamp_ns - self._odometry[0] < 2 * STALE
        speed, wheel_yaw_rate = self._wheels if has_odometry else (0.0, 0.0)
        at_rest = has_odometry and max(abs(speed), abs(wheel_yaw_rate)) < STILL
        command, limited = self._command_at(stamp_ns)
        # Wheels at rest despite a command mean a stop that we do not hear of; the limiter restarts from zero.
        wheels = wheel_yaw_rate if has_odometry and self.has_gyro else None
        expected = self._response.step(0.0 if at_rest else command, limited=limited, wheels=wheels)
        prompt = self._drive.turning_gain * command
        if self.has_gyro:
            straight = max(abs(prompt), abs(expected), abs(wheel_yaw_rate)) < STILL
            measured = self._bias.removed(measured, at_rest=at_rest, straight=straight and self._command is not None)
        yaw_rate = wheel_yaw_rate if math.isnan(measured) else measured
        self._pose = self._pose.driven(speed, yaw_rate, PERIOD)
        self.lost = self._odometry is not None and not has_odometry
        if not self.lost:
            self._private.add(stamp_ns, self._pose, speed, yaw_rate)
        low, high = sorted((prompt, expected))
        stopped = self._emergency or at_rest
        return Sample(
            stamp_ns, command, expected, low, high, self._response.slowest, measured, speed, stopped, self._pose
        )

    def _command_at(self, stamp_ns: int) -> tuple[float, bool]:
        """The yaw rate that the controller is following, and whether it has been limited."""
        while self._commands and self._commands[0][0] > stamp_ns + JUMP:
            self._commands.popleft()  # it came before the common clock was known, and would block the rest
        while self._commands and self._commands[0][0] <= stamp_ns:
            entry = self._commands.popleft()
            if self._command is None or entry[0] >= self._command[0]:
                self._command = entry
        if self._command is None or self._emergency:
            return 0.0, False
        sent_ns, command = self._command
        if stamp_ns - sent_ns > self._drive.command_timeout * SECOND or abs(command.yaw_rate) > 10 * self._absurd:
            return 0.0, False
        return command.yaw_rate, command.limited


class _Bias:
    """A gyro's reading when the robot does not turn: at rest if it ever was, or else while driving straight."""

    SETTLING = 10  # samples for the body to follow the wheels
    ENOUGH = 10

    def __init__(self) -> None:
        self._value = 0.0
        self._resting: deque[float] = deque(maxlen=200)
        self._straight: deque[float] = deque(maxlen=400)
        self._calm = self.SETTLING

    def removed(self, rate: float, *, at_rest: bool, straight: bool) -> float:
        self._calm = self._calm + 1 if at_rest or straight else 0
        if self._calm > self.SETTLING and abs(rate) < MAX_BIAS:
            (self._resting if at_rest else self._straight).append(rate)
            if len(self._resting) >= self.ENOUGH:
                self._value = statistics.median(self._resting)
            elif len(self._straight) >= 4 * self.ENOUGH:
                self._value = statistics.median(self._straight)
        return rate - self._value
