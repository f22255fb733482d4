"""Finds a robot's input topics as its drivers appear, and turns their messages into readings."""

from __future__ import annotations

import dataclasses
import functools
import time
from collections import Counter
from collections.abc import Callable, Collection
from typing import Any, NamedTuple

from rclpy.qos import DurabilityPolicy, QoSProfile, ReliabilityPolicy

from d4l_ros.errors import InputError
from d4l_ros.messages.choice import choose_topics
from d4l_ros.messages.convert import Converter, to_readings
from d4l_ros.messages.images import DepthImageError
from d4l_ros.messages.joints import tf_topics
from d4l_ros.messages.topics import TF_MESSAGE, Choice, Role, Source
from d4l_ros.nodes.base import Inbox, TickingNode
from d4l_ros.nodes.conversions import message_type
from d4l_ros.nodes.effort_probes import EffortProbes
from d4l_ros.parameters import TopicParameters
from d4l_ros.values import Finding, Reading, Severity

_DISCOVERY_PERIOD = 0.5  # s; a driver that starts late is found within this
_COMPLAINT_LIFETIME = 10.0  # s; long enough to be read in the diagnostics
_TRIES = 5  # a topic whose first so many images are all bad gives way to any other
# Only the newest matter, and the depth image that belongs to the newest image may be the last but one.
_DEPTHS = {Role.IMAGE: 1, Role.CAMERA_INFO: 1, Role.DEPTH: 2, Role.DEPTH_INFO: 1}
_MOTION_DEPTH = 1000  # seconds' worth of the fastest IMU
_LATCHABLE = (Role.TF_STATIC, Role.CAMERA_INFO, Role.DEPTH_INFO, Role.EMERGENCY_STOP, Role.POSITION)


class Arrival(NamedTuple):
    source: Source
    message: Any
    received_ns: int


class Subscriptions:
    """Hands `deliver` the messages of the chosen topics in order of arrival: an image at once, the rest by the tick."""

    def __init__(
        self,
        node: TickingNode,
        topics: TopicParameters,
        deliver: Callable[[list[Arrival]], None],
        roles: Collection[Role] = tuple(Role),
    ) -> None:
        self._node = node
        self._topics = topics
        self._deliver = deliver
        self._roles = roles
        self._seen: dict[str, str] = {}  # never forgets, so that a driver's restart changes no choice
        self._decoded: set[str] = set()  # image topics, of which a message was sound
        self._failures: Counter[str] = Counter()  # of the others
        self._undecodable: dict[str, InputError] = {}
        self._probes = EffortProbes(node)
        self._subscriptions: dict[Source, Any] = {}
        self._inboxes: dict[Source, Inbox] = {}
        self.choice: Choice = choose_topics(self._seen, node.get_namespace(), topics)
        node.every(_DISCOVERY_PERIOD, self._discover)
        node.each_tick(lambda: deliver(self._waiting()))

    def _namespace(self, available: dict[str, str]) -> str:
        return self._node.get_namespace()

    def _joint_sources(self) -> list[Source]:
        return []

    def _discover(self) -> None:
        node = self._node
        for topic, types in node.get_topic_names_and_types():
            # The graph also lists topics that have only subscribers, and under the types that those expect.
            if types != [self._seen.get(topic)] and (publishers := node.get_publishers_info_by_topic(topic)):
                self._seen[topic] = publishers[0].topic_type
        topics = self._topics if Role.EFFORT in self._roles else dataclasses.replace(self._topics, effort='none')
        choose = functools.partial(
            choose_topics, self._seen, self._namespace(self._seen), topics, undecodable=self._undecodable
        )
        self.choice = self._probes.choose(choose)
        wanted = [source for source in self.choice.sources if source.role in self._roles] + self._joint_sources()
        for source in self._subscriptions.keys() - wanted:
            node.destroy_subscription(self._subscriptions.pop(source))
            self._inboxes.pop(source, None)
        for source in wanted:
            if publishers := node.get_publishers_info_by_topic(source.topic):
                self._subscribe(source, _matching_qos(source.role, [info.qos_profile for info in publishers]))

    def _subscribe(self, source: Source, qos: QoSProfile) -> None:
        node = self._node
        if source not in self._subscriptions:
            what = "the camera's joints" if source.follows_joints else source.role.value
            node.get_logger().info(f'Taking {what} from {source.topic}.')
        elif self._subscriptions[source].qos_profile == qos:
            return
        else:
            node.destroy_subscription(self._subscriptions[source])
        kind = message_type(source.type)
        if source.role is Role.IMAGE:
            self._subscriptions[source] = node.create_subscription(
                kind, source.topic, lambda message: self._on_image(source, message), qos
            )
        else:
            self._inboxes[source] = node.inbox(kind, source.topic, qos)
            self._subscriptions[source] = self._inboxes[source].subscription

    def _on_image(self, source: Source, message: Any) -> None:
        arrival = Arrival(source, message, self._node.arrival_ns(time.time_ns()))
        self._try_decoding(source, message)
        # A stream that the user named stays chosen, and its images are complained of.
        if self._topics.image or not isinstance(self._undecodable.get(source.topic), DepthImageError):
            self._deliver([*self._waiting(), arrival])

    def _try_decoding(self, source: Source, message: Any) -> None:
        if source.topic in self._decoded:
            return
        try:
            to_readings(source, message, 0)
        except InputError as error:
            self._failures[source.topic] += 1
            if self._failures[source.topic] >= _TRIES or isinstance(error, DepthImageError):
                self._undecodable[source.topic] = error
        else:
            self._decoded.add(source.topic)
            self._undecodable.pop(source.topic, None)

    def _waiting(self) -> list[Arrival]:
        taken = [
            (system_ns, source, message)
            for source, inbox in self._inboxes.items()
            for message, system_ns in inbox.take()
        ]
        taken.sort(key=lambda entry: entry[0])
        for _, source, message in taken:
            if source.role is Role.DEPTH:
                self._try_decoding(source, message)
        return [Arrival(source, message, self._node.arrival_ns(system_ns)) for system_ns, source, message in taken]


class Inputs(Subscriptions):
    """Hands `receive` the readings of these roles."""

    def __init__(
        self,
        node: TickingNode,
        topics: TopicParameters,
        receive: Callable[[Reading], None],
        roles: Collection[Role] = tuple(Role),
    ) -> None:
        super().__init__(node, topics, self._convert, roles)
        self._receive = receive
        self._converter = Converter(every_image=topics.every_image)
        self._complaints: dict[Role, tuple[float, str]] = {}

    def findings(self) -> list[Finding]:
        """What is missing or ambiguous among the topics, and which of them sent a bad message lately."""
        recent = time.monotonic() - _COMPLAINT_LIFETIME
        complaints = [
            Finding(f'bad_{role.value}', Severity.WARNING, sentence)
            for role, (when, sentence) in self._complaints.items()
            if when > recent
        ]
        return [*self.choice.findings, *complaints]

    def _joint_sources(self) -> list[Source]:
        topics = tf_topics(self._namespace(self._seen).rstrip('/')) if self._converter.joints.needed else []
        return [Source(Role.TF_STATIC, topic, TF_MESSAGE, follows_joints=True) for topic in topics]

    def _convert(self, arrivals: list[Arrival]) -> None:
        for source, message, received_ns in arrivals:
            try:
                readings = self._converter.convert(source, message, received_ns)
            except InputError as error:
                self._complaints[source.role] = time.monotonic(), f'Skipping a message on {source.topic}: {error}'
                continue
            for reading in readings:
                self._receive(reading)


def _matching_qos(role: Role, offered: list[QoSProfile]) -> QoSProfile:
    """The strongest QoS that hears all these publishers. Best effort would lose many large images."""
    reliable = all(qos.reliability == ReliabilityPolicy.RELIABLE for qos in offered)
    latched = role in _LATCHABLE and all(qos.durability == DurabilityPolicy.TRANSIENT_LOCAL for qos in offered)
    return QoSProfile(
        depth=_DEPTHS.get(role, _MOTION_DEPTH),
        reliability=ReliabilityPolicy.RELIABLE if reliable else ReliabilityPolicy.BEST_EFFORT,
        durability=DurabilityPolicy.TRANSIENT_LOCAL if latched else DurabilityPolicy.VOLATILE,
    )
