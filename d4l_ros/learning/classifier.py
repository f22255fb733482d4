"""Multiclass logistic regression on sparse codes and appearance, and its gradient in regressor and dictionary.

The codes are of a patch's statistics, which makes the dictionary the model's nonlinear layer, or of its pixels.
"""

from __future__ import annotations

import functools
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from d4l_ros.learning.coder import encode
from d4l_ros.learning.constants import OVER_PIXELS, OVER_STATISTICS, Constants
from d4l_ros.learning.dictionary import TILE, cosine_atoms, dictionary_gradient
from d4l_ros.learning.features import APPEARANCE_FEATURES, STATISTICS, TILES, appearance, describe, lifted, signal
from d4l_ros.parameters import ModelParameters
from d4l_ros.values import Array

WEIGHT_DECAY = 1e-4  # keeps the weights finite on ground that is perfectly separable


@dataclass(frozen=True, eq=False)
class Batch:
    statistics: Array  # (n, STATISTICS)
    classes: Array  # (n,)
    weights: Array  # (n,) each patch's share of the loss
    tiles: Array | None = None  # (n * TILES, 64), for a classifier that reads pixels

    @classmethod
    def of(cls, patches: Array, classes: Array, weights: Array) -> Batch:
        statistics, tiles = describe(patches)
        return cls(statistics, classes, weights, tiles)

    @classmethod
    def without_pixels(cls, statistics: Array, classes: Array, weights: Array, reader: Classifier) -> Batch:
        return cls(statistics.astype(np.float32), classes, weights.astype(np.float32), reader.no_tiles(len(classes)))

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
            )
            for hand in range(min(count, len(self.classes)))
        ]


@dataclass(frozen=True, eq=False)
class Classifier:
    """The regressor has one row fewer than there are classes, as only differences of scores matter."""

    parameters: ModelParameters
    dictionary: Array  # (atoms, STATISTICS + 1) or (atoms, 64); no rows if the features have no codes
    regressor: Array  # (classes - 1, features): for the codes, then appearance, then a constant
    constants: Constants = field(default=None, kw_only=True)  # type: ignore[assignment]  # by default this release's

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
        return cls(parameters, dictionary, np.zeros((n_classes - 1, n_features), np.float32))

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
        return self._features(self._encode(self._signals(statistics, tiles)), statistics)

    def probabilities(self, statistics: Array, tiles: Array | None = None) -> Array:
        """(n, classes)"""
        return self._softmax(self.features(statistics, tiles))

    def loss(self, batch: Batch) -> float:
        right = self.probabilities(batch.statistics, batch.tiles)[np.arange(len(batch.classes)), batch.classes]
        penalty = WEIGHT_DECAY / 2 * np.square(self.regressor).sum()
        return float(penalty - batch.weights @ np.log(np.maximum(right, 1e-30)))

    def gradient(self, batch: Batch) -> tuple[Array, Array]:
        """Of the loss, in the dictionary and in the regressor."""
        signals = self._signals(batch.statistics, batch.tiles)
        codes = self._encode(signals)
        features = self._features(codes, batch.statistics)
        errors = self._softmax(features)
        errors[np.arange(len(errors)), batch.classes] -= 1
        errors = (batch.weights[:, None] * errors) @ _contrasts(len(self.regressor) + 1)
        in_regressor = errors.T @ features + WEIGHT_DECAY * self.regressor
        n_atoms = len(self.dictionary)
        if not n_atoms:
            return self.dictionary, in_regressor
        in_codes = self._scaled(errors @ self.regressor[:, :n_atoms])
        if self.reads_pixels:
            in_codes = np.repeat(in_codes, TILES, axis=0)
            if self.parameters.pooling == 'absolute':
                in_codes *= np.sign(codes)
        return dictionary_gradient(signals, self.dictionary, codes, in_codes, self.constants.l2), in_regressor

    def _signals(self, statistics: Array, tiles: Array | None) -> Array:
        if not self.reads_pixels:
            return signal(statistics, self.constants)
        assert tiles is not None
        return tiles

    def _encode(self, signals: Array) -> Array:
        if not len(self.dictionary):
            return signals[:, :0]
        return encode(signals, self.dictionary, l1=self.constants.l1, l2=self.constants.l2)

    def _features(self, codes: Array, statistics: Array) -> Array:
        if self.reads_pixels:
            summed = np.abs(codes) if self.parameters.pooling == 'absolute' else codes
            codes = summed.reshape(-1, TILES, len(self.dictionary)).sum(axis=1)
        parts = [self._scaled(codes)]
        if self.parameters.features != 'codes':
            parts.append(self.constants.appearance_gain * appearance(statistics, self.constants))
        return np.hstack([*parts, np.ones((len(statistics), 1), statistics.dtype)])

    def _scaled(self, sums: Array) -> Array:
        """Sums of codes (n, atoms) as features. Being linear and symmetric, it carries gradients back too."""
        if not self.reads_pixels:
            return self.constants.code_gain * sums
        n_atoms = sums.shape[1]
        if self.parameters.pooling == 'absolute':
            sums = sums - self.constants.centring / n_atoms * sums.sum(axis=1, keepdims=True)
        return self.constants.code_gain * n_atoms**0.5 / TILES * sums

    def _softmax(self, features: Array) -> Array:
        scores = features @ self.regressor.T @ _contrasts(len(self.regressor) + 1).T
        odds = np.exp(scores - scores.max(axis=1, keepdims=True))
        return odds / odds.sum(axis=1, keepdims=True)


@functools.cache
def _contrasts(n_classes: int) -> Array:
    """Helmert's orthonormal columns (classes, classes - 1) that sum to zero, so that no class is special."""
    column = np.arange(1, n_classes)
    row = np.arange(n_classes)[:, None]
    return (((row == column) * column - (row < column)) / np.sqrt(column * (column + 1))).astype(np.float32)
