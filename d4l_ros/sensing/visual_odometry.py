"""The robot's speed and yaw rate over the ground, from pairs of images. `docs/camera-motion.md` has the method."""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import NamedTuple

import cv2
import numpy as np

from d4l_ros.sensing.arc_search import ArcSearch
from d4l_ros.sensing.camera import GroundCamera
from d4l_ros.sensing.ground_view import Contrast, GroundView, arc
from d4l_ros.values import SECOND, Array

SHORTEST_NS = 170_000_000  # under 0.2 s, so that jitter does not make a 5 Hz camera skip an image
LONGEST_NS = 900_000_000  # a 2.5 Hz camera may drop one image
SURE_COVER = 0.8
LEAST_COVER = 0.3
_CELL = 12  # pixels
_LEAST_CORNERS = 12
_ALIKE = 0.6
_TRACK_UNTIL = (cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 10, 0.03)
_FIT_UNTIL = (cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 6, 1e-5)


@dataclass(frozen=True, slots=True)
class CameraMotion:
    """The mean rates of the base frame between two images."""

    start_ns: int
    end_ns: int
    speed: float  # m/s forward
    yaw_rate: float  # rad/s
    sure: bool  # so much of the ground agrees that this may contradict the wheels


class _Frame(NamedTuple):
    stamp_ns: int
    texture: Array  # the view with its contrast evened out, uint8 about 128
    coarse: Array


class _Match(NamedTuple):
    cover: float  # the share of the ground in both views that looks alike under this motion
    distance: float  # m
    turn: float  # rad


class VisualOdometer:
    def __init__(self, camera: GroundCamera) -> None:
        self.camera = camera
        self._view = GroundView(camera)
        self._search = ArcSearch(self._view)
        self._contrast = Contrast(self._view.seen, 9)
        self._seen = self._view.seen.astype(np.uint8)
        self._earlier: _Frame | None = None
        self._last_rows = b''

    def step(self, pixels: Array, stamp_ns: int, guess: tuple[float, float]) -> CameraMotion | None:
        """Take every RGB image (height, width, 3). `guess`, a speed and a yaw rate, is only a place to look."""
        rows, self._last_rows = self._last_rows, pixels[:: len(pixels) // 8 + 1].tobytes()
        if rows == self._last_rows:
            return None  # a frozen camera: this image is older than its stamp
        earlier = self._earlier
        if earlier and 0 <= stamp_ns - earlier.stamp_ns < SHORTEST_NS:
            return None
        grey = self._view.rectify(pixels)
        texture = cv2.convertScaleAbs(self._contrast(grey), alpha=40, beta=128)
        later = self._earlier = _Frame(stamp_ns, texture, self._search.coarse(grey))
        if earlier is None or not 0 < stamp_ns - earlier.stamp_ns <= LONGEST_NS:
            return None

        seconds = (stamp_ns - earlier.stamp_ns) / SECOND
        corners = self._corners(later.texture)
        best = None
        for start in (self._search.best(earlier.coarse, later.coarse), (guess[0] * seconds, guess[1] * seconds)):
            match = self._match(earlier.texture, later.texture, corners, self._view.homography(arc(*start)))
            if match and (best is None or match.cover > best.cover):
                best = match
            if best and best.cover >= SURE_COVER:
                break
        if best is None or best.cover < LEAST_COVER:
            return None
        return CameraMotion(
            earlier.stamp_ns, stamp_ns, best.distance / seconds, best.turn / seconds, best.cover >= SURE_COVER
        )

    def _corners(self, texture: Array) -> Array:
        """The best corner (n, 2) of each cell, so that all the ground has a say."""
        strength = _cells(cv2.cornerMinEigenVal(texture, 5) * cv2.erode(self._seen, np.ones((7, 7)), borderValue=0))
        row, column = np.nonzero(strength.max(axis=2) > 0)
        down, across = np.divmod(strength.argmax(axis=2)[row, column], _CELL)
        return np.column_stack([column * _CELL + across, row * _CELL + down]).astype(np.float32)

    def _match(self, earlier: Array, later: Array, corners: Array, start: Array) -> _Match | None:
        warped, shared = self._warp(earlier, start)
        corners = corners[shared[corners[:, 1].astype(int), corners[:, 0].astype(int)] > 0]
        if len(corners) < _LEAST_CORNERS:
            return None
        found, tracked, _ = cv2.calcOpticalFlowPyrLK(
            later, warped, corners, None, winSize=(12, 12), maxLevel=1, criteria=_TRACK_UNTIL
        )
        tracked = tracked.ravel() > 0
        if tracked.sum() < _LEAST_CORNERS:
            return None
        corners, found = corners[tracked], found[tracked]
        correction, inliers = cv2.findHomography(corners, found, cv2.RANSAC, 1.0, maxIters=100)
        if correction is None or inliers.sum() < _LEAST_CORNERS:
            return None
        inliers = inliers.ravel() > 0
        distance, turn = self._fit(corners[inliers], _mapped(start, found[inliers]))
        return _Match(self._cover(earlier, later, start @ correction), distance, turn)

    def _warp(self, earlier: Array, homography: Array) -> tuple[Array, Array]:
        """The earlier texture as the later view would show it, and where both see ground."""
        size, inverse = self._view.size, cv2.WARP_INVERSE_MAP
        warped = cv2.warpPerspective(earlier, homography, size, flags=inverse | cv2.INTER_LINEAR, borderValue=128)
        return warped, cv2.warpPerspective(self._seen, homography, size, flags=inverse) & self._seen

    def _fit(self, later: Array, earlier: Array) -> tuple[float, float]:
        """The metres and radians driven, from pixels (n, 2) that match. The robot is free to pitch, roll and heave."""
        camera, ground = self.camera, _mapped(self._view.to_ground, later)
        points = np.column_stack([ground, np.zeros(len(ground))])
        _, rotation, shift = cv2.solvePnP(points, earlier, self._view.matrix, None, flags=cv2.SOLVEPNP_ITERATIVE)
        attitude = camera.rotation @ cv2.Rodrigues(rotation)[0]
        x, y, _ = camera.rotation @ shift.ravel() + camera.position
        turn = math.atan2(attitude[1, 0], attitude[0, 0])
        return float((x * math.cos(turn / 2) + y * math.sin(turn / 2)) / np.sinc(turn / math.tau)), turn

    def _cover(self, earlier: Array, later: Array, homography: Array) -> float:
        warped, shared = self._warp(earlier, homography)
        a, b = (_cells((texture.astype(np.float32) - 128) * shared) for texture in (warped, later))
        counted = _cells(shared).mean(axis=2) > 0.5
        alike = (a * b).sum(axis=2) > _ALIKE * np.sqrt((a * a).sum(axis=2) * (b * b).sum(axis=2))
        return float((alike & counted).sum() / max(counted.sum(), _LEAST_CORNERS))


def _cells(picture: Array) -> Array:
    """(rows, columns, pixels of a cell)."""
    rows, columns = picture.shape[0] // _CELL, picture.shape[1] // _CELL
    blocks = picture[: rows * _CELL, : columns * _CELL].reshape(rows, _CELL, columns, _CELL)
    return blocks.swapaxes(1, 2).reshape(rows, columns, _CELL**2)


def _mapped(homography: Array, points: Array) -> Array:
    return cv2.perspectiveTransform(points[:, None].astype(np.float64), homography)[:, 0]
