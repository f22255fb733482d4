"""Which cells of the map an image shows, and what it says of each."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from d4l_ros.mapping.placement import Placement
from d4l_ros.sensing.pose import Pose
from d4l_ros.values import Array, Prediction

MAX_MISPLACEMENT = 0.4  # m; ground that may lie farther from a cell cannot show it to be firm
LEAST_TRACTION = 0.01  # since the map keeps 0 for none


class Sighting(NamedTuple):
    cells: Array  # (n, 2) int, each once; cell (i, j) has its outer corner at x, y = (i, j) * resolution
    probability: Array  # (n,)
    confidence: Array  # (n,)
    traction: Array  # (n,) above 0
    weight: Array  # (n,) above 0: how much this view counts against others of the same cell


def sighting(prediction: Prediction, placement: Placement, pose: Pose, resolution: float) -> Sighting:
    """`prediction` is of the usable patches. `pose` is the robot's, in the map's frame, when the image was taken."""
    grid = placement.grid
    camera = grid.camera
    # Metres along the ground for each radian by which a ray, or the ground, tilts.
    eye, height = camera.position[:2], camera.position[2]
    leverage = height + np.square(prediction.ground - eye).sum(axis=1) / height
    length = leverage * grid.patch_size / camera.focal_length
    misplacement = leverage * placement.tilt_error[placement.usable]

    cells = _cells_round(pose.to_world(prediction.ground), np.minimum(length, camera.max_range / 4), resolution)
    ground = pose.to_local((cells + 0.5) * resolution)
    # Each cell asks which patch shows it, which leaves no holes between far patches.
    patches = placement.patch_showing(ground)
    shown = patches >= 0
    cells, ground, patches = cells[shown], ground[shown], (np.cumsum(placement.usable) - 1)[patches[shown]]
    # A patch that was measured elsewhere shows a mound or a hollow that the smooth surface lacks.
    kept = np.hypot(*(ground - prediction.ground[patches]).T) <= 1.5 * length[patches] + resolution
    kept &= ((misplacement <= MAX_MISPLACEMENT) | (prediction.probability > 0.5))[patches]
    patches = patches[kept]
    weight = 1 / (1 + np.square(ground[kept]).sum(axis=1)) / (1 + np.square(misplacement[patches] / resolution))
    traction = np.maximum(prediction.traction[patches], LEAST_TRACTION)
    return Sighting(cells[kept], prediction.probability[patches], prediction.confidence[patches], traction, weight)


def _cells_round(points: Array, margins: Array, resolution: float) -> Array:
    """The cells (m, 2) of the rectangle that holds the points (n, 2), each with its margin (n,)."""
    if not len(points):
        return np.empty((0, 2), int)
    corners = (points - margins[:, None]).min(axis=0), (points + margins[:, None]).max(axis=0)
    low, high = np.floor(np.array(corners) / resolution).astype(int)
    return np.indices(high + 1 - low).reshape(2, -1).T + low
