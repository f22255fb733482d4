"""The ways that packets travel: XBee, UDP and a simulation. All carry the same bytes and promise no delivery."""

from typing import Protocol


class Link(Protocol):
    """One robot's end. No call waits for the medium, and none raises because of it."""

    @property
    def problem(self) -> str:
        """A sentence on what is wrong at this end, or nothing."""

    def send(self, recipient: str, packet: bytes) -> None: ...

    def receive(self) -> list[bytes]:
        """What has arrived since the last call, from anyone."""

    def close(self) -> None: ...
