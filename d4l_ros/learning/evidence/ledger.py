"""Entries that only their author changes, so that they merge in any order and may be heard any number of times.

The ledger does not read the bodies. Times are seconds on its holder's steady clock; only ages leave a robot.
"""

from __future__ import annotations

from collections.abc import Collection, Iterable, Mapping
from typing import NamedTuple

import numpy as np

from d4l_ros.errors import InputError
from d4l_ros.values import Array
from d4l_ros.values.arrays import checked

BODY_BYTES = 10
PROTOTYPE_SLOTS = 128  # the first so many
NOTICE_SLOT = 255
PLACE_SLOTS = range(PROTOTYPE_SLOTS, NOTICE_SLOT)
MAX_VERSION = 2**24 - 1
MAX_AGE = 1e9  # s
MAX_AUTHORS = 512  # a team of the largest size, and more than as many again from its seed
MAX_NAME = 255

Key = tuple[str, int]


class Entry(NamedTuple):
    author: str
    slot: int
    version: int
    body: bytes
    felt: float  # when its author last felt it

    @property
    def key(self) -> Key:
        return self.author, self.slot

    @property
    def rank(self) -> tuple[int, bytes]:
        """Of two entries in one slot the higher stays. The body breaks ties, which a restart can cause."""
        return self.version, self.body


class Ledger:
    def __init__(self, team: Collection[str] = ()) -> None:
        """There is always room for the `team`."""
        self.entries: dict[Key, Entry] = {}
        self.changes = 0
        self._authors = set(team)

    def merge(self, entry: Entry) -> bool:
        """Returns whether it was news."""
        if entry.author not in self._authors and len(self._authors) >= MAX_AUTHORS:
            return False
        held = self.entries.get(entry.key)
        # Ages are rounded down on the radio and stand still in a file, so the oldest estimate is the best.
        if held is None or (entry.rank, -entry.felt) > (held.rank, -held.felt):
            self._authors.add(entry.author)
            self.entries[entry.key] = entry
        news = held is None or entry.rank > held.rank
        self.changes += news
        return news

    def write(self, author: str, slot: int, body: bytes, felt: float) -> None:
        """As the author."""
        held = self.entries.get((author, slot))
        self.merge(Entry(author, slot, min(held.version + 1, MAX_VERSION) if held else 0, body, felt))


def to_arrays(entries: Iterable[Entry], now: float) -> dict[str, Array]:
    entries = sorted(entries)
    numbers = {author: number for number, author in enumerate(sorted({entry.author for entry in entries}))}
    return {
        'authors': np.array(list(numbers), str),
        'author': np.array([numbers[entry.author] for entry in entries], np.int64),
        'slot': np.array([entry.slot for entry in entries], np.int64),
        'version': np.array([entry.version for entry in entries], np.int64),
        'body': np.frombuffer(b''.join(entry.body for entry in entries), np.uint8).reshape(-1, BODY_BYTES),
        'age': np.clip([now - entry.felt for entry in entries], 0, MAX_AGE),
    }


def from_arrays(arrays: Mapping[str, Array]) -> list[Entry]:
    """On a clock that reads 0."""
    authors = checked_names(arrays, 'authors')
    numbers = checked(arrays, 'author', (None,), np.int64, limits=(0, len(authors) - 1))
    count = len(numbers)
    if count > len(authors) * (NOTICE_SLOT + 1):
        raise InputError('it holds more evidence than its robots can have given')
    rows = zip(
        numbers.tolist(),
        checked(arrays, 'slot', (count,), np.int64, limits=(0, NOTICE_SLOT)).tolist(),
        checked(arrays, 'version', (count,), np.int64, limits=(0, MAX_VERSION)).tolist(),
        checked(arrays, 'body', (count, BODY_BYTES), np.uint8, limits=(0, 255)),
        checked(arrays, 'age', (count,), np.float64, limits=(0, MAX_AGE)).tolist(),
        strict=True,
    )
    ledger = Ledger()
    for number, slot, version, body, age in rows:
        ledger.merge(Entry(authors[number], slot, version, body.tobytes(), -age))
    return list(ledger.entries.values())


def checked_names(arrays: Mapping[str, Array], name: str) -> list[str]:
    names: list[str] = checked(arrays, name, (None,), str).tolist()
    if len(names) > MAX_AUTHORS or not all(len(each) <= MAX_NAME and each.isprintable() for each in names):
        raise InputError(f'its {name!r} are not the names of up to {MAX_AUTHORS} robots')
    return names
