"""What is measured in a patch: eleven statistics of its colour and texture, and nine tiles of grey pixels."""

from __future__ import annotations

import functools

import numpy as np

from d4l_ros.d4l import lifted
from d4l_ros.learning.constants import OVER_STATISTICS, Constants
from d4l_ros.learning.dictionary import TILE
from d4l_ros.values import PATCH, Array
from d4l_ros.values.kernels import kernel

TILES = (PATCH // TILE) ** 2
STATISTICS = len(OVER_STATISTICS.typical)
MAIN_STATISTICS = 5
CONTRAST_PER_FINENESS = 0.55  # what blur takes of the one for each unit of the other, on real and photographed ground
_SPOT = 4  # pixels; cameras and JPEG blur colour, so its mottling is measured between squares of this side
_SPOTS = PATCH // _SPOT
_NOT_LAST_COLUMN = (np.arange(PATCH * PATCH) % PATCH < PATCH - 1).astype(np.float32)
_N_BUMPS = MAIN_STATISTICS * len(OVER_STATISTICS.bump_centres)
APPEARANCE_FEATURES = STATISTICS + _N_BUMPS + MAIN_STATISTICS * (MAIN_STATISTICS + 1) // 2


def describe(patches: Array, constants: Constants = OVER_STATISTICS) -> tuple[Array, Array]:
    """The statistics (n, STATISTICS) and tiles (n * TILES, 64) of RGB patches (n, PATCH, PATCH, 3), as float32."""
    floors = constants.dark, constants.contrast_floor, constants.noise_floor, constants.green_noise_floor
    flat = np.require(patches, np.uint8, ['C', 'W']).reshape(len(patches), 3 * PATCH * PATCH)
    statistics, tiles = _measure(flat, _log_of_sum(constants.dark), *floors)
    return (statistics - constants.typical) / constants.spread, tiles


def statistics_of(patches: Array) -> Array:
    """(n, STATISTICS) of RGB patches (n, PATCH, PATCH, 3)."""
    return describe(patches)[0]


def appearance(statistics: Array, constants: Constants) -> Array:
    """Features (n, APPEARANCE_FEATURES) with which a linear model can draw curved borders between grounds.

    They are the statistics, then bumps along each main one, then the products of the main ones.
    """
    bumps = constants.bump_centres, constants.bump_width, constants.bump_mean
    return _appearance(np.ascontiguousarray(statistics), constants.limit, constants.main_limit, *bumps)


def signal(statistics: Array, constants: Constants) -> Array:
    """What the dictionary over statistics codes: points (n, STATISTICS + 1) on the unit sphere."""
    return lifted(statistics.clip(-constants.limit, constants.limit) @ constants.whitening, constants.lift)


@kernel
def _appearance(statistics: Array, limit: float, main_limit: float, centres: Array, width: float, mean: float) -> Array:
    out = np.empty((len(statistics), APPEARANCE_FEATURES), statistics.dtype)
    main = np.empty(MAIN_STATISTICS)
    for n in range(len(statistics)):
        for i in range(STATISTICS):
            out[n, i] = min(max(statistics[n, i], -limit), limit)
        column = STATISTICS
        for i in range(MAIN_STATISTICS):
            main[i] = min(max(statistics[n, i], -main_limit), main_limit)
            for centre in centres:
                out[n, column] = 2 * (np.exp(-0.5 * ((main[i] - centre) / width) ** 2) - mean)
                column += 1
        for i in range(MAIN_STATISTICS):
            for j in range(i, MAIN_STATISTICS):
                out[n, column] = 0.5 * main[i] * main[j]
                column += 1
    return out


@functools.cache
def _log_of_sum(dark: float) -> Array:
    """For each sum of red, green and blue, the logarithm of its grey level."""
    return np.log(np.arange(3 * 255 + 1) / 3 + dark).astype(np.float32)


@kernel
def _measure(
    patches: Array, log_of_sum: Array, dark: float, contrast_floor: float, floor: float, green_floor: float
) -> tuple[Array, Array]:
    """Each of the `patches` is flat, which lets the loops over it be vectorised."""
    tiles = np.empty((len(patches) * TILES, TILE * TILE), np.float32)
    statistics = np.empty((len(patches), STATISTICS), np.float32)
    light = np.empty(PATCH * PATCH, np.float32)
    spots, columns = np.empty((_SPOTS * _SPOTS, 3), np.float32), np.empty(3 * PATCH, np.int32)
    means, contrasts = np.empty(TILES), np.empty(TILES)
    for n in range(len(patches)):
        patch = patches[n]
        for i in range(PATCH * PATCH):
            light[i] = log_of_sum[np.uint64(patch[3 * i]) + np.uint64(patch[3 * i + 1]) + np.uint64(patch[3 * i + 2])]
        skew = np.float32(0)
        for tile in range(TILES):
            values = tiles[n * TILES + tile]
            means[tile], deviation = _cut_tile(light, tile, contrast_floor, values)
            contrasts[tile] = np.log(np.float32(deviation + floor))
            for i in range(len(values)):
                skew += values[i] * values[i] * values[i]
        statistics[n, 0], statistics[n, 3], statistics[n, 7] = means.mean(), contrasts.mean(), skew * TILE / TILES
        _sum_spots(patch, columns, spots)
        statistics[n, 1], statistics[n, 2], warm_mottling, green_mottling = _colour(spots, dark)
        statistics[n, 5], statistics[n, 6] = np.log(warm_mottling + floor), np.log(green_mottling + green_floor)
        statistics[n, 8], statistics[n, 9] = np.log(means.std() + floor), contrasts.std()
        edges, statistics[n, 10] = _edges(light, floor)
        statistics[n, 4] = edges - contrasts.mean()
    return statistics, tiles


@kernel
def _edges(light: Array, floor: float) -> tuple[float, float]:
    """The log of the mean difference between neighbouring pixels, and how much it depends on their direction."""
    across = down = falling = rising = np.float32(floor * (PATCH - 1) ** 2)
    for i in range((PATCH - 1) * PATCH - 1):
        inside = _NOT_LAST_COLUMN[i]
        across += inside * abs(light[i + 1] - light[i])
        down += inside * abs(light[i + PATCH] - light[i])
        falling += inside * abs(light[i + PATCH + 1] - light[i])
        rising += inside * abs(light[i + PATCH] - light[i + 1])
    grain = np.hypot(np.log(down / across), np.log(falling / rising))
    return np.log((across + down) / (2 * (PATCH - 1) ** 2)), grain


@kernel
def _sum_spots(patch: Array, columns: Array, out: Array) -> None:
    """Write each spot's sums of red, green and blue to `out` (spots, 3)."""
    for row in range(_SPOTS):
        columns[:] = 0
        for v in range(row * _SPOT, (row + 1) * _SPOT):
            for i in range(3 * PATCH):
                columns[i] += patch[np.uint64(3 * PATCH * v + i)]
        for spot in range(_SPOTS):
            for channel in range(3):
                total = 0
                for u in range(_SPOT):
                    total += columns[3 * (_SPOT * spot + u) + channel]
                out[row * _SPOTS + spot, channel] = total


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
    corner = tile // (PATCH // TILE) * TILE * PATCH + tile % (PATCH // TILE) * TILE
    total = squares = np.float32(0)
    for v in range(TILE):
        for u in range(TILE):
            out[v * TILE + u] = light[np.uint64(corner + v * PATCH + u)]
    for i in range(len(out)):
        total += out[i]
    mean = total / np.float32(len(out))
    for i in range(len(out)):
        squares += (out[i] - mean) * (out[i] - mean)
    scale = np.float32(1 / np.sqrt(squares + len(out) * contrast_floor**2))
    for i in range(len(out)):
        out[i] = (out[i] - mean) * scale
    return float(mean), float(np.sqrt(squares / len(out)))
