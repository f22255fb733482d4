"""One end of an encrypted conversation between two robots.

Each end draws a random *ticket* when it starts, and accepts each counter once under that ticket. A packet that is
authentic, bound to our ticket and new to our window is *fresh*: it was written after we started, and we have not seen
it before. That needs no file and no clock.

A hello that is not fresh may come from a robot that has just restarted, or from a recording. So it is only an *offer*:
we answer it, but keep to the ticket we know until a fresh packet confirms the new one.

    A to B   hello with ticket a, and no echo     B answers it
    B to A   hello with ticket b, echoing a       A accepts it, and may send blocks
    A to B   a block, or a hello echoing b        B accepts it, and may send blocks
"""

from __future__ import annotations

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from d4l_ros.radio import packet as wire
from d4l_ros.radio.packet import MAX_COUNTER, NO_TICKET, TICKET_BYTES, BadPacket, Data, Hello, Sealed
from d4l_ros.radio.window import Window
from d4l_ros.values import Block

_ANSWERS_PER_OFFER = 6  # then our hellos go back to the confirmed ticket, as the offer may be a recording

_REPEATED = 'repeat earlier ones; if that goes on, look for someone who replays them'
_FOREIGN = 'fail authentication; give every robot the same key and the same team file'
_UNBOUND = 'arrive, but it does not hear this robot; check its bridge and the addresses in the team file'


class _Run(NamedTuple):
    """What we know of one run of the other robot's bridge."""

    ticket: bytes
    signature: int | None


class Unconfirmed(BadPacket):
    """An authentic hello that is not fresh. Every conversation begins with one."""


class Session:
    def __init__(
        self, our_name: str, our_number: int, their_name: str, key: bytes, random_bytes: Callable[[int], bytes]
    ) -> None:
        self._our_name, self._our_number, self._their_name = our_name, our_number, their_name
        self._key = key
        self._random_bytes = random_bytes
        self._outward = wire.hello_context(our_name, their_name)
        self._inward = wire.hello_context(their_name, our_name)
        self._confirmed: _Run | None = None
        self._offered: _Run | None = None
        self._answers_left = 0
        self._counter = 0  # the last that we used. It is the nonce, so under one ticket of ours it only rises
        self._draw_ticket()

    @property
    def can_send(self) -> bool:
        return self._confirmed is not None

    @property
    def their_signature(self) -> int | None:
        return self._confirmed.signature if self._confirmed else None

    @property
    def loss(self) -> float:
        return self._window.loss

    def write_hello(self, signature: int | None, *, asks: bool) -> bytes:
        run = self._confirmed
        if self._offered and (self._answers_left > 0 or run is None):
            run = self._offered
            self._answers_left -= 1
        counter, echo = (self._counter + 1, run.ticket) if run else (0, NO_TICKET)
        asks = asks or self._confirmed is None
        hello = Hello(self._our_number, counter, asks, self._ticket, echo, self._window.highest, signature)
        return self._packet(hello, self._outward)

    def write_block(self, block: Block) -> bytes:
        run = self._confirmed
        assert run is not None, 'ask `can_send` first'
        values = block.values.tobytes()
        data = Data(self._our_number, self._counter + 1, block.kind, block.index, block.step, block.scale, values)
        return self._packet(data, wire.data_context(self._outward, self._ticket, run.ticket, block.signature))

    def read(self, packet: bytes, our_signature: int | None) -> Block | Hello:
        """Return what a fresh packet holds; raise `BadPacket` for any other bytes."""
        content = wire.parse(packet)
        if isinstance(content, Hello):
            return self._read_hello(content, packet)
        return self._read_data(content, our_signature)

    def _read_data(self, sealed: Sealed, our_signature: int | None) -> Block:
        for run in filter(None, (self._confirmed, self._offered)):
            # A bridge may say hello before it knows its signature. Guessing that it is ours saves another round.
            signature = our_signature if run.signature is None else run.signature
            if signature is None:
                continue
            context = wire.data_context(self._inward, run.ticket, self._ticket, signature)
            if data := wire.unseal(sealed, self._key, context):
                self._confirm(run, data.counter)
                values = np.frombuffer(data.values, np.int8)
                names = self._their_name, self._our_name
                return Block(signature, *names, data.kind, data.index, data.step, data.scale, values)
        raise BadPacket(_UNBOUND if self._offered else _FOREIGN)

    def _read_hello(self, hello: Hello, packet: bytes) -> Hello:
        if not wire.is_authentic(packet, self._key, self._inward):
            raise BadPacket(_FOREIGN)
        run = _Run(hello.ticket, hello.signature)
        self._counter = max(self._counter, min(hello.highest, MAX_COUNTER - 1))
        if hello.echo != self._ticket:
            self._offered, self._answers_left = run, _ANSWERS_PER_OFFER
            raise Unconfirmed(_UNBOUND)
        self._confirm(run, hello.counter)
        return hello

    def _confirm(self, run: _Run, counter: int) -> None:
        if not self._window.accept(counter):
            raise BadPacket(_REPEATED)
        self._confirmed, self._offered = run, None
        if counter == MAX_COUNTER:
            self._draw_ticket()

    def _packet(self, content: Data | Hello, context: bytes) -> bytes:
        self._counter = max(self._counter, content.counter)
        if self._counter == MAX_COUNTER:
            self._draw_ticket()
        return wire.encode(content, self._key, context)

    def _draw_ticket(self) -> None:
        self._ticket = self._random_bytes(TICKET_BYTES)
        self._window = Window()
        self._counter = 0
