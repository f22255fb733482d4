"""A site whose patrol route crosses ice and mud, on purpose and often."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from d4l_ros.sensing.pose import Pose
from d4l_ros.sim.grounds import Ground, sample_grounds
from d4l_ros.sim.world import World
from d4l_ros.values import Array

SIZE = 40.0, 30.0  # m along x and y
PIXEL = 0.05  # m
WAYPOINTS = np.array([(6.0, 6.0), (35.0, 6.0), (20.0, 25.0)])  # 77 m round
GRAVEL, BRICK, SAND, ICE, MUD = range(5)  # as in `sample_grounds`
CLEAR = 3.0  # m of gravel round each waypoint
RAGGED = 0.3  # m, the deviation of a patch's edge from a circle


def start_pose(number: int) -> Pose:
    """On a waypoint, facing the next."""
    (x, y), (next_x, next_y) = WAYPOINTS.take([number, number + 1], axis=0, mode='wrap').tolist()
    return Pose(x, y, math.atan2(next_y - y, next_x - x))


@dataclass(frozen=True, eq=False)
class Site:
    kinds: Array  # (rows along y, columns along x) uint8 indices into the grounds, one for each PIXEL

    @classmethod
    def generated(cls, seed: int) -> Site:
        """Each leg crosses brick or sand, a patch of ice and one of mud. Six more patches lie anywhere."""
        rng = np.random.default_rng(seed)
        columns, rows = (round(side / PIXEL) for side in SIZE)
        x, y = np.meshgrid(*((np.arange(count, dtype=np.float32) + 0.5) * PIXEL for count in (columns, rows)))
        # Circles in warped coordinates are ragged on the ground.
        warp = cv2.resize(
            rng.normal(0, RAGGED, (15, 20, 2)).astype(np.float32), (columns, rows), None, 0, 0, cv2.INTER_CUBIC
        )
        legs = list(zip(WAYPOINTS, np.roll(WAYPOINTS, -1, axis=0), strict=True))
        discs = [((start + end) / 2, 5.0, (SAND, BRICK)[number % 2]) for number, (start, end) in enumerate(legs)]
        for start, end in legs:
            for along, kind in zip((0.3, 0.7), rng.permutation([ICE, MUD]).tolist(), strict=True):
                discs.append((start + along * (end - start) + rng.normal(0, 0.4, 2), rng.uniform(1.6, 2.6), kind))
        discs += [(rng.uniform(0, SIZE), rng.uniform(1.2, 2.4), kind) for kind in (ICE, MUD) * 3]

        kinds = np.full((rows, columns), GRAVEL, np.uint8)
        for (east, north), radius, kind in discs:
            kinds[np.hypot(x + warp[..., 0] - east, y + warp[..., 1] - north) < radius] = kind
        for waypoint in WAYPOINTS:
            cv2.circle(kinds, np.rint(waypoint / PIXEL).astype(int).tolist(), round(CLEAR / PIXEL), (GRAVEL,), -1)
        kinds[[0, -1]] = kinds[:, [0, -1]] = GRAVEL  # the border's ground goes on for ever
        return cls(kinds)

    def layout(self, x: Array, y: Array) -> Array:
        rows, columns = self.kinds.shape
        row = np.minimum(np.maximum(y / PIXEL, 0), rows - 1).astype(np.intp)
        return self.kinds[row, np.minimum(np.maximum(x / PIXEL, 0), columns - 1).astype(np.intp)]

    def world(self, grounds: Sequence[Ground] = ()) -> World:
        return World(grounds or sample_grounds(), self.layout)
