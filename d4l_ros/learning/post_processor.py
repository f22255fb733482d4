"""Which patches are exposed well enough to judge, and what the patches around each add to it."""

from __future__ import annotations

import dataclasses
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
from scipy.sparse import csr_matrix

from d4l_ros.learning.constants import OVER_STATISTICS
from d4l_ros.learning.features import STATISTICS
from d4l_ros.learning.likeness import IMPORTANCE
from d4l_ros.values import PATCH, Array
from d4l_ros.values.arrays import checked
from d4l_ros.values.kernels import kernel

CLIPPED = 250  # compression leaves a saturated level a little short of 255
_RAMP = 0.25  # validity goes from 0 to 1 within this share of a limit, on either side of it


@dataclass(frozen=True)
class PostProcessor:
    """A model file carries its own.

    A row of `blend` (m, n) is a Gaussian on the ground round one of n patches. A neighbour counts as far as it is well
    exposed and looks like that patch, so a puddle is not averaged into the road around it.
    """

    darkest: float = 24.0  # mean grey level; below it, a real camera's colours are mostly its black level
    most_clipped: float = 0.4  # share of a patch's values; one channel alone may clip
    reach: float = 2.0  # widens the Gaussian
    selectivity: float = 0.06  # how fast a neighbour's answer loses its say, with the square of its unlikeness
    # The same for its statistics. There brightness counts most, so that wet and dry ground are kept apart.
    pooling_selectivity: float = 0.04
    pooling_brightness: float = 6.0

    def exposure_validity(self, patches: Array) -> Array:
        """(n,) from 0 to 1 for RGB patches; one half at the limits of what is too dark or clipped to judge."""
        flat = np.require(patches, np.uint8, ['C', 'W']).reshape(len(patches), 3 * PATCH * PATCH)
        return _exposure_validity(flat, self.darkest, self.most_clipped)

    def blended(self, blend: csr_matrix, statistics: Array, validity: Array, answers: Array) -> tuple[Array, Array]:
        """Means (m, k) of the answers (n, k), and the patch (m,) that each is for. Shadows' edges are no borders."""
        return self._mean(blend, _scaled(statistics, self.selectivity, 0.0), validity, answers)

    def pooled(self, blend: csr_matrix, statistics: Array, validity: Array) -> Array:
        """Means (m, STATISTICS) of the statistics. They scatter far less than those of single patches."""
        scaled = _scaled(statistics, self.pooling_selectivity, self.pooling_brightness)
        return self._mean(blend, scaled, validity, _limited(statistics))[0].astype(np.float32)

    def to_arrays(self) -> dict[str, Array]:
        return {name: np.array(value, float) for name, value in vars(self).items()}

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, Array]) -> PostProcessor:
        lowest = {'most_clipped': 0.01, 'reach': 0.1}
        names = (field.name for field in dataclasses.fields(cls))
        return cls(*(checked(arrays, name, (), float, limits=(lowest.get(name, 0), 255)).item() for name in names))

    def _mean(self, blend: csr_matrix, scaled: Array, validity: Array, values: Array) -> tuple[Array, Array]:
        starts, columns = blend.indptr.astype(np.int64), blend.indices.astype(np.int64)
        centres, unlikeness = _unlikeness(starts, columns, blend.data, scaled)
        gaussian = np.log(np.maximum(blend.data, 1e-37).astype(np.float32)) / self.reach**2
        weights = np.exp(gaussian - unlikeness)
        return _mean(starts, columns, weights, centres, validity, np.ascontiguousarray(values, float)), centres


def _limited(statistics: Array) -> Array:
    return statistics.clip(-OVER_STATISTICS.limit, OVER_STATISTICS.limit)


def _scaled(statistics: Array, selectivity: float, brightness: float) -> Array:
    """So that a neighbour's weight is the exponential of minus its squared distance."""
    return (_limited(statistics) * (selectivity**0.5 * np.append(brightness, IMPORTANCE[1:]))).astype(np.float32)


@kernel
def _exposure_validity(patches: Array, darkest: float, most_clipped: float) -> Array:
    out = np.empty(len(patches))
    for n in range(len(patches)):
        total = clipped = 0
        for i in range(patches.shape[1]):
            total += patches[n, i]
            clipped += patches[n, i] >= CLIPPED
        margin = 1 - clipped / patches.shape[1] / most_clipped
        if darkest:
            margin = min(margin, total / patches.shape[1] / darkest - 1)
        out[n] = min(max(0.5 + 0.5 * margin / _RAMP, 0), 1)
    return out


@kernel
def _unlikeness(starts: Array, columns: Array, gaussian: Array, points: Array) -> tuple[Array, Array]:
    """The patch at the peak of each row of a sparse matrix, and each entry's squared distance from it."""
    centres, squares = np.empty(len(starts) - 1, np.int64), np.empty(len(columns), np.float32)
    for row in range(len(centres)):
        peak = starts[row]
        for at in range(starts[row], starts[row + 1]):
            peak = at if gaussian[at] > gaussian[peak] else peak
        centres[row] = columns[peak]
        for at in range(np.uint64(starts[row]), np.uint64(starts[row + 1])):
            own, other, total = np.uint64(centres[row]), np.uint64(columns[at]), np.float32(0)
            for i in range(STATISTICS):
                total += (points[other, i] - points[own, i]) ** 2
            squares[at] = total
    return centres, squares


@kernel
def _mean(starts: Array, columns: Array, weights: Array, centres: Array, validity: Array, values: Array) -> Array:
    means = np.zeros((len(centres), values.shape[1]))
    for row in range(len(centres)):
        total = 0.0
        for at in range(starts[row], starts[row + 1]):
            other = np.uint64(columns[at])
            weight = weights[at] * (1.0 if columns[at] == centres[row] else validity[other])
            total += weight
            for i in range(values.shape[1]):
                means[row, i] += weight * values[other, i]
        for i in range(values.shape[1]):
            means[row, i] /= total
    return means
