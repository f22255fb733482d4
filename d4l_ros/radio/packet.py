"""The packet format, which `docs/radio.md` gives byte by byte.

A packet is a body and a tag. Parsing says only that a body is well formed; whether to believe it is for `peer.py`.
"""

from __future__ import annotations

import hmac
import math
import struct
from dataclasses import dataclass

from d4l_ros.values import Kind

VERSION = 1
TAG_BYTES = 8  # a forger needs about 2**63 tries, and each further byte is one value less
TICKET_BYTES = 6  # so that two starts all but never draw the same
MAX_VALUES = 64  # with a block's 20 bytes of overhead, Zigbee's 84
MAX_COUNTER = 2**32 - 1
NO_TICKET = bytes(TICKET_BYTES)

_DATA = struct.Struct('>BBIB3se')
_HELLO = struct.Struct(f'>BBIB{TICKET_BYTES}s{TICKET_BYTES}sII')
_HELLO_TYPE = 15
_ASKS, _HAS_SIGNATURE = 1, 2

HELLO_BYTES = _HELLO.size + TAG_BYTES


class BadPacket(Exception):
    """The other end's mistake, which is routine. The text completes the sentence "Packets from X ..."."""


@dataclass(frozen=True, slots=True)
class Data:
    """A block, less what both ends already know."""

    sender: int
    counter: int
    kind: Kind
    index: int
    step: int
    scale: float
    values: bytes


@dataclass(frozen=True, slots=True)
class Hello:
    """What the recipient needs in order to write packets that the sender will accept."""

    sender: int
    counter: int
    asks: bool  # for a hello in return
    ticket: bytes  # the sender's
    echo: bytes  # the recipient's ticket as far as the sender knows, or NO_TICKET
    highest: int  # the highest counter that the sender has accepted from the recipient
    signature: int | None  # of the sender's model; None until its learner has spoken


def encode(content: Data | Hello, key: bytes, context: bytes) -> bytes:
    """Return the packet. Its tag also covers `context`, which does not travel."""
    body = _data_body(content) if isinstance(content, Data) else _hello_body(content)
    return body + _tag(body, key, context)


def parse(packet: bytes) -> Data | Hello:
    """Read any bytes, without checking the tag, or raise `BadPacket`."""
    if not packet:
        raise BadPacket('are empty; check what else uses this link')
    version, packet_type = divmod(packet[0], 16)
    if version != VERSION:
        raise BadPacket(f'have format version {version}, not {VERSION}; install the same release on every robot')
    body = packet[:-TAG_BYTES]
    try:
        return _parse_hello(body) if packet_type == _HELLO_TYPE else _parse_data(Kind(packet_type), body)
    except (struct.error, ValueError):
        raise BadPacket('are malformed; check what else uses this link') from None


def claimed_sender(packet: bytes) -> int | None:
    """The sender's number, which every version of the format keeps in the second byte."""
    return packet[1] if len(packet) > 1 else None


def is_authentic(packet: bytes, key: bytes, context: bytes) -> bool:
    return hmac.compare_digest(packet[-TAG_BYTES:], _tag(packet[:-TAG_BYTES], key, context))


def hello_context(sender: str, recipient: str) -> bytes:
    """Binds a packet to one direction between two robots."""
    return f'{sender}\0{recipient}\0'.encode()


def data_context(direction: bytes, sender_ticket: bytes, recipient_ticket: bytes, signature: int) -> bytes:
    """Binds a packet also to one run of each robot, and to the sender's model."""
    return direction + sender_ticket + recipient_ticket + signature.to_bytes(4, 'big')


def _tag(body: bytes, key: bytes, context: bytes) -> bytes:
    # The length keeps anyone from moving the border between body and context.
    return hmac.digest(key, bytes([len(body)]) + body + context, 'sha256')[:TAG_BYTES]


def _data_body(data: Data) -> bytes:
    step = data.step.to_bytes(3, 'big')
    return _DATA.pack(16 * VERSION + data.kind, data.sender, data.counter, data.index, step, data.scale) + data.values


def _parse_data(kind: Kind, body: bytes) -> Data:
    _, sender, counter, index, step, scale = _DATA.unpack_from(body)
    values = body[_DATA.size :]
    if len(values) > MAX_VALUES or not math.isfinite(scale):
        raise ValueError
    return Data(sender, counter, kind, index, int.from_bytes(step, 'big'), scale, values)


def _hello_body(hello: Hello) -> bytes:
    first = 16 * VERSION + _HELLO_TYPE
    flags = _ASKS * hello.asks + _HAS_SIGNATURE * (hello.signature is not None)
    signature = hello.signature or 0
    return _HELLO.pack(first, hello.sender, hello.counter, flags, hello.ticket, hello.echo, hello.highest, signature)


def _parse_hello(body: bytes) -> Hello:
    _, sender, counter, flags, ticket, echo, highest, signature = _HELLO.unpack(body)
    if flags & ~(_ASKS | _HAS_SIGNATURE) or (signature and not flags & _HAS_SIGNATURE):
        raise ValueError
    return Hello(
        sender, counter, bool(flags & _ASKS), ticket, echo, highest, signature if flags & _HAS_SIGNATURE else None
    )
