"""The portable model: all that is needed to predict slip, and to go on learning on any robot."""

from __future__ import annotations

import dataclasses
from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np
from scipy.sparse import csr_matrix

from d4l_ros.errors import InputError
from d4l_ros.learning.classifier import Classifier
from d4l_ros.learning.constants import Constants
from d4l_ros.learning.features import STATISTICS, describe
from d4l_ros.learning.heritage import Heritage
from d4l_ros.learning.novelty import MAX_PROTOTYPES, NoveltyModel
from d4l_ros.parameters import ModelParameters, Parameters, override
from d4l_ros.values import MAX_STEP, MAX_WEIGHT, Array
from d4l_ros.values.arrays import checked, nested, under

GRIP, SLIP = 0, 1


@dataclass(frozen=True, eq=False)
class Model(Classifier):
    novelty: NoveltyModel = field(default_factory=NoveltyModel)
    steps: int = 0  # of learning, since the team met both classes
    heritage: Heritage = field(default_factory=Heritage)
    guessing: bool = False  # it predicted its own robot's labels no better than chance, so it knows nothing

    def predict(self, patches: Array, blend: csr_matrix | None = None) -> tuple[Array, Array]:
        """The probability of slip (n,) and the confidence (n,) for RGB patches (n, PATCH, PATCH, 3).

        With `blend` (m, n), they are the m weighted means that its rows describe.
        """
        statistics, tiles = describe(patches, self.constants)
        probability = self.probabilities(statistics, tiles)[:, SLIP]
        answers = np.column_stack([probability, self._confidence(statistics, probability)])
        # Rounding keeps a mean of halves at one half, and of ones at one.
        probability, confidence = (answers if blend is None else (blend @ answers).round(9)).T
        return probability, confidence

    def _confidence(self, statistics: Array, probability: Array) -> Array:
        if self.guessing or not self.novelty.has_both_classes:
            return np.zeros(len(statistics))
        inherited = self.heritage.confidence(statistics, probability, self.constants)
        return np.maximum(self.novelty.confidence(statistics), inherited)

    def to_arrays(self) -> dict[str, Array]:
        return {
            **{name: np.array(value) for name, value in dataclasses.asdict(self.parameters).items()},
            **nested('constants', self.constants.to_arrays()),
            **self.heritage.to_arrays(),
            'dictionary': self.dictionary,
            'regressor': self.regressor,
            'prototypes': self.novelty.prototypes,
            'classes': np.array(self.novelty.classes),
            'steps': np.array(self.steps),
            'guessing': np.array(self.guessing),
        }

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, Array]) -> Model:
        """Raises InputError with a clause, such as "it lacks 'regressor'", for the caller's sentence."""
        stored = {
            f'model.{name}': checked(arrays, name, (), type(default)).item()
            for name, default in dataclasses.asdict(ModelParameters()).items()
            if name in arrays  # a parameter that is newer than the file has its default
        }
        try:
            parameters = override(Parameters(), stored).model
        except InputError:
            raise InputError('its shape is unknown to this version') from None
        blank = Classifier.untrained(parameters)
        return cls(
            parameters,
            checked(arrays, 'dictionary', blank.dictionary.shape, np.float32, limits=(-1.01, 1.01)),
            checked(arrays, 'regressor', blank.regressor.shape, np.float32, limits=(-MAX_WEIGHT, MAX_WEIGHT)),
            NoveltyModel(
                checked(arrays, 'prototypes', (None, STATISTICS), np.int8)[:MAX_PROTOTYPES],
                int(checked(arrays, 'classes', (), np.int64, limits=(0, 3))),
            ),
            int(checked(arrays, 'steps', (), np.int64, limits=(0, MAX_STEP))),
            Heritage.from_arrays(arrays),
            bool(checked(arrays, 'guessing', (), bool)),
            constants=Constants.from_arrays(under('constants', arrays)),
        )
