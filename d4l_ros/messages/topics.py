"""The roles that topics play for a robot, and a choice of topics for them."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from enum import Enum

from d4l_ros.messages.effort import EFFORT_TYPES
from d4l_ros.messages.positions import NAV_SAT_FIX, POSE_TYPES
from d4l_ros.values import Finding, Origin

_OUR_PICTURE = re.compile(r'/(slip/overlay|scene/(estimate|residual)|debug/dictionary|monitor/mosaic)(/compressed)?$')


class Role(Enum):
    """What a topic is used for. Each value but the last names the parameter that overrides the choice."""

    IMAGE = 'image'
    CAMERA_INFO = 'camera_info'
    DEPTH = 'depth'
    DEPTH_INFO = 'depth_info'
    COMMAND = 'command'
    ODOMETRY = 'odometry'
    WHEEL_ODOMETRY = 'wheel_odometry'
    VISUAL_ODOMETRY = 'visual_odometry'
    POSITION = 'position'
    IMU = 'imu'
    EFFORT = 'effort'
    EMERGENCY_STOP = 'emergency_stop'
    TF_STATIC = 'tf_static'


TF_MESSAGE = 'tf2_msgs/msg/TFMessage'
ROLE_OF_TYPE = {
    'sensor_msgs/msg/Image': Role.IMAGE,
    'sensor_msgs/msg/CompressedImage': Role.IMAGE,
    'sensor_msgs/msg/CameraInfo': Role.CAMERA_INFO,
    'geometry_msgs/msg/Twist': Role.COMMAND,
    'geometry_msgs/msg/TwistStamped': Role.COMMAND,
    'nav_msgs/msg/Odometry': Role.ODOMETRY,
    'sensor_msgs/msg/Imu': Role.IMU,
    'std_msgs/msg/Bool': Role.EMERGENCY_STOP,
    TF_MESSAGE: Role.TF_STATIC,
    **dict.fromkeys((NAV_SAT_FIX, *POSE_TYPES), Role.POSITION),
    **dict.fromkeys(EFFORT_TYPES, Role.EFFORT),
}
# Streams that only a video decoder could read. They are known so that they can be named.
VIDEO_TYPES = (
    'ffmpeg_image_transport_msgs/msg/FFMPEGPacket',
    'theora_image_transport/msg/Packet',
    'foxglove_msgs/msg/CompressedVideo',
)
VIDEO_CURE = "use the camera's raw or compressed (JPEG) topic, or decode it with `ros2 run image_transport republish`"
# The odometries that may run beside the one that places the robot.
FURTHER_ODOMETRIES = {Role.WHEEL_ODOMETRY: Origin.WHEELS, Role.VISUAL_ODOMETRY: Origin.GROUND}
DEPTH_ROLES = {Role.DEPTH: Role.IMAGE, Role.DEPTH_INFO: Role.CAMERA_INFO}  # with the roles whose types they share


@dataclass(frozen=True)
class Source:
    role: Role
    topic: str
    type: str  # such as 'sensor_msgs/msg/Image'
    limited: bool = False  # commands taken after the controller's limiter
    rectified: bool = False  # the calibration of a rectified image stream
    origin: Origin = Origin.UNSTATED  # of an odometry
    follows_joints: bool = False  # `tf`, read for a camera that `tf_static` does not join to the base


@dataclass(frozen=True)
class Choice:
    sources: tuple[Source, ...]
    findings: tuple[Finding, ...]  # `no_<role>` for what is missing, `several_<role>` for ties

    def source(self, role: Role) -> Source | None:
        return next((source for source in self.sources if source.role is role), None)


def input_topics(available: Mapping[str, str]) -> dict[str, str]:
    """Keep the topics whose type has a role, and videos, but for the pictures that this package itself publishes."""
    known = {*ROLE_OF_TYPE, *VIDEO_TYPES}
    return {topic: kind for topic, kind in available.items() if kind in known and not _OUR_PICTURE.search(topic)}


def listing(names: Sequence[str], limit: int = 6) -> str:
    """Join names for a sentence, which stays short however many there are."""
    rest = f' and {len(names) - limit} more' if len(names) > limit else ''
    return ', '.join(names[:limit]) + rest
