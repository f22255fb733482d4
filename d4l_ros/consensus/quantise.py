"""Blocks carry absolute values in eight bits: a lost difference would be a permanent error."""

from __future__ import annotations

import numpy as np

from d4l_ros.values import Array

_SMALLEST_SCALE = 2.0**-24  # of a float16


def quantise(numbers: Array) -> tuple[float, Array]:
    """A scale that is exact as a float16, and int8 values whose products with it are near the numbers."""
    # The margin covers the rounding of the scale itself.
    scale = float(np.float16(float(np.abs(numbers).max()) / 126.8 + _SMALLEST_SCALE))
    return scale, np.rint(numbers / scale).astype(np.int8)
