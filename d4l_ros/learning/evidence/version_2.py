"""Migrates the evidence of a version 2 file, which kept each robot's entries in 256 slots. Never retune this."""

from __future__ import annotations

import zlib
from collections.abc import Mapping

import numpy as np

from d4l_ros.learning.evidence import log
from d4l_ros.learning.evidence.log import PAGE, Entry, Subject
from d4l_ros.values import Array
from d4l_ros.values.arrays import checked

_FIRST_PLACE, _NOTICE = 128, 255  # slots; prototypes come before the places
_WIDTHS = (6,) * 8 + (5,) * 3  # of the statistics, which are a body's last 63 bits in both versions
_IMPORTANCE = np.array([0.7, 1, 0.7, 1, 1, 0.7, 0.7, 0.7, 0.2, 0.2, 0.4])
_STREAKS = (2, 3, 5, 8, 13, 23, 41)
_MIN_SUPPORT = 0.25  # below it, version 2 did not believe a prototype


def evidence_from_v2(arrays: Mapping[str, Array], saved: float) -> dict[str, Array]:
    """`saved` is in seconds since 1970, or 0. Whom the file distrusted is found again from the entries."""
    names = log.checked_names(arrays, 'authors')
    authors = checked(arrays, 'author', (None,), np.int64, limits=(0, len(names) - 1))
    slots = checked(arrays, 'slot', authors.shape, np.int64, limits=(0, _NOTICE))
    bodies = checked(arrays, 'body', (len(authors), 10), np.uint8, limits=(0, 255))
    ages = checked(arrays, 'age', authors.shape, float, limits=(0, log.MAX_AGE))
    entries = []
    for author, name in enumerate(names):
        rows = np.flatnonzero(authors == author)[: _NOTICE + 1]
        rows = rows[np.argsort(-ages[rows], kind='stable')]
        first = zlib.crc32(bodies[rows].tobytes()) // PAGE * PAGE  # another for each day's file
        olds = [int.from_bytes(body.tobytes(), 'big') for body in bodies[rows]]
        looks = iter(_prototypes([old for old, slot in zip(olds, slots[rows], strict=True) if slot < _FIRST_PLACE]))
        for number, (row, old) in enumerate(zip(rows, olds, strict=True), first):
            is_place = _FIRST_PLACE <= slots[row] < _NOTICE and 0 < old >> 68 < 2048
            new = next(looks) if slots[row] < _FIRST_PLACE else is_place and (Subject.PLACE, old.to_bytes(11, 'big'))
            if new:
                entries.append(Entry(name, new[0], number, new[1], -float(ages[row])))
    return log.to_arrays(entries, 0.0) | {'holder': np.array(['']), 'saved': np.array(saved, float)}


def _prototypes(olds: list[int]) -> list[tuple[Subject, bytes] | None]:
    """One author's. A streak is the labels of its class around it, as far as the other class had not worn them."""
    slippery = np.array([old >> 79 for old in olds], bool)
    slips, grips = (np.exp2(np.array([old >> shift & 31 for old in olds]) / 4) - 1 for shift in (74, 69))
    count = np.where(slippery, slips, grips)
    purity = np.minimum(2 * count / np.maximum(slips + grips, 1e-6), 1) ** 2
    shifts = (63 - np.cumsum(_WIDTHS)).tolist()
    fields = [
        [(old >> shift) % 2**width / 2**width for shift, width in zip(shifts, _WIDTHS, strict=True)] for old in olds
    ]
    points = np.reshape(fields, (-1, len(_WIDTHS))) * 32 / 3 * _IMPORTANCE
    near = 1 / (1 + (np.linalg.norm(points[:, None] - points, axis=2) / 1.5) ** 6)
    streaks = np.searchsorted(_STREAKS, (near * (slippery[:, None] == slippery)) @ (count * purity), 'right')
    sizes = np.log2(np.maximum(count * purity, 1)).clip(0, 3).astype(int)
    heads = (sizes << 7 | streaks << 4 | np.where(slippery, 6, 15)).tolist()  # a traction of 0.4 or 1
    believed = np.minimum(count / 2.5, 1) * purity >= _MIN_SUPPORT
    return [
        (Subject(old >> 79), (head << 63 | old % 2**63).to_bytes(9, 'big')) if kept else None
        for old, head, kept in zip(olds, heads, believed, strict=True)
    ]
