"""What is measured in a patch: eleven statistics of its colour and texture, and nine tiles of grey pixels."""

from __future__ import annotations

import functools

import numpy as np

from d4l_ros.learning.coder import kernel
from d4l_ros.learning.constants import OVER_STATISTICS, Constants
from d4l_ros.learning.dictionary import TILE
from d4l_ros.values import PATCH, Array

TILES = (PATCH // TILE) ** 2
STATISTICS = len(OVER_STATISTICS.typical)
MAIN_STATISTICS = 5
_SPOT = 4  # pixels; cameras and JPEG blur colour, so its mottling is measured between squares of this side
_PAIRS = np.triu_indices(MAIN_STATISTICS)
_N_BUMPS = MAIN_STATISTICS * len(OVER_STATISTICS.bump_centres)
APPEARANCE_FEATURES = STATISTICS + _N_BUMPS + len(_PAIRS[0])


def describe(patches: Array, constants: Constants = OVER_STATISTICS) -> tuple[Array, Array]:
    """The statistics (n, STATISTICS) and tiles (n * TILES, 64) of RGB patches (n, PATCH, PATCH, 3), as float32."""
    floors = constants.dark, constants.contrast_floor, constants.noise_floor, constants.green_noise_floor
    statistics, tiles = _measure(np.require(patches, np.uint8, ['C', 'W']), _log_of_sum(constants.dark), *floors)
    return (statistics - constants.typical) / constants.spread, tiles


def statistics_of(patches: Array) -> Array:
    """(n, STATISTICS) of RGB patches (n, PATCH, PATCH, 3)."""
    return describe(patches)[0]


def appearance(statistics: Array, constants: Constants) -> Array:
    """Features (n, APPEARANCE_FEATURES) with which a linear model can draw curved borders between grounds."""
    main = statistics[:, :MAIN_STATISTICS].clip(-constants.main_limit, constants.main_limit)
    bumps = np.exp(np.square(main[:, :, None] - constants.bump_centres) / (-2 * constants.bump_width**2))
    return np.hstack(
        [
            statistics.clip(-constants.limit, constants.limit),
            2 * (bumps.reshape(len(statistics), _N_BUMPS) - constants.bump_mean),
            0.5 * main[:, _PAIRS[0]] * main[:, _PAIRS[1]],
        ]
    )


def signal(statistics: Array, constants: Constants) -> Array:
    """What the dictionary over statistics codes: points (n, STATISTICS + 1) on the unit sphere."""
    return lifted(statistics.clip(-constants.limit, constants.limit) @ constants.whitening, constants.lift)


def lifted(points: Array, lift: float) -> Array:
    points = np.hstack([points, np.full((len(points), 1), lift, points.dtype)])
    return points / np.sqrt(np.einsum('ij,ij->i', points, points))[:, None]


@functools.cache
def _log_of_sum(dark: float) -> Array:
    """For each sum of red, green and blue, the logarithm of its grey level."""
    return np.log(np.arange(3 * 255 + 1) / 3 + dark).astype(np.float32)


@kernel
def _measure(
    patches: Array, log_of_sum: Array, dark: float, contrast_floor: float, floor: float, green_floor: float
) -> tuple[Array, Array]:
    tiles = np.empty((len(patches) * TILES, TILE * TILE), np.float32)
    statistics = np.empty((len(patches), STATISTICS), np.float32)
    light = np.empty((PATCH, PATCH), np.float32)
    spots = np.empty((PATCH // _SPOT, PATCH // _SPOT, 3), np.int64)
    means, contrasts = np.empty(TILES), np.empty(TILES)
    for n in range(len(patches)):
        spots[:] = 0
        for v in range(PATCH):
            for u in range(PATCH):
                r, g, b = patches[n, v, u, 0], patches[n, v, u, 1], patches[n, v, u, 2]
                spots[v // _SPOT, u // _SPOT, 0] += r
                spots[v // _SPOT, u // _SPOT, 1] += g
                spots[v // _SPOT, u // _SPOT, 2] += b
                light[v, u] = log_of_sum[np.uint64(r) + np.uint64(g) + np.uint64(b)]
        skew = np.float32(0)
        for tile in range(TILES):
            values = tiles[n * TILES + tile]
            means[tile], deviation = _cut_tile(light, tile, contrast_floor, values)
            contrasts[tile] = np.log(deviation + floor)
            for i in range(len(values)):
                skew += values[i] * values[i] * values[i]
        statistics[n, 0], statistics[n, 3], statistics[n, 7] = means.mean(), contrasts.mean(), skew * TILE / TILES
        statistics[n, 1], statistics[n, 2], warm_mottling, green_mottling = _colour(spots.reshape(-1, 3), dark)
        statistics[n, 5], statistics[n, 6] = np.log(warm_mottling + floor), np.log(green_mottling + green_floor)
        statistics[n, 8], statistics[n, 9] = np.log(means.std() + floor), contrasts.std()
        edges, statistics[n, 10] = _edges(light, floor)
        statistics[n, 4] = edges - contrasts.mean()
    return statistics, tiles


@kernel
def _edges(light: Array, floor: float) -> tuple[float, float]:
    """The log of the mean difference between neighbouring pixels, and how much it depends on their direction."""
    across = down = falling = rising = np.float32(floor * (PATCH - 1) ** 2)
    for v in range(PATCH - 1):
        for u in range(PATCH - 1):
            across += abs(light[v, u + 1] - light[v, u])
            down += abs(light[v + 1, u] - light[v, u])
            falling += abs(light[v + 1, u + 1] - light[v, u])
            rising += abs(light[v + 1, u] - light[v, u + 1])
    grain = np.hypot(np.log(down / across), np.log(falling / rising))
    return np.log((across + down) / (2 * (PATCH - 1) ** 2)), grain


@kernel
def _colour(spots: Array, dark: float) -> tuple[float, float, float, float]:
    """From sums of RGB (n, 3): the means of red against blue and green against both, then their deviations."""
    warmth = green = warmth_squared = green_squared = 0.0
    dark *= _SPOT**2
    for i in range(len(spots)):
        r, g, b = spots[i, 0] + dark, spots[i, 1] + dark, spots[i, 2] + dark
        warmer, greener = np.log(np.float32(r / b)), np.log(np.float32(g * g / (r * b))) / 2
        warmth, warmth_squared = warmth + warmer / len(spots), warmth_squared + warmer**2 / len(spots)
        green, green_squared = green + greener / len(spots), green_squared + greener**2 / len(spots)
    return (
        warmth,
        green,
        np.sqrt(max(0.0, warmth_squared - warmth**2)),
        np.sqrt(max(0.0, green_squared - green**2)),
    )


@kernel
def _cut_tile(light: Array, tile: int, contrast_floor: float, out: Array) -> tuple[float, float]:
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
    scale = np.float32(1 / np.sqrt(squares + len(out) * contrast_floor**2))
    for i in range(len(out)):
        out[i] = (out[i] - mean) * scale
    return float(mean), float(np.sqrt(squares / len(out)))
