"""The map that lasts: what this robot saw and felt, and where its teammates slipped, in a frame that they share."""

from __future__ import annotations

import functools
import math
from collections import deque
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from d4l_ros.mapping.export import Report
from d4l_ros.mapping.footprint import Sighting
from d4l_ros.mapping.layers import FOOTPRINT, Strokes
from d4l_ros.mapping.slip_map import SlipMap
from d4l_ros.parameters import Parameters
from d4l_ros.robot.slip_reports import SiteContact
from d4l_ros.sensing.locator import BRIDGED, MAX_HEADING_ERROR, Locator
from d4l_ros.sensing.pose import Pose
from d4l_ros.values import Array, Finding, Severity
from d4l_ros.values.arrays import checked, nested, under

SPACING, PERIOD = 0.2, 1.0  # m or s between the images that are placed
MAX_IMAGES, MAX_LABELS = 100, 20_000  # that wait for a position; an hour of labels
# Metres driven without a position, after which the private pose is too rough to place:
RECKONED_FIRM = 15.0  # an image or a grip
RECKONED_SLIP = 30.0  # a slip, until the position is back
EXACT = 1.0  # m; with a larger error, a grip cannot be said to lie where a slip did
MIN_MARGIN = 0.5  # m beside a reported slip, for its bends and rounding


class _Image(NamedTuple):
    time: float
    driven: float
    private: Pose
    odometry: Pose
    sighting: Sighting


class _Label(NamedTuple):
    time: float
    driven: float
    private: Pose
    slip: bool


class Site:
    """Images and labels come with the robot's private pose, and wait until the locator can place that."""

    def __init__(self, parameters: Parameters, locator: Locator) -> None:
        self.maps: dict[str, SlipMap] = {}  # by frame
        self.placed: list[SiteContact] = []  # for the team to hear of
        self._parameters, self._locator = parameters, locator
        self._images: deque[_Image] = deque(maxlen=MAX_IMAGES)
        self._labels: deque[_Label] = deque(maxlen=MAX_LABELS)
        self._last: _Image | None = None

    @property
    def frame(self) -> str:
        """That of the position or, until there is one, of a resumed map."""
        return self._locator.frame or next(reversed(self.maps), '')

    @property
    def map(self) -> SlipMap | None:
        return self.maps.get(self.frame)

    @property
    def sure(self) -> bool:
        """Whether the robot knows where on the site it is."""
        return self._locator.unplaced < BRIDGED

    def see(self, sighting: Sighting, private: Pose, odometry: Pose, now: float) -> None:
        """Take one in the odometry's frame."""
        last = self._last
        if not last or private.distance(last.private) > SPACING or now > last.time + PERIOD:
            self._last = _Image(now, self._locator.driven, private, odometry, sighting)
            self._images.append(self._last)
            self.place(now)

    def feel(self, private: Pose, now: float, *, slip: bool) -> None:
        self._labels.append(_Label(now, self._locator.driven, private, slip))
        self.place(now)

    def place(self, now: float, *, last_chance: bool = False) -> None:
        """Map what has waited. Slips are placed however roughly; what might call ground firm, only near a position."""
        locator = self._locator
        if locator.site_from_local and not self.map:
            self.maps[self.frame] = SlipMap(self._parameters.map.resolution, self._parameters.map.memory)
        if (
            (site_from_local := locator.site_from_local)
            and (kept := self.map)
            and (locator.unplaced < RECKONED_SLIP or last_chance)
        ):
            while self._images and self.sure:
                image = self._images.popleft()
                if locator.driven - image.driven < RECKONED_FIRM:
                    pose = site_from_local.then(image.private).then(image.odometry.inverse())
                    kept.add_moved(image.sighting, self._parameters.map.resolution, pose, image.time)
            while self._labels:
                label = self._labels.popleft()
                self._place_label(label, site_from_local.to_world(np.array(label.private[:2])), kept, now)
        if last_chance:
            self._images.clear()
            self._labels.clear()

    def doubt(self, now: float, *, only_firm: bool) -> None:
        self._images.clear()
        for kept in self.maps.values():
            kept.doubt(now, only_firm=only_firm)

    def forget_sightings(self, since: float) -> None:
        self._images.clear()
        for kept in self.maps.values():
            kept.forget_sightings(since)

    def take_back(self, seconds: float, now: float) -> None:
        for kept in self.maps.values():
            kept.take_back(now - seconds)
        self._labels = deque((label for label in self._labels if label.time <= now - seconds), MAX_LABELS)

    def reported(self, reports: Sequence[Report], pose: Pose, now: float, *, seen_from: Pose | None = None) -> Strokes:
        """The team's slips, in a frame that has that pose on the site.

        They widen with their distance from a robot at `seen_from` in that frame, whose heading is never exact.
        """
        ends, ages = np.reshape([one.ends for one in reports], (-1, 2, 2)), np.array([one.age for one in reports])
        error = math.sqrt(2) * self._locator.error  # the reporter's is taken to be like ours
        ends, margins = pose.to_local(ends), np.full(len(reports), max(MIN_MARGIN, error))
        if seen_from:
            margins = np.hypot(margins, MAX_HEADING_ERROR * np.linalg.norm(ends.mean(axis=1) - seen_from[:2], axis=1))
        return Strokes(ends, now - ages, FOOTPRINT + margins)

    def findings(self) -> list[Finding]:
        findings, frame = list[Finding](), self._locator.frame
        if frame and (others := sorted(self.maps.keys() - {frame})):
            sentence = (
                f'The map that was kept in {" and ".join(others)} is not used, as the position is in {frame}; set '
                'topics.position as it was, or name a new site.'
            )
            findings.append(Finding('map_in_other_frame', Severity.WARNING, sentence))
        return findings

    def snapshot(self) -> dict[str, Array]:
        frames = sorted(self.maps, key=lambda frame: frame == self.frame)
        arrays = {'frames': np.array(frames, str)}
        for number, frame in enumerate(frames):
            arrays |= nested(str(number), self.maps[frame].snapshot())
        return arrays

    def read(self, snapshot: Mapping[str, Array], now: float) -> dict[str, SlipMap]:
        """The `maps` of a snapshot that was taken then."""
        frames = checked(snapshot, 'frames', (None,), str).tolist()
        memory = self._parameters.map.memory
        return {
            frame: SlipMap.restored(under(str(number), snapshot), memory, now) for number, frame in enumerate(frames)
        }

    def _place_label(self, label: _Label, point: Array, kept: SlipMap, now: float) -> None:
        has_gripped = functools.partial(kept.gripped_lately, now=now)
        contact = SiteContact(self.frame, point, label.slip, now - label.time, has_gripped)
        if label.slip:
            kept.feel(point[0], point[1], label.time, slip=True)
            self.placed.append(contact)
        elif self.sure and self._locator.error <= EXACT and self._locator.driven - label.driven < RECKONED_FIRM:
            kept.feel(point[0], point[1], label.time, slip=False)
            self.placed.append(contact)
