import itertools

import numpy as np
import pytest

from d4l_ros.tracking import (
    L1,
    CompositeMirrorDescent,
    DynamicFixedShare,
    DynamicMirrorDescent,
    MirrorDescent,
    Squared,
    adaptive_regret,
    diminishing,
    static_regret,
    switching_variation,
    tracking_regret,
    variation,
)

HORIZONS = np.array([100, 400, 1600])


def turn(angle):
    rotation = np.array([[np.cos(angle), -np.sin(angle)], [np.sin(angle), np.cos(angle)]])
    return lambda theta: rotation @ theta


def orbit(angles):
    return np.column_stack([np.cos(np.cumsum(angles)), np.sin(np.cumsum(angles))])


def noisy(path, seed=0):
    return path + np.random.default_rng(seed).normal(0, 0.5, np.shape(path))


def predictions(tracker, losses):
    return np.array([(tracker.predict(), tracker.update(loss))[0] for loss in losses])


def growth(regrets):
    """The exponent of T in the regret."""
    return np.polyfit(np.log(HORIZONS), np.log(regrets), 1)[0]


def test_regret_is_sublinear_only_when_the_dynamics_are_followed():
    path = orbit(np.full(HORIZONS[-1], 0.3))
    losses = [Squared(point) for point in noisy(path)]

    def regrets(tracker):
        made = predictions(tracker, losses)
        return [tracking_regret(losses[:end], made[:end], path[:end]) for end in HORIZONS]

    assert variation(path, turn(0.3)) == pytest.approx(0, abs=1e-9)
    assert growth(regrets(DynamicMirrorDescent([0, 0], diminishing(1), turn(0.3)))) < 0.65
    assert growth(regrets(CompositeMirrorDescent([0, 0], diminishing(1)))) > 0.95


def test_the_mixture_has_sublinear_regret_against_a_comparator_that_switches():
    regrets = []
    for horizon in HORIZONS:
        path = orbit(np.repeat([0.3, -0.3], horizon // 2))
        losses = [Squared(point) for point in noisy(path)]
        experts = [DynamicMirrorDescent([0, 0], diminishing(1), turn(angle)) for angle in (-0.3, 0, 0.3)]
        tracker = DynamicFixedShare(experts, rate=10 / np.sqrt(horizon), share=1 / horizon)
        regrets.append(tracking_regret(losses, predictions(tracker, losses), path))
    assert growth(regrets) < 0.65


def test_static_regret_against_an_adversary_is_within_the_square_root_bound():
    tracker, losses, made = MirrorDescent([0.0], diminishing(1), box=(-1, 1)), [], []
    for _ in range(HORIZONS[-1]):
        made.append(tracker.predict())
        slope = np.where(made[-1] > 0, 1.0, -1.0)
        losses.append(lambda theta, slope=slope: (slope @ theta, slope))
        tracker.update(losses[-1])
    for end in HORIZONS:
        # (diameter² / 2 + gradient²) √T
        assert 0.3 * np.sqrt(end) < static_regret(losses[:end], made[:end], box=(-1, 1)) < 3 * np.sqrt(end)


def test_static_regret_is_logarithmic_when_the_regulariser_is_strongly_convex():
    slopes = np.random.default_rng(0).choice([-1.0, 1.0], (HORIZONS[-1], 1))
    losses = [lambda theta, slope=slope: (slope @ theta + theta @ theta / 2, slope + theta) for slope in slopes]
    made = predictions(CompositeMirrorDescent([0.0], diminishing(1, power=1)), losses)
    for end in HORIZONS:
        # gradient² / 2 · (1 + log T), where no gradient exceeds 2
        assert 0.3 * np.log(end) < static_regret(losses[:end], made[:end]) < 2 * (1 + np.log(end))


@pytest.mark.parametrize('box', [None, (-0.5, 0.4), (0.2, 3)])
def test_the_best_fixed_point_is_the_shrunk_and_clipped_mean(box):
    points = noisy(np.tile([1.0, -2.0, 0.0], (30, 1)))
    losses, made = [None, *map(Squared, points)], np.full((31, 3), 0.3)
    best = np.sign(points.mean(0)) * np.maximum(np.abs(points.mean(0)) - 0.3, 0)
    comparator = np.tile(np.clip(best, *box) if box else best, (31, 1))
    expected = tracking_regret(losses, made, comparator, penalty=L1(0.3))
    assert static_regret(losses, made, penalty=L1(0.3), box=box) == pytest.approx(expected)


def test_adaptive_regret_is_that_of_the_worst_interval():
    points = noisy(np.repeat([0.0, 3.0], 6))
    losses = [Squared(point) for point in points]
    made = predictions(MirrorDescent(0.0, 0.2), losses)
    intervals = [slice(first, first + length) for first in range(12) for length in range(1, 5)]
    expected = max(np.sum((points[i] - made[i]) ** 2 - (points[i] - points[i].mean()) ** 2) / 2 for i in intervals)
    assert adaptive_regret(losses, made, 4) == pytest.approx(expected)


@pytest.mark.parametrize('switches', [0, 1, 2, 99])
def test_switching_variation_agrees_with_trying_every_sequence(switches):
    path = orbit([0, 0.3, 0.3, -0.3, 0, -0.3, 0.3])
    models = [turn(0.3), turn(-0.3), None]
    expected = min(
        sum(variation(path[t : t + 2], models[index]) for t, index in enumerate(choice))
        for choice in itertools.product(range(3), repeat=6)
        if np.count_nonzero(np.diff(choice)) <= switches
    )
    assert switching_variation(path, models, switches) == pytest.approx(expected)


def test_variation_without_dynamics_is_the_length_of_the_path():
    assert variation([[0, 0], [3, 4], [3, 5]]) == 6
