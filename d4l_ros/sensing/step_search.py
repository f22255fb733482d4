"""Finds roughly how the robot moved between two views by trying every step, so that no guess is needed."""

from __future__ import annotations

import itertools
from typing import NamedTuple

import numpy as np

from d4l_ros.sensing.alignment import rigid
from d4l_ros.sensing.ground_view import GroundView
from d4l_ros.values import Array

# Neighbours are about a pixel of the coarse view apart.
_TURNS = np.linspace(-0.6, 0.6, 45)  # rad
_DISTANCES = np.linspace(-0.6, 1.0, 29)  # camera heights
_PITCHES = np.radians([-2, 0, 2])
_PEAK = 3  # turns and distances to each side that still belong to the best step
_UNLIKELY = 0.85  # well above the 0.6 of the best score that chance reaches on gravel


class Candidates(NamedTuple):
    best: Array  # the step (4, 4) that makes two textures most alike
    rival: Array  # the best of those that are quite different
    rivalry: float  # its score as a share of the best's


class StepSearch:
    """Tries a turn on the spot followed by a straight drive and a nod.

    The earlier view is turned and the later one driven back, so one matrix product compares all combinations.
    """

    def __init__(self, view: GroundView, camera_height: float) -> None:
        v, u = 2 * np.argwhere(view.seen[::2, ::2]).T
        ground = view.to_ground @ np.array([u, v, np.ones_like(u)])
        drives = itertools.product(_PITCHES, _DISTANCES * camera_height)
        self._turns = np.array([rigid((0, 0, 0), (0, 0, turn)) for turn in _TURNS])
        self._drives = np.array([rigid((distance, 0, 0), (0, pitch, 0)) for pitch, distance in drives])
        self._turned = _indices(view.project @ self._turns @ ground, view.seen.shape)
        self._driven = _indices(view.project @ np.linalg.inv(self._drives) @ ground, view.seen.shape)
        # Chance agreement grows with the root of the overlap.
        overlap = self._products(view.seen.astype(np.float32), view.seen.astype(np.float32))
        self._weights = 1 / np.sqrt(np.maximum(overlap, len(u) / 4 + 1))

    def __call__(self, earlier: Array, later: Array, likely: tuple[float, float]) -> Candidates:
        """`likely` is a range of metres forward. Steps outside it are found too, but lose a tie."""
        outside = (self._drives[:, 0, 3] < likely[0]) | (self._drives[:, 0, 3] > likely[1])
        scores = self._products(earlier, later) * self._weights
        drive, turn = divmod(int((scores * np.where(outside, _UNLIKELY, 1)[:, None]).argmax()), len(_TURNS))
        best, score, distance = self._turns[turn] @ self._drives[drive], scores[drive, turn], drive % len(_DISTANCES)
        if not outside[drive]:
            scores[outside] = -np.inf
        grid = scores.reshape(len(_PITCHES), len(_DISTANCES), len(_TURNS))
        grid[:, max(distance - _PEAK, 0) : distance + _PEAK + 1, max(turn - _PEAK, 0) : turn + _PEAK + 1] = -np.inf
        drive, turn = divmod(int(scores.argmax()), len(_TURNS))
        return Candidates(best, self._turns[turn] @ self._drives[drive], float(scores[drive, turn] / max(score, 1e-6)))

    def _products(self, earlier: Array, later: Array) -> Array:
        """(drives, turns)."""
        zero = np.float32(0)
        driven = np.append(later, zero).take(self._driven, mode='clip')
        return driven @ np.append(earlier, zero).take(self._turned, mode='clip').T


def _indices(pixels: Array, shape: tuple[int, ...]) -> Array:
    """Flat indices (n, m) of homogeneous pixels (n, 3, m); one past the last for those outside the picture."""
    height, width = shape
    u, v = np.rint(pixels[:, :2] / np.maximum(pixels[:, 2:], 1e-9)).swapaxes(0, 1)
    return np.where((u >= 0) & (u < width) & (v >= 0) & (v < height), v * width + u, height * width).astype(np.intp)
