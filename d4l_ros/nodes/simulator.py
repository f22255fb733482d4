"""The `simulator` node: a whole simulated team, each robot under its own namespace."""

from __future__ import annotations

import math
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from geometry_msgs.msg import Twist, TwistStamped
from nav_msgs.msg import OccupancyGrid
from rcl_interfaces.msg import ParameterDescriptor
from rosgraph_msgs.msg import Clock
from tf2_msgs.msg import TFMessage

from d4l_ros.errors import InputError
from d4l_ros.messages.compose import A200_POWER, GPS, JOINTS, TOPICS, compose
from d4l_ros.nodes.base import LATCHED, TickingNode, run
from d4l_ros.nodes.conversions import filled, grid_message, is_installed, message_type, time_message, transform_message
from d4l_ros.sensing.pose import Pose
from d4l_ros.sim.gps import Gps
from d4l_ros.sim.robot import BASE, START_NS, Ammeter, Husky, SimulatedRobot
from d4l_ros.sim.scenario import Scenario
from d4l_ros.sim.settings import SETTINGS
from d4l_ros.sim.site import PIXEL, SIZE, Site, start_pose
from d4l_ros.values import SECOND, Grid, Image

# Per tick. On a busy computer simulated time slows down, since a burst of images would be dropped.
MAX_STRIDE = SECOND // 5
DEPTH = 100


class Driver:
    """A `Route` that passes on a robot's `cmd_vel`, and the map and transforms that a navigator needs."""

    def __init__(self, node: TickingNode, name: str, *, stamped: bool) -> None:
        self._stamped = stamped
        self._command: tuple[float, float] | None = None
        self._transforms = node.publisher(TFMessage, f'{name}/tf', DEPTH)
        node.listen(TwistStamped if stamped else Twist, f'{name}/cmd_vel', self._on_command, 1)
        # Nav2 applies its filters only where a layer redraws, and only a static layer redraws the whole site.
        free = np.zeros([round(side / PIXEL) for side in SIZE[::-1]], np.int8)
        node.publisher(OccupancyGrid, f'{name}/map', LATCHED).publish(grid_message(Grid(0, 'map', (0, 0), PIXEL, free)))

    def __call__(self, seconds: float, pose: Pose) -> tuple[float, float] | None:
        """Each command counts once, so that the base times out when they cease."""
        command, self._command = self._command, None
        return command

    def locate(self, robot: SimulatedRobot) -> None:
        """As a perfect localisation would."""
        odometry = robot.chassis.odometry
        links = ('map', 'odom', robot.pose.then(odometry.inverse())), ('odom', BASE, odometry)
        self._transforms.publish(TFMessage(transforms=[transform_message(robot.now_ns, *link) for link in links]))

    def _on_command(self, message: Any) -> None:
        twist = message.twist if self._stamped else message
        if math.isfinite(twist.linear.x + twist.angular.z):
            self._command = twist.linear.x, twist.angular.z


class SimulatorNode(TickingNode):
    def __init__(self, **options: Any) -> None:
        super().__init__('simulator', **options)
        settings = self._declare_settings()
        self._speed, self._waiting = settings['speed'], settings['wait_for_learners']
        self._duration_ns = round(settings['duration'] * SECOND)
        textures = Path(settings['textures']).expanduser() if settings['textures'] else None
        a200 = is_installed(A200_POWER.type)  # without Clearpath's message, the currents go out as the joints' effort
        driven = settings['commands'] != 'none'
        if driven and textures:
            raise InputError("With commands the robots drive on the mission's site; leave out textures.")
        husky = Husky(ammeter=Ammeter(a200=a200), gps=Gps() if driven else None)
        self._scenario = Scenario(settings['robots'], seed=settings['seed'], textures=textures, husky=husky)
        self._outlets = {
            (name, topic): self.publisher(
                message_type(topic.type), f'{name}/{topic.name}', LATCHED if topic.latched else DEPTH
            )
            for name in self._scenario.names
            for topic in (*TOPICS.values(), A200_POWER if a200 else JOINTS, *[GPS] * driven)
        }
        stamped = settings['commands'] == 'TwistStamped'
        self._drivers = {name: Driver(self, name, stamped=stamped) for name in self._scenario.names if driven}
        self._clock_outlet = self.publisher(Clock, '/clock', 1) if self._speed else None
        self._robots: list[SimulatedRobot] = []
        self._now_ns = self._ticked_ns = 0
        self.each_tick(self._advance)

    def _declare_settings(self) -> dict[str, Any]:
        given = self.given_parameters()
        for name in given:
            if name not in SETTINGS:
                raise InputError(f'The simulator has no parameter {name!r}; choose among {", ".join(SETTINGS)}.')
        settings = {}
        for name, definition in SETTINGS.items():
            settings[name] = definition.checked(name, given[name]) if name in given else definition.default
            descriptor = ParameterDescriptor(description=definition.description, read_only=True)
            self.declare_parameter(name, settings[name], descriptor, ignore_override=True)
        return settings

    def _advance(self) -> None:
        if self._robots:
            self._drive()
        elif not self._waiting or all(map(self._is_watched, self._scenario.names)):
            self._start()

    def _is_watched(self, name: str) -> bool:
        return self._outlets[name, TOPICS[Image]].get_subscription_count() > 0

    def _start(self) -> None:
        self._now_ns = self._scenario.start_ns = START_NS if self._speed else time.time_ns()
        self._robots = list(self._on_the_site() if self._drivers else self._on_their_fields())
        self._ticked_ns = time.monotonic_ns()

    def _on_their_fields(self) -> Iterator[SimulatedRobot]:
        for name in self._scenario.names:
            self.get_logger().info(f'{name} drives on {self._scenario.describe(name)}.')
            yield self._scenario.robot(name)

    def _on_the_site(self) -> Iterator[SimulatedRobot]:
        scenario = self._scenario
        world = Site.generated(scenario.seed).world()
        for number, (name, driver) in enumerate(self._drivers.items()):
            pose, seed = start_pose(number), len(self._drivers) * scenario.seed + number
            self.get_logger().info(f'{name} waits for commands at x = {pose.x:g} m, y = {pose.y:g} m.')
            yield SimulatedRobot(name, world, driver, scenario.husky, pose=pose, start_ns=self._now_ns, seed=seed)

    def _drive(self) -> None:
        previous_ns, self._ticked_ns = self._ticked_ns, time.monotonic_ns()
        wanted_ns = self._speed * (self._ticked_ns - previous_ns) if self._speed else time.time_ns() - self._now_ns
        self._now_ns += min(round(wanted_ns), MAX_STRIDE)
        if self._clock_outlet:  # first, so that no message is stamped in its receiver's future
            self._clock_outlet.publish(Clock(clock=time_message(self._now_ns)))
        for robot in self._robots:
            for topic, _, fields in compose(robot.advance(self._now_ns)):
                outlet = self._outlets[robot.name, topic]
                outlet.publish(filled(outlet.msg_type(), fields))
            if self._drivers:
                self._drivers[robot.name].locate(robot)
        if 0 < self._duration_ns <= self._now_ns - self._scenario.start_ns:
            raise SystemExit(0)


def main() -> int:
    cv2.setNumThreads(1)  # its workers spin, and the learners need the other cores
    return run(SimulatorNode)
