"""Listens in on the topics that might carry the motors' effort, until one does."""

from __future__ import annotations

from collections.abc import Callable

from rclpy.qos import qos_profile_sensor_data

from d4l_ros.messages.convert import to_readings
from d4l_ros.messages.topics import Choice, Role, Source
from d4l_ros.nodes.base import Inbox, TickingNode
from d4l_ros.nodes.conversions import is_installed, message_type
from d4l_ros.values import Finding, Severity


class EffortProbes:
    """A probe keeps only the last few messages, so a fast topic that never has efforts costs next to nothing."""

    def __init__(self, node: TickingNode) -> None:
        self._node = node
        self._probes: dict[Source, Inbox] = {}
        self._proven: set[Source] = set()

    def choose(self, choose_topics: Callable[[Callable[[Source], bool]], Choice]) -> Choice:
        """Choose with what is known so far, and keep probing the topics that would be better than the one chosen."""
        asked: list[Source] = []

        def has_effort(source: Source) -> bool:
            asked.append(source)
            return source in self._proven or self._probe(source)

        choice = choose_topics(has_effort)
        for source in self._probes.keys() - (set(asked) - self._proven):
            self._node.destroy_subscription(self._probes.pop(source).subscription)
        unknown = next((source for source in asked if not is_installed(source.type)), None)
        if unknown is None or choice.source(Role.EFFORT):
            return choice
        sentence = (
            f'The motor currents on {unknown.topic} cannot be read without {unknown.type.partition("/")[0]}; '
            'source /etc/clearpath/setup.bash, or install that package, before starting.'
        )
        return Choice(choice.sources, (*choice.findings, Finding('effort_unreadable', Severity.WARNING, sentence)))

    def _probe(self, source: Source) -> bool:
        if not is_installed(source.type):
            return False
        if source not in self._probes:
            self._probes[source] = self._node.inbox(message_type(source.type), source.topic, qos_profile_sensor_data)
        if any(to_readings(source, message, 0) for message, _ in self._probes[source].take()):
            self._proven.add(source)
        return source in self._proven
