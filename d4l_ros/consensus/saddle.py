"""The slides' own method: a synchronous saddle-point iteration over perfect links. It is the reference."""

from __future__ import annotations

from collections.abc import Callable, Sequence

import numpy as np

from d4l_ros.values import Array


class SaddlePoint:
    """One variable, held by every robot, with the constraint that neighbours agree.

    The slides give the dual step twice: from the iterate before the primal step, and from the one after it.
    """

    def __init__(
        self,
        start: Array,
        edges: Sequence[tuple[int, int]],
        n_robots: int,
        *,
        dual_from: str = 'new',
        project: Callable[[Array], Array] = np.asarray,
    ) -> None:
        """`edges` lists each pair of neighbours once; `dual_from` is 'old' or 'new'."""
        self.values = np.stack([start] * n_robots)
        self.multipliers = np.zeros((len(edges), *start.shape), start.dtype)  # Λ_ij; Λ_ji is always its negative
        self._incidence = np.zeros((len(edges), n_robots), start.dtype)
        for edge, (i, j) in enumerate(edges):
            self._incidence[edge, [i, j]] = 1, -1
        self._dual_from_old = {'old': True, 'new': False}[dual_from]
        self._project = project

    def primal_gradient(self, gradients: Array) -> Array:
        """The Lagrangian's gradient in each robot's values, from the local losses' gradients (robots, ...)."""
        return gradients + 2 * np.tensordot(self._incidence.T, self.multipliers, 1)

    def dual_gradient(self) -> Array:
        """The Lagrangian's gradient in the multipliers: each edge's disagreement."""
        return np.tensordot(self._incidence, self.values, 1)

    def step(self, gradients: Array, step: float) -> None:
        before = self.dual_gradient()
        self.values = np.stack([self._project(own) for own in self.values - step * self.primal_gradient(gradients)])
        self.multipliers += step * (before if self._dual_from_old else self.dual_gradient())
