"""The numbers that give a model's weights their meaning. A model file carries its own, so these can be retuned.

They are the same on every robot: standardising by a robot's own statistics would give each robot another model.
"""

from __future__ import annotations

import dataclasses
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from d4l_ros.values import Array
from d4l_ros.values.arrays import checked


@dataclass(frozen=True, eq=False)
class Constants:
    # From a patch to its statistics.
    dark: float  # grey levels added before a logarithm, to keep sensor noise from ruling dark ground
    contrast_floor: float  # smoother tiles are not stretched to unit length, so their codes stay small
    noise_floor: float  # added to a deviation before its logarithm
    green_noise_floor: float
    typical: Array  # (STATISTICS,)
    spread: Array  # (STATISTICS,)
    # From statistics to appearance.
    limit: float  # of a statistic
    main_limit: float  # of a main one, to keep products small
    bump_centres: Array  # (5,)
    bump_width: float
    bump_mean: float
    # From statistics to the signal that is coded.
    whitening: Array  # (STATISTICS, STATISTICS)
    lift: float  # a last coordinate, which keeps the distance from typical ground once the signal has unit length
    # From codes and appearance to features.
    l1: float
    l2: float
    centring: float  # of the mean size of a code, which would otherwise dwarf what tells textures apart
    code_gain: float
    appearance_gain: float

    def to_arrays(self) -> dict[str, Array]:
        return {name: np.array(value, float) for name, value in vars(self).items()}

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, Array]) -> Constants:
        values: dict[str, Any] = {}
        for name, example in vars(OVER_PIXELS).items():
            lowest = 1e-6 if np.min(example) > 0 else -1e3  # what is positive may be divided by
            array = checked(arrays, name, np.shape(example), float, limits=(lowest, 1e3))
            values[name] = array.astype(np.float32) if array.ndim else array.item()
        return cls(**values)

    def equals(self, other: Constants) -> bool:
        return all(np.allclose(value, vars(other)[name]) for name, value in vars(self).items())


# Each statistic's typical value and spread. Most are logarithms.
_TYPICAL, _SPREAD = np.array(
    [
        (4.6, 0.5),  # brightness
        (0.2, 0.25),  # red against blue
        (0.0, 0.05),  # green against both
        (-3.0, 0.6),  # contrast
        (-0.3, 0.2),  # fineness
        # The rest are not main statistics, as they depend more on a camera's noise and compression.
        (-3.2, 0.6),  # mottling of red against blue
        (-3.8, 0.7),  # mottling of green
        (0.0, 0.4),  # skew: whether specks are bright or dark
        (-2.8, 0.5),  # unevenness of brightness from tile to tile
        (0.25, 0.15),  # unevenness of contrast
        (0.3, 0.15),  # grain: how much the edges favour one direction, whichever it is
    ],
    np.float32,
).T

# In hundredths: the inverse square root of the statistics' covariance, after adding 0.02 to its eigenvalues. It was
# taken from simulated views of thirteen photographed grounds in all kinds of daylight.
_WHITENING = np.array(
    [
        [105,  -6,   6,  14,  -2,   0,  12,   6,   3,  -5,  -2],
        [ -6,  88, -14,   7,   2, -17, -22,  -2,  10,   3,   1],
        [  6, -14,  68,  -2,   0,  -5, -22,  -1,   0,   4,  -3],
        [ 14,   7,  -2, 152, -30, -13,  -9,  27, -52,  32,  -7],
        [ -2,   2,   0, -30, 154,   3,  -4,  -8,  34,  -2,  18],
        [  0, -17,  -5, -13,   3, 109, -50, -13, -24,  -8,  -1],
        [ 12, -22, -22,  -9,  -4, -50, 151,   4,   0,   4,   2],
        [  6,  -2,  -1,  27,  -8, -13,   4, 219,  -6,  15,   6],
        [  3,  10,   0, -52,  34, -24,   0,  -6, 100, -33,  -4],
        [ -5,   3,   4,  32,  -2,  -8,   4,  15, -33, 104, -19],
        [ -2,   1,  -3,  -7,  18,  -1,   2,   6,  -4, -19,  87],
    ],
    np.float32,
)  # fmt: skip

OVER_PIXELS = Constants(
    dark=4.0,
    contrast_floor=0.05,
    noise_floor=0.005,
    green_noise_floor=0.003,
    typical=_TYPICAL,
    spread=_SPREAD,
    limit=5.0,
    main_limit=3.0,
    bump_centres=np.arange(-2, 3, dtype=np.float32),
    bump_width=0.6,
    bump_mean=0.3,
    whitening=np.eye(len(_TYPICAL), dtype=np.float32),
    lift=3.0,
    l1=0.06,  # low enough that smooth ground, such as snow, still has codes
    l2=0.01,
    centring=0.9,
    code_gain=2.0,
    appearance_gain=1.0,
)
OVER_STATISTICS = dataclasses.replace(
    OVER_PIXELS, whitening=_WHITENING / 100, l1=0.1, l2=0.05, code_gain=3.0, appearance_gain=0.4
)
