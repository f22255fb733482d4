"""Poses on the ground plane, and their recent history."""

from __future__ import annotations

import bisect
import math
from collections import deque
from typing import NamedTuple

import numpy as np

from d4l_ros.values import SECOND, Array

MAX_EXTRAPOLATION = SECOND // 2  # an A200 can change its speed by half within this


class Pose(NamedTuple):
    """The base frame's place in a fixed frame."""

    x: float = 0.0
    y: float = 0.0
    yaw: float = 0.0

    def to_world(self, points: Array) -> Array:
        """Points (n, 2) of the base frame, in the fixed frame."""
        return points @ self._axes() + (self.x, self.y)

    def place(self, forward: Array, left: Array) -> tuple[Array, Array]:
        """As `to_world`, for coordinates in two arrays of any shape."""
        cos, sin = math.cos(self.yaw), math.sin(self.yaw)
        return self.x + cos * forward - sin * left, self.y + sin * forward + cos * left

    def to_local(self, points: Array) -> Array:
        """Points (n, 2) of the fixed frame, in the base frame."""
        return (points - (self.x, self.y)) @ self._axes().T

    def then(self, other: Pose) -> Pose:
        """A pose that is given in this one's frame, in the fixed frame."""
        cos, sin = math.cos(self.yaw), math.sin(self.yaw)
        return Pose(
            self.x + cos * other.x - sin * other.y, self.y + sin * other.x + cos * other.y, self.yaw + other.yaw
        )

    def inverse(self) -> Pose:
        """The fixed frame's pose in this one's."""
        return Pose(yaw=-self.yaw).then(Pose(-self.x, -self.y))

    def driven(self, speed: float, yaw_rate: float, seconds: float) -> Pose:
        """Where a short drive at these rates ends."""
        heading = self.yaw + yaw_rate * seconds / 2
        distance = speed * seconds
        return Pose(
            self.x + distance * math.cos(heading), self.y + distance * math.sin(heading), self.yaw + yaw_rate * seconds
        )

    def distance(self, other: Pose) -> float:
        return math.hypot(self.x - other.x, self.y - other.y)

    def _axes(self) -> Array:
        cos, sin = math.cos(self.yaw), math.sin(self.yaw)
        return np.array([[cos, sin], [-sin, cos]])


class Trail:
    """The latest poses, in order of time, each with the rates that carry it to moments nearby."""

    def __init__(self, length: int) -> None:
        self._stamps: deque[int] = deque(maxlen=length)
        self._states: deque[tuple[Pose, float, float]] = deque(maxlen=length)

    def add(self, stamp_ns: int, pose: Pose, speed: float, yaw_rate: float) -> None:
        self._stamps.append(stamp_ns)
        self._states.append((pose, speed, yaw_rate))

    def at(self, stamp_ns: int) -> Pose | None:
        """The pose at that moment, or None if the trail has nothing near it."""
        if not self._stamps:
            return None
        # Rates describe the stretch that led to a pose, so the next pose is driven backwards.
        index = min(bisect.bisect_left(self._stamps, stamp_ns), len(self._stamps) - 1)
        gap_ns = stamp_ns - self._stamps[index]
        if abs(gap_ns) > MAX_EXTRAPOLATION:
            return None
        pose, speed, yaw_rate = self._states[index]
        return pose.driven(speed, yaw_rate, gap_ns / SECOND)
