"""A radio channel that the whole team shares, with rate, loss, bursts, delay, duplicates and outages."""

from __future__ import annotations

import heapq
import random
from collections.abc import Collection, Sequence

from d4l_ros.errors import InputError
from d4l_ros.parameters.radio import SimulatedLinkParameters
from d4l_ros.values import SECOND

_MAX_BACKLOG_S = 2.0  # a module's buffers are small: what cannot go out by then is lost


class Channel:
    """Time passes only in `advance`. Outages count from its first call."""

    def __init__(self, names: Sequence[str], parameters: SimulatedLinkParameters, *, seed: int = 0) -> None:
        self.cut_off: Collection[str] = ()  # these hear each other, but not the rest
        self._parameters = parameters
        self._outages = _outages(parameters.outages, sorted(names))
        self._random = random.Random(seed)
        self._in_flight: list[tuple[float, str, bytes]] = []  # a heap, by time of arrival
        self._arrived: dict[str, list[bytes]] = {}
        self._losing: dict[tuple[str, str], bool] = {}
        self._start_ns: int | None = None
        self._now = 0.0
        self._busy_until = 0.0

    def advance(self, now_ns: int) -> None:
        if self._start_ns is None:
            self._start_ns = now_ns
        self._now = max(self._now, (now_ns - self._start_ns) / SECOND)
        while self._in_flight and self._in_flight[0][0] <= self._now:
            _, recipient, packet = heapq.heappop(self._in_flight)
            self._arrived.setdefault(recipient, []).append(packet)

    def transmit(self, sender: str, recipient: str, packet: bytes) -> None:
        parameters = self._parameters
        if self._busy_until - self._now > _MAX_BACKLOG_S:
            return
        airtime = len(packet) / parameters.bytes_per_second if parameters.bytes_per_second else 0.0
        self._busy_until = max(self._busy_until, self._now) + airtime
        if self._separated(sender, recipient) or self._loses(sender, recipient):
            return
        for _ in range(2 if self._random.random() < parameters.duplicates else 1):
            arrival = self._busy_until + parameters.delay + parameters.jitter * self._random.random()
            heapq.heappush(self._in_flight, (arrival, recipient, packet))

    def collect(self, recipient: str) -> list[bytes]:
        return self._arrived.pop(recipient, [])

    def _separated(self, sender: str, recipient: str) -> bool:
        return (sender in self.cut_off) != (recipient in self.cut_off) or any(
            start <= self._now < end and name in (None, sender, recipient) for name, start, end in self._outages
        )

    def _loses(self, sender: str, recipient: str) -> bool:
        """Step a two-state Markov chain that has the wanted share of losses and mean length of their runs."""
        loss = chance = self._parameters.loss
        was_losing = self._losing.get((sender, recipient))
        if was_losing is not None and loss < 1:
            recovery = min(1 / self._parameters.burst, 1 - loss)  # even independent losses come in runs
            chance = 1 - recovery if was_losing else recovery * loss / (1 - loss)
        self._losing[sender, recipient] = losing = self._random.random() < chance
        return losing


class SimulatedLink:
    """One robot's end of a channel."""

    problem = ''

    def __init__(self, channel: Channel, name: str) -> None:
        self._channel = channel
        self._name = name

    def send(self, recipient: str, packet: bytes) -> None:
        self._channel.transmit(self._name, recipient, packet)

    def receive(self) -> list[bytes]:
        return self._channel.collect(self._name)

    def close(self) -> None:
        """There is nothing to release."""


def _outages(numbers: Sequence[float], names: list[str]) -> list[tuple[str | None, float, float]]:
    outages = []
    for robot, start, end in zip(numbers[::3], numbers[1::3], numbers[2::3], strict=True):
        if robot not in range(len(names) + 1) or end <= start:
            raise InputError(
                f'Parameter simulated_link.outages holds {robot:g}, {start:g}, {end:g}; '
                f'write a robot from 1 to {len(names)} (or 0 for all), a start and a later end.'
            )
        outages.append((names[int(robot) - 1] if robot else None, start, end))
    return outages
