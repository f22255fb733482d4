"""The team's log: entries that merge in any order, and may be heard any number of times.

Each run of a robot numbers its entries upwards from a random start, so no restart, lost disk or twin writes over
another's entry. Times are seconds on the holder's steady clock, which stands still while the robot is off.
"""

from __future__ import annotations

import math
import zlib
from collections.abc import Collection, Iterable, Mapping
from enum import IntEnum
from typing import NamedTuple

import numpy as np

from d4l_ros.errors import InputError
from d4l_ros.values import Array
from d4l_ros.values.arrays import checked

PAGE = 4096  # numbers; an hour's driving fills one, and the entries of one page are of one run
MAX_NUMBER = 2**32 - 1
MAX_AGE = 1e9  # s
MAX_AUTHORS = 512  # a team of the largest size, and more than as many again from its seed
MAX_NAME = 255
MAX_MARK_BYTES = 36  # what fits the smallest packet
ERASED = b'\xff' * MAX_MARK_BYTES  # the body of a mark that was taken back, which outranks any other


class Subject(IntEnum):
    GRIP = 0  # a prototype of ground that gripped
    SLIP = 1  # of ground that slipped
    MARKED = 2  # of ground under a mark, on the mark's page
    PLACE = 3  # where a robot slipped
    CLEARED = 4  # the number of a place of its own where it has since gripped
    UNDO = 5  # takes back what the author felt, from the entry's own number to that in its body
    NOTICE = 6  # the author's `Trouble`
    MARK = 7  # a place that a person declares slippery


BODY_BYTES = dict(zip(Subject, (9, 9, 9, 11, 4, 4, 1), strict=False))  # a mark has any length
FELT = frozenset({Subject.GRIP, Subject.SLIP, Subject.PLACE, Subject.CLEARED})
ON_SITE = frozenset({Subject.PLACE, Subject.CLEARED, Subject.MARK})

Key = tuple[str, Subject, int]


class Entry(NamedTuple):
    author: str
    subject: Subject
    number: int
    body: bytes
    felt: float  # when it was written, leaving out `idle`
    idle: float = 0.0  # s that it has lain in files, by the calendar; infinite if unknown. Above 0 its order is unsure

    @property
    def key(self) -> Key:
        return self.author, self.subject, self.number

    @property
    def rank(self) -> tuple[bytes, bool]:
        """Of two copies the higher stays. A body that is revised begins with what grows."""
        return self.body, not self.idle


class Log:
    def __init__(self, team: Collection[str] = (), entries: Iterable[Entry] = ()) -> None:
        """There is always room for the `team`."""
        self.entries: dict[Key, Entry] = {}
        self.changes = 0
        self.salt = b''  # whatever tells this run from any other, for its first number
        self.undone: list[Entry] = []  # what undos have removed, until the caller clears it
        self.crowded: set[str] = set()  # the authors that have lost places for want of room
        self._authors = set(team)
        self._undos: dict[tuple[str, int], dict[int, int]] = {}  # by author and page: last numbers by first
        self._erased: set[int] = set()  # the pages of marks
        self._next = 0
        for entry in entries:
            self.merge(entry)

    def merge(self, entry: Entry) -> bool:
        """Returns whether it was news."""
        held = self.entries.get(entry.key)
        crowded = entry.author not in self._authors and len(self._authors) >= MAX_AUTHORS
        if crowded or (held and held.rank >= entry.rank) or self._is_undone(*entry.key):
            return False
        self._authors.add(entry.author)
        self.entries[entry.key] = entry
        self.changes += 1
        if entry.subject == Subject.UNDO:
            self._undos.setdefault((entry.author, entry.number // PAGE), {})[entry.number] = number_in(entry.body)
        elif entry.body == ERASED:
            self._erased.add(entry.number // PAGE)
        else:
            return True
        self.undone += [self.entries.pop(key) for key in list(self.entries) if self._is_undone(*key)]
        return True

    def write(self, author: str, subject: Subject, body: bytes, now: float, number: int | None = None) -> int:
        """As the author: a new entry, or with its `number` a revision. Returns the number."""
        if number is None:
            if not self._next or self._is_undone(author, Subject.SLIP, self._next):
                self._next = self.free_page(bytes([subject]) + body)
            number, self._next = self._next, (self._next + 1) % (MAX_NUMBER + 1)
        self.merge(Entry(author, subject, number, body, now))
        return number

    def free_page(self, content: bytes) -> int:
        """The first number of a random page that is not in use."""
        used = {number // PAGE + ahead for *_, number in self.entries for ahead in (-1, 0, 1)} | {0}
        drawn = zlib.crc32(self.salt + content)
        while drawn // PAGE in used:
            drawn = zlib.crc32(content, drawn + 1)
        return drawn // PAGE * PAGE

    def undo(self, author: str, since: float, now: float) -> None:
        """Take back what the author felt after then, with whatever others hold between or after those numbers."""
        pages: dict[int, list[Entry]] = {}
        for entry in self.entries.values():
            if entry.author == author and entry.subject in FELT:
                pages.setdefault(entry.number // PAGE, []).append(entry)
        for page, entries in pages.items():
            end = self._next if self._next // PAGE == page else (page + 1) * PAGE
            kept = np.sort([page * PAGE - 1, end, *(entry.number for entry in entries if entry.felt <= since)])
            gaps = np.searchsorted(kept[:-1], [entry.number for entry in entries if entry.felt > since])
            for gap in np.unique(gaps).tolist():
                self.write(author, Subject.UNDO, number_body(int(kept[gap]) - 1), now, int(kept[gap - 1]) + 1)

    def redate(self, entries: Iterable[Entry]) -> None:
        """Replace entries by copies with another `idle`."""
        self.entries.update({entry.key: entry for entry in entries})
        self.changes += 1

    def drop(self, entries: Iterable[Entry]) -> None:
        """To make room."""
        for entry in entries:
            del self.entries[entry.key]
            self.changes += 1

    def of(self, *subjects: Subject) -> list[Entry]:
        return [entry for entry in self.entries.values() if entry.subject in subjects]

    def _is_undone(self, author: str, subject: Subject, number: int) -> bool:
        if subject == Subject.MARKED:
            return number // PAGE in self._erased
        undos = self._undos.get((author, number // PAGE)) if subject in FELT else None
        return bool(undos and any(first <= number <= last for first, last in undos.items()))


def number_body(number: int) -> bytes:
    return number.to_bytes(4, 'big')


def number_in(body: bytes) -> int:
    return int.from_bytes(body, 'big')


def fits(subject: Subject, body: bytes) -> bool:
    if subject == Subject.MARK:
        return 0 < len(body) <= MAX_MARK_BYTES
    return len(body) == BODY_BYTES[subject]


def to_arrays(entries: Iterable[Entry], now: float) -> dict[str, Array]:
    entries = sorted(entries)
    rows = {author: row for row, author in enumerate(sorted({entry.author for entry in entries}))}
    return {
        'authors': np.array(list(rows), str),
        'author': np.array([rows[entry.author] for entry in entries], np.int64),
        'subject': np.array([entry.subject for entry in entries], np.uint8),
        'number': np.array([entry.number for entry in entries], np.int64),
        'length': np.array([len(entry.body) for entry in entries], np.uint8),
        'bodies': np.frombuffer(b''.join(entry.body for entry in entries), np.uint8),
        'age': np.clip([now - entry.felt for entry in entries], 0, MAX_AGE),
        'idle': np.array([entry.idle for entry in entries], float),
    }


def from_arrays(arrays: Mapping[str, Array]) -> list[Entry]:
    """On a clock that reads 0."""
    names = checked_names(arrays, 'authors')
    authors = [names[row] for row in checked(arrays, 'author', (None,), np.int64, limits=(0, len(names) - 1)).tolist()]
    shape = (len(authors),)
    subjects = map(Subject, checked(arrays, 'subject', shape, np.uint8, limits=(0, max(Subject))).tolist())
    lengths = checked(arrays, 'length', shape, np.uint8).astype(int)
    data = checked(arrays, 'bodies', (int(lengths.sum()),), np.uint8, limits=(0, 255)).tobytes()
    entries = list(
        map(
            Entry,
            authors,
            subjects,
            checked(arrays, 'number', shape, np.int64, limits=(0, MAX_NUMBER)).tolist(),
            (data[end - length : end] for end, length in zip(lengths.cumsum().tolist(), lengths.tolist(), strict=True)),
            (-checked(arrays, 'age', shape, np.float64, limits=(0, MAX_AGE))).tolist(),
            checked(arrays, 'idle', shape, np.float64, limits=(0, math.inf)).tolist(),
        )
    )
    if not all(fits(entry.subject, entry.body) for entry in entries):
        raise InputError("its 'length' does not fit its entries")
    return entries


def checked_names(arrays: Mapping[str, Array], name: str) -> list[str]:
    names: list[str] = checked(arrays, name, (None,), str).tolist()
    if len(names) > MAX_AUTHORS or not all(len(each) <= MAX_NAME and each.isprintable() for each in names):
        raise InputError(f'its {name!r} are not the names of up to {MAX_AUTHORS} robots')
    return names
