"""Tells the team where this robot slipped, and reads where the others did, through the team's log."""

from __future__ import annotations

import functools
import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from d4l_ros.learning.evidence.log import Entry, Log, Subject, number_body, number_in
from d4l_ros.learning.evidence.places import EARTH, Place, datum_of
from d4l_ros.learning.evidence.thinning import ROOM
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
    age: float  # s for which it has waited for a position
    has_gripped: Callable[[Array, float], bool]  # whether the robot has at all these points (n, 2), within so many s


class Reports(NamedTuple):
    entries: list[Entry]
    ends: Array  # (n, 2, 2) in the site's frame


class SlipReports:
    def __init__(self, name: str, site: str, log: Log, frame: str) -> None:
        self.frame = frame
        self._name, self._log = name, log
        self._datum = EARTH if is_utm(frame) else datum_of(site, frame)
        self._run: list[Array] = []  # the places of the labels of the report that is growing
        self._began = -math.inf  # and its time
        self._told: tuple[int, int, Array] | None = None  # its number, its revision, and its end as last told
        self._ends_of = functools.lru_cache(maxsize=2**15)(self._decode)
        self._standing, self._read_at = Reports([], np.empty((0, 2, 2))), -1
        self._last = -math.inf

    def standing(self) -> Reports:
        """Everyone's in this frame, but for those where their author has since gripped."""
        if self._read_at != self._log.changes:
            self._read_at = self._log.changes
            cleared = {(entry.author, number_in(entry.body)) for entry in self._log.of(Subject.CLEARED)}
            places = self._log.of(Subject.PLACE)
            entries = [e for e in places if (e.author, e.number) not in cleared and self._ends_of(e.body)]
            self._standing = Reports(entries, np.array([self._ends_of(e.body) for e in entries]).reshape(-1, 2, 2))
        return self._standing

    def add(self, contact: SiteContact, now: float) -> None:
        if contact.slip:
            self._slipped(contact.point, now - contact.age)
        else:
            self._gripped(contact.point, contact.has_gripped, now)

    def findings(self) -> list[Finding]:
        findings, places = [], self._log.of(Subject.PLACE)
        foreign = {entry.author for entry in places if not entry.idle and not self._ends_of(entry.body)}
        if strangers := sorted(foreign - {self._name}):
            sentence = (
                f'The slips of {", ".join(strangers[:6])} are left out, as they are not given in {self.frame}; give '
                'all robots the same kind of position.'
            )
            findings.append(Finding('slips_in_other_frame', Severity.WARNING, sentence))
        if self._name in self._log.crowded:
            sentence = f'Teammates know only the latest {ROOM[Subject.PLACE] * 4 // 5} places where this robot slipped.'
            findings.append(Finding('slip_reports_full', Severity.OK, sentence))
        return findings

    def _slipped(self, point: Array, now: float) -> None:
        """A lone label is a bump, and is not told."""
        run = self._run
        if not run or now > self._last + PASSAGE or math.dist(point, run[-1]) > MAX_GAP:
            self._run, self._told, self._began = [], None, now
        elif (
            math.dist(point, run[0]) > MAX_LENGTH
            or _distances(np.array(run), np.array([[run[0], point]])).max() > MAX_BEND
            or now > self._began + PASSAGE  # so that an undo takes little more than it was asked to
        ):
            self._run, self._told, self._began = run[-1:], None, now
        self._last = now
        if len(self._run) > 1 and math.dist(point, self._run[-1]) < MAX_BEND / 3:
            return  # a robot that is stuck has nothing to add
        self._run.append(point)
        if len(self._run) < 2 or (self._told and math.dist(point, self._told[2]) < GROWTH):
            return
        recent = self._own(lambda entry: not entry.idle and entry.felt > now - NEWS)
        if not self._told and _distances(point[None], recent.ends).min(initial=math.inf) < MAX_BEND:
            return
        number, revision, _ = self._told or (None, -1, None)
        start = to_degrees(self.frame, self._run[0][None])[0] if self._datum == EARTH else self._run[0]
        body = Place(self._datum, *start, *(point - self._run[0])).body(revision + 1)
        self._told = self._log.write(self._name, Subject.PLACE, body, now, number), revision + 1, point

    def _gripped(self, point: Array, has_gripped: Callable[[Array, float], bool], now: float) -> None:
        own = self._own(lambda entry: entry.felt < now - PASSAGE)
        for index in np.flatnonzero(_distances(point[None], own.ends)[0] < 2 * FOOTPRINT):
            entry, (start, end) = own.entries[index], own.ends[index]
            # The team's clock reads 0 at the start, and grips of an earlier run have no sure order.
            if has_gripped(np.linspace(start, end, 8), min(now, now - entry.felt - PASSAGE)):
                self._log.write(self._name, Subject.CLEARED, number_body(entry.number), now)

    def _own(self, wanted: Callable[[Entry], bool]) -> Reports:
        entries, ends = self.standing()
        rows = [row for row, entry in enumerate(entries) if entry.author == self._name and wanted(entry)]
        return Reports([entries[row] for row in rows], ends[rows])

    def _decode(self, body: bytes) -> tuple[float, ...]:
        place = Place.of(body)
        if place.datum != self._datum:
            return ()
        x, y = to_metres(self.frame, np.array([place[1:3]]))[0].tolist() if place.datum == EARTH else place[1:3]
        return (x, y, x + place.dx, y + place.dy) if math.isfinite(x + y) else ()


def _distances(points: Array, ends: Array) -> Array:
    """(n, m) from the points (n, 2) to the segments (m, 2, 2)."""
    along, offsets = ends[:, 1] - ends[:, 0], points[:, None] - ends[:, 0]
    share = np.clip((offsets * along).sum(axis=2) / np.maximum(np.square(along).sum(axis=1), 1e-9), 0, 1)
    return np.linalg.norm(offsets - share[..., None] * along, axis=2)
