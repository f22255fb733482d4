"""Tells the neighbours that a robot is paused, which they could not otherwise tell from a dead node.

A notice is a block of the regressor with no values. Every bridge carries it, and a learner ignores it.
"""

from __future__ import annotations

import dataclasses

import numpy as np

from d4l_ros.values import PACKET_OVERHEAD, SECOND, Agreement, Block, Kind, Roster

_MIN_PERIOD = 1.0  # s, as often as a status is published
_SHARE = 0.5  # of a robot's budget at most, which leaves the bridge its hellos
_MISSED = 10  # notices in a row, after which a robot is silent and not paused; at 50 % loss, one time in 1,000


class Pauses:
    """Times are on a steady clock."""

    def __init__(self, name: str, team: Roster) -> None:
        self._name, self._team = name, team
        self._due_ns = 0
        self._noticed_ns: dict[str, int] = {}  # for each neighbour whose latest block was a notice

    def notices(self, signature: int, now_ns: int) -> list[Block]:
        """What to send now, while this robot is paused."""
        if now_ns < self._due_ns:
            return []
        self._due_ns = now_ns + self._period_ns(self._name)
        return [
            Block(signature, self._name, other, Kind.REGRESSOR, 0, 0, 0.0, np.zeros(0, np.int8))
            for other in self._team.neighbours[self._name]
        ]

    def receive(self, block: Block, now_ns: int) -> bool:
        """Take any block for this robot, and return whether it is a notice."""
        is_notice = block.kind == Kind.REGRESSOR and not len(block.values)
        if is_notice and block.sender in self._team.neighbours[self._name]:
            self._noticed_ns[block.sender] = now_ns
        else:
            self._noticed_ns.pop(block.sender, None)
        return is_notice

    def amend(self, neighbour: str, agreement: Agreement, now_ns: int) -> Agreement:
        """The learner's view of a neighbour, corrected if that is paused."""
        noticed_ns = self._noticed_ns.get(neighbour)
        if noticed_ns is None or now_ns - noticed_ns > _MISSED * self._period_ns(neighbour):
            return agreement
        sentence = f'{neighbour} is paused, and neither teaches nor learns; call its d4l/pause with false to resume.'
        return dataclasses.replace(agreement, silent_s=(now_ns - noticed_ns) / SECOND, problem=sentence, paused=True)

    def _period_ns(self, sender: str) -> int:
        n_bytes = PACKET_OVERHEAD * len(self._team.neighbours[sender])
        return round(SECOND * max(_MIN_PERIOD, n_bytes / (_SHARE * self._team.robot_bytes_per_second)))
