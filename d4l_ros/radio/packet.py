"""The packet format, which is the same on every link. Whether to believe a packet is for `session.py`.

Numbers are big-endian, and sizes here are in bytes. A packet begins with the version and the type in four bits each,
the sender's place among the team's sorted names (1) and a counter (4). Every version keeps the first two bytes, so
that a neighbour on another one can be named.

A *block* has the type of its `Kind`. An index (1), the learning steps behind it (3), a half-precision scale (2) and up
to 64 signed values follow, sealed by AES-256-CCM with the header as associated data. The nonce is nine zeros and the
counter. The key is the HMAC-SHA-256, under the team's key, of a zero, the direction, the sender's ticket, the
recipient's and the model's signature. A *direction* is the sender's name and the recipient's, each ended by a zero.

A *hello* holds no secret, and is only authenticated. It has flags (1), the sender's ticket (6), the recipient's or
zeros (6), the highest counter accepted from the recipient (4) and the signature of the sender's model (4). Its tag is
the start of the HMAC of its length, its bytes and the direction.
"""

from __future__ import annotations

import hmac
import math
import struct
from contextlib import suppress
from dataclasses import dataclass

from cryptography.exceptions import InvalidTag
from cryptography.hazmat.primitives.ciphers.aead import AESCCM

from d4l_ros.values import Kind

VERSION = 2
TAG_BYTES = 8  # a forger needs about 2**63 tries, and each further byte is one value less
TICKET_BYTES = 6  # so that two starts all but never draw the same
MAX_VALUES = 64  # with a block's 20 bytes of overhead, Zigbee's 84
MAX_COUNTER = 2**32 - 1
NO_TICKET = bytes(TICKET_BYTES)

_HEAD, _DATA = struct.Struct('>BBI'), struct.Struct('>B3se')
_NONCE_BYTES = 13
_HELLO = struct.Struct(f'>BBIB{TICKET_BYTES}s{TICKET_BYTES}sII')
_HELLO_TYPE = 15
_ASKS, _HAS_SIGNATURE = 1, 2
_MALFORMED = 'are malformed; check what else uses this link'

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
class Sealed:
    """A block that is yet to be decrypted."""

    packet: bytes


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
    """Return the packet, bound to a `context` that does not travel. No two blocks may share context and counter."""
    if isinstance(content, Hello):
        body = _hello_body(content)
        return body + _tag(body, key, context)
    head = _HEAD.pack(16 * VERSION + content.kind, content.sender, content.counter)
    secret = _DATA.pack(content.index, content.step.to_bytes(3, 'big'), content.scale) + content.values
    return head + _cipher(key, context).encrypt(_nonce(head), secret, head)


def parse(packet: bytes) -> Sealed | Hello:
    """Read any bytes, without checking the tag, or raise `BadPacket`."""
    if not packet:
        raise BadPacket('are empty; check what else uses this link')
    version, packet_type = divmod(packet[0], 16)
    if version != VERSION:
        raise BadPacket(f'have format version {version}, not {VERSION}; install the same release on every robot')
    if packet_type == _HELLO_TYPE:
        with suppress(struct.error, ValueError):
            return _parse_hello(packet[:-TAG_BYTES])
    elif packet_type <= max(Kind) and 0 <= len(packet) - _HEAD.size - _DATA.size - TAG_BYTES <= MAX_VALUES:
        return Sealed(packet)
    raise BadPacket(_MALFORMED)


def unseal(sealed: Sealed, key: bytes, context: bytes) -> Data | None:
    """None unless it was made with this key and context."""
    head = sealed.packet[: _HEAD.size]
    try:
        secret = _cipher(key, context).decrypt(_nonce(head), sealed.packet[_HEAD.size :], head)
    except InvalidTag:
        return None
    (first, sender, counter), (index, step, scale) = _HEAD.unpack(head), _DATA.unpack_from(secret)
    if not math.isfinite(scale):
        raise BadPacket(_MALFORMED)
    return Data(sender, counter, Kind(first % 16), index, int.from_bytes(step, 'big'), scale, secret[_DATA.size :])


def claimed_sender(packet: bytes) -> int | None:
    """The sender's number, which every version of the format keeps in the second byte."""
    return packet[1] if len(packet) > 1 else None


def is_authentic(packet: bytes, key: bytes, context: bytes) -> bool:
    """Of a hello."""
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


def _cipher(key: bytes, context: bytes) -> AESCCM:
    """Each pair of runs has its own key, so counters may start again after a restart. No tag's input begins with 0."""
    return AESCCM(hmac.digest(key, b'\0' + context, 'sha256'), TAG_BYTES)


def _nonce(head: bytes) -> bytes:
    return head[2:].rjust(_NONCE_BYTES, b'\0')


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
