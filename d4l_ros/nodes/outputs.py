"""What the `d4l` node publishes for planners and people. Pictures are made only while someone subscribes."""

from __future__ import annotations

import math
from collections import deque

import numpy as np
from geometry_msgs.msg import Point, TransformStamped
from nav_msgs.msg import OccupancyGrid
from sensor_msgs.msg import CompressedImage, Image
from visualization_msgs.msg import Marker, MarkerArray

from d4l_ros.messages.outputs import GRID_TOPICS
from d4l_ros.nodes.base import LATCHED, RobotNode
from d4l_ros.nodes.conversions import grid_message, image_message, jpeg_message, transform_message
from d4l_ros.nodes.markers import marker
from d4l_ros.report.overlay import GRIP_COLOUR, SLIP_COLOUR, draw_dictionary, draw_overlay, shrink
from d4l_ros.robot.robot import Robot
from d4l_ros.values import SECOND, Grid, Label, Odometry, Prediction

COMPRESSED_SIDE = 640  # pixels; a RealSense's default width, so that a finer camera takes no more of the Wi-Fi
TRAIL_LENGTH = 1000  # labels; with the step below, 150 m of driving in one marker message
TRAIL_STEP = 0.15  # m; under a wheel's diameter, and a robot that turns on the spot adds nothing


class OverlayOutputs:
    def __init__(self, node: RobotNode) -> None:
        self._raw = node.publisher(Image, 'slip/overlay', 1)
        self._compressed = node.publisher(CompressedImage, 'slip/overlay/compressed', 1)
        self._unsent: Prediction | None = None
        node.every(1 / node.parameters.node.compressed_overlay_rate, self._publish_compressed)

    def publish(self, prediction: Prediction) -> None:
        self._unsent = prediction
        if self._raw.get_subscription_count():
            image = prediction.image
            self._raw.publish(image_message(draw_overlay(prediction), image.stamp_ns, image.frame))

    def _publish_compressed(self) -> None:
        prediction, self._unsent = self._unsent, None
        if prediction and self._compressed.get_subscription_count():
            pixels = draw_overlay(shrink(prediction, COMPRESSED_SIDE))
            self._compressed.publish(jpeg_message(pixels, prediction.image.stamp_ns, prediction.image.frame))


class GridOutputs:
    """The maps at their rate, and Nav2's masks more rarely and only when they change."""

    def __init__(self, node: RobotNode, core: Robot) -> None:
        settings = node.parameters.node
        self._core = core
        self._publishers = {name: node.publisher(OccupancyGrid, topic, LATCHED) for name, topic in GRID_TOPICS.items()}
        self._site = node.publisher(TransformStamped, 'debug/site', LATCHED)
        self._masks: dict[str, Grid] = {}
        node.every(1 / settings.map_rate, self._publish_maps)
        node.every(1 / settings.mask_rate, self._publish_masks)

    def _publish_maps(self) -> None:
        if maps := self._core.maps():
            if (now := self._core.whereabouts()) and (pose := now.odometry_on_site):
                self._site.publish(transform_message(maps.slip.stamp_ns, now.site_frame, maps.slip.frame, pose))
            for name in ('slip', 'confidence', 'felt', 'traction'):
                self._publishers[name].publish(grid_message(getattr(maps, name)))

    def _publish_masks(self) -> None:
        if maps := self._core.maps():
            for name in ('cost', 'speed', 'advice'):
                grid, last = getattr(maps, name), self._masks.get(name)
                if last is None or not _same(grid, last):
                    self._masks[name] = grid
                    self._publishers[name].publish(grid_message(grid))


class DebugOutputs:
    """The robot's pose, its trail of labels and its dictionary, for the monitor."""

    def __init__(self, node: RobotNode, core: Robot) -> None:
        self._node = node
        self._core = core
        self._odometry: Odometry | None = None
        self._trail: deque[tuple[Label, Point]] = deque(maxlen=TRAIL_LENGTH)
        self._pose = node.publisher(TransformStamped, 'debug/pose', 1)
        self._labels = node.publisher(MarkerArray, 'debug/labels', 1)
        self._dictionary = node.publisher(CompressedImage, 'debug/dictionary/compressed', 1)
        node.every(0.1, self._publish_pose)
        node.every(1.0, self._publish_trail)
        node.every(2.0, self._publish_dictionary)

    def follow(self, odometry: Odometry) -> None:
        if math.isfinite(odometry.x + odometry.y + odometry.yaw):
            self._odometry = odometry

    def mark(self, label: Label) -> None:
        if self._trail:
            last, _ = self._trail[-1]
            if last.slip == label.slip and math.hypot(label.x - last.x, label.y - last.y) < TRAIL_STEP:
                return
        self._trail.append((label, Point(x=float(label.x), y=float(label.y), z=0.1)))

    def _publish_pose(self) -> None:
        if (at := self._odometry) and self._pose.get_subscription_count():
            self._pose.publish(transform_message(at.stamp_ns, at.frame, at.base_frame, (at.x, at.y, at.yaw)))

    def _publish_trail(self) -> None:
        if self._odometry and self._labels.get_subscription_count():
            now_ns, lifetime_ns = self._odometry.stamp_ns, self._node.parameters.map.lifetime * SECOND
            recent = [(label.slip, point) for label, point in self._trail if abs(now_ns - label.stamp_ns) < lifetime_ns]
            markers = []
            for name, wanted, colour in (('grip', False, GRIP_COLOUR), ('slip', True, SLIP_COLOUR)):
                points = [point for slip, point in recent if slip == wanted]
                action = Marker.ADD if points else Marker.DELETE  # rviz complains of an empty list
                frame = self._odometry.frame
                markers.append(marker(name, Marker.SPHERE_LIST, frame, 0.2, colour, points=points, action=action))
            self._labels.publish(MarkerArray(markers=markers))

    def _publish_dictionary(self) -> None:
        if self._dictionary.get_subscription_count():
            pixels = draw_dictionary(self._core.model.dictionary)
            self._dictionary.publish(jpeg_message(pixels, self._node.now_ns(), ''))


def _same(one: Grid, other: Grid) -> bool:
    return (one.frame, one.origin) == (other.frame, other.origin) and np.array_equal(one.cells, other.cells)
