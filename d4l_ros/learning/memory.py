"""A bounded, class-balanced memory of labelled patches."""

from __future__ import annotations

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from d4l_ros.learning.features import STATISTICS, statistics_of
from d4l_ros.values import PATCH, Array
from d4l_ros.values.arrays import checked

MIN_ACCEPTANCE = 0.03  # a plain reservoir, hours old, would all but ignore new ground
HORIZON = 200  # labels over which a class's share is taken
FULL_SHARE = 0.12  # a class that has once made up this much of the recent labels has its whole weight
MET_SHARE = 0.035  # seven labels of the horizon; more than spill over one border


class Remembered(NamedTuple):
    patches: Array  # (n, PATCH, PATCH, 3)
    statistics: Array  # (n, STATISTICS)
    times: Array  # s on the robot's steady clock, when each was labelled
    classes: Array
    weights: Array  # in a balanced loss
    traction: Array  # from 0 to 1


class Memory:
    """One reservoir for each class, so that a long drive on one kind of ground does not erase the other.

    Balancing would give a few false labels the weight of a whole class. So a class counts only as far as it has, at
    some time, come often: real ground yields labels in runs, and mistakes are scattered.
    """

    def __init__(self, capacity: int, rng: np.random.Generator, n_classes: int = 2) -> None:
        self._patches = np.zeros((n_classes, capacity, PATCH, PATCH, 3), np.uint8)
        self._statistics = np.zeros((n_classes, capacity, STATISTICS), np.float32)
        self._times = np.zeros((n_classes, capacity))
        self._traction = np.zeros((n_classes, capacity), np.float32)
        self.sizes = np.zeros(n_classes, np.int64)
        self._offered = np.zeros(n_classes, np.int64)
        self._share = np.zeros(n_classes)
        self._peak_share = np.zeros(n_classes)
        self._rng = rng

    @property
    def met(self) -> Array:
        """For each class, whether it has come often enough to be believed."""
        return self._peak_share >= MET_SHARE

    def add(self, patches: Array, statistics: Array, label: int, now: float, traction: float = 1.0) -> None:
        """Offer the patches (n, PATCH, PATCH, 3) of one label."""
        self._share *= 1 - 1 / HORIZON
        self._share[label] += 1 / HORIZON
        self._peak_share = np.maximum(self._peak_share, self._share)
        capacity = self._patches.shape[1]
        for patch, its_statistics in zip(patches, statistics, strict=True):
            self._offered[label] += 1
            if self.sizes[label] < capacity:
                place = label, self.sizes[label]
                self.sizes[label] += 1
            elif self._rng.random() < max(capacity / self._offered[label], MIN_ACCEPTANCE):
                place = label, self._rng.integers(capacity)
            else:
                continue
            self._patches[place], self._statistics[place], self._times[place] = patch, its_statistics, now
            self._traction[place] = traction

    def sample(self, count: int) -> Remembered:
        """Patches split evenly among the classes held.

        A class that is not held adds nothing, so the weights sum to less than 1: teammates hold the rest.
        """
        held = np.flatnonzero(self.sizes)
        each = max(1, count // len(held))
        classes = np.repeat(held, each)
        return self._at(classes, (self._rng.random(len(classes)) * self.sizes[classes]).astype(int), each)

    def held(self) -> Remembered:
        """All of them, class by class."""
        classes, places = np.nonzero(np.arange(self._patches.shape[1]) < self.sizes[:, None])
        return self._at(classes, places, self.sizes[classes])

    def forget(self, rows: Array) -> int:
        """`rows` marks some of `held()`. Returns their number."""
        self._fill(Remembered(*(column[~rows] for column in self.held())))
        gone = self.sizes == 0
        self._offered[gone] = self._share[gone] = self._peak_share[gone] = 0
        return int(rows.sum())

    def snapshot(self, now: float) -> dict[str, Array]:
        held = self.held()
        return {
            'patches': held.patches,
            'classes': held.classes,
            'ages': now - held.times,
            'traction': held.traction,
            'offered': self._offered.copy(),
            'share': self._share.copy(),
            'peak_share': self._peak_share.copy(),
        }

    def restore(self, snapshot: Mapping[str, Array]) -> None:
        """On a clock that reads 0. A memory that is now smaller keeps a random part."""
        patches = checked(snapshot, 'patches', (None, PATCH, PATCH, 3), np.uint8)
        classes = checked(snapshot, 'classes', (len(patches),), np.int64)
        ages = checked(snapshot, 'ages', (len(patches),), np.float64, limits=(0, 1e12))
        traction = checked(snapshot, 'traction', (len(patches),), np.float32, limits=(0, 1))
        self._offered = checked(snapshot, 'offered', self.sizes.shape, np.int64, limits=(0, 2**62))
        self._share = checked(snapshot, 'share', self.sizes.shape, np.float64, limits=(0, 1.001))
        self._peak_share = checked(snapshot, 'peak_share', self.sizes.shape, np.float64, limits=(0, 1.001))
        self._fill(Remembered(patches, statistics_of(patches), -ages, classes, np.zeros(len(patches)), traction))

    def _at(self, classes: Array, places: Array, each: Array | int) -> Remembered:
        belief = np.minimum(1, self._peak_share / FULL_SHARE) ** 2
        weights = (belief[classes] / (each * len(self.sizes))).astype(np.float32)
        at = classes, places
        return Remembered(
            self._patches[at], self._statistics[at], self._times[at], classes, weights, self._traction[at]
        )

    def _fill(self, held: Remembered) -> None:
        capacity = self._patches.shape[1]
        for label in range(len(self.sizes)):
            rows = np.flatnonzero(held.classes == label)
            if len(rows) > capacity:
                rows = self._rng.permutation(rows)[:capacity]
            self.sizes[label] = len(rows)
            filled = label, slice(len(rows))
            self._patches[filled], self._statistics[filled] = held.patches[rows], held.statistics[rows]
            self._times[filled], self._traction[filled] = held.times[rows], held.traction[rows]
