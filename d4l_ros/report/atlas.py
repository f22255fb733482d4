"""Joins a team's maps into one of bounded size."""

from __future__ import annotations

import math
from collections.abc import Sequence

import cv2
import numpy as np

from d4l_ros.mapping.layers import Window
from d4l_ros.sensing.pose import Pose
from d4l_ros.values import Array, Grid

TEAM_SIDE = 1024  # cells


def joined(parts: Sequence[tuple[Grid, Pose]], frame: str, *, like: Grid | None = None) -> Grid:
    """Grids of slip, each with its frame's pose in `frame`. A cell shows the worst that any of them knows.

    The result has the cells of `like`, an earlier result, if that is given.
    """
    window = _window_of(like) if like else _window(parts)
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


def _window_of(grid: Grid) -> Window:
    corner = np.rint(np.array(grid.origin) / grid.resolution).astype(int)
    return Window(corner, np.array(grid.cells.shape[::-1]), grid.resolution)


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
