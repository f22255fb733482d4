import numpy as np
import pytest
from sklearn.linear_model import ElasticNet

from d4l_ros.d4l import project
from d4l_ros.d4l._coder import L1, L2, encode, gram_matrix
from d4l_ros.learning.dictionary import cosine_atoms


def unit_rows(rng, count, dtype=np.float64):
    rows = rng.standard_normal((count, 64)).cumsum(axis=1)  # correlated, so that atoms also leave the support
    rows -= rows.mean(axis=1, keepdims=True)
    return (rows / np.linalg.norm(rows, axis=1, keepdims=True)).astype(dtype)


def optimality_gap(signals, dictionary, codes, l1):
    correlations = signals @ dictionary.T - codes @ gram_matrix(dictionary)
    return np.where(codes != 0, np.abs(correlations - l1 * np.sign(codes)), np.abs(correlations) - l1).max()


def test_codes_and_supports_agree_with_scikit_learn():
    rng = np.random.default_rng(0)
    dictionary, signals = unit_rows(rng, 40), unit_rows(rng, 30)
    alpha = (L1 + L2) / 64
    peer = ElasticNet(alpha=alpha, l1_ratio=L1 / (L1 + L2), fit_intercept=False, tol=1e-13, max_iter=200_000)
    expected = peer.fit(dictionary.T, signals.T).coef_
    codes = encode(signals, dictionary)
    assert np.count_nonzero(codes) > 3 * len(signals)
    np.testing.assert_allclose(codes, expected, atol=1e-7)
    np.testing.assert_array_equal(codes != 0, expected != 0)


@pytest.mark.parametrize('n_atoms', [4, 16, 17, 32, 128])
@pytest.mark.parametrize('l1', [0.001, 0.02, 0.3])
@pytest.mark.parametrize(('dtype', 'tolerance'), [(np.float32, 2e-5), (np.float64, 1e-10)])
def test_codes_meet_the_optimality_conditions(n_atoms, l1, dtype, tolerance):
    rng = np.random.default_rng(n_atoms)
    dictionary, signals = unit_rows(rng, n_atoms, dtype), unit_rows(rng, 200, dtype)
    codes = encode(signals, dictionary, l1=l1)
    assert codes.dtype == dtype
    assert optimality_gap(signals, dictionary, codes, l1) < tolerance


def test_ties_and_degenerate_atoms_are_solved_exactly():
    atoms = cosine_atoms(12)
    dictionary = np.vstack([atoms, atoms[:4], -atoms[:2], np.zeros((1, 64), np.float32)])
    signals = np.vstack([np.zeros((1, 64)), atoms, atoms[:6] + atoms[6:], unit_rows(np.random.default_rng(1), 50)])
    signals = signals.astype(np.float32)
    codes = encode(signals, dictionary)
    assert not codes[0].any()
    assert optimality_gap(signals, dictionary, codes, L1) < 1e-4


@pytest.mark.parametrize('n_atoms', [4, 63, 64, 128])
def test_the_first_atoms_are_distinct_and_of_unit_length(n_atoms):
    gram = cosine_atoms(n_atoms) @ cosine_atoms(n_atoms).T
    np.testing.assert_allclose(np.diag(gram), 1, atol=1e-5)
    assert np.abs(gram - np.eye(n_atoms)).max() < 0.99


def test_projection_shortens_only_long_atoms():
    atoms = unit_rows(np.random.default_rng(2), 3)
    np.testing.assert_allclose(project(atoms * [[0.5], [1], [7]]), atoms * [[0.5], [1], [1]])
