"""What all our nodes share: their parameters, how they hear messages, and how they start and stop."""

from __future__ import annotations

import contextlib
import gc
import os
import signal
import sys
import time
import traceback
from collections.abc import Callable, Iterator
from typing import Any

import rclpy
from rcl_interfaces.msg import ParameterDescriptor, SetParametersResult
from rclpy.clock import Clock, ClockType
from rclpy.executors import SingleThreadedExecutor
from rclpy.logging import get_logger
from rclpy.node import Node
from rclpy.parameter import Parameter
from rclpy.qos import DurabilityPolicy, QoSProfile
from rclpy.signals import SignalHandlerOptions

from d4l_ros.errors import InputError
from d4l_ros.nodes.inbox import Inbox, SimClock, Unwatched
from d4l_ros.parameters import Parameters, override, walk

TICK = 0.02  # s; the period of a Husky's control loop
RADIO_DEPTH = 500  # blocks; twenty seconds of the default budget
LATCHED = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)
_STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM)


class TickingNode(Node):
    """A node that does its frequent work together, every TICK of the steady clock."""

    def __init__(self, name: str, **options: Any) -> None:
        super().__init__(name, **options)
        self._unwatched = Unwatched()
        self._steady_clock = Clock(clock_type=ClockType.STEADY_TIME)
        self._jobs: list[Callable[[], None]] = []
        self._sim_clock: SimClock | None = None
        if self.get_parameter('use_sim_time').value:
            for subscription in list(self.subscriptions):  # rclpy's own to /clock, which would wake us at its rate
                self.destroy_subscription(subscription)
            self._sim_clock = SimClock(self)
        self.add_on_set_parameters_callback(_keep_clock)
        self.create_timer(TICK, self._tick, clock=self._steady_clock)

    def now_ns(self) -> int:
        """The ROS clock, which is 0 until the first `/clock` under `use_sim_time`."""
        self._follow_sim_clock()
        return int(self.get_clock().now().nanoseconds)

    def arrival_ns(self, system_ns: int) -> int:
        """When a message arrived, on the ROS clock, given that time on the system clock."""
        return self._sim_clock.time_at(system_ns) if self._sim_clock else system_ns

    def each_tick(self, job: Callable[[], None]) -> None:
        """Run `job` at every tick, after the jobs added before it."""
        self._jobs.append(job)

    def every(self, period: float, job: Callable[[], None]) -> None:
        """Run `job` every `period` seconds of the steady clock, so also while simulated time stands still."""
        due = time.monotonic() + period

        def run_if_due() -> None:
            nonlocal due
            now = time.monotonic()
            if now >= due:
                due = max(due + period, now + period / 2)
                job()

        self.each_tick(run_if_due)

    def publisher(self, message_type: type, topic: str, qos: QoSProfile | int) -> Any:
        return self.create_publisher(message_type, topic, qos, callback_group=self._unwatched)

    def inbox(self, message_type: type, topic: str, qos: QoSProfile | int) -> Inbox:
        return Inbox(self, message_type, topic, qos)

    def listen(self, message_type: type, topic: str, receive: Callable[[Any], None], qos: QoSProfile | int) -> None:
        """Hand `receive` the waiting messages at every tick."""
        inbox = self.inbox(message_type, topic, qos)

        def deliver() -> None:
            for message, _ in inbox.take():
                receive(message)

        self.each_tick(deliver)

    def given_parameters(self) -> dict[str, object]:
        """What the command line and the parameter files set, misspelt names included, before any is declared.

        rclpy would ignore a misspelt name, and refuse `1` for `1.0`. Its list of them is private.
        """
        return {
            name: [] if parameter.value is None else parameter.value  # rcl reads `[]` as no value
            for name, parameter in self._parameter_overrides.items()
            if not self.has_parameter(name) and not name.startswith('qos_overrides.')
        }

    def close(self) -> None:
        """Called once when the node is asked to stop, while it can still log and publish."""

    def _follow_sim_clock(self) -> None:
        if self._sim_clock:
            self._sim_clock.follow()

    def _tick(self) -> None:
        self._follow_sim_clock()
        for job in self._jobs:
            job()


def _keep_clock(changes: list[Parameter]) -> SetParametersResult:
    if any(change.name == 'use_sim_time' for change in changes):
        return SetParametersResult(successful=False, reason='use_sim_time is read only at the start; restart the node.')
    return SetParametersResult(successful=True)


class RobotNode(TickingNode):
    """One of a robot's nodes. They all declare every parameter, so that one file serves them all."""

    def __init__(self, name: str, *, tune: Callable[[Parameters], None] | None = None, **options: Any) -> None:
        """With `tune`, the live parameters can be set, and it is then handed all of them anew."""
        super().__init__(name, **options)
        self.parameters = self._declare_parameters(tunable=tune is not None)
        self.robot = self.parameters.node.robot_name(self.get_namespace())
        if tune:
            self.add_on_set_parameters_callback(lambda changes: self._set(changes, tune))

    def _set(self, changes: list[Parameter], tune: Callable[[Parameters], None]) -> SetParametersResult:
        # Humble has no callback for after a change. rclpy has already refused any that is read-only.
        ours = {name for name, _, _ in walk(self.parameters)}
        values = {change.name: change.value for change in changes if change.name in ours}
        try:
            self.parameters = override(self.parameters, values)
        except InputError as error:
            return SetParametersResult(successful=False, reason=str(error))
        tune(self.parameters)
        for name, value in values.items():
            self.get_logger().info(f'Parameter {name} is {value} until this node stops.')
        return SetParametersResult(successful=True)

    def _declare_parameters(self, *, tunable: bool) -> Parameters:
        parameters = override(Parameters(), self.given_parameters())
        for name, definition, value in walk(parameters):
            live = tunable and definition.live  # and then its definition checks the type, so that `1` serves for `1.0`
            descriptor = ParameterDescriptor(
                description=definition.description, read_only=not live, dynamic_typing=live
            )
            ros_value = list(value) if isinstance(value, tuple) else value
            self.declare_parameter(name, ros_value, descriptor, ignore_override=True)
        return parameters


@contextlib.contextmanager
def spinning(make_node: Callable[..., TickingNode], args: list[str] | None = None) -> Iterator[tuple[Any, Any]]:
    """Yield a node, made with `context=` in a context of its own, and the executor that holds it."""
    if os.environ.get('ROS_DISCOVERY_SERVER'):
        # A plain client hears only of the topics that it already uses, and we choose ours from all that there are.
        os.environ['ROS_SUPER_CLIENT'] = 'TRUE'
    context = rclpy.Context()
    try:
        rclpy.init(args=args, context=context, signal_handler_options=SignalHandlerOptions.NO)
    except RuntimeError as error:
        raise InputError(f'ROS cannot start ({error}); check the arguments and the parameter file.') from error
    with contextlib.ExitStack() as stack:
        stack.callback(context.try_shutdown)
        node = make_node(context=context)
        stack.callback(node.destroy_node)
        executor = SingleThreadedExecutor(context=context)
        stack.callback(executor.shutdown)
        executor.add_node(node)
        yield node, executor


def run(make_node: Callable[..., TickingNode]) -> int:
    """Spin a node until Ctrl-C or SIGTERM, close it, and return the process's exit code.

    That is 1 only for a mistake of the user's, which starting again would not cure.
    """
    started = stopping = False

    def stop(*_: object) -> None:
        nonlocal stopping
        stopping = True
        for number in _STOP_SIGNALS:  # under `ros2 launch` Ctrl-C comes twice
            signal.signal(number, signal.SIG_IGN)
        if not started:  # nothing is lost yet; a running callback, though, must finish
            raise KeyboardInterrupt

    for number in _STOP_SIGNALS:
        signal.signal(number, stop)
    try:
        with spinning(make_node, sys.argv) as (node, executor):
            started = True
            gc.freeze()  # or each full collection walks all that was imported, and stalls an image
            while not stopping:
                executor.spin_once()
            node.close()
    except InputError as error:
        get_logger('d4l_ros').fatal(str(error))
        return 1
    except KeyboardInterrupt:
        pass
    except Exception:
        traceback.print_exc()
        return os.EX_SOFTWARE
    return 0
