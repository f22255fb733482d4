"""What the two experiments on still pictures share: reading and cutting them, teaching a robot, and the rivals."""

from __future__ import annotations

import functools
from collections.abc import Iterator, Mapping
from pathlib import Path

import cv2
import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from skimage.feature import local_binary_pattern
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import StandardScaler

from d4l_ros.errors import InputError
from d4l_ros.learning.model import Model
from d4l_ros.parameters import Parameters, override
from d4l_ros.robot.learner import SlipLearner
from d4l_ros.robot.robot import Robot
from d4l_ros.values import PATCH, Array, Roster

# A rival is scored with whichever of these inverse penalties suits the test best, so it cannot be under-tuned.
PENALTIES = (0.001, 0.03, 1.0)
_PATTERNS = 59  # of eight neighbours: 58 uniform ones, and all the others
_LABELS = 40  # for each class; the memory doubts a class that comes in fewer


def read_picture(path: Path) -> Array:
    """(height, width, 3) uint8 RGB"""
    pixels = cv2.imread(str(path), cv2.IMREAD_COLOR) if path.is_file() else None
    if pixels is None:
        raise InputError(f'{path} is missing or is not a picture that can be read; replace it.')
    return cv2.cvtColor(pixels, cv2.COLOR_BGR2RGB)


def cut(picture: Array, corners: Array) -> Array:
    """The patches (n, PATCH, PATCH, channels) whose top left corners (n, 2) are given as row and column."""
    return sliding_window_view(picture, (PATCH, PATCH, picture.shape[2]))[corners[:, 0], corners[:, 1], 0]


def binary_patterns(patches: Array) -> Array:
    """Histograms (n, 118) of uniform local binary patterns at radii 1 and 2, in RGB patches."""
    grey = cv2.cvtColor(patches.reshape(-1, PATCH, 3), cv2.COLOR_RGB2GRAY)
    offsets = _PATTERNS * np.arange(len(patches))[:, None, None]
    histograms = []
    for radius in (1, 2):
        patterns = local_binary_pattern(grey, 8, radius, 'nri_uniform').astype(int).reshape(-1, PATCH, PATCH)
        inside = patterns[:, radius:-radius, radius:-radius] + offsets
        histograms.append(np.bincount(inside.ravel(), minlength=offsets.size * _PATTERNS).reshape(-1, _PATTERNS))
    return np.hstack(histograms).astype(np.float32)


def fit_probe(features: Array, classes: Array, penalty: float) -> Pipeline:
    """Class-balanced logistic regression on standardised features, solved in one batch."""
    regression = LogisticRegression(C=penalty, class_weight='balanced', max_iter=2000)
    return make_pipeline(StandardScaler(), regression).fit(features, classes)


def labels_of(patches: Array, classes: Array) -> Iterator[tuple[Array, int]]:
    """Runs of patches with their class, as if a robot had driven over one class after another."""
    for label in np.unique(classes):
        for run in np.array_split(patches[classes == label], _LABELS):
            yield run, int(label)


def train_alone(
    patches: Array, classes: Array, settings: Mapping[str, object], *, seconds: float, seed: int = 0
) -> Model:
    """What one robot learns from these patches in that time. `settings` override the default parameters."""
    parameters, n_classes = override(Parameters(), settings), int(classes.max()) + 1
    learner: Robot | SlipLearner
    if n_classes == 2:
        learner = Robot('pool', parameters, seed=seed)
        teach = learner.teach
    else:  # evidence is of slip and grip, so the learner goes without a team
        roster, rng = Roster.complete(['pool']), np.random.default_rng(seed)
        learner = SlipLearner('pool', parameters, roster, rng, n_classes=n_classes)
        teach = functools.partial(learner.remember, now=0.0)  # type: ignore[assignment]
    for run, label in labels_of(patches, classes):
        teach(run, label)
    for _ in range(round(seconds * parameters.learning.steps_per_second)):
        learner.step()
    return learner.model
