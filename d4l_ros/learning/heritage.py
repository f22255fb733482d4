"""The ground that a version 1 model knew: `landmarks` among the main statistics, without labels or authors."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np

from d4l_ros.learning.constants import Constants
from d4l_ros.learning.features import APPEARANCE_FEATURES, MAIN_STATISTICS, STATISTICS, appearance
from d4l_ros.values import Array
from d4l_ros.values.arrays import checked

# All as version 1 had them.
_MAX_LANDMARKS = 192
_UNIT = 1 / 16
_RADIUS = 0.85
_IMPORTANCE = np.array([0.7, 1.0, 0.4, 1.0, 0.7], np.float32)

_SCATTER = 0.2


@dataclass(frozen=True, eq=False)
class Heritage:
    landmarks: Array = field(default_factory=lambda: np.empty((0, MAIN_STATISTICS), np.int8))
    # Once a robot learns on from that model: its score for slip, as weights of appearance and a constant.
    weights: Array = field(default_factory=lambda: np.empty(0, np.float32))

    def confidence(self, statistics: Array, probability: Array, constants: Constants) -> Array:
        """From 0 to 1 for each patch. Where the model has come to call firm what slipped, it has forgotten."""
        if not len(self.landmarks):
            return np.zeros(len(statistics))
        points, landmarks = statistics[:, :MAIN_STATISTICS] * _IMPORTANCE, self.landmarks * _UNIT
        squares = np.square(points).sum(axis=1)[:, None] + np.square(landmarks).sum(axis=1) - 2 * points @ landmarks.T
        confidence = 1 / (1 + (np.maximum(squares.min(axis=1), 0) / _RADIUS**2) ** 3)
        if len(self.weights):
            slipped = appearance(statistics, constants) @ self.weights[:-1] + self.weights[-1] > 0
            confidence[slipped & (probability <= 0.5)] = 0
        return confidence

    def sample(self, count: int, rng: np.random.Generator, constants: Constants) -> tuple[Array, Array]:
        """Statistics round the landmarks, and the classes that the old model gives them, to keep it from fading."""
        statistics = rng.standard_normal((count, STATISTICS), np.float32)  # landmarks say nothing of the others
        centres = self.landmarks[rng.integers(len(self.landmarks), size=count)] * _UNIT / _IMPORTANCE
        statistics[:, :MAIN_STATISTICS] = centres + _SCATTER * statistics[:, :MAIN_STATISTICS]
        return statistics, (appearance(statistics, constants) @ self.weights[:-1] + self.weights[-1] > 0).astype(int)

    def to_arrays(self) -> dict[str, Array]:
        return {'landmarks': self.landmarks, 'landmark_weights': self.weights}

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, Array]) -> Heritage:
        n_weights = APPEARANCE_FEATURES + 1 if np.size(arrays.get('landmark_weights', 0)) else 0
        return cls(
            checked(arrays, 'landmarks', (None, MAIN_STATISTICS), np.int8)[:_MAX_LANDMARKS],
            checked(arrays, 'landmark_weights', (n_weights,), np.float32),
        )
