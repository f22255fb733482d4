"""How hard each side's motors work, from the messages of several makes."""

from __future__ import annotations

import functools
import math
import re
from collections.abc import Iterable
from typing import Any

from d4l_ros.messages.namespaces import words
from d4l_ros.values import Effort

POWER = 'clearpath_platform_msgs/msg/Power'
LYNX = 'clearpath_motor_msgs/msg/LynxMultiFeedback'
HUSKY_STATUS = 'husky_msgs/msg/HuskyStatus'
JOINT_STATE = 'sensor_msgs/msg/JointState'
EFFORT_TYPES = (LYNX, POWER, HUSKY_STATUS, JOINT_STATE)  # best first

_WHEEL = re.compile(r'wheels?|tracks?|sprocket|drive')
_NOT_DRIVEN = re.compile(r'steer\w*|cast[eo]r|swivel|pivot|flipper|arm|gripper|finger|suspension|rocker|bogie|drop')
# Initials pair the side with front, middle, rear or back, in either order.
_LEFT = re.compile(r'left|l[fmrb]?|[fmrb]l')
_RIGHT = re.compile(r'right|r[fmrb]?|[fmb]r')


def to_effort(times: tuple[int, int], type_name: str, message: Any) -> Effort | None:
    """Return None for a message that does not tell of both sides."""
    if type_name == POWER:
        # Clearpath's other robots have one, two, or four or more currents here, and none is one side's.
        sides = list(message.measured_currents[1:])
    elif type_name == HUSKY_STATUS:
        sides = [message.left_driver_current, message.right_driver_current]
    elif type_name == LYNX:
        sides = _by_side((driver.joint_name, driver.current) for driver in message.drivers)
    else:
        sides = _by_side(zip(message.name, message.effort, strict=False))
        if not any(sides):  # how many drivers say that they measure none
            return None
    if len(sides) != 2 or not all(map(math.isfinite, sides)):
        return None
    return Effort(*times, abs(float(sides[0])), abs(float(sides[1])), a200=type_name in (POWER, HUSKY_STATUS))


def _by_side(joints: Iterable[tuple[str, float]]) -> list[float]:
    """The mean size for the left wheels and for the right. A sum would halve, as on ice, when one goes unreported."""
    sides: dict[str | None, list[float]] = {}
    for name, effort in joints:
        if math.isfinite(effort):
            sides.setdefault(_side(name), []).append(abs(effort))
    return [sum(sides[side]) / len(sides[side]) for side in ('left', 'right') if side in sides]


@functools.lru_cache(maxsize=256)
def _side(joint: str) -> str | None:
    def has(pattern: re.Pattern[str]) -> bool:
        return any(map(pattern.fullmatch, words(joint.rpartition('/')[2])))

    if not has(_WHEEL) or has(_NOT_DRIVEN) or has(_LEFT) == has(_RIGHT):
        return None
    return 'left' if has(_LEFT) else 'right'
