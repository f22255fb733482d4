"""Bounds the log and the work on it, by leaving out what a newer entry says as well."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable

import numpy as np

from d4l_ros.learning.evidence.log import Entry, Log, Subject, number_in
from d4l_ros.learning.evidence.places import EARTH, Place
from d4l_ros.learning.evidence.prototypes import LOOKS, Prototypes
from d4l_ros.learning.likeness import IMPORTANCE
from d4l_ros.values import Array
from d4l_ros.values.kernels import kernel

# Of one author's entries. Undos and marks are all kept.
ROOM = {**dict.fromkeys(LOOKS, 160), Subject.PLACE: 640, Subject.CLEARED: 640, Subject.NOTICE: 5}
# In distances between looks. Prototypes are thus kept at all ages, so that an undo finds older ones behind it.
PER_DOUBLING = 0.2  # of an age, and of a streak
SAME_PLACE = 0.4  # m
_DEGREE = 111_000.0  # m


def thin(log: Log) -> None:
    """Whatever has outgrown its room is cut to four fifths of that."""
    groups: dict[tuple[str, Subject], list[Entry]] = defaultdict(list)
    for entry in log.entries.values():
        groups[entry.author, entry.subject].append(entry)
    for (author, subject), entries in list(groups.items()):
        if len(entries) > ROOM.get(subject, np.inf):
            entries.sort(key=lambda entry: (-entry.felt, entry))
            most, rows = ROOM[subject] * 4 // 5, np.arange(len(entries))
            if subject in LOOKS:
                rows = covering(coordinates(Prototypes.of(entries), entries[0].felt), most)
            elif subject == Subject.PLACE:
                rows, cleared = _distinct_places(entries, groups[author, Subject.CLEARED])
                log.crowded |= {author} if len(rows) > most else set()
                rows = np.concatenate([rows, cleared])
            log.drop(entries[row] for row in np.setdiff1d(np.arange(len(entries)), rows[:most]))


def coordinates(prototypes: Prototypes, now: float) -> Array:
    """(n, k) points that lie near each other if they say the same: of look, class, age and streak."""
    age, streak = np.log2(10 + np.maximum(now - prototypes.felt, 0)), np.log2(prototypes.streak)
    columns = prototypes.statistics * IMPORTANCE, 3 * prototypes.slippery, PER_DOUBLING * age, PER_DOUBLING * streak
    return np.column_stack(columns).astype(np.float32)


def covering(points: Array, most: int) -> Array:
    """The rows of at most so many points, such that each of the others lies near one of them that comes before it."""
    rows, radius = np.arange(len(points)), 0.1
    while len(rows) > most:
        rows, radius = _leaders(np.ascontiguousarray(points, np.float32), radius, most + 1), 1.15 * radius
    return rows


def _distinct_places(places: list[Entry], cleared: Iterable[Entry]) -> tuple[Array, Array]:
    """Their rows without repeats, as laps of one patch must not crowd out others; and the rows that are cleared."""
    gone = np.isin([entry.number for entry in places], [number_in(entry.body) for entry in cleared])
    points = np.array([Place.of(entry.body) for entry in places])[~gone]
    points[:, 1:3] -= points[:1, 1:3]  # for the precision of float32
    points[points[:, 0] == EARTH, 1:3] *= _DEGREE
    distinct = np.flatnonzero(~gone)[_leaders(points.astype(np.float32), SAME_PLACE, len(points))]
    return distinct, np.flatnonzero(gone)


@kernel
def _leaders(points: Array, radius: float, most: int) -> Array:
    rows, count = np.empty(most, np.int64), 0
    for row in range(len(points)):
        covered = False
        for leader in rows[:count]:
            square = 0.0
            for axis in range(points.shape[1]):
                square += (points[row, axis] - points[leader, axis]) ** 2
            if square < radius * radius:
                covered = True
                break
        if not covered:
            rows[count], count = row, count + 1
            if count == most:
                break
    return rows[:count]
