"""What the monitor knows of one robot."""

from __future__ import annotations

import contextlib
import functools
import math
import time
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from builtin_interfaces.msg import Time
from geometry_msgs.msg import TransformStamped
from nav_msgs.msg import OccupancyGrid
from sensor_msgs.msg import CompressedImage
from visualization_msgs.msg import MarkerArray

from d4l_ros.errors import InputError
from d4l_ros.messages.images import decode_compressed
from d4l_ros.messages.outputs import WATCHED_TOPICS
from d4l_ros.nodes.base import LATCHED, TickingNode
from d4l_ros.nodes.conversions import msg, stamp_ns_of, to_grid, transform_message
from d4l_ros.nodes.diagnostics import SILENCE
from d4l_ros.report.atlas import updated
from d4l_ros.report.mosaic import Tile
from d4l_ros.report.team_frame import FRAME, TeamFrame
from d4l_ros.sensing.pose import Pose
from d4l_ros.values import Array, Grid

STALE_IMAGE = 3.0  # s, as for the speed mask; by default that is six overlays


class WatchedRobot:
    """Relays one robot's maps and markers, and remembers where it is and what it last said.

    `show` is handed each of its marker arrays, after the topic's last word and the robot itself.
    """

    def __init__(
        self, node: TickingNode, namespace: str, team: TeamFrame, show: Callable[[str, WatchedRobot, Any], None]
    ) -> None:
        self.name = namespace or 'robot'
        self.status: Any = None
        self.warning = ''  # its learner's worst finding
        self.kept: Grid | None = None  # all the slip that it has published, in the team's frame
        self.grids: dict[str, Grid] = {}  # the latest, by field of `Maps`, in its odometry frame
        self.odometry = team.starts[namespace]  # that frame's pose in the team's
        self._has_start = namespace not in team.guessed
        self._team, self._show = team, show
        self._site_ns: int | None = None  # when it last told where on the site it is
        self._kept_window: Grid | None = None
        self._trail = np.empty((0, 2))
        self._pose: TransformStamped | None = None
        self._overlay: CompressedImage | None = None
        self._heard = self._seen = -math.inf
        prefix = f'/{namespace}' if namespace else ''
        node.listen(TransformStamped, f'{prefix}/debug/pose', self._on_pose, 1)
        node.listen(TransformStamped, f'{prefix}/debug/site', self._on_site, LATCHED)
        node.listen(msg.SlipStatus, f'{prefix}/slip/status', self._on_status, 1)
        node.listen(CompressedImage, f'{prefix}/slip/overlay/compressed', self._on_overlay, 1)

        def relay(message_type: Any, topic: str, qos: Any, receive: Callable[..., None], name: str) -> None:
            publisher = node.publisher(message_type, f'/monitor{prefix}/{topic}', qos)
            node.listen(message_type, f'{prefix}/{topic}', functools.partial(receive, name, publisher), qos)

        for layer, topic in WATCHED_TOPICS.items():
            relay(OccupancyGrid, topic, LATCHED, self._on_grid, layer)
        for kind in ('labels', 'anomalies'):
            relay(MarkerArray, f'debug/{kind}', 1, self._on_markers, kind)

    @property
    def own_name(self) -> str:
        """As its teammates and its diagnostics call it, which need not be its namespace."""
        return self.status.robot if self.status else self.name

    @property
    def silent(self) -> bool:
        return time.monotonic() - self._heard > SILENCE

    @property
    def placed(self) -> bool:
        """False while its place among the others is made up."""
        return self._has_start or self._site_ns is not None

    @property
    def pose(self) -> Pose:
        """In the team's frame."""
        return self.odometry.then(_pose_of(self._pose)) if self._pose else self.odometry

    @property
    def trail(self) -> Array:
        """Its recent labels (n, 2), in the team's frame."""
        return self.odometry.to_world(self._trail)

    def caption(self) -> str:
        return self.name + (' (not heard)' if self.silent else ' (paused)' if self.status.paused else '')

    def tile(self) -> Tile:
        overlay, blind_s = None, time.monotonic() - self._seen
        if self._overlay:
            with contextlib.suppress(InputError):  # a damaged image is no image
                overlay = decode_compressed(self._overlay)
        if self.silent:
            state = f'Not heard for {time.monotonic() - self._heard:.0f} s' if self.status else 'Not heard yet'
            return Tile(self.name, state, overlay, stale=True)
        if overlay is None or blind_s > STALE_IMAGE:
            state = 'No image' if overlay is None else f'No image for {blind_s:.0f} s'
            return Tile(self.name, state, overlay, stale=True, warning=self.warning)
        return Tile(self.name, _progress(self.status), overlay, warning=self.warning)

    def transforms(self, now_ns: int) -> Sequence[TransformStamped]:
        if not self._pose:
            return []
        odometry, base = self._frame(self._pose.header.frame_id), self._frame(self._pose.child_frame_id)
        moving = transform_message(now_ns, odometry, base, Pose())
        moving.transform = self._pose.transform
        return [transform_message(now_ns, FRAME, odometry, self.odometry), moving]

    def keep_map(self) -> None:
        window = self.grids.get('slip')
        # The odometry's frame turns as the robot skids, so a window needs the pose of its own moment.
        if window and window is not self._kept_window and self._site_ns in (None, window.stamp_ns):
            self.kept = updated(self.kept, window, self.odometry, FRAME, whole=self._site_ns is not None)
            self._kept_window = window

    def _on_site(self, site: TransformStamped) -> None:
        if pose := self._team.from_site(site.header.frame_id, _pose_of(site)):
            if self._site_ns is None:  # what it kept so far lies at its start pose
                self.kept = self._kept_window = None
            self.odometry, self._site_ns = pose, stamp_ns_of(site)

    def _on_pose(self, pose: TransformStamped) -> None:
        if math.isfinite(sum(_pose_of(pose))):
            self._pose = pose

    def _on_status(self, status: Any) -> None:
        self.status, self._heard = status, time.monotonic()

    def _on_overlay(self, overlay: CompressedImage) -> None:
        self._overlay, self._seen = overlay, time.monotonic()

    def _on_grid(self, layer: str, relay: Any, grid: OccupancyGrid) -> None:
        self.grids[layer] = to_grid(grid)
        self._adopt(grid)
        relay.publish(grid)

    def _on_markers(self, kind: str, relay: Any, array: MarkerArray) -> None:
        for marker in array.markers:
            self._adopt(marker)
        relay.publish(array)
        if kind == 'labels':
            spots = np.reshape([(point.x, point.y) for marker in array.markers for point in marker.points], (-1, 2))
            self._trail = spots[np.isfinite(spots).all(axis=1)]
        self._show(kind, self, array)

    def _adopt(self, message: Any) -> None:
        """Move it to the monitor's frames and clock."""
        message.header.frame_id = self._frame(message.header.frame_id)
        message.header.stamp = Time()

    def _frame(self, frame: str) -> str:
        return f'{self.name}/{frame.lstrip("/")}'


def _progress(status: Any) -> str:
    if status.paused:
        stage = 'Paused'
    elif not status.knows_both_classes:
        stage = 'Needs slip and grip'
    else:
        stage = 'No score yet' if math.isnan(status.accuracy) else f'Accuracy {status.accuracy:.2f}'
    return f'{stage}; {status.slip_labels} slip, {status.grip_labels} grip'


def _pose_of(message: TransformStamped) -> Pose:
    position, rotation = message.transform.translation, message.transform.rotation
    return Pose(position.x, position.y, 2 * math.atan2(rotation.z, rotation.w))
