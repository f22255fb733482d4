"""Gathers predictions into a window of cells around the robot, and turns them into grids for people and planners."""

from __future__ import annotations

import cv2
import numpy as np

from d4l_ros.mapping.patches import PatchGrid
from d4l_ros.parameters import MapParameters
from d4l_ros.sensing.pose import Pose
from d4l_ros.values import KNOWN, SECOND, Array, Grid, Maps, Prediction

MEMORY = 3.0  # earlier views weigh at most this many times a new one, so that the map follows the model
UNKNOWN = -1


class SlipMap:
    """Cells lie on a fixed lattice in the odometry's frame. The window moves over it, and what leaves is forgotten."""

    def __init__(self, parameters: MapParameters) -> None:
        self._parameters = parameters
        self._side = round(parameters.size / parameters.resolution)
        self._corner = np.zeros(2, int)  # the lattice's x and y of cell [0, 0]
        self._means = np.zeros((self._side, self._side, 2), np.float32)  # probability and confidence
        self._weight = np.zeros((self._side, self._side), np.float32)
        self._seen_ns = np.zeros((self._side, self._side), np.int64)

    def add(self, prediction: Prediction, grid: PatchGrid, pose: Pose, stamp_ns: int) -> None:
        """`pose` is the robot's, in the odometry's frame, when the image was taken."""
        self._follow(pose)
        resolution = self._parameters.resolution
        outline = np.floor(pose.to_world(grid.outline) / resolution).astype(int) - self._corner
        low, high = np.maximum(outline.min(axis=0), 0), np.minimum(outline.max(axis=0) + 1, self._side)
        columns, rows = (axis.ravel() for axis in np.meshgrid(np.arange(low[0], high[0]), np.arange(low[1], high[1])))
        ground = pose.to_local((np.column_stack([columns, rows]) + self._corner + 0.5) * resolution)
        # Each cell asks which patch shows it, which leaves no holes between far patches.
        patches = grid.patch_showing(ground)
        shown = patches >= 0
        cells, patches = (rows[shown], columns[shown]), patches[shown]
        weight = 1 / (1 + np.square(ground[shown]).sum(axis=1))
        earlier = np.minimum(self._weight[cells], MEMORY * weight) * self._fresh(self._seen_ns[cells], stamp_ns)
        values = np.column_stack([prediction.probability, prediction.confidence])[patches]
        self._means[cells] += (weight / (earlier + weight))[:, None] * (values - self._means[cells])
        self._weight[cells], self._seen_ns[cells] = earlier + weight, stamp_ns

    def maps(self, frame: str, stamp_ns: int) -> Maps:
        parameters = self._parameters
        probability, confidence = self._means[..., 0], self._means[..., 1]
        seen = (self._weight > 0) & self._fresh(self._seen_ns, stamp_ns)
        known = seen & (confidence >= KNOWN)
        # Firm ground is free, and unknown ground that looks slippery costs no less than if it were known.
        risk = np.clip((probability - 0.25) / 0.5, 0, 1)
        cost = np.maximum(risk * parameters.slip_cost, ~known * parameters.unfamiliar_cost)
        slowing = np.maximum(risk * (100 - parameters.slip_speed), ~known * (100 - parameters.unfamiliar_speed))
        # Nav2 reads the speed mask only under the robot, and takes 0, not -1, for no limit.
        reach = 2 * round(parameters.speed_margin / parameters.resolution) + 1
        disc = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (reach, reach))
        slowing = cv2.dilate((slowing * seen).astype(np.float32), disc)
        x, y = (self._corner * parameters.resolution).tolist()
        layers = (
            np.where(known, 100 * probability, UNKNOWN),
            np.where(seen, 100 * confidence, UNKNOWN),
            np.where(seen, cost, UNKNOWN),
            slowing,
        )
        return Maps(*(Grid(stamp_ns, frame, (x, y), parameters.resolution, np.rint(c).astype(np.int8)) for c in layers))

    def _fresh(self, seen_ns: Array, now_ns: int) -> Array:
        return seen_ns > now_ns - round(self._parameters.lifetime * SECOND)

    def _follow(self, pose: Pose) -> None:
        wanted = np.round(np.array([pose.x, pose.y]) / self._parameters.resolution).astype(int) - self._side // 2
        shift_x, shift_y = (wanted - self._corner).tolist()
        if max(abs(shift_x), abs(shift_y)) < self._side / 10:
            return
        self._corner = wanted
        for layer in (self._means, self._weight, self._seen_ns):
            layer[:] = np.roll(layer, (-shift_y, -shift_x), axis=(0, 1))
        lattice = np.arange(self._side)
        self._weight[(lattice + shift_y < 0) | (lattice + shift_y >= self._side), :] = 0
        self._weight[:, (lattice + shift_x < 0) | (lattice + shift_x >= self._side)] = 0
