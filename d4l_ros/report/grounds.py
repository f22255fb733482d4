"""Sorts the patches that taught a team into kinds of ground, by how they look and how they behaved."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
from scipy.cluster.hierarchy import fcluster, linkage
from scipy.spatial.distance import squareform

from d4l_ros.learning.features import statistics_of
from d4l_ros.learning.likeness import plain_distances
from d4l_ros.report.thinned import Thinned
from d4l_ros.values import Array, LabelledPatches

# Distances between statistics. They only arrange the page, and were chosen by eye on simulated and recorded teams.
SAME_SWATCH = 0.8
SAME_KIND = 2.0
MAX_SWATCHES = 40  # of each robot and class; further labels go to the nearest
SWATCH_PATCHES = 8
MIN_LABELS = 5  # a second's worth; fewer are mostly those of a border
MIN_FIRM_SHARE = 0.02  # of all labels; rare slippery ground matters, but rare firm ground is a border again


@dataclass(eq=False)
class Swatch:
    """One robot's labels of one class whose patches look much the same."""

    robot: str
    slip: bool
    first: float  # seconds into the replay
    statistics: Array  # their mean
    last: float = 0.0
    n_labels: int = 0
    n_proofs: int = 0  # labels that prove the ground firm
    n_tractions: int = 0  # labels that measured it
    traction_sum: float = 0.0
    patches: Thinned[Array] = field(default_factory=lambda: Thinned(SWATCH_PATCHES))


@dataclass(frozen=True)
class Kind:
    swatches: Sequence[Swatch]

    @property
    def slip(self) -> bool:
        return self.swatches[0].slip

    @property
    def proved(self) -> bool:
        return self.slip or any(swatch.n_proofs for swatch in self.swatches)

    @property
    def n_labels(self) -> int:
        return sum(swatch.n_labels for swatch in self.swatches)

    @property
    def traction(self) -> float:
        count = sum(swatch.n_tractions for swatch in self.swatches)
        return sum(swatch.traction_sum for swatch in self.swatches) / count if count else math.nan

    def patches(self, count: int) -> Array:
        """At most so many, to which each swatch gives in proportion to its labels."""
        held = [swatch.patches.items() for swatch in self.swatches]
        weights = np.repeat(
            [swatch.n_labels / len(own) for swatch, own in zip(self.swatches, held, strict=True)], list(map(len, held))
        )
        picks = np.cumsum(weights).searchsorted((np.arange(count) + 0.5) / count * weights.sum())
        return np.concatenate(held)[np.unique(picks)]

    def felt_by(self, robot: str) -> list[Swatch]:
        return [swatch for swatch in self.swatches if swatch.robot == robot]


class Grounds:
    """One for the whole team."""

    def __init__(self) -> None:
        self._swatches: dict[tuple[str, bool], list[Swatch]] = {}

    def add(self, robot: str, labelled: LabelledPatches, seconds: float) -> None:
        if not labelled.taught or not len(labelled.patches):
            return
        label, statistics = labelled.label, statistics_of(labelled.patches)
        typical = np.median(statistics, axis=0)  # some of the patches may lie across a border
        own = self._swatches.setdefault((robot, label.slip), [])
        swatch, distance = self.nearest(robot, label.slip, typical)
        if swatch is None or (distance > SAME_SWATCH and len(own) < MAX_SWATCHES):
            own.append(swatch := Swatch(robot, label.slip, seconds, typical))
        swatch.last = seconds
        swatch.n_labels += 1
        swatch.n_proofs += label.proves_firm
        swatch.statistics = swatch.statistics + (typical - swatch.statistics) / swatch.n_labels
        swatch.patches.append(labelled.patches[_distances(statistics, typical[None]).argmin()].copy())
        if math.isfinite(label.traction):
            swatch.n_tractions += 1
            swatch.traction_sum += label.traction

    def nearest(self, robot: str, slip: bool, statistics: Array) -> tuple[Swatch | None, float]:
        """Of that robot's swatches of that class so far, and its distance."""
        if not (own := self._swatches.get((robot, slip))):
            return None, math.inf
        (distances,) = _distances(statistics[None], np.array([swatch.statistics for swatch in own]))
        return own[distances.argmin()], float(distances.min())

    def kinds(self) -> list[Kind]:
        """The most felt first."""
        kinds = []
        for slip in (True, False):
            swatches = [swatch for (_, kind), own in self._swatches.items() if kind == slip for swatch in own]
            numbers = _clusters(np.array([swatch.statistics for swatch in swatches]))
            kinds += [Kind([swatches[row] for row in np.flatnonzero(numbers == each)]) for each in np.unique(numbers)]
        common = MIN_FIRM_SHARE * sum(kind.n_labels for kind in kinds)
        kinds = [kind for kind in kinds if kind.n_labels >= MIN_LABELS and (kind.slip or kind.n_labels >= common)]
        return sorted(kinds, key=lambda kind: -kind.n_labels)


def _distances(statistics: Array, others: Array) -> Array:
    """(n, m). Brightness counts for less than in the learner, or sun and shade would make two kinds of each ground."""
    weights = np.where(np.arange(statistics.shape[1]) == 0, 0.45, 1)
    return plain_distances(statistics * weights, others * weights)


def _clusters(statistics: Array) -> Array:
    if len(statistics) < 2:
        return np.ones(len(statistics))
    distances = squareform(_distances(statistics, statistics), checks=False)
    return fcluster(linkage(distances, 'average'), SAME_KIND, 'distance')
