"""How well a model predicts its own robot's labels, and whether that is any better than guessing."""

from __future__ import annotations

import math
from collections import deque

import numpy as np

from d4l_ros.learning.classifier import Classifier
from d4l_ros.learning.features import describe
from d4l_ros.values import Array

HORIZON = 100  # labels of each class
MIN_LABELS = 5  # of each class, for an accuracy; with one class, always giving that answer would be perfect
ENOUGH_LABELS = 15  # of each class, to call a model a guess
GUESSING, WORKING = 0.6, 0.68  # running accuracies; between them the last verdict stands
POOR_FIT, GOOD_FIT = 0.75, 0.85  # likewise, on labels already learned; noise is fitted to about 0.6, and ground to 0.95
MIN_CHANGES = 10  # between slip and grip, within the horizon; noise comes all over, and black ice in patches
PATIENCE = 15  # labels in a row; new ground spoils the fit until it is learned


class RunningScore:
    """Of predictions made before their labels were known. Each class counts equally, however rare it is."""

    def __init__(self) -> None:
        self._sums = np.zeros((2, 3))  # for grip and slip: weight, right answers and loss

    def add(self, probability: Array, *, slip: bool) -> None:
        """`probability` (n,) is that of slip, for the patches of one label."""
        given = probability if slip else 1 - probability
        sums = self._sums[int(slip)]
        sums *= 1 - 1 / HORIZON
        sums += 1, np.mean((probability > 0.5) == slip), -np.log(np.maximum(given, 1e-6)).mean()

    @property
    def labels(self) -> float:
        """The weight of the rarer class's recent labels."""
        return float(self._sums[:, 0].min())

    @property
    def accuracy(self) -> float:
        return float(np.mean(self._sums[:, 1] / self._sums[:, 0])) if self.labels >= MIN_LABELS else math.nan

    @property
    def cautious_accuracy(self) -> float:
        """As if each class had begun with some guesses."""
        return float(np.mean((self._sums[:, 1] + ENOUGH_LABELS / 2) / (self._sums[:, 0] + ENOUGH_LABELS)))

    @property
    def loss(self) -> float:
        met = self._sums[self._sums[:, 0] > 0]
        return float(np.mean(met[:, 2] / met[:, 0])) if len(met) else math.nan


class GuessDetector:
    """A model is guessing if it failed to predict the recent labels, and still cannot fit them after learning them.

    Either alone is healthy: new ground is mispredicted once, and ground that has changed contradicts its old labels.
    """

    def __init__(self, *, guessing: bool = False) -> None:
        self.guessing = guessing
        self.score = RunningScore()
        self._failures = 0
        self._classes: deque[bool] = deque(maxlen=HORIZON)
        self._recent: list[deque[Array]] = [deque(maxlen=HORIZON), deque(maxlen=HORIZON)]  # of grip and slip

    def add(self, patches: Array, probability: Array, model: Classifier, *, slip: bool) -> None:
        """The patches (n, PATCH, PATCH, 3) of one label, and the probabilities (n,) of slip that they were given."""
        self.score.add(probability, slip=slip)
        self._recent[int(slip)].append(patches[:2].copy())
        self._classes.append(slip)
        enough = self.score.labels >= ENOUGH_LABELS
        if self.guessing:
            self.guessing = self.score.cautious_accuracy < WORKING and not (enough and self._fit(model) >= GOOD_FIT)
        else:
            scattered = np.count_nonzero(np.diff(self._classes)) >= MIN_CHANGES
            failing = enough and scattered and self.score.accuracy < GUESSING and self._fit(model) < POOR_FIT
            self._failures = self._failures + 1 if failing else 0
            self.guessing = self._failures >= PATIENCE

    def _fit(self, model: Classifier) -> float:
        answers = [model.probabilities(*describe(np.concatenate(held), model.constants)) for held in self._recent]
        return float(np.mean([np.mean(answer[:, label] > 0.5) for label, answer in enumerate(answers)]))
