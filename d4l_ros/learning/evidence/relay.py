"""Passes entries on to the neighbours: each to those that lack it, and first what would tell them most.

Every block acknowledges the latest blocks from its recipient, so what is lost goes again and what arrived does not.
A robot *greets* until it is answered, which tells a neighbour that it has restarted and may hold nothing.
"""

from __future__ import annotations

from collections import OrderedDict
from dataclasses import dataclass, field

import numpy as np

from d4l_ros.learning.evidence.ledger import NOTICE_SLOT, PLACE_SLOTS, Entry, Key, Ledger
from d4l_ros.learning.evidence.prototypes import RETRACTED, Prototypes
from d4l_ros.learning.evidence.wire import ENTRY_BYTES, Codec
from d4l_ros.learning.likeness import plain_distances
from d4l_ros.values import Array, Roster

WINDOW = 14  # blocks that one acknowledgement covers
_GREETS, _ANSWERS = 1 << 23, 1 << 22
FLIGHT = 1.0  # s; a block that has not arrived by then is lost
REPLAN = 1.0  # s; planning compares many entries, so it is not repeated for each block
PLANNED = 24  # entries; enough for the blocks until the next plan
MAX_COMPARED = 384  # entries on each side of a plan, which bounds its cost in any team

# An entry's worth is its distance from the nearest of its class that the neighbour holds, adjusted as follows.
MAX_DISTANCE = 3.0
SLIP_FIRST = 1.5
FIRST_HAND = 0.3  # for what its author is just now telling that neighbour itself
FIRST_HAND_SECONDS = 60.0  # by then it has told it, or cannot
OVERDUE_SECONDS = 600.0  # a rewritten entry gains 1 for each so many by which the neighbour's copy is behind
YOUNG, GROWTH = 20.0, 0.5  # s; and what a slippery prototype of that age gains with each label
PLACE, PLACE_SECONDS = 2.0, 1200.0  # for where a robot has just slipped, which stays urgent for an hour
CORRECTION = 10.0  # for a notice or a retraction
URGENT = 0.5  # from this worth on, an entry goes ahead of the weights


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
    planned_for: int = -1  # the ledger's count of changes


class Relay:
    def __init__(self, name: str, team: Roster, ledger: Ledger) -> None:
        self._team, self._ledger, self._codec = team, ledger, Codec(team.names)
        self._links = {other: _Link() for other in team.neighbours[name]}
        self._name = name

    def most_urgent(self, now: float) -> str | None:
        """The neighbour that has news to hear which should not wait."""
        worths = {
            name: sum(worth for worth, _ in plan[: self._team.block_length // ENTRY_BYTES])
            for name, link in self._links.items()
            # One that has stopped answering has only its turn.
            if len(link.unanswered) < WINDOW and (plan := self._plan(name, now)) and plan[0][0] >= URGENT
        }
        return max(worths, key=worths.__getitem__, default=None)

    def write(self, neighbour: str, now: float) -> tuple[int, int, bytes]:
        """The next block's number, acknowledgement and entries."""
        link, plan, room, entries = self._links[neighbour], self._plan(neighbour, now), self._team.block_length, []
        while plan and self._codec.size(plan[0][1].author) <= room:
            entries.append(self._ledger.entries[plan.pop(0)[1].key])
            room -= self._codec.size(entries[-1].author)
        link.held.update((entry.key, entry) for entry in entries)
        number, link.sent = link.sent, (link.sent + 1) % 256
        link.unanswered[number] = now, entries
        if entries and not plan:
            link.planned_for = -1
        if not entries and link.held:
            # Repeating one entry in each idle block mends whatever the acknowledgements have got wrong.
            entries = [self._ledger.entries[next(iter(link.held))]]
        for entry in entries:
            link.held.move_to_end(entry.key)
        if len(link.unanswered) > WINDOW:
            self._lose(link, link.unanswered.pop(next(iter(link.unanswered)))[1])
        answer = _GREETS * link.greeting | _ANSWERS * link.greeted | link.arrived << 8 | link.highest
        return number, answer, b''.join(self._codec.encode(entry, now) for entry in entries)

    def read(self, neighbour: str, number: int, answer: int, data: bytes, now: float) -> list[Entry]:
        """The entries of a block, for the caller to merge. Raises ValueError if it is malformed."""
        link, entries = self._links[neighbour], self._codec.decode(data, now)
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
        return entries

    def note_held(self, neighbour: str, entries: list[Entry]) -> None:
        """After merging what it has sent."""
        held = self._links[neighbour].held
        for entry in entries:
            if entry.key in self._ledger.entries and (entry.key not in held or held[entry.key].rank < entry.rank):
                held[entry.key] = entry

    @staticmethod
    def _lose(link: _Link, entries: list[Entry]) -> None:
        for entry in entries:
            if link.held.get(entry.key) is entry:
                del link.held[entry.key]
                link.planned_for = -1

    def _plan(self, neighbour: str, now: float) -> list[tuple[float, Entry]]:
        link = self._links[neighbour]
        if link.planned_for != self._ledger.changes and (now >= link.planned_at + REPLAN or not link.plan):
            lacking = [
                entry
                for key, entry in self._ledger.entries.items()
                if (key not in link.held or link.held[key].rank < entry.rank)
                and self._codec.size(entry.author) <= self._team.block_length
            ]
            link.plan = self._ranked(lacking, neighbour, now) if lacking else []
            link.planned_at, link.planned_for = now, self._ledger.changes
        return link.plan

    def _ranked(self, lacking: list[Entry], neighbour: str, now: float) -> list[tuple[float, Entry]]:
        held, entries = self._links[neighbour].held, self._ledger.entries
        plan = [(CORRECTION, entry) for entry in lacking if entry.slot == NOTICE_SLOT or entry.body == RETRACTED]
        places = [entry for entry in lacking if entry.slot in PLACE_SLOTS and entry.body != RETRACTED]
        plan += [(PLACE / (1 + max(0, now - entry.felt) / PLACE_SECONDS), entry) for entry in places]
        offered = Prototypes.of(lacking)
        keys = list(zip(offered.author.tolist(), offered.slot.tolist(), strict=True))
        vacated = {entry.key for entry in lacking}.difference(keys, (entry.key for _, entry in plan))
        plan += [(URGENT / 2 if key in held else 0.0, entries[key]) for key in sorted(vacated)]
        chosen = np.lexsort((-offered.felt, ~offered.slippery))[:MAX_COMPARED]
        offered, keys = offered[chosen], [keys[row] for row in chosen]
        theirs = Prototypes.of([entry for key, entry in held.items() if entries[key].body != RETRACTED][-MAX_COMPARED:])
        theirs = theirs[theirs.support > 0.25]

        def distances(others: Prototypes) -> Array:
            apart = plain_distances(offered.statistics, others.statistics)
            return np.where(offered.slippery[:, None] == others.slippery, apart, MAX_DISTANCE)

        told = np.isin(offered.author, [neighbour, *set(self._team.neighbours[neighbour]) - {self._name}])
        first_hand = np.where(told & (now - offered.felt < FIRST_HAND_SECONDS), FIRST_HAND, 1)
        weights = first_hand * np.where(offered.slippery, SLIP_FIRST, 1) * offered.support**0.5
        behind = offered.felt - [held[key].felt if key in held else -np.inf for key in keys]
        bonus = first_hand * np.clip(behind / OVERDUE_SECONDS, 0, URGENT / 4)
        # It takes a run of slips to show that ground has changed, so the growth of a young one is news too.
        theirs_counted = dict(
            zip(zip(theirs.author.tolist(), theirs.slot.tolist(), strict=True), theirs.count, strict=True)
        )
        growth = offered.count - [theirs_counted.get(key, 0) for key in keys]
        bonus += (
            first_hand * offered.slippery * (now - offered.since < YOUNG) * np.clip(growth * GROWTH, 0, 1.2 * URGENT)
        )
        gaps, among = distances(theirs).min(axis=1, initial=MAX_DISTANCE), distances(offered)
        for _ in range(min(PLANNED, len(offered))):
            worths = weights * gaps + bonus
            best = worths.argmax()
            plan.append((float(worths[best]), entries[keys[best]]))
            gaps, bonus[best] = np.minimum(gaps, among[best]), -np.inf
        return sorted(plan, key=lambda item: -item[0])
