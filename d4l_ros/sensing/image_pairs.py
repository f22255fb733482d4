"""How the ground moved between two images, even if the mount or the wheels are wrong.

The visual odometer is quicker and more exact, but sees nothing through a mount that is far off. This tells how far.
"""

from __future__ import annotations

import math
from typing import NamedTuple

import cv2
import numpy as np
from scipy.linalg import block_diag

from d4l_ros.sensing.camera import GroundCamera
from d4l_ros.sensing.ground_view import REACH, pinhole
from d4l_ros.sensing.pose import Pose
from d4l_ros.values import Array

_AREA = 15_000  # pixels of a thumbnail; twice as many cost twice the time, and tell the pitch little better
_EVEN = 4.0  # pixels over which contrast is evened out, so that plain ground gives as many features as trees do
_WINDOW = (11, 11)  # pixels that are tracked together
_FAINT = 1.4  # grey levels; fainter texture is not amplified, as it may be noise
_CONTRAST = 40  # grey levels of a thumbnail's deviation, so that three of them fit in a byte
_DISTINCT = 0.9  # of the second-best match's distance; lenient, since each plane is verified by tracking
_LEAST_MATCHES = 6  # any four fit a homography
_MATCH_ERROR, _TRACK_ERROR = 2.0, 0.7  # pixels
_PLANES = 3  # that are tried, as trees and walls often hold more features than the ground does
_GRID = 6  # pixels between the points that are tracked
_LEAST_TRACKS = 30  # an eighth of a thumbnail or so
_ALIKE = 25.0  # mean grey levels between two windows; unrelated ones differ by 45
_TRAVEL = 0.1, 2.0  # camera heights; a shorter step does not show where the ground is, and a longer leaves no overlap
_MAX_TURN = 1.0  # rad, for the same reason
_LEVEL = math.radians(12)  # by which the ground ahead may slope against the robot
_SWAY = math.radians(4)  # by which bumps may tilt the camera between two images, beside a quarter of any turn
_ZOOMS = 1.0, 0.6, 1.7  # of the focal length; under a wrong one, a level turn seems to sway and climb
# As stated, mirrored, flipped, upside down, and on either side. Features alone miss ground that fills little of a view.
_WAYS_ROUND = (*map(np.diag, ((1, 1), (-1, 1), (1, -1), (-1, -1))), [[0, 1], [-1, 0]], [[0, -1], [1, 0]])


class CameraStep(NamedTuple):
    """The camera's motion over a plane, in the earlier image's optical frame."""

    up: Array  # (3,) the plane's normal
    travel: Array  # (3,) in camera heights
    turn: float  # rad about `up`
    sway: float  # rad about any other axis

    @property
    def climb(self) -> float:
        """The angle between the travel and the plane."""
        return math.atan2(abs(self.travel @ self.up), np.linalg.norm(np.cross(self.travel, self.up)))


class Plane(NamedTuple):
    """A plane's motion in the image, in normalised coordinates by the stated calibration."""

    homography: Array  # (3, 3) from the earlier image to the later
    centre: Array  # (2,) of its points in the earlier image

    def step(self, zoom: float = 1.0) -> CameraStep:
        """What that means if the true focal length is `zoom` times the stated one."""
        _, *solutions = cv2.decomposeHomographyMat(self.homography, np.diag([zoom, zoom, 1.0]))
        steps = []
        for rotation, shift, normal in zip(*solutions, strict=True):
            up = -normal[:, 0] * math.copysign(1, normal[:, 0] @ (*self.centre / zoom, 1))
            turned = -cv2.Rodrigues(rotation)[0][:, 0]
            travel = rotation.T @ shift[:, 0] * (up @ normal[:, 0])
            steps.append(CameraStep(up, travel, float(turned @ up), float(np.linalg.norm(turned - (turned @ up) * up))))
        # Each homography has a second reading, in which the plane stands upright and the camera tumbles.
        return min(steps, key=lambda step: step.sway)


class _View(NamedTuple):
    from_ground: Array  # (3, 3) to a thumbnail's pixels
    grid: Array  # (n, 2) points that would show the ground


class PlaneFinder:
    """Works on thumbnails, which are those of an ideal pinhole camera in the real one's place."""

    def __init__(self, camera: GroundCamera) -> None:
        self.camera = camera
        scale = min(1.0, math.sqrt(_AREA / (camera.width * camera.height)))
        self._size = width, height = max(1, round(camera.width * scale)), max(1, round(camera.height * scale))
        self._focal_length, self._centre = scale * camera.focal_length, (np.array(self._size) - 1) / 2
        matrix = pinhole(self._focal_length, *self._centre)
        sources = (camera.pinhole_pixels(matrix, width, height) + 0.5) * self._size / (camera.width, camera.height)
        self._sources = np.nan_to_num(sources - 0.5).astype(np.float32)
        self._seen = cv2.erode(np.isfinite(sources[..., 0]).astype(np.uint8), np.ones((_GRID, _GRID)), borderValue=0)
        self._grid = (_GRID * np.argwhere(self._seen[::_GRID, ::_GRID])[:, ::-1]).astype(np.float32)
        rays = np.column_stack([self._normalised(self._grid), np.ones(len(self._grid))])
        self._views = []  # the likeliest first
        for way in _WAYS_ROUND:
            rotation = camera.rotation @ block_diag(way, 1)
            x, y, z = rotation @ rays.T
            from_ground = matrix @ rotation.T @ np.column_stack([np.eye(3)[:, :2], -camera.position])
            self._views.append(_View(from_ground, self._grid[np.hypot(x, y) < -REACH * z]))

    def thumbnail(self, pixels: Array) -> Array:
        """The texture (height, width) uint8 of an RGB image."""
        grey = cv2.resize(cv2.cvtColor(pixels, cv2.COLOR_RGB2GRAY), self._size, interpolation=cv2.INTER_AREA)
        detail: Array = cv2.remap(grey.astype(np.float32), self._sources, None, cv2.INTER_LINEAR)
        detail -= cv2.GaussianBlur(detail, (0, 0), _EVEN)
        detail /= np.sqrt(cv2.GaussianBlur(detail * detail, (0, 0), _EVEN) + _FAINT**2)
        return np.clip(128 + _CONTRAST * detail, 0, 255).astype(np.uint8)

    def confirm(self, earlier: Array, later: Array, step: Pose) -> Plane | None:
        """The ground, if it moved about as the mount and this step of the base frame say."""
        return self._confirm(self._views[0], earlier, later, step)

    def search(self, earlier: Array, later: Array, step: Pose) -> Plane | None:
        """The ground, wherever it is in the images and however it moved. This takes ten times as long."""
        for place, view in enumerate(self._views[1:], 1):
            if plane := self._confirm(view, earlier, later, step):
                self._views.insert(0, self._views.pop(place))
                return plane
        return self._match(earlier, later)

    def _confirm(self, view: _View, earlier: Array, later: Array, step: Pose) -> Plane | None:
        back = step.inverse()
        cos, sin = math.cos(back.yaw), math.sin(back.yaw)
        moved = view.from_ground @ np.array([[cos, -sin, back.x], [sin, cos, back.y], [0, 0, 1]])
        return self._track(earlier, later, moved @ np.linalg.inv(view.from_ground), view.grid)

    def _match(self, earlier: Array, later: Array) -> Plane | None:
        # Fainter, finer and more edge-like features than usual, as thumbnails have few.
        sift = cv2.SIFT_create(400, contrastThreshold=0.02, edgeThreshold=20, sigma=1.2)  # type: ignore[attr-defined]
        (before, looks), (after, later_looks) = (sift.detectAndCompute(one, self._seen) for one in (earlier, later))
        if min(len(before), len(after)) < _LEAST_MATCHES:
            return None
        pairs = [
            (before[best.queryIdx].pt, after[best.trainIdx].pt)
            for best, second in cv2.BFMatcher().knnMatch(looks, later_looks, k=2)
            if best.distance < _DISTINCT * second.distance
        ]
        starts, ends = np.reshape(pairs, (-1, 2, 2)).swapaxes(0, 1)
        for _ in range(_PLANES):
            rough, fits = _homography(starts, ends, _MATCH_ERROR)
            if fits.sum() < _LEAST_MATCHES:
                break
            if plane := self._track(earlier, later, rough, self._grid):
                return plane
            starts, ends = starts[~fits], ends[~fits]
        return None

    def _track(self, earlier: Array, later: Array, rough: Array, grid: Array) -> Plane | None:
        """Lay the later image on the earlier, and follow these points across what is left of the motion."""
        if len(grid) < _LEAST_TRACKS:
            return None
        laid = cv2.warpPerspective(later, rough, self._size, flags=cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP)
        moved, found, error = cv2.calcOpticalFlowPyrLK(earlier, laid, grid, grid.copy(), winSize=_WINDOW, maxLevel=1)
        tracked = (found[:, 0] > 0) & (error[:, 0] < _ALIKE)
        if tracked.sum() < _LEAST_TRACKS:
            return None
        starts = self._normalised(grid[tracked])
        ends = self._normalised(cv2.perspectiveTransform(moved[None, tracked], rough)[0])
        homography, fits = _homography(starts, ends, _TRACK_ERROR / self._focal_length)
        if fits.sum() < max(_LEAST_TRACKS, len(fits) / 3):
            return None
        plane = Plane(homography, starts[fits].mean(axis=0))
        return plane if any(_is_ground(plane.step(zoom)) for zoom in _ZOOMS) else None

    def _normalised(self, points: Array) -> Array:
        return (points - self._centre) / self._focal_length


def _homography(starts: Array, ends: Array, tolerance: float) -> tuple[Array, Array]:
    """The one that most points (n, 2) follow, and which those are (n,)."""
    if len(starts) >= _LEAST_MATCHES:
        homography, fits = cv2.findHomography(starts, ends, cv2.USAC_DEFAULT, tolerance, maxIters=2000)
        if homography is not None:
            return homography, fits[:, 0] > 0
    return np.eye(3), np.zeros(len(starts), bool)


def _is_ground(step: CameraStep) -> bool:
    steady = step.sway < _SWAY + abs(step.turn) / 4 and abs(step.turn) < _MAX_TURN
    return bool(steady and _TRAVEL[0] < np.linalg.norm(step.travel) < _TRAVEL[1] and step.climb < _LEVEL)
