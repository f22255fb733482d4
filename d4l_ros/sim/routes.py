"""Who holds the joystick."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence

import numpy as np

from d4l_ros.sensing.pose import Pose

# The seconds since the start and the true pose, to a speed and a yaw rate, or None to send no command.
Route = Callable[[float, Pose], tuple[float, float] | None]


class Weave:
    """Stand for a moment, then slalom along +x for ever, with a straight stretch now and then."""

    def __init__(
        self,
        *,
        speed: float = 0.7,
        yaw_rate: float = 0.6,
        wait: float = 1.0,
        straight_chance: float = 0.15,
        straight_seconds: float = 2.0,
        seed: int = 0,
    ) -> None:
        self._straight_chance, self._straight_seconds = straight_chance, straight_seconds
        self._speed, self._typical_yaw_rate, self._wait = speed, yaw_rate, wait
        self._rng = np.random.default_rng(seed)
        self._yaw_rate, self._swing = yaw_rate, 0.5
        self._straight_until = 0.0

    def __call__(self, seconds: float, pose: Pose) -> tuple[float, float]:
        if seconds < self._wait:
            return 0.0, 0.0
        side = math.copysign(1, self._yaw_rate)
        if side * pose.yaw > self._swing:
            self._yaw_rate = -side * self._typical_yaw_rate * self._rng.uniform(0.75, 1.25)
            self._swing = self._rng.uniform(0.3, 0.7)
            if self._rng.random() < self._straight_chance:
                self._straight_until = seconds + self._straight_seconds
        return self._speed, 0.0 if seconds < self._straight_until else self._yaw_rate


def steady(speed: float, yaw_rate: float) -> Route:
    return lambda seconds, pose: (speed, yaw_rate)


def silent(seconds: float, pose: Pose) -> None:
    """Send nothing, as a released joystick does."""


def in_turn(*legs: tuple[float, Route]) -> Route:
    """Follow each route for its seconds, and then fall silent."""

    def route(seconds: float, pose: Pose) -> tuple[float, float] | None:
        for duration, leg in legs:
            if seconds < duration:
                return leg(seconds, pose)
            seconds -= duration
        return None

    return route


# How a scenario's robots may drive: from a seed to a new route.
ROUTES: dict[str, Callable[[int], Route]] = {
    'weave': lambda seed: Weave(seed=seed),
    'mostly-straight': lambda seed: Weave(straight_chance=1.0, straight_seconds=12.0, seed=seed),
    'straight': lambda seed: in_turn((1, steady(0.0, 0.0)), (math.inf, steady(0.7, 0.0))),
}


class Follow:
    """Pure pursuit through world points, stopping at the last. `waypoints` may be replaced on the way."""

    def __init__(self, waypoints: Sequence[tuple[float, float]], *, speed: float = 0.5, reach: float = 0.6) -> None:
        self.waypoints = list(waypoints)
        self._speed, self._reach = speed, reach

    def __call__(self, seconds: float, pose: Pose) -> tuple[float, float]:
        while self.waypoints and math.dist(self.waypoints[0], (pose.x, pose.y)) < self._reach:
            del self.waypoints[0]
        if not self.waypoints:
            return 0.0, 0.0
        x, y = self.waypoints[0]
        bearing = math.remainder(math.atan2(y - pose.y, x - pose.x) - pose.yaw, math.tau)
        return self._speed * max(math.cos(bearing), 0.0), 2 * self._speed * bearing / self._reach
