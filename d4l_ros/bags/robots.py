"""Works out which robots a set of bags holds, and which bags are whose."""

from __future__ import annotations

import re
from dataclasses import dataclass, field
from functools import cache

from d4l_ros.bags.bag import Bag
from d4l_ros.errors import InputError
from d4l_ros.messages.namespaces import Graph, find_robots
from d4l_ros.messages.topics import ROLE_OF_TYPE, Role, input_topics
from d4l_ros.values import MAX_TEAM_SIZE, SECOND

MAX_NAME_LENGTH = 64
CROWD = 4  # robots in one bag, from which sorting its messages once is worth the room that it takes

_SPLIT_NS = (-SECOND // 2, 2 * SECOND)  # from the end of a split bag's part to the start of the next
_PART_NUMBER = re.compile(r'_\d+$')


@dataclass
class RobotBags:
    name: str
    namespace: str
    bags: list[Bag]
    graph: Graph = field(init=False)  # of those bags, with any other robots in them


def find_team(bags: list[Bag]) -> list[RobotBags]:
    """A namespace is one robot, in however many bags. A bag without one is a robot, unless it belongs with another."""
    robots: list[RobotBags] = []
    for bag in sorted(bags, key=lambda bag: bag.start_ns):
        inputs = input_topics(bag.topics)
        namespaces = find_robots(inputs)
        for file in bag.files if len(namespaces) >= CROWD else ():
            file.sort_by_topic(inputs)
        for namespace in namespaces or ['']:
            same = (robot for robot in robots if robot.namespace == namespace)
            robot = next((robot for robot in same if namespace or _belongs(bag, robot)), None)
            if robot is None:
                robots.append(RobotBags(namespace or bag.name, namespace, [bag]))
            else:
                if not namespace and _continues(bag, robot.bags[-1]):
                    robot.name = _PART_NUMBER.sub('', bag.name)
                robot.bags.append(bag)
            if len(robots) > MAX_TEAM_SIZE:
                raise InputError(f'The bags hold more robots than the limit of {MAX_TEAM_SIZE}; give fewer.')
    graph_of = cache(_graph)
    for robot in robots:
        robot.graph = graph_of(*robot.bags)
    _make_names_safe(robots)
    return sorted(robots, key=lambda robot: robot.name)


def _graph(*bags: Bag) -> Graph:
    return Graph(input_topics({topic: kind for bag in bags for topic, kind in bag.topics.items()}))


def _belongs(bag: Bag, robot: RobotBags) -> bool:
    return _continues(bag, robot.bags[-1]) or all(_complements(bag, other) for other in robot.bags)


def _continues(bag: Bag, earlier: Bag) -> bool:
    """Tell `run_0.bag` and `run_1.bag`, which follow without a break, from two robots' `husky_0` and `husky_1`."""
    same_stem = _PART_NUMBER.sub('', bag.name) == _PART_NUMBER.sub('', earlier.name)
    return same_stem and _SPLIT_NS[0] < bag.start_ns - earlier.end_ns < _SPLIT_NS[1]


def _complements(bag: Bag, earlier: Bag) -> bool:
    """Tell whether two recorders ran at once on one robot, such as one for the camera and one for the rest."""
    ours, theirs = ({ROLE_OF_TYPE[kind] for kind in input_topics(b.topics).values()} for b in (bag, earlier))
    return bag.start_ns < earlier.end_ns and not ours & theirs & {Role.IMAGE, Role.COMMAND}


def _make_names_safe(robots: list[RobotBags]) -> None:
    """Names become folders: they get no dots or separators, and differ even where the file system ignores case."""
    taken = set()
    for robot in robots:
        name = stem = re.sub(r'[^\w-]+', '_', robot.name).strip('_-')[:MAX_NAME_LENGTH] or 'robot'
        count = 1
        while name.casefold() in taken:
            count += 1
            name = f'{stem}_{count}'
        taken.add(name.casefold())
        robot.name = name
