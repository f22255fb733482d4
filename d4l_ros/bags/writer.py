"""Writes ROS 2 bags."""

from __future__ import annotations

from collections.abc import Iterable
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
from rosbags.interfaces import (
    Connection,
    Nodetype,
    Qos,
    QosDurability,
    QosHistory,
    QosLiveliness,
    QosReliability,
    QosTime,
)
from rosbags.rosbag2 import CompressionFormat, CompressionMode, StoragePlugin, Writer
from rosbags.typesys.store import Typestore

from d4l_ros.bags.definitions import RELEASED, standard_types, types_with
from d4l_ros.messages.compose import Fields, Topic, compose
from d4l_ros.values import Reading

PARAMETER_FILE = 'parameters.yaml'  # in a recording's folder: what its robot ran with


class BagWriter:
    """Streams serialised messages into a new folder, as mcap, with the definitions of their types."""

    def __init__(self, path: Path, *, compressed: bool = False) -> None:
        # Version 9 stores QoS in a form that Humble cannot read.
        self._writer = Writer(path, version=8, storage_plugin=StoragePlugin.MCAP)
        if compressed:  # chunk by chunk, which every reader of MCAP undoes by itself
            self._writer.set_compression(CompressionMode.STORAGE, CompressionFormat.ZSTD)
        self._connections: dict[Topic, Connection] = {}

    def __enter__(self) -> BagWriter:
        self._writer.open()
        # After a power cut there is no metadata.yaml, and `ros2 bag reindex` sees only files named as its own parts.
        storage = self._writer.storage
        assert storage
        storage.path = storage.path.rename(storage.path.with_name(f'{storage.path.stem}_0.mcap'))
        return self

    def __exit__(self, *_: object) -> None:
        self._writer.close()  # after an error too, so that what was recorded stays readable

    def write(self, topic: Topic, time_ns: int, cdr: bytes | memoryview, definition: str = '') -> None:
        """The topic's name is absolute. A type that is not standard has `definition`, or else its newest known one."""
        if topic not in self._connections:
            self._connections[topic] = self._writer.add_connection(
                topic.name, topic.type, typestore=_types(topic.type, definition), offered_qos_profiles=[_qos(topic)]
            )
        self._writer.write(self._connections[topic], time_ns, cdr)

    def write_fields(self, topic: Topic, time_ns: int, fields: Fields) -> None:
        types = _types(topic.type)
        self.write(topic, time_ns, types.serialize_cdr(_message(types, topic.type, fields), topic.type))


def write_bag(path: Path, namespace: str, readings: Iterable[Reading]) -> None:
    """Write them under the topics of a Jazzy Husky."""
    with BagWriter(path) as writer:
        for topic, received_ns, fields in compose(readings):
            writer.write_fields(topic._replace(name=f'/{namespace}/{topic.name}'), received_ns, fields)


@cache
def _types(type_name: str, definition: str = '') -> Typestore:
    definition = definition or RELEASED.get(type_name, ('',))[0]
    return types_with(type_name, definition) if definition else standard_types()


def _qos(topic: Topic) -> Qos:
    durability = QosDurability.TRANSIENT_LOCAL if topic.latched else QosDurability.VOLATILE
    unset = QosTime(0, 0)
    return Qos(
        QosHistory.KEEP_LAST,
        10,
        QosReliability.RELIABLE,
        durability,
        unset,
        unset,
        QosLiveliness.AUTOMATIC,
        unset,
        False,
    )


def _message(types: Typestore, type_name: str, fields: Fields) -> Any:
    """`rosbags` types have no defaults, so the fields that were left out are made zero here."""
    _, definitions = types.fielddefs[type_name]
    return types.types[type_name](**{name: _value(types, form, fields.get(name)) for name, form in definitions})


def _value(types: Typestore, form: tuple[Nodetype, Any], given: Any) -> Any:
    node, detail = form
    if node == Nodetype.NAME:
        return _message(types, detail, given or {})
    if node == Nodetype.BASE:
        return given or ('' if detail[0] == 'string' else 0)
    (item_node, item_detail), length = detail
    if item_node == Nodetype.NAME:
        return [_message(types, item_detail, item) for item in given or ()]
    return np.zeros(length, item_detail[0]) if given is None else given
