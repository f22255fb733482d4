"""Gathers predictions into a window of cells around the robot, and turns them into grids for people and planners."""

from __future__ import annotations

import numpy as np

from d4l_ros.mapping.footprint import Sighting
from d4l_ros.mapping.masks import UNKNOWN, Cells, masks
from d4l_ros.parameters import MapParameters
from d4l_ros.values import KNOWN, SECOND, Array, Grid, Maps

MEMORY = 3.0  # earlier views weigh at most this many times a new one, so that the map follows the model


class SlipMap:
    """Cells lie on a fixed lattice in the odometry's frame. The window moves over it, and what leaves is forgotten."""

    def __init__(self, parameters: MapParameters) -> None:
        self.parameters = parameters
        self._side = round(parameters.size / parameters.resolution)
        self._corner = np.zeros(2, int)  # the lattice's x and y of cell [0, 0]
        self._means = np.zeros((self._side, self._side, 2), np.float32)  # probability and confidence
        self._weight = np.zeros((self._side, self._side), np.float32)
        self._seen_ns = np.zeros((self._side, self._side), np.int64)

    def add(self, sighting: Sighting, stamp_ns: int) -> None:
        if not len(sighting.cells):
            return
        self._follow(sighting.cells.mean(axis=0))
        offsets = sighting.cells - self._corner
        inside = ((offsets >= 0) & (offsets < self._side)).all(axis=1)
        cells, weight = (offsets[inside, 1], offsets[inside, 0]), sighting.weight[inside]
        earlier = np.minimum(self._weight[cells], MEMORY * weight) * self._fresh(self._seen_ns[cells], stamp_ns)
        values = np.column_stack([sighting.probability, sighting.confidence])[inside]
        self._means[cells] += (weight / (earlier + weight))[:, None] * (values - self._means[cells])
        self._weight[cells], self._seen_ns[cells] = earlier + weight, stamp_ns

    def doubt(self) -> None:
        """Make unknown all that was predicted so far."""
        self._means[..., 1] = 0

    def maps(self, frame: str, stamp_ns: int) -> Maps:
        parameters = self.parameters
        probability, confidence = self._means[..., 0], self._means[..., 1]
        seen = (self._weight > 0) & self._fresh(self._seen_ns, stamp_ns)
        known = seen & (confidence >= KNOWN)
        x, y = (self._corner * parameters.resolution).tolist()
        layers = (
            np.where(known, 100 * probability, UNKNOWN),
            np.where(seen, 100 * confidence, UNKNOWN),
            *masks(Cells(probability, confidence, seen), parameters),
        )
        return Maps(*(Grid(stamp_ns, frame, (x, y), parameters.resolution, np.rint(c).astype(np.int8)) for c in layers))

    def _fresh(self, seen_ns: Array, now_ns: int) -> Array:
        return seen_ns > now_ns - round(self.parameters.lifetime * SECOND)

    def _follow(self, centre: Array) -> None:
        wanted = np.round(centre).astype(int) - self._side // 2
        shift_x, shift_y = (wanted - self._corner).tolist()
        if max(abs(shift_x), abs(shift_y)) < self._side / 10:
            return
        self._corner = wanted
        for layer in (self._means, self._weight, self._seen_ns):
            layer[:] = np.roll(layer, (-shift_y, -shift_x), axis=(0, 1))
        lattice = np.arange(self._side)
        self._weight[(lattice + shift_y < 0) | (lattice + shift_y >= self._side), :] = 0
        self._weight[:, (lattice + shift_x < 0) | (lattice + shift_x >= self._side)] = 0
