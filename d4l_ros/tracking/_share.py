"""Several experts at once: trust those that predicted well lately, and never write one off."""

from __future__ import annotations

import math
from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from d4l_ros.tracking._descent import MirrorDescent
from d4l_ros.tracking._losses import Loss
from d4l_ros.values import Array

_HUGE = np.finfo(float).max


class FixedShare:
    """Herbster and Warmuth's weights on any experts. Use it directly if your losses arrive late.

    :param rate: η_r; a loss that is 1/rate higher divides an expert's weight by e.
    :param share: λ, the part of all weight that is spread evenly each round: about the chance of a switch.
    :param relative: measure losses in units of the round's smallest, so that their scale does not matter.
    """

    def __init__(self, n_experts: int, *, rate: float = 1.0, share: float = 0.01, relative: bool = False) -> None:
        if n_experts < 1 or not 0 < rate < math.inf or not 0 <= share <= 1:
            raise ValueError('Fixed share needs an expert, a positive rate, and a share from 0 to 1.')
        self._rate, self._share, self._relative = rate, share, relative
        self._weights = np.full(n_experts, 1 / n_experts)

    @property
    def weights(self) -> Array:
        """(n_experts,) finite and summing to 1, whatever the losses were."""
        return self._weights.copy()

    def update(self, losses: ArrayLike) -> None:
        """Reweigh the experts by their (n_experts,) losses. NaN counts as the worst loss."""
        losses = np.fmax(np.fmin(losses, _HUGE, dtype=float), -_HUGE)
        if losses.shape != self._weights.shape:
            raise ValueError(f'There are {len(self._weights)} experts, but the losses have shape {losses.shape}.')
        # Measured from the best expert that has any weight, one factor is 1, so the sum cannot underflow.
        best = losses[self._weights > 0].min()
        with np.errstate(over='ignore'):
            excess = np.maximum(losses - best, 0)
            if self._relative:
                excess /= max(abs(best), np.finfo(float).tiny)
            weights = self._weights * np.exp(-self._rate * excess)
        self._weights = self._share / len(weights) + (1 - self._share) * (weights / weights.sum())


class DynamicFixedShare:
    """DFS: the weighted mean of several trackers, usually one for each guess at the dynamics.

    :param experts: trackers of one shape. This object updates them, and counts the first one's penalty as its own.
    :param pooled: restart every expert from the mixture each round. An expert whose dynamics become right then need
        not learn θ anew, but the regret bound no longer applies.

    `rate`, `share` and `relative` are those of `FixedShare`.
    """

    def __init__(
        self,
        experts: Iterable[MirrorDescent],
        *,
        rate: float = 1.0,
        share: float = 0.01,
        relative: bool = False,
        pooled: bool = False,
    ) -> None:
        self.experts = tuple(experts)
        self.losses = np.zeros(len(self.experts))  # each expert's, in the latest round
        self._share = FixedShare(len(self.experts), rate=rate, share=share, relative=relative)
        self._pooled = pooled
        self._prediction: Array | None = None
        if len({expert.estimate.shape for expert in self.experts}) > 1 or len(set(self.experts)) < len(self.experts):
            raise ValueError('The experts must be separate trackers of one shape.')

    @property
    def weights(self) -> Array:
        """(n_experts,) for the coming round."""
        return self._share.weights

    @property
    def estimate(self) -> Array:
        """θ after the latest update."""
        return self._mix([expert.estimate for expert in self.experts])

    def predict(self, *inputs: Any) -> Array:
        """Return θ for the coming round, from earlier rounds alone. Every expert gets the `inputs`."""
        self._prediction = self._mix([expert.predict(*inputs) for expert in self.experts])
        return self._prediction

    def update(self, loss: Loss | None) -> float:
        """End the round: return the loss and penalty of the mixture's prediction, and let every expert learn."""
        prediction = self.predict() if self._prediction is None else self._prediction
        value = 0.0 if loss is None else loss(prediction)[0] + self.experts[0]._cost(prediction)
        self.losses = np.array([expert.update(loss) for expert in self.experts])
        self._prediction = None
        if loss is not None:
            self._share.update(self.losses)
        if self._pooled:
            mixture = self.estimate
            for expert in self.experts:
                expert.estimate = mixture
        return float(value)

    def _mix(self, thetas: list[Array]) -> Array:
        mixture = np.asarray(np.einsum('i,i...->...', self.weights, thetas))
        mixture.flags.writeable = False
        return mixture
