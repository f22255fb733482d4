import itertools

import numpy as np
import pytest
from scipy import sparse, stats
from scipy.optimize import approx_fprime
from scipy.sparse.linalg import aslinearoperator

from d4l_ros.tracking import L1, Ising, Poisson, Squared

RNG = np.random.default_rng(0)
MATRIX = RNG.uniform(0.1, 1, (5, 9))
COUNTS = np.array([3, 0, np.nan, 1, 7])
THETA = RNG.uniform(0.2, 1, (3, 3))


@pytest.mark.parametrize(
    'loss',
    [
        Squared(RNG.normal(size=(3, 3))),
        Squared(RNG.normal(size=(3, 3)), seen=np.eye(3)),
        Squared(COUNTS, MATRIX),
        Poisson(RNG.poisson(2, (3, 3))),
        Poisson(COUNTS, MATRIX),
        Ising([1, -1, 1]),
        Ising([1, 0, -1]),
        L1([0.1, 0.2, 0.3]),
    ],
)
def test_gradients_match_finite_differences(loss):
    numeric = approx_fprime(THETA.ravel(), lambda flat: loss(flat.reshape(3, 3))[0], 1e-7)
    assert np.abs(numeric).max() > 0.01
    np.testing.assert_allclose(loss(THETA)[1].ravel(), numeric, atol=1e-4)


@pytest.mark.parametrize('kind', [Squared, Poisson])
def test_every_way_of_missing_an_observation_equals_leaving_it_out(kind):
    keep = np.isfinite(COUNTS)
    filled = np.nan_to_num(COUNTS, nan=99)
    holed = np.where(keep[:, None], MATRIX, np.nan)
    value, gradient = kind(COUNTS[keep], MATRIX[keep])(THETA)
    for loss in (
        kind(COUNTS, MATRIX),
        kind(filled, MATRIX, seen=keep),
        kind(np.ma.masked_equal(filled, 99), MATRIX.tolist()),
        kind(filled, holed),
        kind(COUNTS, sparse.csr_matrix(MATRIX)),
        kind(COUNTS, aslinearoperator(MATRIX)),
    ):
        assert loss(THETA)[0] == pytest.approx(value)
        np.testing.assert_allclose(loss(THETA)[1], gradient)


def test_poisson_is_the_negative_log_likelihood():
    counts = np.arange(9).reshape(3, 3)
    assert Poisson(counts)(THETA)[0] == pytest.approx(-stats.poisson.logpmf(counts, THETA).sum())
    assert np.isfinite(Poisson(counts)(np.zeros((3, 3)))[0])


def test_ising_terms_are_the_conditionals_of_the_joint_distribution():
    theta = (THETA + THETA.T) / 2 - 0.5

    def weight(votes):
        return np.exp(votes @ np.triu(theta, 1) @ votes + np.diag(theta) @ votes)

    for votes in map(np.array, itertools.product([-1, 1], repeat=3)):
        flipped = [weight(votes * (1 - 2 * voter)) for voter in np.eye(3)]
        expected = -np.log(weight(votes) / (weight(votes) + flipped))
        np.testing.assert_allclose(Ising(votes).per_voter(theta), expected)
        assert Ising(votes)(theta)[0] == pytest.approx(expected.sum())


def test_an_absent_voter_is_as_if_removed():
    assert Ising([1, np.nan, -1])(THETA)[0] == pytest.approx(Ising([1, -1])(THETA[::2, ::2])[0])


@pytest.mark.parametrize(
    ('mistake', 'words'),
    [
        (lambda: Squared(np.zeros(3))(THETA), 'shape'),
        (lambda: Squared(np.zeros((2, 3)))(np.zeros((3, 2))), 'shape'),
        (lambda: Squared(np.zeros(4), MATRIX), '5 rows for 4'),
        (lambda: Poisson([-1]), 'negative'),
        (lambda: Ising([2, 1]), 'Votes'),
        (lambda: Ising([1, 1])(THETA), '2 votes'),
        (lambda: L1(-1), 'negative'),
    ],
)
def test_mistakes_are_named(mistake, words):
    with pytest.raises(ValueError, match=words):
        mistake()
