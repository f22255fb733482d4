"""Writes what the nodes would have published in a replay as a ROS 2 bag, for Foxglove and `ros2 bag play`."""

from __future__ import annotations

import dataclasses
import math
import re
from collections import deque

from d4l_ros.bags.writer import BagWriter
from d4l_ros.messages.compose import TOPICS, Fields, Topic, compose
from d4l_ros.messages.outputs import GRID_TOPICS, grid_fields, trail_fields
from d4l_ros.offline.replay import Replay
from d4l_ros.report.overlay import GRIP_COLOUR, SLIP_COLOUR, draw_overlay, shrink
from d4l_ros.report.team_frame import FRAME, TeamFrame
from d4l_ros.sensing.frames import plain
from d4l_ros.sensing.pose import Pose
from d4l_ros.values import SECOND, Grid, Image, Label, LabelledPatches, Maps, Prediction, Transform

TRANSFORM_PERIOD_NS = SECOND // 10
MAX_SIDE = 640  # pixels of an overlay, as the node's
TRAIL_LENGTH = 1000  # labels, likewise

_TF = Topic('/tf', TOPICS[Transform].type)
_TF_STATIC = Topic('/tf_static', TOPICS[Transform].type, latched=True)


class OutputBag:
    """Robots share their frames' names but not their clocks. Each frame therefore gets its robot's name in front, and
    all is stamped with the replay's time, counted from the start of the earliest recording.
    """

    def __init__(self, writer: BagWriter, replay: Replay) -> None:
        self._writer, self._replay = writer, replay
        self._start_ns = min(robot.recording.start_ns for robot in replay.robots.values())
        self._namespaces = _namespaces(list(replay.robots))
        starts = {member.name: member.start_pose for member in replay.team.members if member.start_pose}
        self._team = TeamFrame(list(replay.robots), starts)
        self._trails: dict[str, deque[Label]] = {name: deque(maxlen=TRAIL_LENGTH) for name in replay.robots}
        self._mounts: list[Transform] = []

    def add(self, name: str, output: object) -> None:
        if isinstance(output, Prediction):
            now_ns, frame = self._now_ns, self._frame(name, output.image.frame)
            ((topic, _, fields),) = compose([Image(now_ns, now_ns, frame, draw_overlay(shrink(output, MAX_SIDE)))])
            self._write(name, 'slip/overlay/compressed', topic.type, fields)
        elif isinstance(output, LabelledPatches):
            self._trails[name].append(output.label)
        elif isinstance(output, Maps):
            for field, topic_name in GRID_TOPICS.items():
                grid: Grid = getattr(output, field)
                grid = dataclasses.replace(grid, stamp_ns=self._now_ns, frame=self._frame(name, grid.frame))
                self._write(name, topic_name, 'nav_msgs/msg/OccupancyGrid', grid_fields(grid), latched=True)

    def tick(self) -> None:
        """Call after each of the replay's."""
        elapsed_ns = self._replay.elapsed_ns
        if elapsed_ns % TRANSFORM_PERIOD_NS:
            return
        self._write_mounts()
        for name, robot in self._replay.robots.items():
            if not (now := robot.core.whereabouts()) or not now.pose:
                continue
            odometry, base = self._frame(name, now.frame), self._frame(name, now.base_frame)
            on_site = now.odometry_on_site and self._team.from_site(now.site_frame, now.odometry_on_site)
            start = self._transform(FRAME, odometry, on_site or self._team.starts[name])
            self._write_transforms(_TF, [start, self._transform(odometry, base, now.pose)])
            if elapsed_ns % SECOND == 0 and self._trails[name]:
                fields = trail_fields(self._trails[name], odometry, {False: GRIP_COLOUR, True: SLIP_COLOUR})
                self._write(name, 'debug/labels', 'visualization_msgs/msg/MarkerArray', fields)

    @property
    def _now_ns(self) -> int:
        return self._start_ns + self._replay.elapsed_ns

    def _write_mounts(self) -> None:
        """All in one message, since a latched topic keeps only its last."""
        mounts = [
            Transform(0, 0, self._frame(name, one.parent), self._frame(name, one.child), one.translation, one.rotation)
            for name, robot in self._replay.robots.items()
            for one in robot.mounts.values()
        ]
        if mounts != self._mounts:
            self._mounts = mounts
            self._write_transforms(_TF_STATIC, mounts)

    def _write_transforms(self, topic: Topic, transforms: list[Transform]) -> None:
        ((_, _, fields),) = compose(transforms)
        self._writer.write_fields(topic, self._now_ns, fields)

    def _transform(self, parent: str, child: str, pose: Pose) -> Transform:
        rotation = 0.0, 0.0, math.sin(pose.yaw / 2), math.cos(pose.yaw / 2)
        return Transform(self._now_ns, self._now_ns, parent, child, (pose.x, pose.y, 0.0), rotation)

    def _frame(self, name: str, frame: str) -> str:
        prefix = f'{self._namespaces[name]}/'
        return prefix + plain(frame).removeprefix(prefix)

    def _write(self, name: str, topic: str, kind: str, fields: Fields, *, latched: bool = False) -> None:
        self._writer.write_fields(Topic(f'/{self._namespaces[name]}/{topic}', kind, latched), self._now_ns, fields)


def _namespaces(names: list[str]) -> dict[str, str]:
    """A robot that is named after its bag may have a name that ROS refuses."""
    valid = re.compile(r'[A-Za-z][A-Za-z0-9_]*')
    return {name: name if valid.fullmatch(name) else f'unnamed_{number}' for number, name in enumerate(names, 1)}
