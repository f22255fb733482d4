"""Ground as other cameras might see it in other light, so that a model learned under cloud still works in the sun.

Light is handled as logarithmic gains of red, green and blue.
"""

from __future__ import annotations

import numpy as np

from d4l_ros.learning.coder import kernel
from d4l_ros.learning.constants import OVER_STATISTICS
from d4l_ros.parameters import LearningParameters
from d4l_ros.values import PATCH, Array

WARMER = np.array([0.5, 0, -0.5])  # adds 1 to red against blue
GREENER = np.array([-1, 2, -1]) / 3  # adds 1 to green against both
SUN_WARMTH = (-0.1, 0.45)
SHADE_DEPTH = (0.3, 1.3)
SHADE_BLUENESS = (0.0, 0.6)  # for each unit of depth, as shade is lit by the sky
SHADE_MAGENTA = (0.0, 0.0)  # likewise
SHADED = 0.5  # of the patches in daylight
EDGED = 0.3  # likewise, have a shadow's edge across them
EDGE_WIDTH = (2.0, 16.0)  # pixels


def relit(patches: Array, rng: np.random.Generator, learning: LearningParameters, *, sun: bool = True) -> Array:
    """RGB patches (n, PATCH, PATCH, 3) under a random exposure and white balance, and some in `sun` or shade."""
    count, share = len(patches), learning.daylight if sun else 0.0
    light, shade = _light(count, rng, learning, share)
    edged, turn, offset, width = rng.random((4, count))
    slope = np.exp(2j * np.pi * turn) / _within(EDGE_WIDTH, width)
    edges = np.column_stack([slope.real, slope.imag, 0.5 + (offset - 0.5) * PATCH * 0.7 * np.abs(slope)])
    shade[edged >= EDGED * share] = 0
    gains = np.exp([light, light + shade]).astype(np.float32)
    return _shine(np.require(patches, np.uint8, ['C', 'W']), gains[0], gains[1], edges.astype(np.float32))


def relit_statistics(statistics: Array, rng: np.random.Generator, learning: LearningParameters) -> Array:
    """What `relit` does to the statistics (n, STATISTICS) of patches, but for shadows' edges and clipping."""
    light, _ = _light(len(statistics), rng, learning, learning.daylight)
    red, green, blue = light.T
    change = np.column_stack([(red + green + blue) / 3, red - blue, green - (red + blue) / 2])
    moved = statistics.astype(np.float32)
    moved[:, :3] += change / OVER_STATISTICS.spread[:3]
    return moved


def _light(count: int, rng: np.random.Generator, learning: LearningParameters, share: float) -> tuple[Array, Array]:
    """Each patch's gains (n, 3), and what a shadow would add to them if it is in none."""
    noise = rng.standard_normal((count, 4))
    camera = learning.colour_jitter * noise[:, :3] + learning.brightness_jitter * noise[:, 3:]
    lot, warmth, depth, blueness, magenta = rng.random((5, count, 1))
    tint = _within(SHADE_BLUENESS, blueness) * WARMER + _within(SHADE_MAGENTA, magenta) * GREENER
    shade = -_within(SHADE_DEPTH, depth) * (1 + tint)
    is_shaded = lot < SHADED * share
    return camera + (lot < share) * _within(SUN_WARMTH, warmth) * WARMER + is_shaded * shade, ~is_shaded * shade


def _within(limits: tuple[float, float], share: Array) -> Array:
    return limits[0] + (limits[1] - limits[0]) * share


@kernel
def _shine(patches: Array, lit: Array, shaded: Array, edges: Array) -> Array:
    """`edges` (n, 3) give how far a pixel is in shade: its rise with u and with v, and its value at the centre."""
    out = np.empty_like(patches)
    for n in range(len(patches)):
        for v in range(PATCH):
            for u in range(PATCH):
                depth = edges[n, 0] * np.float32(u - PATCH / 2) + edges[n, 1] * np.float32(v - PATCH / 2) + edges[n, 2]
                depth = min(max(depth, np.float32(0)), np.float32(1))
                for channel in range(3):
                    gain = lit[n, channel] + depth * (shaded[n, channel] - lit[n, channel])
                    out[n, v, u, channel] = min(gain * patches[n, v, u, channel] + np.float32(0.5), np.float32(255))
    return out
