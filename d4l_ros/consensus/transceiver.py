"""One robot's blocks: which to send within its byte budget, and which of those that arrive to accept."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import NamedTuple, Protocol

import numpy as np

from d4l_ros.consensus.schedule import Schedule
from d4l_ros.values import BLOCK_VERSION, MAX_STEP, Block, Kind, Roster
from d4l_ros.values.team import Parcel

# Gives a block of weights, from its kind, the number of its turn and the number of the neighbour.
WeightSource = Callable[[Kind, int, int], Parcel]


class Layout(NamedTuple):
    """What teammates must have in common to exchange a model."""

    signature: int  # 32 bits that identify its shape and site
    sweep_bytes: Mapping[Kind, int]  # the cost of sending all of each kind to one neighbour


class Summary(Protocol):
    """What travels beside the weights."""

    def most_urgent(self) -> str | None:
        """The neighbour whose next parcel should go ahead of them."""

    def parcel(self, neighbour: str) -> Parcel: ...


class Transceiver:
    def __init__(self, name: str, roster: Roster, layout: Layout) -> None:
        self.signature = layout.signature
        self.bytes_sent = 0
        self.problems = dict.fromkeys(roster.neighbours[name], '')  # a sentence for each neighbour that is ignored
        self._name, self._neighbours, self._block_length = name, roster.neighbours[name], roster.block_length
        self._schedule = Schedule.of(layout.sweep_bytes, roster, len(self._neighbours))

    def accepts(self, block: Block) -> bool:
        """Whether the block is a neighbour's, for this robot and for this model."""
        if block.sender not in self.problems or block.recipient != self._name:
            return False
        if (block.version, block.signature) != (BLOCK_VERSION, self.signature):
            self.problems[block.sender] = (
                f'{block.sender} is ignored, as its version or its model differs; give all robots the same release, '
                'team file and model parameters, the site among them.'
            )
            return False
        self.problems[block.sender] = ''
        in_range = 0 <= block.index < 256 and 0 <= block.step <= MAX_STEP and abs(block.scale) < 1e5
        return in_range and len(block.values) <= self._block_length

    def send(self, elapsed_ns: int, weights: WeightSource, summary: Summary | None = None) -> list[Block]:
        """The blocks that the budget allows, so long after the start. Without a summary, its turns are empty."""
        schedule, blocks = self._schedule, []
        schedule.advance(elapsed_ns)
        while schedule.ready:
            urgent = summary.most_urgent() if summary and schedule.may_jump else None
            kind, turn, number = (Kind.SUMMARY, 0, self._neighbours.index(urgent)) if urgent else schedule.next()
            recipient = self._neighbours[number]
            if kind == Kind.SUMMARY:
                parcel = summary.parcel(recipient) if summary else Parcel(0, 0, 0.0, np.zeros(0, np.int8))
            else:
                parcel = weights(kind, turn, number)
            blocks.append(Block(self.signature, self._name, recipient, kind, *parcel))
            self.bytes_sent += schedule.charge(kind, len(parcel.values), jumped=bool(urgent))
        return blocks
