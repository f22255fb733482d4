"""Small, undistorted pictures of the ground's texture, in which motion is measured."""

from __future__ import annotations

import math
from typing import NamedTuple

import cv2
import numpy as np

from d4l_ros.sensing.camera import GroundCamera
from d4l_ros.values import Array

REACH = 12.0  # camera heights; farther ground is seen too flat to show speed, and is seldom in the robot's plane
_AREA = 9000  # pixels of ground in the fine view, whatever the lens, which fixes the cost
_WIDEST = 1.2  # tangent of the angle off the axis, beyond which a pinhole stretches the image too much
_SURVEY = 40.0  # focal length in pixels of a first look at where the ground is
_WINDOW = (7, 7)  # pixels over which contrast is evened out
_FAINT = 1.2  # grey levels; fainter texture is not amplified, as it may be noise or JPEG's banding


class GroundView:
    """An ideal pinhole camera in the real one's place, of which only the pixels that are `seen` show ground."""

    def __init__(self, camera: GroundCamera, matrix: Array, seen: Array) -> None:
        self.seen = seen
        # From the base frame to homogeneous pixels (3, 4), and from those to its ground plane (4, 3).
        self.project = matrix @ camera.rotation.T @ np.column_stack([np.eye(3), -camera.position])
        self.to_ground = np.insert(np.linalg.inv(self.project[:, [0, 1, 3]]), 2, 0, axis=0)
        v, u = 4 * np.argwhere(seen[::4, ::4]).T
        self._samples = np.array([u, v, np.ones_like(u)], float)
        self._mask = seen.astype(np.float32)
        self._weights = self._mask / np.maximum(cv2.blur(self._mask, _WINDOW), 1e-3)

    def homography(self, step: Array) -> Array:
        """From later pixels to earlier ones, given the pose (4, 4) of the later base frame in the earlier."""
        return self.project @ step @ self.to_ground

    def shift(self, step: Array) -> float:
        """The mean number of pixels by which a step moves the ground."""
        moved = self.homography(step) @ self._samples
        return float(np.hypot(*(moved[:2] / np.maximum(moved[2], 1e-3) - self._samples[:2])).mean())

    def restlessness(self, earlier: Array, later: Array, step: Array) -> float:
        """The mean grey levels by which two pictures of `detail` differ beyond a small step and their exposure."""
        flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
        before = cv2.warpPerspective(earlier, self.homography(step), self.seen.shape[::-1], flags=flags)[self.seen]
        after = later[self.seen]
        contrast = abs(after).mean()
        exposure = contrast / (abs(before).mean() + 1e-6)
        interpolation = self.shift(step) * contrast
        return float(abs(after - exposure * before).mean() / math.sqrt(max(exposure, 1)) - interpolation)

    def detail(self, grey: Array) -> Array:
        """Grey levels less their local mean; zero where no ground is seen."""
        ground = grey * self._mask
        return ground - cv2.blur(ground, _WINDOW) * self._weights

    def texture(self, detail: Array) -> Array:
        """Detail of about unit variance everywhere, so that exposure and shade do not matter."""
        return detail / np.sqrt(np.abs(cv2.blur(detail * detail, _WINDOW)) * self._weights + _FAINT**2)


class Textures(NamedTuple):
    """Pictures (height, width) float32 of one image."""

    coarse: Array
    fine: Array
    detail: Array  # of the coarse view, in grey levels


class Rectifier:
    """Turns the real camera's images into textures in a `coarse` view and in a `fine` one of twice its size."""

    def __init__(self, camera: GroundCamera) -> None:
        matrix, width, height = _framing(camera)
        sources = _sources(camera, matrix, width, height)
        seen = np.isfinite(sources[..., 0])
        self.fine = GroundView(camera, matrix, seen)
        self.coarse = GroundView(camera, np.diag([0.5, 0.5, 1]) @ matrix, seen[::2, ::2])
        self._coverage = np.maximum(cv2.pyrDown(seen.astype(np.float32)), 1e-3)

        shrink = camera.focal_length / matrix[0, 0]
        self._halvings = max(0, int(math.log2(shrink)))
        self._blur = 0.7 * shrink / 2**self._halvings
        self._sources = np.nan_to_num((sources + 0.5) / 2**self._halvings - 0.5).astype(np.float32)

    def __call__(self, pixels: Array) -> Textures:
        grey = cv2.cvtColor(pixels, cv2.COLOR_RGB2GRAY)
        for _ in range(self._halvings):
            height, width = grey.shape[0] // 2, grey.shape[1] // 2
            grey = cv2.resize(grey[: 2 * height, : 2 * width], (width, height), interpolation=cv2.INTER_AREA)
        smooth = cv2.GaussianBlur(grey.astype(np.float32), (5, 5), self._blur)
        fine = cv2.remap(smooth, self._sources, None, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)
        detail = self.coarse.detail(cv2.pyrDown(fine * self.fine.seen) / self._coverage)
        # Smoothing widens the range of errors from which an alignment finds its way.
        coarse = cv2.GaussianBlur(self.coarse.texture(detail), (3, 3), 0)
        return Textures(coarse, self.fine.texture(self.fine.detail(fine)), detail)


def _framing(camera: GroundCamera) -> tuple[Array, int, int]:
    """The matrix, width and height of the pinhole that just holds the ground."""
    centre = round(_WIDEST * _SURVEY)
    seen = np.isfinite(_sources(camera, pinhole(_SURVEY, centre, centre), 2 * centre + 1, 2 * centre + 1)[..., 0])
    # A sliver of ground is not enlarged without end: it has too few cells, and gives no answer.
    zoom = min(math.sqrt(_AREA / max(seen.sum(), 1)), camera.focal_length / _SURVEY, 8.0)
    left, top, width, height = cv2.boundingRect(seen.astype(np.uint8))
    matrix = pinhole(zoom * _SURVEY, (centre - left + 1) * zoom, (centre - top + 1) * zoom)
    return matrix, math.ceil((width + 1) * zoom), math.ceil((height + 1) * zoom)


def _sources(camera: GroundCamera, matrix: Array, width: int, height: int) -> Array:
    """The real pixels (height, width, 2) behind a pinhole's; NaN where they show no ground within reach."""
    v, u = np.indices((height, width))
    rays = np.dstack([u, v, np.ones_like(u)]) @ (camera.rotation @ np.linalg.inv(matrix)).T
    sources = camera.pinhole_pixels(matrix, width, height)
    sources[np.hypot(rays[..., 0], rays[..., 1]) > -REACH * rays[..., 2]] = np.nan
    return sources


def pinhole(focal_length: float, cx: float, cy: float) -> Array:
    return np.array([[focal_length, 0, cx], [0, focal_length, cy], [0, 0, 1]])
