"""Tracks a grey picture whose content moves, and finds what that motion does not explain."""

from __future__ import annotations

import math
import statistics
from collections import deque
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import cv2
import numpy as np
from scipy import ndimage

from d4l_ros.parameters import SceneParameters
from d4l_ros.tracking import DynamicFixedShare, DynamicMirrorDescent, Squared
from d4l_ros.values import Array

STILL = np.eye(2, 3)
MEMORY = 0.15  # s in which the estimate forgets; with none, a fast camera would see slow things as still
WINDOW = 5  # cells across the smallest anomaly
MARGIN = 7.0  # median deviations by which an anomaly exceeds the usual highest contrast
MAX_ANOMALIES = 20
_JOLT_FIT = 0.75  # of the squared error, at most, is left by a real jolt; an object's error stays
_JOLT_SLACK = 0.6  # of the slack, which is mostly for jolts, is still needed once one has been fitted
_SETTLING = 5  # pictures that show how high the contrast usually is


class Spot(NamedTuple):
    column: float
    row: float
    n_cells: int
    contrast: float  # grey levels beyond the prediction; negative if darker


@dataclass(frozen=True, slots=True, eq=False)
class TrackedPicture:
    """One picture's round. The pictures are (rows, columns) grey levels, with NaN where there is none."""

    estimate: Array  # after this picture
    residual: Array  # this picture less its prediction
    error: float  # RMS of the residual; NaN for the first picture
    errors: Array  # the same for each expert
    weights: Array
    contrast: float  # the highest that the prediction does not explain
    threshold: float
    spots: tuple[Spot, ...]  # past the threshold, strongest first


class PictureTracker:
    """DFS with one expert for each guess at the motion."""

    def __init__(
        self,
        visible: Array,
        slack: Array,
        n_motions: int,
        parameters: SceneParameters,
        seed: int,
        *,
        jolts: Iterable[Array] = (),
    ) -> None:
        """For each cell (rows, columns): whether the pictures show it, and by how many cells it may be misplaced.

        `jolts` are homographies (3, 3) by which a whole picture may be out of place, as when the camera nods.
        """
        self._jolts = list(jolts)
        self._slack = [(reach, slack == reach) for reach in np.unique(slack[visible]).tolist()]
        self._visible, self._parameters = visible, parameters
        self._rng = np.random.default_rng(seed)
        self._known = np.zeros(visible.shape, np.float32)  # 1 where the estimate rests on an observation
        self._steps = np.ones(visible.shape)
        self._contrasts: deque[float] = deque(maxlen=100)
        # Ground that comes into view is best guessed from the nearest that was seen.
        nearest = ndimage.distance_transform_edt(~visible, return_distances=False, return_indices=True)
        self._nearest = np.ravel_multi_index(tuple(nearest), visible.shape, mode='clip')
        start = np.zeros(visible.shape)
        experts = [DynamicMirrorDescent(start, self._step, partial(self._move, index)) for index in range(n_motions)]
        self._tracker = DynamicFixedShare(experts, rate=2.0, share=0.02, relative=True)

    def step(self, picture: Array, motions: Sequence[Array], seconds: float) -> TrackedPicture:
        """Take the picture that follows the last by `seconds`.

        Each motion (2, 3) is an affine map from a cell's column and row to where its content was in the last picture.
        """
        tracker, fraction = self._tracker, self._parameters.fraction
        seen = self._visible & (self._rng.random(picture.shape) < fraction) if fraction < 1 else self._visible
        first = not self._known.any()
        if first:
            for expert in tracker.experts:
                expert.estimate = np.full(picture.shape, picture[seen].mean() if seen.any() else 0.0)

        likeliest = int(tracker.weights.argmax())
        known = _warp(self._known, motions[likeliest], cv2.INTER_LINEAR, cv2.BORDER_CONSTANT)
        familiar = seen & (known > 0.9)
        guess = self._move(likeliest, tracker.experts[likeliest].estimate, motions, 1.0)
        prediction = tracker.predict(motions, _exposure_change(picture[familiar][::3], guess[familiar][::3]))
        self._steps = 1 - known * math.exp(-seconds / fraction / MEMORY)
        loss = tracker.update(Squared(picture, seen=seen))
        self._known = np.where(seen, np.float32(1), known * self._visible)

        contrasts = self._unexplained(picture, prediction, familiar)
        threshold = self._threshold()
        if self._jolts and np.abs(contrasts).max() > threshold:
            contrasts = self._after_jolt(picture, prediction, known, familiar, contrasts, threshold)
        contrast = float(np.abs(contrasts).max())
        if familiar.any():
            self._contrasts.append(contrast)
        per_cell = math.nan if first or not seen.any() else 2 / np.count_nonzero(seen)
        return TrackedPicture(
            estimate=np.where(self._visible, tracker.estimate, np.nan),
            residual=np.where(seen & (not first), picture - prediction, np.nan),
            error=math.sqrt(loss * per_cell),
            errors=np.sqrt(tracker.losses * per_cell),
            weights=tracker.weights,
            contrast=contrast,
            threshold=threshold,
            spots=_spots(contrasts, threshold) if contrast > threshold else (),
        )

    def forget(self) -> None:
        """The next picture has nothing to do with the last."""
        self._known.fill(0)

    def _step(self, _round: int) -> Array:
        return self._steps

    def _move(self, index: int, estimate: Array, motions: Sequence[Array], exposure: float) -> Array:
        filled = estimate.take(self._nearest).astype(np.float32)
        return exposure * _warp(filled, motions[index], cv2.INTER_CUBIC, cv2.BORDER_REPLICATE).clip(0, 255)

    def _after_jolt(
        self, picture: Array, prediction: Array, known: Array, familiar: Array, contrasts: Array, threshold: float
    ) -> Array:
        """The contrasts that remain under the jolt that fits the whole picture best, if any does."""
        layers, flags = np.dstack([prediction, known]).astype(np.float32), cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
        candidates = []
        for jolt in self._jolts:
            moved = cv2.warpPerspective(layers, jolt, picture.shape[::-1], flags=flags)
            covered = familiar & (moved[..., 1] > 0.99)
            # The other cells keep their error, or pushing an object off the edge would pass for explaining it.
            candidates.append((np.where(covered, moved[..., 0], prediction), covered))
        best, covered = min(candidates, key=lambda candidate: np.square(picture - candidate[0])[familiar].sum())
        before, after = (np.square(picture - each)[covered].sum() for each in (prediction, best))
        if not after < _JOLT_FIT * before:
            return contrasts
        # Where the jolt has brought new ground into view, only a spot that stands alone can be told from a border.
        alone = familiar & ~covered & _islands(np.abs(contrasts) > threshold, self._visible & (known > 0.9))
        left = np.where(alone, contrasts, self._unexplained(picture, best, covered, _JOLT_SLACK))
        # A lone cell is the corner of a border that the jolt has not quite laid on itself.
        return np.where(ndimage.convolve((np.abs(left) > threshold).astype(np.uint8), np.ones((3, 3))) == 1, 0.0, left)

    def _unexplained(self, picture: Array, prediction: Array, familiar: Array, slack: float = 1.0) -> Array:
        """How far each window's mean lies outside the means predicted for the windows within its slack.

        Without the slack, every sharp border that is predicted slightly out of place would be an anomaly.
        """
        expected = _window_means(prediction, cv2.BORDER_REPLICATE)
        share = np.maximum(_window_means(familiar), self._parameters.fraction)
        observed = expected + _window_means((picture - prediction) * familiar) / share
        low, high = observed.copy(), observed.copy()
        for reach, cells in self._slack:
            nearby = np.ones([2 * math.ceil(slack * reach) + 1] * 2, np.uint8)
            np.copyto(low, cv2.erode(expected, nearby), where=cells)
            np.copyto(high, cv2.dilate(expected, nearby), where=cells)
        return observed - np.clip(observed, low, high)

    def _threshold(self) -> float:
        if len(self._contrasts) < _SETTLING:
            return math.inf
        usual = statistics.median(self._contrasts)
        spread = statistics.median([abs(contrast - usual) for contrast in self._contrasts])
        return max(self._parameters.min_contrast, usual + MARGIN * spread)


def _warp(picture: Array, motion: Array, interpolation: int, border: int) -> Array:
    if motion is STILL:
        return picture
    flags = interpolation | cv2.WARP_INVERSE_MAP
    return cv2.warpAffine(picture, motion, picture.shape[::-1], flags=flags, borderMode=border)


def _exposure_change(observed: Array, predicted: Array) -> float:
    """The factor between two looks at the same cells. A median, so that a new object does not count as light."""
    middle = len(observed) // 2
    return float(np.partition((observed + 1) / (predicted + 1), middle)[middle]) if middle >= 5 else 1.0


def _window_means(values: Array, border: int = cv2.BORDER_CONSTANT) -> Array:
    return cv2.blur(values.astype(np.float32), (WINDOW, WINDOW), borderType=border)


def _islands(cells: Array, within: Array) -> Array:
    """Those connected groups of the cells that do not reach the top of `within`, where new ground comes in."""
    _, labels = cv2.connectedComponents(cells.astype(np.uint8))
    return cells & ~np.isin(labels, labels[~ndimage.binary_erosion(within, [[1], [1], [0]])])


def _spots(contrasts: Array, threshold: float) -> tuple[Spot, ...]:
    strength = np.abs(contrasts)
    _, labels, boxes, centres = cv2.connectedComponentsWithStats((strength > threshold).astype(np.uint8))
    peaks = ndimage.maximum_position(strength, labels, np.arange(1, len(centres)))  # label 0 is the rest
    spots = [
        Spot(column, row, box[cv2.CC_STAT_AREA], float(contrasts[peak]))
        for (column, row), box, peak in zip(centres[1:].tolist(), boxes[1:].tolist(), peaks, strict=True)
    ]
    return tuple(sorted(spots, key=lambda spot: -abs(spot.contrast))[:MAX_ANOMALIES])
