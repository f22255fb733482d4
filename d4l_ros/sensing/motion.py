"""Fuses all that tells how the robot is driven and how it moves into evenly spaced samples on one clock."""

from __future__ import annotations

import math
import statistics
from collections import deque
from typing import NamedTuple

from d4l_ros.parameters import DriveParameters, Parameters
from d4l_ros.sensing.clocks import Clocks
from d4l_ros.sensing.history import PERIOD, PERIOD_NS, GroundMotion, History, Sample, SideEfforts
from d4l_ros.sensing.inertial import Inertial
from d4l_ros.sensing.odometry import OdometryTrack
from d4l_ros.sensing.pose import Pose
from d4l_ros.sensing.reckoning import DeadReckoning
from d4l_ros.sensing.response import Response, WheelLimit
from d4l_ros.sensing.rig import Rig
from d4l_ros.values import SECOND, Command, Effort, EmergencyStop, Imu, Odometry, Origin, Reading, Velocity

STALE = SECOND // 2  # a sensor's last reading no longer holds
JUMP = 5 * SECOND  # after a longer silence, nothing says where the robot went
MAX_SPEED = 15.0  # m/s; faster is a glitch
STILL = 0.02  # m/s and rad/s
POOLING = 2 * PERIOD_NS  # quicker streams of effort and ground motion are averaged over this long


def absurd_yaw_rate(drive: DriveParameters) -> float:
    """A reading this fast is a glitch. The floor suits a ROS 1 Husky whose limit was left at the default."""
    return 3 * max(2.0, drive.max_yaw_rate)


class _Rates(NamedTuple):
    stamp_ns: int
    speed: float
    yaw_rate: float
    origin: Origin


class Motion:
    def __init__(self, parameters: Parameters, rig: Rig) -> None:
        """The caller feeds `rig`."""
        self.has_gyro = False
        self.trusts_gyro = True  # the caller's to change; otherwise the pose turns by the wheels and the camera
        self.has_effort = self.has_a200_effort = False
        self.wheels_origin: Origin | None = None  # of the odometry that is taken for the wheels' own
        self.lost = False  # the odometry has fallen silent, so there is no private pose
        self._drive = parameters.drive
        self._absurd = absurd_yaw_rate(parameters.drive)
        self._wheels_unwanted = parameters.topics.wheel_odometry.strip().lower() == 'none'
        self.clocks = Clocks()
        self._inertial = Inertial(rig)
        self._wheel_limit = WheelLimit(parameters.drive, PERIOD)
        self._emergency = False
        self._past_epochs = 0
        self._begin()

    def _begin(self) -> None:
        self.history = History()  # a new one after each jump in time
        self._sampled_ns: int | None = None
        self._gyro_ns = self._ground_ns = 0
        self._measurements: list[tuple[float, float]] = []  # yaw rates and pushes since the last sample
        self._efforts: list[tuple[float, float]] = []  # since the last that entered the history
        self._ground_rates: list[_Rates] = []  # likewise
        self._commands: deque[tuple[int, Command]] = deque(maxlen=1000)
        self._command: tuple[int, Command] | None = None
        self._odometry: _Rates | None = None  # the last sane ones
        self._wheels: _Rates | None = None
        self._response = Response(self._drive, PERIOD)
        self._track = OdometryTrack(self._absurd)
        self._reckoning = DeadReckoning()

    @property
    def epoch(self) -> int:
        """Places in the odometry's frame cannot be compared between epochs."""
        return self._past_epochs + self._track.resets

    @property
    def frame(self) -> str:
        return self._track.frame

    @property
    def wheel_rates(self) -> tuple[float, float]:
        """The latest speed and yaw rate that any odometry has given, the wheels' own for choice."""
        rates = self._wheels or self._odometry
        return (rates.speed, rates.yaw_rate) if rates else (0.0, 0.0)

    def receive(self, reading: Reading) -> list[Sample]:
        """Take any reading, and return the samples that it completes."""
        self.clocks.note(reading)
        stamp_ns = self.aligned(reading)
        match reading:
            case Imu():
                self.has_gyro = True
                self._notice_time_jump(reading, stamp_ns)
                self._gyro_ns = stamp_ns
                return self._measure(stamp_ns, *self._inertial.read(reading, stamp_ns))
            case Odometry():
                self._notice_time_jump(reading, stamp_ns)
                self._odometry = self._take_rates(stamp_ns, reading) or self._odometry
                self._track.follow(stamp_ns, reading, *(self._odometry[1:3] if self._odometry else (0.0, 0.0)))
                if not self.has_gyro:
                    return self._measure(stamp_ns, reading.yaw_rate)
                if stamp_ns - self._gyro_ns > STALE:
                    return self._measure(stamp_ns, math.nan)  # the wheels must not pass for the gyro meanwhile
            case Velocity():
                self._take_rates(stamp_ns, reading)
            case Command() if math.isfinite(reading.yaw_rate + reading.speed):
                self._commands.append((stamp_ns, reading))
            case Effort() if math.isfinite(reading.left + reading.right):
                self._take_effort(stamp_ns, reading)
            case EmergencyStop():
                self._emergency = reading.stopped
        return []

    def see(self, ground: GroundMotion) -> None:
        """Take the camera's measurement, whose stamps are `aligned`."""
        self.history.by_camera.append(ground)
        if ground.sure:
            self._reckoning.correct(ground)

    def aligned(self, reading: Reading) -> int:
        """The reading's stamp on the samples' clock."""
        return self.clocks.aligned(reading)

    def pose_at(self, stamp_ns: int) -> Pose | None:
        """The private pose at a recent moment."""
        return None if self.lost else self._reckoning.at(stamp_ns)

    def odometry_at(self, stamp_ns: int) -> Pose | None:
        """The pose in `frame` at a recent moment."""
        return self._track.trail.at(stamp_ns)

    def _notice_time_jump(self, reading: Reading, stamp_ns: int) -> None:
        if self._sampled_ns is None:
            return
        # An old stamp alone is a late message; time has gone back only if the present has.
        if stamp_ns > self._sampled_ns + JUMP or self.clocks.arrival(reading) < self._sampled_ns - SECOND:
            self._past_epochs = self.epoch + 1
            self._begin()

    def _take_rates(self, stamp_ns: int, odometry: Odometry | Velocity) -> _Rates | None:
        """Put an odometry's rates to the use that their origin allows, and return them if they are sane and new."""
        rates = _Rates(stamp_ns, odometry.speed, odometry.yaw_rate, odometry.origin)
        last = self._odometry if isinstance(odometry, Odometry) else None
        if not (abs(rates.speed) < MAX_SPEED and abs(rates.yaw_rate) < self._absurd):
            return None
        if last and stamp_ns <= last.stamp_ns:
            return None
        if rates.origin is Origin.GROUND:
            self._take_ground_rates(rates)
        elif not self._wheels_unwanted and (
            rates.origin is Origin.WHEELS
            or (rates.origin is Origin.UNSTATED and self.wheels_origin is not Origin.WHEELS)
        ):
            self._wheels, self.wheels_origin = rates, rates.origin
        return rates

    def _take_ground_rates(self, rates: _Rates) -> None:
        if not (rates.speed or rates.yaw_rate):
            return  # an odometry that has lost track sends exact zeros, and a stuck robot still trembles
        if not 0 < rates.stamp_ns - self._ground_ns <= 2 * STALE:
            self._ground_ns, self._ground_rates = rates.stamp_ns, []
            return
        self._ground_rates.append(rates)
        if rates.stamp_ns - self._ground_ns >= POOLING:
            speed = statistics.fmean(pooled.speed for pooled in self._ground_rates)
            yaw_rate = statistics.fmean(pooled.yaw_rate for pooled in self._ground_rates)
            ground = GroundMotion(self._ground_ns, rates.stamp_ns, speed, yaw_rate)
            self.history.by_odometry.append(ground)
            self._reckoning.correct(ground)
            self._ground_ns, self._ground_rates = rates.stamp_ns, []

    def _take_effort(self, stamp_ns: int, effort: Effort) -> None:
        self.has_effort, self.has_a200_effort = True, effort.a200
        self._efforts.append((abs(effort.left), abs(effort.right)))
        if not self.history.efforts or abs(stamp_ns - self.history.efforts[-1].stamp_ns) >= POOLING:
            self.history.efforts.append(SideEfforts(stamp_ns, *map(statistics.fmean, zip(*self._efforts, strict=True))))
            self._efforts = []

    def _measure(self, stamp_ns: int, rate: float, push: float = 0.0) -> list[Sample]:
        measurement = rate if abs(rate) < self._absurd else math.nan, push
        if self._sampled_ns is None:
            self._sampled_ns = stamp_ns
            self._reckoning.drive(stamp_ns, *self.wheel_rates, by_gyro=False)
        if stamp_ns <= self._sampled_ns:
            return []
        samples = []
        while stamp_ns >= self._sampled_ns + PERIOD_NS:
            self._sampled_ns += PERIOD_NS
            # A sensor slower than the samples lends its next reading to those in between.
            if stamp_ns == self._sampled_ns or (not self._measurements and stamp_ns - self._sampled_ns < STALE):
                self._measurements.append(measurement)
            rates, pushes = zip(*self._measurements or [(math.nan, 0.0)], strict=True)
            samples.append(self._sample(self._sampled_ns, sum(rates) / len(rates), sum(pushes) / len(pushes)))
            self.history.add(samples[-1])
            self._measurements = []
        if stamp_ns > self._sampled_ns:
            self._measurements = [*self._measurements[-200:], measurement]
        return samples

    def _sample(self, stamp_ns: int, measured: float, push: float) -> Sample:
        odometry, wheels = (
            rates if rates and stamp_ns - rates.stamp_ns < 2 * STALE else None
            for rates in (self._odometry, self._wheels)
        )
        self.lost = self._odometry is not None and odometry is None
        # A filter's speed is the wheels' too. A visual odometry at rest may be that of a robot that is stuck.
        driven = wheels or (odometry if odometry and odometry.origin is not Origin.GROUND else None)
        _, speed, yaw_rate, _ = driven or odometry or (0, 0.0, 0.0, None)
        at_rest = driven is not None and max(abs(speed), abs(yaw_rate)) < STILL
        command = self._command_at(stamp_ns)
        share = self._wheel_limit.share(command, speed, yaw_rate) if driven or odometry else 1.0
        # Wheels at rest despite a command mean a stop that we do not hear of; the limiter restarts from zero.
        expected = self._response.step(
            0.0 if at_rest else command.yaw_rate,
            limited=command.limited,
            share=share,
            wheels=yaw_rate if driven and self.has_gyro else None,
        )
        gain = self._drive.turning_gain
        prompt = gain * share * command.yaw_rate
        if self.has_gyro:
            straight = max(abs(prompt), abs(expected), abs(yaw_rate)) < STILL and self._command is not None
            measured = self._inertial.unbiased(measured, at_rest=at_rest, straight=straight)
        by_gyro = self.has_gyro and self.trusts_gyro and not math.isnan(measured)
        self._reckoning.drive(stamp_ns, speed, measured if by_gyro else yaw_rate, by_gyro=by_gyro)
        return Sample(
            stamp_ns=stamp_ns,
            command=command.yaw_rate,
            command_speed=command.speed,
            share=share,
            expected=expected,
            low=min(prompt, expected),
            high=max(prompt, expected),
            slowest=self._response.slowest,
            wheel_yaw_rate=gain * wheels.yaw_rate if wheels else math.nan,
            wheel_speed=speed if driven else math.nan,
            measured=measured,
            speed=odometry.speed if odometry else 0.0,
            push=push if self.trusts_gyro else 0.0,
            stopped=self._emergency or at_rest,
        )

    def _command_at(self, stamp_ns: int) -> Command:
        """What the controller is following."""
        while self._commands and self._commands[0][0] > stamp_ns + JUMP:
            self._commands.popleft()  # it came before the common clock was known, and would block the rest
        while self._commands and self._commands[0][0] <= stamp_ns:
            entry = self._commands.popleft()
            if self._command is None or entry[0] >= self._command[0]:
                self._command = entry
        if self._command is None or self._emergency:
            return _HALT
        sent_ns, command = self._command
        if stamp_ns - sent_ns > self._drive.command_timeout * SECOND or abs(command.yaw_rate) > 10 * self._absurd:
            return _HALT
        return command


_HALT = Command(0, 0, 0.0, 0.0)
