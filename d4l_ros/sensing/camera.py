"""The geometry between an image and flat ground."""

from __future__ import annotations

import cv2
import numpy as np

from d4l_ros.parameters import CameraParameters
from d4l_ros.values import Array, Calibration

FISHEYE_MODELS = ('equidistant', 'fisheye')
OPTICAL_AXES = np.array([[0.0, 0, 1], [-1, 0, 0], [0, -1, 0]])  # as columns, in a frame with x forward and z up
_UNDISTORT_UNTIL = (cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 50, 1e-3)


class GroundCamera:
    """A calibrated camera above the plane on which the robot stands.

    Pixels are (u, v) with whole numbers at pixel centres; ground points are (x, y) in the base frame.
    """

    def __init__(
        self, calibration: Calibration, rotation: Array, position: Array, parameters: CameraParameters
    ) -> None:
        """`rotation` (3, 3) turns optical axes into the base frame's; `position` is x, y and height above ground."""
        self.width, self.height = calibration.width, calibration.height
        self.focal_length = (calibration.fx + calibration.fy) / 2
        self.rotation, self.position = rotation, position
        self._matrix = np.array([[calibration.fx, 0, calibration.cx], [0, calibration.fy, calibration.cy], [0, 0, 1.0]])
        self._fisheye = calibration.model in FISHEYE_MODELS
        # OpenCV takes only certain numbers of coefficients.
        self._distortion = np.array([*calibration.distortion, *[0.0] * 14])[: 4 if self._fisheye else 14]
        self.max_range = parameters.max_range
        self._masks = np.reshape(parameters.mask, (-1, 2, 2)) * (self.width, self.height) - 0.5
        corners = np.array([[0, 0], [self.width, 0], [0, self.height], [self.width, self.height]]) - 0.5
        self._widest_ray = np.linalg.norm(self._undistort(corners), axis=1).max()

    def rays(self, pixels: Array) -> Array:
        """Directions (n, 3) in the base frame through pixels (n, 2), each one metre long along the optical axis."""
        return np.column_stack([self._undistort(pixels), np.ones(len(pixels))]) @ self.rotation.T

    def to_ground(self, pixels: Array) -> Array:
        """The ground points (n, 2) seen at pixels (n, 2); NaN where the ray misses the ground."""
        rays = self.rays(pixels)
        descent = np.where(rays[:, 2:] < -1e-6, -rays[:, 2:], np.nan)
        return self.position[:2] + rays[:, :2] * self.position[2] / descent

    def to_pixels(self, ground: Array) -> Array:
        """The pixels (n, 2) that show ground points (n, 2); NaN where they are out of view."""
        points = (np.column_stack([ground, np.zeros(len(ground))]) - self.position) @ self.rotation
        # Beyond the corners a distortion polynomial folds back into the image.
        in_view = np.linalg.norm(points[:, :2], axis=1) < points[:, 2] * self._widest_ray
        pixels = np.full((len(ground), 2), np.nan)
        if in_view.any():
            project = cv2.fisheye.projectPoints if self._fisheye else cv2.projectPoints
            seen = project(points[in_view][:, None], np.zeros(3), np.zeros(3), self._matrix, self._distortion)[0]
            pixels[in_view] = seen.reshape(-1, 2)
        pixels[~self._inside(pixels)] = np.nan
        return pixels

    def usable(self, pixels: Array, margin: float = 0.0) -> Array:
        """Which pixels (n, 2) show ground in range, at least `margin` pixels from every mask."""
        usable = self._inside(pixels)
        usable[usable] = np.linalg.norm(self.to_ground(pixels[usable]), axis=1) <= self.max_range
        return usable & self._unmasked(pixels, margin)

    def pinhole_pixels(self, matrix: Array, width: int, height: int) -> Array:
        """For each pixel of an ideal camera in this one's place, ours (height, width, 2); NaN if unseen or masked."""
        undistort = cv2.fisheye.initUndistortRectifyMap if self._fisheye else cv2.initUndistortRectifyMap
        maps = undistort(self._matrix, self._distortion, np.eye(3), matrix, (width, height), cv2.CV_32FC1)
        pixels = np.dstack(maps).reshape(-1, 2)
        v, u = np.indices((height, width)).reshape(2, -1)
        in_view = np.hypot((u - matrix[0, 2]) / matrix[0, 0], (v - matrix[1, 2]) / matrix[1, 1]) < self._widest_ray
        pixels[~(in_view & self._inside(pixels) & self._unmasked(pixels, 0.0))] = np.nan
        return pixels.reshape(height, width, 2)

    def _unmasked(self, pixels: Array, margin: float) -> Array:
        unmasked = np.ones(len(pixels), bool)
        for low, high in self._masks:
            unmasked &= ~((pixels > low - margin) & (pixels < high + margin)).all(axis=1)
        return unmasked

    def _inside(self, pixels: Array) -> Array:
        u, v = pixels.T + 0.5
        return (u >= 0) & (u <= self.width) & (v >= 0) & (v <= self.height)

    def _undistort(self, pixels: Array) -> Array:
        """Where the rays through pixels (n, 2) meet the optical frame's plane z = 1."""
        if not len(pixels):
            return np.empty((0, 2))
        points = np.ascontiguousarray(pixels, np.float64)[:, None]
        if self._fisheye:
            return cv2.fisheye.undistortPoints(points, self._matrix, self._distortion).reshape(-1, 2)
        # The default five iterations leave errors of pixels in a wide lens. OpenCV 5 merged the two functions.
        undistort = getattr(cv2, 'undistortPointsIter', cv2.undistortPoints)
        rays = undistort(points, self._matrix, self._distortion, R=None, P=None, criteria=_UNDISTORT_UNTIL)
        return rays.reshape(-1, 2)
