import doctest
import pickle
from functools import partial
from pathlib import Path

import numpy as np
import pytest
from scipy.optimize import minimize_scalar

from d4l_ros import tracking
from d4l_ros.tracking import (
    L1,
    CompositeMirrorDescent,
    DynamicFixedShare,
    DynamicMirrorDescent,
    Entropic,
    Euclidean,
    FixedShare,
    MirrorDescent,
    Squared,
    diminishing,
)

START = np.full(6, 0.5)
GEOMETRIES = [Euclidean(), Entropic()]


def stream(seed=0, n_rounds=40):
    rng = np.random.default_rng(seed)
    return [Squared(rng.normal(size=3), rng.normal(size=(3, 6)) / 2) for _ in range(n_rounds)]


def run(tracker, losses):
    predictions, values = zip(*[(tracker.predict(), tracker.update(loss)) for loss in losses], strict=True)
    return np.array(predictions), np.array(values)


def rolling(shift, step=0.3, **options):
    return DynamicMirrorDescent(START, step, partial(np.roll, shift=shift), **options)


def test_the_examples_in_the_docstring_and_the_manual_run():
    manual = Path(__file__).parents[2] / 'docs/tracking.md'
    for result in doctest.testmod(tracking), doctest.testfile(str(manual), module_relative=False, encoding='utf-8'):
        assert result.attempted and not result.failed


@pytest.mark.parametrize('geometry', GEOMETRIES)
def test_a_composite_step_solves_its_defining_problem(geometry):
    gradient, step, weight = np.array([-9, -1, 0.1, 0.9, 2, 9]), 0.5, 0.3
    low = -1 if geometry == Euclidean() else 0.05
    tracker = CompositeMirrorDescent(START, step, penalty=L1(weight), box=(low, 2), geometry=geometry)
    tracker.update(lambda theta: (0.0, gradient))
    for slope, result in zip(gradient, tracker.estimate, strict=True):

        def objective(x, slope=slope):
            return step * (slope * x + weight * abs(x)) + geometry.divergence(x, 0.5)

        assert result == pytest.approx(minimize_scalar(objective, bounds=(low, 2), method='bounded').x, abs=1e-4)


@pytest.mark.parametrize('geometry', GEOMETRIES)
def test_the_methods_reduce_to_one_another(geometry):
    options = {'step': diminishing(0.3), 'box': (-1, 1), 'geometry': geometry}
    sparse = {'penalty': L1(0.05), **options}
    pairs = [
        (CompositeMirrorDescent(START, **options), MirrorDescent(START, **options)),
        (rolling(0, **sparse), CompositeMirrorDescent(START, **sparse)),
        (DynamicFixedShare([rolling(1, **sparse)]), rolling(1, **sparse)),
    ]
    for general, special in pairs:
        (predictions, values), expected = run(general, stream()), run(special, stream())
        assert predictions.std() > 0.05
        np.testing.assert_allclose(predictions, expected[0])
        np.testing.assert_allclose(values, expected[1])


def test_only_the_composite_step_gives_exact_zeros():
    composite, _ = run(CompositeMirrorDescent(START, 0.1, penalty=L1(1)), stream())
    plain, _ = run(MirrorDescent(START, 0.1, penalty=L1(1)), stream())
    assert np.mean(composite[20:] == 0) > 0.5
    assert np.all(plain != 0) and np.abs(plain[20:]).mean() < 0.15


def test_the_simplex_gives_exponentiated_gradient():
    tracker = MirrorDescent(np.ones(3), 0.5, geometry=Entropic(simplex=True))
    costs = np.array([1.0, 2.0, 4.0])
    run(tracker, [lambda theta: (costs @ theta, costs)] * 2)
    np.testing.assert_allclose(tracker.estimate, np.exp(-costs) / np.exp(-costs).sum())


@pytest.mark.parametrize('pooled', [False, True])
def test_predictions_are_causal_and_are_what_gets_scored(pooled):
    losses = stream()
    one, values = run(DynamicFixedShare([rolling(0), rolling(1)], pooled=pooled), losses)
    other, _ = run(DynamicFixedShare([rolling(0), rolling(1)], pooled=pooled), losses[:20] + stream(1, 20))
    np.testing.assert_array_equal(one[:21], other[:21])
    assert not np.allclose(one[21], other[21])
    np.testing.assert_allclose(values, [loss(theta)[0] for loss, theta in zip(losses, one, strict=True)])


def test_asking_for_predictions_changes_nothing():
    asked, unasked = rolling(1), rolling(1)
    for loss in stream():
        asked.predict()
        asked.predict()
        assert asked.update(loss) == unasked.update(loss)


def test_a_round_without_data_only_applies_the_dynamics_to_its_inputs():
    def push(theta, distance):
        theta += distance
        return theta

    tracker = DynamicFixedShare([DynamicMirrorDescent(0.0, 1.0, push, penalty=L1(1))])
    for distance in (2, 3):
        tracker.predict(distance)
        assert tracker.update(None) == 0
    assert tracker.estimate == 5


@pytest.mark.parametrize('pooled', [False, True])
def test_the_weights_follow_a_switch_of_dynamics(pooled):
    tracker = DynamicFixedShare([rolling(shift) for shift in (-1, 0, 1)], rate=5, pooled=pooled)
    truth = np.arange(6.0)
    for shift in (1, -1, 0):
        for _ in range(30):
            truth = np.roll(truth, shift)
            tracker.update(Squared(truth))
        assert tracker.weights[shift + 1] > 0.9


def test_fixed_share_follows_its_formula():
    share, weights = FixedShare(4, rate=0.7, share=0.1), np.ones(4)
    for losses in np.random.default_rng(0).uniform(0, 3, (20, 4)):
        share.update(losses)
        weights = weights * np.exp(-0.7 * losses)
        weights = 0.1 / 4 * weights.sum() + 0.9 * weights
        np.testing.assert_allclose(share.weights, weights / weights.sum())


def test_relative_weights_ignore_the_scale_of_the_losses():
    small, large = FixedShare(2, relative=True), FixedShare(2, relative=True)
    small.update([1e-9, 2e-9])
    large.update([1e9, 2e9])
    np.testing.assert_allclose(small.weights, large.weights)
    assert small.weights[0] > 0.7


@pytest.mark.filterwarnings('error')
@pytest.mark.parametrize('geometry', [*GEOMETRIES, Entropic(simplex=True)])
@pytest.mark.parametrize('options', [{}, {'share': 0}, {'relative': True}, {'pooled': True}])
def test_weights_and_predictions_stay_finite_under_any_loss(geometry, options):
    rng = np.random.default_rng(0)
    awful = [np.nan, np.inf, -np.inf, 1e308, -1e308, 0.0, 1e-320, 1.0]
    experts = [rolling(shift, geometry=geometry, penalty=L1(0.1)) for shift in range(3)]
    tracker = DynamicFixedShare(experts, rate=100, **options)
    for _ in range(200):
        tracker.update(lambda theta: (rng.choice(awful), rng.choice(awful, 6)))
        assert tracker.weights.sum() == pytest.approx(1) and tracker.weights.min() >= 0
        assert np.isfinite(tracker.predict()).all()


def test_a_pickled_tracker_carries_on_identically():
    tracker = DynamicFixedShare([rolling(shift, diminishing(0.3)) for shift in (0, 1)])
    run(tracker, stream())
    copy = pickle.loads(pickle.dumps(tracker))
    np.testing.assert_array_equal(run(copy, stream(1))[0], run(tracker, stream(1))[0])


def test_arrays_are_not_shared_with_the_caller():
    start = np.zeros(2)
    tracker = MirrorDescent(start, 0.1)
    start[0] = 1
    assert tracker.predict()[0] == 0
    with pytest.raises(ValueError, match='read-only'):
        tracker.predict()[0] = 1


@pytest.mark.parametrize(
    ('mistake', 'words'),
    [
        (lambda: MirrorDescent(START, -1), 'step'),
        (lambda: MirrorDescent([np.nan], 1), 'finite'),
        (lambda: MirrorDescent(START, 1, box=(1, 0)), 'lower limit'),
        (lambda: MirrorDescent([0, 1], 1, geometry=Entropic()), 'positive'),
        (lambda: MirrorDescent(START, 1, box=(0, 1), geometry=Entropic(simplex=True)), 'either'),
        (lambda: MirrorDescent(START, 1).update(lambda theta: (0, [1])), 'gradient'),
        (lambda: MirrorDescent(START, np.ones((2, 1))).update(Squared(START)), 'broadcast'),
        (lambda: DynamicMirrorDescent(START, 1, np.diff).predict(), 'dynamics'),
        (lambda: DynamicFixedShare([]), 'an expert'),
        (lambda: DynamicFixedShare([rolling(0)] * 2), 'separate'),
        (lambda: FixedShare(2).update([1]), '2 experts'),
    ],
)
def test_mistakes_are_named(mistake, words):
    with pytest.raises(ValueError, match=words):
        mistake()
