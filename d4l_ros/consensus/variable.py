"""One robot's side of the agreement on one vector, which neighbours exchange block by block.

    own step:              v -= step (gradient + Σ λ_j + anchors)
    value q from j:        d = v − q;   v -= d / 2;   λ_j += gain d
    multiplier q from j:   λ_j = (λ_j − q) / 2

At rest all robots hold one vector and λ_ij = −λ_ji, so the team's gradients sum to zero. What arrives is applied
once, and nothing waits for it. Every block carries the number of steps behind it: a block with far fewer steps than
ours is ignored, and one with far more is copied, so a newcomer takes up the team's knowledge and drags nobody back.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence

import numpy as np

from d4l_ros.consensus.quantise import split
from d4l_ros.values import MAX_STEP, Array
from d4l_ros.values.arrays import checked

# An anchor holds the vector where an absent teacher left it, like friction: it is stiff against the slow drift of
# forgetting, and its force is limited, so that the large gradients of new ground still win.
ANCHOR = 0.1
ANCHOR_REACH = 0.3  # the distance at which the force stops growing
MATURE_STEPS = 600  # an anchor to a younger model is weaker, as that model is less worth keeping
MAX_MULTIPLIER = 10.0  # so that a neighbour that never agrees cannot pull without limit
SMOOTHING = 100  # steps over which the published weights are averaged, as single steps are noisy


class ConsensusVariable:
    """Neighbours are numbered in the order given."""

    def __init__(
        self,
        start: Array,
        neighbours: Sequence[str],
        block_length: int,
        *,
        limit: float,
        project: Callable[[Array], Array] | None = None,
        anchored: bool = True,
    ) -> None:
        """No value may exceed `limit` in size; `project` maps an array like `start` to the nearest allowed one."""
        self.shape = start.shape
        self.blocks = split(start.size, block_length)
        self.values = start.astype(np.float32).ravel()
        self.steps = np.zeros(len(self.blocks), np.int64)
        self.multipliers = np.zeros((len(neighbours), start.size), np.float32)
        self.multiplier_steps = np.zeros((len(neighbours), len(self.blocks)), np.int64)
        self.heard = np.tile(self.values, (len(neighbours), 1))  # each neighbour's values, as last heard
        self.told = self.values.copy()  # our own, as last sent
        self.smoothed = self.values.copy()  # without the jitter of single steps
        self._names = list(neighbours)
        self._anchor = ANCHOR if anchored else 0.0
        self._limit, self._project = limit, project
        # One anchor for each silent neighbour, and a last one for whoever taught the values that we inherited.
        self._anchors = np.tile(self.values, (len(neighbours) + 1, 1))
        self._pulls = np.zeros(len(neighbours) + 1, np.float32)
        self._lost_gradient = np.zeros_like(self.values)  # of a memory lost in a restart, as its multipliers tell it

    def descend(self, gradient: Array, step: float) -> None:
        force = gradient.ravel() + self._lost_gradient + self.multipliers.sum(axis=0)
        if self._pulls.any():
            offsets = self.values - self._anchors
            stiffness = self._pulls / np.maximum(ANCHOR_REACH, np.linalg.norm(offsets, axis=1))
            force += stiffness @ offsets / max(1.0, step * stiffness.sum())  # many at once must not overshoot
        self.values -= step * force
        self._constrain()
        self.smoothed += (self.values - self.smoothed) / SMOOTHING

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
            self._pulls[-1] = self._pull(their_steps)
        else:
            difference = self.values[block] - theirs
            self.values[block] -= difference / 2
            self._set_multiplier(neighbour, block, self.multipliers[neighbour, block] + gain * difference)
            self.heard[neighbour, block] = theirs
        self.steps[index] = max(our_steps, their_steps)
        return bool(copied)

    def hear_multiplier(self, neighbour: int, index: int, theirs: Array, their_steps: int) -> None:
        block, our_steps = self.blocks[index], self.multiplier_steps[neighbour, index]
        if _outranks(our_steps, their_steps):
            return
        ours = self.multipliers[neighbour, block].copy()
        if _outranks(their_steps, our_steps):
            self._set_multiplier(neighbour, block, -theirs)
            self._lost_gradient[block] += ours - self.multipliers[neighbour, block]
        else:
            self._set_multiplier(neighbour, block, (ours - theirs) / 2)
        self.multiplier_steps[neighbour, index] = max(our_steps, their_steps)

    def anchor(self, neighbour: int) -> None:
        """Stand in for a neighbour that has fallen silent.

        Its multiplier stays too. Between them they are a model of the loss on ground that only it has driven.
        """
        self._anchors[neighbour] = self.values
        self._pulls[neighbour] = self._pull(int(self.steps.min()))

    def release(self, neighbour: int) -> None:
        self._pulls[neighbour] = 0

    def disregard(self, neighbour: int) -> None:
        """Drop all of its pull."""
        self.multipliers[neighbour] = self._pulls[neighbour] = 0

    def fade_inheritance(self, factor: float) -> None:
        factor = factor if self._pulls[-1] > ANCHOR / 1000 else 0
        self._pulls[-1] *= factor
        self._lost_gradient *= factor

    def inherit(self, values: Array, steps: int) -> None:
        """Start again from these values."""
        self._copy(slice(None), values.ravel())
        self.multipliers[:] = self.multiplier_steps[:] = self._pulls[:] = self._lost_gradient[:] = 0
        self.steps[:] = steps
        self._pulls[-1] = self._pull(steps)

    def snapshot(self) -> dict[str, Array]:
        """What `inherit` does not give back."""
        return {
            'neighbours': np.array(self._names, str),
            'multipliers': self.multipliers.copy(),
            'anchors': np.where(self._pulls[:, None] > 0, self._anchors, self.values),
            'pulls': self._pulls.copy(),
        }

    def restore(self, snapshot: Mapping[str, Array]) -> None:
        """After `inherit`. The team may have changed since the snapshot; whoever is left counts as silent."""
        names = checked(snapshot, 'neighbours', (None,), str).tolist()
        count, size = len(names), self.values.size
        multipliers = checked(snapshot, 'multipliers', (count, size), np.float32, limits=(-11, 11))
        anchors = checked(snapshot, 'anchors', (count + 1, size), np.float32, limits=(-self._limit, self._limit))
        pulls = checked(snapshot, 'pulls', (count + 1,), np.float32, limits=(0, 1))
        self._anchors[-1], self._pulls[-1] = anchors[-1], pulls[-1]
        for neighbour, name in enumerate(self._names):
            if name in names and multipliers[old := names.index(name)].any():
                self.multipliers[neighbour], self.multiplier_steps[neighbour] = multipliers[old], self.steps
                self._anchors[neighbour] = anchors[old]
                self._pulls[neighbour] = pulls[old] or self._pull(int(self.steps.min()))

    def _copy(self, block: slice, values: Array) -> None:
        for copy in (self.values, self.smoothed, self.told, self.heard, self._anchors):
            copy[..., block] = values

    def _set_multiplier(self, neighbour: int, block: slice, values: Array) -> None:
        self.multipliers[neighbour, block] = np.clip(values, -MAX_MULTIPLIER, MAX_MULTIPLIER)

    def _pull(self, steps: int) -> float:
        return self._anchor * min(1.0, steps / MATURE_STEPS)

    def _constrain(self) -> None:
        if self._project:
            self.values = self._project(self.values.reshape(self.shape)).ravel()
        else:
            np.clip(self.values, -self._limit, self._limit, out=self.values)


def _outranks(steps: int, other_steps: int) -> bool:
    return steps > 2 * other_steps
