"""A simulated Husky: a chassis, a route to follow, and the readings of all its drivers."""

from __future__ import annotations

from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from scipy.spatial.transform import Rotation

from d4l_ros.sensing.pose import Pose
from d4l_ros.sim.camera import Camera
from d4l_ros.sim.chassis import Chassis, Drivetrain
from d4l_ros.sim.gps import ANTENNA, Gps, Receiver
from d4l_ros.sim.grounds import Ground
from d4l_ros.sim.routes import Route
from d4l_ros.sim.world import World
from d4l_ros.values import (
    SECOND,
    Array,
    Calibration,
    Command,
    DepthCalibration,
    DepthImage,
    Effort,
    EmergencyStop,
    Image,
    Imu,
    Odometry,
    Reading,
    Transform,
)

START_NS = 1_750_000_000 * SECOND
BASE_HEIGHT = 0.132  # m of base_link above the ground, as on an A200
MIN_STEP_RATE = 50.0  # Hz
TRACK_LENGTH = 30_000  # steps; up to ten minutes
BASE, IMU, CAMERA, OPTICAL = 'base_link', 'imu_0_link', 'camera_0_link', 'camera_0_color_optical_frame'
DEPTH_OPTICAL = 'camera_0_depth_optical_frame'
MAX_DEPTH = 10.0  # m
DEPTH_NOISE = 0.004  # m at 1 m. As in stereo, it grows with the square of the depth
OPTICAL_ROTATION = (-0.5, 0.5, -0.5, 0.5)


@dataclass(frozen=True)
class Gyro:
    rate: float = 25.0  # Hz
    noise: float = 0.024  # rad/s, the deviation of a sample in a turn on firm ground, as on a real A200 on asphalt
    bias: tuple[float, float, float] = (0.004, -0.007, 0.012)  # rad/s
    angles: tuple[float, float, float] = (0.0, 0.0, 0.0)  # degrees of roll, pitch and yaw in the base frame


@dataclass(frozen=True)
class Ammeter:
    rate: float = 2.0  # Hz
    noise: float = 0.08  # relative deviation of a sample, as on a real A200 on a floor
    a200: bool = True  # in Clearpath's message; otherwise as the effort of joints


@dataclass(frozen=True)
class Husky:
    """How a robot is built."""

    drive: Drivetrain = Drivetrain()
    camera: Camera = Camera()
    gyro: Gyro | None = Gyro()
    command_rate: float = 10.0  # Hz
    odometry_rate: float = 10.0
    stop_rate: float = 2.0
    ammeter: Ammeter | None = Ammeter()
    depth: bool = False  # whether the camera gives depth images too
    gps: Gps | None = None


A200 = Husky()
ORIGIN = Pose()


class SimulatedRobot:
    """`world`, `route`, `camera` and `stopped` (the emergency stop) may be changed between calls of `advance`."""

    def __init__(
        self,
        name: str,
        world: World,
        route: Route,
        husky: Husky = A200,
        *,
        pose: Pose = ORIGIN,
        start_ns: int = START_NS,
        seed: int = 0,
    ) -> None:
        self.name, self.world, self.route, self.husky, self.camera = name, world, route, husky, husky.camera
        self.stopped = False
        self.start_ns = self.now_ns = start_ns
        # Separate streams, so that another camera leaves the drive as it was.
        streams = (np.random.default_rng([seed, stream]) for stream in range(5))
        ground_rng, self._gyro_rng, self._camera_rng, self._ammeter_rng, self._depth_rng = streams
        self._receiver = husky.gps and Receiver(husky.gps, np.random.default_rng([seed, 5]))
        self.chassis = self._new_chassis(pose, ground_rng)
        gyro = husky.gyro or Gyro()
        rates = (MIN_STEP_RATE, gyro.rate, husky.camera.rate, husky.command_rate, husky.odometry_rate)
        self._step_ns = round(SECOND / max(rates))
        self._base_to_imu = _rotation(gyro.angles).inv().as_matrix()
        self._track = deque([pose], maxlen=TRACK_LENGTH)
        self._pending: list[Reading] = [*self._transforms(), *self._sense()]

    @property
    def pose(self) -> Pose:
        """The true one, in the world."""
        return self.chassis.pose

    @property
    def ground(self) -> Ground:
        return self.world.ground_at(self.pose.x, self.pose.y)

    def pose_at(self, stamp_ns: int) -> Pose:
        """The true pose at the step nearest to a time within the last TRACK_LENGTH steps."""
        return self._track[-1 - max(round((self.now_ns - stamp_ns) / self._step_ns), 0)]

    def truth(self, max_range: float) -> Array:
        """(height, width) indices of the ground before each pixel now, or -1 for all else and beyond that range."""
        return self.camera.truth(self.world, self.pose, max_range)

    def advance(self, now_ns: int) -> list[Reading]:
        """Drive until then, and return the readings that have arrived, in order."""
        while self.now_ns + self._step_ns <= now_ns:
            self.now_ns += self._step_ns
            self.chassis.step(self._step_ns / SECOND, self.world, stopped=self.stopped)
            self._track.append(self.pose)
            self._pending += self._sense()
        arrived = [reading for reading in self._pending if reading.received_ns <= now_ns]
        self._pending = [reading for reading in self._pending if reading.received_ns > now_ns]
        return sorted(arrived, key=lambda reading: reading.received_ns)

    def run(self, seconds: float) -> Iterator[Reading]:
        """Drive on for that long, only as fast as the readings are taken."""
        for now_ns in range(self.now_ns, self.now_ns + round(seconds * SECOND) + 1, self._step_ns):
            yield from self.advance(now_ns)

    def _new_chassis(self, pose: Pose, rng: np.random.Generator) -> Chassis:
        return Chassis(self.husky.drive, pose, rng)

    def _photograph(self) -> Array:
        return self.camera.photograph(self.world, self.pose, self._camera_rng)

    def _depth(self, camera: Camera) -> Array:
        return camera.depth()

    def _sense(self) -> Iterator[Reading]:
        now, husky, chassis, camera = self.now_ns, self.husky, self.chassis, self.camera
        if self._due(husky.command_rate) and (command := self.route((now - self.start_ns) / SECOND, self.pose)):
            chassis.command(*command)
            yield Command(now, now, *command)
        if self._due(husky.odometry_rate):
            yield Odometry(now, now, 'odom', BASE, *chassis.odometry, chassis.wheel_speed, chassis.wheel_yaw_rate)
        if self._due(husky.stop_rate):
            yield EmergencyStop(now, now, self.stopped)
        if husky.gyro and self._due(husky.gyro.rate):
            yield self._imu(husky.gyro)
        if husky.ammeter and self._due(husky.ammeter.rate):
            left, right = (chassis.currents * self._ammeter_rng.lognormal(0, husky.ammeter.noise, 2)).tolist()
            yield Effort(now, now, left, right, husky.ammeter.a200)
        if self._receiver and self._due(self._receiver.gps.rate):
            yield self._receiver.fix(now, self.pose)
        if self._due(camera.rate):
            yield from self._images(now, now + round(camera.delay * SECOND))

    def _images(self, stamp_ns: int, arrival_ns: int) -> Iterator[Reading]:
        def calibration(frame: str, camera: Camera) -> Calibration:
            intrinsics = camera.width, camera.height, camera.focal_length, camera.focal_length, *camera.centre
            return Calibration(stamp_ns, arrival_ns, frame, *intrinsics, distortion=camera.distortion)

        yield calibration(OPTICAL, self.camera)
        yield Image(stamp_ns, arrival_ns, OPTICAL, self._photograph())
        if self.husky.depth:
            true = self._depth(self.camera.for_depth)
            metres = true + DEPTH_NOISE * true**2 * self._depth_rng.standard_normal(true.shape, np.float32)
            metres[true > MAX_DEPTH] = np.nan
            yield DepthCalibration(stamp_ns, arrival_ns, calibration(DEPTH_OPTICAL, self.camera.for_depth))
            yield DepthImage(stamp_ns, arrival_ns, DEPTH_OPTICAL, metres)

    def _due(self, rate: float) -> bool:
        """Whether a period of that rate began during the last step. A rate of 0 is never due."""
        if not rate:
            return False
        return (self.now_ns - self.start_ns) % round(SECOND / rate) < self._step_ns

    def _imu(self, gyro: Gyro) -> Imu:
        chassis = self.chassis
        shaking = self._gyro_rng.standard_normal((2, 3)) * chassis.vibration
        rates = self._base_to_imu @ chassis.rates + gyro.bias + gyro.noise * shaking[0]
        force = self._base_to_imu @ chassis.specific_force + 0.3 * shaking[1]
        return Imu(self.now_ns, self.now_ns, IMU, tuple(rates.tolist()), tuple(force.tolist()))

    def _transforms(self) -> Iterator[Transform]:
        now, level = self.now_ns, (0.0, 0.0, 0.0)
        forward, left, height = self.camera.position
        mounts = [
            ('base_footprint', (0.0, 0.0, -BASE_HEIGHT), level),
            (CAMERA, (forward, left, height - BASE_HEIGHT), self.camera.angles),
        ]
        if self.husky.gyro:
            mounts.append((IMU, (0.0, 0.0, 0.1), self.husky.gyro.angles))
        if self.husky.gps:
            mounts.append((ANTENNA, self.husky.gps.antenna, level))
        for child, translation, angles in mounts:
            yield Transform(now, now, BASE, child, translation, tuple(_rotation(angles).as_quat().tolist()))
        for optical in (OPTICAL, DEPTH_OPTICAL) if self.husky.depth else (OPTICAL,):
            yield Transform(now, now, CAMERA, optical, (0.0, 0.0, 0.0), OPTICAL_ROTATION)


def _rotation(angles: tuple[float, float, float]) -> Rotation:
    return Rotation.from_euler('xyz', angles, degrees=True)
