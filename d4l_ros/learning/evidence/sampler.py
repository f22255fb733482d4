"""Training examples drawn from the evidence, and how much each example counts in the light of it."""

from __future__ import annotations

import numpy as np

from d4l_ros.learning.evidence.knowledge import REACH, Evidence, spread
from d4l_ros.learning.likeness import plain_distances
from d4l_ros.values import Array

# How a ground's patches scatter round their prototype, in each statistic.
SCATTER = np.array([0.22, 0.07, 0.1, 0.22, 0.24, 0.28, 0.28, 0.25, 0.58, 0.52, 0.58], np.float32)
# Near the other class less is used, so as not to blur look-alikes; far from it more, for the patches that stray.
ROOM, SCATTER_GAIN = (0.8, 1.8), (0.55, 1.4)
FULL_CLASS = 12.0  # labels; balancing would otherwise give a few false ones the weight of a whole class
MET_CLASS = 5.0  # labels; more than spill over one border
REMEMBERED = 0.3  # of a prototype's weight, so that a robot's own ground does not count twice
OLD = 120.0  # s; a younger slip may not yet have had the labels to found a prototype
YIELDS_BELOW = (0.6, 0.92)  # an outlived slip fades at a lower probability: beside gripped ground, and on it
TENTATIVE_NEAR_SLIP = 0.2  # what is left of the weight of tentative grip, on ground where anyone has slipped


class PrototypeSampler:
    def __init__(self, evidence: Evidence, probabilities: Array, remembered: Array) -> None:
        """`probabilities` of slip are those that the weights give to `evidence.consulted`.

        `remembered` marks those that the robot has patches of.
        """
        self._evidence, self._own = evidence, evidence.consulted
        own = self._own
        self._logit_offsets = evidence.logit_offsets(probabilities)
        outlived = own.slippery & ~evidence.unexpired_slips
        secure = np.interp(evidence.on_gripped_ground, (0, 1), YIELDS_BELOW)
        self._fading = outlived * (1 - np.minimum(probabilities / secure, 1) ** 4)
        opposed = own.slippery[:, None] != own.slippery
        room = plain_distances(own.statistics, own.statistics).min(axis=1, where=opposed, initial=ROOM[1])
        self._scatter = (np.interp(room, ROOM, SCATTER_GAIN)[:, None] * SCATTER).astype(np.float32)
        self._rows = [np.flatnonzero(own.slippery == slip) for slip in (False, True)]
        weights = evidence.credit * own.count**0.5 * np.where(remembered, REMEMBERED, 1)
        self._cumulative = [np.cumsum(weights[rows]) for rows in self._rows]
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
        scatter = self._scatter[rows] * rng.standard_normal((len(rows), len(SCATTER)), np.float32)
        return self._own.statistics[rows] + scatter, self._own.slippery[rows].astype(int)

    def sample_weight(self, statistics: Array, classes: Array) -> Array:
        """From 0 to 1: grip gives way to a slip that the weights have not learned, and an outlived slip to grip."""
        lift, faded = (
            self._evidence.lift(statistics, self._logit_offsets),
            spread(statistics, self._own.statistics, self._fading),
        )
        return np.where(classes, 1 - faded, np.exp(-lift))

    def remembered_sample_weight(self, statistics: Array, classes: Array, times: Array) -> Array:
        """As `standing`, but an old slip also gives way where the evidence has come to show only grip."""
        sample_weight, own = self.sample_weight(statistics, classes), self._own
        old = (classes == 1) & (times < self._evidence.now - OLD)
        gripped = spread(statistics[old], own.statistics, ~own.slippery * own.support)
        slipped = spread(statistics[old], own.statistics, own.slippery * self._evidence.credit, REACH)
        sample_weight[old] *= 1 - gripped * (1 - slipped)
        return sample_weight

    def tentative_sample_weight(self, statistics: Array) -> Array:
        near_slip = spread(statistics, self._own.statistics, self._own.slippery)
        return 1 - (1 - TENTATIVE_NEAR_SLIP) * near_slip

    def unfelt(self, statistics: Array) -> Array:
        """From 0 to 1: how far each lies from all evidence."""
        return 1 - spread(statistics, self._own.statistics, self._own.support)
