"""What a robot learns from: its own patches, and the team's evidence."""

from __future__ import annotations

import numpy as np

from d4l_ros.learning.classifier import Batch, Classifier
from d4l_ros.learning.daylight import refocused, relit, relit_statistics
from d4l_ros.learning.evidence.sampler import PrototypeSampler
from d4l_ros.learning.features import describe
from d4l_ros.learning.memory import Memory, Remembered
from d4l_ros.parameters import LearningParameters
from d4l_ros.values import Array

OWN_SHARE = 0.4  # of their weight is left to a robot's patches of a class, once there is evidence of it
TENTATIVE_SHARE = 0.6  # of the weight that real grip would have
AT_ONCE = 10  # batches; drawing one takes little more time than calling NumPy for it


class Examples:
    def __init__(self, learning: LearningParameters, rng: np.random.Generator, n_classes: int) -> None:
        self.memory = Memory(learning.memory, rng, n_classes)
        self.tentative = Memory(learning.memory, rng, n_classes)
        self.sampler: PrototypeSampler | None = None
        self._drawn: list[Batch] = []
        self._learning, self._rng = learning, rng

    def revise(self, sampler: PrototypeSampler | None) -> None:
        self.sampler, self._drawn = sampler, []

    def batch(self, classifier: Classifier) -> Batch | None:
        """As they might look in other light. None if there is nothing to learn from."""
        if not self._drawn and (batches := self._draw(classifier)):
            self._drawn = Batch.joined(batches).dealt(AT_ONCE)
        return self._drawn.pop() if self._drawn else None

    def _draw(self, classifier: Classifier) -> list[Batch]:
        size, sampler = self._learning.batch * AT_ONCE, self.sampler
        batches, taken = [], np.zeros(2)
        if self.memory.sizes.any():
            own = self.memory.sample(size)
            if sampler:
                own.weights[:] *= 1 - (1 - OWN_SHARE) * sampler.belief[own.classes]
                taken += np.bincount(own.classes, own.weights, 2)
                own.weights[:] *= sampler.sample_weight(own.statistics, own.classes)
            batches.append(self._of_patches(own, classifier))
        if self.tentative.sizes.any():
            own = self.tentative.sample(size // 2)
            own.weights[:] *= TENTATIVE_SHARE
            if sampler:
                own.weights[:] *= sampler.tentative_sample_weight(own.statistics)
            batches.append(self._of_patches(own, classifier))
        if sampler and sampler.belief.any():
            each = size // 2
            statistics, classes, traction = sampler.sample(each, self._rng)
            # A robot with patches of only one class would otherwise lean towards it.
            shares = sampler.belief * (0.5 + taken.max() - taken)
            weights = shares[classes] / each
            batches.append(self._of_statistics(statistics, classes, weights, traction, classifier))
        return batches

    def _of_patches(self, own: Remembered, classifier: Classifier) -> Batch:
        # A border that is linear in appearance cannot bend round sun and shade, and only gets worse for trying.
        statistics, tiles = describe(relit(own.patches, self._rng, self._learning, sun=classifier.codes_statistics))
        if classifier.codes_statistics:
            statistics = refocused(statistics, self._rng)
        return Batch(statistics, own.classes, own.weights, tiles if classifier.reads_pixels else None, own.traction)

    def _of_statistics(
        self, statistics: Array, classes: Array, weights: Array, traction: Array, classifier: Classifier
    ) -> Batch:
        statistics = relit_statistics(statistics, self._rng, self._learning, sun=classifier.codes_statistics)
        if classifier.codes_statistics:
            statistics = refocused(statistics, self._rng)
        return Batch.without_pixels(statistics, classes, weights, traction, classifier)
