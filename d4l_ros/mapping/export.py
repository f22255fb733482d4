"""A whole map as one picture."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from d4l_ros.mapping import grids
from d4l_ros.mapping.layers import Layers, Strokes, Window
from d4l_ros.mapping.masks import UNKNOWN
from d4l_ros.mapping.slip_map import SlipMap
from d4l_ros.mapping.tiles import SIDE
from d4l_ros.parameters import MapParameters
from d4l_ros.values import Array, Grid

MAX_CELLS = 16_000_000  # 800 m square at the default resolution
MARGIN = 50.0  # m round a robot's own map, within which teammates' slips and marks are drawn


class Report(NamedTuple):
    """A robot's word that it slipped."""

    robot: str
    ends: Array  # (2, 2) x and y of the stretch
    age: float  # s
    of_this_run: bool = False  # and of this robot, so that its own map shows it already


class Export(NamedTuple):
    slip: Grid
    felt: Grid
    traction: Grid
    coarsened: int  # how many times wider the cells are than the map's own
    reports: Sequence[Report] = ()


def export(
    kept: SlipMap,
    reported: Strokes,
    read: Callable[[Window], Layers],
    parameters: MapParameters,
    now: float,
    frame: str,
    stamp_ns: int,
    marks: Sequence[Array] = (),
) -> Export:
    """With sightings of any age. Past MAX_CELLS the cells are widened, and each shows the most slippery ground in it.

    `read` gives what is `kept`, what is `reported` and the outlines of the `marks` as one.
    """
    keys = _tiles(kept, reported, marks)
    low, high, factor = keys.min(axis=0) * SIDE, (keys.max(axis=0) + 1) * SIDE, 1
    while np.prod((size := (high - 1) // factor - low // factor + 1).astype(float)) > MAX_CELLS:
        factor *= 2
    whole, side = np.full((3, size[1], size[0]), UNKNOWN, np.int8), max(SIDE // factor, 1)
    for key in keys:
        layers = read(Window(key * SIDE, np.array([SIDE, SIDE]), kept.resolution))
        felt = grids.felt(layers, parameters, now)
        fused = grids.overruled(layers, layers.seen > 0, felt)
        cells = np.array([grids.percent_slip(fused), felt, _reversed(grids.percent_traction(fused))])
        x, y = key * SIDE // factor - low // factor
        part = whole[:, y : y + side, x : x + side]
        np.maximum(part, cells.reshape(3, side, SIDE // side, side, SIDE // side).max(axis=(2, 4)), out=part)
    rows, columns = (np.flatnonzero(whole[0].max(axis=axis) != UNKNOWN).tolist() or [0] for axis in (1, 0))
    whole = whole[:, rows[0] : rows[-1] + 1, columns[0] : columns[-1] + 1]
    origin = Window(low // factor + (columns[0], rows[0]), size, factor * kept.resolution).origin
    whole[2] = _reversed(whole[2])
    slip, felt_alone, traction = (Grid(stamp_ns, frame, origin, factor * kept.resolution, cells) for cells in whole)
    return Export(slip, felt_alone, traction, factor)


def _reversed(percent: Array) -> Array:
    """Traction to its loss, so that the worst is the largest, or back."""
    return np.where(percent == UNKNOWN, percent, 100 - percent)


def _tiles(kept: SlipMap, reported: Strokes, marks: Sequence[Array]) -> Array:
    """The keys (n, 2) of those that show anything, and at least one."""
    keys, width = np.array(kept.tiles() or [(0, 0)]), SIDE * kept.resolution
    points = np.linspace(reported.ends[:, 0], reported.ends[:, 1], 4).reshape(-1, 2)
    for outline in marks:
        x, y = map(np.arange, outline.min(axis=0), outline.max(axis=0) + width / 2, [width / 2] * 2)
        points = np.vstack([points, np.dstack(np.meshgrid(x, y)).reshape(-1, 2)])
    near = (points > keys.min(axis=0) * width - MARGIN) & (points < (keys.max(axis=0) + 1) * width + MARGIN)
    corners = points[near.all(axis=1), None] + (reported.half_widths.max(initial=0) + 1) * np.array(
        [[-1, -1], [-1, 1], [1, -1], [1, 1]]
    )
    return np.unique(np.vstack([keys, np.floor(corners.reshape(-1, 2) / width).astype(int)]), axis=0)
