"""Prototypes, each what one robot felt on one look of ground within a few seconds, and how alike they are.

A body is the fields of `_WIDTHS`, highest bit first. Any nine bytes are a valid body.
"""

from __future__ import annotations

import dataclasses
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from d4l_ros.learning.evidence.log import BODY_BYTES, Entry, Subject
from d4l_ros.learning.features import STATISTICS
from d4l_ros.learning.likeness import plain_distances
from d4l_ros.values import Array

LOOKS = frozenset({Subject.GRIP, Subject.SLIP, Subject.MARKED})
MAX_STREAK = 41.0  # labels, the most that a body holds

SAME_LOOK = 0.45  # two prototypes of one ground are mostly this near, and those of two grounds that look alike seldom
SAME_KIND = 0.65  # and this near in `_COLOUR_FIRST`, whichever of the ground's textures they show
# A few seconds of skidding show a ground's colour, but not all of its textures.
_COLOUR_FIRST = np.array([0.5, 1, 0.75, *[0.22] * 8], np.float32)

# Count, streak, traction, and the statistics, of which the last three vary most.
_WIDTHS = np.array([2, 3, 4, *[6] * (STATISTICS - 3), 5, 5, 5])
_FIELD = np.repeat(np.arange(len(_WIDTHS)), _WIDTHS)  # of each bit
_SHIFT = np.cumsum(_WIDTHS)[_FIELD] - 1 - np.arange(len(_FIELD))
_BIT_VALUES = ((_FIELD[:, None] == np.arange(len(_WIDTHS))) << _SHIFT[:, None]).astype(np.float32)
_MIDDLE = 2 ** (_WIDTHS[3:] - 1)
_UNIT = 16 / 3 / _MIDDLE
_COUNTS = np.array([1.4, 2.8, 5.6, 11.2])
_STREAKS = np.array([1, 2, 3, 5, 8, 13, 23, MAX_STREAK])


@dataclass(frozen=True, eq=False)
class Prototypes:
    """All arrays have one row for each."""

    statistics: Array  # (n, STATISTICS), the mean of its patches
    count: Array  # of its labels, in fractions where a label's patches were shared among prototypes
    streak: Array  # its author's labels of this class on this kind of ground, which those of the other class wear down
    traction: Array  # from 0 to 1, the mean of its labels
    author: Array  # str
    subject: Array  # these four as in its `Entry`
    number: Array
    felt: Array
    idle: Array

    @classmethod
    def of(cls, entries: Iterable[Entry]) -> Prototypes:
        """Those among the entries, in their order."""
        looks = [entry for entry in entries if entry.subject in LOOKS]
        authors, subjects, numbers, bodies, felt, idle = zip(*looks, strict=True) if looks else [()] * 6
        packed = np.frombuffer(b''.join(bodies), np.uint8).reshape(-1, BODY_BYTES[Subject.GRIP])
        fields = np.unpackbits(packed, axis=1) @ _BIT_VALUES
        return cls(
            ((fields[:, 3:] - _MIDDLE) * _UNIT).astype(np.float32),
            _COUNTS[fields[:, 0].astype(int)],
            _STREAKS[fields[:, 1].astype(int)],
            fields[:, 2] / 15,
            np.array(authors, str),
            np.fromiter(subjects, int),
            np.array(numbers, np.int64),
            np.array(felt, float),
            np.array(idle, float),
        )

    def __len__(self) -> int:
        return len(self.number)

    def __getitem__(self, rows: Array | Sequence[int]) -> Prototypes:
        return Prototypes(*(getattr(self, field.name)[rows] for field in dataclasses.fields(self)))

    @property
    def slippery(self) -> Array:
        return self.subject != Subject.GRIP


def bodies(statistics: Array, count: Array, streak: Array, traction: Array) -> list[bytes]:
    """Counts and streaks come first and are rounded down, so that a prototype's body ranks higher as it grows."""
    fields = np.column_stack(
        [
            np.floor(np.log2(np.maximum(count, 1)) + 1e-6),
            np.searchsorted(_STREAKS, streak + 1e-6) - 1,
            np.rint(15 * traction),
            np.rint(statistics / _UNIT) + _MIDDLE,
        ]
    ).clip(0, 2**_WIDTHS - 1)
    return [row.tobytes() for row in np.packbits(fields.astype(int)[:, _FIELD] >> _SHIFT & 1, axis=1)]


def closeness(statistics: Array, others: Array, reach: float) -> Array:
    """(n, m) from 1 to 0, and one half at `reach`."""
    squares = np.square(plain_distances(statistics, others) / np.float32(reach))
    return 1 / (1 + squares * squares * squares)


def same_kind(statistics: Array, others: Array) -> Array:
    """(n, m) from 1 to 0: whether two looks may be of one ground in the same light."""
    return closeness(statistics * _COLOUR_FIRST, others * _COLOUR_FIRST, SAME_KIND)
