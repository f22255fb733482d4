"""Which robots a list of topics speaks of, and whose each topic is.

Namespaces and topics here are absolute and have no trailing slash, so the root namespace is the empty string.
"""

from __future__ import annotations

import re
from collections.abc import Collection, Mapping

_CLEARPATH = re.compile(r'(.*?)/(platform|(platform|husky)_velocity_controller|sensors/(camera|imu)_\d+)/')
_COMMAND = re.compile(r'(.*?)(/\w+_controller)?/cmd_vel\w*$')


def absolute(name: str) -> str:
    """Return `/a/b` for `a/b` or `/a/b/`."""
    return ''.join(f'/{part}' for part in name.split('/') if part)


def words(name: str) -> list[str]:
    """Return `front`, `left`, `wheel2` for `/front_leftWheel2`."""
    return re.findall(r'[a-z0-9]+', re.sub(r'(?<=[a-z])(?=[A-Z])', ' ', name).lower())


def owner(topic: str, namespaces: Collection[str]) -> str | None:
    """Return the deepest of the namespaces that holds the topic."""
    while '/' in topic:
        topic = topic.rpartition('/')[0]
        if topic in namespaces:
            return topic
    return None


def find_robots(inputs: Mapping[str, str]) -> list[str]:
    """Return the namespaces of the robots among these topics and their types."""
    robots = {match[1] for topic in inputs if (match := _CLEARPATH.match(topic))}
    # Other makes are known by their commands. But joysticks and planners have a `cmd_vel` too, so a robot must
    # also have a camera, or an odometry and no robot above it.
    commanded = robots | {match[1] for topic in inputs if (match := _COMMAND.match(topic))}
    for topic, kind in inputs.items():
        namespace = owner(topic, commanded)
        if namespace is None:
            continue
        if kind.endswith('Image') or (kind.endswith('Odometry') and owner(namespace, commanded) is None):
            robots.add(namespace)
    return sorted(robots)


class Graph:
    """The input topics of a ROS graph or of some bags, sorted once by whose they are."""

    def __init__(self, inputs: Mapping[str, str]) -> None:
        self.inputs = inputs
        self._owned: dict[str, list[str]] = {robot: [] for robot in find_robots(self.inputs)}
        self.robots = self._owned.keys()
        self.strays: list[str] = []  # outside every robot's namespace
        for topic in self.inputs:
            robot = owner(topic, self.robots)
            (self.strays if robot is None else self._owned[robot]).append(topic)

    def topics_of(self, namespace: str) -> list[str]:
        """Drivers are often started outside a robot's namespace. Their topics count if no other could own them."""
        if namespace not in self.robots:
            namespaces = {*self.robots, namespace}
            return [topic for topic in self.inputs if owner(topic, namespaces) == namespace]
        return self._owned[namespace] + (self.strays if len(self.robots) == 1 else [])
