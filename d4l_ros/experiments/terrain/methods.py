"""The ways of telling two grounds apart that the terrain experiment compares."""

from __future__ import annotations

import functools
import sys
from collections.abc import Callable, Mapping
from dataclasses import dataclass

import numpy as np
from scipy.sparse import csr_matrix
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import PolynomialFeatures

from d4l_ros.experiments.pictures import PENALTIES, binary_patterns, cut, fit_probe, train_alone
from d4l_ros.values import PATCH, Array

SECONDS = 60  # of a robot's learning
FROZEN = {'learning.dictionary_step': 0.0}
VARIANTS: dict[str, dict[str, object]] = {
    'product': {},
    'frozen_dictionary': {**FROZEN},
    'appearance_alone': {'model.features': 'appearance'},
    'pixel_dictionary': {'model.features': 'all'},
}


@dataclass(frozen=True)
class Fitted:
    predict: Callable[[Array, csr_matrix], Array]  # descriptions, and a blend of them with surroundings, to classes
    n_learned: int  # values that teammates must share, at a byte each


@dataclass(frozen=True)
class Method:
    describe: Callable[[Array, Array], Array]  # an image and corners (n, 2) to a description of each patch
    fit: Callable[[Array, Array], list[Fitted]]  # descriptions and classes to a model for each setting to be tried


def all_methods() -> dict[str, Method]:
    methods = {name: _product(settings) for name, settings in VARIANTS.items()}
    methods['mean_colour'] = _probe(_mean_colour)
    methods['nonlinear_colour'] = _probe(_nonlinear_colour)
    methods['binary_patterns'] = _probe(lambda image, corners: binary_patterns(cut(image, corners)))
    try:
        from d4l_ros.experiments.terrain.network import Network

        methods['network'] = _probe(Network().describe, _alone)  # it has seen the surroundings already
    except ImportError:
        print("The pretrained network is left out; to add it, install the extra 'd4l_ros[network]'.", file=sys.stderr)
    except OSError:
        print('The pretrained network is left out, as its weights cannot be downloaded; go online.', file=sys.stderr)
    return methods


def _product(settings: Mapping[str, object]) -> Method:
    def fit(patches: Array, classes: Array) -> list[Fitted]:
        model = train_alone(patches, classes, settings, seconds=SECONDS)
        n_learned = model.regressor.size + (0 if FROZEN.items() <= settings.items() else model.dictionary.size)
        return [Fitted(lambda unseen, blend: model.predict(unseen, blend)[0] > 0.5, n_learned)]

    return Method(cut, fit)


def _blended(probe: Pipeline, features: Array, blend: csr_matrix) -> Array:
    return blend @ probe.predict_proba(features)[:, 1] > 0.5


def _alone(probe: Pipeline, features: Array, blend: csr_matrix) -> Array:
    return probe.predict(features[np.ravel(blend.argmax(axis=1))])


def _probe(describe: Callable[[Array, Array], Array], answer: Callable[..., Array] = _blended) -> Method:
    def fit(features: Array, classes: Array) -> list[Fitted]:
        probes = [fit_probe(features, classes, penalty) for penalty in PENALTIES]
        return [Fitted(functools.partial(answer, probe), features.shape[1] + 1) for probe in probes]

    return Method(describe, fit)


def _mean_colour(image: Array, corners: Array) -> Array:
    return np.einsum('nvuc->nc', cut(image, corners), dtype=np.float32) / PATCH**2


def _nonlinear_colour(image: Array, corners: Array) -> Array:
    """Brightness and two ratios of the mean colour, as logarithms, and their products up to the third degree."""
    red, green, blue = np.log((_mean_colour(image, corners) + 4) / 100).T
    colour = np.column_stack([(red + green + blue) / 3, red - blue, green - (red + blue) / 2])
    return PolynomialFeatures(3, include_bias=False).fit_transform(colour)
