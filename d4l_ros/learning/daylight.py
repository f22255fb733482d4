"""Ground as other cameras might see it in other light, so that a model learned under cloud still works in the sun.

Light is handled as logarithmic gains of red, green and blue. Dimming a patch dims its noise too, which a shadow would
not, so noise is added to make up for that.
"""

from __future__ import annotations

import numpy as np
from scipy.ndimage import gaussian_filter

from d4l_ros.learning.constants import OVER_STATISTICS
from d4l_ros.learning.features import CONTRAST_PER_FINENESS
from d4l_ros.parameters import LearningParameters
from d4l_ros.values import PATCH, Array
from d4l_ros.values.kernels import kernel

SHADED = 0.5  # of the patches that are put in daylight
EDGED = 0.3  # likewise, have a shadow's edge across them
REFOCUSED = 0.6  # of all patches
BLUR = (-0.35, 1.15)  # in Gaussian blurs of one pixel; below zero it is sharpening
_SOFTENING = np.array([0, 0, 0, -CONTRAST_PER_FINENESS, -1, 0, 0, 0, 0, 0.25, 0.15])  # what blur does to the statistics
_NOISE_ROWS = 1024
# What is drawn for each patch, evenly between these limits. They take in the shade of a real ride under trees.
_LOW, _HIGH = np.array(
    [
        (0, 1),  # the lot that decides its light
        (-0.1, 0.45),  # the sun's warmth: red against blue
        (0.3, 1.5),  # a shadow's depth
        (0, 0.6),  # its blueness for each unit of depth, as it is lit by the sky
        (0, 0.13),  # likewise its lack of green
        (0, 2 * np.pi),  # the direction of its edge
        (2, 30),  # that edge's width, in pixels
        (-8, 8),  # and its distance from the centre
        (0, 2.5),  # the camera's noise, in grey levels
        (0, _NOISE_ROWS - PATCH),  # and where in _NOISE it starts
    ]
).T
_WARMER = np.array([0.5, 0, -0.5])
_GREENER = np.array([-1, 2, -1]) / 3
# Drawing noise afresh is slow. Compression leaves it grey, and a little blurred.
_NOISE = gaussian_filter(np.random.default_rng(0).standard_normal((_NOISE_ROWS, PATCH), np.float32), 0.5)
_NOISE = np.repeat(_NOISE / _NOISE.std(), 3, axis=1)


def relit(patches: Array, rng: np.random.Generator, learning: LearningParameters, *, sun: bool = True) -> Array:
    """RGB patches (n, PATCH, PATCH, 3) under a random exposure and white balance, and some in `sun` or shade."""
    rows = np.require(patches, np.uint8, ['C', 'W']).reshape(len(patches), PATCH, 3 * PATCH)
    near, beyond, edges, noises = _random_light(len(patches), rng, learning, sun)
    return _shine(rows, near, beyond, edges, noises, _NOISE).reshape(patches.shape)


def relit_statistics(
    statistics: Array, rng: np.random.Generator, learning: LearningParameters, *, sun: bool = True
) -> Array:
    """Nearly what `relit` does to the statistics (n, STATISTICS) of patches, but for shadows' edges and clipping."""
    gains, _, _, noises = _random_light(len(statistics), rng, learning, sun)
    typical, spread = OVER_STATISTICS.typical, OVER_STATISTICS.spread
    return (
        _shift(typical + spread * statistics.astype(np.float32), gains, noises, OVER_STATISTICS.dark) - typical
    ) / spread


def refocused(statistics: Array, rng: np.random.Generator) -> Array:
    """Statistics (n, STATISTICS) as a softer or sharper camera would give them, or harder compression."""
    blur = rng.uniform(*BLUR, len(statistics)) * (rng.random(len(statistics)) < REFOCUSED)
    # Fine texture has more to lose. The slope was fitted to Gaussian blurs of real and photographed ground.
    loss = blur * np.maximum(1.6 + 0.45 * statistics[:, 4], 0.5)
    return (statistics + loss[:, None] * _SOFTENING).astype(np.float32)


def _random_light(count: int, rng: np.random.Generator, learning: LearningParameters, sun: bool) -> tuple[Array, ...]:
    """What `_light` returns, and each patch's noise (n, 2): its deviation and its start."""
    draws = _LOW + (_HIGH - _LOW) * rng.random((count, len(_LOW)))
    jitter = float(learning.brightness_jitter), float(learning.colour_jitter)
    light = _light(draws, rng.standard_normal((count, 4)), *jitter, float(sun * learning.daylight))
    return *light, draws[:, -2:] * sun


@kernel
def _light(draws: Array, normal: Array, brightness: float, colour: float, share: float) -> tuple[Array, Array, Array]:
    """Each patch's gains (n, 3), its gains beyond a shadow's edge (n, 3), and that edge (n, 3).

    An edge says how far a pixel is in the shadow: the rise with u, the rise with v, and the value at the centre.
    """
    near, beyond, edges = np.empty((len(draws), 3)), np.empty((len(draws), 3)), np.empty((len(draws), 3))
    for n in range(len(draws)):
        lot, warmth, depth, blueness, magenta, direction, width, offset = draws[n, :-2]
        for channel in range(3):
            lit = brightness * normal[n, 3] + colour * normal[n, channel] + (lot < share) * warmth * _WARMER[channel]
            shade = -depth * (1 + blueness * _WARMER[channel] + magenta * _GREENER[channel])
            near[n, channel] = lit + (lot < SHADED * share) * shade
            beyond[n, channel] = lit + (lot < (SHADED + EDGED) * share) * shade
        edges[n, 0], edges[n, 1] = np.cos(direction) / width, np.sin(direction) / width
        edges[n, 2] = 0.5 + offset / width
    return near, beyond, edges


@kernel
def _shine(patches: Array, near: Array, beyond: Array, edges: Array, noises: Array, noise: Array) -> Array:
    """`patches` (n, PATCH, 3 PATCH) have flat rows, which lets the loop over a row be vectorised."""
    zero, half, one, white = np.float32(0), np.float32(0.5), np.float32(1), np.float32(255)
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
            deviation, row = np.float32(noises[n, 0]), noise[int(noises[n, 1]) + v]
            for i in range(3 * PATCH):
                gain = gains[i] + changes[i] * min(max(depths[i] + rise, zero), one)
                level = gain * np.float32(patches[n, v, i]) + deviation * np.sqrt(max(one - gain * gain, zero)) * row[i]
                out[n, v, i] = np.int32(min(max(level + half, zero), white))
    return out


@kernel
def _shift(statistics: Array, gains: Array, noises: Array, dark: float) -> Array:
    """In place, on statistics that are not standardised."""
    for n in range(len(statistics)):
        red, green, blue = gains[n]
        gain, before = np.exp((red + green + blue) / 3), np.exp(statistics[n, 0])
        after = dark + gain * max(before - dark, 0)
        texture = np.exp(statistics[n, 3]) * gain * before / after
        contrast = np.sqrt(texture**2 + max(1 - gain**2, 0) * (noises[n, 0] / after) ** 2)
        statistics[n, 0], statistics[n, 3] = np.log(after), np.log(contrast)
        statistics[n, 1] += red - blue
        statistics[n, 2] += green - (red + blue) / 2
        statistics[n, 10] *= texture / contrast  # noise has no grain
    return statistics
