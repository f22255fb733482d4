"""Which cells of the map an image shows, and what it says of each."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from d4l_ros.mapping.patches import PatchGrid
from d4l_ros.sensing.pose import Pose
from d4l_ros.values import Array, Prediction


class Sighting(NamedTuple):
    cells: Array  # (n, 2) int, each once; cell (i, j) has its outer corner at x, y = (i, j) * resolution
    probability: Array  # (n,)
    confidence: Array  # (n,)
    weight: Array  # (n,) above 0: how much this view counts against others of the same cell


def sighting(prediction: Prediction, grid: PatchGrid, pose: Pose, resolution: float) -> Sighting:
    """`pose` is the robot's, in the map's frame, when the image was taken."""
    outline = np.floor(pose.to_world(grid.outline) / resolution).astype(int)
    low, high = outline.min(axis=0), outline.max(axis=0) + 1
    cells = np.stack(np.meshgrid(np.arange(low[0], high[0]), np.arange(low[1], high[1])), axis=-1).reshape(-1, 2)
    ground = pose.to_local((cells + 0.5) * resolution)
    # Each cell asks which patch shows it, which leaves no holes between far patches.
    patches = grid.patch_showing(ground)
    shown = patches >= 0
    patches = patches[shown]
    weight = 1 / (1 + np.square(ground[shown]).sum(axis=1))
    return Sighting(cells[shown], prediction.probability[patches], prediction.confidence[patches], weight)
