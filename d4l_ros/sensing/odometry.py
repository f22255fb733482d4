"""Follows the odometry that places the robot, through its glitches and resets."""

from __future__ import annotations

import math

from d4l_ros.sensing.pose import Pose, Trail
from d4l_ros.values import SECOND, Odometry

TRAIL_LENGTH = 1000  # ten seconds of the fastest odometry


class OdometryTrack:
    def __init__(self, absurd_yaw_rate: float) -> None:
        self.trail = Trail(TRAIL_LENGTH)
        self.resets = 0
        self.frame = 'odom'
        self._absurd = absurd_yaw_rate
        self._last: tuple[int, Odometry] | None = None
        self._stray: tuple[int, Odometry] | None = None  # the latest odometry, if it leapt

    def follow(self, stamp_ns: int, odometry: Odometry, speed: float, yaw_rate: float) -> None:
        """`speed` and `yaw_rate` are the latest sane ones."""
        pose = Pose(odometry.x, odometry.y, odometry.yaw)
        if not all(abs(value) < 1e8 for value in pose) or (self._last and stamp_ns <= self._last[0]):
            return
        stray, self._stray = self._stray, None
        if self._last and self._leaps(*self._last, stamp_ns, odometry, speed):
            # One stray pose is a glitch; a second that follows on from it is a reset.
            if stray is None or self._leaps(*stray, stamp_ns, odometry, speed):
                self._stray = stamp_ns, odometry
                return
            self.resets += 1
            self.trail = Trail(TRAIL_LENGTH)
        self._last = stamp_ns, odometry
        self.frame = odometry.frame.lstrip('/') or 'odom'
        self.trail.add(stamp_ns, pose, speed, yaw_rate)

    def _leaps(self, last_ns: int, last: Odometry, stamp_ns: int, odometry: Odometry, speed: float) -> bool:
        seconds = (stamp_ns - last_ns) / SECOND
        moved = math.hypot(odometry.x - last.x, odometry.y - last.y) > 0.5 + 3 * seconds * max(1, abs(speed))
        turned = abs(math.remainder(odometry.yaw - last.yaw, math.tau)) > 0.5 + self._absurd * seconds
        return moved or turned or odometry.frame != last.frame
