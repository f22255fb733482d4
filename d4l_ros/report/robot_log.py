"""What the report tells of one robot, gathered as the replay runs, in bounded memory."""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from d4l_ros.learning.model import Model
from d4l_ros.mapping.export import Export
from d4l_ros.report.film import Film
from d4l_ros.report.grounds import Grounds
from d4l_ros.report.labels import MAX_CONTACTS
from d4l_ros.report.thinned import Thinned
from d4l_ros.report.tracking import TrackerLog
from d4l_ros.robot.whereabouts import Whereabouts
from d4l_ros.sensing.pose import Pose
from d4l_ros.values import SECOND, Array, Contact, LabelledPatches, Maps, Prediction

MAX_MOMENTS = 600
MAX_ROUTE = 8000  # poses; an hour's worth at two a second
MAX_SPEED = 5.0  # m/s; a pose that moves faster has been reset
N_BINS = 10


class Moment(NamedTuple):
    """One row of `curves.csv`. What is not known yet, or does not apply, is NaN."""

    seconds: float
    images: int
    slip_labels: int
    grip_labels: int
    steps: int
    accuracy: float
    loss: float
    test_accuracy: float
    disagreement: float  # with the neighbour that differs most
    sent_bytes_per_second: float
    received_bytes_per_second: float
    link_loss: float  # mean over the neighbours


class Reliability:
    """How often ground that was given each probability turned out to be slippery."""

    def __init__(self) -> None:
        self.counts = np.zeros((2, N_BINS))  # patches, by what was felt (grip, slip) and by probability
        self.sums = np.zeros((2, N_BINS))  # of their probabilities

    def add(self, probability: Array, slip: bool) -> None:
        bins = np.minimum(probability * N_BINS, N_BINS - 1).astype(int)
        self.counts[int(slip)] += np.bincount(bins, minlength=N_BINS)
        self.sums[int(slip)] += np.bincount(bins, probability, minlength=N_BINS)

    def __add__(self, other: Reliability) -> Reliability:
        both = Reliability()
        both.counts, both.sums = self.counts + other.counts, self.sums + other.sums
        return both

    def curve(self, *, balanced: bool) -> tuple[Array, Array, Array]:
        """For each bin in use: the mean probability, the share that slipped, and its share of all the patches."""
        weights = 1 / np.maximum(self.counts.sum(axis=1), 1) if balanced else np.ones(2)
        used = self.counts.any(axis=0)
        mass = (weights @ self.counts)[used]
        return (weights @ self.sums)[used] / mass, weights[1] * self.counts[1, used] / mass, mass / mass.sum()

    def error(self) -> float:
        """The expected calibration error with the classes weighted equally, as they are in learning."""
        if not self.counts.any(axis=1).all():
            return np.nan
        predicted, felt, share = self.curve(balanced=True)
        return float(share @ np.abs(predicted - felt))


class Waypoint(NamedTuple):
    seconds: float
    pose: Pose  # in the odometry's frame
    on_site: Pose | None  # in the site's


class RobotLog:
    """All times are seconds into the replay."""

    def __init__(self, name: str, grounds: Grounds, n_robots: int = 1) -> None:
        self.name = name
        self.moments = Thinned[Moment](MAX_MOMENTS)
        self.reliability = Reliability()
        self.film = Film(name, grounds, n_robots)
        self.route = Thinned[Waypoint](MAX_ROUTE)
        self.resets: list[float] = []  # of the odometry
        self.contacts = Thinned[tuple[float, Contact]](MAX_CONTACTS)
        self.first_slip: float | None = None
        self.surprise: tuple[float, float] | None = None  # the least probability given to a slip, and when it was seen
        self.tracker = TrackerLog()
        # These are set at the end.
        self.model: Model | None = None
        self.run: Export | None = None  # the map in the odometry's frame
        self.site: Export | None = None
        self.start_pose: tuple[float, float, float] | None = None  # by the team file
        self._grounds = grounds
        self._last: Waypoint | None = None
        self._stamp_ns = 0
        self._start_ns = self._camera_start_ns = 0  # that of the replay, on the odometry's clock and on the camera's
        self._informed_ns: int | None = None  # the first image with any confidence; earlier ones are mere guesses

    def follow(self, now: Whereabouts, seconds: float) -> None:
        """Call a few times a second."""
        if now.stamp_ns == self._stamp_ns:  # its recording has ended, or paused
            return
        self._stamp_ns, self._start_ns = now.stamp_ns, now.stamp_ns - round(seconds * SECOND)
        if now.pose and math.isfinite(sum(now.pose)):
            if self._last and now.pose.distance(self._last.pose) > 1 + MAX_SPEED * (seconds - self._last.seconds):
                self.resets.append(seconds)
            self._last = Waypoint(seconds, now.pose, now.odometry_on_site and now.odometry_on_site.then(now.pose))
            self.route.append(self._last)

    def add(self, output: object, seconds: float) -> None:
        """Take in anything that the robot's learner or tracker put out."""
        if isinstance(output, Prediction):
            if self._informed_ns is None and output.confidence.any():
                self._informed_ns = output.image.stamp_ns
            self._camera_start_ns = output.image.stamp_ns - round(seconds * SECOND)
            self.film.add_prediction(output, seconds)
        elif isinstance(output, LabelledPatches):
            self._add_label(output, self._felt_at(output.label.stamp_ns, seconds))
        elif isinstance(output, Contact):
            self.contacts.append((self._felt_at(output.stamp_ns, seconds), output))
        elif isinstance(output, Maps):
            self.film.add_maps(output, seconds)
        else:
            self.tracker.add(output)

    def curve(self, column: str) -> Array:
        """One field of `Moment`, from the first moment to the last."""
        return np.array([getattr(moment, column) for moment in self.moments.items()], float)

    def _add_label(self, labelled: LabelledPatches, seconds: float) -> None:
        slip = labelled.label.slip
        self._grounds.add(self.name, labelled, seconds)
        if slip and self.first_slip is None:
            self.first_slip = seconds
        if self._informed_ns is not None and (informed := labelled.seen_ns >= self._informed_ns).any():
            probability, seen_ns = labelled.probability[informed], labelled.seen_ns[informed]
            self.reliability.add(probability, slip)
            if slip and (self.surprise is None or probability.mean() < self.surprise[0]):
                self.surprise = float(probability.mean()), (np.median(seen_ns) - self._camera_start_ns) / SECOND

    def _felt_at(self, stamp_ns: int, now: float) -> float:
        """Contacts come seconds late. Those from before a jump of the clock are put at the jump."""
        seconds = (stamp_ns - self._start_ns) / SECOND
        return max(seconds, 0.0) if now - 10 < seconds <= now else now
