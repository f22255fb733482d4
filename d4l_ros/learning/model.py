"""The portable model: all that is needed to predict slip, and to go on learning on any robot."""

from __future__ import annotations

import dataclasses
from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np
from scipy.sparse import csr_matrix

from d4l_ros.errors import InputError
from d4l_ros.learning.classifier import Classifier
from d4l_ros.learning.features import MAIN_STATISTICS, describe
from d4l_ros.learning.novelty import MAX_PROTOTYPES, NoveltyModel
from d4l_ros.parameters import ModelParameters, Parameters, override
from d4l_ros.values import MAX_STEP, MAX_WEIGHT, Array
from d4l_ros.values.arrays import checked

GRIP, SLIP = 0, 1


@dataclass(frozen=True, eq=False)
class Model(Classifier):
    novelty: NoveltyModel = field(default_factory=NoveltyModel)
    steps: int = 0  # of learning, since the team met both classes

    def predict(self, patches: Array, blend: csr_matrix | None = None) -> tuple[Array, Array]:
        """The probability of slip (n,) and the confidence (n,) for RGB patches (n, PATCH, PATCH, 3).

        With `blend` (m, n), they are the m weighted means that its rows describe.
        """
        tiles, statistics = describe(patches)
        answers = np.column_stack([self.probabilities(tiles, statistics)[:, SLIP], self.novelty.confidence(statistics)])
        # Rounding keeps a mean of halves at one half, and of ones at one.
        probability, confidence = (answers if blend is None else (blend @ answers).round(9)).T
        return probability, confidence

    def to_arrays(self) -> dict[str, Array]:
        return {
            **{name: np.array(value) for name, value in dataclasses.asdict(self.parameters).items()},
            'dictionary': self.dictionary,
            'regressor': self.regressor,
            'landmarks': self.novelty.prototypes,
            'classes': np.array(self.novelty.classes),
            'steps': np.array(self.steps),
        }

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, Array]) -> Model:
        """Raises InputError with a clause, such as "it lacks 'regressor'", for the caller's sentence."""
        stored = {
            f'model.{name}': checked(arrays, name, (), type(default)).item()
            for name, default in dataclasses.asdict(ModelParameters()).items()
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
                checked(arrays, 'landmarks', (None, MAIN_STATISTICS), np.int8)[:MAX_PROTOTYPES],
                int(checked(arrays, 'classes', (), np.int64, limits=(0, 3))),
            ),
            int(checked(arrays, 'steps', (), np.int64, limits=(0, MAX_STEP))),
        )
