"""Says where a short curve would teach most, in a form that a planner can follow.

Only a turn shows whether ground is ice, and a planner crosses open ground in a straight line. So the advice is one
spot of cost on unknown ground right ahead, which the planner steers round as it would round a post.
"""

from __future__ import annotations

import numpy as np

from d4l_ros.mapping.layers import Window
from d4l_ros.mapping.masks import UNKNOWN, Cells
from d4l_ros.sensing.pose import Pose
from d4l_ros.values import Array

COST = 40  # enough to go round, and far less than ice, so that no plan takes ice instead
RADIUS = 0.9  # m
AHEAD = 1.8  # m from the robot to a new spot's centre, which makes it turn 30° away and then back
MOSTLY = 0.8  # of the spot is unknown; a border between known grounds covers less, and a curve there teaches nothing


class Adviser:
    def __init__(self) -> None:
        self._spot: Array | None = None  # (2,) it stays until it is passed, so that the plan does not waver

    def advise(self, cells: Cells, window: Window, robot: Pose) -> Array:
        """(rows, columns): COST on the spot, if there is one, and UNKNOWN elsewhere."""
        if self._spot is None or not 0 < robot.to_local(self._spot)[0] <= AHEAD + RADIUS:
            self._spot = robot.to_world(np.array([AHEAD, 0]))
        east, north = (
            (np.arange(window.size[axis]) + window.corner[axis] + 0.5) * window.resolution - self._spot[axis]
            for axis in (0, 1)
        )
        disc = east**2 + north[:, None] ** 2 <= RADIUS**2
        if (cells.seen & ~cells.known)[disc].sum() <= MOSTLY * disc.sum():
            self._spot, disc[:] = None, False
        return np.where(disc, COST, UNKNOWN)
