"""A rectangle of the map, and how far on the ground a label or a teammate's report reaches."""

from __future__ import annotations

from typing import NamedTuple

import cv2
import numpy as np

from d4l_ros.sensing.pose import Pose
from d4l_ros.values import Array

FOOTPRINT = 0.4  # m from the robot's centre, which takes in its wheels
PASSAGE = 5.0  # s; labels closer in time belong to one pass, and show a border, not a change


class Window(NamedTuple):
    """Cells of a lattice whose cell (0, 0) has its outer corner at the frame's origin."""

    corner: Array  # (2,) int: the first cell's x and y
    size: Array  # (2,) int: cells along x and y
    resolution: float

    @classmethod
    def around(cls, points: Array, resolution: float) -> Window:
        cells = np.floor(points / resolution).astype(int)
        return cls(cells.min(axis=0), np.ptp(cells, axis=0) + 1, resolution)

    @property
    def origin(self) -> tuple[float, float]:
        x, y = (self.corner * self.resolution).tolist()
        return x, y

    def corners(self) -> Array:
        return (self.corner + self.size * np.array([[0, 0], [0, 1], [1, 0], [1, 1]])) * self.resolution

    def lookup(self, other: Window, pose: Pose) -> Array:
        """(rows, columns): the flat index of each cell's centre in `other`, in whose frame ours has that pose."""
        centres = (self.corner + 0.5 + np.array([[0, 0], [1, 0], [0, 1]])) * self.resolution
        first, right, up = pose.to_world(centres) / other.resolution - other.corner
        columns, rows = np.arange(self.size[0]), np.arange(self.size[1])[:, None]
        x, y = (first[axis] + (right - first)[axis] * columns + (up - first)[axis] * rows for axis in (0, 1))
        return y.astype(int) * other.size[0] + x.astype(int)


class Layers(NamedTuple):
    """Each is (rows, columns). The three times are the latest such on the map's clock, and 0 for never."""

    probability: Array
    confidence: Array
    seen: Array
    slipped: Array
    gripped: Array
    traction: Array  # as seen; 0 where there is none


def footprint_cells(resolution: float) -> int:
    return round(FOOTPRINT / resolution)


def spread(slipped: Array, gripped: Array, resolution: float) -> None:
    """In place, from the times of labels under the robot's centre to those of the ground under its wheels.

    A later pass overrules an earlier one, and within a pass each cell follows the nearest label.
    """
    reach = footprint_cells(resolution)
    x, y, width, height = cv2.boundingRect(((slipped > 0) | (gripped > 0)).view(np.uint8))
    if not width:
        return
    felt = np.s_[max(y - reach, 0) : y + height + reach, max(x - reach, 0) : x + width + reach]
    slipped, gripped = slipped[felt], gripped[felt]
    disc = (np.hypot(*np.ogrid[-reach : reach + 1, -reach : reach + 1]) < reach + 0.3).astype(np.uint8)
    slips, grips = cv2.dilate(slipped, disc), cv2.dilate(gripped, disc)
    if (both := (slips > 0) & (grips > 0)).any():
        to_slip, to_grip = (
            cv2.distanceTransform(((own == 0) | (other > own + PASSAGE)).view(np.uint8), cv2.DIST_L2, 3)[both]
            for own, other in ((slipped, grips), (gripped, slips))
        )
        later = slips[both] - grips[both]
        slip_wins = np.where(np.abs(later) > PASSAGE, later > 0, to_slip <= to_grip)
        slips[both] *= slip_wins
        grips[both] *= ~slip_wins
    slipped[:], gripped[:] = slips, grips


class Strokes(NamedTuple):
    """Straight stretches of slippery ground."""

    ends: Array  # (n, 2, 2)
    times: Array  # (n,)
    half_widths: Array  # (n,)

    def painted(self, window: Window) -> Array:
        """(rows, columns): the latest time of those that cover each cell, or 0."""
        times = np.zeros(window.size[::-1])
        ends, reach = self.ends / window.resolution - window.corner - 0.5, self.half_widths[:, None] / window.resolution
        near = np.flatnonzero(((ends.max(axis=1) > -reach - 1) & (ends.min(axis=1) < window.size + reach)).all(axis=1))
        for index in near[np.argsort(self.times[near])]:
            start, end = map(tuple, np.rint(ends[index]).astype(int).tolist())
            cv2.line(times, start, end, float(self.times[index]), max(1, round(2 * reach[index, 0])))
        return times


NO_STROKES = Strokes(np.empty((0, 2, 2)), np.empty(0), np.empty(0))
