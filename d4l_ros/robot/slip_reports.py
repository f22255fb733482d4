"""Tells the team where this robot slipped, and reads where the others did, through the evidence's ledger."""

from __future__ import annotations

import functools
import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from d4l_ros.learning.evidence.ledger import PLACE_SLOTS, Entry
from d4l_ros.learning.evidence.places import EARTH, Place, datum_of
from d4l_ros.learning.evidence.prototypes import RETRACTED, VACANT
from d4l_ros.learning.evidence.store import EvidenceStore
from d4l_ros.mapping.layers import FOOTPRINT, PASSAGE
from d4l_ros.sensing.geodesy import is_utm, to_degrees, to_metres
from d4l_ros.values import Array, Finding, Severity

MAX_LENGTH = 3.0  # m of track in one report
MAX_GAP = 1.0  # m between its labels
MAX_BEND = 0.3  # m between a label and its report's line
GROWTH = 0.4  # m by which a report's end moves before it is told again
NEWS = 60.0  # s after which a slip in the same place is told again


class SiteContact(NamedTuple):
    """A label, placed on the site."""

    frame: str
    point: Array  # (2,) x and y
    slip: bool
    has_gripped: Callable[[Array, float], bool]  # whether the robot has at all these points (n, 2), within so many s


class Reports(NamedTuple):
    entries: list[Entry]
    ends: Array  # (n, 2, 2) in the site's frame


class SlipReports:
    def __init__(self, name: str, site: str, store: EvidenceStore, frame: str) -> None:
        self.store, self.frame = store, frame
        self._crowded_out = 0  # own reports that had to make room
        self._name = name
        self._datum = EARTH if is_utm(frame) else datum_of(site, frame)
        self._run: list[Array] = []  # the places of the labels of the report that is growing
        self._run_ends = -math.inf
        self._told: tuple[int, Array] | None = None  # its slot, and its end as last told
        self._ends_of = functools.lru_cache(maxsize=2**15)(self._decode)
        self._everyones, self._read_at = Reports([], np.empty((0, 2, 2))), -1

    def believed(self) -> Reports:
        """Everyone's that are in this frame, but for the distrusted robots'."""
        return self._chosen(lambda entry: entry.author not in self.store.evidence.doubts.distrusted)

    def add(self, contact: SiteContact) -> None:
        if contact.slip:
            self.slipped(contact.point)
        else:
            self.gripped(contact.point, contact.has_gripped)

    def findings(self) -> list[Finding]:
        findings = []
        if strangers := self.strangers():
            sentence = (
                f'The slips of {", ".join(strangers[:6])} are left out, as they are not given in {self.frame}; give '
                'all robots the same kind of position.'
            )
            findings.append(Finding('slips_in_other_frame', Severity.WARNING, sentence))
        if self._crowded_out:
            sentence = 'Teammates know only the latest slips of this robot, which has reported more than they keep.'
            findings.append(Finding('slip_reports_full', Severity.OK, sentence))
        return findings

    def strangers(self) -> list[str]:
        """The teammates that report in another frame."""
        places = ((entry.author, Place.of(entry.body)) for entry in self._entries() if entry.felt >= 0)
        return sorted({author for author, place in places if place and place.datum != self._datum} - {self._name})

    def slipped(self, point: Array) -> None:
        """A lone label is a bump, and is not told."""
        now, run = self.store.now, self._run
        if not run or now > self._run_ends or math.dist(point, run[-1]) > MAX_GAP:
            self._run, self._told = [], None
        elif (
            math.dist(point, run[0]) > MAX_LENGTH
            or _distances(np.array(run), np.array([[run[0], point]])).max() > MAX_BEND
        ):
            self._run, self._told = run[-1:], None
        self._run_ends = now + PASSAGE
        if len(self._run) > 1 and math.dist(point, self._run[-1]) < MAX_BEND / 3:
            return  # a robot that is stuck has nothing to add
        self._run.append(point)
        if len(self._run) < 2 or (self._told and math.dist(point, self._told[1]) < GROWTH):
            return
        if not self._told:
            recent = self._chosen(lambda entry: entry.author == self._name and entry.felt > now - NEWS)
            if _distances(point[None], recent.ends).min(initial=math.inf) < MAX_BEND:
                return
        self._told = self._told[0] if self._told else self._free_slot(), point
        start = to_degrees(self.frame, self._run[0][None])[0] if self._datum == EARTH else self._run[0]
        body = Place(self._datum, *start, *(point - self._run[0])).body()
        self.store.ledger.write(self._name, self._told[0], body, now)

    def gripped(self, point: Array, has_gripped: Callable[[Array, float], bool]) -> None:
        """Withdraw the reports here if `has_gripped` at all their points (n, 2), within so many seconds."""
        now = self.store.now
        own = self._chosen(lambda entry: entry.author == self._name and entry.felt < now - PASSAGE)
        for index in np.flatnonzero(_distances(point[None], own.ends)[0] < 2 * FOOTPRINT):
            entry, (start, end) = own.entries[index], own.ends[index]
            if has_gripped(np.linspace(start, end, 8), now - entry.felt - PASSAGE):
                self.store.ledger.write(self._name, entry.slot, VACANT, now)

    def _free_slot(self) -> int:
        entries = self.store.ledger.entries
        # A slot that was never written cannot clash with what teammates keep of an earlier run.
        for slot in sorted(PLACE_SLOTS, key=lambda slot: (self._name, slot) in entries):
            if (self._name, slot) not in entries or Place.of(entries[self._name, slot].body) is None:
                return slot
        own = self._chosen(lambda entry: entry.author == self._name)
        felt = np.array([entry.felt for entry in own.entries])
        repeated = np.all(
            [
                ((_distances(end, own.ends) < FOOTPRINT) & (felt > felt[:, None])).any(axis=1)
                for end in own.ends.swapaxes(0, 1)
            ],
            axis=0,
        )
        if repeated.any():
            return own.entries[int(repeated.argmax())].slot
        self._crowded_out += 1
        return min(PLACE_SLOTS, key=lambda slot: entries[self._name, slot].felt)

    def _entries(self) -> list[Entry]:
        return [entry for entry in self.store.ledger.entries.values() if entry.slot in PLACE_SLOTS]

    def _chosen(self, wanted: Callable[[Entry], bool]) -> Reports:
        if self._read_at != self.store.ledger.changes:
            self._read_at = self.store.ledger.changes
            entries = [entry for entry in self._entries() if self._ends_of(entry.body)]
            self._everyones = Reports(entries, np.array([self._ends_of(e.body) for e in entries]).reshape(-1, 2, 2))
        entries, ends = self._everyones
        rows = [row for row, entry in enumerate(entries) if wanted(entry)]
        return Reports([entries[row] for row in rows], ends[rows])

    def _decode(self, body: bytes) -> tuple[float, ...]:
        place = Place.of(body)
        if place is None or place.datum != self._datum:
            return ()
        x, y = to_metres(self.frame, np.array([place[1:3]]))[0].tolist() if place.datum == EARTH else place[1:3]
        return (x, y, x + place.dx, y + place.dy) if math.isfinite(x + y) else ()


def retract_reports(store: EvidenceStore, name: str, seconds: float) -> None:
    """Take back, for the whole team, what that robot has reported within so long."""
    for slot in PLACE_SLOTS:
        entry = store.ledger.entries.get((name, slot))
        if entry and entry.felt > store.now - seconds and Place.of(entry.body):
            store.ledger.write(name, slot, RETRACTED, store.now)


def _distances(points: Array, ends: Array) -> Array:
    """(n, m) from the points (n, 2) to the segments (m, 2, 2)."""
    along, offsets = ends[:, 1] - ends[:, 0], points[:, None] - ends[:, 0]
    share = np.clip((offsets * along).sum(axis=2) / np.maximum(np.square(along).sum(axis=1), 1e-9), 0, 1)
    return np.linalg.norm(offsets - share[..., None] * along, axis=2)
