"""The bodies of entries, which `docs/packets.md` gives bit by bit. Any ten bytes are a valid body."""

from __future__ import annotations

import dataclasses
import struct
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from d4l_ros.learning.evidence.ledger import BODY_BYTES, NOTICE_SLOT, PROTOTYPE_SLOTS, Entry
from d4l_ros.learning.features import STATISTICS
from d4l_ros.values import Array

# Whether it is slippery, its slips, its grips, its span, and the statistics, of which the last three vary most.
_WIDTHS = np.array([1, 5, 5, 6, *[6] * (STATISTICS - 3), 5, 5, 5])
_FIELD = np.repeat(np.arange(len(_WIDTHS)), _WIDTHS)  # of each bit
_SHIFT = np.cumsum(_WIDTHS)[_FIELD] - 1 - np.arange(len(_FIELD))
_BIT_VALUES = ((_FIELD[:, None] == np.arange(len(_WIDTHS))) << _SHIFT[:, None]).astype(np.float32)
_MIDDLE = 2 ** (_WIDTHS[4:] - 1)
_UNIT = 16 / 3 / _MIDDLE
_COUNT_STEPS, _SPAN_STEPS = 4, 4  # to a doubling

_FULL_COUNT = 2.5  # labels; half a second of them in a row
MAX_COUNT = 2 ** (31 / _COUNT_STEPS) - 1
# Neither has a count. The first merely frees its slot; the second takes back what was there, which cannot wait.
VACANT, RETRACTED = bytes(BODY_BYTES), b'\x80' + bytes(BODY_BYTES - 1)


@dataclass(frozen=True, eq=False)
class Prototypes:
    """Looks of ground, each the mean of patches of one class. All arrays have one row for each."""

    statistics: Array  # (n, STATISTICS)
    slippery: Array  # bool: the class
    slips: Array  # labels, in fractions where a label's patches were shared among prototypes
    grips: Array  # the count of the other class is of recent labels only
    since: Array  # when it was first felt
    felt: Array  # and last
    author: Array  # str
    slot: Array

    @classmethod
    def of(cls, entries: Iterable[Entry]) -> Prototypes:
        """Those among the entries, in their order."""
        entries = [entry for entry in entries if entry.slot < PROTOTYPE_SLOTS]
        bodies = np.frombuffer(b''.join(entry.body for entry in entries), np.uint8).reshape(-1, BODY_BYTES)
        fields = np.unpackbits(bodies, axis=1) @ _BIT_VALUES
        felt = np.array([entry.felt for entry in entries], float)
        everything = cls(
            ((fields[:, 4:] - _MIDDLE) * _UNIT).astype(np.float32),
            fields[:, 0] > 0,
            np.exp2(fields[:, 1] / _COUNT_STEPS) - 1,
            np.exp2(fields[:, 2] / _COUNT_STEPS) - 1,
            felt - (np.exp2(fields[:, 3] / _SPAN_STEPS) - 1),
            felt,
            np.array([entry.author for entry in entries], str),
            np.array([entry.slot for entry in entries], int),
        )
        return everything[everything.count > 0]

    def bodies(self) -> list[bytes]:
        fields = np.column_stack(
            [
                self.slippery,
                np.rint(_COUNT_STEPS * np.log2(1 + np.column_stack([self.slips, self.grips]))),
                np.floor(_SPAN_STEPS * np.log2(1 + np.maximum(self.felt - self.since, 0)) + 1e-4),
                np.rint(self.statistics / _UNIT) + _MIDDLE,
            ]
        ).clip(0, 2**_WIDTHS - 1)
        return [row.tobytes() for row in np.packbits(fields.astype(int)[:, _FIELD] >> _SHIFT & 1, axis=1)]

    def __len__(self) -> int:
        return len(self.slot)

    def __getitem__(self, rows: Array | Sequence[int]) -> Prototypes:
        return Prototypes(*(getattr(self, field.name)[rows] for field in dataclasses.fields(self)))

    @property
    def count(self) -> Array:
        """The labels of its own class."""
        return np.where(self.slippery, self.slips, self.grips)

    @property
    def support(self) -> Array:
        """From 0 to 1, how far to believe each. Real ground yields labels in runs, and mistakes are scattered."""
        return np.minimum(self.count / _FULL_COUNT, 1) * self.purity

    @property
    def purity(self) -> Array:
        """1 unless the other class outnumbers its own."""
        return np.minimum(2 * self.count / np.maximum(self.slips + self.grips, 1e-6), 1) ** 2


class Notice(NamedTuple):
    """What an author says of itself."""

    undos: int = 0  # how often it has taken teaching back
    trouble: int = 0  # a `Trouble`

    @classmethod
    def of(cls, entries: Iterable[Entry]) -> dict[str, Notice]:
        return {each.author: cls(*_NOTICE.unpack(each.body)) for each in entries if each.slot == NOTICE_SLOT}

    def body(self) -> bytes:
        return _NOTICE.pack(self.undos % 2**16, self.trouble)


_NOTICE = struct.Struct(f'>HB{BODY_BYTES - 3}x')
