"""What the radio bridge does: blocks out as packets within the budget, fresh packets in as blocks.

It has no snapshot, on purpose. Its refusal of recorded packets rests on tickets drawn anew at every start, and
restoring old ones would rewind it.
"""

from __future__ import annotations

from collections import deque
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from d4l_ros.errors import InputError
from d4l_ros.radio.packet import HELLO_BYTES, claimed_sender
from d4l_ros.radio.peer import Peer
from d4l_ros.radio.session import Session
from d4l_ros.radio.traffic import Allowance
from d4l_ros.values import BLOCK_VERSION, MAX_STEP, PACKET_OVERHEAD, SECOND, Block, Finding, LinkHealth, Roster

# The bridge saves up, and keeps waiting, at most this much of its budget, or this many packets if that is more.
_BURST_S = 1.0
_BURST_PACKETS = 4

_MAX_SCALE = float(np.finfo(np.float16).max)


class Packet(NamedTuple):
    recipient: str
    payload: bytes


class Bridge:
    def __init__(self, name: str, team: Roster, key: bytes, random_bytes: Callable[[int], bytes]) -> None:
        """`random_bytes(n)` must not repeat itself after a restart. An empty key hides and proves nothing."""
        self.name = name
        self.bytes_sent = 0
        self.dropped_blocks = 0  # for want of budget
        self.stray_packets = 0  # that claim to come from no neighbour
        self._block_length = team.block_length
        numbers = {member: number for number, member in enumerate(sorted(team.names))}
        rate, neighbours = team.robot_bytes_per_second, team.neighbours[name]
        self._peers = {
            other: Peer(other, Session(name, numbers[name], other, key, random_bytes), rate / len(neighbours))
            for other in neighbours
        }
        self._numbered: dict[int | None, Peer] = {numbers[other]: peer for other, peer in self._peers.items()}
        self._burst = max(_BURST_S * rate, _BURST_PACKETS * (team.block_length + PACKET_OVERHEAD))
        self._budget = Allowance(rate, self._burst)  # starts empty, so that restarting gains nothing
        self._waiting: deque[Block] = deque()
        self._waiting_bytes = 0
        self._signature: int | None = None
        self._clock_ns: int | None = None
        self._now = 0.0

    def send(self, block: Block) -> None:
        """Queue one of our learner's blocks. It is dropped if its recipient has not yet answered."""
        self._check(block)
        if block.signature != self._signature:
            self._signature = block.signature
            for peer in self._peers.values():
                peer.announce()
        if self._peers[block.recipient].can_send:
            self._waiting.append(block)
            self._waiting_bytes += _size(block)
        while self._waiting_bytes > self._burst:
            self._next_block()  # the oldest is worth least
            self.dropped_blocks += 1

    def receive(self, packet: bytes) -> list[Block]:
        """Take any bytes from the link, and return the block in them if our learner should hear it."""
        peer = self._numbered.get(claimed_sender(packet))
        if peer is None:
            self.stray_packets += 1
            return []
        block = peer.receive(packet, self._signature, self._now)
        return [block] if block else []

    def advance(self, now_ns: int) -> list[Packet]:
        """Return what the budget allows by now: hellos first, as blocks are useless without them."""
        if self._clock_ns is not None:
            self._now += max(0, now_ns - self._clock_ns) / SECOND
        self._clock_ns = now_ns
        packets = []
        wanting = [peer for peer in self._peers.values() if peer.wants_hello(self._now)]
        for peer in sorted(wanting, key=lambda peer: peer.greeted_at):
            if self._pay(HELLO_BYTES):
                packets.append(Packet(peer.name, peer.write_hello(self._signature, self._now)))
        while self._waiting and self._pay(_size(self._waiting[0])):
            block = self._next_block()
            packets.append(Packet(block.recipient, self._peers[block.recipient].write_block(block, self._now)))
        return packets

    def health(self) -> dict[str, LinkHealth]:
        return {name: peer.health(self._signature, self._now) for name, peer in self._peers.items()}

    def findings(self, neighbour: str) -> list[Finding]:
        return self._peers[neighbour].findings(self._signature, self._now)

    def _pay(self, n_bytes: int) -> bool:
        if not self._budget.covers(n_bytes, self._now):
            return False
        self._budget.spend(n_bytes, self._now)
        self.bytes_sent += n_bytes
        return True

    def _next_block(self) -> Block:
        block = self._waiting.popleft()
        self._waiting_bytes -= _size(block)
        return block

    def _check(self, block: Block) -> None:
        if block.sender != self.name or block.recipient not in self._peers:
            raise InputError(
                f'The bridge of {self.name} cannot carry a block from {block.sender!r} to {block.recipient!r}; '
                'give the learner and the bridge the same namespace and team file.'
            )
        if not (
            block.version == BLOCK_VERSION
            and len(block.values) <= self._block_length
            and 0 <= block.step <= MAX_STEP
            and 0 <= block.index < 256
            and abs(block.scale) <= _MAX_SCALE
        ):
            raise InputError(
                'A block does not fit into a packet; give the learner and the bridge the same release and team file.'
            )


def _size(block: Block) -> int:
    return len(block.values) + PACKET_OVERHEAD
