import dataclasses

import numpy as np
import pytest
from scipy.optimize import minimize
from sklearn.linear_model import LogisticRegression

from d4l_ros.d4l._model import WEIGHT_DECAY
from d4l_ros.learning.classifier import Batch, Classifier
from d4l_ros.learning.constants import OVER_PIXELS
from d4l_ros.learning.features import appearance, describe
from d4l_ros.parameters import ModelParameters


def random_patches(rng, count):
    texture = rng.normal(0, 1, (count, 24, 24, 1)).cumsum(axis=2) * rng.uniform(1, 8, (count, 1, 1, 1))
    return (rng.uniform(60, 180, (count, 1, 1, 3)) + texture).clip(0, 255).astype(np.uint8)


def random_batch(rng, count, n_classes):
    statistics, tiles = describe(random_patches(rng, count))
    return Batch(
        statistics.astype(float),
        rng.integers(n_classes, size=count),
        np.full(count, 1 / count),
        tiles.astype(float),
        rng.random(count),
    )


@pytest.mark.parametrize('n_classes', [2, 4])
@pytest.mark.parametrize('shape', [{}, {'features': 'all'}, {'features': 'all', 'pooling': 'signed'}])
@pytest.mark.parametrize('variable', ['dictionary', 'regressor'])
def test_gradient_agrees_with_finite_differences(n_classes, shape, variable):
    rng = np.random.default_rng(0)
    start = Classifier.untrained(ModelParameters(**shape), n_classes)
    model = dataclasses.replace(
        start,
        dictionary=start.dictionary + rng.normal(0, 0.03, start.dictionary.shape),
        regressor=rng.normal(0, 0.2, start.regressor.shape),
    )
    batch = random_batch(rng, 6, n_classes)
    gradient = dict(zip(('dictionary', 'regressor'), model.gradient(batch), strict=True))[variable]
    assert np.linalg.norm(gradient) > 0.01
    for direction in rng.standard_normal((4, *gradient.shape)):
        above, below = (
            dataclasses.replace(model, **{variable: getattr(model, variable) + step * direction}).loss(batch)
            for step in (1e-7, -1e-7)
        )
        assert (above - below) / 2e-7 == pytest.approx(np.vdot(gradient, direction), rel=1e-3, abs=1e-6)


def test_the_loss_has_the_minimum_of_scikit_learns_multinomial_regression():
    batch = random_batch(np.random.default_rng(1), 300, 3)
    start = Classifier.untrained(ModelParameters(features='appearance'), 3)

    def with_weights(weights):
        return dataclasses.replace(start, regressor=weights.reshape(start.regressor.shape))

    best = minimize(
        lambda weights: (with_weights(weights).loss(batch), with_weights(weights).gradient(batch)[1].ravel()),
        np.zeros(start.regressor.size),
        jac=True,
        method='BFGS',
    )
    features = np.column_stack([appearance(batch.statistics, OVER_PIXELS), np.ones(300)])
    peer = LogisticRegression(C=1 / (300 * WEIGHT_DECAY), fit_intercept=False, solver='newton-cg', tol=1e-9)
    expected = peer.fit(features, batch.classes).predict_proba(features)
    assert expected.std() > 0.05
    np.testing.assert_allclose(with_weights(best.x).probabilities(batch.statistics), expected, atol=5e-3)


def test_tiles_agree_with_their_definition():
    patches = random_patches(np.random.default_rng(2), 5)
    light = np.log(patches.mean(axis=3) + 4).reshape(5, 3, 8, 3, 8).swapaxes(2, 3).reshape(45, 64)
    centred = light - light.mean(axis=1, keepdims=True)
    expected = centred / (8 * np.hypot(centred.std(axis=1, keepdims=True), OVER_PIXELS.contrast_floor))
    np.testing.assert_allclose(describe(patches)[1], expected, atol=1e-4)


@pytest.mark.parametrize('level', [0, 255])
@pytest.mark.parametrize('count', [0, 2])
def test_blank_patches_and_none_at_all_get_probabilities(level, count):
    model = Classifier.untrained(ModelParameters())
    probabilities = model.probabilities(*describe(np.full((count, 24, 24, 3), level, np.uint8)))
    np.testing.assert_array_equal(probabilities, np.full((count, 2), 0.5))
