"""One round's data, as a function of θ. NaN, infinite and masked observations are missing, and cost nothing."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import expit, gammaln

from d4l_ros.values import Array

Loss = Callable[[Array], tuple[float, Array]]
"""Any function of θ that returns its value and a subgradient of θ's shape."""

_LEAST_RATE = 1e-12  # keeps the logarithm of an impossible count finite


def _known(observed: ArrayLike, seen: ArrayLike = True) -> tuple[Array, Array]:
    """Return the observations with zeros for the missing ones, and where they are present."""
    values = np.ma.filled(np.asanyarray(observed, dtype=float), np.nan)
    present = np.isfinite(values) & np.asarray(seen, dtype=bool)
    return np.where(present, values, 0.0), present


class _Measurement:
    """Observations of θ itself, or of `matrix @ θ.ravel()`."""

    def __init__(self, observed: ArrayLike, matrix: Any = None, *, seen: ArrayLike = True) -> None:
        self._observed, self._seen = _known(observed, seen)
        self._matrix = matrix
        if matrix is not None and not hasattr(matrix, 'matvec') and not hasattr(matrix, 'nnz'):
            rows = np.atleast_2d(np.asarray(matrix, dtype=float))
            if len(rows) != self._observed.size:
                raise ValueError(f'The matrix has {len(rows)} rows for {self._observed.size} observations.')
            self._matrix, complete = _known(rows)
            self._seen = self._seen & complete.all(axis=1).reshape(self._seen.shape)

    def _expect(self, theta: Array) -> Array:
        expected = np.asarray(theta if self._matrix is None else self._matrix @ np.ravel(theta))
        if expected.size != self._observed.size or (self._matrix is None and self._misfits(expected)):
            raise ValueError(f'θ predicts shape {expected.shape}, but the observations have {self._observed.shape}.')
        return expected.reshape(self._observed.shape)

    def _misfits(self, theta: Array) -> bool:
        return theta.squeeze().shape != self._observed.squeeze().shape

    def _gradient(self, slopes: Array, theta: Array) -> Array:
        """Chain the slopes with respect to the expected observations back to θ."""
        return np.reshape(slopes if self._matrix is None else self._matrix.T @ slopes.ravel(), np.shape(theta))


class Squared(_Measurement):
    """½‖observed − matrix·θ‖², over the observations that are `seen`.

    `matrix` is dense, sparse or a SciPy `LinearOperator`. Without one, θ is observed directly.
    """

    def __call__(self, theta: Array) -> tuple[float, Array]:
        error = np.where(self._seen, self._expect(theta) - self._observed, 0.0)
        return 0.5 * float(np.vdot(error, error)), self._gradient(error, theta)


class Poisson(_Measurement):
    """The negative log-likelihood of counts whose rates are matrix·θ. The arguments are those of `Squared`."""

    def __init__(self, observed: ArrayLike, matrix: Any = None, *, seen: ArrayLike = True) -> None:
        super().__init__(observed, matrix, seen=seen)
        if np.any(self._observed < 0):
            raise ValueError('Counts cannot be negative; write NaN for a missing one.')
        self._log_factorials = gammaln(self._observed + 1)

    def __call__(self, theta: Array) -> tuple[float, Array]:
        rates = np.maximum(self._expect(theta), _LEAST_RATE)
        terms = rates - self._observed * np.log(rates) + self._log_factorials
        slopes = np.where(self._seen, 1 - self._observed / rates, 0.0)
        return float(np.sum(terms, where=self._seen)), self._gradient(slopes, theta)


class Ising:
    """The negative log pseudo-likelihood of p votes, each +1, −1, or 0 for absent.

    θ is (p, p), with biases on its diagonal and influences elsewhere. Only its symmetric part counts, and a
    symmetric start stays symmetric.
    """

    def __init__(self, votes: ArrayLike) -> None:
        self._votes, _ = _known(votes)
        if self._votes.ndim != 1 or np.any(self._votes != np.sign(self._votes)):
            raise ValueError('Votes are a vector of +1, -1, and 0 or NaN for the absent.')

    def __call__(self, theta: Array) -> tuple[float, Array]:
        margins = self._margins(theta)
        slopes = -2 * self._votes * expit(-margins)
        half = np.outer(slopes / 2, self._votes)
        gradient = half + half.T
        np.fill_diagonal(gradient, slopes)
        return float(self._surprise(margins).sum()), gradient

    def per_voter(self, theta: Array) -> Array:
        """Return (p,) −log P(vote | the other votes), which is 0 for the absent."""
        return self._surprise(self._margins(theta))

    def _margins(self, theta: Array) -> Array:
        votes = self._votes
        if np.shape(theta) != (len(votes), len(votes)):
            raise ValueError(f'θ has shape {np.shape(theta)}, but there are {len(votes)} votes.')
        # 2 x_a (θ_aa + Σ_{b≠a} θ_ab x_b)
        return 2 * votes * ((theta @ votes + votes @ theta) / 2 + np.diagonal(theta) * (1 - votes))

    def _surprise(self, margins: Array) -> Array:
        return np.abs(self._votes) * np.logaddexp(0, -margins)


class L1:
    """The penalty Σ weight·|θ|, which makes estimates sparse. `weight` is a number, or one per coordinate."""

    def __init__(self, weight: ArrayLike) -> None:
        self.weight = np.array(weight, dtype=float)
        if not np.all((self.weight >= 0) & np.isfinite(self.weight)):
            raise ValueError('The weight of an L1 penalty must be finite and not negative.')

    def __call__(self, theta: Array) -> tuple[float, Array]:
        subgradient = self.weight * np.sign(theta)
        return float(np.vdot(subgradient, theta)), subgradient
