"""How unlike two looks of ground are, as they stand or once light is forgiven. Looks are statistics (n, STATISTICS)."""

from __future__ import annotations

import numpy as np

from d4l_ros.learning.constants import OVER_STATISTICS
from d4l_ros.learning.features import STATISTICS
from d4l_ros.values import Array
from d4l_ros.values.kernels import kernel

RADIUS = 0.9  # at this distance from the nearest prototype, ground is half familiar
# A shadow's edge makes a patch uneven, so the two unevennesses count for little.
IMPORTANCE = np.array([0.7, 1, 0.7, 1, 1, 0.7, 0.7, 0.7, 0.2, 0.2, 0.4], np.float32)
# Colour that light cannot explain, and how mottled it is, are the surest signs of new ground. Chosen to flag undriven
# photographs while keeping a low sun and a real ride's shade familiar.
_IMPORTANCE_IN_ANY_LIGHT = np.array([0.5, 2.2, 1.7, 1, 0.7, 1, 0.7, 0.5, 0.15, 0.15, 0.15], np.float32)
_BRIGHTNESS, _UNEVENNESS = 0, 8  # their places among the statistics


def _standardised(*logarithms: float) -> Array:
    return (np.pad(np.array(logarithms, float), (0, STATISTICS - len(logarithms))) / OVER_STATISTICS.spread).astype(
        np.float32
    )


# The least and the most that light may add to brightness, red against blue, green against both, and contrast.
_FORGIVEN = np.array([_standardised(-1.9, -0.125, -0.04), _standardised(0.4, 0.33, 0.04)])
# Further, for each unit by which the logarithm of brightness falls. Noise and compression then also change the grain
# and the two mottlings, either way.
_IN_SHADE = OVER_STATISTICS.spread[_BRIGHTNESS] * np.array(
    [_standardised(0, -0.28, -0.1, 0, -0.12, -0.6, -0.7), _standardised(0, 0, 0, 0.18, 0.12, 0.6, 0.7)]
)
# Wet mud looks like paving under a sun that is both warmer and dimmer, so that light does not make ground firm.
_FIRM_IN_SHADE = _IN_SHADE - OVER_STATISTICS.spread[_BRIGHTNESS] * np.array([_standardised(), _standardised(0, 0.8)])
# And for each unit by which that of unevenness rises: a patch across a shadow's edge is half warm and half blue.
_AT_AN_EDGE = OVER_STATISTICS.spread[_UNEVENNESS] * _standardised(0, 0, 0, 0, 0, 0.9, 0.4)


def distances(statistics: Array, prototypes: Array, *, firm: bool = False) -> Array:
    """(n, m) from each look to each prototype in the light that suits it best. Less is forgiven if they are `firm`."""
    light = _FORGIVEN, _FIRM_IN_SHADE if firm else _IN_SHADE, _AT_AN_EDGE
    return _forgiving(_floats(statistics), _floats(prototypes.T), _IMPORTANCE_IN_ANY_LIGHT, *light)


def plain_distances(statistics: Array, prototypes: Array) -> Array:
    """(n, m) with nothing forgiven."""
    return _plain(_floats(statistics), _floats(prototypes.T), IMPORTANCE)


def familiarity(distance: Array) -> Array:
    """From 1 at no distance, through one half at RADIUS, to 0."""
    return 1 / (1 + (distance / RADIUS) ** 6)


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


@kernel
def _forgiving(
    points: Array, columns: Array, importance: Array, forgiven: Array, in_shade: Array, at_an_edge: Array
) -> Array:
    squares, zero = np.zeros((len(points), columns.shape[1]), np.float32), np.float32(0)
    shades, edges = np.empty(columns.shape[1], np.float32), np.empty(columns.shape[1], np.float32)
    for n in range(len(points)):
        for m in range(len(shades)):
            shades[m] = min(max(columns[_BRIGHTNESS, m] - points[n, _BRIGHTNESS], zero), -forgiven[0, _BRIGHTNESS])
            edges[m] = max(points[n, _UNEVENNESS] - columns[_UNEVENNESS, m], zero)
        for i in range(STATISTICS):
            point, weight, edge = points[n, i], importance[i], at_an_edge[i]
            low, high, lower, higher = forgiven[0, i], forgiven[1, i], in_shade[0, i], in_shade[1, i]
            for m in range(len(shades)):
                change = point - columns[i, m]
                least, most = low + lower * shades[m], max(high + higher * shades[m], zero) + edge * edges[m]
                rest = weight * (change - min(max(change, least), most))
                squares[n, m] += rest * rest
    return np.sqrt(squares)
