"""A team's real bridges, joined by the simulated link."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Mapping

import numpy as np

from d4l_ros.files.key_file import KEY_BYTES
from d4l_ros.links.simulated import Channel, SimulatedLink
from d4l_ros.parameters import Parameters
from d4l_ros.radio.bridge import Bridge
from d4l_ros.values import Block, Finding, LinkHealth, Roster


def default_team(names: list[str], parameters: Parameters) -> Roster:
    """The team where there is no team file: everyone neighbours everyone, and they share the simulated channel."""
    rate = parameters.simulated_link.bytes_per_second
    return Roster.complete(names, bytes_per_second=rate) if rate else Roster.complete(names)


class SimulatedRadio:
    def __init__(self, team: Roster, parameters: Parameters, *, seed: int = 0) -> None:
        self.bytes_sent = 0  # by the whole team, hellos and lost packets included
        self._team = team
        self._random = np.random.default_rng(seed)
        self._key = self._random.bytes(KEY_BYTES)
        self._channel = Channel(team.names, parameters.simulated_link, seed=seed)
        self._links = {name: SimulatedLink(self._channel, name) for name in team.names}
        self._bridges: dict[str, Bridge] = {}
        for name in team.names:
            self.restart(name)

    def send(self, blocks: Iterable[Block], now_ns: int) -> None:
        """Hand each block to its sender's bridge, which sends it at once if its budget allows."""
        self._channel.advance(now_ns)
        for block in blocks:
            self._bridges[block.sender].send(block)
            self._transmit(block.sender, now_ns)

    def advance(self, now_ns: int) -> list[Block]:
        """Return the blocks that have reached their recipients."""
        self._channel.advance(now_ns)
        blocks = []
        for name, bridge in self._bridges.items():
            self._transmit(name, now_ns)
            for packet in self._links[name].receive():
                blocks += bridge.receive(packet)
        return blocks

    def health(self, name: str) -> Mapping[str, LinkHealth]:
        return self._bridges[name].health()

    def findings(self, name: str) -> list[Finding]:
        return [finding for other in self._team.neighbours[name] for finding in self._bridges[name].findings(other)]

    def restart(self, name: str) -> None:
        """Give this robot a new bridge, which remembers nothing."""
        self._bridges[name] = Bridge(name, self._team, self._key, self._random.bytes)

    def cut(self, names: Collection[str]) -> None:
        """Cut these robots off from the rest, until the next call; `()` joins everyone again."""
        self._channel.cut_off = frozenset(names)

    def _transmit(self, name: str, now_ns: int) -> None:
        for recipient, payload in self._bridges[name].advance(now_ns):
            self.bytes_sent += len(payload)
            self._links[name].send(recipient, payload)
