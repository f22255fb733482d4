"""A small, undistorted picture of the ground's texture, in which motion is measured."""

from __future__ import annotations

import math

import cv2
import numpy as np

from d4l_ros.sensing.camera import GroundCamera
from d4l_ros.values import Array

REACH = 12.0  # camera heights; farther ground is seen too flat to show speed, and is seldom in the robot's plane
AREA = 12_000  # pixels of ground, whatever the lens, which fixes the cost
_WIDEST = 1.4  # tangent of the angle off the axis, beyond which a pinhole stretches the image too much
_SURVEY = 40.0  # focal length in pixels of a first look at where the ground is
_FAINT = 1.0  # grey levels; fainter texture is not amplified, as it may be noise or JPEG's banding


class GroundView:
    """An ideal pinhole camera in the real one's place, cropped to the ground.

    A `step` is a rigid motion (3, 3) of the ground plane: the robot's later pose in its earlier base frame.
    """

    def __init__(self, camera: GroundCamera) -> None:
        self.camera = camera
        side = 2 * round(_WIDEST * _SURVEY) + 1
        seen = np.isfinite(self._sources(_pinhole(_SURVEY, side // 2, side // 2), side, side)[..., 0])
        # A sliver of ground is not enlarged without end: it then has too few corners, and gives no answer.
        zoom = min(math.sqrt(AREA / max(seen.sum(), 1)), camera.focal_length / _SURVEY, 8.0)
        left, top, width, height = cv2.boundingRect(seen.astype(np.uint8))
        self.size = math.ceil((width + 1) * zoom), math.ceil((height + 1) * zoom)
        self.matrix = _pinhole(zoom * _SURVEY, (side // 2 - left + 0.5) * zoom, (side // 2 - top + 0.5) * zoom)
        sources = self._sources(self.matrix, *self.size)
        self.seen = np.isfinite(sources[..., 0])
        self.from_ground = _from_ground(camera, self.matrix)  # homography from the base frame's x and y to pixels
        self.to_ground = np.linalg.inv(self.from_ground)

        shrink = camera.focal_length / self.matrix[0, 0]
        self._halvings = max(0, int(math.log2(shrink)))
        self._blur = 0.5 * shrink / 2**self._halvings
        self._sources_map = np.nan_to_num((sources + 0.5) / 2**self._halvings - 0.5).astype(np.float32)

    def rectify(self, pixels: Array) -> Array:
        """Grey levels (height, width) float32 from the real camera's RGB image."""
        grey = cv2.cvtColor(pixels, cv2.COLOR_RGB2GRAY)
        for _ in range(self._halvings):
            height, width = grey.shape[0] // 2, grey.shape[1] // 2
            grey = cv2.resize(grey[: 2 * height, : 2 * width], (width, height), interpolation=cv2.INTER_AREA)
        smooth = cv2.GaussianBlur(grey.astype(np.float32), (5, 5), self._blur)
        return cv2.remap(smooth, self._sources_map, None, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)

    def homography(self, step: Array) -> Array:
        """From pixels of the later view to those of the earlier, for steps (..., 3, 3)."""
        return self.from_ground @ step @ self.to_ground

    def _sources(self, matrix: Array, width: int, height: int) -> Array:
        """The real pixels (height, width, 2) behind a pinhole's; NaN where they show no ground within reach."""
        v, u = np.indices((height, width))
        rays = np.dstack([u, v, np.ones_like(u)]) @ (self.camera.rotation @ np.linalg.inv(matrix)).T
        sources = self.camera.pinhole_pixels(matrix, width, height)
        sources[np.hypot(rays[..., 0], rays[..., 1]) > -REACH * rays[..., 2]] = np.nan
        return sources


class Contrast:
    """Takes exposure and shading out of a picture: what is left has zero mean and unit variance in every window."""

    def __init__(self, seen: Array, window: int) -> None:
        self._seen = seen.astype(np.float32)
        self._window = window, window
        self._weights = self._seen / np.maximum(cv2.blur(self._seen, self._window), 1e-3)

    def __call__(self, grey: Array) -> Array:
        """(height, width) float32, and zero where no ground is seen."""
        detail = grey * self._seen - cv2.blur(grey * self._seen, self._window) * self._weights
        return detail / np.sqrt(cv2.blur(detail * detail, self._window) * self._weights + _FAINT**2)


def arc(distance: Array | float, turn: Array | float) -> Array:
    """The steps (..., 3, 3) of a robot that drives these metres while it turns steadily by these radians."""
    chord, cos, sin = distance * np.sinc(turn / (2 * np.pi)), np.cos(turn), np.sin(turn)
    entries = np.broadcast_arrays(cos, -sin, chord * np.cos(turn / 2), sin, cos, chord * np.sin(turn / 2), 0, 0, 1)
    return np.stack(entries, axis=-1).reshape(*np.shape(chord), 3, 3)


def _pinhole(focal_length: float, cx: float, cy: float) -> Array:
    return np.array([[focal_length, 0, cx], [0, focal_length, cy], [0, 0, 1]])


def _from_ground(camera: GroundCamera, matrix: Array) -> Array:
    return matrix @ camera.rotation.T @ np.column_stack([np.eye(3)[:, :2], -camera.position])
