"""Plain readings to the messages of a Jazzy Husky, as nested fields that fill `rclpy` and `rosbags` types alike."""

from __future__ import annotations

import math
from collections.abc import Iterable, Iterator
from itertools import groupby
from typing import Any, NamedTuple

import cv2
import numpy as np

from d4l_ros.messages.effort import JOINT_STATE, POWER
from d4l_ros.messages.positions import NAV_SAT_FIX
from d4l_ros.values import (
    SECOND,
    Calibration,
    Command,
    DepthCalibration,
    DepthImage,
    Effort,
    EmergencyStop,
    Image,
    Imu,
    Odometry,
    Origin,
    Reading,
    Transform,
    Velocity,
)
from d4l_ros.values.positions import Fix

JPEG_QUALITY = 90
_BATTERY_VOLTS, _COMPUTER_AMPS = 25.0, 1.5  # to fill the places that nothing reads

Fields = dict[str, Any]  # those that are left out keep their defaults


class Topic(NamedTuple):
    name: str
    type: str
    latched: bool = False


# Those that every simulated robot has. Names are relative to its namespace.
TOPICS: dict[type[Reading], Topic] = {
    Transform: Topic('tf_static', 'tf2_msgs/msg/TFMessage', latched=True),
    Command: Topic('platform/cmd_vel', 'geometry_msgs/msg/TwistStamped'),
    Odometry: Topic('platform/odom', 'nav_msgs/msg/Odometry'),
    EmergencyStop: Topic('platform/emergency_stop', 'std_msgs/msg/Bool'),
    Imu: Topic('sensors/imu_0/data', 'sensor_msgs/msg/Imu'),
    Calibration: Topic('sensors/camera_0/color/camera_info', 'sensor_msgs/msg/CameraInfo'),
    Image: Topic('sensors/camera_0/color/compressed', 'sensor_msgs/msg/CompressedImage'),
}
A200_POWER = Topic('platform/mcu/status/power', POWER)
GPS = Topic('sensors/gps_0/fix', NAV_SAT_FIX)
JOINTS = Topic('platform/joint_states', JOINT_STATE)
_DEPTH = Topic('sensors/camera_0/depth/image', 'sensor_msgs/msg/Image')
_DEPTH_INFO = TOPICS[Calibration]._replace(name='sensors/camera_0/depth/camera_info')
_ODOMETRIES = {
    Origin.WHEELS: 'platform/odom',
    Origin.FILTER: 'platform/odom/filtered',
    Origin.GROUND: 'visual/odom',
    Origin.UNSTATED: 'odom',
}


def compose(readings: Iterable[Reading]) -> Iterator[tuple[Topic, int, Fields]]:
    """Yield each message's topic, time of arrival and fields.

    An odometry's topic tells its origin.
    """
    for (topic, received_ns), group in groupby(readings, lambda reading: (_topic(reading), reading.received_ns)):
        if topic.latched:  # together, because such a topic keeps only its last message
            yield topic, received_ns, {'transforms': [_fields(reading) for reading in group]}
        else:
            yield from ((topic, received_ns, _fields(reading)) for reading in group)


def time_fields(time_ns: int) -> Fields:
    return {'sec': time_ns // SECOND, 'nanosec': time_ns % SECOND}


def _topic(reading: Reading) -> Topic:
    match reading:
        case Odometry() | Velocity():
            return TOPICS[Odometry]._replace(name=_ODOMETRIES[reading.origin])
        case Effort():
            return A200_POWER if reading.a200 else JOINTS
        case Fix():
            return GPS
        case DepthImage():
            return _DEPTH
        case DepthCalibration():
            return _DEPTH_INFO
    return TOPICS[type(reading)]


def _fields(reading: Reading) -> Fields:
    def header(frame: str) -> Fields:
        return {'stamp': time_fields(reading.stamp_ns), 'frame_id': frame}

    match reading:
        case Transform():
            transform = {'translation': _xyzw(*reading.translation), 'rotation': _xyzw(*reading.rotation)}
            return {'header': header(reading.parent), 'child_frame_id': reading.child, 'transform': transform}
        case Command():
            return {'header': header('base_link'), 'twist': _twist(reading)}
        case Odometry():
            heading = _xyzw(0, 0, math.sin(reading.yaw / 2), math.cos(reading.yaw / 2))
            return {
                'header': header(reading.frame),
                'child_frame_id': reading.base_frame,
                'pose': {'pose': {'position': _xyzw(reading.x, reading.y), 'orientation': heading}},
                'twist': {'twist': _twist(reading)},
            }
        case Velocity():
            return {
                'header': header('odom'),
                'child_frame_id': 'base_link',
                'pose': {'pose': {'orientation': _xyzw(0, 0, 0, 1)}},
                'twist': {'twist': _twist(reading)},
            }
        case Effort(a200=True):  # its driver leaves the header empty
            return {
                'measured_voltages': np.full(3, _BATTERY_VOLTS, np.float32),
                'measured_currents': np.array([_COMPUTER_AMPS, reading.left, reading.right], np.float32),
            }
        case Effort():
            efforts = np.array([reading.left, reading.right], float)
            return {'header': header(''), 'name': ['left_wheel_joint', 'right_wheel_joint'], 'effort': efforts}
        case Fix():
            return {
                'header': header(reading.frame),
                'status': {'status': -1 if math.isnan(reading.latitude) else 0, 'service': 1},
                'latitude': reading.latitude,
                'longitude': reading.longitude,
                'position_covariance': reading.error**2 * np.eye(3).ravel(),
                'position_covariance_type': 2,  # its diagonal is known
            }
        case EmergencyStop():
            return {'data': reading.stopped}
        case Imu():
            return {
                'header': header(reading.frame),
                'orientation': _xyzw(0, 0, 0, 1),
                'orientation_covariance': np.array([-1.0] + 8 * [0.0]),  # the mark of an unknown orientation
                'angular_velocity': _xyzw(*reading.rates),
                'linear_acceleration': _xyzw(*reading.acceleration),
            }
        case DepthCalibration():
            return _fields(reading.calibration)
        case Calibration():
            projection = np.array([[reading.fx, 0, reading.cx, 0], [0, reading.fy, reading.cy, 0], [0, 0, 1.0, 0]])
            return {
                'header': header(reading.frame),
                'width': reading.width,
                'height': reading.height,
                'distortion_model': reading.model,
                'd': np.array(reading.distortion, float),
                'k': projection[:, :3].ravel(),
                'r': np.eye(3).ravel(),
                'p': projection.ravel(),
            }
        case Image():
            bgr = cv2.cvtColor(reading.pixels, cv2.COLOR_RGB2BGR)
            _, jpeg = cv2.imencode('.jpg', bgr, [cv2.IMWRITE_JPEG_QUALITY, JPEG_QUALITY])
            return {'header': header(reading.frame), 'format': 'rgb8; jpeg compressed bgr8', 'data': jpeg.ravel()}
        case DepthImage():
            millimetres = np.rint(reading.metres * 1000)
            pixels = np.where((millimetres > 0) & (millimetres < 2**16), millimetres, 0).astype('<u2')  # 0: no return
            height, width = pixels.shape
            layout = {'height': height, 'width': width, 'encoding': '16UC1', 'step': 2 * width}
            return {'header': header(reading.frame), **layout, 'data': pixels.ravel().view(np.uint8)}
    raise TypeError(f'no message carries a {type(reading).__name__}')


def _xyzw(*values: float) -> Fields:
    return {axis: float(value) for axis, value in zip('xyzw', values, strict=False)}


def _twist(motion: Command | Odometry | Velocity) -> Fields:
    return {'linear': _xyzw(motion.speed), 'angular': _xyzw(0, 0, motion.yaw_rate)}
