"""Finds roughly how the robot moved between two views by trying every arc, so that no guess is needed."""

from __future__ import annotations

import cv2
import numpy as np

from d4l_ros.sensing.ground_view import Contrast, GroundView, arc
from d4l_ros.values import Array

_PROBES = 400  # pixels that are compared
_DISTANCES = np.linspace(-0.6, 1.0, 33)  # camera heights
_TURNS = np.linspace(-0.6, 0.6, 49)  # rad


class ArcSearch:
    def __init__(self, view: GroundView) -> None:
        width, height = view.size
        self._size = max(width // 2, 1), max(height // 2, 1)
        seen = cv2.resize(view.seen.astype(np.float32), self._size, interpolation=cv2.INTER_AREA) > 0.99
        self._contrast = Contrast(seen, 7)
        across, down = self._size[0] / width, self._size[1] / height
        shrink = np.array([[across, 0, (across - 1) / 2], [0, down, (down - 1) / 2], [0, 0, 1]])

        ground = np.flatnonzero(seen)
        self._probes = np.sort(np.random.default_rng(0).permutation(ground)[:_PROBES])
        v, u = np.divmod(self._probes, self._size[0])
        distances, turns = np.meshgrid(_DISTANCES * view.camera.position[2], _TURNS)
        self._arcs = np.column_stack([distances.ravel(), turns.ravel()])
        homographies = shrink @ view.homography(arc(*self._arcs.T)) @ np.linalg.inv(shrink)
        x, y, z = (homographies.astype(np.float32) @ np.float32([u, v, np.ones_like(u)])).transpose(1, 0, 2)
        # Whatever falls outside lands on a border of zeros.
        z = np.maximum(z, 1e-6)
        columns = np.rint(np.clip(x / z, -1, self._size[0])).astype(np.intp) + 1
        rows = np.rint(np.clip(y / z, -1, self._size[1])).astype(np.intp) + 1
        self._sources = rows * (self._size[0] + 2) + columns  # (arcs, probes)
        # Chance correlation grows with the root of the overlap.
        self._weights = 1 / np.sqrt(np.maximum(np.pad(seen, 1).take(self._sources).sum(axis=1), _PROBES / 4))

    def coarse(self, grey: Array) -> Array:
        """What `best` compares, from a rectified image."""
        small = cv2.resize(grey, self._size, interpolation=cv2.INTER_LINEAR)
        return cv2.GaussianBlur(self._contrast(small), (5, 5), 1.0)

    def best(self, earlier: Array, later: Array) -> tuple[float, float]:
        """The metres and radians of the arc under which two coarse pictures are most alike."""
        scores = np.pad(earlier, 1).take(self._sources, mode='wrap') @ later.take(self._probes) * self._weights
        distance, turn = self._arcs[scores.argmax()]
        return distance, turn
