"""Gathers a team into one view for rviz, under /monitor.

Every Husky calls its frames `odom` and `base_link`. This node prefixes them with the robot's name and hangs them from
one frame, `team`, by their shared positions or else their start poses. It works on its own clock, since the
robots' need not agree.
"""

from __future__ import annotations

import functools
import math
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
from builtin_interfaces.msg import Time
from geometry_msgs.msg import Point, TransformStamped
from nav_msgs.msg import OccupancyGrid
from tf2_msgs.msg import TFMessage
from visualization_msgs.msg import Marker, MarkerArray

from d4l_ros.files.team_file import load_team
from d4l_ros.nodes.base import LATCHED, TickingNode, run
from d4l_ros.nodes.conversions import GRID_TOPICS, grid_message, msg, stamp_ns_of, to_grid, transform_message
from d4l_ros.nodes.diagnostics import SILENCE
from d4l_ros.nodes.markers import marker
from d4l_ros.report.atlas import joined, updated
from d4l_ros.report.rviz import SPACING
from d4l_ros.sensing.geodesy import is_utm
from d4l_ros.sensing.pose import Pose
from d4l_ros.values import Grid

FRAME = 'team'
MAP_PERIOD = 2.0  # s
WHITE, GREY, GREEN, RED = (255, 255, 255), (130, 130, 130), (60, 200, 90), (230, 40, 40)


class SharedFrame:
    """The first site frame that any robot names becomes the team's."""

    def __init__(self) -> None:
        self._name, self._origin = '', (0.0, 0.0)

    def pose(self, site: TransformStamped) -> Pose | None:
        x, y, yaw = _pose_of(site)
        if not math.isfinite(x + y + yaw):
            return None
        if not self._name:
            self._name = site.header.frame_id
            if is_utm(self._name):  # rviz draws in single precision
                self._origin = round(x), round(y)
        return Pose(x - self._origin[0], y - self._origin[1], yaw) if site.header.frame_id == self._name else None


class WatchedRobot:
    """Relays one robot's maps and markers, and remembers where it is and what it last said."""

    def __init__(self, node: TickingNode, namespace: str, start: Pose, shared: SharedFrame) -> None:
        self.name = namespace or 'robot'
        self.status: Any = None
        self.kept: Grid | None = None  # all that it has published, in the team's frame
        self._odometry = start  # that frame's pose in the team's
        self._shared = shared
        self._site_ns: int | None = None  # when it last told where on the site it is
        self._window: Grid | None = None  # its latest slip map, until that is kept
        self._pose: TransformStamped | None = None
        self._heard = -math.inf
        prefix = f'/{namespace}' if namespace else ''
        node.listen(TransformStamped, f'{prefix}/debug/pose', self._on_pose, 1)
        node.listen(TransformStamped, f'{prefix}/debug/site', self._on_site, LATCHED)
        node.listen(msg.SlipStatus, f'{prefix}/slip/status', self._on_status, 1)
        relayed = [(OccupancyGrid, topic, LATCHED) for topic in GRID_TOPICS.values()]
        relayed += [(MarkerArray, topic, 1) for topic in ('debug/labels', 'debug/anomalies')]
        for message_type, topic, qos in relayed:
            publisher = node.publisher(message_type, f'/monitor{prefix}/{topic}', qos)
            node.listen(
                message_type, f'{prefix}/{topic}', functools.partial(self._relay, topic, publisher.publish), qos
            )

    @property
    def silent(self) -> bool:
        return time.monotonic() - self._heard > SILENCE

    def point(self, ahead: float = 0.0, height: float = 0.3) -> Point:
        """A point ahead of the robot, in the team's frame."""
        local = [0.0, 0.0]
        if self._pose:
            local = _pose_of(self._pose).to_world(np.array([ahead, 0])).tolist()
        x, y = self._odometry.to_world(np.array(local)).tolist()
        return Point(x=x, y=y, z=height)

    def transforms(self, now_ns: int) -> list[TransformStamped]:
        if not self._pose:
            return []
        odometry, base = self._frame(self._pose.header.frame_id), self._frame(self._pose.child_frame_id)
        moving = transform_message(now_ns, odometry, base, Pose(0, 0, 0))
        moving.transform = self._pose.transform
        return [transform_message(now_ns, FRAME, odometry, self._odometry), moving]

    def caption(self) -> str:
        if self.silent:
            return f'{self.name}\nnot heard'
        status = self.status
        accuracy = 'no score yet' if math.isnan(status.accuracy) else f'accuracy {status.accuracy:.2f}'
        paused = '\npaused' if status.paused else ''
        return f'{self.name}\n{accuracy}\n{status.slip_labels} slip, {status.grip_labels} grip{paused}'

    def keep_map(self) -> None:
        # The odometry's frame turns as the robot skids, so a window needs the pose of its own moment.
        if (window := self._window) and self._site_ns in (None, window.stamp_ns):
            self.kept = updated(self.kept, window, self._odometry, FRAME, whole=self._site_ns is not None)
            self._window = None

    def _on_site(self, site: TransformStamped) -> None:
        if pose := self._shared.pose(site):
            self.kept = None if self._site_ns is None else self.kept
            self._odometry, self._site_ns = pose, stamp_ns_of(site)

    def _on_pose(self, pose: TransformStamped) -> None:
        self._pose = pose

    def _on_status(self, status: Any) -> None:
        self.status, self._heard = status, time.monotonic()

    def _relay(self, topic: str, publish: Callable[[Any], None], message: Any) -> None:
        if topic == GRID_TOPICS['slip']:
            self._window = to_grid(message)
        for part in message.markers if isinstance(message, MarkerArray) else [message]:
            part.header.frame_id = self._frame(part.header.frame_id)
            part.header.stamp = Time()
        publish(message)

    def _frame(self, frame: str) -> str:
        return f'{self.name}/{frame.lstrip("/")}'


class MonitorNode(TickingNode):
    def __init__(self, **options: Any) -> None:
        super().__init__('monitor', **options)
        namespaces = self.declare_parameter('robots', ['']).value
        team_file = self.declare_parameter('team_file', '').value
        members = load_team(Path(team_file)).members if team_file else ()
        starts = {member.name: member.start_pose for member in members if member.start_pose}
        free_x = max((x + SPACING for x, _, _ in starts.values()), default=0.0)
        unplaced = [namespace for namespace in namespaces if namespace not in starts]
        starts.update({namespace: (free_x + SPACING * place, 0.0, 0.0) for place, namespace in enumerate(unplaced)})
        shared = SharedFrame()
        self._robots = [WatchedRobot(self, namespace, Pose(*starts[namespace]), shared) for namespace in namespaces]
        self._tf = self.publisher(TFMessage, '/monitor/tf', 100)
        self._team = self.publisher(MarkerArray, '/monitor/team', 1)
        self._map = self.publisher(OccupancyGrid, '/monitor/map', LATCHED)
        self.every(0.1, self._publish)
        self.every(MAP_PERIOD, self._publish_map)

    def _publish_map(self) -> None:
        for robot in self._robots:
            robot.keep_map()
        if kept := [(robot.kept, Pose()) for robot in self._robots if robot.kept]:
            self._map.publish(grid_message(joined(kept, FRAME)))

    def _publish(self) -> None:
        now_ns = self.now_ns()
        # The first makes `team` exist before any robot is heard.
        transforms = [transform_message(now_ns, FRAME, 'origin', Pose(0, 0, 0))]
        transforms += [transform for robot in self._robots for transform in robot.transforms(now_ns)]
        self._tf.publish(TFMessage(transforms=transforms))
        self._team.publish(MarkerArray(markers=[*self._robot_markers(), *self._link_markers()]))

    def _robot_markers(self) -> list[Marker]:
        markers: list[Marker] = []
        for index, robot in enumerate(self._robots):
            colour = GREY if robot.silent else WHITE
            arrow = marker('robots', Marker.ARROW, FRAME, 0.5, colour, id=index)
            arrow.points = [robot.point(-0.5), robot.point(0.5)]
            caption = marker('captions', Marker.TEXT_VIEW_FACING, FRAME, 1.0, colour, id=index, text=robot.caption())
            caption.pose.position = robot.point(height=1.0)
            caption.pose.position.y += 3.0
            markers += arrow, caption
        return markers

    def _link_markers(self) -> list[Marker]:
        """Each robot draws its half of a link: green while it hears that neighbour."""
        by_name = {robot.status.robot if robot.status else robot.name: robot for robot in self._robots}
        markers = []
        for name, robot in by_name.items():
            for neighbour in robot.status.neighbours if robot.status else ():
                if neighbour.name in by_name:
                    here, there = robot.point(), by_name[neighbour.name].point()
                    middle = Point(x=(here.x + there.x) / 2, y=(here.y + there.y) / 2, z=here.z)
                    colour = GREY if robot.silent else GREEN if neighbour.silent_s < SILENCE else RED
                    link = f'{name} hears {neighbour.name}'
                    markers.append(marker(link, Marker.LINE_LIST, FRAME, 0.1, colour, points=[here, middle]))
        return markers


def _pose_of(message: TransformStamped) -> Pose:
    position, rotation = message.transform.translation, message.transform.rotation
    return Pose(position.x, position.y, 2 * math.atan2(rotation.z, rotation.w))


def main() -> int:
    return run(MonitorNode)
