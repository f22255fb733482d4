"""A world with a relief, and perhaps with sun, trees and rocks."""

from __future__ import annotations

import math

import numpy as np
from scipy.spatial import cKDTree

from d4l_ros.sim.physics.relief import surface
from d4l_ros.sim.world import World
from d4l_ros.values import Array

CLEARANCE = 1.1  # m from the path to the middle of a tree or a rock: half a Husky's diagonal, and the largest rock
PLANTED_WIDTH = 8.0  # m to either side of the path
OBSTACLES_PER_METRE = 0.7  # of the path
SIGHT = 16.0  # m; what stands farther away is not drawn
BARK, LEAVES, STONE = (92, 72, 56), (58, 88, 44), (140, 136, 130)


class Landscape(World):
    """Trees and rocks are made of `solids`: upright ellipsoids (n, 8) of x, y, z, radius, half height and RGB."""

    def __init__(self, flat: World, heights: Array, *, sun: Array | None = None, solids: Array | None = None) -> None:
        super().__init__(flat.grounds, flat.layout)
        self.heights = heights
        self.sun = sun  # the unit vector towards it, or None under an overcast sky
        self.solids = np.empty((0, 8)) if solids is None else solids
        self._index = cKDTree(self.solids[:, :2])

    def solids_near(self, x: float, y: float) -> Array:
        return self.solids[self._index.query_ball_point((x, y), SIGHT)]

    def wooded(self, path: Array, seed: int) -> Landscape:
        """The same land in sunshine, with trees and rocks all round a path (n, 2) but not on it."""
        rng = np.random.default_rng(seed)
        # Low, and behind a robot that heads along +x, so that it sees its own shadow.
        azimuth, elevation = np.radians([rng.uniform(120, 240), rng.uniform(22, 40)])
        sun = np.array([math.cos(azimuth), math.sin(azimuth), math.tan(elevation)]) * math.cos(elevation)

        length = np.linalg.norm(np.diff(path, axis=0), axis=1).sum()
        count = round(OBSTACLES_PER_METRE * (length + PLANTED_WIDTH))
        spots = rng.choice(path, count) + rng.uniform(-PLANTED_WIDTH, PLANTED_WIDTH, (count, 2))
        solids = []
        for x, y in spots[cKDTree(path).query(spots)[0] > CLEARANCE]:
            make = _tree if rng.random() < 0.5 else _rock
            solids += make(np.array([x, y, surface(self.heights, x, y)[0]]), rng)
        return Landscape(self, self.heights, sun=sun, solids=np.reshape(solids, (-1, 8)))


def _tree(foot: Array, rng: np.random.Generator) -> list[tuple[float, ...]]:
    height = rng.uniform(2.5, 4)
    clumps = zip(foot + rng.normal((0, 0, height), 0.6, (5, 3)), rng.uniform(0.35, 0.8, 5), strict=True)
    return [(*foot, rng.uniform(0.1, 0.22), height, *BARK), *((*at, size, 0.7 * size, *LEAVES) for at, size in clumps)]


def _rock(foot: Array, rng: np.random.Generator) -> list[tuple[float, ...]]:
    return [(*foot, *rng.uniform(0.2, 0.45, 2), *STONE)]
