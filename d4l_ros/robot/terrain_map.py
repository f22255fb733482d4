"""Keeps a robot's maps: one of this run in its odometry's frame and, with a shared position, one of the site."""

from __future__ import annotations

import functools
import math
from collections.abc import Callable, Mapping, Sequence

import numpy as np

from d4l_ros.health.streams import STALL_NS
from d4l_ros.labelling.labeller import HOP
from d4l_ros.mapping import grids
from d4l_ros.mapping.advice import Adviser
from d4l_ros.mapping.export import Export, Report, export
from d4l_ros.mapping.footprint import sighting
from d4l_ros.mapping.layers import FOOTPRINT, NO_STROKES, PASSAGE, Layers, Strokes, Window
from d4l_ros.mapping.marks import painted
from d4l_ros.mapping.slip_map import SlipMap
from d4l_ros.parameters import Parameters
from d4l_ros.robot.camera import View
from d4l_ros.robot.site import MIN_MARGIN, Site
from d4l_ros.robot.slip_reports import SiteContact
from d4l_ros.sensing.clocks import MAX_SILENCE_NS
from d4l_ros.sensing.history import PERIOD_NS
from d4l_ros.sensing.locator import Locator
from d4l_ros.sensing.motion import Motion
from d4l_ros.sensing.pose import Pose
from d4l_ros.sensing.rig import Rig
from d4l_ros.values import SECOND, Array, Finding, Maps, Odometry, Prediction, Reading, Severity
from d4l_ros.values.arrays import checked
from d4l_ros.values.positions import Fix, Localisation

START = 2.0**22  # s on the maps' clock, so that a teammate's slip of any lifetime has a time above 0
MAX_TIME = 2e9  # s that a packed tile can hold
RECENT = 10.0  # s for which the odometry places a cell better than a GPS does
LABEL_PERIOD_NS = HOP * PERIOD_NS
MAX_GAP_NS = 7 * SECOND // 2  # between two slips, within which the ground between them is slippery too
MAX_BREAK_NS = 300 * SECOND  # after a longer one, or one of unknown length, ground is no longer taken to be firm


class TerrainMap:
    def __init__(self, parameters: Parameters, motion: Motion, rig: Rig) -> None:
        """The caller feeds `motion` and `rig` first. The map only reads them."""
        self.parameters = parameters.map  # all but its resolution and memory may be replaced
        self.locator = Locator(motion, rig, parameters.gps)
        self._new_site = functools.partial(Site, parameters, self.locator)
        self._motion, self._history = motion, motion.history
        self._now, self._stamp_ns = START, 0
        self._seen = 0.0  # when the camera last showed ground
        self._odometry: tuple[int, str, Pose] | None = None  # the latest epoch, frame and pose
        self._on_site: dict[str, Pose] = {}  # that frame's, as last known, by the site's frame
        self._corner: Array | None = None  # of the published window
        self._adviser = Adviser()
        self.marks: Sequence[Array] = ()  # their outlines (n, 2) on the site; the caller keeps them up to date
        self.reset()

    @property
    def frame(self) -> str:
        """The site's, or '' without a position. The team's `reports` are given in it."""
        return self.site.frame

    def reset(self) -> None:
        self.site = self._new_site()
        self._local = SlipMap(self.parameters.resolution, self.parameters.memory)
        self._saved_ns: int | None = None  # the stamp of a checkpoint, until the present is known
        self._saved_at = 0.0  # and its time
        # Up to these times: grips have no order against teammates' slips; grips and firm sightings have perished.
        self._resumed = self._lapsed = 0.0
        self._last_label = 0, False  # its stamp, and whether it was a slip
        self._restarted = False

    def receive(self, reading: Reading) -> None:
        history = self._motion.history
        if history is not self._history:
            self._history = history
            self.site.place(self._now, last_chance=True)
            self.locator.restart()
        if (latest := history.latest) and latest.stamp_ns != self._stamp_ns:
            self._keep_time(latest.stamp_ns)
        if isinstance(reading, Odometry):
            self._follow(self._motion.aligned(reading))
        elif isinstance(reading, Fix | Localisation):
            self.locator.receive(reading, self.site.maps)
            self.site.place(self._now)

    def add_view(self, view: View, prediction: Prediction) -> None:
        if not view.odometry:
            return
        seen = sighting(prediction, view.placement, view.odometry, self.parameters.resolution)
        self._local.add(seen, self._now)
        self._seen = self._now
        if view.pose:
            self.site.see(seen, view.pose, view.odometry, self._now)

    def add_contact(self, stamp_ns: int, *, slip: bool) -> None:
        """Take the label of that moment."""
        (last_ns, last_slip), self._last_label = self._last_label, (stamp_ns, slip)
        gap_ns = stamp_ns - last_ns if slip == last_slip and stamp_ns > last_ns else math.inf
        if not slip:
            moments = [last_ns, stamp_ns] if gap_ns < SECOND else []  # a lone grip may be luck
        elif gap_ns < MAX_GAP_NS:  # no label comes between two turns, so the ground there counts too
            moments = list(range(stamp_ns, last_ns + LABEL_PERIOD_NS // 2, -LABEL_PERIOD_NS))[::-1]
        else:
            moments = [stamp_ns]
        for moment_ns in moments:
            if odometry := self._motion.odometry_at(moment_ns):
                self._local.feel(odometry.x, odometry.y, self._now, slip=slip)
            if odometry and (private := self._motion.pose_at(moment_ns)):
                self.site.feel(private, self._now, slip=slip)

    def take_placed(self) -> list[SiteContact]:
        """The contacts that have found their place on the site since the last call."""
        placed, self.site.placed = self.site.placed, []
        return placed

    def doubt(self, *, only_firm: bool = False) -> None:
        """Make unknown all that was predicted so far, or only what looked firm."""
        self._local.doubt(self._now, only_firm=only_firm)
        self.site.doubt(self._now, only_firm=only_firm)

    def forget_sightings(self, seconds: float) -> None:
        """Those of the last so many seconds came from a false lesson."""
        self._local.forget_sightings(self._now - seconds)
        self.site.forget_sightings(self._now - seconds)

    def undo(self, seconds: float) -> None:
        """Take back the latest labels."""
        self._last_label = 0, False
        self._local.take_back(self._now - seconds)
        self.site.take_back(seconds, self._now)

    def undo_resumed(self, first: float, last: float) -> None:
        """Take back a checkpoint's labels, from `first` to `last` seconds after it was saved, which are negative."""
        for kept in self.site.maps.values():
            kept.take_back(self._saved_at + first, self._saved_at + last)

    def odometry_on_site(self) -> Pose | None:
        """The pose of the odometry's frame in the site's, as last known."""
        private, odometry = self._motion.pose_at(self._stamp_ns), self._motion.odometry_at(self._stamp_ns)
        if self.locator.site_from_local and private and odometry:
            self._on_site = {self.site.frame: self.locator.site_from_local.then(private).then(odometry.inverse())}
        return self._on_site.get(self.site.frame)

    def sure_pose_on_site(self, view: View) -> Pose | None:
        """Where that was taken, if the robot has a position now."""
        site_from_local = self.locator.site_from_local
        return site_from_local.then(view.pose) if site_from_local and view.pose and self.site.sure else None

    def window(self, reports: Sequence[Report], *, advise: bool = True) -> Maps | None:
        """A window round the robot, in the odometry's frame; None until there is something to show."""
        if self._odometry is None or not (self._seen or self._last_label[0] or self.locator.site_from_local):
            return None
        _, frame, here = self._odometry
        window = self._window(here)
        layers, lasting = self._both(window)
        pose = self.odometry_on_site()
        layers = self._fused(layers, self._reported(reports, pose, seen_from=here), self._marked(pose), window)
        felt = grids.felt(layers, self.parameters, self._now)
        cells = grids.overruled(layers, grids.current(layers, self.parameters, self._now, self._seen, lasting), felt)
        adviser = self._adviser if advise else None
        blind = self._now - self._seen > STALL_NS / SECOND
        return grids.published(
            cells, felt, window, self.parameters, frame, self._stamp_ns, robot=here, adviser=adviser, blind=blind
        )

    def export_run(self, reports: Sequence[Report]) -> Export:
        """All of this run, in the odometry's frame."""
        others, pose = [report for report in reports if not report.of_this_run], self.odometry_on_site()
        return self._export(self._local, others, pose, self._odometry[1] if self._odometry else self._motion.frame)

    def export_site(self, reports: Sequence[Report]) -> Export | None:
        """All that is kept of the site, in its frame."""
        if not (kept := self.site.map):
            return None
        whole = self._export(kept, reports, Pose(), self.site.frame)
        return whole._replace(reports=[one for one in reports if one.age < self.parameters.slip_lifetime])

    def findings(self) -> list[Finding]:
        findings = self.site.findings()
        if dropped := max(kept.dropped for kept in (self._local, *self.site.maps.values())):
            sentence = (
                f'The map has reached its {self.parameters.memory:g} MB, and has dropped its oldest {dropped:,.0f} m²; '
                'raise map.memory, or name a new site.'
            )
            findings.append(Finding('map_full', Severity.WARNING, sentence))
        if self._restarted and not self.site.map:
            sentence = 'The odometry has jumped, so the map began anew; a GPS or a localisation would have kept it.'
            findings.append(Finding('map_restarted', Severity.WARNING, sentence))
        return findings

    def snapshot(self) -> dict[str, Array]:
        """The site's maps. One in the odometry's frame would mean nothing after a restart."""
        if not self.site.maps:
            return {}
        stamp_ns = self._stamp_ns if self._saved_ns is None else self._saved_ns
        times = {'time': self._now, 'lapsed': self._lapsed, 'stamp_ns': stamp_ns}
        return self.site.snapshot() | {name: np.array(value) for name, value in times.items()}

    def restorer(self, snapshot: Mapping[str, Array]) -> Callable[[], None]:
        """Check a snapshot, and return what takes it up."""
        maps, time, lapsed, saved_ns = {}, START, 0.0, None
        if snapshot:
            time = float(checked(snapshot, 'time', (), float, limits=(START, MAX_TIME)))
            lapsed = float(checked(snapshot, 'lapsed', (), float, limits=(0, time)))
            saved_ns = int(checked(snapshot, 'stamp_ns', (), np.int64, limits=(-(2**63), 2**63)))
            maps = self.site.read(snapshot, time)

        def restore() -> None:
            self.site.maps, self._saved_ns, self._saved_at = maps, saved_ns, time
            self._now = self._resumed = max(self._now, time)
            self._lapsed = max(self._lapsed, lapsed)

        return restore

    def _keep_time(self, stamp_ns: int) -> None:
        """The maps' clock counts only the time for which the robot runs, so no wrong calendar can expire a slip."""
        last_ns = self._stamp_ns if self._saved_ns is None else self._saved_ns
        if self._saved_ns is not None or (last_ns and abs(stamp_ns - last_ns) > MAX_SILENCE_NS):
            self._resumed = self._now
            self._lapsed = self._lapsed if 0 <= stamp_ns - last_ns < MAX_BREAK_NS else self._now
            self._now += PASSAGE + 1  # what follows is a later pass
        elif last_ns:
            self._now += max(stamp_ns - last_ns, 0) / SECOND
        self._stamp_ns, self._saved_ns = stamp_ns, None

    def _follow(self, stamp_ns: int) -> None:
        motion = self._motion
        if private := motion.pose_at(stamp_ns):
            self.locator.follow(private)
        if not (pose := motion.odometry_at(stamp_ns)):
            return
        if self._odometry and self._odometry[0] != motion.epoch:
            _, frame, last = self._odometry
            turned = abs(math.remainder(pose.yaw - last.yaw, math.tau))
            if frame != motion.frame or pose.distance(last) > FOOTPRINT or turned > 0.1:  # or else it merely paused
                self._restarted |= bool(self._seen)
                self._local = SlipMap(self._local.resolution, self.parameters.memory)
                self._on_site = {}
        self._odometry = motion.epoch, motion.frame, pose

    def _window(self, pose: Pose) -> Window:
        """It follows the robot in strides, so that most maps have the origin of the last."""
        resolution = self._local.resolution
        side = round(self.parameters.size / resolution)
        wanted = np.round(np.array(pose[:2]) / resolution).astype(int) - side // 2
        if self._corner is None or np.abs(wanted - self._corner).max() >= side / 10:
            self._corner = wanted
        return Window(self._corner, np.array([side, side]), resolution)

    def _reported(self, reports: Sequence[Report], pose: Pose | None, *, seen_from: Pose | None = None) -> Strokes:
        return self.site.reported(reports, pose, self._now, seen_from=seen_from) if pose else NO_STROKES

    def _marked(self, pose: Pose | None) -> list[Array]:
        return [pose.to_local(outline) for outline in self.marks] if pose else []

    def _fused(self, own: Layers, reported: Strokes, marks: Sequence[Array], window: Window) -> Layers:
        """What this robot has mapped, with the team's reports and marks. Every grid and export comes from here."""
        slipped = reported.painted(window)
        counts = own.gripped > np.where(slipped > 0, self._resumed, self._lapsed)
        marked = painted(marks, window, max(MIN_MARGIN, self.locator.error))
        slipped = np.where(marked, self._now, np.maximum(own.slipped, slipped))
        current = (own.seen > self._lapsed) | (own.probability >= 0.5)
        return own._replace(
            confidence=own.confidence * current,
            slipped=slipped,
            gripped=own.gripped * (counts & ~marked),
            traction=own.traction * ~marked,
        )

    def _export(self, kept: SlipMap, reports: Sequence[Report], pose: Pose | None, frame: str) -> Export:
        reported, marks = self._reported(reports, pose), self._marked(pose)

        def read(window: Window) -> Layers:
            return self._fused(kept.read(window), reported, marks, window)

        return export(kept, reported, read, self.parameters, self._now, frame, self._stamp_ns, marks)

    def _both(self, window: Window) -> tuple[Layers, Array | bool]:
        """Both maps in one, and which sightings are the site's."""
        local, pose = self._local.read(window), self.odometry_on_site()
        if not pose or not self.site.map:
            return local, False
        site = self.site.map.read_moved(window, pose)
        if self.site.sure:  # what is not recent lies truer there, since the odometry drifts
            recent = self._now - RECENT
            from_site = (local.seen <= recent) & (site.seen > 0)
            slipped = np.maximum(local.slipped * (local.slipped > recent), site.slipped)
            gripped = np.maximum(local.gripped * (local.gripped > recent), site.gripped)
        else:  # only its warnings
            from_site = (local.seen <= self._now - self.parameters.lifetime) & (site.probability >= 0.5)
            slipped, gripped = np.maximum(local.slipped, site.slipped), local.gripped
        both = Layers._make(np.where(from_site, theirs, ours) for ours, theirs in zip(local, site, strict=True))
        return both._replace(slipped=slipped, gripped=gripped), from_site
