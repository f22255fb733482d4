"""Turns one robot's labels into prototypes: an online k-means of each class, which starts afresh every few seconds."""

from __future__ import annotations

import zlib
from collections import deque
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from d4l_ros.learning.evidence.log import PAGE, Log, Subject
from d4l_ros.learning.evidence.prototypes import MAX_STREAK, Prototypes, bodies, same_kind
from d4l_ros.learning.likeness import plain_distances
from d4l_ros.values import Array

SPAN = 5.0  # s for which a prototype takes in labels; an undo may take this much more than it was asked to
REACH = 0.9  # nine in ten of a ground's patches lie this near to one of its prototypes
FOUNDING_SHARE = 0.1  # of a label's patches must be out of reach; about so many show its spot from afar
RECENT_LABELS = 200  # a minute's turning, over which a streak is counted
# What a label leaves of a streak of the other class on its kind of ground. Slips that spill over borders must not add
# up, and ground that slips on half of the turns must not pass for firm.
WEAR = {Subject.GRIP: 0.5, Subject.SLIP: 0.9}


class _Label(NamedTuple):
    statistics: Array
    subject: Subject
    time: float


@dataclass
class _Open:
    subject: Subject
    since: float
    statistics: Array
    count: float = 0.0
    traction: float = 0.0
    felt: float = 0.0
    number: int | None = None
    body: bytes = b''  # as last written


class OwnPrototypes:
    def __init__(self, name: str, log: Log) -> None:
        self._name, self._log = name, log
        self._open: list[_Open] = []
        self._recent: deque[_Label] = deque(maxlen=RECENT_LABELS)
        self._unpublished = False

    def add(self, statistics: Array, traction: float, now: float, *, slip: bool) -> None:
        """Take the patches (n, STATISTICS) of one label."""
        if self._open and now > self._open[0].since + SPAN:
            self.publish()
            self._open = [each for each in self._open if now <= each.since + SPAN]
        subject = Subject.SLIP if slip else Subject.GRIP
        self._recent.append(_Label(statistics, subject, now))
        self._unpublished = True
        alike = [each for each in self._open if each.subject == subject]
        if (founder := _founder(statistics, _distances(statistics, alike))) is not None:
            alike.append(_Open(subject, now, founder))
            self._open.append(alike[-1])
        distances = _distances(statistics, alike)
        nearest = np.where(distances.min(axis=1) < 1.5 * REACH, distances.argmin(axis=1), -1)  # strays would drag it
        for row in np.unique(nearest[nearest >= 0]).tolist():
            one, members = alike[row], statistics[nearest == row]
            share = len(members) / len(statistics)
            one.count, one.felt = one.count + share, now
            one.statistics = one.statistics + share / one.count * (members.mean(axis=0) - one.statistics)
            one.traction += share / one.count * (traction - one.traction)

    def publish(self) -> None:
        """Write those that have a label's worth of patches, and again whenever their count or streak steps up."""
        ripe = [each for each in self._open if each.count > 0.999] if self._unpublished else []
        self._unpublished = False
        if not ripe:
            return
        statistics, count, traction = map(
            np.array, zip(*((e.statistics, e.count, e.traction) for e in ripe), strict=True)
        )
        streaks = np.maximum(self._streaks(statistics, np.array([each.subject for each in ripe])), 1)
        for one, body in zip(ripe, bodies(statistics, count, streaks, traction), strict=True):
            if not one.body or body[0] >> 3 > one.body[0] >> 3:
                one.body, one.number = body, self._log.write(self._name, one.subject, body, one.felt, one.number)

    def add_marked(self, page: int, statistics: Array, traction: float, now: float) -> None:
        """Take patches of the ground under the mark of that page. Only a look that is new for it is written."""
        known = Prototypes.of(entry for entry in self._log.of(Subject.MARKED) if entry.number // PAGE == page)
        if (founder := _founder(statistics, plain_distances(statistics, known.statistics))) is not None:
            (body,) = bodies(founder[None], *np.array([[MAX_STREAK], [MAX_STREAK], [traction]]))
            self._log.write(self._name, Subject.MARKED, body, now, page * PAGE + zlib.crc32(body) % PAGE)

    def forget(self, since: float) -> None:
        """What is written is for the log to take back."""
        self._open = []
        self._recent = deque((label for label in self._recent if label.time <= since), RECENT_LABELS)

    def _streaks(self, statistics: Array, subjects: Array) -> Array:
        patches, classes, _ = zip(*reversed(self._recent), strict=True)
        starts = np.cumsum([0, *map(len, patches[:-1])])
        # A label counts whole or not at all, or a long skid on other ground would add up by its faint likeness.
        shown = np.maximum.reduceat(same_kind(statistics, np.concatenate(patches)), starts, axis=1) > 0.5
        agrees, wear = subjects[:, None] == np.array(classes), np.array([[WEAR[each]] for each in subjects])
        return (shown * agrees * wear ** np.cumsum(shown * ~agrees, axis=1)).sum(axis=1)


def _distances(statistics: Array, prototypes: list[_Open]) -> Array:
    return plain_distances(statistics, np.reshape([each.statistics for each in prototypes], (-1, statistics.shape[1])))


def _founder(statistics: Array, distances: Array) -> Array | None:
    """The most central of the patches that are out of every prototype's reach, if there are enough of them."""
    far = statistics[distances.min(axis=1, initial=np.inf) > REACH]
    return far[plain_distances(far, far).sum(axis=1).argmin()] if len(far) >= FOUNDING_SHARE * len(statistics) else None
