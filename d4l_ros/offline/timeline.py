"""Puts several robots' readings on one clock that starts at zero, never runs backwards and skips long silences."""

from __future__ import annotations

import heapq
from collections.abc import Iterable, Iterator, Sequence
from operator import itemgetter
from typing import Protocol

from d4l_ros.values import SECOND, Reading

MAX_SILENCE_NS = 5 * SECOND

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


class SteadyClock:
    """The time that has passed in a stream of log times. A jump, forwards or back, counts for little or nothing."""

    def __init__(self) -> None:
        self.elapsed_ns = 0
        self.log_ns: int | None = None  # where the stream is now
        self.n_jumps = 0

    def follow(self, log_ns: int) -> int:
        step = 0 if self.log_ns is None else log_ns - self.log_ns
        jumped = abs(step) > MAX_SILENCE_NS
        self.n_jumps += jumped
        if step >= 0 or jumped:  # otherwise this reading is merely out of order
            self.log_ns = log_ns
            self.elapsed_ns += min(max(step, 0), MAX_SILENCE_NS)
        return self.elapsed_ns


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
