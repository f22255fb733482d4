"""What the report tells of one robot, gathered as the replay runs, in bounded memory."""

from __future__ import annotations

from typing import Generic, NamedTuple, TypeVar

import numpy as np

from d4l_ros.mapping.export import Export
from d4l_ros.report.atlas import Atlas
from d4l_ros.report.gallery import Gallery
from d4l_ros.report.labels import MAX_CONTACTS
from d4l_ros.report.tracking import TrackerLog
from d4l_ros.sensing.clocks import SteadyClock
from d4l_ros.sensing.pose import Pose
from d4l_ros.values import SECOND, Array, Contact, Label, LabelledPatches, Maps, Prediction

Item = TypeVar('Item')

MAX_MOMENTS = 600
MAX_TRAIL = 2000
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


class Thinned(Generic[Item]):
    """Evenly spaced items of a series of any length, and its last."""

    def __init__(self, limit: int) -> None:
        self._limit = limit
        self._kept: list[Item] = []
        self._last: list[Item] = []  # unless it is among those kept
        self._count = 0
        self._stride = 1

    def append(self, item: Item) -> None:
        if len(self._kept) == self._limit:
            self._kept, self._stride = self._kept[::2], 2 * self._stride
        self._last = [item]
        if self._count % self._stride == 0:
            self._kept.append(self._last.pop())
        self._count += 1

    def items(self) -> list[Item]:
        return self._kept + self._last


class RobotLog:
    def __init__(self, name: str) -> None:
        self.name = name
        self.moments = Thinned[Moment](MAX_MOMENTS)
        self.reliability = Reliability()
        self.gallery = Gallery()
        self.atlas: Atlas | None = None
        self.run: Export | None = None  # the map in the odometry's frame, at the end
        self.site: Export | None = None
        self.odometry_on_site: Pose | None = None
        self.start_pose: tuple[float, float, float] | None = None  # by the team file
        self.trail = Thinned[Label](MAX_TRAIL)
        self.contacts = Thinned[tuple[float, Contact]](MAX_CONTACTS)  # after their seconds into the replay
        self.tracker = TrackerLog()
        self.dictionary: Array = np.empty((0, 64))
        self._clock = SteadyClock()
        self._informed_ns: int | None = None  # the first image with any confidence; earlier ones are mere guesses

    def add(self, output: object, seconds: float) -> None:
        """Take in anything that the robot's learner or tracker put out."""
        if isinstance(output, Prediction):
            if self._informed_ns is None and output.confidence.any():
                self._informed_ns = output.image.stamp_ns
            self.gallery.see(output, seconds)
        elif isinstance(output, LabelledPatches):
            self.trail.append(output.label)
            self.gallery.add_label(output)
            if self._informed_ns is not None:
                self.reliability.add(output.probability[output.seen_ns >= self._informed_ns], output.label.slip)
        elif isinstance(output, Contact):
            self.contacts.append((self._clock.follow(output.stamp_ns) / SECOND, output))
        elif isinstance(output, Maps):
            if self.atlas is None or not self.atlas.continues(output):
                self.atlas, self.trail = Atlas(output), Thinned(MAX_TRAIL)
            self.atlas.paste(output)
        else:
            self.tracker.add(output)

    def curve(self, column: str) -> Array:
        """One field of `Moment`, from the first moment to the last."""
        return np.array([getattr(moment, column) for moment in self.moments.items()], float)
