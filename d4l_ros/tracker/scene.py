"""Tracks the ground in view from above, with the robot's own motion as the dynamics."""

from __future__ import annotations

import math
from dataclasses import dataclass

import cv2
import numpy as np
from scipy.spatial.transform import Rotation

from d4l_ros.parameters import Parameters
from d4l_ros.sensing.camera import GroundCamera
from d4l_ros.sensing.pose import Pose
from d4l_ros.tracker.picture import STILL, PictureTracker, Spot, TrackedPicture
from d4l_ros.values import SECOND, Array

# The guesses at how the robot moved. The last has no dynamics, and so is COMD.
MOTIONS = ('wheels and gyro', 'spinning wheels and gyro', 'odometry', 'standing still')
SPINNING = 0.75  # of the wheels' distance is covered
MAX_CELLS = 160  # along a side; a longer view gets larger cells
MAX_GAP = 5 * SECOND  # between two images, after which the scene is taken for a new one
ROCKING = math.radians(1.0)  # by how much the camera may pitch unnoticed between two images
# The larger changes of pitch, which are tried before an anomaly is reported.
NODS = np.radians(np.outer([-1, 1], np.arange(1.25, 5.1, 0.25)).ravel())
MAX_SLACK = 8  # cells
_SAMPLES = 3  # along a cell's side, against aliasing


@dataclass(frozen=True, slots=True)
class Anomaly:
    x: float  # in the base frame
    y: float
    width: float  # m, roughly
    contrast: float  # grey levels; negative if darker than predicted


@dataclass(frozen=True, slots=True, eq=False)
class Scene:
    """One image's round. In the view's pictures the base frame's x points up, and its y to the left."""

    stamp_ns: int  # the image's
    view: TrackedPicture  # its experts are the MOTIONS
    extent: tuple[float, float, float, float]  # y at the left and right edges, x at the bottom and top edges
    anomalies: tuple[Anomaly, ...]
    odometry: Pose | None  # of the base frame


class TopDown:
    """A grid on the ground that a camera can use."""

    def __init__(self, camera: GroundCamera, resolution: float) -> None:
        across, down = np.linspace(0, camera.width - 1, 57), np.linspace(0, camera.height - 1, 141)
        probes = np.stack(np.meshgrid(across, down), axis=-1).reshape(-1, 2)
        ground = camera.to_ground(probes[camera.usable(probes)])
        far, span = ground.max(axis=0), np.ptp(ground, axis=0)
        self.resolution = cell = max(resolution, float(span.max()) / MAX_CELLS)
        rows, columns = (max(1, round(side / cell)) for side in span)
        self.extent = (far[1], far[1] - columns * cell, far[0] - rows * cell, far[0])
        # From a cell's column and row to its centre's x and y.
        self._to_base = np.array([[0, -cell, far[0] - cell / 2], [-cell, 0, far[1] - cell / 2], [0, 0, 1]])
        self._to_cells = np.linalg.inv(self._to_base)

        row, column = (np.indices((rows * _SAMPLES, columns * _SAMPLES)).reshape(2, -1) + 0.5) / _SAMPLES - 0.5
        pixels = camera.to_pixels(self.place(column, row).T)
        self.visible = np.asarray(camera.usable(pixels).reshape(rows, _SAMPLES, columns, _SAMPLES).all(axis=(1, 3)))
        self._u, self._v = np.nan_to_num(pixels.T).astype(np.float32, order='C').reshape(2, rows * _SAMPLES, -1)

        # Pitching by an angle moves the ground at range r by angle·(r² + h²)/h, for a camera at height h.
        (x, y, height), (row, column) = camera.position, np.indices((rows, columns)).reshape(2, -1)
        squared_range = np.sum((self.place(column, row).T - (x, y)) ** 2, axis=1).reshape(rows, columns)
        self.slack = np.clip(np.ceil(ROCKING * (squared_range / height + height) / cell), 1, MAX_SLACK).astype(int)
        to_ray = np.array([[1, 0, -x], [0, 1, -y], [0, 0, -height]]) @ self._to_base
        self.nods = np.linalg.inv(to_ray) @ Rotation.from_rotvec(np.outer(NODS, (0, 1, 0))).as_matrix() @ to_ray

    def picture(self, image: Array) -> Array:
        """The grey levels (rows, columns) of the cells in an RGB image."""
        grey = cv2.cvtColor(image, cv2.COLOR_RGB2GRAY)
        fine = cv2.remap(grey, self._u, self._v, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)
        return cv2.resize(fine.astype(np.float32), self.visible.shape[::-1], interpolation=cv2.INTER_AREA)

    def place(self, column: Array | float, row: Array | float) -> Array:
        """x and y in the base frame."""
        return self._to_base[:2] @ (column, row, np.ones_like(row))

    def motion(self, before: Pose | None, after: Pose | None, share: float = 1.0) -> Array:
        """The map (2, 3) from a cell to where its ground was before, had the robot covered `share` of the way."""
        if before is None or after is None:
            return STILL
        x, y = share * before.to_local(np.array(after[:2]))
        cos, sin = math.cos(after.yaw - before.yaw), math.sin(after.yaw - before.yaw)
        return (self._to_cells @ [[cos, -sin, x], [sin, cos, y], [0, 0, 1]] @ self._to_base)[:2]


class SceneTracker:
    def __init__(self, camera: GroundCamera, parameters: Parameters, *, seed: int = 0) -> None:
        self.camera = camera
        self.grid = grid = TopDown(camera, parameters.scene.resolution)
        self._views = PictureTracker(grid.visible, grid.slack, len(MOTIONS), parameters.scene, seed, jolts=grid.nods)
        self._last: tuple[float, Pose | None, Pose | None] = (-math.inf, None, None)

    def step(self, image: Array, stamp_ns: int, pose: Pose | None, odometry: Pose | None) -> Scene:
        """Take an RGB image with the robot's private and published poses, where they are known."""
        last_ns, last_pose, last_odometry = self._last
        self._last = stamp_ns, pose, odometry
        if not 0 <= stamp_ns - last_ns <= MAX_GAP or (pose is None) != (last_pose is None):
            self.forget()
        grid = self.grid
        motions = [
            grid.motion(last_pose, pose),
            grid.motion(last_pose, pose, SPINNING),
            grid.motion(last_odometry, odometry),
            STILL,
        ]
        view = self._views.step(grid.picture(image), motions, abs(stamp_ns - last_ns) / SECOND)
        return Scene(stamp_ns, view, grid.extent, tuple(map(self._anomaly, view.spots)), odometry)

    def forget(self) -> None:
        """The next poses cannot be compared with the last."""
        self._views.forget()

    def _anomaly(self, spot: Spot) -> Anomaly:
        x, y = self.grid.place(spot.column, spot.row).tolist()
        return Anomaly(x, y, math.sqrt(spot.n_cells) * self.grid.resolution, spot.contrast)
