"""Packets as IPv4 UDP datagrams, for Wi-Fi that comes and goes."""

from __future__ import annotations

import contextlib
import socket
import threading

from d4l_ros.errors import InputError
from d4l_ros.values import Roster

_LOOK_UP_S = 5.0  # between look-ups of a host name, whose address changes with its robot's DHCP lease
_MAX_BYTES = 256  # longer datagrams are no packets of ours, and may be cut short
_MAX_BATCH = 512  # so that a flood cannot hold the caller


class UdpLink:
    def __init__(self, name: str, team: Roster) -> None:
        addresses = {member.name: _split(member.address) for member in team.members}
        self._socket = _listen(*addresses[name])
        self._addresses = {other: addresses[other] for other in team.neighbours[name]}
        self._resolved: dict[str, tuple[str, int]] = {}
        self._problems: dict[str, str] = {}
        self._closed = threading.Event()
        # A look-up can take seconds, so each has a thread.
        for other in self._addresses:
            threading.Thread(target=self._keep_resolved, args=(other,), daemon=True).start()

    @property
    def problem(self) -> str:
        return next(iter(self._problems.values()), '')

    def send(self, recipient: str, packet: bytes) -> None:
        host, _ = self._addresses[recipient]
        if recipient not in self._resolved:
            self._problems[recipient] = f'The host {host} of {recipient} is unknown; check it, or give its IP address.'
            return
        try:
            self._socket.sendto(packet, self._resolved[recipient])
        except OSError as error:
            self._problems[recipient] = f'Cannot send to {recipient} at {host} ({error.strerror}); check the network.'
        else:
            self._problems.pop(recipient, None)

    def receive(self) -> list[bytes]:
        packets: list[bytes] = []
        with contextlib.suppress(OSError):
            while len(packets) < _MAX_BATCH:
                packets.append(self._socket.recv(_MAX_BYTES))
        return packets

    def close(self) -> None:
        self._closed.set()
        self._socket.close()

    def _keep_resolved(self, name: str) -> None:
        host, port = self._addresses[name]
        while not self._closed.is_set():
            with contextlib.suppress(OSError):  # keep the last answer
                self._resolved[name] = socket.gethostbyname(host), port
                if self._resolved[name][0] == host:
                    return  # it was a number already
            self._closed.wait(_LOOK_UP_S)


def _split(address: str) -> tuple[str, int]:
    host, port = address.split(':')
    return host, int(port)


def _listen(host: str, port: int) -> socket.socket:
    # The robot's own address may not exist until its Wi-Fi is up, so only a team on loopback binds to it.
    on_loopback = host == 'localhost' or host.startswith('127.')
    listener = socket.socket(socket.AF_INET, socket.SOCK_DGRAM)
    try:
        listener.bind((host if on_loopback else '', port))
    except OSError as error:
        listener.close()
        raise InputError(
            f'Cannot listen on UDP port {port} ({error.strerror}); stop what holds it, or change the team file.'
        ) from None
    listener.setblocking(False)
    return listener
