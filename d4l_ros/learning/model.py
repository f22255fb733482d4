"""The portable model: all that is needed to predict slip, and to go on learning on any robot."""

from __future__ import annotations

import dataclasses
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_matrix

from d4l_ros.errors import InputError
from d4l_ros.learning import provenance
from d4l_ros.learning.classifier import Classifier
from d4l_ros.learning.constants import Constants
from d4l_ros.learning.evidence.knowledge import Evidence
from d4l_ros.learning.evidence.prototypes import Prototypes
from d4l_ros.learning.features import describe
from d4l_ros.learning.post_processor import PostProcessor
from d4l_ros.learning.provenance import Provenance
from d4l_ros.learning.support import Support
from d4l_ros.parameters import ModelParameters, Parameters, override
from d4l_ros.values import KNOWN, MAX_STEP, MAX_WEIGHT, Array, Reason
from d4l_ros.values.arrays import checked, nested, under

GRIP, SLIP = 0, 1


class Assessment(NamedTuple):
    """The fields of a `Prediction` that the model gives."""

    probability: Array
    confidence: Array
    traction: Array
    reason: Array
    nearest: Array
    statistics: Array
    prototypes: Prototypes


@dataclass(frozen=True, eq=False)
class Model(Classifier):
    evidence: Evidence = field(default_factory=Evidence)
    classes: int = 0  # that the team has met, one bit for each
    steps: int = 0  # of learning, since the team met both classes
    guessing: bool = False  # it predicted its own robot's labels no better than chance, so it knows nothing
    provenance: tuple[Provenance, ...] = ()
    post_processor: PostProcessor = field(default_factory=PostProcessor)
    support: Support = field(default_factory=Support)

    @property
    def knows_both_classes(self) -> bool:
        return self.classes.bit_count() > 1

    def predict(self, patches: Array, blend: csr_matrix | None = None) -> tuple[Array, Array]:
        """The probability of slip (n,) and the confidence (n,), as `assess` gives them."""
        return self.assess(patches, blend)[:2]

    def assess(self, patches: Array, blend: csr_matrix | None = None) -> Assessment:
        """For RGB patches (n, PATCH, PATCH, 3) or, with `blend` (m, n), for the m whose surroundings it describes."""
        statistics, tiles = describe(patches, self.constants)
        outputs, validity = self.outputs(statistics, tiles), self.post_processor.exposure_validity(patches)
        if blend is not None:
            outputs, centres = self.post_processor.blended(blend, statistics, validity, outputs)
            statistics, validity = self.post_processor.pooled(blend, statistics, validity), validity[centres]
        probability, traction = outputs.astype(float).round(9).T  # rounding keeps a mean of halves at one half
        estimate = self.evidence.judge(
            statistics, probability, self.slip_by_statistics if self.weighs_statistics else None
        )
        confidence, reason, nearest, prototypes = self.support.judge(statistics, estimate)
        dark = statistics[:, 0] < 0
        reason[validity < KNOWN] = np.where(dark, Reason.TOO_DARK, Reason.CLIPPED)[validity < KNOWN]
        if self.guessing:
            confidence[:], reason[:] = 0, Reason.GUESSING
        return Assessment(
            estimate.probability, np.minimum(confidence, validity), traction, reason, nearest, statistics, prototypes
        )

    def slip_by_statistics(self, statistics: Array) -> Array:
        """What the weights alone say of ground whose pixels are not known."""
        return self.probabilities(statistics, self.no_tiles(len(statistics)))[:, SLIP]

    def to_arrays(self) -> dict[str, Array]:
        return {
            **{name: np.array(value) for name, value in dataclasses.asdict(self.parameters).items()},
            **nested('constants', self.constants.to_arrays()),
            **nested('publication', self.post_processor.to_arrays()),
            **nested('support', self.support.to_arrays()),
            'dictionary': self.dictionary,
            'regressor': self.regressor,
            **nested('evidence', self.evidence.to_arrays()),
            **nested('provenance', provenance.to_arrays(self.provenance)),
            'classes': np.array(self.classes),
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
            Evidence.from_arrays(under('evidence', arrays)),
            int(checked(arrays, 'classes', (), np.int64, limits=(0, 3))),
            int(checked(arrays, 'steps', (), np.int64, limits=(0, MAX_STEP))),
            bool(checked(arrays, 'guessing', (), bool)),
            provenance.from_arrays(under('provenance', arrays)),
            PostProcessor.from_arrays(under('publication', arrays)),
            Support.from_arrays(under('support', arrays)),
            constants=Constants.from_arrays(under('constants', arrays)),
        )
