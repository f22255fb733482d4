"""From each patch's own answer to what is published: whether it can be judged, and what its neighbours say."""

from __future__ import annotations

import dataclasses
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
from scipy.sparse import csr_matrix

from d4l_ros.learning.features import STATISTICS
from d4l_ros.learning.likeness import IMPORTANCE
from d4l_ros.values import PATCH, Array
from d4l_ros.values.arrays import checked
from d4l_ros.values.kernels import kernel

CLIPPED = 250  # compression leaves a saturated level a little short of 255
UNDECIDED_CONFIDENCE = 0.4  # just short of known
_RAMP = 0.25  # validity goes from 0 to 1 within this share of a limit, on either side of it
_UNSHADED = IMPORTANCE * (np.arange(len(IMPORTANCE)) > 0)  # a shadow's edge is no border of the ground


@dataclass(frozen=True)
class PostProcessor:
    """A model file carries its own."""

    darkest: float = 24.0  # mean grey level; below it, a real camera's colours are mostly its black level
    most_clipped: float = 0.4  # share of a patch's values; one channel alone may clip
    reach: float = 2.0  # widens the Gaussian on the ground within which answers are blended
    selectivity: float = 0.06  # how fast a neighbour's say falls with the square of its unlikeness
    undecided: float = 0.4  # of slip; between this and one half lies half of the slippery ground that is taken for firm

    def decisiveness(self, probability: Array) -> Array:
        """The most confidence that each probability of slip allows. Ground is not firm for being barely so."""
        return np.where((probability > self.undecided) & (probability <= 0.5), UNDECIDED_CONFIDENCE, 1)

    def exposure_validity(self, patches: Array) -> Array:
        """(n,) from 0 to 1 for RGB patches; one half at the limits of what is too dark or clipped to judge."""
        flat = np.require(patches, np.uint8, ['C', 'W']).reshape(len(patches), 3 * PATCH * PATCH)
        return _exposure_validity(flat, self.darkest, self.most_clipped)

    def blended(
        self, blend: csr_matrix, statistics: Array, exposure_validity: Array, answers: Array
    ) -> tuple[Array, Array]:
        """Means (m, 2) of the answers (n, 2), and the patch (m,) that each is for.

        A row of `blend` (m, n) is a Gaussian round one patch. Neighbours count as far as they are legible and look
        like it, so a puddle is not averaged into the road around it.
        """
        rows = blend.indptr.astype(np.int64), blend.indices.astype(np.int64)
        centres, unlikeness = _unlikeness(*rows, blend.data, statistics * _UNSHADED)
        gaussian = np.log(np.maximum(blend.data, 1e-37).astype(np.float32)) / self.reach**2
        return _mean(
            *rows, np.exp(gaussian - self.selectivity * unlikeness), centres, exposure_validity, answers
        ), centres

    def to_arrays(self) -> dict[str, Array]:
        return {name: np.array(value, float) for name, value in vars(self).items()}

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, Array]) -> PostProcessor:
        lowest = {'most_clipped': 0.01, 'reach': 0.1}
        names = (field.name for field in dataclasses.fields(cls))
        return cls(*(checked(arrays, name, (), float, limits=(lowest.get(name, 0), 255)).item() for name in names))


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
def _unlikeness(starts: Array, columns: Array, gaussian: Array, looks: Array) -> tuple[Array, Array]:
    """The patch at the peak of each row of a sparse matrix, and each entry's squared distance from its look."""
    centres, squares = np.empty(len(starts) - 1, np.int64), np.empty(len(columns), np.float32)
    for row in range(len(centres)):
        peak = starts[row]
        for at in range(starts[row], starts[row + 1]):
            peak = at if gaussian[at] > gaussian[peak] else peak
        centres[row] = columns[peak]
        for at in range(np.uint64(starts[row]), np.uint64(starts[row + 1])):
            own, other, total = np.uint64(centres[row]), np.uint64(columns[at]), np.float32(0)
            for i in range(STATISTICS):
                total += (looks[other, i] - looks[own, i]) ** 2
            squares[at] = total
    return centres, squares


@kernel
def _mean(
    starts: Array, columns: Array, weights: Array, centres: Array, exposure_validity: Array, answers: Array
) -> Array:
    means = np.empty((len(centres), 2))
    for row in range(len(centres)):
        total = first = second = 0.0
        for at in range(starts[row], starts[row + 1]):
            other = columns[at]
            weight = weights[at] * (1.0 if other == centres[row] else exposure_validity[other])
            total += weight
            first += weight * answers[other, 0]
            second += weight * answers[other, 1]
        means[row, 0], means[row, 1] = first / total, second / total
    return means
