"""What the report tells of one robot, gathered as the replay runs, in bounded memory."""

from __future__ import annotations

from collections import deque
from typing import NamedTuple

import numpy as np

from d4l_ros.values import SECOND, Array, Label, Lesson, Maps, Prediction
from d4l_ros.views.gallery import Gallery
from d4l_ros.views.tracking import TrackerLog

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


class Story:
    def __init__(self, name: str, map_lifetime: float) -> None:
        self.name = name
        self.reliability = Reliability()
        self.gallery = Gallery()
        self.tracker = TrackerLog()
        self.maps: Maps | None = None
        self.dictionary: Array = np.empty((0, 64))
        self._labels: deque[Label] = deque(maxlen=MAX_TRAIL)
        self._map_lifetime_ns = map_lifetime * SECOND
        self._moments: list[Moment] = []
        self._latest: Moment | None = None
        self._n_moments = 0
        self._stride = 1

    def add(self, output: object, seconds: float) -> None:
        """Take in anything that the robot's learner or tracker put out."""
        if isinstance(output, Prediction):
            self.gallery.see(output, seconds)
        elif isinstance(output, Lesson):
            self._labels.append(output.label)
            self.reliability.add(output.probability, output.label.slip)
            self.gallery.feel(output)
        elif isinstance(output, Maps):
            self.maps = output
        else:
            self.tracker.add(output)

    def mark(self, moment: Moment) -> None:
        if self._n_moments % self._stride == 0:
            self._moments.append(moment)
        if len(self._moments) > MAX_MOMENTS:
            self._moments, self._stride = self._moments[::2], 2 * self._stride
        self._n_moments += 1
        self._latest = moment

    def curve(self, column: str) -> Array:
        """One field of `Moment`, evenly thinned, from the first moment to the last."""
        ending = [] if self._latest is None or self._moments[-1] is self._latest else [self._latest]
        return np.array([getattr(moment, column) for moment in (*self._moments, *ending)], float)

    def trail(self) -> list[Label]:
        """The labels that are no older than the last map's cells."""
        if self.maps is None:
            return []
        now_ns = self.maps.slip.stamp_ns
        return [label for label in self._labels if abs(now_ns - label.stamp_ns) <= self._map_lifetime_ns]
