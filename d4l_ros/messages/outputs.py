"""A robot's outputs as the nested fields of `compose`."""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence

from d4l_ros.messages.compose import Fields, time_fields
from d4l_ros.values import Grid, Label

# By field of `Maps`.
GRID_TOPICS = {
    'slip': 'slip/map',
    'confidence': 'slip/confidence',
    'cost': 'slip/cost_mask',
    'speed': 'slip/speed_mask',
    'felt': 'slip/felt',
    'traction': 'slip/traction',
    'advice': 'slip/advice_mask',
}
# The monitor shows the team's highest value in each cell, which for the other grids would mean nothing.
WATCHED_TOPICS = {name: topic for name, topic in GRID_TOPICS.items() if name not in ('traction', 'advice')}

_SPHERE_LIST = 7  # of visualization_msgs/Marker
_UNTURNED = {'w': 1.0}


def grid_fields(grid: Grid) -> Fields:
    """Of a `nav_msgs/OccupancyGrid`."""
    (x, y), (height, width), stamp = grid.origin, grid.cells.shape, time_fields(grid.stamp_ns)
    origin = {'position': {'x': x, 'y': y}, 'orientation': _UNTURNED}
    return {
        'header': {'stamp': stamp, 'frame_id': grid.frame},
        'info': {
            'map_load_time': stamp,
            'resolution': grid.resolution,
            'width': width,
            'height': height,
            'origin': origin,
        },
        'data': grid.cells.ravel(),
    }


def trail_fields(labels: Collection[Label], frame: str, colours: Mapping[bool, Sequence[int]]) -> Fields:
    """Of a `visualization_msgs/MarkerArray`. `colours` are RGB from 0 to 255, by whether a label is slip."""
    markers = [
        {
            'header': {'frame_id': frame},
            'ns': 'slip' if slip else 'grip',
            'type': _SPHERE_LIST,
            'frame_locked': True,
            'pose': {'orientation': _UNTURNED},
            'scale': dict.fromkeys('xyz', 0.2),
            'color': {'a': 1.0, **{name: level / 255 for name, level in zip('rgb', colour, strict=True)}},
            'points': [{'x': label.x, 'y': label.y, 'z': 0.1} for label in labels if label.slip == slip],
        }
        for slip, colour in colours.items()
    ]
    return {'markers': [marker for marker in markers if marker['points']]}
