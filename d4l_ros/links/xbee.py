"""Packets through an XBee. One thread owns the serial port, and opens it again whenever it fails or falls silent."""

from __future__ import annotations

import threading
import time
from collections import deque
from typing import Any

from d4l_ros.errors import InputError
from d4l_ros.links import xbee_module as api
from d4l_ros.links.xbee_settings import Settings, misfits, unjoined
from d4l_ros.parameters.radio import RadioParameters
from d4l_ros.values import Roster

_TURN_S = 0.01  # about as long as a full packet takes on the serial line at 115200 baud
_REOPEN_S = 0.5  # so that an unplugged module costs no processor time
_POLL_S = 1.0  # the module is asked this often whether it has joined, which also shows that it is alive
_SILENCE_S = 3.0  # three polls, so that one lost reply does not reopen the port

# A module queues about four packets, and retries those for an absent robot for seconds. So only a few packets for one
# neighbour may await their status. A status can be lost, so the wait for it has an end.
_MAX_PENDING = 2
_STATUS_S = 1.0

_MAX_OUTGOING = 16  # for each neighbour; blocks that waited longer are stale, and the oldest go
_MAX_INCOMING = 512  # over four seconds of a full serial line, while the node is busy


def require_port(parameters: RadioParameters) -> None:
    if not parameters.port:
        # No default is safe: on a Husky, the first USB serial port is often the motor controller's.
        raise InputError("The team talks by XBee but radio.port is empty; set it to the module's serial port.")


class XBeeLink:
    def __init__(self, name: str, team: Roster, parameters: RadioParameters) -> None:
        require_port(parameters)
        self.problem = f'The XBee at {parameters.port} has not answered yet; give it a moment.'
        self._name = name
        self._team = team
        self._parameters = parameters
        self._addresses = {member.name: member.address for member in team.members}
        self._outgoing: dict[str, deque[bytes]] = {
            other: deque(maxlen=_MAX_OUTGOING) for other in team.neighbours[name]
        }
        self._incoming: deque[bytes] = deque(maxlen=_MAX_INCOMING)
        self._closed = threading.Event()
        self._thread = threading.Thread(target=self._keep_connected, daemon=True)
        self._thread.start()

    def send(self, recipient: str, packet: bytes) -> None:
        self._outgoing[recipient].append(packet)

    def receive(self) -> list[bytes]:
        return [self._incoming.popleft() for _ in range(len(self._incoming))]

    def close(self) -> None:
        self._closed.set()
        self._thread.join()

    def _keep_connected(self) -> None:
        while not self._closed.is_set():
            try:
                with api.open_port(self._parameters.port, self._parameters.baud_rate) as port:
                    self._serve(api.Module(port, _SILENCE_S))
            except InputError as error:
                self.problem = str(error)
                self._closed.wait(_REOPEN_S)

    def _serve(self, module: api.Module) -> None:
        settings = api.read_settings(module.query, self._parameters.baud_rate)
        misfit = self._misfit(settings)
        self.problem = unjoined(settings.firmware, settings.association) or misfit
        for packets in self._outgoing.values():
            packets.clear()  # these grew old while the module was away
        sender = _Sender(module, self._outgoing, self._addresses, self._parameters.baud_rate)
        heard_at = polled_at = time.monotonic()
        while not self._closed.is_set():
            sender.take_turn()
            for message in module.messages(_TURN_S):
                heard_at = time.monotonic()
                if (packet := api.packet_in(message)) is not None:
                    self._incoming.append(packet)
                elif api.is_reply(message):
                    self.problem = unjoined(settings.firmware, api.number_in(message)) or misfit
                elif api.is_status(message):
                    sender.settle(message)
                    if api.was_too_large(message) and not misfit:
                        misfit = 'The XBee refuses packets as too large; lower payload_bytes in the team file.'
            now = time.monotonic()
            if polled_at - heard_at > _SILENCE_S:
                raise module.no_answer()
            if now - polled_at > _POLL_S:
                polled_at = now
                module.ask('AI')

    def _misfit(self, settings: Settings) -> str:
        expected = self._addresses[self._name]
        if settings.address != expected:
            return f'The XBee is {settings.address}, but the team file gives {self._name} {expected}; correct the file.'
        return next(iter(misfits(settings, self._team)), '')


class _Sender:
    """Hands packets to the module, neighbour by neighbour, no faster than it and its serial line can take them."""

    def __init__(
        self, module: api.Module, outgoing: dict[str, deque[bytes]], addresses: dict[str, str], baud_rate: int
    ) -> None:
        self._module = module
        self._outgoing = outgoing
        self._addresses = addresses
        self._byte_s = api.BITS_PER_BYTE / baud_rate
        self._turns = deque(outgoing)
        self._pending: dict[int, tuple[str, float]] = {}  # message id -> recipient, time of sending
        self._line_free_at = 0.0

    def take_turn(self) -> None:
        now = time.monotonic()
        self._pending = {key: sent for key, sent in self._pending.items() if now - sent[1] < _STATUS_S}
        busy = [recipient for recipient, _ in self._pending.values()]
        ready = (name for name in self._turns if self._outgoing[name] and busy.count(name) < _MAX_PENDING)
        if now < self._line_free_at or (recipient := next(ready, None)) is None:
            return
        self._turns.remove(recipient)
        self._turns.append(recipient)
        packet = self._outgoing[recipient].popleft()
        self._pending[self._module.transmit(self._addresses[recipient], packet)] = recipient, now
        self._line_free_at = now + (len(packet) + api.FRAMING_BYTES) * self._byte_s

    def settle(self, status: Any) -> None:
        self._pending.pop(status.frame_id, None)
