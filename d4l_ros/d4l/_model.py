"""Multiclass logistic regression on sparse codes, and its gradient in both regressor and dictionary.

Atoms are rows. A sample is one or more signals, whose codes are summed, and may have extra features that are not coded.
"""

from __future__ import annotations

import functools
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.special import expit

from d4l_ros.d4l._coder import L1, L2, dictionary_gradient, encode
from d4l_ros.values import Array
from d4l_ros.values.kernels import kernel

WEIGHT_DECAY = 1e-4  # keeps the weights finite on classes that are perfectly separable


class Coding(NamedTuple):
    """From a sample's signals to its features."""

    l1: float = L1
    l2: float = L2
    absolute: bool = False  # whether the sizes of the codes are summed, which suits texture
    centring: float = 0.0  # the share of the sums' mean that is taken off, lest it dwarf what tells classes apart
    gain: float = 1.0


@dataclass(frozen=True, eq=False)
class TaskDrivenDictionary:
    """Methods take `signals` (n, parts, m) and `extras` (n, e), both in the dictionary's precision."""

    dictionary: Array  # (atoms, m); it may have no rows
    # (classes - 1 + n_fractions, atoms + e + 1). Only differences of scores matter. The last column is a constant's.
    regressor: Array
    coding: Coding = Coding()
    n_fractions: int = 0  # further outputs from 0 to 1, each a logistic function of the same features

    def features(self, signals: Array, extras: Array) -> Array:
        """(n, atoms + e + 1)"""
        return self._features(self._encode(signals), extras)

    def probabilities(self, signals: Array, extras: Array) -> Array:
        """(n, classes)"""
        return self.outputs(signals, extras)[:, : self._n_classes]

    def outputs(self, signals: Array, extras: Array) -> Array:
        """(n, classes + n_fractions): the probabilities, and then the fractions."""
        return self._outputs(self.features(signals, extras))

    def loss(
        self, signals: Array, extras: Array, classes: Array, weights: Array, fractions: Array | None = None
    ) -> float:
        """The cross entropy of `classes` (n,), numbered from 0, and of `fractions` (n, n_fractions).

        It is summed with these `weights` (n,).
        """
        outputs = self.outputs(signals, extras).clip(1e-30, 1 - 1e-7 * bool(self.n_fractions))
        likelihood = np.log(outputs[np.arange(len(classes)), classes])
        if fractions is not None and self.n_fractions:
            given = outputs[:, self._n_classes :]
            likelihood += (fractions * np.log(given) + (1 - fractions) * np.log1p(-given)).sum(axis=1)
        return float(WEIGHT_DECAY / 2 * np.square(self.regressor).sum() - weights @ likelihood)

    def gradient(
        self, signals: Array, extras: Array, classes: Array, weights: Array, fractions: Array | None = None
    ) -> tuple[Array, Array]:
        """Of the loss, in the dictionary and in the regressor."""
        codes, n_classes = self._encode(signals), self._n_classes
        features = self._features(codes, extras)
        errors = self._outputs(features)
        errors[np.arange(len(errors)), classes] -= 1
        errors[:, n_classes:] -= errors[:, n_classes:] if fractions is None else fractions
        errors = weights[:, None] * np.hstack([errors[:, :n_classes] @ _contrasts(n_classes), errors[:, n_classes:]])
        in_regressor = errors.T @ features + WEIGHT_DECAY * self.regressor
        n_atoms, length = self.dictionary.shape
        if not n_atoms:
            return self.dictionary, in_regressor
        codes = codes.reshape(-1, n_atoms)
        in_codes = np.repeat(self._scaled(errors @ self.regressor[:, :n_atoms]), signals.shape[1], axis=0)
        if self.coding.absolute:
            in_codes *= np.sign(codes)
        flat = signals.reshape(-1, length)
        return dictionary_gradient(flat, self.dictionary, codes, in_codes, self.coding.l2), in_regressor

    def _encode(self, signals: Array) -> Array:
        """(n, parts, atoms)"""
        n, parts, length = signals.shape
        if not len(self.dictionary):
            return signals[..., :0]
        codes = encode(signals.reshape(-1, length), self.dictionary, l1=self.coding.l1, l2=self.coding.l2)
        return codes.reshape(n, parts, len(self.dictionary))

    def _features(self, codes: Array, extras: Array) -> Array:
        sums = (np.abs(codes) if self.coding.absolute else codes).sum(axis=1)
        return np.hstack([self._scaled(sums), extras, np.ones((len(extras), 1), extras.dtype)])

    def _scaled(self, sums: Array) -> Array:
        """Sums of codes (n, atoms) as features. Being linear and symmetric, it carries gradients back too."""
        if self.coding.centring:
            sums = sums - self.coding.centring / sums.shape[1] * sums.sum(axis=1, keepdims=True)
        return self.coding.gain * sums

    @property
    def _n_classes(self) -> int:
        return len(self.regressor) + 1 - self.n_fractions

    def _outputs(self, features: Array) -> Array:
        scores, n_contrasts = features @ self.regressor.T, self._n_classes - 1
        of_classes = scores[:, :n_contrasts] @ _contrasts(self._n_classes).T
        odds = np.exp(of_classes - of_classes.max(axis=1, keepdims=True))
        return np.hstack([odds / odds.sum(axis=1, keepdims=True), expit(scores[:, n_contrasts:])])


def project(dictionary: Array) -> Array:
    """The nearest dictionary whose atoms are no longer than 1."""
    return dictionary / np.sqrt(np.maximum(1, np.einsum('ij,ij->i', dictionary, dictionary)))[:, None]


@kernel
def lifted(points: Array, lift: float) -> Array:
    """Points (n, m) with `lift` as a further coordinate, scaled to unit length. It keeps their distance from zero."""
    n_points, length = points.shape
    out = np.empty((n_points, length + 1), points.dtype)
    for n in range(n_points):
        squares = lift * lift
        for i in range(length):
            squares += points[n, i] * points[n, i]
        scale = 1 / np.sqrt(squares)
        for i in range(length):
            out[n, i] = scale * points[n, i]
        out[n, length] = scale * lift
    return out


@functools.cache
def _contrasts(n_classes: int) -> Array:
    """Helmert's orthonormal columns (classes, classes - 1) that sum to zero, so that no class is special."""
    column = np.arange(1, n_classes)
    row = np.arange(n_classes)[:, None]
    return (((row == column) * column - (row < column)) / np.sqrt(column * (column + 1))).astype(np.float32)
