"""Where the sensors sit on the robot, from `tf_static`, `camera_info` and the parameters that stand in for them."""

from __future__ import annotations

import dataclasses
import math

import numpy as np
from scipy.spatial.transform import Rotation

from d4l_ros.parameters import Parameters
from d4l_ros.sensing.camera import OPTICAL_AXES, GroundCamera
from d4l_ros.sensing.frames import Frames, plain
from d4l_ros.values import Array, Calibration, Finding, Image, Imu, Odometry, Reading, Sensor, Severity, Transform

_AXES = dict(zip(('x', 'y', 'z', '-x', '-y', '-z'), np.vstack([np.eye(3), -np.eye(3)]), strict=True))


class Rig:
    def __init__(self, parameters: Parameters) -> None:
        self._camera_parameters = parameters.camera
        self._up_axis = _AXES.get(parameters.imu.up_axis)
        self.frames = Frames()
        self.calibration: Calibration | None = None
        self._odometry_child = ''
        self._gravity = np.zeros(3)
        self._camera: tuple[tuple[str, int, int], GroundCamera | Finding] | None = None
        self._imu_axes: tuple[str, Array | None] | None = None

    def receive(self, reading: Reading) -> None:
        # Drivers repeat themselves, and only news may empty the caches.
        if isinstance(reading, Odometry) and plain(reading.base_frame) != self._odometry_child:
            self._odometry_child = plain(reading.base_frame)
        elif isinstance(reading, Calibration) and _timeless(reading) != self.calibration:
            self.calibration = _timeless(reading)
        elif not (isinstance(reading, Transform) and self.frames.add(reading)):
            return
        self._camera = self._imu_axes = None

    @property
    def base_frame(self) -> str:
        parents = self.frames.parents()
        return self._odometry_child or next((name for name in parents if name.endswith('base_link')), 'base_link')

    def camera(self, image: Image) -> GroundCamera | Finding:
        """The geometry of this image, the same object for as long as it holds, or what keeps it from being known."""
        height, width = image.pixels.shape[:2]
        key = (image.frame, width, height)
        if self._camera is None or self._camera[0] != key:
            self._camera = key, self._build_camera(*key)
        return self._camera[1]

    def up_axis(self, imu: Imu) -> Array:
        """The base frame's z axis (3,) in the IMU's frame. With no transform, it is the axis nearest to gravity."""
        if self._up_axis is not None:
            return self._up_axis
        if (axes := self.axes_in(imu)) is not None:
            return axes[2]
        if math.hypot(*imu.acceleration) < 30:
            self._gravity += 0.02 * (imu.acceleration - self._gravity)
        # Less than a sixth of gravity is a driver that removes it, or the first few readings.
        return max(_AXES.values(), key=self._gravity.dot) if self._gravity.dot(self._gravity) > 2.5 else _AXES['z']

    def forward_axis(self, imu: Imu) -> Array | None:
        """The base frame's x axis (3,) in the IMU's frame, if there is a transform that `imu.up_axis` agrees with."""
        axes = self.axes_in(imu)
        return axes[0] if axes is not None and (self._up_axis is None or self._up_axis @ axes[2] > 0.9) else None

    def rotation(self, frame: str) -> Rotation | None:
        """The rotation of `frame` in the base frame, if `tf_static` joins the two."""
        pose = self.pose(frame)
        return None if pose is None else Rotation.from_matrix(pose[:3, :3])

    def axes_in(self, imu: Imu) -> Array | None:
        """The base frame's axes in the IMU's frame, as rows (3, 3)."""
        if self._imu_axes is None or self._imu_axes[0] != imu.frame:
            rotation = self.rotation(imu.frame)
            self._imu_axes = imu.frame, None if rotation is None else rotation.as_matrix()
        return self._imu_axes[1]

    def pose(self, frame: str, within: str = '') -> Array | None:
        """The pose (4, 4) of `frame` in the base frame, or in another."""
        return self.frames.pose(frame, within or self.base_frame)

    def gap(self, frame: str) -> str:
        """The start of a sentence on why `frame` has no pose."""
        return f'No static transform joins {self.base_frame} to {frame} ({self.frames.gap(frame, self.base_frame)})'

    def _build_camera(self, frame: str, width: int, height: int) -> GroundCamera | Finding:
        calibration = self._intrinsics(width, height)
        if isinstance(calibration, Finding):
            return calibration
        mount = self._mount(frame or calibration.frame)
        if isinstance(mount, Finding):
            return mount
        camera = GroundCamera(calibration, *mount, self._camera_parameters)
        probes = np.stack(np.meshgrid(np.linspace(0, width - 1, 15), np.linspace(0, height - 1, 15)), axis=-1)
        if camera.position[2] <= 0 or not camera.usable(probes.reshape(-1, 2)).any():
            return _error(
                'camera_sees_no_ground',
                f'The camera, {camera.position[2]:.2f} m up and pitched '
                f'{-math.degrees(math.asin(np.clip(camera.rotation[2, 2], -1, 1))):.0f}° down, shows no ground within '
                f'{self._camera_parameters.max_range:g} m; tilt it down, make its frame_id the optical frame, '
                'or correct camera.mount, camera.mask or camera.max_range.',
            )
        return camera

    def _intrinsics(self, width: int, height: int) -> Calibration | Finding:
        known = self.calibration
        if field_of_view := self._camera_parameters.field_of_view:
            focal = width / 2 / math.tan(math.radians(field_of_view) / 2)
            frame = known.frame if known else ''
            return Calibration(0, 0, frame, width, height, focal, focal, (width - 1) / 2, (height - 1) / 2)
        if known is None:
            return _error('no_calibration', 'No camera_info has arrived; publish it, or set camera.field_of_view.')
        if not (min(known.fx, known.fy) > 1 and np.isfinite([known.fx, known.fy, known.cx, known.cy]).all()):
            return _error('uncalibrated', 'The camera is uncalibrated; calibrate it, or set camera.field_of_view.')
        across, down = width / (known.width or width), height / (known.height or height)
        return dataclasses.replace(
            known,
            width=width,
            height=height,
            fx=known.fx * across,
            fy=known.fy * down,
            cx=(known.cx + 0.5) * across - 0.5,
            cy=(known.cy + 0.5) * down - 0.5,
        )

    def _mount(self, frame: str) -> tuple[Array, Array] | Finding:
        """The optical frame's rotation (3, 3) and its x, y and height above the ground."""
        if joint := self.frames.moving_joint(frame, self.base_frame):
            sentence = f'The camera moves on its joint {joint}, by tf, and is used only while that holds still'
            return Finding('camera_moves', Severity.ERROR, f'{sentence}; park it for the drive.', Sensor.CAMERA)
        if mount := self._camera_parameters.mount:
            return Rotation.from_euler('xyz', mount[3:], degrees=True).as_matrix() @ OPTICAL_AXES, np.array(mount[:3])
        if not frame:
            return _error('no_frame_id', "The images have no frame_id; set it in the camera's driver, or camera.mount.")
        pose = self.pose(frame)
        if pose is None:
            return _error('no_camera_transform', f'{self.gap(frame)}; publish it, or set camera.mount.')
        prefix, slash, _ = self.base_frame.rpartition('/')
        footprint = self.pose(f'{prefix}{slash}base_footprint')
        ground = -self._camera_parameters.base_height if footprint is None else footprint[2, 3]
        return pose[:3, :3], pose[:3, 3] - (0, 0, ground)


def _timeless(reading: Calibration) -> Calibration:
    return dataclasses.replace(reading, stamp_ns=0, received_ns=0)


def _error(name: str, sentence: str) -> Finding:
    return Finding(name, Severity.ERROR, sentence)
