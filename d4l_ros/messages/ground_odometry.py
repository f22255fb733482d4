"""The robot's speed and yaw rate from a visual or lidar odometry, whose twist cannot be taken as it comes.

Some fill in only the pose. Some give the velocity in the fixed frame. Most speak of the sensor's frame, not the base's.
"""

from __future__ import annotations

import re
from typing import Any, NamedTuple

import numpy as np
from scipy.spatial.transform import Rotation

from d4l_ros.errors import InputError
from d4l_ros.values import SECOND, Array

_LOST_VARIANCE = 9999  # RTAB-Map's mark of having lost track
_MAX_GAP_NS = SECOND  # over a longer one, the mean rates say little of the present
_BASE = re.compile(r'(.*base(_link|_footprint)?)?')


class _Pose(NamedTuple):
    stamp_ns: int
    position: Array  # (3,)
    rotation: Array  # (3, 3)


class GroundRates(NamedTuple):
    speed: float
    yaw_rate: float


class GroundOdometry:
    """Follows the messages of one topic."""

    def __init__(self) -> None:
        self._has_moved = self._has_twist = False
        self._last: _Pose | None = None  # the first message with the latest pose

    @property
    def gives_only_poses(self) -> bool:
        return self._has_moved and not self._has_twist

    def rates(self, stamp_ns: int, message: Any, mount: Array) -> GroundRates | None:
        """Return None if the message measures nothing. `mount` (4, 4) is the pose of its child frame in the base's."""
        twist = np.array([_vector(message.twist.twist.linear), _vector(message.twist.twist.angular)])
        twist[~np.isfinite(twist).all(axis=1)] = 0
        self._has_twist |= bool(twist.any())
        pose = _pose(stamp_ns, message)
        if pose and (stepped := self._step(pose)) is not None:
            self._has_moved = True
            turned = twist[0] @ pose.rotation
            if np.linalg.norm(turned - stepped[0]) < np.linalg.norm(twist[0] - stepped[0]) / 2:
                twist[0] = turned  # it was in the fixed frame
            twist = np.where(twist.any(axis=1, keepdims=True), twist, stepped)
        if not twist.any():
            return None  # nothing real is exactly still: the odometry is frozen, or has yet to start
        velocity, rates = twist @ mount[:3, :3].T
        return GroundRates(float(velocity[0] - rates[1] * mount[2, 3] + rates[2] * mount[1, 3]), float(rates[2]))

    def _step(self, pose: _Pose) -> Array | None:
        """The twist (2, 3) in the child frame that led here from the last other pose."""
        last = self._last
        if last and np.array_equal(pose.position, last.position) and np.array_equal(pose.rotation, last.rotation):
            return None
        self._last = pose
        if not last or not 0 < pose.stamp_ns - last.stamp_ns <= _MAX_GAP_NS:
            return None
        turn = Rotation.from_matrix(last.rotation.T @ pose.rotation).as_rotvec()
        stride = (pose.position - last.position) @ (last.rotation + pose.rotation) / 2
        return np.array([stride, turn]) * SECOND / (pose.stamp_ns - last.stamp_ns)


def is_lost(message: Any) -> bool:
    return bool(message.pose.covariance[0] >= _LOST_VARIANCE and message.twist.covariance[0] >= _LOST_VARIANCE)


def assumed_mount(frame: str, places_the_robot: bool) -> Array:
    """The mount of a frame that no static transform joins to the base, where it can only be the base itself."""
    if _BASE.fullmatch(frame) or (places_the_robot and 'optical' not in frame):
        return np.eye(4)
    raise InputError(f'No static transform joins base_link to {frame}, so forward is unknown; publish one.')


def _pose(stamp_ns: int, message: Any) -> _Pose | None:
    pose = message.pose.pose
    position, quaternion = np.array(_vector(pose.position)), [*_vector(pose.orientation), pose.orientation.w]
    if not (np.abs(position).max() < 1e9 and 0.5 < np.abs(quaternion).sum() < 4):  # NaNs fail too
        return None
    return _Pose(stamp_ns, position, Rotation.from_quat(quaternion).as_matrix())


def _vector(vector: Any) -> list[float]:
    return [vector.x, vector.y, vector.z]
