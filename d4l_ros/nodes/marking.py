"""The `d4l/mark` service."""

from __future__ import annotations

from typing import Any

import numpy as np

from d4l_ros.errors import InputError
from d4l_ros.mapping.marks import Area
from d4l_ros.robot.robot import Robot


def obey(request: Any, core: Robot) -> str:
    """Carry out a `Mark` request, and say what was done."""
    area = Area(request.frame, [np.reshape([(point.x, point.y) for point in request.points], (-1, 2))], request.radius)
    when = 'once learning is resumed' if core.paused else 'as soon as they hear of it'
    if not request.remove:
        core.mark(area)
        return f'The place is marked as slippery; teammates follow {when}.'
    if not (count := core.unmark(area)):
        raise InputError('No mark touches that place; check it, or give a larger radius.')
    return f'Took back {count} mark(s); teammates follow {when}. One that is still in a marks file will return.'
