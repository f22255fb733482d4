"""The bodies of the entries that say "I slipped here".

A body is a revision (8 bits) and then the fields of a `Place`. All but the datum count from the middle of their range.
"""

from __future__ import annotations

import zlib
from typing import NamedTuple

from d4l_ros.learning.evidence.log import BODY_BYTES, Subject

EARTH = 1  # the datum of longitudes and latitudes
_WIDTHS = (12, 28, 28, 6, 6)
_STEP = 0.125  # m, of the way to the other end


def datum_of(site: str, frame: str) -> int:
    """A localisation's `map` means nothing at another site."""
    return 2 + zlib.crc32(f'{site}\n{frame}'.encode()) % 2046


class Place(NamedTuple):
    """A short, straight stretch of a robot's track."""

    datum: int
    x: float  # of one end: degrees of longitude and latitude on EARTH, and otherwise metres
    y: float
    dx: float  # m to the other end, within ±3.8; east and north on EARTH
    dy: float

    @classmethod
    def of(cls, body: bytes) -> Place:
        """Any body is a place. Its first byte counts its revisions."""
        number = int.from_bytes(body[1:], 'big')
        fields: list[int] = []
        for width in reversed(_WIDTHS):
            number, field = divmod(number, 2**width)
            fields.insert(0, field)
        parts = zip(fields[1:], _WIDTHS[1:], _units(fields[0]), strict=True)
        return cls(fields[0], *((field - 2 ** (width - 1)) * unit for field, width, unit in parts))

    def body(self, revision: int = 0) -> bytes:
        number = min(revision, 255) << _WIDTHS[0] | self.datum
        for value, width, unit in zip(self[1:], _WIDTHS[1:], _units(self.datum), strict=True):
            number = number << width | min(max(round(value / unit) + 2 ** (width - 1), 0), 2**width - 1)
        return number.to_bytes(BODY_BYTES[Subject.PLACE], 'big')


def _units(datum: int) -> tuple[float, ...]:
    return (360 / 2**28, 180 / 2**28, _STEP, _STEP) if datum == EARTH else (0.1, 0.1, _STEP, _STEP)
