"""A bounded, class-balanced memory of labelled patches."""

from __future__ import annotations

from collections.abc import Mapping

import numpy as np

from d4l_ros.values import PATCH, Array
from d4l_ros.values.arrays import checked

MIN_ACCEPTANCE = 0.03  # a plain reservoir, hours old, would all but ignore new ground
HORIZON = 200  # labels over which a class's share is taken
FULL_SHARE = 0.12  # a class that has once made up this much of the recent labels has its whole weight
MET_SHARE = 0.035


class Memory:
    """One reservoir for each class, so that a long drive on one kind of ground does not erase the other.

    Balancing would give a few false labels the weight of a whole class. So a class counts only as far as it has, at
    some time, come often: real ground yields labels in runs, and mistakes are scattered.
    """

    def __init__(self, capacity: int, rng: np.random.Generator, n_classes: int = 2) -> None:
        self._patches = np.zeros((n_classes, capacity, PATCH, PATCH, 3), np.uint8)
        self.sizes = np.zeros(n_classes, np.int64)
        self._offered = np.zeros(n_classes, np.int64)
        self._share = np.zeros(n_classes)
        self._peak_share = np.zeros(n_classes)
        self._rng = rng

    @property
    def met(self) -> Array:
        """For each class, whether it has come often enough to be believed."""
        return self._peak_share >= MET_SHARE

    def add(self, patches: Array, label: int) -> None:
        """Offer the patches (n, PATCH, PATCH, 3) of one label."""
        self._share *= 1 - 1 / HORIZON
        self._share[label] += 1 / HORIZON
        self._peak_share = np.maximum(self._peak_share, self._share)
        capacity = self._patches.shape[1]
        for patch in patches:
            self._offered[label] += 1
            if self.sizes[label] < capacity:
                self._patches[label, self.sizes[label]] = patch
                self.sizes[label] += 1
            elif self._rng.random() < max(capacity / self._offered[label], MIN_ACCEPTANCE):
                self._patches[label, self._rng.integers(capacity)] = patch

    def sample(self, count: int) -> tuple[Array, Array, Array]:
        """Patches split evenly among the classes held, their classes, and their weights in a balanced loss.

        A class that is not held adds nothing, so the weights sum to less than 1: teammates hold the rest.
        """
        held = np.flatnonzero(self.sizes)
        each = max(1, count // len(held))
        classes = np.repeat(held, each)
        patches = self._patches[classes, (self._rng.random(len(classes)) * self.sizes[classes]).astype(int)]
        belief = np.minimum(1, self._peak_share / FULL_SHARE) ** 2
        return patches, classes, (belief[classes] / (each * len(self.sizes))).astype(np.float32)

    def snapshot(self) -> dict[str, Array]:
        return {
            'patches': np.concatenate([held[:size] for held, size in zip(self._patches, self.sizes, strict=True)]),
            'classes': np.repeat(np.arange(len(self.sizes)), self.sizes),
            'offered': self._offered.copy(),
            'share': self._share.copy(),
            'peak_share': self._peak_share.copy(),
        }

    def restore(self, snapshot: Mapping[str, Array]) -> None:
        """A memory that is now smaller keeps a random part."""
        patches = checked(snapshot, 'patches', (None, PATCH, PATCH, 3), np.uint8)
        classes = checked(snapshot, 'classes', (len(patches),), np.int64)
        self._offered = checked(snapshot, 'offered', self.sizes.shape, np.int64, limits=(0, 2**62))
        self._share = checked(snapshot, 'share', self.sizes.shape, np.float64, limits=(0, 1.001))
        self._peak_share = checked(snapshot, 'peak_share', self.sizes.shape, np.float64, limits=(0, 1.001))
        for label, held in enumerate(self._patches):
            kept = patches[classes == label]
            if len(kept) > len(held):
                kept = self._rng.permutation(kept)[: len(held)]
            held[: len(kept)], self.sizes[label] = kept, len(kept)
