"""Joins maps into one of bounded size: those that a robot published over its run, or those of a team."""

from __future__ import annotations

import math
from collections.abc import Sequence

import cv2
import numpy as np

from d4l_ros.mapping.layers import Window
from d4l_ros.sensing.pose import Pose
from d4l_ros.values import Array, Grid, Maps

SIDE = 512  # cells; they grow as the robot travels
TEAM_SIDE = 1024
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


def joined(parts: Sequence[tuple[Grid, Pose]], frame: str) -> Grid:
    """Grids of slip, each with its frame's pose in `frame`. A cell shows the worst that any of them knows."""
    window = _window(parts)
    return _grid(np.max([_warped(*part, window, unknown=0) for part in parts], axis=0), window, frame)


def updated(kept: Grid | None, grid: Grid, pose: Pose, frame: str, *, whole: bool) -> Grid:
    """With what `grid` knows in place of the old. If it is the `whole` truth about slip there, old slips go too."""
    if kept is None:
        return joined([(grid, pose)], frame)
    window = _window([(kept, Pose()), (grid, pose)])
    old, new = _warped(kept, Pose(), window, unknown=0), _warped(grid, pose, window, unknown=1)
    withdrawn = whole & (new == 1) & (old > _OFFSET + 50)
    return _grid(np.where(new > 1, new, old * ~withdrawn), window, frame)


_OFFSET = 2  # of a cell's value as an unsigned byte, which leaves 0 for what lies outside and 1 for the unknown


def _window(parts: Sequence[tuple[Grid, Pose]]) -> Window:
    corners: list[Array] = []
    for grid, pose in parts:
        x, y, width, height = cv2.boundingRect((grid.cells >= 0).view(np.uint8))
        if width or (not corners and grid is parts[-1][0]):
            cells = np.array([(x, y)]) + 0.5 + np.array([[0, 0], [0, 1], [1, 0], [1, 1]]) * (width - 1, height - 1)
            corners.append(pose.to_world(grid.origin + cells * grid.resolution))
    resolution = min(grid.resolution for grid, _ in parts)
    while (window := Window.around(np.vstack(corners), resolution)).size.max() > TEAM_SIDE:
        resolution *= 2
    return window


def _warped(grid: Grid, pose: Pose, window: Window, *, unknown: int) -> Array:
    cells: Array = np.where(grid.cells < 0, unknown, grid.cells + _OFFSET).astype(np.uint8)
    if (ratio := math.ceil(window.resolution / grid.resolution - 1e-3)) > 1:
        cells = cv2.dilate(cells, np.ones((min(ratio, max(cells.shape)) | 1,) * 2, np.uint8))
    centres = (window.corner + 0.5 + np.array([[0, 0], [1, 0], [0, 1]])) * window.resolution
    first, right, up = (pose.to_local(centres) - grid.origin) / grid.resolution - 0.5
    matrix = np.column_stack([right - first, up - first, first])
    return cv2.warpAffine(cells, matrix, tuple(window.size.tolist()), flags=cv2.INTER_NEAREST | cv2.WARP_INVERSE_MAP)


def _grid(cells: Array, window: Window, frame: str) -> Grid:
    return Grid(0, frame, window.origin, window.resolution, np.maximum(cells.astype(np.int8) - _OFFSET, -1))
