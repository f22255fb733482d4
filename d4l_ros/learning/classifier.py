"""The task-driven dictionary, as it reads patches of ground: sparse codes, with appearance beside them.

The codes are of a patch's statistics, which makes the dictionary the model's nonlinear layer, or of its pixels.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from d4l_ros.d4l import Coding, TaskDrivenDictionary, lifted
from d4l_ros.learning.constants import OVER_PIXELS, OVER_STATISTICS, Constants
from d4l_ros.learning.dictionary import TILE, cosine_atoms
from d4l_ros.learning.features import APPEARANCE_FEATURES, STATISTICS, TILES, appearance, describe, signal
from d4l_ros.parameters import ModelParameters
from d4l_ros.values import Array


@dataclass(frozen=True, eq=False)
class Batch:
    statistics: Array  # (n, STATISTICS)
    classes: Array  # (n,)
    weights: Array  # (n,) each patch's share of the loss
    tiles: Array | None = None  # (n * TILES, 64), for a classifier that reads pixels
    traction: Array | None = None  # (n,) from 0 to 1; without it, traction is not learned

    @classmethod
    def of(cls, patches: Array, classes: Array, weights: Array) -> Batch:
        statistics, tiles = describe(patches)
        return cls(statistics, classes, weights, tiles)

    @classmethod
    def without_pixels(
        cls, statistics: Array, classes: Array, weights: Array, traction: Array, reader: Classifier
    ) -> Batch:
        tiles = reader.no_tiles(len(classes))
        return cls(statistics.astype(np.float32), classes, weights.astype(np.float32), tiles, traction)

    @classmethod
    def joined(cls, batches: Sequence[Batch]) -> Batch:
        columns: Iterator[Any] = zip(*(vars(batch).values() for batch in batches), strict=True)
        joined: list[Any] = [None if parts[0] is None else np.concatenate(parts) for parts in columns]
        return cls(*joined)

    def dealt(self, count: int) -> list[Batch]:
        """So many batches, each of which has the weight of the whole."""
        tiles = None if self.tiles is None else self.tiles.reshape(len(self.classes), TILES, -1)
        return [
            Batch(
                self.statistics[hand::count],
                self.classes[hand::count],
                count * self.weights[hand::count],
                None if tiles is None else np.concatenate(tiles[hand::count]),
                None if self.traction is None else self.traction[hand::count],
            )
            for hand in range(min(count, len(self.classes)))
        ]


@dataclass(frozen=True, eq=False)
class Classifier:
    """With two classes, grip and slip, the regressor has a row for slip and one for traction.

    With more, as in the experiment on textures, it has one row fewer than there are classes.
    """

    parameters: ModelParameters
    dictionary: Array  # (atoms, STATISTICS + 1) or (atoms, 64); no rows if the features have no codes
    regressor: Array  # (rows, features): for the codes, then appearance, then a constant
    constants: Constants = field(default=None, kw_only=True)  # type: ignore[assignment]  # by default this release's
    n_classes: int = field(default=2, kw_only=True)

    def __post_init__(self) -> None:
        if self.constants is None:
            object.__setattr__(self, 'constants', OVER_STATISTICS if self.codes_statistics else OVER_PIXELS)

    @classmethod
    def untrained(cls, parameters: ModelParameters, n_classes: int = 2) -> Classifier:
        """The same on every robot."""
        if parameters.features == 'statistics':
            # RandomState's stream is the one that NumPy promises never to change.
            points = np.random.RandomState(0).standard_normal((parameters.atoms, STATISTICS)).astype(np.float32)
            dictionary = lifted(points, OVER_STATISTICS.lift)
        elif parameters.features == 'appearance':
            dictionary = np.empty((0, TILE * TILE), np.float32)
        else:
            dictionary = cosine_atoms(parameters.atoms)
        n_features = len(dictionary) + (0 if parameters.features == 'codes' else APPEARANCE_FEATURES) + 1
        return cls(
            parameters, dictionary, np.zeros((max(2, n_classes - 1), n_features), np.float32), n_classes=n_classes
        )

    @property
    def codes_statistics(self) -> bool:
        return self.parameters.features == 'statistics'

    @property
    def reads_pixels(self) -> bool:
        """Whether it needs a patch's tiles beside its statistics."""
        return self.parameters.features in ('all', 'codes')

    @property
    def weighs_statistics(self) -> bool:
        """Whether statistics alone tell it anything."""
        return self.parameters.features != 'codes'

    def no_tiles(self, count: int) -> Array | None:
        """Stands in for the tiles of so many patches. Their codes are zero, which leaves appearance to decide."""
        return np.zeros((count * TILES, TILE * TILE), np.float32) if self.reads_pixels else None

    def features(self, statistics: Array, tiles: Array | None = None) -> Array:
        """(n, features)"""
        return self._core.features(*self._inputs(statistics, tiles))

    def probabilities(self, statistics: Array, tiles: Array | None = None) -> Array:
        """(n, classes)"""
        return self._core.probabilities(*self._inputs(statistics, tiles))

    def outputs(self, statistics: Array, tiles: Array | None = None) -> Array:
        """(n, 2): the probability of slip, and the traction."""
        return self._core.outputs(*self._inputs(statistics, tiles))[:, 1:]

    def loss(self, batch: Batch) -> float:
        return self._core.loss(*self._arguments(batch))

    def gradient(self, batch: Batch) -> tuple[Array, Array]:
        """Of the loss, in the dictionary and in the regressor."""
        return self._core.gradient(*self._arguments(batch))

    @property
    def _core(self) -> TaskDrivenDictionary:
        constants = self.constants
        coding = Coding(constants.l1, constants.l2, gain=constants.code_gain)
        if self.reads_pixels:
            absolute, gain = self.parameters.pooling == 'absolute', coding.gain * len(self.dictionary) ** 0.5 / TILES
            coding = coding._replace(absolute=absolute, centring=absolute * constants.centring, gain=gain)
        return TaskDrivenDictionary(self.dictionary, self.regressor, coding, n_fractions=int(self.n_classes == 2))

    def _arguments(self, batch: Batch) -> tuple[Array, Array, Array, Array, Array | None]:
        traction = None if batch.traction is None or self.n_classes > 2 else batch.traction[:, None]
        return *self._inputs(batch.statistics, batch.tiles), batch.classes, batch.weights, traction

    def _inputs(self, statistics: Array, tiles: Array | None) -> tuple[Array, Array]:
        """The signals that are coded, and the features that are not."""
        extras = statistics[:, :0]
        if self.weighs_statistics:
            extras = self.constants.appearance_gain * appearance(statistics, self.constants)
        if not self.reads_pixels:
            return signal(statistics, self.constants)[:, None], extras
        assert tiles is not None
        return tiles.reshape(len(statistics), TILES, TILE * TILE), extras
