"""How unlike two patches of ground are, by their statistics (n, STATISTICS) and in the same light."""

from __future__ import annotations

import numpy as np

from d4l_ros.learning.constants import OVER_STATISTICS
from d4l_ros.learning.features import STATISTICS
from d4l_ros.values import Array
from d4l_ros.values.kernels import kernel

# Brightness counts most, so that wet and dry ground get prototypes of their own.
# A shadow's edge makes a patch uneven, so the two unevennesses count for little.
IMPORTANCE = np.array([1.5, 1, 0.7, 1, 1, 0.7, 0.7, 0.7, 0.2, 0.2, 0.4], np.float32)


def plain_distances(statistics: Array, prototypes: Array) -> Array:
    """(n, m)"""
    return _plain(_floats(statistics), _floats(prototypes.T), IMPORTANCE)


def _floats(array: Array) -> Array:
    """Cut to the range that the model reads and a prototype can store, which lush grass is far beyond."""
    limit = OVER_STATISTICS.limit
    return np.minimum(np.maximum(array, -limit, dtype=np.float32, order='C'), limit)


@kernel
def _plain(points: Array, columns: Array, importance: Array) -> Array:
    squares = np.zeros((len(points), columns.shape[1]), np.float32)
    for n in range(len(points)):
        for i in range(STATISTICS):
            point, weight = points[n, i], importance[i]
            for m in range(columns.shape[1]):
                change = weight * (point - columns[i, m])
                squares[n, m] += change * change
    return np.sqrt(squares)
