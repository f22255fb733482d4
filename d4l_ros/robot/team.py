"""One robot's part in its team: the shared evidence and slip reports, undo and pause, and the bytes that carry them."""

from __future__ import annotations

import dataclasses
from collections.abc import Collection, Iterable, Mapping

import numpy as np

from d4l_ros.consensus.transceiver import Layout, Transceiver, WeightSource
from d4l_ros.labelling.labeller import HOLD_NS
from d4l_ros.learning.evidence.knowledge import Evidence
from d4l_ros.learning.evidence.store import EvidenceStore
from d4l_ros.learning.memory import Remembered
from d4l_ros.learning.model import GRIP, SLIP
from d4l_ros.mapping.export import Report
from d4l_ros.robot.slip_reports import SiteContact, SlipReports, retract_reports
from d4l_ros.robot.team_findings import findings_by_robot
from d4l_ros.values import SECOND, Agreement, Array, Block, Contact, Finding, Kind, Roster, Sensor, Severity
from d4l_ros.values.team import Trouble

STUCK_WHEELSPIN = 0.85  # of the wheels' speed is lost
STUCK_CONTACTS = 25  # five seconds' worth
PATCHES_PER_LABEL = 16  # as a rule


class Team:
    def __init__(self, name: str, site: str, roster: Roster, layout: Layout) -> None:
        self.paused = False  # nothing is taught, sent or received
        self.elapsed_ns = 0  # it stands still when a bag's clock goes back
        self.store = EvidenceStore(name, roster)
        self.transceiver = Transceiver(name, roster, layout)
        self._name, self._site = name, site
        self._clock_ns: int | None = None
        self._withheld_ns = -1  # the stamp of the last undo or pause
        self._spinning = 0
        self._reports: SlipReports | None = None

    @property
    def now(self) -> float:
        """Seconds on the evidence's clock."""
        return self.store.now

    @property
    def evidence(self) -> Evidence:
        """As last reviewed."""
        return self.store.evidence

    @property
    def distrusted(self) -> frozenset[str]:
        return self.evidence.doubts.distrusted & self.store.team

    def tick(self, now_ns: int) -> None:
        """Follow any steady clock."""
        passed_ns = 0 if self._clock_ns is None else max(0, now_ns - self._clock_ns)
        self._clock_ns = now_ns
        self.elapsed_ns += passed_ns
        self.store.now += passed_ns / SECOND

    def send(self, weights: WeightSource) -> list[Block]:
        return self.transceiver.send(self.elapsed_ns, weights, self.store)

    def receive(self, block: Block) -> bool:
        """Returns whether the block is accepted. Weights are left to the caller."""
        accepted = not self.paused and self.transceiver.accepts(block)
        if accepted and block.kind == Kind.SUMMARY:
            self.store.receive(block)
        return accepted

    def add_prototype(self, statistics: Array, *, slip: bool) -> None:
        """Take the statistics (n, STATISTICS) of one label's patches."""
        if len(statistics):
            self.store.author.add(statistics, self.now, slip=slip)

    def add_prototypes_from(self, held: Remembered) -> None:
        for label in (GRIP, SLIP):
            rows = np.flatnonzero(held.classes == label)
            for start in range(0, len(rows), PATCHES_PER_LABEL):
                run = rows[start : start + PATCHES_PER_LABEL]
                self.store.author.add(held.statistics[run], held.times[run].max(), slip=label == SLIP)
        self.store.review()

    def note(self, contact: Contact, faulty: Collection[Sensor]) -> None:
        """Tell the team of any trouble."""
        if contact.wheelspin > STUCK_WHEELSPIN:
            self._spinning += 1
        elif contact.wheelspin <= STUCK_WHEELSPIN:  # NaN, as when the driver stops trying, changes nothing
            self._spinning = 0
        trouble = sum(Trouble[sensor.name] for sensor in faulty if sensor.name in Trouble.__members__)
        self.store.notify(trouble=trouble | Trouble.STUCK * (self._spinning >= STUCK_CONTACTS))

    def report(self, contacts: Iterable[SiteContact]) -> None:
        """Tell the team where this robot slipped, and where it has gripped since."""
        for contact in contacts:
            self._reports_in(contact.frame).add(contact)

    def reports(self, frame: str) -> list[Report]:
        """Where the robots that are believed have slipped, of those that share this frame."""
        entries, ends = self._reports_in(frame).believed()
        return [
            Report(entry.author, its, self.now - entry.felt, entry.author == self._name and entry.felt >= 0)
            for entry, its in zip(entries, ends, strict=True)
        ]

    def withhold(self, stamp_ns: int) -> None:
        """Labels that are still held back at this stamp never teach."""
        self._withheld_ns = stamp_ns

    def may_teach(self, contact: Contact) -> bool:
        return not self.paused and not 0 <= self._withheld_ns - contact.stamp_ns <= 2 * HOLD_NS

    def undo(self, seconds: float, held: Remembered) -> None:
        """Take back the latest teaching, on every teammate. What is older is rebuilt from the patches `held`."""
        self.retract_reports(seconds)
        self.store.author.take_back(self.now - seconds, self.now, held.statistics, held.classes == SLIP, held.times)
        self.store.notify(undone=True)

    def retract_reports(self, seconds: float) -> None:
        self._reports = None
        retract_reports(self.store, self._name, seconds)

    def findings(self, frame: str) -> list[Finding]:
        """`frame` is that of this robot's position, if it has one."""
        mismatches = [
            Finding(f'mismatch_{name}', Severity.WARNING, problem)
            for name, problem in self.transceiver.problems.items()
            if problem
        ]
        findings = list(dict.fromkeys([*findings_by_robot(self.store).values(), *mismatches]))
        return findings + (self._reports_in(frame).findings() if frame else [])

    def with_problems(self, neighbours: Mapping[str, Agreement]) -> dict[str, Agreement]:
        """A neighbour's problem is the gravest of its own, or else that it doubts this robot."""
        sentences = {name: finding.sentence for name, finding in findings_by_robot(self.store).items()}
        ours = sentences.get(self._name, '')
        return {
            name: dataclasses.replace(other, problem=self.transceiver.problems[name] or sentences.get(name, ours))
            for name, other in neighbours.items()
        }

    def _reports_in(self, frame: str) -> SlipReports:
        if not self._reports or self._reports.frame != frame:
            self._reports = SlipReports(self._name, self._site, self.store, frame)
        return self._reports
