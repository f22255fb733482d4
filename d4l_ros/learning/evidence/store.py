"""One robot's part in the team's evidence: it writes its own, relays everyone's, and decides whom to believe."""

from __future__ import annotations

import zlib

import numpy as np

from d4l_ros.learning.evidence.doubt import judge, superseded
from d4l_ros.learning.evidence.knowledge import Evidence
from d4l_ros.learning.evidence.ledger import NOTICE_SLOT, PROTOTYPE_SLOTS, Entry, Ledger
from d4l_ros.learning.evidence.own_prototypes import OwnPrototypes
from d4l_ros.learning.evidence.prototypes import Notice
from d4l_ros.learning.evidence.relay import Relay
from d4l_ros.values import Array, Block, Roster
from d4l_ros.values.team import Parcel

_GENERATIONS = 2048  # the whole numbers that a block's scale holds exactly
_REVIEWED_PER_SECOND = 500  # entries; a large team is reviewed less often, at the same load


class EvidenceStore:
    def __init__(self, name: str, team: Roster) -> None:
        self.now = 0.0  # s, on the robot's steady clock
        self.evidence = Evidence()
        self.notices: dict[str, Notice] = {}  # of the team
        self.name, self.team = name, frozenset(team.names)
        self.ledger = Ledger(team.names)
        self.author = OwnPrototypes(name, self.ledger)
        self._relay = Relay(name, team, self.ledger)
        self._reviewed = 0  # the ledger's count of changes
        self._generation = 0
        self._generations = dict.fromkeys(team.neighbours[name], 0)

    @property
    def notice(self) -> Notice:
        """Our own."""
        held = self.ledger.entries.get((self.name, NOTICE_SLOT))
        return Notice.of([held])[self.name] if held else Notice()

    @property
    def in_step(self) -> set[str]:
        """The trusted neighbours whose weights leave out the same teaching as ours."""
        alike = {name for name, generation in self._generations.items() if generation == self._generation}
        return alike - self.evidence.doubts.distrusted

    @property
    def review_period(self) -> float:
        """Seconds. A review's cost grows with the ledger, so a large team reviews less often."""
        return max(1.0, len(self.ledger.entries) / _REVIEWED_PER_SECOND)

    def review(self) -> bool:
        """Bring `evidence` up to date. Returns whether teaching that the weights may hold is no longer believed."""
        self.author.publish()
        if self._reviewed == self.ledger.changes:
            return False
        self._reviewed = self.ledger.changes
        before, undos = self.evidence.doubts, self._undos()
        evidence = Evidence(tuple(self.ledger.entries.values()), self.now, before)
        troubled = {name for name, notice in Notice.of(evidence.entries).items() if notice.trouble}
        doubts = judge(evidence.prototypes, self.now, self.team, before, troubled)
        self._settle(evidence if doubts == before else Evidence(evidence.entries, self.now, doubts))
        return bool(doubts.distrusted - before.distrusted) or self._undos() != undos

    def take_up(self, evidence: Evidence) -> None:
        """From a file, whose weights go with it."""
        for entry in evidence.entries:
            self._merge(entry._replace(felt=entry.felt - evidence.now + self.now))
        self._settle(Evidence(tuple(self.ledger.entries.values()), self.now, evidence.doubts))

    def notify(self, *, trouble: int | None = None, undone: bool = False) -> None:
        before = self.notice
        notice = Notice(before.undos + undone, before.trouble if trouble is None else trouble)
        if notice != before:
            self.ledger.write(self.name, NOTICE_SLOT, notice.body(), self.now)

    def disproved(self) -> Array:
        """The slots of a doubted robot's slips on ground that it has since gripped on, as it does once repaired."""
        own, doubts = self.author.prototypes, self.evidence.doubts
        doubted = self.name in doubts.distrusted
        return own.slot[own.slippery & superseded(own)] if doubted else own.slot[:0]

    def most_urgent(self) -> str | None:
        return self._relay.most_urgent(self.now)

    def parcel(self, neighbour: str) -> Parcel:
        number, answer, data = self._relay.write(neighbour, self.now)
        return Parcel(number, answer, float(self._generation), np.frombuffer(data, np.int8))

    def receive(self, block: Block) -> None:
        """A malformed one changes nothing."""
        try:
            entries = self._relay.read(block.sender, block.index, block.step, block.values.tobytes(), self.now)
        except ValueError:
            return
        self._generations[block.sender] = int(block.scale)
        for entry in entries:
            self._merge(entry)
        self._relay.note_held(block.sender, entries)

    def _merge(self, entry: Entry) -> None:
        if self.ledger.merge(entry) and entry.author == self.name and entry.slot < PROTOTYPE_SLOTS:
            self.author.adopt(entry)

    def _undos(self) -> list[tuple[str, int]]:
        return sorted((name, notice.undos) for name, notice in self.notices.items() if notice.undos)

    def _settle(self, evidence: Evidence) -> None:
        self.evidence = evidence
        self.notices = {name: notice for name, notice in Notice.of(evidence.entries).items() if name in self.team}
        left_out = [*sorted(evidence.doubts.distrusted & self.team), *self._undos()]
        self._generation = 1 + zlib.crc32(repr(left_out).encode()) % _GENERATIONS if left_out else 0
