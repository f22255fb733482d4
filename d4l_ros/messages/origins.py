"""What an odometry is measured by, as far as its topic's name tells."""

from __future__ import annotations

import re

from d4l_ros.messages.namespaces import words
from d4l_ros.values import Origin

CONTROLLER = r'(platform|_controller|diff_cont|diff_drive)/odom(etry)?$'

_FILTER = re.compile(r'filter(ed)?|[eu]kf|fused|fusion|combined|local')
_WHEELS = re.compile(r'wheel\w*|encoders?')
_GROUND = re.compile(
    r'visual|vi?o|vins|stereo|zed(\d\w?|[mx])?|t265|(v|cuv|orb)?slam\d?|rtabmap|'
    r'lidar(\dd)?|laser|icp|kiss|(d|fast)?lio\d?|a?loam|rf2o'
)


def origin_by_name(name: str) -> Origin:
    """The name is relative to the robot's namespace, which may hold any word."""
    is_filter, wheels, ground = (any(map(kind.fullmatch, words(name))) for kind in (_FILTER, _WHEELS, _GROUND))
    if is_filter or (wheels and ground):
        return Origin.FILTER
    if ground:
        return Origin.GROUND
    return Origin.WHEELS if wheels or re.search(CONTROLLER, name) else Origin.UNSTATED
