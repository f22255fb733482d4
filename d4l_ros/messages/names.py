"""What a topic's name says of it. Only whole words count: `mapping` is not `map`.

Names are relative to the robot's namespace, which may hold any word, and begin with a slash.
"""

from __future__ import annotations

import re

from d4l_ros.messages.namespaces import words
from d4l_ros.messages.topics import Role
from d4l_ros.values import Origin

Rank = tuple[int, ...]  # lower is better, and two topics with the same rank are a tie

_LIMITED = r'(platform|_controller)/cmd_vel_out$'
_CONTROLLER = r'(platform|_controller|diff_cont|diff_drive)/odom(etry)?$'
# The usual names, best first.
_USUAL = {
    Role.COMMAND: (
        _LIMITED,
        r'(platform|_controller)/cmd_vel(_unstamped)?$',  # the mux's output, which includes the joystick
        r'/cmd_vel_out$',  # the same under twist_mux's own name for it
        r'^/cmd_vel$',
        r'^/cmd_vel_(un)?stamped$',
    ),
    Role.ODOMETRY: (r'/odom(etry)?/filtered$', r'/odometry/(filtered[/_])?local$', r'(^|platform|_controller)/odom$'),
    Role.IMU: (r'^(/sensors)?/imu(_\d+)?/data$', r'^/imu$'),
    Role.EMERGENCY_STOP: (r'/platform/emergency_stop$', r'/(emergency_stop|e_?stop)$'),
}

# Words, each of which may end in a number.
_COMMAND = r'cmd(s|vel)?|command(s|ed)?|setpoint|teleop'
_NOT_THE_BASE = r'arm|manipulator|servo|gimbal|ptz|ptu'
_MEASURED = r'gps|gnss|fix|ins|imu|odom(etry)?|measured|actual|current|feedback|estimated?|filtered|state|mocap|vrpn'
_JUMPING = r'gps|gnss|global|map|utm|navsat'  # and so not in the odometry's frame
_OTHER_SENSOR = r'cam(era)?|zed(\d\w?|[mx])?|realsense|oakd?|lidar(\dd)?|ouster|livox'
_NOT_ON_BOARD = r'base|station|datum|origin|home|goal|waypoint'  # of other points' fixes
_NOT_A_VIEW = r'depth|disparity|confidence|thermal'
_COLOUR, _GREY = r'colou?r|rgb', r'mono|gr[ae]y(scale)?|infra(red)?|ir'
_FILTER = r'filter(ed)?|[eu]kf|fused|fusion|combined|local'
_WHEELS = r'wheel\w*|encoders?'
_GROUND = (
    r'visual|vi?o|vins|stereo|zed(\d\w?|[mx])?|t265|(v|cuv|orb)?slam|rtabmap|'
    r'lidar(\dd)?|laser|icp|kiss|(d|fast)?lio|a?loam|rf2o'
)


def rank(role: Role, name: str) -> Rank | None:
    """Of a command, odometry, IMU or emergency stop. None is never chosen unasked."""
    usual = _USUAL[role]
    if places := [place for place, pattern in enumerate(usual) if re.search(pattern, name)]:
        return (places[0],)
    if role is Role.IMU and (_has(name, 'gyro') or not _has(name, 'accel(erometer)?')):
        return len(usual) + _has(name, _OTHER_SENSOR), not name.endswith('/data')
    if role is Role.COMMAND and _has(name, _COMMAND) and not _has(name, _NOT_THE_BASE):
        return (len(usual),)
    return (len(usual),) if role is Role.ODOMETRY and not jumps(name) else None


def may_be_command(name: str) -> bool:
    return not _has(name, f'{_MEASURED}|{_NOT_THE_BASE}')


def is_limited(command: str) -> bool:
    return re.search(_LIMITED, command) is not None


def jumps(odometry: str) -> bool:
    return _has(odometry, _JUMPING)


def is_controllers(odometry: str) -> bool:
    return re.search(_CONTROLLER, odometry) is not None


def origin(odometry: str) -> Origin:
    """What it is measured by."""
    wheels, ground = _has(odometry, _WHEELS), _has(odometry, _GROUND)
    if _has(odometry, _FILTER) or (wheels and ground):
        return Origin.FILTER
    if ground:
        return Origin.GROUND
    return Origin.WHEELS if wheels or is_controllers(odometry) else Origin.UNSTATED


def position_rank(name: str, *, is_fix: bool) -> Rank | None:
    if name.endswith('/amcl_pose'):
        return (0,)
    # Any antenna serves, since its frame says where it is.
    numbers = map(int, re.findall(r'(?:gps|gnss)_?(\d{1,3})', name))
    return (1, not _has(name, 'fix'), *numbers) if is_fix and not _has(name, _NOT_ON_BOARD) else None


def view_rank(image: str) -> Rank | None:
    """None unless it may show the ground as the eye does."""
    stream = _stream(image)
    is_lidars = re.search(r'(?<![a-z])(range|signal|reflec|nearir)_image', stream)
    if _has(stream, _NOT_A_VIEW) or is_lidars or image.startswith('/debug/'):
        return None
    return _has(image, _GREY), not _has(image, _COLOUR), '/raw/' in image  # a ZED's, beside its rectified stream


def camera_of_depth(image: str) -> str | None:
    """The start of the name, up to the part that says depth; None unless these may be depth images."""
    # The `compressed` transport is advertised for depth too, but cannot carry it.
    if image.endswith('/compressed') or _has(image, 'confidence|colou?ri[sz]ed'):
        return None
    image = image.removesuffix('/compressedDepth')
    camera, stream = image.removesuffix(_stream(image)), _stream(image).split('/')
    place = next((place for place, part in enumerate(stream) if _has(part, 'depth')), None)
    return None if place is None else f'{camera}{"/".join(stream[:place])}/'


def may_calibrate(info: str, image: str) -> bool:
    """Whether the two can be of one camera, though they do not lie side by side."""
    cameras = {name.split('/')[1] for name in (info, image) if name.count('/') > 1}
    return len(cameras) < 2 and view_rank(info) is not None


def is_rectified(image: str) -> bool:
    return _has(image, 'rect(ified)?')


def _stream(image: str) -> str:
    """The name without a part that only says what kind of camera it is: `/depth_camera`, or any above `/color`."""
    return re.sub(r'^.*?(depth_?cam[^/]*(?=/)|(?=/(colou?r|rgb)/))', '', image, count=1, flags=re.I)


def _has(name: str, word: str) -> bool:
    return any(re.fullmatch(rf'({word})\d*', one) for one in words(name))
