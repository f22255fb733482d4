"""The fixed grid of patches that covers the ground in a camera's images."""

from __future__ import annotations

import cv2
import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy.sparse import csr_matrix
from scipy.spatial import KDTree

from d4l_ros.sensing.camera import GroundCamera
from d4l_ros.values import PATCH, Array

# Finer images shrink to this focal length, in pixels. A patch then spans the same 4° on every robot, so that
# teammates with different cameras see the same texture, and the work does not grow with the resolution.
FOCAL_LENGTH = 320.0
MAX_WIDTH = 960  # of the shrunk image; bounds the work for very wide lenses
MAX_SPACING = 48  # of the original pixels between centres; in large images, patches overlap
BLEND_RADIUS = 0.2  # m; a patch near the robot shows a hand's breadth of ground, which may be all pebble or all shadow
BLEND_PATCHES = 36  # the nearest, which bounds the cost where patches lie densely
_LOOKUP = 160  # cells along the table from ground to patch


class PatchGrid:
    """`centres` (n, 2) are u, v in the image's pixels, and `rays` (n, 3) go through them to `ground` (n, 2).

    That is x, y in the base frame, were the ground level.

    `blend` (n, n) says which patches lie around each on the ground, for `Model.predict`.
    """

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
        self.rays, self.ground = camera.rays(self.centres), camera.to_ground(self.centres)
        self.blend = gaussian_blend(self.ground)
        self._shown_by = self._survey()

    def patch_showing(self, ground: Array) -> Array:
        """For each ground point (n, 2) in the base frame, the patch that shows it, or -1."""
        cells = np.floor((ground / self.camera.max_range + 1) * (_LOOKUP / 2)).astype(int)
        x, y = np.clip(cells + 1, 0, _LOOKUP + 1).T
        return self._shown_by[y, x]

    def cut(self, pixels: Array) -> Array:
        """The patches (n, PATCH, PATCH, 3) of an image (height, width, 3)."""
        if not len(self.centres):
            return np.empty((0, PATCH, PATCH, 3), np.uint8)
        # Interpolation is far quicker than averaging areas, and misses no pixel when it shrinks by at most half.
        while pixels.shape[1] > 2 * self._shrunk[0] and len(pixels) > 1:
            pixels = cv2.resize(pixels, (pixels.shape[1] // 2, len(pixels) // 2), interpolation=cv2.INTER_LINEAR)
        if pixels.shape[1] != self._shrunk[0]:
            pixels = cv2.resize(pixels, self._shrunk.tolist(), interpolation=cv2.INTER_LINEAR)
        rows = np.ascontiguousarray(pixels).reshape(len(pixels), -1)
        windows = sliding_window_view(rows, (PATCH, 3 * PATCH))
        return windows[self._corners[:, 1], 3 * self._corners[:, 0]].reshape(-1, PATCH, PATCH, 3)

    def _survey(self) -> Array:
        """A top-down table of `patch_showing`, with a border of -1."""
        ticks = ((np.arange(_LOOKUP) + 0.5) * 2 / _LOOKUP - 1) * self.camera.max_range
        pixels = self.camera.to_pixels(np.stack(np.meshgrid(ticks, ticks), axis=-1).reshape(-1, 2))
        usable = self.camera.usable(pixels)
        table = np.full(len(pixels), -1)
        if len(self.centres):
            distance, nearest = KDTree(self.centres).query(pixels[usable], p=np.inf)
            table[usable] = np.where(distance <= self.patch_size, nearest, -1)
        return np.pad(table.reshape(_LOOKUP, _LOOKUP), 1, constant_values=-1)


def gaussian_blend(ground: Array) -> csr_matrix:
    """(n, n) whose rows are Gaussians of BLEND_RADIUS round each of the points (n, 2), and sum to 1."""
    if not len(ground):
        return csr_matrix((0, 0))
    ranks = np.arange(1, min(BLEND_PATCHES, len(ground)) + 1)
    distances, nearest = KDTree(ground).query(ground, ranks)
    weights = np.exp(-np.square(distances / BLEND_RADIUS) / 2)
    weights /= weights.sum(axis=1, keepdims=True)
    return csr_matrix((weights.ravel(), nearest.ravel(), len(ranks) * np.arange(len(ground) + 1)))
