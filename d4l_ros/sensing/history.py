"""The last seconds of a drive, on one clock. Cameras and currents report late, so a moment is judged in arrears."""

from __future__ import annotations

import math
from collections import deque
from dataclasses import dataclass
from typing import NamedTuple

from d4l_ros.values import SECOND

PERIOD_NS = SECOND // 20  # the rate of an A200's controller on Jazzy
PERIOD = PERIOD_NS / SECOND
LENGTH = 200  # samples, which is 10 s


@dataclass(frozen=True, slots=True)
class Sample:
    """One period of driving, which ends at `stamp_ns`. Yaw rates are in rad/s about the base frame's z."""

    stamp_ns: int
    command: float  # as sent; zero once it has timed out, and in an emergency stop
    command_speed: float  # m/s, likewise
    share: float  # of the command that the wheels' top speed allows
    expected: float  # from the command on firm ground, after the limiters, lag and turning gain
    low: float  # the command gives between `low` and `high`, if the robot is no slower than its parameters say
    high: float
    slowest: float  # what it gives if the robot is a little slower than that
    wheel_yaw_rate: float  # from the wheels' own odometry on firm ground; NaN without one
    wheel_speed: float  # m/s; NaN without an odometry that takes it from the wheels
    measured: float  # by the gyro or, if there is none, the odometry; NaN if absurd or missing
    speed: float  # m/s, by the odometry
    push: float  # the forward force on the body in units of its weight, from slope and acceleration; 0 if unknown
    stopped: bool  # an emergency stop, or wheels at rest

    @property
    def driven(self) -> tuple[float, float]:
        """The speed and yaw rate that firm ground would give: by the wheels, or by the command without them."""
        return (
            self.command_speed if math.isnan(self.wheel_speed) else self.wheel_speed,
            self.expected if math.isnan(self.wheel_yaw_rate) else self.wheel_yaw_rate,
        )


class SideEfforts(NamedTuple):
    stamp_ns: int
    left: float
    right: float


@dataclass(frozen=True, slots=True)
class GroundMotion:
    """How the body moved over the ground between two moments, by the camera or a visual or lidar odometry."""

    start_ns: int
    end_ns: int
    speed: float
    yaw_rate: float
    sure: bool = True  # enough to contradict the wheels


class History:
    def __init__(self) -> None:
        self._samples: list[Sample] = []
        self.by_camera: deque[GroundMotion] = deque(maxlen=LENGTH // 2)
        self.by_odometry: deque[GroundMotion] = deque(maxlen=LENGTH // 2)
        self.efforts: deque[SideEfforts] = deque(maxlen=LENGTH // 2)

    def add(self, sample: Sample) -> None:
        """Samples follow each other by exactly one period."""
        if len(self._samples) == 2 * LENGTH:
            del self._samples[:LENGTH]
        self._samples.append(sample)

    @property
    def latest(self) -> Sample | None:
        return self._samples[-1] if self._samples else None

    def between(self, start_ns: int, end_ns: int) -> list[Sample]:
        """Those that are held of the samples stamped after `start_ns`, up to and including `end_ns`."""
        if not self._samples:
            return []
        first, last = (max(0, (ns - self._samples[0].stamp_ns) // PERIOD_NS + 1) for ns in (start_ns, end_ns))
        return self._samples[first:last]
