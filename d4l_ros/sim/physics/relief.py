"""The height of the ground: hills, and bumps on them."""

from __future__ import annotations

import math

import numba
import numpy as np
from scipy import fft

from d4l_ros.values import Array

CELLS, CELL = 1024, 0.05  # the relief repeats after 51.2 m
HILL_LENGTHS, BUMP_LENGTHS = (10.0, 26.0), (0.6, 2.0)  # m, the shortest and the longest waves
BUMPS_PER_DEGREE = 0.01 / 3  # m, so that steeper country is rougher too
MIN_BUMPS = 0.002  # m; no floor is a plane

kernel = numba.njit(cache=True, fastmath=True, error_model='numpy')


def relief(hills: float, seed: int) -> Array:
    """Heights (CELLS, CELLS) in metres, by x and y.

    A tenth of the land is steeper than `hills` degrees, and a tenth of it lies beyond the bumps' stated size.
    """
    rng = np.random.default_rng(seed)
    large, small = _waves(HILL_LENGTHS, rng), _waves(BUMP_LENGTHS, rng)
    large *= math.tan(math.radians(hills)) / np.quantile(np.hypot(*np.gradient(large, CELL)), 0.9)
    small *= max(hills * BUMPS_PER_DEGREE, MIN_BUMPS) / np.quantile(np.abs(small), 0.9)
    return (large + small).astype(np.float32)


@kernel
def surface(heights: Array, x: float, y: float) -> tuple[float, float, float]:
    """The height at a world point, and its slopes along x and y."""
    u, v = x * (1 / CELL), y * (1 / CELL)
    i, j = math.floor(u), math.floor(v)
    u, v, wrap = u - i, v - j, CELLS - 1
    corner, along_x = heights[i & wrap, j & wrap], heights[(i + 1) & wrap, j & wrap]
    along_y, opposite = heights[i & wrap, (j + 1) & wrap], heights[(i + 1) & wrap, (j + 1) & wrap]
    twist = corner + opposite - along_x - along_y
    rise_x, rise_y = along_x - corner + v * twist, along_y - corner + u * twist
    return corner + u * rise_x + v * (along_y - corner), rise_x * (1 / CELL), rise_y * (1 / CELL)


def _waves(lengths: tuple[float, float], rng: np.random.Generator) -> Array:
    """Noise that holds only waves of those lengths."""
    frequency = np.hypot(fft.fftfreq(CELLS, CELL)[:, None], fft.rfftfreq(CELLS, CELL))
    chosen = (frequency <= 1 / lengths[0]) & (frequency >= 1 / lengths[1])
    spectrum = np.zeros(frequency.shape, complex)
    spectrum[chosen] = np.exp(2j * np.pi * rng.random(np.count_nonzero(chosen))) / frequency[chosen]
    return fft.irfft2(spectrum)
