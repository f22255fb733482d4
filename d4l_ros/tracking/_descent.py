"""Mirror descent, its composite form (COMD) and its dynamic form (DMD). Each adds one idea to the last."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from d4l_ros.tracking._geometry import Entropic, Euclidean
from d4l_ros.tracking._losses import L1, Loss
from d4l_ros.values import Array

Schedule = Callable[[int], ArrayLike]
Dynamics = Callable[..., ArrayLike]
Box = tuple[ArrayLike, ArrayLike]


def diminishing(first: float, power: float = 0.5) -> Schedule:
    """Return the steps first / t^power. The default suits convex losses, and a power of 1 strongly convex ones."""
    return _Diminishing(first, power)


@dataclass(frozen=True)
class _Diminishing:  # not a closure, so that trackers can be pickled
    first: float
    power: float

    def __call__(self, t: int) -> float:
        return float(self.first / t**self.power)


class MirrorDescent:
    """Follows the subgradient of each round's loss and of the penalty.

    :param start: the first estimate of θ, of any shape.
    :param step: η, as a number, one per coordinate, or a function of the round 1, 2, …
    :param penalty: added to every round's loss.
    :param box: the lowest and highest θ, as numbers or one per coordinate.
    :param geometry: `Euclidean()` unless given.
    """

    def __init__(
        self,
        start: ArrayLike,
        step: ArrayLike | Schedule,
        *,
        penalty: L1 | None = None,
        box: Box | None = None,
        geometry: Euclidean | Entropic | None = None,
    ) -> None:
        self._step = step if callable(step) else _checked_step(step)
        self._penalty = penalty
        self._box = box
        self._geometry = geometry or Euclidean()
        self._rounds = 0
        self._prediction: Array | None = None
        if box is not None and not np.all(np.less_equal(*box)):
            raise ValueError("The box's lower limit must not exceed its upper limit.")
        if box is not None and self._geometry == Entropic(simplex=True):
            raise ValueError('Choose either a box or the simplex.')
        if isinstance(geometry, Entropic) and not np.all(np.greater(start, 0)):
            raise ValueError('The entropic geometry needs a positive start.')
        self.estimate = np.asarray(start)

    @property
    def estimate(self) -> Array:
        """θ after the latest update. Assign to it to restart from elsewhere."""
        return self._estimate

    @estimate.setter
    def estimate(self, theta: ArrayLike) -> None:
        theta = np.array(theta, dtype=float)
        if not np.isfinite(theta).all():
            raise ValueError('An estimate must be finite.')
        self._estimate, self._prediction = self._feasible(theta, theta), None

    def predict(self, *inputs: Any) -> Array:
        """Return θ for the coming round, from earlier rounds alone. Only dynamics use the `inputs`."""
        self._prediction = self._carry(self._estimate, *inputs)
        return self._prediction

    def update(self, loss: Loss | None) -> float:
        """End the round: return the loss and penalty of its prediction, and learn from them.

        A round without data has `None` for its loss. It costs nothing, and only time moves on.
        """
        prediction = self.predict() if self._prediction is None else self._prediction
        if loss is None:
            self._estimate, self._prediction = prediction, None
            return 0.0
        value, gradient = loss(prediction)
        if np.shape(gradient) != prediction.shape:
            raise ValueError(f'The gradient has shape {np.shape(gradient)}, but θ has {prediction.shape}.')
        step = _checked_step(self._step(self._rounds + 1)) if callable(self._step) else self._step
        with np.errstate(over='ignore', invalid='ignore'):
            value += self._cost(prediction)
            moved = self._descend(prediction, np.asarray(gradient), step)
        self._estimate, self._prediction = self._feasible(moved, prediction), None
        self._rounds += 1
        return float(value)

    def _carry(self, theta: Array, *inputs: Any) -> Array:
        return theta

    def _cost(self, theta: Array) -> float:
        return self._penalty(theta)[0] if self._penalty else 0.0

    def _descend(self, theta: Array, gradient: Array, step: Array) -> Array:
        if self._penalty:
            gradient = gradient + self._penalty(theta)[1]
        return self._geometry._descend(theta, step * gradient, None)

    def _feasible(self, theta: Array, before: Array) -> Array:
        """Project θ, read-only. A coordinate that is no longer a finite number stays as it was `before`."""
        if self._box is not None:
            theta = np.clip(theta, *self._box)
        if not np.isfinite(theta).all():
            theta = np.where(np.isfinite(theta), theta, before)
        theta = np.asarray(self._geometry._admit(theta))
        if theta.shape != before.shape:
            raise ValueError(f'The step, the penalty and the box must broadcast to the shape of θ, {before.shape}.')
        theta.flags.writeable = False
        return theta


class CompositeMirrorDescent(MirrorDescent):
    """COMD: minimises the penalty exactly at each step, so that a Euclidean estimate has true zeros."""

    def _descend(self, theta: Array, gradient: Array, step: Array) -> Array:
        shrink = step * self._penalty.weight if self._penalty else None
        return self._geometry._descend(theta, step * gradient, shrink)


class DynamicMirrorDescent(CompositeMirrorDescent):
    """DMD: COMD, with each estimate carried into the next round by a model of how θ moves.

    :param dynamics: Φ(θ, *inputs), where the inputs, if any, are those of the round's last call of `predict`.
        The regret bound holds if Φ never increases the divergence between two points.
    """

    def __init__(
        self,
        start: ArrayLike,
        step: ArrayLike | Schedule,
        dynamics: Dynamics,
        *,
        penalty: L1 | None = None,
        box: Box | None = None,
        geometry: Euclidean | Entropic | None = None,
    ) -> None:
        super().__init__(start, step, penalty=penalty, box=box, geometry=geometry)
        self._dynamics = dynamics

    def _carry(self, theta: Array, *inputs: Any) -> Array:
        # The copies let dynamics work in place, or in a buffer of their own.
        moved = np.array(self._dynamics(theta.copy(), *inputs), dtype=float)
        if moved.shape != theta.shape:
            raise ValueError(f'The dynamics returned shape {moved.shape}, but θ has {theta.shape}.')
        return self._feasible(moved, theta)


def _checked_step(step: Any) -> Array:
    step = np.array(step, dtype=float)
    if not np.all((step >= 0) & np.isfinite(step)):
        raise ValueError('A step must be finite and not negative.')
    return step
