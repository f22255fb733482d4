"""Where each patch of one image lies, and whether it is ground at all."""

from __future__ import annotations

import copy
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.sparse import csr_matrix

from d4l_ros.learning.model import Assessment, Model
from d4l_ros.learning.support import DOUBTED
from d4l_ros.mapping.patches import PatchGrid
from d4l_ros.mapping.surface import Surface
from d4l_ros.sensing.attitude import Tilt
from d4l_ros.values import Array, Image, Prediction, Reason

STEP = 0.1  # m above the ground from which anything is an obstacle; a Husky clears 0.13
KERB = 0.04  # m from which a steep face is one
STEEP = 0.7  # the cosine of a face's slope, so 45°
OBSTRUCTED = 0.2  # the share of a patch that an obstacle may cover
DIP = 0.15  # m below the ground from which a point is a drop, or a reflection in water or ice
MIN_POINTS = 3  # to place a patch by
OVERREACH = 1.5  # times `camera.max_range`; farther ground is too fine for the model to know
# Without depth, the ground ahead is taken to be levelled by this share of the robot's tilt, and of its rocking.
LEVELLING = 0.25
EVEN = 0.008  # rad; a gyro's noise alone seems to rock the robot by up to this much


@dataclass(frozen=True, eq=False)
class Placement:
    """Arrays have a row for each patch of the grid."""

    grid: PatchGrid
    surface: Surface
    ground: Array  # (n, 2) x, y in the base frame, of whatever the patch shows
    usable: Array  # (n,) bool: it shows ground, and within reach
    sunken: Array  # (n,) bool: depth lies far below the ground around it, on which it is therefore placed
    tilt_error: Array  # (n,) rad by which the ground towards it may slope otherwise than was assumed

    @property
    def blend(self) -> csr_matrix:
        """The grid's, but what is not ground has no say in its neighbours' answers."""
        if self.usable.all():
            return self.grid.blend
        blend = copy.copy(self.grid.blend)
        rows = np.repeat(np.arange(len(self.usable)), np.diff(blend.indptr))
        blend.data = blend.data * (self.usable[blend.indices] | (blend.indices == rows))
        return blend

    def assess(self, model: Model, patches: Array) -> Assessment:
        """For the grid's patches, with no confidence in what is not ground, and little in what may be a drop."""
        assessment = model.assess(patches, self.blend)
        doubted = self.sunken & (assessment.probability <= 0.5)
        confidence = np.where(doubted, np.minimum(assessment.confidence, DOUBTED), assessment.confidence) * self.usable
        reason = np.where(doubted | ~self.usable, np.int8(Reason.NOT_GROUND), assessment.reason)
        return assessment._replace(confidence=confidence, reason=reason)

    def predict(self, model: Model, image: Image, patches: Array) -> Prediction:
        """For the usable patches alone."""
        assessment = self.assess(model, patches)
        columns: list[Any] = [column[self.usable] for column in (self.grid.centres, self.ground, *assessment[:-1])]
        return Prediction(image, self.grid.patch_size, *columns, assessment.prototypes)  # type: ignore[call-arg]

    def patch_showing(self, ground: Array) -> Array:
        """For each place (m, 2) in the base frame, the usable patch that shows the ground there, or -1."""
        x, y = ground.T
        patches = _patches_towards(self.grid, x, y, self.surface.height(x, y))
        return np.where(np.append(self.usable, False)[patches], patches, -1)


def place(grid: PatchGrid, tilt: Tilt | None = None, points: Array | None = None) -> Placement:
    """By the depth image's `points` (3, rows, columns) as far as they go, or else by the robot's tilt."""
    tilt, n_patches = tilt or Tilt(), len(grid.centres)
    tilt_error = np.full(n_patches, tilt.unevenness)
    obstructed = sunken = np.zeros(n_patches, bool)
    if points is None or not n_patches:
        surface = _assumed_surface(tilt)
        depths = surface.depths(grid.camera.position, grid.rays)
    else:
        surface, depths, obstructed, sunken = _measure(grid, points)
        unmeasured = np.isnan(depths)
        tilt_error *= unmeasured
        if unmeasured.any():
            depths[unmeasured] = surface.depths(grid.camera.position, grid.rays[unmeasured])
    reach = OVERREACH * grid.camera.max_range
    ground = grid.camera.position[:2] + grid.rays[:, :2] * np.minimum(depths, 4 * reach)[:, None]
    return Placement(grid, surface, ground, ~obstructed & (np.hypot(*ground.T) <= reach), sunken, tilt_error)


def _assumed_surface(tilt: Tilt) -> Surface:
    slope = -LEVELLING * (tilt.up + tilt.rocking)
    # An even slope goes on as it is, and a crooked IMU must not tilt a floor.
    slope *= min(1, max(tilt.unevenness - EVEN, 0) / max(abs(slope), 1e-9))
    return Surface.plane(slope.real, slope.imag)


def _measure(grid: PatchGrid, cloud: Array) -> tuple[Surface, Array, Array, Array]:
    """The ground's surface; and each patch's depth or NaN, whether it is obstructed, and whether it is sunken."""
    camera, n_patches = grid.camera, len(grid.centres)
    patches = _patches_towards(grid, *cloud.reshape(3, -1))
    shown = np.flatnonzero(patches >= 0)
    patches, points, steep = patches[shown], cloud.reshape(3, -1).take(shown, axis=1), _steep(cloud).take(shown)
    x, y, z = points
    footing = ~steep & (x * x + y * y < (OVERREACH * camera.max_range) ** 2)
    surface = Surface.through(points.take(np.flatnonzero(footing)[::3], axis=1))
    above = z - surface.height(x, y)

    def summed(values: Array | None) -> Array:
        return np.bincount(patches, values, n_patches)

    counts = summed(None)
    covered, raised = counts >= MIN_POINTS, above > np.where(steep, KERB, STEP)
    obstructed = covered & (summed(raised) > OBSTRUCTED * counts)
    sunken = covered & ~obstructed & (2 * summed(above < -DIP) > counts)
    # Inverse depth is linear across the image of a plane, so this mean lies on the ray through a patch's middle.
    nearness = 1 / np.maximum(camera.rotation[:, 2] @ (points - camera.position[:, None]), 0.01)
    with np.errstate(all='ignore'):
        mean_depth, mean_height = np.array([counts, summed(nearness * z)]) / summed(nearness)
    # Where only a part has returns, the ground's height carries over to the middle, and its depth does not.
    depths = np.where(obstructed, mean_depth, (mean_height - camera.position[2]) / grid.rays[:, 2])
    return surface, np.where(covered & ~sunken, depths, np.nan), obstructed, sunken


def _patches_towards(grid: PatchGrid, x: Array, y: Array, z: Array) -> Array:
    """The patch in whose direction each point lies, or -1: that which would show level ground behind the point."""
    eye_x, eye_y, eye_z = grid.camera.position.tolist()
    below = np.flatnonzero(z < eye_z - 1e-3)
    stretch = eye_z / (eye_z - z[below])
    patches = np.full(len(z), -1)
    patches[below] = grid.patch_showing(
        np.array([eye_x + (x[below] - eye_x) * stretch, eye_y + (y[below] - eye_y) * stretch]).T
    )
    return patches


def _steep(cloud: Array) -> Array:
    """(rows, columns) bool: where the surface through a sample's neighbours is steep."""
    (ax, ay, az), (bx, by, bz) = _tangents(cloud), _tangents(cloud.swapaxes(1, 2)).swapaxes(1, 2)
    upward, sideways = np.square(ax * by - ay * bx), np.square(ay * bz - az * by) + np.square(az * bx - ax * bz)
    return upward < STEEP**2 * (upward + sideways)


def _tangents(cloud: Array) -> Array:
    """Down the columns, from the neighbours on whichever sides have a return."""
    steps, tangents = cloud[:, 1:] - cloud[:, :-1], np.zeros_like(cloud)
    steps[np.isnan(steps)] = 0
    tangents[:, 1:] = steps
    tangents[:, :-1] += steps
    return tangents
