"""Gathers a team into one view for rviz, under /monitor.

Every Husky calls its frames `odom` and `base_link`. This node prefixes them with the robot's name and hangs them from
one frame, `team`, by their shared positions or else their start poses. It works on its own clock, since the
robots' need not agree.
"""

from __future__ import annotations

import dataclasses
import time
from pathlib import Path
from typing import Any

import numpy as np
from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus
from nav_msgs.msg import OccupancyGrid
from sensor_msgs.msg import Image
from tf2_msgs.msg import TFMessage
from visualization_msgs.msg import MarkerArray

from d4l_ros.files.team_file import load_team
from d4l_ros.mapping.masks import UNKNOWN
from d4l_ros.messages.outputs import WATCHED_TOPICS
from d4l_ros.nodes.base import LATCHED, TickingNode, run
from d4l_ros.nodes.conversions import grid_message, image_message, transform_message
from d4l_ros.nodes.team_markers import restyled_trail, team_markers
from d4l_ros.nodes.watched_robot import WatchedRobot
from d4l_ros.report.atlas import joined
from d4l_ros.report.mosaic import draw_mosaic, page_of
from d4l_ros.report.team_frame import FRAME, TeamFrame
from d4l_ros.report.viewport import Viewport
from d4l_ros.sensing.pose import Pose
from d4l_ros.values import Array, Grid

VIEW_FRAME = 'view'  # rviz's camera follows it
POSE_PERIOD, MOSAIC_PERIOD = 0.1, 0.5  # s, at which the robots send poses and overlays
MAP_PERIOD = 2.0  # s; joining maps is the monitor's dearest job
PAGE_PERIOD = 5.0  # s, to read a page of the mosaic
DEPTH = 100  # of the topics that carry a message from each robot
# rviz's costmap colours run from blue to red between these. It hides 0, and draws 99 cyan and 100 magenta.
LOWEST, HIGHEST = 1, 98
GROWTH = 128  # cells; rviz rebuilds a map, and logs that, whenever its size changes


class MonitorNode(TickingNode):
    def __init__(self, **options: Any) -> None:
        super().__init__('monitor', **options)
        namespaces = self.declare_parameter('robots', ['']).value
        team_file = self.declare_parameter('team_file', '').value
        members = load_team(Path(team_file)).members if team_file else ()
        self._frame = TeamFrame(namespaces, {each.name: each.start_pose for each in members if each.start_pose})
        self._robots = [WatchedRobot(self, namespace, self._frame, self._show) for namespace in namespaces]
        self._view = Viewport.around(self._whereabouts())
        self._tf = self.publisher(TFMessage, '/monitor/tf', DEPTH)
        self._team = self.publisher(MarkerArray, '/monitor/team', 1)
        self._mosaic = self.publisher(Image, '/monitor/mosaic', 1)
        self._markers = {
            kind: self.publisher(MarkerArray, f'/monitor/{kind}', DEPTH) for kind in ('labels', 'anomalies')
        }
        self._maps = {
            layer: self.publisher(OccupancyGrid, f'/monitor/{topic.removeprefix("slip/")}', LATCHED)
            for layer, topic in WATCHED_TOPICS.items()
        }
        self.listen(DiagnosticArray, '/diagnostics', self._on_diagnostics, DEPTH)
        self.every(POSE_PERIOD, self._publish_poses)
        self.every(MOSAIC_PERIOD, self._publish_mosaic)
        self.every(MAP_PERIOD, self._publish_maps)

    def _whereabouts(self) -> Array:
        """The points (n, 2) to keep in view."""
        return np.vstack([points for robot in self._robots for points in (robot.pose[:2], robot.trail)])

    def _publish_poses(self) -> None:
        now_ns = self.now_ns()
        view = self._view = self._view.towards(Viewport.around(self._whereabouts()))
        camera = transform_message(now_ns, FRAME, VIEW_FRAME, Pose(view.x, view.y))
        camera.transform.translation.z = view.frame_height
        transforms = [transform for robot in self._robots for transform in robot.transforms(now_ns)]
        self._tf.publish(TFMessage(transforms=[camera, *transforms]))
        self._team.publish(MarkerArray(markers=team_markers(self._robots, view)))

    def _publish_mosaic(self) -> None:
        if self._mosaic.get_subscription_count():
            count = len(self._robots)
            page = page_of(count, int(time.monotonic() / PAGE_PERIOD))
            footnote = f'Robots {page[0] + 1} to {page[-1] + 1} of {count}' if len(page) < count else ''
            pixels = draw_mosaic([self._robots[index].tile() for index in page], footnote)
            self._mosaic.publish(image_message(pixels, self.now_ns(), FRAME))

    def _publish_maps(self) -> None:
        for robot in self._robots:
            robot.keep_map()
        # On a map of a real site, ground at a made-up place would pass for the ground that is there.
        robots = [robot for robot in self._robots if robot.placed or not self._frame.site]
        for layer, publisher in self._maps.items():
            parts = []
            if layer == 'slip':
                parts = [(robot.kept, Pose()) for robot in robots if robot.kept]
            elif publisher.get_subscription_count():
                parts = [(robot.grids[layer], robot.odometry) for robot in robots if layer in robot.grids]
            if parts:
                publisher.publish(grid_message(_drawable(joined(parts, FRAME))))

    def _show(self, kind: str, robot: WatchedRobot, array: MarkerArray) -> None:
        """All robots' markers of a kind share a topic, so that rviz needs no display for each robot."""
        markers = [restyled_trail(each, self._view) for each in array.markers] if kind == 'labels' else array.markers
        for marker in markers:
            marker.ns = f'{robot.name}/{marker.ns}'
        self._markers[kind].publish(MarkerArray(markers=markers))

    def _on_diagnostics(self, array: DiagnosticArray) -> None:
        for robot in self._robots:
            if rows := [row for row in array.status if row.name.startswith(f'{robot.own_name}/d4l:')]:
                worst = max(rows, key=lambda row: row.level)
                robot.warning = '' if worst.level == DiagnosticStatus.OK else worst.message


def _drawable(grid: Grid) -> Grid:
    cells = np.where(grid.cells < 0, grid.cells, grid.cells.clip(LOWEST, HIGHEST))
    # With an unknown border, as rviz lets each edge of a map bleed into the opposite one.
    cells = np.pad(cells, [(1, 1 + -(size + 2) % GROWTH) for size in cells.shape], constant_values=UNKNOWN)
    x, y = grid.origin
    return dataclasses.replace(grid, origin=(x - grid.resolution, y - grid.resolution), cells=cells)


def main() -> int:
    return run(MonitorNode)
