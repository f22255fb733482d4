"""The robot's body: how it answers commands, and where its sensors are."""

from dataclasses import dataclass

from d4l_ros.parameters.definition import parameter


@dataclass(frozen=True)
class DriveParameters:
    """How the robot answers commands on firm ground. `d4l check` estimates the gain and the lag."""

    turning_gain: float = parameter(1.0, 'Measured over commanded yaw rate on firm ground.', limits=(0.1, 3))
    lag: float = parameter(0.2, 'How long the yaw rate trails the limited command.', unit='s', limits=(0, 2))
    max_yaw_rate: float = parameter(1.0, "The controller's limit; a ROS 2 A200's.", unit='rad/s', limits=(0.1, 20))
    max_yaw_acceleration: float = parameter(
        1.0, "The controller's limit; a ROS 2 A200's.", unit='rad/s²', limits=(0.1, 100)
    )
    command_timeout: float = parameter(0.5, 'An older command counts as zero.', unit='s', limits=(0.05, 60))


@dataclass(frozen=True)
class CameraParameters:
    """What part of the view is ground, and stand-ins for a missing calibration or mount."""

    max_range: float = parameter(4.0, 'Farther ground is ignored.', unit='m', limits=(0.5, 30))
    mask: tuple[float, ...] = parameter(
        (),
        'Rectangles to ignore, such as the bumper: left, top, right, bottom, as fractions of the image.',
        limits=(0, 1),
        group_of=4,
    )
    field_of_view: float = parameter(
        0.0, 'Horizontal field of view; replaces `camera_info` unless 0.', unit='degrees', limits=(0, 170)
    )
    mount: tuple[float, ...] = parameter(
        (),
        'Camera position x, y, height above the ground, then roll, pitch (positive looks down), yaw; '
        'replaces `tf_static` unless empty.',
        unit='m, degrees',
        limits=(-360, 360),
        group_of=6,
        max_length=6,
    )
    base_height: float = parameter(
        0.132,
        'Height of the base frame above the ground, where `tf_static` has no `base_footprint`.',
        unit='m',
        limits=(0, 3),
    )


@dataclass(frozen=True)
class ImuParameters:
    """A stand-in for a missing or wrong IMU transform."""

    up_axis: str = parameter(
        'tf',
        "The IMU's axis that points up, or `tf` to follow `tf_static`.",
        choices=('tf', 'x', 'y', 'z', '-x', '-y', '-z'),
    )
