"""One robot's part in its team: the shared log, undo and pause, and the bytes that carry them."""

from __future__ import annotations

import dataclasses
import math
import zlib
from collections.abc import Collection, Iterable, Mapping
from typing import NamedTuple

import numpy as np

from d4l_ros.consensus.transceiver import Layout, Transceiver, WeightSource
from d4l_ros.labelling.labeller import HOLD_NS
from d4l_ros.learning.evidence.joining import aged
from d4l_ros.learning.evidence.knowledge import Evidence
from d4l_ros.learning.evidence.log import ERASED, PAGE, Key, Log, Subject, fits, number_body
from d4l_ros.learning.evidence.own_prototypes import SPAN, OwnPrototypes
from d4l_ros.learning.evidence.relay import Relay
from d4l_ros.learning.evidence.thinning import thin
from d4l_ros.learning.evidence.verdict import RECENT
from d4l_ros.mapping.export import Report
from d4l_ros.robot.slip_reports import SiteContact, SlipReports
from d4l_ros.robot.team_findings import findings_by_robot
from d4l_ros.values import SECOND, Agreement, Array, Block, Contact, Finding, Kind, Roster, Sensor, Severity
from d4l_ros.values.arrays import checked
from d4l_ros.values.team import Parcel, Trouble

STUCK_WHEELSPIN = 0.85  # of the wheels' speed is lost
STUCK_CONTACTS = 25  # five seconds' worth
USUAL_TRACTION = (1.0, 0.4)  # of grip and of slip, where it was not measured
DISTRUSTED, TRUSTED = 0.1, 0.6  # reliabilities; between them the last verdict stands, as each change costs the weights
MAX_DRIFT = 60.0  # s; a calendar that gains more on the steady clock has been set, or the computer was suspended
_GENERATIONS = 2048  # the whole numbers that a block's scale holds exactly


class Revision(NamedTuple):
    """What a review asks of the learner and the map. Times are on the team's clock."""

    false_since: float | None  # teaching from then on is no longer believed, so neither is what was made of it
    undone: tuple[float, float] | None  # from when to when this robot's labels of an earlier run were taken back
    changed: bool  # a kind of firm ground has turned slippery


class Team:
    def __init__(self, name: str, site: str, roster: Roster, layout: Layout, salt: str = '') -> None:
        """With the clocks, `salt` tells this run from the robot's others."""
        self.paused = False  # nothing is taught, sent or received
        self.elapsed_ns = 0  # it stands still when a bag's clock goes back
        self.evidence = Evidence(holder=name, live=True)  # as last reviewed
        self.distrusted: frozenset[str] = frozenset()
        self.trouble = 0  # our own
        self.transceiver = Transceiver(name, roster, layout)
        self._name, self._site, self._names, self._salt = name, site, frozenset(roster.names), salt
        self._log = Log(roster.names)
        self._log.salt = salt.encode()
        self._own, self._relay = OwnPrototypes(name, self._log), Relay(name, roster, self._log)
        self._clock_ns: int | None = None
        self._epoch = self._latest_epoch = 0.0  # the calendar's seconds at our start, and the most that it has said
        self._redated = False
        self._undated: list[tuple[Evidence, float]] = []  # taken up before the calendar was known, and when
        self._reviewed = 0  # the log's count of changes
        self._undos: list[Key] = []
        self._generation = 0
        self._generations = dict.fromkeys(roster.neighbours[name], 0)
        self._withheld_ns = -1  # the stamp of the last undo or pause
        self._spinning = 0
        self._reports: SlipReports | None = None

    @property
    def now(self) -> float:
        """Seconds on the team's clock, since this start."""
        return self.elapsed_ns / SECOND

    @property
    def overdue(self) -> bool:
        """Whether time has passed that `evidence` does not show."""
        return self.now > self.evidence.now + SPAN or self._redated

    @property
    def in_step(self) -> set[str]:
        """The neighbours whose weights leave out the same teaching as ours."""
        return {name for name, generation in self._generations.items() if generation == self._generation}

    def tick(self, now_ns: int) -> None:
        """Follow any steady clock."""
        self.elapsed_ns += 0 if self._clock_ns is None else max(0, now_ns - self._clock_ns)
        self._clock_ns = now_ns
        self._log.salt = f'{self._salt} {now_ns} {self._epoch}'.encode()

    def date(self, stamp_ns: int) -> None:
        """Follow the calendar, which may be wrong. It can only make grips older, and never orders anything."""
        epoch = stamp_ns / SECOND - self.now
        if abs(epoch - self._epoch) < MAX_DRIFT:
            return
        entries = self._log.entries
        # Robots that pool one team in a study have several calendars, so each leap counts only once.
        leap = epoch - self._latest_epoch if self._epoch else 0.0
        if leap >= MAX_DRIFT:
            self._log.redate(entry._replace(idle=entry.idle + leap) for entry in entries.values())
        self._redated |= leap >= MAX_DRIFT or not self._epoch
        self._latest_epoch = max(epoch, self._latest_epoch) if self._epoch else epoch
        for evidence, then in self._undated:
            dated = aged(evidence, then, epoch + self.now)
            self._log.redate(each for each in dated if each.key in entries and entries[each.key][:-1] == each[:-1])
        self._epoch, self._undated = epoch, []
        self._log.salt = f'{self._salt} {self._clock_ns} {epoch}'.encode()

    def send(self, weights: WeightSource) -> list[Block]:
        return [] if self.paused else self.transceiver.send(self.elapsed_ns, weights, self)

    def most_urgent(self) -> str | None:
        return self._relay.most_urgent(self.now)

    def parcel(self, neighbour: str) -> Parcel:
        number, answer, data = self._relay.write(neighbour, self.now)
        return Parcel(number, answer, float(self._generation), np.frombuffer(data, np.int8))

    def receive(self, block: Block) -> bool:
        """Returns whether the block is accepted. Weights are left to the caller."""
        accepted = not self.paused and self.transceiver.accepts(block)
        if accepted and block.kind == Kind.SUMMARY:
            accepted = self._relay.read(block.sender, block.index, block.step, block.values.tobytes(), self.now)
            if accepted:
                self._generations[block.sender] = int(block.scale)
        return accepted

    def add_prototype(self, statistics: Array, *, slip: bool, traction: float = math.nan) -> None:
        """Take the statistics (n, STATISTICS) of one label's patches."""
        if len(statistics):
            traction = USUAL_TRACTION[slip] if math.isnan(traction) else traction
            self._own.add(statistics, traction, self.now, slip=slip)

    def note(self, contact: Contact, faulty: Collection[Sensor], *, guessing: bool) -> None:
        """Tell the team of any trouble."""
        if contact.wheelspin > STUCK_WHEELSPIN:
            self._spinning += 1
        elif contact.wheelspin <= STUCK_WHEELSPIN:  # NaN, as when the driver stops trying, changes nothing
            self._spinning = 0
        sensors = sum(Trouble[sensor.name] for sensor in faulty if sensor.name in Trouble.__members__)
        self.trouble = sensors | Trouble.STUCK * (self._spinning >= STUCK_CONTACTS) | Trouble.GUESSING * guessing

    def report(self, contacts: Iterable[SiteContact]) -> None:
        """Tell the team where this robot slipped, and where it has gripped since."""
        for contact in contacts:
            self._reports_in(contact.frame).add(contact, self.now)

    def reports(self, frame: str) -> list[Report]:
        """Where any robot has slipped, of those that share this frame."""
        entries, ends = self._reports_in(frame).standing()
        return [
            Report(entry.author, its, self.now - entry.felt, entry.author == self._name and entry.felt >= 0)
            for entry, its in zip(entries, ends, strict=True)
        ]

    def mark(self, body: bytes) -> Key:
        """Share a person's mark, of up to MAX_MARK_BYTES. It never expires, and only `unmark` takes it back."""
        assert fits(Subject.MARK, body)
        number = self._log.write(self._name, Subject.MARK, body, self.now, self._log.free_page(body))
        return self._name, Subject.MARK, number

    def unmark(self, key: Key) -> None:
        """Take back any robot's mark, with the looks that it has taught."""
        self._log.write(key[0], Subject.MARK, ERASED, self.now, key[2])

    def marks(self) -> dict[Key, bytes]:
        return {entry.key: entry.body for entry in self._log.of(Subject.MARK) if entry.body != ERASED}

    def add_marked(self, key: Key, statistics: Array) -> None:
        """Teach the team that ground which looks like these patches (n, STATISTICS) under a mark is slippery."""
        self._own.add_marked(key[2] // PAGE, statistics, USUAL_TRACTION[True], self.now)

    def withhold(self, stamp_ns: int) -> None:
        """Labels that are still held back at this stamp never count."""
        self._withheld_ns = stamp_ns

    def may_teach(self, contact: Contact) -> bool:
        return not self.paused and not 0 <= self._withheld_ns - contact.stamp_ns <= 2 * HOLD_NS

    def undo(self, seconds: float) -> None:
        """Take back the latest teaching and reports, on every teammate."""
        self._own.publish()
        self._own.forget(self.now - seconds)
        self._reports = None
        changes = self._log.changes
        self._log.undo(self._name, self.now - seconds, self.now)
        if changes == self._log.changes:  # an empty one, as tentative grip is in the weights but not in the log
            self._log.write(self._name, Subject.UNDO, number_body(0), self.now)

    def requests(self) -> dict[str, Array]:
        """What people have asked for, which must outlast any older checkpoint: the pause, undos and erased marks."""
        kept = [
            entry
            for entry in self._log.of(Subject.UNDO, Subject.MARK)
            if entry.subject == Subject.UNDO or entry.body == ERASED
        ]
        return Evidence(tuple(kept), self.now).to_arrays() | {'paused': np.array(self.paused)}

    def honour(self, requests: Mapping[str, Array]) -> None:
        evidence, self.paused = Evidence.from_arrays(requests), bool(checked(requests, 'paused', (), bool))
        self.take_up(evidence)

    def take_up(self, evidence: Evidence) -> None:
        """From a file, whose weights go with it. Call `review` next."""
        held = set(self._log.entries)
        for entry in aged(evidence, self.now, self._epoch + self.now if self._epoch else 0.0):
            self._log.merge(entry)
            if entry.key not in self._log.entries:
                self._log.undone.append(entry)
            elif entry.subject == Subject.UNDO and entry.key not in held:
                self._undos = sorted([*self._undos, entry.key])
        if not self._epoch:
            self._undated.append((evidence, self.now))

    def review(self) -> Revision:
        """Bring `evidence` up to date."""
        log, before = self._log, self.evidence
        self._own.publish()
        if before.troubles.get(self._name, 0) != self.trouble:
            log.write(self._name, Subject.NOTICE, bytes([self.trouble]), self.now)
        if self._reviewed == log.changes and not self.overdue:
            return Revision(None, None, changed=False)
        thin(log)
        self._redated = False
        self._reviewed, undone, log.undone = log.changes, log.undone, []
        self.evidence = Evidence(tuple(log.entries.values()), self.now, self._name, self._epoch, live=True)
        reliability, undos = self.evidence.verdict.reliability, sorted(entry.key for entry in log.of(Subject.UNDO))
        distrusted = frozenset(
            name
            for name in self._names
            if reliability.get(name, 1) < (TRUSTED if name in self.distrusted else DISTRUSTED)
        )
        starts = [entry.felt - SPAN for entry in undone]
        starts += [self.now - 2 * RECENT] if distrusted - self.distrusted else []
        starts += [self.now] if undos != self._undos else []  # its lesson may have come with a neighbour's weights
        self.distrusted, self._undos = distrusted, undos
        left_out = [*sorted(distrusted), *undos]
        self._generation = 1 + zlib.crc32(repr(left_out).encode()) % _GENERATIONS if left_out else 0
        ours = [entry.felt for entry in undone if entry.author == self._name and entry.idle]
        span = (min(ours) - SPAN, min(max(ours) + SPAN, 0.0)) if ours else None
        return Revision(min(starts, default=None), span, self.evidence.has_changed_since(before))

    def snapshot(self) -> Evidence:
        """The whole log, also what is not yet reviewed."""
        self._own.publish()
        return Evidence(tuple(self._log.entries.values()), self.now, self._name, self._epoch)

    def findings(self, frame: str) -> list[Finding]:
        """`frame` is that of this robot's position, if it has one."""
        mismatches = [
            Finding(f'mismatch_{name}', Severity.WARNING, problem)
            for name, problem in self.transceiver.problems.items()
            if problem
        ]
        return [*self._findings().values(), *mismatches, *(self._reports_in(frame).findings() if frame else [])]

    def with_problems(self, neighbours: Mapping[str, Agreement]) -> dict[str, Agreement]:
        """A neighbour's problem is the gravest of its own, or else that it doubts this robot."""
        sentences = {name: finding.sentence for name, finding in self._findings().items()}
        ours = sentences.get(self._name, '')
        return {
            name: dataclasses.replace(other, problem=self.transceiver.problems[name] or sentences.get(name, ours))
            for name, other in neighbours.items()
        }

    def _findings(self) -> dict[str, Finding]:
        return findings_by_robot(self.evidence, self._names, self.distrusted)

    def _reports_in(self, frame: str) -> SlipReports:
        if not self._reports or self._reports.frame != frame:
            self._reports = SlipReports(self._name, self._site, self._log, frame)
        return self._reports
