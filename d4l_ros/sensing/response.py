"""How a skid-steer robot answers a yaw-rate command on firm ground."""

from __future__ import annotations

import math

from d4l_ros.parameters import DriveParameters

SLACK = 0.15  # s by which a robot may be slower than its parameters say


class Response:
    """The controller's limiter, then a first-order lag, then the turning gain."""

    def __init__(self, drive: DriveParameters, period: float) -> None:
        self._drive = drive
        self._max_change = drive.max_yaw_acceleration * period
        self._catch_up = 1 - math.exp(-period / drive.lag) if drive.lag else 1.0
        self._slack = 1 - math.exp(-period / SLACK)
        self._limited = self._lagged = 0.0
        self.slowest = 0.0  # what `step` would return if the robot were slower by SLACK

    def step(self, command: float, *, limited: bool, wheels: float | None = None) -> float:
        """The yaw rate after one more period of this command, which may have passed the limiter already."""
        if limited:
            self._limited = command
        else:
            change = _clip(command, self._drive.max_yaw_rate) - self._limited
            self._limited += _clip(change, self._max_change)
            if wheels is not None:
                # Wheels that are further on towards the command show a quicker limiter than the parameters describe.
                self._limited = sorted((self._limited, wheels, command))[1]
        self._lagged += self._catch_up * (self._limited - self._lagged)
        expected = self._drive.turning_gain * self._lagged
        self.slowest += self._slack * (expected - self.slowest)
        return expected


def _clip(value: float, limit: float) -> float:
    return max(-limit, min(limit, value))
