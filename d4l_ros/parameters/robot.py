"""The robot's body: how it answers commands, and where its sensors are."""

from dataclasses import dataclass

from d4l_ros.parameters.definition import parameter

MAX_MOUNT_OFFSET = 10.0  # m from the base frame; more is centimetres or millimetres
MIN_FIELD_OF_VIEW = 5.0  # degrees; less is radians


def _mask_flaw(mask: tuple[float, ...]) -> str:
    for left, top, right, bottom in zip(*(mask[side::4] for side in range(4)), strict=True):
        # Zeros stand for no mask, since ROS cannot read an empty list.
        if (left >= right or top >= bottom) and any((left, top, right, bottom)):
            return 'write left, top, right, bottom from the top left corner, so left < right and top < bottom'
        if right - left == bottom - top == 1:
            return 'that hides the whole image, so list only the parts to ignore'
    return ''


def _mount_flaw(mount: tuple[float, ...]) -> str:
    if mount and (mount[2] <= 0 or max(map(abs, mount[:3])) > MAX_MOUNT_OFFSET):
        return f'begin with x, y and a height above 0, in metres and within {MAX_MOUNT_OFFSET:g}'
    return ''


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
        flaw=_mask_flaw,
    )
    field_of_view: float = parameter(
        0.0,
        'Horizontal field of view; replaces `camera_info` unless 0.',
        unit='degrees',
        limits=(0, 170),
        flaw=lambda angle: 'write it in degrees, not radians' if 0 < angle < MIN_FIELD_OF_VIEW else '',
    )
    mount: tuple[float, ...] = parameter(
        (),
        'Camera position x, y, height above the ground, then roll, pitch (positive looks down), yaw; '
        'replaces `tf_static` unless empty.',
        unit='m, degrees',
        limits=(-360, 360),
        group_of=6,
        max_length=6,
        flaw=_mount_flaw,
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


@dataclass(frozen=True)
class GpsParameters:
    """For a receiver that does not know its own error."""

    min_error: float = parameter(
        1.0,
        "Where a fix's covariance is approximated or missing, its error is the fixes' scatter, but at least this.",
        unit='m',
        limits=(0.01, 3),
    )
