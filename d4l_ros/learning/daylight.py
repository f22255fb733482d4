"""Ground as other cameras might see it in other light, so that a model learned under cloud still works in the sun.

Light is handled as logarithmic gains of red, green and blue.
"""

from __future__ import annotations

import numpy as np

from d4l_ros.learning.coder import kernel
from d4l_ros.learning.constants import OVER_STATISTICS
from d4l_ros.parameters import LearningParameters
from d4l_ros.values import PATCH, Array

SHADED = 0.5  # of the patches that are put in daylight
EDGED = 0.3  # likewise, have a shadow's edge across them
# What is drawn for each patch, evenly between these limits.
_LOW, _HIGH = np.array(
    [
        (0, 1),  # the lot that decides its light
        (-0.1, 0.45),  # the sun's warmth: red against blue
        (0.3, 1.3),  # a shadow's depth
        (0.0, 0.6),  # its blueness for each unit of depth, as it is lit by the sky
        (0.0, 0.0),  # likewise its lack of green
        (0, 2 * np.pi),  # the direction of its edge
        (2, 16),  # that edge's width, in pixels
        (-8, 8),  # and its distance from the centre
    ]
).T
_WARMER = np.array([0.5, 0, -0.5])
_GREENER = np.array([-1, 2, -1]) / 3
_TO_STATISTICS = np.array([[1 / 3, 1, -0.5], [1 / 3, 0, 1], [1 / 3, -1, -0.5]]) / OVER_STATISTICS.spread[:3]


def relit(patches: Array, rng: np.random.Generator, learning: LearningParameters, *, sun: bool = True) -> Array:
    """RGB patches (n, PATCH, PATCH, 3) under a random exposure and white balance, and some in `sun` or shade."""
    rows = np.require(patches, np.uint8, ['C', 'W']).reshape(len(patches), PATCH, 3 * PATCH)
    return _shine(rows, *_random_light(len(patches), rng, learning, sun)).reshape(patches.shape)


def relit_statistics(
    statistics: Array, rng: np.random.Generator, learning: LearningParameters, *, sun: bool = True
) -> Array:
    """What `relit` does to the statistics (n, STATISTICS) of patches, but for shadows' edges and clipping."""
    moved = statistics.astype(np.float32)
    moved[:, :3] += _random_light(len(statistics), rng, learning, sun)[0] @ _TO_STATISTICS
    return moved


def _random_light(count: int, rng: np.random.Generator, learning: LearningParameters, sun: bool) -> tuple[Array, ...]:
    draws = _LOW + (_HIGH - _LOW) * rng.random((count, len(_LOW)))
    jitter = float(learning.brightness_jitter), float(learning.colour_jitter)
    return _light(draws, rng.standard_normal((count, 4)), *jitter, float(sun * learning.daylight))


@kernel
def _light(draws: Array, noise: Array, brightness: float, colour: float, share: float) -> tuple[Array, Array, Array]:
    """Each patch's gains (n, 3), its gains beyond a shadow's edge (n, 3), and that edge (n, 3).

    An edge says how far a pixel is in the shadow: the rise with u, the rise with v, and the value at the centre.
    """
    near, beyond, edges = np.empty((len(draws), 3)), np.empty((len(draws), 3)), np.empty((len(draws), 3))
    for n in range(len(draws)):
        lot, warmth, depth, blueness, magenta, direction, width, offset = draws[n]
        for channel in range(3):
            lit = brightness * noise[n, 3] + colour * noise[n, channel] + (lot < share) * warmth * _WARMER[channel]
            shade = -depth * (1 + blueness * _WARMER[channel] + magenta * _GREENER[channel])
            near[n, channel] = lit + (lot < SHADED * share) * shade
            beyond[n, channel] = lit + (lot < (SHADED + EDGED) * share) * shade
        edges[n, 0], edges[n, 1], edges[n, 2] = (
            np.cos(direction) / width,
            np.sin(direction) / width,
            0.5 + offset / width,
        )
    return near, beyond, edges


@kernel
def _shine(patches: Array, near: Array, beyond: Array, edges: Array) -> Array:
    """`patches` (n, PATCH, 3 PATCH) have flat rows, which lets the loop over a row be vectorised."""
    out = np.empty_like(patches)
    gains, changes = np.empty(3 * PATCH, np.float32), np.empty(3 * PATCH, np.float32)
    depths = np.empty(3 * PATCH, np.float32)
    for n in range(len(patches)):
        for channel in range(3):
            first, second = np.exp(near[n, channel]), np.exp(beyond[n, channel])
            for u in range(PATCH):
                gains[3 * u + channel], changes[3 * u + channel] = first, second - first
                depths[3 * u + channel] = edges[n, 0] * (u - PATCH / 2) + edges[n, 2]
        for v in range(PATCH):
            rise = np.float32(edges[n, 1] * (v - PATCH / 2))
            for i in range(3 * PATCH):
                gain = gains[i] + changes[i] * min(max(depths[i] + rise, np.float32(0)), np.float32(1))
                out[n, v, i] = np.int32(min(gain * np.float32(patches[n, v, i]) + np.float32(0.5), np.float32(255)))
    return out
