"""Carries what a stored model knows into the shape that a robot learns in, so that any of them can seed a team."""

from __future__ import annotations

import dataclasses

import numpy as np
from scipy.ndimage import gaussian_filter

from d4l_ros.errors import InputError
from d4l_ros.learning.classifier import Classifier
from d4l_ros.learning.constants import Constants
from d4l_ros.learning.features import APPEARANCE_FEATURES, appearance, describe
from d4l_ros.learning.model import Model
from d4l_ros.parameters import ModelParameters
from d4l_ros.values import MAX_WEIGHT, PATCH, Array

RIDGE = 0.01  # the features are nearly collinear
MAX_PATCHES = 2000  # many times the number of weights that are fitted


def fits(model: Classifier, parameters: ModelParameters) -> bool:
    """Whether its weights mean the same to a robot with these parameters."""
    same_shape = dataclasses.replace(model.parameters, site=parameters.site) == parameters
    return same_shape and model.constants.equals(Classifier.untrained(parameters).constants)


def converted(model: Model, parameters: ModelParameters, remembered: Array | None = None) -> Model:
    """The model as a robot with these parameters takes it up. `remembered` patches that it knows make that closer."""
    _require_convertible(model.parameters, parameters)
    blank = Classifier.untrained(parameters, model.n_classes)
    if fits(model, parameters):
        return dataclasses.replace(model, parameters=parameters, constants=blank.constants)
    weights = in_appearance(model, blank.constants, remembered)
    weights = np.column_stack([weights[:, :-1] / blank.constants.appearance_gain, weights[:, -1]])
    regressor = np.pad(weights, ((0, 0), (len(blank.dictionary), 0))).clip(-MAX_WEIGHT, MAX_WEIGHT)
    return dataclasses.replace(
        model, parameters=parameters, constants=blank.constants, dictionary=blank.dictionary, regressor=regressor
    )


def _require_convertible(theirs: ModelParameters, ours: ModelParameters) -> None:
    if ours.features == 'statistics' and theirs.features in ('all', 'appearance'):
        return
    for name, value in dataclasses.asdict(theirs).items():
        if name != 'site' and value != getattr(ours, name):
            raise InputError(
                f'The model was learned with model.{name} = {value}, not {getattr(ours, name)}; '
                'set that parameter on every robot, or start without the model.'
            )


def in_appearance(model: Model, constants: Constants, remembered: Array | None = None) -> Array:
    """Weights (rows, APPEARANCE_FEATURES + 1) that give nearly the model's scores.

    Its own weights of appearance carry over, and what its codes add is fitted by ridge regression.
    """
    patches = _invented_ground()
    if remembered is not None and len(remembered):
        patches = np.concatenate([patches[::4], remembered[:: 1 + len(remembered) // MAX_PATCHES]])
    weights = np.zeros((len(model.regressor), APPEARANCE_FEATURES + 1))
    if model.parameters.features != 'codes':
        weights[:, :-1] = model.constants.appearance_gain * model.regressor[:, len(model.dictionary) : -1]
    features = appearance(describe(patches, constants)[0], constants)
    features = np.column_stack([features, np.ones(len(patches))])
    rest = model.features(*describe(patches, model.constants)) @ model.regressor.T - features @ weights.T
    penalty = np.diag([RIDGE * len(patches)] * APPEARANCE_FEATURES + [0])
    return (weights + np.linalg.solve(features.T @ features + penalty, features.T @ rest).T).astype(np.float32)


def _invented_ground() -> Array:
    """Patches of every colour, contrast and coarseness, foreshortened as a robot's camera sees the ground."""
    rng = np.random.default_rng(0)
    patches = []
    for _ in range(40):
        blur, stretch = rng.uniform(0.2, 1.0), rng.uniform(1, 3)
        noise = rng.standard_normal((MAX_PATCHES // 40, PATCH, PATCH, 1))
        scales = [gaussian_filter(noise, (0, size * blur, size * blur * stretch, 0), mode='wrap') for size in (1, 3)]
        texture = scales[0] / scales[0].std() + rng.uniform(0, 1) * scales[1] / scales[1].std()
        contrast, level, warmth, green = rng.normal((-3, 4.6, 0.1, 0), (0.7, 0.4, 0.15, 0.04), (len(noise), 4)).T
        colour = np.column_stack([level + warmth, level + green, level - warmth])
        patches.append(np.exp(colour[:, None, None] + np.exp(contrast)[:, None, None, None] * texture))
    return np.concatenate(patches).clip(0, 255).astype(np.uint8)
