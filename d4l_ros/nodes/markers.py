"""Small helpers for drawing in rviz."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from geometry_msgs.msg import Vector3
from std_msgs.msg import ColorRGBA, Header
from visualization_msgs.msg import Marker


def marker(name: str, shape: int, frame: str, size: float, colour: Sequence[int], **fields: Any) -> Marker:
    """`colour` is RGB from 0 to 255. The stamp stays zero, which rviz takes for the latest transform."""
    red, green, blue = (channel / 255 for channel in colour)
    return Marker(
        header=Header(frame_id=frame),
        ns=name,
        type=shape,
        scale=Vector3(x=size, y=size, z=size),
        color=ColorRGBA(r=red, g=green, b=blue, a=1.0),
        **fields,
    )
