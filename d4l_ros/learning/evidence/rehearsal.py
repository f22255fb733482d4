"""Training examples drawn from the evidence, and how much each example counts in the light of it."""

from __future__ import annotations

import numpy as np

from d4l_ros.learning.evidence.knowledge import REACH, Evidence, spread
from d4l_ros.values import Array

# About two thirds of how a ground's patches scatter round their prototype; the whole of it overlaps look-alikes.
SCATTER = np.array([0.15, 0.05, 0.07, 0.15, 0.16, 0.2, 0.2, 0.17, 0.4, 0.35, 0.4], np.float32)
FULL_CLASS = 12.0  # labels; balancing would otherwise give a few false ones the weight of a whole class
MET_CLASS = 5.0
OLD = 120.0  # s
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
        self._cumulative = [np.cumsum((evidence.credit * own.count**0.5)[rows]) for rows in self._rows]
        labels = np.array([(evidence.credit * own.count)[rows].sum() for rows in self._rows])
        self.belief = np.minimum(labels / FULL_CLASS, 1) ** 2  # in each class, from 0 to 1
        self.met = labels >= MET_CLASS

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
        lift, faded = (
            self._evidence.lift(statistics, self._lifts),
            spread(statistics, self._own.statistics, self._fading),
        )
        return np.where(classes, 1 - faded, np.exp(-lift))

    def remembered_standing(self, statistics: Array, classes: Array, times: Array) -> Array:
        """As `standing`, but an old slip also gives way where the evidence has come to show only grip."""
        standing, own = self.standing(statistics, classes), self._own
        old = (classes == 1) & (times < self._evidence.now - OLD)
        gripped = spread(statistics[old], own.statistics, ~own.slippery * own.support)
        slipped = spread(statistics[old], own.statistics, own.slippery * self._evidence.credit, REACH)
        standing[old] *= 1 - gripped * (1 - slipped)
        return standing

    def tentative_standing(self, statistics: Array) -> Array:
        near_slip = spread(statistics, self._own.statistics, self._own.slippery)
        return 1 - (1 - TENTATIVE_NEAR_SLIP) * near_slip

    def unfelt(self, statistics: Array) -> Array:
        """From 0 to 1: how far each lies from all evidence."""
        return 1 - spread(statistics, self._own.statistics, self._own.support)
