"""Where a model comes from: which robots learned it, when, where, and with which thresholds."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import NamedTuple

import numpy as np

from d4l_ros.errors import InputError
from d4l_ros.values import Array
from d4l_ros.values.arrays import checked

MAX_RECORDS = 256  # the latest are kept
MAX_TEXT = 2000


class Provenance(NamedTuple):
    robot: str
    site: str
    settings: str  # `name=value` for each parameter that decides a label, with spaces between
    first_ns: int  # by the robot's own stamps
    last_ns: int


def joined(records: Iterable[Provenance]) -> tuple[Provenance, ...]:
    """One for each robot, site and settings, the latest last."""
    spans: dict[tuple[str, str, str], Provenance] = {}
    for record in records:
        held = spans.get(key := record[:3], record)
        spans[key] = Provenance(*key, min(held.first_ns, record.first_ns), max(held.last_ns, record.last_ns))
    return tuple(sorted(spans.values(), key=lambda record: (record.last_ns, record))[-MAX_RECORDS:])


def to_arrays(records: tuple[Provenance, ...]) -> dict[str, Array]:
    return {
        name: np.array([getattr(record, name) for record in records], np.int64 if name.endswith('_ns') else str)
        for name in Provenance._fields
    }


def from_arrays(arrays: Mapping[str, Array]) -> tuple[Provenance, ...]:
    count = len(checked(arrays, 'robot', (None,), str))
    if count > MAX_RECORDS:
        raise InputError(f'it has over {MAX_RECORDS} records of provenance')
    texts = [checked(arrays, name, (count,), str).tolist() for name in Provenance._fields[:3]]
    stamps = [
        checked(arrays, name, (count,), np.int64, limits=(0, 2**63 - 1)).tolist() for name in Provenance._fields[3:]
    ]
    if any(len(text) > MAX_TEXT for column in texts for text in column):
        raise InputError('its records of provenance are too long')
    return tuple(Provenance(*row) for row in zip(*texts, *stamps, strict=True))
