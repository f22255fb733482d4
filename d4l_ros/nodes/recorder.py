"""Records the very topics that the learner chooses, however late their drivers start, and what it says of itself."""

from __future__ import annotations

import contextlib
import functools
import itertools
import os
import shutil
import time
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from diagnostic_msgs.msg import DiagnosticArray
from rcl_interfaces.msg import ParameterEvent, ParameterValue
from rcl_interfaces.srv import GetParameters
from rclpy.parameter import parameter_value_to_python
from rclpy.serialization import serialize_message

from d4l_ros.bags.definitions import RELEASED, joined
from d4l_ros.bags.writer import PARAMETER_FILE, BagWriter
from d4l_ros.errors import InputError
from d4l_ros.files.parameter_file import dump_parameters
from d4l_ros.files.storage import replace_files
from d4l_ros.messages.compose import Topic
from d4l_ros.messages.topics import Role
from d4l_ros.nodes.base import RobotNode, run
from d4l_ros.nodes.conversions import installed_definitions, msg
from d4l_ros.nodes.inputs import Arrival, Subscriptions
from d4l_ros.parameters import Parameters, override, walk
from d4l_ros.values import SECOND

STATUS = 'd4l_ros/msg/SlipStatus'
DIAGNOSTICS = Topic('/diagnostics', 'diagnostic_msgs/msg/DiagnosticArray')
LIVE = [name for name, definition, _ in walk(Parameters()) if definition.live]
MAX_CHANGES = 1000  # that are listed, so that the parameter file stays within its limit
RESERVE = 10**9  # bytes left free, so that checkpoints can still be written


class RecorderNode(RobotNode):
    def __init__(self, **options: Any) -> None:
        super().__init__('d4l_recorder', **options)
        settings = self.parameters.node
        name = f'{self.robot.replace("/", "_")}_{time.strftime("%Y-%m-%d_%H-%M-%S")}'
        # A computer without a clock battery can start twice at the same time.
        names = itertools.chain([name], (f'{name}-{number}' for number in itertools.count(2)))
        folder = Path(settings.recording_folder).expanduser()
        self._path = next(folder / name for name in names if not os.path.lexists(folder / name))
        self._image_period_ns = round(SECOND / settings.recorded_image_rate)
        self._slots: dict[Role, int] = {}  # the period in which each kind of image was last written
        self._open_files = contextlib.ExitStack()
        with self._disk_errors():
            self._path.parent.mkdir(parents=True, exist_ok=True)
            self._require_space()
            self._bag = self._open_files.enter_context(BagWriter(self._path))
        self._in_effect = self.parameters
        self._changes: list[str] = []
        self._write_parameters()
        self._learner = f'{self.get_namespace().rstrip("/")}/d4l'
        self._asking: Any = self.create_client(GetParameters, f'{self._learner}/get_parameters')
        self.every(1.0, self._ask_once)
        # A starting node announces each of its parameters on its own.
        self.listen(ParameterEvent, '/parameter_events', self._on_parameter_event, 1000)
        Subscriptions(self, self.parameters.topics, self._write)
        status = Topic(f'{self.get_namespace().rstrip("/")}/slip/status', STATUS)
        self.listen(msg.SlipStatus, status.name, functools.partial(self._write_own, status), 10)
        self.listen(DiagnosticArray, DIAGNOSTICS.name, self._write_diagnostics, 100)
        self.every(1.0, self._require_space)
        self.get_logger().info(f'Recording to {self._path}.')

    def close(self) -> None:
        with self._disk_errors():
            self._open_files.close()

    def _ask_once(self) -> None:
        """The learner may have been tuned before this node started."""
        if self._asking and self._asking.service_is_ready():
            answer, self._asking = self._asking.call_async(GetParameters.Request(names=LIVE)), None
            answer.add_done_callback(lambda done: self._follow(zip(LIVE, done.result().values, strict=False)))

    def _on_parameter_event(self, event: ParameterEvent) -> None:
        if event.node == self._learner:
            self._follow((each.name, each.value) for each in (*event.new_parameters, *event.changed_parameters))

    def _follow(self, values: Iterable[tuple[str, ParameterValue]]) -> None:
        before = {name: value for name, _, value in walk(self._in_effect)}
        given = {name: parameter_value_to_python(value) for name, value in values if name in LIVE}
        if changed := {name: value for name, value in given.items() if value not in (None, before[name])}:
            self._in_effect = override(self._in_effect, changed)
            now = time.strftime('%Y-%m-%d %H:%M:%S')
            self._changes += [f'# {name} was {before[name]} until {now}.\n' for name in changed]
            self._write_parameters()

    def _write_parameters(self) -> None:
        text = dump_parameters(self._in_effect, changed_only=True) + ''.join(self._changes[-MAX_CHANGES:])
        replace_files({self._path / PARAMETER_FILE: text.encode()})

    def _write(self, arrivals: list[Arrival]) -> None:
        for source, message, received_ns in arrivals:
            if source.role in (Role.IMAGE, Role.DEPTH):
                slot = received_ns // self._image_period_ns
                if slot == self._slots.get(source.role):
                    continue
                self._slots[source.role] = slot
            topic = Topic(source.topic, source.type, latched=source.role is Role.TF_STATIC)
            with self._disk_errors():
                self._bag.write(topic, received_ns, serialize_message(message), _definition(source.type))

    def _write_diagnostics(self, message: DiagnosticArray) -> None:
        message.status = [status for status in message.status if status.hardware_id == self.robot]
        if message.status:
            self._write_own(DIAGNOSTICS, message)

    def _write_own(self, topic: Topic, message: Any) -> None:
        if now_ns := self.now_ns():
            with self._disk_errors():
                self._bag.write(topic, now_ns, serialize_message(message), _definition(topic.type))

    def _require_space(self) -> None:
        if shutil.disk_usage(self._path.parent).free < RESERVE:
            self.close()
            raise InputError(f'Recording stops, as {self._path.parent} has under 1 GB free; free some space.')

    @contextlib.contextmanager
    def _disk_errors(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            raise InputError(
                f'Cannot record to {self._path} ({error.strerror}); check node.recording_folder.'
            ) from None


@functools.cache
def _definition(type_name: str) -> str:
    """Clearpath's types vary by release, so the bag gets this robot's own."""
    return joined(installed_definitions(type_name)) if type_name in (*RELEASED, STATUS) else ''


def main() -> int:
    return run(RecorderNode)
