"""What the monitor draws over the team's map. Sizes follow the viewport, and so stay the same on the screen."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from geometry_msgs.msg import Point, Vector3
from visualization_msgs.msg import Marker

from d4l_ros.nodes.diagnostics import SILENCE
from d4l_ros.nodes.markers import marker
from d4l_ros.nodes.watched_robot import WatchedRobot
from d4l_ros.report.mosaic import HEARD_COLOUR, LOST_COLOUR, TRAIL_COLOURS, WHITE, Colour
from d4l_ros.report.team_frame import FRAME
from d4l_ros.report.viewport import Viewport

GREY = (64, 64, 64)
HUSKY_LENGTH = 1.0  # m
# In lines of text. The heights only say what covers what.
TRAIL_WIDTH, ARROW_LENGTH = 0.45, 1.6
LINE_HEIGHT, ARROW_HEIGHT, TEXT_HEIGHT = 0.05, 0.3, 0.6


def team_markers(robots: Sequence[WatchedRobot], view: Viewport) -> list[Marker]:
    return [*_arrows(robots, view), *_captions(robots, view), *_links(robots, view), *_scale(view), _note(robots, view)]


def restyled_trail(trail: Marker, view: Viewport) -> Marker:
    """One of a robot's `debug/labels`, made to stand out."""
    width, colour = max(trail.scale.x, TRAIL_WIDTH * view.line), TRAIL_COLOURS.get(trail.ns, WHITE)
    return marker(trail.ns, trail.type, trail.header.frame_id, width, colour, points=trail.points, action=trail.action)


def _arrows(robots: Sequence[WatchedRobot], view: Viewport) -> Iterator[Marker]:
    length = max(HUSKY_LENGTH, ARROW_LENGTH * view.line)
    for index, robot in enumerate(robots):
        ends = robot.pose.to_world(np.array([[-0.5, 0], [0.5, 0]]) * length)
        arrow = marker('robots', Marker.ARROW, FRAME, length, GREY if robot.silent else WHITE, id=index)
        arrow.scale = Vector3(x=0.25 * length, y=0.7 * length, z=0.6 * length)  # shaft's width, head's width and length
        arrow.points = _points(ends, ARROW_HEIGHT * view.line)
        yield arrow


def _captions(robots: Sequence[WatchedRobot], view: Viewport) -> Iterator[Marker]:
    spots, texts = np.array([robot.pose[:2] for robot in robots]), [robot.caption() for robot in robots]
    leaders: list[Any] = []
    for index, (spot, text, place) in enumerate(zip(spots, texts, view.place_captions(spots, texts), strict=True)):
        yield _text('captions', text if place else '', place or spot, view, id=index)
        if place:
            leaders += spot, (place[0], place[1] - np.sign(place[1] - spot[1]) * view.line / 2)
    yield _lines('leaders', leaders, 0.06, WHITE, view)


def _links(robots: Sequence[WatchedRobot], view: Viewport) -> Iterator[Marker]:
    """Each robot draws its half of a link."""
    spots = {robot.own_name: np.array(robot.pose[:2]) for robot in robots}
    heard: list[Any] = []
    lost: list[Any] = []
    unknown: list[Any] = []
    for robot in robots:
        for neighbour in robot.status.neighbours if robot.status else ():
            if neighbour.name in spots:
                here, there = spots[robot.own_name], spots[neighbour.name]
                halves = unknown if robot.silent else heard if neighbour.silent_s < SILENCE else lost
                halves += here, (here + there) / 2
    yield _lines('hears a neighbour', heard, 0.06, HEARD_COLOUR, view)
    yield _lines('lost a neighbour', lost, 0.2, LOST_COLOUR, view)
    yield _lines('is not heard', unknown, 0.06, GREY, view)


def _scale(view: Viewport) -> Iterator[Marker]:
    left, bottom = np.array([view.x, view.y]) - view.side / 2 + view.line
    length = view.scale_length
    yield _lines('scale', [(left, bottom), (left + length, bottom)], 0.15, WHITE, view)
    yield _text('scale', f'{length:g} m', (left + length / 2, bottom + 0.8 * view.line), view, id=1)


def _note(robots: Sequence[WatchedRobot], view: Viewport) -> Marker:
    guessed = sum(not robot.placed for robot in robots) if len(robots) > 1 else 0
    text = f'{guessed} of {len(robots)} have a made-up place: no start pose or shared position' if guessed else ''
    return _text('note', text, (view.x, view.y + view.side / 2 - view.line), view)


def _text(name: str, text: str, middle: Any, view: Viewport, **fields: Any) -> Marker:
    action = Marker.ADD if text else Marker.DELETE
    label = marker(name, Marker.TEXT_VIEW_FACING, FRAME, view.line, WHITE, text=text, action=action, **fields)
    label.scale.x = 0.3 * view.line  # which rviz takes for the width of a space
    (label.pose.position,) = _points([middle], TEXT_HEIGHT * view.line)
    return label


def _lines(name: str, ends: Any, width: float, colour: Colour, view: Viewport) -> Marker:
    """`ends` come in pairs, and `width` is in lines of text."""
    action = Marker.ADD if ends else Marker.DELETE  # rviz complains of an empty list
    points = _points(ends, LINE_HEIGHT * view.line)
    return marker(name, Marker.LINE_LIST, FRAME, width * view.line, colour, points=points, action=action)


def _points(spots: Any, height: float) -> list[Point]:
    return [Point(x=float(x), y=float(y), z=height) for x, y in spots]
