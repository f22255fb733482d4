"""A perspective camera with lens distortion, looking at a flat world."""

from __future__ import annotations

import math
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import NamedTuple

import cv2
import numpy as np

from d4l_ros.sensing.pose import Pose
from d4l_ros.sim.grounds import PHOTO_METRES, PHOTO_PIXELS
from d4l_ros.sim.world import BLURS, World
from d4l_ros.values import Array

HORIZON = 60.0  # m; beyond it is sky
SKY = (170, 195, 225)


@dataclass(frozen=True)
class Camera:
    width: int = 424
    height: int = 240
    field_of_view: float = 70.0  # degrees, horizontal, before distortion
    distortion: tuple[float, float, float, float, float] = (-0.05, 0.01, 0.0, 0.0, 0.0)  # k1, k2, p1, p2, k3
    position: tuple[float, float, float] = (0.4, 0.0, 0.8)  # forward, left, height above the ground
    angles: tuple[float, float, float] = (0.0, 27.0, 0.0)  # degrees of roll, pitch (positive looks down) and yaw
    rate: float = 3.0  # Hz
    delay: float = 0.06  # s from capture to arrival
    grey: bool = False
    gains: tuple[float, float, float] = (1.0, 1.0, 1.0)  # of red, green and blue
    flicker: float = 0.05  # deviation of the log exposure, from image to image
    noise: float = 2.0  # deviation of a pixel, in grey levels

    @property
    def focal_length(self) -> float:
        return self.width / 2 / math.tan(math.radians(self.field_of_view) / 2)

    @property
    def centre(self) -> tuple[float, float]:
        return (self.width - 1) / 2, (self.height - 1) / 2

    @property
    def view(self) -> PixelRays:
        return _view(self)

    @property
    def halved(self) -> Camera:
        return replace(self, width=self.width // 2, height=self.height // 2)

    @property
    def for_depth(self) -> Camera:
        """The depth camera in the same place: rectified, and of half the resolution."""
        return replace(self.halved, distortion=(0.0, 0.0, 0.0, 0.0, 0.0))

    def depth(self) -> Array:
        """(height, width) metres along the optical axis to flat ground, and HORIZON in the sky."""
        return self.position[2] / np.maximum(-self.view.rays[..., 2], self.position[2] / HORIZON)

    def photograph(self, world: World, pose: Pose, rng: np.random.Generator) -> Array:
        """RGB (height, width, 3) uint8."""
        view = self.view
        pixels = world.colours(*pose.place(view.forward, view.left), view.blur)
        pixels[view.sky] = SKY
        return self.expose(pixels, rng)

    def expose(self, pixels: Array, rng: np.random.Generator) -> Array:
        """Add the sensor's gains, flicker and noise to a perfect picture."""
        gains = np.array(self.gains) * math.exp(self.flicker * rng.standard_normal())
        mixing = np.tile(gains * (0.299, 0.587, 0.114), (3, 1)) if self.grey else np.diag(gains)
        first = rng.integers(self.height)
        return cv2.add(cv2.transform(pixels, mixing), self.view.grain[first : first + self.height], dtype=cv2.CV_8U)

    def truth(self, world: World, pose: Pose, max_range: float) -> Array:
        """(height, width) indices of the ground that each pixel shows, or -1 beyond that distance from the robot."""
        view = self.view
        kinds = world.layout(*pose.place(view.forward, view.left)).astype(np.int8)
        kinds[view.sky | (np.hypot(view.forward, view.left) > max_range)] = -1
        return kinds


class PixelRays(NamedTuple):
    """What stays the same from image to image. All but `rays` and `grain` are (height, width)."""

    rays: Array  # (height, width, 3) in the base frame, each one metre long along the optical axis
    forward: Array  # where each pixel's ray meets the ground, relative to the robot
    left: Array
    sky: Array  # where it does not
    blur: Array  # indices into BLURS
    grain: Array  # (2 height, width, 3) noise, from which each image takes a window: drawing it afresh is slow


@lru_cache(maxsize=8)
def _view(camera: Camera) -> PixelRays:
    u, v = np.meshgrid(np.arange(camera.width), np.arange(camera.height))
    cx, cy = camera.centre
    right, down = _undistorted((u - cx) / camera.focal_length, (v - cy) / camera.focal_length, camera.distortion)

    x, y, z = np.ones_like(right), -right, -down
    roll, pitch, yaw = np.radians(camera.angles)
    y, z = _turned(y, z, roll)
    z, x = _turned(z, x, pitch)
    x, y = _turned(x, y, yaw)

    reach = camera.position[2] / np.maximum(-z, camera.position[2] / HORIZON)
    forward, left = camera.position[0] + reach * x, camera.position[1] + reach * y

    (forward_v, forward_u), (left_v, left_u) = np.gradient(forward), np.gradient(left)
    covered = np.sqrt(np.abs(forward_u * left_v - forward_v * left_u)) * PHOTO_PIXELS / PHOTO_METRES
    blur = np.minimum(np.searchsorted(BLURS, covered), len(BLURS) - 1)

    grain = np.random.default_rng(0).normal(0, camera.noise, (2 * camera.height, camera.width, 1))
    return PixelRays(
        np.dstack([x, y, z]).astype(np.float32),
        forward.astype(np.float32),
        left.astype(np.float32),
        -z < camera.position[2] / HORIZON,
        blur.astype(np.uint8),
        np.rint(grain).astype(np.int8).repeat(3, axis=2),
    )


def _turned(a: Array, b: Array, angle: float) -> tuple[Array, Array]:
    """Rotate from axis a towards axis b."""
    return a * math.cos(angle) - b * math.sin(angle), a * math.sin(angle) + b * math.cos(angle)


def _undistorted(seen_x: Array, seen_y: Array, distortion: tuple[float, ...]) -> tuple[Array, Array]:
    """Invert the plumb-bob model by fixed-point iteration."""
    k1, k2, p1, p2, k3 = distortion
    x, y = seen_x, seen_y
    for _ in range(100):
        r2 = x * x + y * y
        radial = 1 + r2 * (k1 + r2 * (k2 + r2 * k3))
        next_x = (seen_x - 2 * p1 * x * y - p2 * (r2 + 2 * x * x)) / radial
        next_y = (seen_y - 2 * p2 * x * y - p1 * (r2 + 2 * y * y)) / radial
        if max(np.abs(next_x - x).max(), np.abs(next_y - y).max()) < 1e-6:
            return next_x, next_y
        x, y = next_x, next_y
    raise ValueError(f'the distortion {distortion} cannot be inverted over the whole image')
