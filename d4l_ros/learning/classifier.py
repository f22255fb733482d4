"""Multiclass logistic regression on pooled codes and appearance, and its gradient in regressor and dictionary."""

from __future__ import annotations

import functools
from dataclasses import dataclass

import numpy as np

from d4l_ros.learning.coder import encode
from d4l_ros.learning.dictionary import TILE, cosine_atoms, dictionary_gradient
from d4l_ros.learning.features import APPEARANCE_FEATURES, TILES, appearance
from d4l_ros.parameters import ModelParameters
from d4l_ros.values import Array

WEIGHT_DECAY = 1e-4
CENTRING = 0.9  # of the mean pooled code, whose size would otherwise dwarf what tells textures apart


@dataclass(frozen=True, eq=False)
class Batch:
    tiles: Array  # (n * TILES, 64)
    statistics: Array  # (n, STATISTICS)
    classes: Array  # (n,)
    weights: Array  # (n,) each patch's share of the loss


@dataclass(frozen=True, eq=False)
class Classifier:
    """The regressor has one row fewer than there are classes, as only differences of scores matter."""

    parameters: ModelParameters
    dictionary: Array  # (atoms, 64); no rows if the features have no codes
    regressor: Array  # (classes - 1, features)

    @classmethod
    def untrained(cls, parameters: ModelParameters, n_classes: int = 2) -> Classifier:
        if parameters.features == 'appearance':
            dictionary = np.empty((0, TILE * TILE), np.float32)
        else:
            dictionary = cosine_atoms(parameters.atoms)
        n_features = len(dictionary) + (0 if parameters.features == 'codes' else APPEARANCE_FEATURES) + 1
        return cls(parameters, dictionary, np.zeros((n_classes - 1, n_features), np.float32))

    def probabilities(self, tiles: Array, statistics: Array) -> Array:
        """(n, classes)"""
        return self._softmax(self._features(self._encode(tiles), statistics))

    def loss(self, batch: Batch) -> float:
        right = self.probabilities(batch.tiles, batch.statistics)[np.arange(len(batch.classes)), batch.classes]
        penalty = WEIGHT_DECAY / 2 * np.square(self.regressor).sum()
        return float(penalty - batch.weights @ np.log(np.maximum(right, 1e-30)))

    def gradient(self, batch: Batch) -> tuple[Array, Array]:
        """Of the loss, in the dictionary and in the regressor."""
        codes = self._encode(batch.tiles)
        features = self._features(codes, batch.statistics)
        errors = self._softmax(features)
        errors[np.arange(len(errors)), batch.classes] -= 1
        errors = (batch.weights[:, None] * errors) @ _contrasts(len(self.regressor) + 1)
        in_regressor = errors.T @ features + WEIGHT_DECAY * self.regressor
        n_atoms = len(self.dictionary)
        if not n_atoms:
            return self.dictionary, in_regressor
        in_codes = np.repeat(self._centred(errors @ self.regressor[:, :n_atoms]), TILES, axis=0)
        if self.parameters.pooling == 'absolute':
            in_codes *= np.sign(codes)
        return dictionary_gradient(batch.tiles, self.dictionary, codes, in_codes), in_regressor

    def _encode(self, tiles: Array) -> Array:
        return encode(tiles, self.dictionary) if len(self.dictionary) else tiles[:, :0]

    def _features(self, codes: Array, statistics: Array) -> Array:
        parts = []
        if n_atoms := len(self.dictionary):
            summed = np.abs(codes) if self.parameters.pooling == 'absolute' else codes
            parts.append(self._centred(summed.reshape(-1, TILES, n_atoms).sum(axis=1)))
        if self.parameters.features != 'codes':
            parts.append(appearance(statistics))
        return np.hstack([*parts, np.ones((len(statistics), 1), statistics.dtype)])

    def _centred(self, sums: Array) -> Array:
        """Sums of codes (n, atoms) as features. The map is linear and symmetric, so it carries gradients back too."""
        n_atoms = sums.shape[1]
        if self.parameters.pooling == 'absolute':
            sums = sums - CENTRING / n_atoms * sums.sum(axis=1, keepdims=True)
        return 2 * n_atoms**0.5 / TILES * sums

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
