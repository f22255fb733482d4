"""What a robot's drivers say."""

from __future__ import annotations

from dataclasses import dataclass
from enum import Enum

from d4l_ros.values.units import Array


@dataclass(frozen=True, slots=True)
class Reading:
    """One message from a driver."""

    stamp_ns: int  # the header's stamp, or `received_ns` where that is absent or zero
    received_ns: int  # the node's clock on arrival, or a bag's log time


@dataclass(frozen=True, slots=True)
class Command(Reading):
    speed: float
    yaw_rate: float
    limited: bool = False  # taken after the controller's limiter


class Origin(Enum):
    """What an odometry's speed and yaw rate are measured by."""

    WHEELS = 'wheels'  # the encoders alone: the command as it was carried out, on any ground
    GROUND = 'ground'  # a camera or a lidar: how the body really moved
    FILTER = 'filter'  # a blend: the wheels' speed, and mostly the gyro's yaw rate
    UNSTATED = 'unstated'  # most likely the wheels, but nothing says so


@dataclass(frozen=True, slots=True)
class Odometry(Reading):
    frame: str
    base_frame: str
    x: float
    y: float
    yaw: float
    speed: float
    yaw_rate: float
    origin: Origin = Origin.WHEELS


@dataclass(frozen=True, slots=True)
class Velocity(Reading):
    """The rates of a further odometry, beside the one that places the robot."""

    speed: float
    yaw_rate: float
    origin: Origin  # WHEELS or GROUND


@dataclass(frozen=True, slots=True)
class Effort(Reading):
    """How hard the motors of each side work, without sign: amperes, or whatever the robot's joints report."""

    left: float
    right: float
    a200: bool = False  # the currents of an A200's drivers, for which we have figures


@dataclass(frozen=True, slots=True)
class Imu(Reading):
    frame: str
    rates: tuple[float, float, float]  # about the axes of `frame`
    acceleration: tuple[float, float, float]  # gravity included; zeros when not reported


@dataclass(frozen=True, slots=True)
class EmergencyStop(Reading):
    stopped: bool


@dataclass(frozen=True, slots=True, eq=False)
class Image(Reading):
    frame: str  # optical: x right, y down, z forward
    pixels: Array  # (height, width, 3) uint8 RGB; a grey camera repeats its channel
    skipped: int = 0  # images just before it that were not needed, and so not decoded


@dataclass(frozen=True, slots=True, eq=False)
class DepthImage(Reading):
    frame: str  # optical
    metres: Array  # (height, width) float32 along the optical axis; NaN where there is no return


@dataclass(frozen=True, slots=True)
class Calibration(Reading):
    """The chosen image stream's intrinsics, with binning and region of interest applied."""

    frame: str
    width: int
    height: int
    fx: float  # 0 when the camera is uncalibrated
    fy: float
    cx: float
    cy: float
    model: str = 'plumb_bob'
    distortion: tuple[float, ...] = ()  # empty for a rectified stream


@dataclass(frozen=True, slots=True)
class DepthCalibration(Reading):
    """The depth stream's intrinsics, wrapped so that they cannot pass for the image stream's."""

    calibration: Calibration


@dataclass(frozen=True, slots=True)
class Transform(Reading):
    """A static transform: the pose of `child` in `parent`."""

    parent: str
    child: str
    translation: tuple[float, float, float]
    rotation: tuple[float, float, float, float]  # x, y, z, w
    moving: bool = False  # a joint on `tf` that has left its place
