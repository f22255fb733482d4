"""What is measured in a patch: nine tiles of texture to be coded, and a few numbers for its appearance.

Every scale here is a constant. Standardising by a robot's own statistics would give each robot another model.
"""

from __future__ import annotations

import numpy as np

from d4l_ros.learning.coder import kernel
from d4l_ros.learning.dictionary import TILE
from d4l_ros.values import PATCH, Array

TILES = (PATCH // TILE) ** 2
CONTRAST_FLOOR = 0.05  # smoother tiles are not stretched to unit length, so their codes stay small
_DARK = 4.0  # grey levels added before a logarithm, to keep sensor noise from ruling dark ground
_LOG_OF_SUM = np.log(np.arange(3 * 255 + 1) / 3 + _DARK).astype(np.float32)

# Each statistic's typical value and spread. Most are logarithms.
_TYPICAL, _SPREAD = np.array(
    [
        (4.6, 0.5),  # brightness
        (0.2, 0.25),  # red against blue
        (0.0, 0.05),  # green against both
        (-3.0, 0.6),  # contrast
        (-0.3, 0.2),  # fineness
        # The rest depend more on a camera's noise and compression. They enter only linearly, and have no say in what
        # is familiar.
        (-3.2, 0.6),  # mottling of red against blue
        (-3.8, 0.7),  # mottling of green
        (0.0, 0.4),  # skew: whether specks are bright or dark
        (-2.8, 0.5),  # unevenness of brightness from tile to tile
        (0.25, 0.15),  # unevenness of contrast
        (0.3, 0.15),  # grain: how much the edges favour one direction, whichever it is
    ],
    np.float32,
).T
STATISTICS = len(_TYPICAL)
MAIN_STATISTICS = 5
_SPOT = 4  # pixels; cameras and JPEG blur colour, so its mottling is measured between squares of this side
MAX_STATISTIC, MAX_MAIN_STATISTIC = 5.0, 3.0  # the second keeps products small
_BUMPS = np.arange(-2, 3, dtype=np.float32)
_PAIRS = np.triu_indices(MAIN_STATISTICS)
APPEARANCE_FEATURES = STATISTICS + MAIN_STATISTICS * len(_BUMPS) + len(_PAIRS[0])


def describe(patches: Array, gains: Array | None = None) -> tuple[Array, Array]:
    """The tiles (n * TILES, 64) and statistics (n, STATISTICS) of RGB patches (n, PATCH, PATCH, 3), as float32.

    `gains` (n, 3) multiply the channels first, as another camera would.
    """
    gains = np.ones((len(patches), 3), np.float32) if gains is None else gains.astype(np.float32)
    tiles, statistics = _measure(np.require(patches, np.uint8, ['C', 'W']), gains, _LOG_OF_SUM)
    return tiles, (statistics - _TYPICAL) / _SPREAD


def appearance(statistics: Array) -> Array:
    """Features (n, APPEARANCE_FEATURES) with which a linear model can draw curved borders between grounds."""
    main = statistics[:, :MAIN_STATISTICS].clip(-MAX_MAIN_STATISTIC, MAX_MAIN_STATISTIC)
    bumps = 2 * (np.exp(np.square(main[:, :, None] - _BUMPS) / -0.72) - 0.3)
    products = 0.5 * main[:, _PAIRS[0]] * main[:, _PAIRS[1]]
    return np.hstack(
        [
            statistics.clip(-MAX_STATISTIC, MAX_STATISTIC),
            bumps.reshape(len(statistics), MAIN_STATISTICS * len(_BUMPS)),
            products,
        ]
    )


@kernel
def _measure(patches: Array, gains: Array, log_of_sum: Array) -> tuple[Array, Array]:
    tiles = np.empty((len(patches) * TILES, TILE * TILE), np.float32)
    statistics = np.empty((len(patches), STATISTICS), np.float32)
    levels = np.empty((3, 256), np.uint16)
    light = np.empty((PATCH, PATCH), np.float32)
    spots = np.empty((PATCH // _SPOT, PATCH // _SPOT, 3), np.int64)
    means, contrasts = np.empty(TILES), np.empty(TILES)
    for n in range(len(patches)):
        for channel in range(3):
            for level in range(256):
                levels[channel, level] = min(gains[n, channel] * np.float32(level) + np.float32(0.5), np.float32(255))
        spots[:] = 0
        for v in range(PATCH):
            for u in range(PATCH):
                r, g, b = levels[0, patches[n, v, u, 0]], levels[1, patches[n, v, u, 1]], levels[2, patches[n, v, u, 2]]
                spots[v // _SPOT, u // _SPOT, 0] += r
                spots[v // _SPOT, u // _SPOT, 1] += g
                spots[v // _SPOT, u // _SPOT, 2] += b
                light[v, u] = log_of_sum[r + g + b]
        skew = np.float32(0)
        for tile in range(TILES):
            values = tiles[n * TILES + tile]
            means[tile], deviation = _cut_tile(light, tile, values)
            contrasts[tile] = np.log(deviation + 0.005)
            for i in range(len(values)):
                skew += values[i] * values[i] * values[i]
        statistics[n, 0], statistics[n, 3], statistics[n, 7] = means.mean(), contrasts.mean(), skew * TILE / TILES
        statistics[n, 1], statistics[n, 2], statistics[n, 5], statistics[n, 6] = _colour(spots.reshape(-1, 3))
        statistics[n, 8], statistics[n, 9] = np.log(means.std() + 0.005), contrasts.std()
        edges, statistics[n, 10] = _edges(light)
        statistics[n, 4] = edges - contrasts.mean()
    return tiles, statistics


@kernel
def _edges(light: Array) -> tuple[float, float]:
    """The log of the mean difference between neighbouring pixels, and how much it depends on their direction."""
    across = down = falling = rising = np.float32(0.005 * (PATCH - 1) ** 2)
    for v in range(PATCH - 1):
        for u in range(PATCH - 1):
            across += abs(light[v, u + 1] - light[v, u])
            down += abs(light[v + 1, u] - light[v, u])
            falling += abs(light[v + 1, u + 1] - light[v, u])
            rising += abs(light[v + 1, u] - light[v, u + 1])
    grain = np.hypot(np.log(down / across), np.log(falling / rising))
    return np.log((across + down) / (2 * (PATCH - 1) ** 2)), grain


@kernel
def _colour(spots: Array) -> tuple[float, float, float, float]:
    """From sums of RGB (n, 3): the means of red against blue and green against both, then their log deviations."""
    warmth = green = warmth_squared = green_squared = 0.0
    dark = _DARK * _SPOT**2
    for i in range(len(spots)):
        r, g, b = spots[i, 0] + dark, spots[i, 1] + dark, spots[i, 2] + dark
        warmer, greener = np.log(np.float32(r / b)), np.log(np.float32(g * g / (r * b))) / 2
        warmth, warmth_squared = warmth + warmer / len(spots), warmth_squared + warmer**2 / len(spots)
        green, green_squared = green + greener / len(spots), green_squared + greener**2 / len(spots)
    return (
        warmth,
        green,
        np.log(np.sqrt(max(0.0, warmth_squared - warmth**2)) + 0.005),
        np.log(np.sqrt(max(0.0, green_squared - green**2)) + 0.003),
    )


@kernel
def _cut_tile(light: Array, tile: int, out: Array) -> tuple[float, float]:
    """Write the tile to `out` with zero mean and at most unit length; return its mean and standard deviation."""
    top, left = np.uint64(tile // (PATCH // TILE) * TILE), np.uint64(tile % (PATCH // TILE) * TILE)
    total = squares = np.float32(0)
    for v in range(TILE):
        for u in range(TILE):
            out[v * TILE + u] = light[top + np.uint64(v), left + np.uint64(u)]
    for i in range(len(out)):
        total += out[i]
    mean = total / np.float32(len(out))
    for i in range(len(out)):
        squares += (out[i] - mean) * (out[i] - mean)
    scale = np.float32(1 / np.sqrt(squares + len(out) * CONTRAST_FLOOR**2))
    for i in range(len(out)):
        out[i] = (out[i] - mean) * scale
    return float(mean), float(np.sqrt(squares / len(out)))
