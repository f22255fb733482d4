"""Entries as the values of a block.

In bits, an entry is its author's place among the team's sorted names (8), its `Subject` (3), how long it has lain in
files (3), its age a as 2^(a/40) - 1 seconds (10), its number (32) and its body. An outsider's name comes before the
body. That name and the body of a mark each follow a length byte.
"""

from __future__ import annotations

import bisect
import math
import struct
from collections.abc import Sequence

from d4l_ros.learning.evidence.log import BODY_BYTES, Entry, Subject, fits

_HEAD = struct.Struct('>BHI')  # author; subject, idle time and age; number
_OUTSIDER = 255  # an author from a seed model who is not in the team; its name follows
_AGE_STEPS, _MAX_AGE = 40, 1023  # to a doubling, which reaches a year and a half
_IDLE = (0.0, 60.0, 300.0, 1800.0, 3600.0, 7200.0, 14400.0, math.inf)  # s


class Codec:
    """Only ages leave a robot. Rounding never makes a grip younger, nor anything else older."""

    def __init__(self, team: Sequence[str]) -> None:
        self._names = sorted(team)
        self._numbers = {name: number for number, name in enumerate(self._names)}

    def size(self, entry: Entry) -> int:
        name = 0 if entry.author in self._numbers else 1 + len(entry.author.encode())
        return _HEAD.size + name + (entry.subject == Subject.MARK) + len(entry.body)

    def encode(self, entry: Entry, now: float) -> bytes:
        rounded = math.ceil if entry.subject == Subject.GRIP else math.floor
        age = min(rounded(_AGE_STEPS * math.log2(1 + max(0, now - entry.felt))), _MAX_AGE)
        author = self._numbers.get(entry.author, _OUTSIDER)
        head = _HEAD.pack(author, entry.subject << 13 | bisect.bisect_left(_IDLE, entry.idle) << 10 | age, entry.number)
        name = _counted(entry.author.encode()) if author == _OUTSIDER else b''
        return head + name + (_counted(entry.body) if entry.subject == Subject.MARK else entry.body)

    def decode(self, data: bytes, now: float) -> list[Entry]:
        """Raises ValueError unless all of it is well formed."""
        entries = []
        while data:
            head, data = _split(data, _HEAD.size)
            author, bits, number = _HEAD.unpack(head)
            if author == _OUTSIDER:
                name, data = _split(data)
            elif author >= len(self._names):
                raise ValueError
            subject = Subject(bits >> 13)
            body, data = _split(data, BODY_BYTES.get(subject))
            felt = now + 1 - 2 ** ((bits & _MAX_AGE) / _AGE_STEPS)
            author = name.decode() if author == _OUTSIDER else self._names[author]
            if not (author.isprintable() and fits(subject, body)):
                raise ValueError
            entries.append(Entry(author, subject, number, body, felt, _IDLE[bits >> 10 & 7]))
        return entries


def _counted(data: bytes) -> bytes:
    return bytes([len(data)]) + data


def _split(data: bytes, length: int | None = None) -> tuple[bytes, bytes]:
    """So many bytes, or as many as the first says, and the rest."""
    if length is None and data:
        length, data = data[0], data[1:]
    if length is None or len(data) < length:
        raise ValueError
    return data[:length], data[length:]
