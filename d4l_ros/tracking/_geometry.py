"""What "near the last prediction" means: a Bregman divergence D, and the steps that it implies."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import kl_div, softmax

from d4l_ros.values import Array

_TINY = np.finfo(float).tiny


@dataclass(frozen=True)
class Euclidean:
    """D(a, b) = ½‖a − b‖². Steps add."""

    def divergence(self, a: ArrayLike, b: ArrayLike) -> float:
        return 0.5 * float(np.sum(np.subtract(a, b) ** 2))

    def _descend(self, theta: Array, slope: Array, shrink: Array | None) -> Array:
        """Return the x that minimises ⟨slope, x⟩ + ⟨shrink, |x|⟩ + D(x, θ)."""
        moved = theta - slope
        return moved if shrink is None else moved - np.clip(moved, -shrink, shrink)

    def _admit(self, theta: Array) -> Array:
        """Return the nearest point at which D is defined."""
        return theta


@dataclass(frozen=True)
class Entropic:
    """D(a, b) = Σ a log(a/b) − a + b, for positive θ such as rates. Steps multiply.

    On the `simplex`, θ also sums to 1, which gives the exponentiated gradient method.
    """

    simplex: bool = False

    def divergence(self, a: ArrayLike, b: ArrayLike) -> float:
        return float(np.sum(kl_div(a, b)))

    def _descend(self, theta: Array, slope: Array, shrink: Array | None) -> Array:
        logarithm = np.log(theta) - (slope if shrink is None else slope + shrink)
        return softmax(logarithm) if self.simplex else np.exp(logarithm)

    def _admit(self, theta: Array) -> Array:
        positive = np.maximum(theta, _TINY)  # no product leads away from an exact zero
        return positive / positive.sum() if self.simplex else positive
