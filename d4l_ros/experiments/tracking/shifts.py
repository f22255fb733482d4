"""The dynamics of the video experiments: a picture moves one pixel in any of eight directions, or not at all."""

from __future__ import annotations

import numpy as np

from d4l_ros.values import Array

SHIFTS = {
    'still': (0, 0),
    'N': (-1, 0),
    'NE': (-1, 1),
    'E': (0, 1),
    'SE': (1, 1),
    'S': (1, 0),
    'SW': (1, -1),
    'W': (0, -1),
    'NW': (-1, -1),
}


def shifted(direction: str, picture: Array) -> Array:
    """What leaves at one edge returns at the other."""
    return np.roll(picture, SHIFTS[direction], axis=(0, 1))


def discs(shape: tuple[int, ...], *circles: tuple[float, float, float]) -> Array:
    """A picture that is 1 inside each circle (row, column, radius) and 0 elsewhere."""
    rows, columns = np.indices(shape)
    return np.any([np.hypot(rows - row, columns - column) <= radius for row, column, radius in circles], axis=0) * 1.0


def relative_error(estimate: Array, truth: Array) -> float:
    return float(np.linalg.norm(estimate - truth) / np.linalg.norm(truth))
