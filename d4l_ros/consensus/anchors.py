"""Stands in for absent teachers where the team's evidence cannot, as in the studies that exchange only weights."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from d4l_ros.d4l import ConsensusVariable
from d4l_ros.values import Array
from d4l_ros.values.arrays import checked

# An anchor holds the vector where an absent teacher left it, like friction: it is stiff against the slow drift of
# forgetting, and its force is limited, so that the large gradients of new ground still win.
ANCHOR = 0.1
ANCHOR_REACH = 0.3  # the distance at which the force stops growing
MATURE_STEPS = 600  # an anchor to a younger model is weaker, as that model is less worth keeping


class AnchoredVariable(ConsensusVariable):
    def __init__(self, start: Array, neighbours: Sequence[str], **options: Any) -> None:
        super().__init__(start, neighbours, **options)
        # One for each silent neighbour, and a last one for whoever taught the values that were inherited.
        self._anchors = np.tile(self.values, (len(neighbours) + 1, 1))
        self._pulls = np.zeros(len(neighbours) + 1, np.float32)
        self._lost_gradient = np.zeros_like(self.values)  # of a memory lost in a restart, as its multipliers tell it

    def descend(self, gradient: Array, step: float) -> None:
        gradient = gradient.ravel() + self._lost_gradient
        if self._pulls.any():
            offsets = self.values - self._anchors
            stiffness = self._pulls / np.maximum(ANCHOR_REACH, np.linalg.norm(offsets, axis=1))
            # Many at once must not overshoot.
            gradient += stiffness @ offsets / max(1.0, step * stiffness.sum())
        super().descend(gradient, step)

    def hear_values(self, neighbour: int, index: int, theirs: Array, their_steps: int, gain: float) -> bool:
        if copied := super().hear_values(neighbour, index, theirs, their_steps, gain):
            self._anchors[:, self.blocks[index]] = self.values[self.blocks[index]]
            self._pulls[-1] = _pull(their_steps)
        return copied

    def hear_multiplier(self, neighbour: int, index: int, theirs: Array, their_steps: int) -> bool:
        before = self.multipliers[neighbour].copy()
        if copied := super().hear_multiplier(neighbour, index, theirs, their_steps):
            self._lost_gradient += before - self.multipliers[neighbour]
        return copied

    def lose(self, neighbour: int) -> None:
        """Its multiplier stays too. Between them they are a model of the loss on ground that only it has driven."""
        self._anchors[neighbour] = self.values
        self._pulls[neighbour] = _pull(int(self.steps.min()))

    def find(self, neighbour: int) -> None:
        self._pulls[neighbour] = 0

    def disregard(self, neighbour: int) -> None:
        super().disregard(neighbour)
        self._pulls[neighbour] = 0

    def fade_inheritance(self, factor: float) -> None:
        factor = factor if self._pulls[-1] > ANCHOR / 1000 else 0
        self._lost_gradient *= factor
        self._pulls[-1] *= factor

    def inherit(self, values: Array, steps: int) -> None:
        super().inherit(values, steps)
        self._anchors[:], self._pulls[:], self._lost_gradient[:] = self.values, 0, 0
        self._pulls[-1] = _pull(steps)

    def snapshot(self) -> dict[str, Array]:
        anchors = np.where(self._pulls[:, None] > 0, self._anchors, self.values)
        return super().snapshot() | {'anchors': anchors, 'pulls': self._pulls.copy()}

    def restore(self, snapshot: Mapping[str, Array]) -> None:
        """Whoever is left of the team counts as silent."""
        super().restore(snapshot)
        for neighbour in np.flatnonzero(self.multipliers.any(axis=1)).tolist():
            self.lose(neighbour)
        if 'anchors' not in snapshot:  # it was saved by a robot that exchanged evidence too
            return
        names, limit = snapshot['neighbours'].tolist(), self._limit
        anchors = checked(snapshot, 'anchors', (len(names) + 1, self.values.size), np.float32, limits=(-limit, limit))
        pulls = checked(snapshot, 'pulls', (len(names) + 1,), np.float32, limits=(0, 1))
        self._anchors[-1], self._pulls[-1] = anchors[-1], pulls[-1]
        for neighbour, name in enumerate(self._names):
            if self._pulls[neighbour] and pulls[old := names.index(name)]:
                self._anchors[neighbour], self._pulls[neighbour] = anchors[old], pulls[old]


def _pull(steps: int) -> float:
    return ANCHOR * min(1.0, steps / MATURE_STEPS)
