"""The fixed grid of patches that covers the ground in a camera's images."""

from __future__ import annotations

import cv2
import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from d4l_ros.perception.camera import GroundCamera
from d4l_ros.values import PATCH, Array

# Finer images shrink to this focal length, in pixels. A patch then spans the same 4° on every robot, so that
# teammates with different cameras see the same texture, and the work does not grow with the resolution.
FOCAL_LENGTH = 320.0
MAX_WIDTH = 960  # of the shrunk image; bounds the work for very wide lenses
MAX_SPACING = 48  # of the original pixels between centres; in large images, patches overlap


class PatchGrid:
    """`centres` (n, 2) are u, v in the image's pixels, and `ground` (n, 2) is x, y in the base frame."""

    def __init__(self, camera: GroundCamera) -> None:
        self.camera = camera
        size = np.array([camera.width, camera.height])
        scale = min(1.0, FOCAL_LENGTH / camera.focal_length, MAX_WIDTH / size.max())
        self._shrunk = np.maximum(np.round(size * scale), 1).astype(int)
        stride = int(np.clip(MAX_SPACING * scale, PATCH // 2, PATCH))
        spare_width, spare_height = self._shrunk - PATCH
        lefts = np.arange(spare_width % stride // 2, spare_width + 1, stride)
        tops = np.arange(spare_height % stride, spare_height + 1, stride)  # flush with the nearest ground
        corners = np.stack(np.meshgrid(lefts, tops), axis=-1).reshape(-1, 2)
        centres = (corners + PATCH / 2) * size / self._shrunk - 0.5
        self.patch_size = PATCH / scale
        usable = camera.usable(centres, margin=self.patch_size / 2)
        self._corners, self.centres = corners[usable], centres[usable]
        self.ground = camera.to_ground(self.centres)

    def cut(self, pixels: Array) -> Array:
        """The patches (n, PATCH, PATCH, 3) of an image (height, width, 3)."""
        if not len(self.centres):
            return np.empty((0, PATCH, PATCH, 3), np.uint8)
        if self._shrunk[0] != self.camera.width:
            pixels = cv2.resize(pixels, self._shrunk.tolist(), interpolation=cv2.INTER_AREA)
        rows = np.ascontiguousarray(pixels).reshape(len(pixels), -1)
        windows = sliding_window_view(rows, (PATCH, 3 * PATCH))
        return windows[self._corners[:, 1], 3 * self._corners[:, 0]].reshape(-1, PATCH, PATCH, 3)
