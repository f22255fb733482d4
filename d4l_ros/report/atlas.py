"""Joins the maps that a robot published into one of its whole run, of fixed size."""

from __future__ import annotations

import math

import numpy as np

from d4l_ros.values import Array, Maps

SIDE = 512  # cells; they grow as the robot travels
UNSEEN, UNFAMILIAR = -2, -1  # beside slip probabilities from 0 to 100


class Atlas:
    """Each cell holds the last that was published of it."""

    def __init__(self, maps: Maps) -> None:
        self.cells = np.full((SIDE, SIDE), UNSEEN, np.int8)  # rows along y, columns along x
        self.resolution = maps.slip.resolution
        self._middle = np.array(maps.slip.origin)
        self._last_origin = maps.slip.origin

    @property
    def origin(self) -> Array:
        """x, y of the outer corner of `cells[0, 0]`."""
        return self._middle - SIDE / 2 * self.resolution

    def continues(self, maps: Maps) -> bool:
        """False if the window has leapt, as after a reset of the odometry."""
        return math.dist(maps.slip.origin, self._last_origin) < len(maps.slip.cells) * maps.slip.resolution / 2

    def paste(self, maps: Maps) -> None:
        grid, seen = maps.slip, maps.confidence.cells >= 0
        self._last_origin = grid.origin
        rows, columns = np.divmod(np.flatnonzero(seen), seen.shape[1])
        spots = grid.origin + (np.column_stack([columns, rows]) + 0.5) * grid.resolution
        while np.abs(spots - self._middle).max(initial=0) >= SIDE / 2 * self.resolution:
            self._zoom_out()
        columns, rows = ((spots - self.origin) / self.resolution).astype(int).T
        self.cells[rows, columns] = grid.cells[seen]

    def _zoom_out(self) -> None:
        most_slippery = self.cells.reshape(SIDE // 2, 2, SIDE // 2, 2).max(axis=(1, 3))
        self.cells = np.pad(most_slippery, SIDE // 4, constant_values=UNSEEN)
        self.resolution *= 2
