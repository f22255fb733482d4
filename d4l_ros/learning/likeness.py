"""How unlike two looks of ground are, once a change of light is forgiven. Looks are statistics (n, STATISTICS)."""

from __future__ import annotations

import numpy as np

from d4l_ros.learning.coder import kernel
from d4l_ros.learning.constants import OVER_STATISTICS
from d4l_ros.learning.features import STATISTICS
from d4l_ros.values import Array

SPACING = 1.1  # prototypes need be no closer than this plain distance
RADIUS = 1.2  # at this distance from the nearest prototype, ground is half familiar
# A shadow's edge makes a patch uneven, so the two unevennesses count for little.
IMPORTANCE = np.array([0.7, 1, 0.7, 1, 1, 0.7, 0.7, 0.7, 0.2, 0.2, 0.4], np.float32)
# What light alone may do to brightness, red against blue and green against both, in logarithms.
_FORGIVEN = np.zeros((2, STATISTICS), np.float32)
_FORGIVEN[:, :3] = np.array([(-1.4, -0.5, -0.05), (0.4, 0.45, 0.05)]) / OVER_STATISTICS.spread[:3]


def distances(statistics: Array, prototypes: Array) -> Array:
    """(n, m) from each look to each prototype in the light that suits it best."""
    return _distances(_floats(statistics), _floats(prototypes.T), IMPORTANCE, _FORGIVEN)


def plain_distances(statistics: Array, prototypes: Array) -> Array:
    """(n, m) with nothing forgiven."""
    return _distances(_floats(statistics), _floats(prototypes.T), IMPORTANCE, 0 * _FORGIVEN)


def familiarity(distance: Array) -> Array:
    """From 1 at no distance, through one half at RADIUS, to 0."""
    return 1 / (1 + (distance / RADIUS) ** 6)


def _floats(array: Array) -> Array:
    return np.require(array, np.float32, ['C', 'W'])


@kernel
def _distances(points: Array, columns: Array, importance: Array, forgiven: Array) -> Array:
    squares = np.zeros((len(points), columns.shape[1]), np.float32)
    for n in range(len(points)):
        for i in range(STATISTICS):
            point, low, high, weight = points[n, i], forgiven[0, i], forgiven[1, i], importance[i]
            for m in range(columns.shape[1]):
                change = point - columns[i, m]
                rest = weight * (change - min(max(change, low), high))
                squares[n, m] += rest * rest
    return np.sqrt(squares)
