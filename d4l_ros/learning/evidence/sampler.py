"""Training examples drawn from the evidence, and how much each example counts in the light of it."""

from __future__ import annotations

import numpy as np

from d4l_ros.learning.evidence.knowledge import Evidence
from d4l_ros.learning.evidence.prototypes import closeness
from d4l_ros.learning.likeness import plain_distances
from d4l_ros.values import Array

# How a ground's patches scatter round their prototype, in each statistic.
SCATTER = np.array([0.22, 0.07, 0.1, 0.22, 0.24, 0.28, 0.28, 0.25, 0.58, 0.52, 0.58], np.float32)
# Near the other class less is used, so as not to blur look-alikes; far from it more, for the patches that stray.
ROOM, SCATTER_GAIN = (0.8, 1.8), (0.8, 1.6)
LOCAL = 1.0  # the distance within which a prototype speaks for a patch
FULL_CLASS = 12.0  # labels; balancing would otherwise give a few false ones the weight of a whole class
MET_CLASS = 5.0  # labels; more than spill over one border
REMEMBERED = 0.3  # of a prototype's weight, so that a robot's own ground does not count twice
REMEMBERED_FOR = 300.0  # s; by then, newer ground is crowding a patch out of the memory
TENTATIVE_NEAR_SLIP = 0.2  # what is left of the weight of tentative grip, on ground where anyone has slipped


class PrototypeSampler:
    def __init__(self, evidence: Evidence) -> None:
        self._all, self._taught = evidence.weighed, evidence.verdict.taught
        self._holder = self._all.author == evidence.holder
        self._own = own = self._all[self._taught > 0.05]
        taught = self._taught[self._taught > 0.05]
        distances, opposed = plain_distances(own.statistics, own.statistics), own.slippery[:, None] != own.slippery
        room = distances.min(axis=1, where=opposed & (taught > 0.5), initial=ROOM[1])
        self._scatter = (np.interp(room, ROOM, SCATTER_GAIN)[:, None] * SCATTER).astype(np.float32)
        self._rows = [np.flatnonzero(own.slippery == slip) for slip in (False, True)]
        # A ground counts by the root of its labels, so that one that was driven briefly is learned too.
        crowd = ((distances < LOCAL) & ~opposed) @ own.count
        remembered = (own.author == evidence.holder) & (own.idle == 0) & (own.felt > evidence.now - REMEMBERED_FOR)
        weights = taught * own.count / np.sqrt(crowd) * np.where(remembered, REMEMBERED, 1)
        self._cumulative = [np.cumsum(weights[rows]) for rows in self._rows]
        labels = np.array(
            [max(taught[rows] @ own.count[rows], (taught * own.streak)[rows].max(initial=0)) for rows in self._rows]
        )
        self.belief = np.minimum(labels / FULL_CLASS, 1) ** 2  # in each class, from 0 to 1
        self.met = labels >= MET_CLASS

    def sample(self, each: int, rng: np.random.Generator) -> tuple[Array, Array, Array]:
        """The statistics, classes and tractions of so many of each class that there is evidence of."""
        drawn = [
            rows[np.searchsorted(cumulative, rng.random(each) * cumulative[-1])] if len(rows) else rows
            for rows, cumulative in zip(self._rows, self._cumulative, strict=True)
        ]
        rows, own = np.concatenate(drawn), self._own
        scatter = self._scatter[rows] * rng.standard_normal((len(rows), len(SCATTER)), np.float32)
        return own.statistics[rows] + scatter, own.slippery[rows].astype(int), own.traction[rows]

    def sample_weight(self, statistics: Array, classes: Array) -> Array:
        """From 0 to 1 for the robot's own patches: each counts as much as its own prototypes near it, if it has any."""
        own, taught = self._all[self._holder], self._taught[self._holder]
        near = (closeness(statistics, own.statistics, LOCAL) + 1e-6) * (classes[:, None] == own.slippery) * own.count
        return (near @ taught + 1e-9) / (near.sum(axis=1) + 1e-9)

    def tentative_sample_weight(self, statistics: Array) -> Array:
        """It gives way to any slip that is taught."""
        slips = self._all.slippery
        near = closeness(statistics, self._all.statistics[slips], LOCAL) * self._taught[slips]
        return 1 - (1 - TENTATIVE_NEAR_SLIP) * near.max(axis=1, initial=0)
