"""Hindsight: how much more a tracker lost than a comparator, and how hard that comparator was to follow.

A path holds one θ for each round. Rounds without data have `None` for their loss.
"""

from __future__ import annotations

from collections.abc import Sequence
from itertools import pairwise

import numpy as np
from numpy.typing import ArrayLike

from d4l_ros.tracking._descent import Box, Dynamics
from d4l_ros.tracking._losses import L1, Loss
from d4l_ros.values import Array

Losses = Sequence[Loss | None]


def tracking_regret(
    losses: Losses, predictions: ArrayLike, comparator: ArrayLike, *, penalty: L1 | None = None
) -> float:
    """Return the total loss of the path `predictions`, less that of the path `comparator`."""
    return float(np.sum(_incurred(losses, predictions, penalty) - _incurred(losses, comparator, penalty)))


def static_regret(
    losses: Losses, predictions: ArrayLike, *, penalty: L1 | None = None, box: Box | None = None
) -> float:
    """Return the regret against the best fixed θ in the box, which is found numerically."""
    incurred = _incurred(losses, predictions, penalty)
    return float(incurred.sum() - _least_total(losses, np.mean(np.asarray(predictions), axis=0), penalty, box))


def adaptive_regret(
    losses: Losses, predictions: ArrayLike, window: int, *, penalty: L1 | None = None, box: Box | None = None
) -> float:
    """Return the worst static regret over any `window` or fewer consecutive rounds.

    This solves about `len(losses) * window` small optimisation problems.
    """
    if window < 1:
        raise ValueError('The window must hold at least one round.')
    path, n_rounds = np.asarray(predictions, dtype=float), len(losses)
    incurred = _incurred(losses, path, penalty)
    return max(
        float(incurred[first:end].sum() - _least_total(losses[first:end], path[end - 1], penalty, box))
        for first in range(n_rounds)
        for end in range(first + 1, min(first + window, n_rounds) + 1)
    )


def variation(path: ArrayLike, dynamics: Dynamics | None = None) -> float:
    """Return Σ‖θ_{t+1} − Φ(θ_t)‖: how far a path strays from the dynamics or, without any, how far it moves."""
    return float(_deviations(path, dynamics).sum())


def switching_variation(path: ArrayLike, dynamics: Sequence[Dynamics | None], switches: int) -> float:
    """Return the least variation of a path when it may change between the dynamics up to `switches` times."""
    if switches < 0 or not dynamics:
        raise ValueError('Give at least one model of the dynamics, and zero or more switches.')
    deviations = np.column_stack([_deviations(path, model) for model in dynamics])
    # least[s, i]: the least variation so far that ends in model i after at most s switches
    least = np.zeros((min(switches, len(deviations)) + 1, len(dynamics)))
    for deviation in deviations:
        least[1:] = np.minimum(least[1:], least[:-1].min(axis=1, keepdims=True))
        least += deviation
    return float(least.min())


def _deviations(path: ArrayLike, dynamics: Dynamics | None) -> Array:
    pairs = pairwise(np.asarray(path, dtype=float))
    return np.array([np.linalg.norm(after - (dynamics(now.copy()) if dynamics else now)) for now, after in pairs])


def _incurred(losses: Losses, path: ArrayLike, penalty: L1 | None) -> Array:
    path = np.asarray(path, dtype=float)
    if len(path) != len(losses) or not len(path):
        raise ValueError(f'A path needs one θ for each of one or more rounds, not {len(path)} for {len(losses)}.')
    penalty = penalty or L1(0)
    rounds = zip(losses, path, strict=True)
    return np.array([0.0 if loss is None else loss(theta)[0] + penalty(theta)[0] for loss, theta in rounds])


def _least_total(losses: Losses, guess: Array, penalty: L1 | None, box: Box | None) -> float:
    """Minimise the total over one θ = up − down. With both parts positive, the L1 penalty is linear."""
    from scipy.optimize import Bounds, minimize  # slow to import, and of no use to a robot

    present = [loss for loss in losses if loss is not None]
    weight = len(present) * penalty.weight if penalty else 0.0
    low, high = (np.broadcast_to(limit, guess.shape) for limit in box or (-np.inf, np.inf))

    def parts(up: Array, down: Array) -> Array:
        return np.maximum([up, down], 0).ravel()

    def total(both: Array) -> tuple[float, Array]:
        up, down = both.reshape(2, *guess.shape)
        value, gradient = float(np.sum(weight * (up + down))), np.zeros(guess.shape)
        for loss in present:
            term, slope = loss(up - down)
            value, gradient = value + term, gradient + slope
        return value, np.ravel([weight + gradient, weight - gradient])

    inside = np.clip(guess, low, high)
    bounds = Bounds(parts(low, -high), parts(high, -low))
    return float(minimize(total, parts(inside, -inside), jac=True, bounds=bounds, method='L-BFGS-B', tol=1e-12).fun)
