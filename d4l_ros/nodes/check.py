"""Listens to a running robot for `d4l check --live`."""

from __future__ import annotations

import contextlib
import functools
import os
import time
from collections.abc import Callable

from d4l_ros.launching.plan import checked_namespace
from d4l_ros.messages.namespaces import find_robots
from d4l_ros.messages.topics import Choice, input_topics
from d4l_ros.nodes.base import TickingNode, spinning
from d4l_ros.nodes.inputs import Inputs
from d4l_ros.parameters import Parameters
from d4l_ros.values import Reading


class _InputsOfTheOnlyRobot(Inputs):
    def _namespace(self, available: dict[str, str]) -> str:
        robots = find_robots(input_topics(available))
        return robots[0] if len(robots) == 1 else ''


def listen(namespace: str, parameters: Parameters, seconds: float, receive: Callable[[Reading], None]) -> Choice:
    """Hand `receive` the robot's readings until `seconds` have passed or Ctrl-C, and return the topics used."""
    make_node = functools.partial(TickingNode, f'd4l_check_{os.getpid()}', namespace=checked_namespace(namespace))
    with spinning(make_node, args=[]) as (node, executor):
        inputs = (Inputs if namespace else _InputsOfTheOnlyRobot)(node, parameters.topics, receive)
        deadline = time.monotonic() + seconds
        with contextlib.suppress(KeyboardInterrupt):
            while time.monotonic() < deadline:
                executor.spin_once()
        return Choice(inputs.choice.sources, tuple(inputs.findings()))
