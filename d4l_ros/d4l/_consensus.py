"""One member's side of the agreement on one vector, which neighbours exchange block by block.

    own step:              v -= step (gradient + Σ λ_j)
    value q from j:        d = v − q;   v -= d / 2;   λ_j += gain d
    multiplier q from j:   λ_j = (λ_j − q) / 2

At rest all members hold one vector and λ_ij = −λ_ji, so the team's gradients sum to zero. What arrives is applied
once, and nothing waits for it. Every block carries the number of steps behind it: a block with far fewer steps than
ours is ignored, and one with far more is copied, so a newcomer takes up the team's knowledge and drags nobody back.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping, Sequence

import numpy as np

from d4l_ros.values import MAX_STEP, Array
from d4l_ros.values.arrays import checked

MAX_MULTIPLIER = 10.0  # so that a neighbour that never agrees cannot pull without limit


class ConsensusVariable:
    """Neighbours are numbered in the order given."""

    SMOOTHING = 100  # steps over which `smoothed` is averaged, as single steps are noisy

    def __init__(
        self,
        start: Array,
        neighbours: Sequence[str],
        *,
        block_length: int | None = None,
        limit: float = math.inf,
        project: Callable[[Array], Array] | None = None,
    ) -> None:
        """By default the vector is one block.

        No value may exceed `limit` in size; `project` maps an array like `start` to the nearest allowed one.
        """
        self.shape = start.shape
        self.blocks = split(start.size, block_length or start.size)
        self.values = start.astype(np.float32).ravel()
        self.steps = np.zeros(len(self.blocks), np.int64)
        self.multipliers = np.zeros((len(neighbours), start.size), np.float32)
        self.multiplier_steps = np.zeros((len(neighbours), len(self.blocks)), np.int64)
        self.heard = np.tile(self.values, (len(neighbours), 1))  # each neighbour's values, as last heard
        self.told = self.values.copy()  # our own, as last sent
        self.smoothed = self.values.copy()  # without the jitter of single steps
        self._names = list(neighbours)
        self._limit, self._project = limit, project

    def descend(self, gradient: Array, step: float) -> None:
        force = gradient.ravel() + self.multipliers.sum(axis=0)
        self.values -= step * force
        self._constrain()
        self.smoothed += (self.values - self.smoothed) / self.SMOOTHING

    def count_step(self) -> None:
        self.steps += self.steps < MAX_STEP
        self.multiplier_steps += self.multiplier_steps < MAX_STEP

    def hear_values(self, neighbour: int, index: int, theirs: Array, their_steps: int, gain: float) -> bool:
        """Returns whether they were copied."""
        block, our_steps = self.blocks[index], self.steps[index]
        if _outranks(our_steps, their_steps):
            self.heard[neighbour, block] = self.told[block]
            return False
        theirs = np.clip(theirs, -self._limit, self._limit)
        if copied := _outranks(their_steps, our_steps):
            self._copy(block, theirs)
        else:
            difference = self.values[block] - theirs
            self.values[block] -= difference / 2
            self._set_multiplier(neighbour, block, self.multipliers[neighbour, block] + gain * difference)
            self.heard[neighbour, block] = theirs
        self.steps[index] = max(our_steps, their_steps)
        return bool(copied)

    def hear_multiplier(self, neighbour: int, index: int, theirs: Array, their_steps: int) -> bool:
        """Returns whether it was copied."""
        block, our_steps = self.blocks[index], self.multiplier_steps[neighbour, index]
        if _outranks(our_steps, their_steps):
            return False
        copied = _outranks(their_steps, our_steps)
        self._set_multiplier(neighbour, block, -theirs if copied else (self.multipliers[neighbour, block] - theirs) / 2)
        self.multiplier_steps[neighbour, index] = max(our_steps, their_steps)
        return bool(copied)

    def lose(self, neighbour: int) -> None:
        """It has fallen silent."""
        self.disregard(neighbour)

    def find(self, neighbour: int) -> None:
        """It is heard again."""

    def disregard(self, neighbour: int) -> None:
        """Drop all of its pull."""
        self.multipliers[neighbour] = 0

    def fade_inheritance(self, factor: float) -> None:
        """Hold less to inherited values. This class holds to none."""

    def inherit(self, values: Array, steps: int) -> None:
        """Start again from these values."""
        self._copy(slice(None), values.ravel())
        self.multipliers[:] = self.multiplier_steps[:] = 0
        self.steps[:] = steps

    def snapshot(self) -> dict[str, Array]:
        """What `inherit` does not give back."""
        return {'neighbours': np.array(self._names, str), 'multipliers': self.multipliers.copy()}

    def restore(self, snapshot: Mapping[str, Array]) -> None:
        """After `inherit`. The team may have changed since the snapshot."""
        names = checked(snapshot, 'neighbours', (None,), str).tolist()
        multipliers = checked(snapshot, 'multipliers', (len(names), self.values.size), np.float32, limits=(-11, 11))
        for neighbour, name in enumerate(self._names):
            if name in names and multipliers[old := names.index(name)].any():
                self.multipliers[neighbour], self.multiplier_steps[neighbour] = multipliers[old], self.steps

    def _copy(self, block: slice, values: Array) -> None:
        for copy in (self.values, self.smoothed, self.told, self.heard):
            copy[..., block] = values

    def _set_multiplier(self, neighbour: int, block: slice, values: Array) -> None:
        self.multipliers[neighbour, block] = np.clip(values, -MAX_MULTIPLIER, MAX_MULTIPLIER)

    def _constrain(self) -> None:
        if self._project:
            self.values = self._project(self.values.reshape(self.shape)).ravel()
        else:
            np.clip(self.values, -self._limit, self._limit, out=self.values)


def split(length: int, block_length: int) -> list[slice]:
    """As few blocks as will hold a vector, of nearly equal lengths."""
    count = -(-length // block_length)
    return [slice(length * index // count, length * (index + 1) // count) for index in range(count)]


def _outranks(steps: int, other_steps: int) -> bool:
    return steps > 2 * other_steps
