"""Entries as the values of a block, which `docs/packets.md` gives byte by byte."""

from __future__ import annotations

import math
import struct
from collections.abc import Sequence

from d4l_ros.learning.evidence.ledger import BODY_BYTES, Entry

_ENTRY = struct.Struct(f'>BB3sB{BODY_BYTES}s')
_OUTSIDER = 255  # an author from a seed model who is not in the team; its name follows
_AGE_STEPS = 11  # to a doubling, which reaches 110 days

ENTRY_BYTES = _ENTRY.size


class Codec:
    def __init__(self, team: Sequence[str]) -> None:
        self._names = sorted(team)
        self._numbers = {name: number for number, name in enumerate(self._names)}

    def size(self, author: str) -> int:
        return ENTRY_BYTES if author in self._numbers else ENTRY_BYTES + 1 + len(author.encode())

    def encode(self, entry: Entry, now: float) -> bytes:
        age = min(255, int(_AGE_STEPS * math.log2(1 + max(0, now - entry.felt))))
        number = self._numbers.get(entry.author, _OUTSIDER)
        packed = _ENTRY.pack(number, entry.slot, entry.version.to_bytes(3, 'big'), age, entry.body)
        name = entry.author.encode()
        return packed + bytes([len(name)]) + name if number == _OUTSIDER else packed

    def decode(self, data: bytes, now: float) -> list[Entry]:
        """Raises ValueError unless all of it is well formed."""
        entries = []
        while data:
            if len(data) < ENTRY_BYTES:
                raise ValueError
            (number, slot, version, age, body), data = _ENTRY.unpack_from(data), data[ENTRY_BYTES:]
            if number < len(self._names):
                author = self._names[number]
            elif number == _OUTSIDER and data and len(data) > data[0]:
                author, data = data[1 : 1 + data[0]].decode(), data[1 + data[0] :]
            else:
                raise ValueError
            if not author.isprintable():
                raise ValueError
            entries.append(Entry(author, slot, int.from_bytes(version, 'big'), body, now + 1 - 2 ** (age / _AGE_STEPS)))
        return entries
