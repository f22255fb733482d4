"""Training examples drawn from the evidence, and how much each example counts in the light of it."""

from __future__ import annotations

import numpy as np

from d4l_ros.learning.evidence.knowledge import Evidence, closeness
from d4l_ros.values import Array

# How a ground's patches scatter round their prototype, in each statistic.
SCATTER = np.array([0.22, 0.07, 0.1, 0.22, 0.24, 0.28, 0.28, 0.25, 0.58, 0.52, 0.58], np.float32)
FULL_CLASS = 12.0  # labels; balancing would otherwise give a few false ones the weight of a whole class
MET = 0.4  # of that
YIELDS_BELOW = 0.75  # an outlived slip fades once the weights give it a lower probability
TENTATIVE_NEAR_SLIP = 0.2  # what is left of the weight of tentative grip, on ground where anyone has slipped


class Rehearsal:
    def __init__(self, evidence: Evidence, probabilities: Array) -> None:
        """`probabilities` of slip are those that the weights give to `evidence.consulted`."""
        self._evidence, self._own = evidence, evidence.consulted
        own = self._own
        self._lifts = evidence.lifts(probabilities)
        outlived = own.slippery & ~evidence.insisting
        self._fading = outlived * (1 - np.minimum(probabilities / YIELDS_BELOW, 1) ** 4)
        self._rows = [np.flatnonzero(own.slippery == slip) for slip in (False, True)]
        self._cumulative = [np.cumsum((own.support * own.count**0.5)[rows]) for rows in self._rows]
        self.belief = np.array([min(1, (own.support * own.count)[rows].sum() / FULL_CLASS) for rows in self._rows])

    def has_met(self, label: int) -> bool:
        return bool(self.belief[label] >= MET)

    def sample(self, each: int, rng: np.random.Generator) -> tuple[Array, Array]:
        """The statistics and the classes of so many of each class that there is evidence of."""
        drawn = [
            rows[np.searchsorted(cumulative, rng.random(each) * cumulative[-1])] if len(rows) else rows
            for rows, cumulative in zip(self._rows, self._cumulative, strict=True)
        ]
        rows = np.concatenate(drawn)
        scatter = SCATTER * rng.standard_normal((len(rows), len(SCATTER)), np.float32)
        return self._own.statistics[rows] + scatter, self._own.slippery[rows].astype(int)

    def standing(self, statistics: Array, classes: Array) -> Array:
        """From 0 to 1: grip gives way to a slip that the weights have not learned, and an outlived slip to grip."""
        standing = np.ones(len(classes))
        if self._lifts.any():
            standing = np.where(classes, 1, np.exp(-self._evidence.lift(statistics, self._lifts)))
        if (fading := self._fading > 0).any():
            faded = (closeness(statistics, self._own.statistics[fading]) * self._fading[fading]).max(axis=1)
            standing = np.where(classes, 1 - faded, standing)
        return standing

    def tentative_standing(self, statistics: Array) -> Array:
        near_slip = closeness(statistics, self._own.statistics[self._rows[1]]).max(axis=1, initial=0)
        return 1 - (1 - TENTATIVE_NEAR_SLIP) * near_slip

    def unfelt(self, statistics: Array) -> Array:
        """From 0 to 1: how far each lies from all evidence."""
        return 1 - closeness(statistics, self._own.statistics).max(axis=1, initial=0)
