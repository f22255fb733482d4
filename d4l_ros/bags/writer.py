"""Writes one robot's readings as a ROS 2 bag."""

from __future__ import annotations

from collections.abc import Iterable
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
from rosbags.interfaces import Nodetype, Qos, QosDurability, QosHistory, QosLiveliness, QosReliability, QosTime
from rosbags.rosbag2 import StoragePlugin, Writer
from rosbags.typesys import Stores, get_typestore
from rosbags.typesys.store import Typestore

from d4l_ros.messages.compose import Fields, Topic, compose
from d4l_ros.values import Reading


def write_bag(path: Path, namespace: str, readings: Iterable[Reading]) -> None:
    """Stream into a new folder, as mcap, with the topics of a Jazzy Husky."""
    types = _types()
    connections = {}
    # Version 9 stores QoS in a form that Humble cannot read.
    with Writer(path, version=8, storage_plugin=StoragePlugin.MCAP) as writer:
        for topic, received_ns, fields in compose(readings):
            if topic not in connections:
                connections[topic] = writer.add_connection(
                    f'/{namespace}/{topic.name}', topic.type, typestore=types, offered_qos_profiles=[_qos(topic)]
                )
            writer.write(connections[topic], received_ns, types.serialize_cdr(_message(topic.type, fields), topic.type))


@cache
def _types() -> Typestore:
    return get_typestore(Stores.ROS2_JAZZY)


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


def _message(type_name: str, fields: Fields) -> Any:
    """`rosbags` types have no defaults, so the fields that were left out are made zero here."""
    _, definitions = _types().fielddefs[type_name]
    return _types().types[type_name](**{name: _value(form, fields.get(name)) for name, form in definitions})


def _value(form: tuple[Nodetype, Any], given: Any) -> Any:
    node, detail = form
    if node == Nodetype.NAME:
        return _message(detail, given or {})
    if node == Nodetype.BASE:
        return given or ('' if detail[0] == 'string' else 0)
    (item_node, item_detail), length = detail
    if item_node == Nodetype.NAME:
        return [_message(item_detail, item) for item in given or ()]
    return np.zeros(length, item_detail[0]) if given is None else given
