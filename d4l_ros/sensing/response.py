"""How a skid-steer robot answers a yaw-rate command on firm ground."""

from __future__ import annotations

import math

from d4l_ros.parameters import DriveParameters
from d4l_ros.values import Command

SLACK = 0.15  # s by which a robot may be slower than its parameters say
HALF_TRACK = 0.52  # m, as an A200's controller reckons it; an A300's is 0.49
A200_TOP_SPEED = 1.0  # m/s of a wheel


class Response:
    """The controller's limiter, then the driver's, then a first-order lag, then the turning gain."""

    def __init__(self, drive: DriveParameters, period: float) -> None:
        self._drive = drive
        self._max_change = drive.max_yaw_acceleration * period
        self._catch_up = 1 - math.exp(-period / drive.lag) if drive.lag else 1.0
        self._slack = 1 - math.exp(-period / SLACK)
        self._limited = self._lagged = 0.0
        self.slowest = 0.0  # what `step` would return if the robot were slower by SLACK

    def step(self, command: float, *, limited: bool, share: float = 1.0, wheels: float | None = None) -> float:
        """The yaw rate after one more period of this command, which may have passed the limiter already.

        `share` is that of `WheelLimit`, and `wheels` the yaw rate of the odometry.
        """
        if limited:
            self._limited = command
        else:
            change = _clip(command, self._drive.max_yaw_rate) - self._limited
            self._limited += _clip(change, self._max_change)
            if wheels is not None:
                # Wheels that are further on towards the command show a quicker limiter than the parameters describe.
                self._limited = sorted((self._limited, wheels / share, command))[1]
        self._lagged += self._catch_up * (share * self._limited - self._lagged)
        expected = self._drive.turning_gain * self._lagged
        self.slowest += self._slack * (expected - self.slowest)
        return expected


class WheelLimit:
    """A Husky's driver slows both sides alike when the outer wheel would pass its top speed. No command shows that.

    The top speed is an A200's until the odometry has shown a higher one, so that no robot needs it as a parameter.
    """

    SMOOTHING = 0.2  # s, so that a spike is no new top speed

    def __init__(self, drive: DriveParameters, period: float) -> None:
        self._max_yaw_rate = drive.max_yaw_rate
        self._catch_up = 1 - math.exp(-period / self.SMOOTHING)
        self._outer, self._top = 0.0, A200_TOP_SPEED

    def share(self, command: Command, speed: float, yaw_rate: float) -> float:
        """How much of the command is carried out in this period, in which the odometry shows these rates."""
        wanted = min(abs(command.speed), self._top) + HALF_TRACK * min(abs(command.yaw_rate), self._max_yaw_rate)
        asked = abs(command.speed) + HALF_TRACK * abs(command.yaw_rate)
        self._outer += self._catch_up * (min(abs(speed) + HALF_TRACK * abs(yaw_rate), asked) - self._outer)
        self._top = max(self._top, self._outer)
        return self._top / max(wanted, self._top)


def _clip(value: float, limit: float) -> float:
    return max(-limit, min(limit, value))
