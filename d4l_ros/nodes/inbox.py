"""Subscriptions that are emptied on demand, and simulated time read through one."""

from __future__ import annotations

import time
from collections import deque
from collections.abc import Iterator
from typing import Any

import numpy as np
from rclpy.callback_groups import ReentrantCallbackGroup
from rclpy.node import Node
from rclpy.qos import QoSProfile, ReliabilityPolicy
from rclpy.time import Time
from rosgraph_msgs.msg import Clock

from d4l_ros.values import SECOND

_CLOCK_QOS = QoSProfile(depth=1, reliability=ReliabilityPolicy.BEST_EFFORT)  # as rclpy's own
_CLOCK_HISTORY = 100  # readings; two seconds of ticks, which outlasts any callback
_CLOCK_PATIENCE = 0.1  # s; four periods of `ros2 bag play --clock`


class Unwatched(ReentrantCallbackGroup):
    """Keeps its members out of the executor's wait set."""

    def can_execute(self, entity: object) -> bool:
        return False


class Inbox:
    """A subscription that is emptied on demand.

    rclpy's executor rebuilds its wait set for each message and takes one from each topic in turn. That makes a fast
    topic costly, and lets it fall behind a slow callback. Taking messages in batches avoids both, but rclpy has no
    public call for it. The private one is the same in Humble and Jazzy.
    """

    def __init__(self, node: Node, message_type: type, topic: str, qos: QoSProfile | int) -> None:
        self._depth = qos if isinstance(qos, int) else qos.depth
        self.subscription = node.create_subscription(
            message_type, topic, lambda _: None, qos, callback_group=Unwatched()
        )

    def take(self) -> Iterator[tuple[Any, int]]:
        """Yield each waiting message with its arrival on the system clock."""
        subscription = self.subscription
        for _ in range(self._depth):  # so that a flood cannot hold the caller
            with subscription.handle:
                taken = subscription.handle.take_message(subscription.msg_type, subscription.raw)
            if taken is None:
                return
            message, info = taken
            yield message, info['received_timestamp'] or time.time_ns()  # not every middleware tells


class SimClock:
    """Sets a node's clock from `/clock` only when asked, so that its rate costs nothing, and remembers how it ran."""

    def __init__(self, node: Node) -> None:
        self._clock = node.get_clock()
        self._inbox = Inbox(node, Clock, '/clock', _CLOCK_QOS)
        self._history: deque[tuple[int, int]] = deque([(0, 0)], maxlen=_CLOCK_HISTORY)  # system and simulated times
        self._last_arrival_ns = 0

    def follow(self) -> None:
        for message, system_ns in self._inbox.take():
            now = Time.from_msg(message.clock)
            self._clock.set_ros_time_override(now)
            if not 0 < self._history[-1][1] <= now.nanoseconds:  # nothing lies between the two sides of a jump
                self._history.clear()
            self._history.append((system_ns, now.nanoseconds))

    def time_at(self, system_ns: int) -> int:
        """The simulated time at which a message arrived, so that a busy node does not take it for late."""
        self.follow()
        if system_ns - self._last_arrival_ns > SECOND:
            self._catch_up(system_ns)
        self._last_arrival_ns = system_ns
        newest_system_ns, newest_ns = self._history[-1]
        if system_ns >= newest_system_ns:
            return newest_ns
        before = (np.array(self._history) - self._history[-1]).T
        return newest_ns + round(np.interp(system_ns - newest_system_ns, *before))

    def _catch_up(self, system_ns: int) -> None:
        """`ros2 bag play` lets its clock run during `--delay`, then sets it back, and may send a message first."""
        deadline = time.monotonic() + _CLOCK_PATIENCE
        while self._history[-1][0] < system_ns and time.monotonic() < deadline:
            time.sleep(_CLOCK_PATIENCE / 20)
            self.follow()
