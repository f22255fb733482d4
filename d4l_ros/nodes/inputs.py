"""Finds a robot's input topics as its drivers appear, and turns their messages into readings."""

from __future__ import annotations

import importlib
import time
from collections.abc import Callable, Collection
from typing import Any

from rclpy.qos import DurabilityPolicy, QoSProfile, ReliabilityPolicy

from d4l_ros.errors import InputError
from d4l_ros.messages.convert import to_readings
from d4l_ros.messages.topics import Choice, Role, Source, choose_topics
from d4l_ros.nodes.base import Inbox, TickingNode
from d4l_ros.parameters.inputs import TopicParameters
from d4l_ros.values import Finding, Reading, Severity

_DISCOVERY_PERIOD = 0.5  # s
_COMPLAINT_LIFETIME = 10.0  # s
_DEPTHS = {Role.IMAGE: 1, Role.CAMERA_INFO: 1}  # only the newest matters
_MOTION_DEPTH = 1000  # seconds of the fastest IMU
_LATCHABLE = (Role.TF_STATIC, Role.CAMERA_INFO, Role.EMERGENCY_STOP)


class Inputs:
    """Hands `receive` the readings of these roles at every tick, in order of arrival."""

    def __init__(
        self,
        node: TickingNode,
        topics: TopicParameters,
        receive: Callable[[Reading], None],
        roles: Collection[Role] = tuple(Role),
    ) -> None:
        self._node = node
        self._topics = topics
        self._receive = receive
        self._roles = roles
        self._seen: dict[str, str] = {}  # never forgets, so that a driver's restart changes no choice
        self._inboxes: dict[Source, Inbox] = {}
        self._complaints: dict[Role, tuple[float, str]] = {}
        self.choice: Choice = choose_topics(self._seen, node.get_namespace(), topics)
        node.every(_DISCOVERY_PERIOD, self._discover)
        node.each_tick(self._deliver)

    def findings(self) -> list[Finding]:
        """What is missing or ambiguous among the topics, and which of them sent a bad message lately."""
        recent = time.monotonic() - _COMPLAINT_LIFETIME
        complaints = [
            Finding(f'bad_{role.name.lower()}', Severity.WARNING, sentence)
            for role, (when, sentence) in self._complaints.items()
            if when > recent
        ]
        return [*self.choice.findings, *complaints]

    def _discover(self) -> None:
        node = self._node
        for topic, types in node.get_topic_names_and_types():
            if types == [self._seen.get(topic)]:
                continue
            # The graph also lists topics that have only subscribers, and under the types that those expect.
            if publishers := node.get_publishers_info_by_topic(topic):
                self._seen[topic] = publishers[0].topic_type
        self.choice = choose_topics(self._seen, node.get_namespace(), self._topics)
        wanted = [source for source in self.choice.sources if source.role in self._roles]
        for source in [source for source in self._inboxes if source not in wanted]:
            self._unsubscribe(source)
        for source in wanted:
            self._subscribe(source)

    def _subscribe(self, source: Source) -> None:
        publishers = self._node.get_publishers_info_by_topic(source.topic)
        if not publishers:
            return
        qos = _matching_qos(source.role, [publisher.qos_profile for publisher in publishers])
        if source not in self._inboxes:
            self._node.get_logger().info(f'Taking {source.role.name.lower()} from {source.topic}.')
        elif self._inboxes[source].subscription.qos_profile == qos:
            return
        else:
            self._unsubscribe(source)
        package, _, name = source.type.split('/')
        message_type = getattr(importlib.import_module(f'{package}.msg'), name)
        self._inboxes[source] = self._node.inbox(message_type, source.topic, qos)

    def _unsubscribe(self, source: Source) -> None:
        self._node.destroy_subscription(self._inboxes.pop(source).subscription)

    def _deliver(self) -> None:
        readings = [
            reading
            for source, inbox in self._inboxes.items()
            for message, system_ns in inbox.take()
            for reading in self._convert(source, message, self._node.arrival_ns(system_ns))
        ]
        for reading in sorted(readings, key=lambda reading: (reading.received_ns, reading.stamp_ns)):
            self._receive(reading)

    def _convert(self, source: Source, message: Any, received_ns: int) -> list[Reading]:
        try:
            return to_readings(source, message, received_ns)
        except InputError as error:
            self._complaints[source.role] = (time.monotonic(), str(error))
            return []


def _matching_qos(role: Role, offered: list[QoSProfile]) -> QoSProfile:
    """The strongest QoS that hears all these publishers. Best effort would lose many large images."""
    reliable = all(qos.reliability == ReliabilityPolicy.RELIABLE for qos in offered)
    latched = role in _LATCHABLE and all(qos.durability == DurabilityPolicy.TRANSIENT_LOCAL for qos in offered)
    return QoSProfile(
        depth=_DEPTHS.get(role, _MOTION_DEPTH),
        reliability=ReliabilityPolicy.RELIABLE if reliable else ReliabilityPolicy.BEST_EFFORT,
        durability=DurabilityPolicy.TRANSIENT_LOCAL if latched else DurabilityPolicy.VOLATILE,
    )
