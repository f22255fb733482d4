"""Passes entries on to the neighbours: each to those that lack it, and first what would tell them most.

Every block acknowledges the latest blocks from its recipient, so what is lost goes again and what arrived does not.
A robot *greets* until it is answered, which tells a neighbour that it has restarted and may hold nothing.

A block's index is its number on the link. Its steps hold the highest number heard (8 bits), a bit for each of the
`WINDOW` blocks before that, and the bits of a greeting and its answer.
"""

from __future__ import annotations

from collections import OrderedDict
from dataclasses import dataclass, field

import numpy as np
from scipy.spatial.distance import cdist

from d4l_ros.learning.evidence.log import Entry, Key, Log, Subject
from d4l_ros.learning.evidence.prototypes import LOOKS, Prototypes
from d4l_ros.learning.evidence.thinning import coordinates, covering
from d4l_ros.learning.evidence.wire import Codec
from d4l_ros.values import Roster

WINDOW = 14  # blocks that one acknowledgement covers
_GREETS, _ANSWERS = 1 << 23, 1 << 22
FLIGHT = 1.0  # s; a block that has not arrived by then is lost
REPLAN = 1.0  # s; planning compares many entries, so it is not repeated for each block
PLANNED = 24  # entries; enough for the blocks until the next plan
MAX_COMPARED = 256  # prototypes on each side of a plan, which bounds its cost in any team

# A prototype's worth is its distance from the nearest that the neighbour holds. Other worths are on the same scale.
MAX_DISTANCE = 3.0
SLIP_FIRST = 1.5
FIRST_HAND, FIRST_HAND_SECONDS = 0.3, 60.0  # for what its author is just now telling that neighbour itself
PLACE, PLACE_SECONDS = 2.0, 1200.0  # for where a robot has just slipped, which stays urgent for an hour
CORRECTION = 10.0  # for an undo, a notice or a mark
URGENT = 0.6  # from this worth on, an entry goes ahead of the weights


@dataclass
class _Link:
    held: OrderedDict[Key, Entry] = field(default_factory=OrderedDict)  # there or under way, the longest unsent first
    unanswered: dict[int, tuple[float, list[Entry]]] = field(default_factory=dict)  # by block: when, and what
    sent: int = 0
    greeting: bool = True
    greeted: bool = False
    highest: int = 0  # of its blocks
    arrived: int = 0  # bit i stands for block `highest - i`
    plan: list[tuple[float, Entry]] = field(default_factory=list)
    planned_at: float = -np.inf
    planned_for: int = -1  # the log's count of changes


class Relay:
    def __init__(self, name: str, team: Roster, log: Log) -> None:
        self._team, self._log, self._codec = team, log, Codec(team.names)
        self._links = {other: _Link() for other in team.neighbours[name]}
        self._name = name

    def most_urgent(self, now: float) -> str | None:
        """The neighbour that has news to hear which should not wait."""
        worths = {
            name: sum(worth for worth, _ in plan[:4])
            for name, link in self._links.items()
            # One that has stopped answering has only its turn.
            if len(link.unanswered) < WINDOW and (plan := self._plan(name, now)) and plan[0][0] >= URGENT
        }
        return max(worths, key=worths.__getitem__, default=None)

    def write(self, neighbour: str, now: float) -> tuple[int, int, bytes]:
        """The next block's number, acknowledgement and entries."""
        link, plan, room, entries = self._links[neighbour], self._plan(neighbour, now), self._team.block_length, []
        while plan and self._codec.size(plan[0][1]) <= room:
            if (entry := self._log.entries.get(plan.pop(0)[1].key)) and self._codec.size(entry) <= room:
                entries.append(entry)
                room -= self._codec.size(entry)
        link.held.update((entry.key, entry) for entry in entries)
        number, link.sent = link.sent, (link.sent + 1) % 256
        link.unanswered[number] = now, entries
        if entries and not plan:
            link.planned_for = -1
        if not entries and link.held:
            # Repeating one entry in each idle block mends whatever the acknowledgements have got wrong.
            link.held.move_to_end(key := next(iter(link.held)))
            entries = [self._log.entries[key]] if key in self._log.entries else []
        for entry in entries:
            link.held.move_to_end(entry.key)
        if len(link.unanswered) > WINDOW:
            self._lose(link, link.unanswered.pop(next(iter(link.unanswered)))[1])
        answer = _GREETS * link.greeting | _ANSWERS * link.greeted | link.arrived << 8 | link.highest
        return number, answer, b''.join(self._codec.encode(entry, now) for entry in entries)

    def read(self, neighbour: str, number: int, answer: int, data: bytes, now: float) -> bool:
        """Merge a block's entries into the log. Returns whether it was well formed; if not, nothing changes."""
        try:
            link, entries = self._links[neighbour], self._codec.decode(data, now)
        except ValueError:
            return False
        if answer & _GREETS and not link.greeted:
            under_way = [entry for _, sent in link.unanswered.values() for entry in sent]
            link.held = OrderedDict((entry.key, entry) for entry in under_way)
            link.arrived, link.planned_for = 0, -1
        link.greeted = bool(answer & _GREETS)
        link.greeting &= not answer & _ANSWERS
        ahead = (number - link.highest) % 256
        if link.arrived and ahead > 256 - WINDOW:
            link.arrived |= 1 << 256 - ahead
        else:
            link.arrived, link.highest = (link.arrived << ahead | 1) % 2**WINDOW, number
        # Until our greeting is answered, the neighbour is acknowledging an earlier run's blocks.
        arrived = 0 if link.greeting else (answer >> 8) % 2**WINDOW
        for sent, (when, _) in list(link.unanswered.items()):
            if arrived >> (answer - sent) % 256 & 1:
                del link.unanswered[sent]
            elif now - when > FLIGHT:
                self._lose(link, link.unanswered.pop(sent)[1])
        for entry in entries:
            self._log.merge(entry)
            if entry.key in self._log.entries and _lacks(link, entry):
                link.held[entry.key] = entry
        return True

    @staticmethod
    def _lose(link: _Link, entries: list[Entry]) -> None:
        for entry in entries:
            if link.held.get(entry.key) is entry:
                del link.held[entry.key]
                link.planned_for = -1

    def _plan(self, neighbour: str, now: float) -> list[tuple[float, Entry]]:
        link = self._links[neighbour]
        if link.planned_for != self._log.changes and (now >= link.planned_at + REPLAN or not link.plan):
            for key in link.held.keys() - self._log.entries.keys():
                del link.held[key]
            lacking = [
                entry
                for entry in self._log.entries.values()
                if _lacks(link, entry) and self._codec.size(entry) <= self._team.block_length
            ]
            link.plan = self._ranked(lacking, neighbour, now) if lacking else []
            link.planned_at, link.planned_for = now, self._log.changes
        return link.plan

    def _ranked(self, lacking: list[Entry], neighbour: str, now: float) -> list[tuple[float, Entry]]:
        lacking.sort(key=lambda entry: (bool(entry.idle), -entry.felt))
        looks = [entry for entry in lacking if entry.subject in LOOKS]
        plan = [(_worth(entry, now), entry) for entry in lacking if entry.subject not in LOOKS]
        offered, theirs = Prototypes.of(looks), Prototypes.of(reversed(self._links[neighbour].held.values()))
        points, held = coordinates(offered, now), coordinates(theirs, now)
        rows = covering(points, MAX_COMPARED)
        offered, points = offered[rows], points[rows]
        told = np.isin(offered.author, [neighbour, *set(self._team.neighbours[neighbour]) - {self._name}])
        weights = np.where(told & (now - offered.felt < FIRST_HAND_SECONDS), FIRST_HAND, 1)
        weights *= np.where(offered.slippery, SLIP_FIRST, 1) * np.minimum(offered.streak / 5, 1) ** 0.5
        gaps = cdist(points, held[covering(held, MAX_COMPARED)]).min(axis=1, initial=MAX_DISTANCE)
        for _ in range(min(PLANNED, len(offered))):
            best = (weights * gaps).argmax()
            plan.append((float(weights[best] * gaps[best]), looks[rows[best]]))
            gaps = np.minimum(gaps, np.linalg.norm(points - points[best], axis=1))
            gaps[best] = -1
        return sorted(plan, key=lambda item: -item[0])[:PLANNED]


def _lacks(link: _Link, entry: Entry) -> bool:
    held = link.held.get(entry.key)
    return held is not entry and (held is None or held.rank < entry.rank)


def _worth(entry: Entry, now: float) -> float:
    if entry.subject not in (Subject.PLACE, Subject.CLEARED):
        return CORRECTION
    return PLACE / (1 + max(0, now - entry.felt) / PLACE_SECONDS + bool(entry.idle))
