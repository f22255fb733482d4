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
    return max((namespace for namespace in namespaces if topic.startswith(f'{namespace}/')), key=len, default=None)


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


def topics_of(namespace: str, inputs: Mapping[str, str]) -> list[str]:
    """Return the topics that may be this robot's.

    Drivers are often started outside the robot's namespace. Their topics count when no other robot could own them.
    """
    robots = find_robots(inputs)
    if robots == [namespace]:
        return list(inputs)
    return [topic for topic in inputs if owner(topic, [*robots, namespace]) == namespace]
