"""The running score of predictions that were made before their labels were known."""

from __future__ import annotations

import math

import numpy as np

from d4l_ros.values import Array

HORIZON = 100  # labels of each class


class RunningScore:
    """Accuracy and log loss, averaged over the classes met, so that common ground cannot hide errors on rare ground."""

    def __init__(self) -> None:
        self._sums = np.zeros((2, 3))  # for grip and slip: weight, right answers and loss

    def add(self, probability: Array, *, slip: bool) -> None:
        """`probability` (n,) is that of slip, for the patches of one label."""
        given = probability if slip else 1 - probability
        sums = self._sums[int(slip)]
        sums *= 1 - 1 / HORIZON
        sums += 1, np.mean((probability > 0.5) == slip), -np.log(np.maximum(given, 1e-6)).mean()

    @property
    def accuracy(self) -> float:
        return self._mean(1)

    @property
    def loss(self) -> float:
        return self._mean(2)

    def _mean(self, column: int) -> float:
        met = self._sums[self._sums[:, 0] > 0]
        return float(np.mean(met[:, column] / met[:, 0])) if len(met) else math.nan
