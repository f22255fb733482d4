"""The UTM zones, which are the site's frame for a robot with GPS. Their names are such as `utm_32N`."""

from __future__ import annotations

import functools
import re
from collections.abc import Iterable
from typing import Any

import numpy as np

from d4l_ros.values import Array

_NAME = re.compile(r'utm_([1-9]|[1-5][0-9]|60)([NS])')


def is_utm(frame: str) -> bool:
    return _NAME.fullmatch(frame) is not None


def utm_frame(longitude: float, latitude: float, in_use: Iterable[str] = ()) -> str:
    """The zone of that place, or else one beside it that is in use, since a site may lie across a border."""
    zone = int((longitude + 180) // 6) % 60 + 1
    for frame in in_use:
        if (match := _NAME.fullmatch(frame)) and (int(match[1]) - zone) % 60 in (59, 0, 1):
            return frame
    return f'utm_{zone}{"S" if latitude < 0 else "N"}'


def to_metres(frame: str, degrees: Array) -> Array:
    """Longitudes and latitudes (n, 2) as eastings and northings, which are infinite far outside the zone."""
    return np.column_stack(_projection(frame)(*degrees.T.tolist()))


def to_degrees(frame: str, metres: Array) -> Array:
    return np.column_stack(_projection(frame)(*metres.T.tolist(), inverse=True))


def epsg_code(frame: str) -> int:
    zone, hemisphere = int(frame[4:-1]), frame[-1]
    return (32600 if hemisphere == 'N' else 32700) + zone


@functools.cache
def _projection(frame: str) -> Any:
    from pyproj import Proj  # most robots have no GPS

    return Proj(f'EPSG:{epsg_code(frame)}')
