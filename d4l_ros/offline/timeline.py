"""Puts several robots' readings on one clock that starts at zero, never runs backwards and skips long silences."""

from __future__ import annotations

import heapq
from collections.abc import Iterable, Iterator, Sequence
from operator import itemgetter
from typing import Protocol

from d4l_ros.sensing.clocks import SteadyClock
from d4l_ros.values import Reading

Event = tuple[int, str, Reading]  # time, robot, reading


class Playable(Protocol):
    """One robot's recording, from bags or from the simulator."""

    @property
    def name(self) -> str: ...

    @property
    def start_ns(self) -> int: ...

    @property
    def end_ns(self) -> int: ...

    def readings(self) -> Iterator[Reading]: ...


def interleave(recordings: Sequence[Playable], *, shared_clock: bool) -> Iterator[Event]:
    """All readings in the order of play. The recordings start together, unless their log times are of one clock."""
    streams = [_events(recording) for recording in recordings]
    if shared_clock:
        return _steady(heapq.merge(*streams, key=itemgetter(0)))
    return iter(heapq.merge(*map(_steady, streams), key=itemgetter(0)))


def _events(recording: Playable) -> Iterator[Event]:
    return ((reading.received_ns, recording.name, reading) for reading in recording.readings())


def _steady(events: Iterable[Event]) -> Iterator[Event]:
    clock = SteadyClock()
    return ((clock.follow(log_ns), name, reading) for log_ns, name, reading in events)
