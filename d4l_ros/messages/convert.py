"""Turns standard messages into readings. Those of `rclpy` and of `rosbags`, ROS 1 included, have the same fields.

Numbers pass as they are, NaNs and spikes too: what they mean for learning is judged where they are used.
"""

from __future__ import annotations

import dataclasses
import math
from collections import defaultdict
from collections.abc import Iterable
from typing import Any

from d4l_ros.messages.effort import to_effort
from d4l_ros.messages.ground_odometry import GroundOdometry, assumed_mount, is_lost
from d4l_ros.messages.images import decode_compressed, decode_compressed_depth, decode_raw, decode_raw_depth
from d4l_ros.messages.joints import Joints
from d4l_ros.messages.pace import ImagePace
from d4l_ros.messages.positions import NAV_SAT_FIX, to_fix, to_localisation, yaw_of
from d4l_ros.messages.topics import Role, Source
from d4l_ros.parameters import Parameters
from d4l_ros.sensing.rig import Rig
from d4l_ros.values import (
    SECOND,
    Calibration,
    Command,
    DepthCalibration,
    DepthImage,
    EmergencyStop,
    Image,
    Imu,
    Odometry,
    Origin,
    Reading,
    Transform,
    Velocity,
)


class Converter:
    """Converts one robot's messages in order, since a visual or lidar odometry needs its past and its mount."""

    def __init__(self, transforms: Iterable[Transform] = (), *, every_image: bool = True) -> None:
        """Without `every_image`, those that would show nothing new are not decoded."""
        self._pace = None if every_image else ImagePace()
        self._rig = Rig(Parameters())
        self.joints = Joints()
        self._odometries: dict[str, GroundOdometry] = defaultdict(GroundOdometry)
        for transform in transforms:
            self._rig.receive(transform)
            self.joints.note(transform)

    def convert(self, source: Source, message: Any, received_ns: int) -> list[Reading]:
        """An unusable message raises `InputError`."""
        if source.role is Role.IMAGE and self._pace and not self._pace.wants(header_stamp(message) or received_ns):
            return []
        readings = to_readings(source, message, received_ns)
        if source.follows_joints:
            return [news for one in readings if isinstance(one, Transform) for news in self.joints.follow(one)]
        for one in readings:
            self.joints.note(one)
            if self._pace:
                self._pace.note(one)
        if source.role is Role.TF_STATIC:
            for transform in readings:
                self._rig.receive(transform)
        match readings:
            case [Image() as image] if self._pace and self._pace.skipped:
                return [dataclasses.replace(image, skipped=self._pace.skipped)]
            case [Odometry(origin=Origin.GROUND) | Velocity(origin=Origin.GROUND) as reading]:
                return [] if is_lost(message) else self._over_ground(self._odometries[source.topic], reading, message)
        return readings

    def _over_ground(self, odometry: GroundOdometry, reading: Odometry | Velocity, message: Any) -> list[Reading]:
        frame, places = _frame(message.child_frame_id), isinstance(reading, Odometry)
        mount = self._rig.pose(frame)
        if rates := odometry.rates(reading.stamp_ns, message, assumed_mount(frame, places) if mount is None else mount):
            return [dataclasses.replace(reading, speed=rates.speed, yaw_rate=rates.yaw_rate)]
        # A parked robot still needs its place.
        return [reading] if places and not odometry.gives_only_poses and reading.speed == 0 else []


def to_readings(source: Source, message: Any, received_ns: int) -> list[Reading]:
    """Convert one message of a chosen topic, taken alone. An unusable image raises `InputError`."""
    header = getattr(message, 'header', None)
    times = header_stamp(message) or received_ns, received_ns
    frame = _frame(header.frame_id) if header else ''
    match source.role:
        case Role.IMU:
            return [Imu(*times, frame, _vector(message.angular_velocity), _acceleration(message))]
        case Role.COMMAND:
            twist = message.twist if header else message
            return [Command(*times, twist.linear.x, twist.angular.z, source.limited)]
        case Role.ODOMETRY:
            pose, twist = message.pose.pose, message.twist.twist
            place = pose.position.x, pose.position.y, yaw_of(pose.orientation)
            rates = twist.linear.x, twist.angular.z
            return [Odometry(*times, frame, _frame(message.child_frame_id), *place, *rates, source.origin)]
        case Role.WHEEL_ODOMETRY | Role.VISUAL_ODOMETRY:
            return [Velocity(*times, message.twist.twist.linear.x, message.twist.twist.angular.z, source.origin)]
        case Role.POSITION:
            return [(to_fix if source.type == NAV_SAT_FIX else to_localisation)(times, frame, message)]
        case Role.EFFORT:
            return [effort] if (effort := to_effort(times, source.type, message)) else []
        case Role.EMERGENCY_STOP:
            return [EmergencyStop(*times, bool(message.data))]
        case Role.IMAGE:
            decode = decode_compressed if source.type.endswith('CompressedImage') else decode_raw
            return [Image(*times, frame, decode(message))]
        case Role.CAMERA_INFO:
            return [_calibration(times, frame, message, source.rectified)]
        case Role.DEPTH:
            decode = decode_compressed_depth if source.type.endswith('CompressedImage') else decode_raw_depth
            return [DepthImage(*times, frame, decode(message))]
        case Role.DEPTH_INFO:
            return [DepthCalibration(*times, _calibration(times, frame, message, source.rectified))]
        case Role.TF_STATIC:
            return [_transform(times, stamped) for stamped in message.transforms]


def header_stamp(message: Any) -> int:
    """The stamp in nanoseconds, or zero if the message has none."""
    header = getattr(message, 'header', None)
    return header.stamp.sec * SECOND + header.stamp.nanosec if header else 0


def _calibration(times: tuple[int, int], frame: str, info: Any, rectified: bool) -> Calibration:
    # ROS 1 spells these fields in capitals.
    k, p, d = (info.k, info.p, info.d) if hasattr(info, 'k') else (info.K, info.P, info.D)
    intrinsics = (p[0], p[5], p[2], p[6]) if rectified and p[0] else (k[0], k[4], k[2], k[5])
    fx, fy, cx, cy = map(float, intrinsics)
    distortion = () if rectified else tuple(map(float, d))
    if not (fx > 0 and fy > 0 and math.isfinite(fx + fy + cx + cy + sum(distortion))):
        fx = fy = cx = cy = 0.0
        distortion = ()
    roi, across, down = info.roi, info.binning_x or 1, info.binning_y or 1
    return Calibration(
        *times,
        frame,
        width=(roi.width or info.width) // across,
        height=(roi.height or info.height) // down,
        fx=fx / across,
        fy=fy / down,
        cx=(cx - roi.x_offset) / across,
        cy=(cy - roi.y_offset) / down,
        model=info.distortion_model or 'plumb_bob',
        distortion=distortion,
    )


def _transform(times: tuple[int, int], stamped: Any) -> Transform:
    parent, child = _frame(stamped.header.frame_id), _frame(stamped.child_frame_id)
    q = stamped.transform.rotation
    return Transform(*times, parent, child, _vector(stamped.transform.translation), (q.x, q.y, q.z, q.w))


def _acceleration(imu: Any) -> tuple[float, float, float]:
    reported = imu.linear_acceleration_covariance[0] != -1
    return _vector(imu.linear_acceleration) if reported else (0.0, 0.0, 0.0)


def _vector(vector: Any) -> tuple[float, float, float]:
    return vector.x, vector.y, vector.z


def _frame(frame_id: str) -> str:
    return frame_id.lstrip('/')  # ROS 1's tf allowed a leading slash and ignored it
