"""Examines an XBee in whatever mode it is, and finds out who answers through it. No setting is changed."""

from __future__ import annotations

import contextlib
import re
import time
from typing import Any

from d4l_ros.errors import InputError
from d4l_ros.links import xbee_module as api
from d4l_ros.links.xbee_settings import Settings

# Ours, the factory's, then the other standard ones.
BAUD_RATES = (115200, 9600, 57600, 38400, 19200, 230400, 4800, 2400, 1200, 460800, 921600)

_PATIENCE_S = 1.0  # for a reply, which takes a fifth of this at 1200 baud
_GUARD_S = 1.1  # the silence that must surround `+++`
_STATUS_S = 6.0  # a module looks for a route before it gives up
_TRIES = 3  # so that a lossy link is not taken for none
_DISCOVERY_TENTHS = 60  # where the firmware has no NT setting


def examine(path: str, baud_rates: tuple[int, ...] = BAUD_RATES) -> Settings:
    for baud_rate in baud_rates:
        with api.open_port(path, baud_rate) as port, contextlib.suppress(api.NoAnswer):
            try:
                return api.read_settings(api.Module(port, _PATIENCE_S).query, baud_rate)
            except api.NoAnswer:
                return _read_in_command_mode(port)
    raise InputError(f'No XBee answers at {path}; check that this is its port, and that it has power and is awake.')


def connect(port: Any) -> api.Module:
    return api.Module(port, _STATUS_S)


def answers(module: api.Module, address: str) -> bool:
    """Whether that module acknowledges a packet. Its robot's bridge need not be running."""
    for _ in range(_TRIES):
        request = module.transmit(address, b'\0')
        statuses = (message for message in module.messages(_STATUS_S) if api.is_status(message))
        status = next((status for status in statuses if status.frame_id == request), None)
        if status is not None and api.was_delivered(status):
            return True
    return False


def discover(module: api.Module) -> list[str]:
    """The addresses of the other modules in this one's network."""
    seconds = (module.query('NT') or _DISCOVERY_TENTHS) / 10
    request = module.ask('ND')
    replies = (message for message in module.messages(seconds + _PATIENCE_S) if api.is_reply(message))
    # A reply begins with a short address, then the long one. An empty reply ends the list.
    found = {bytes(reply.command_value or b'')[2:10] for reply in replies if reply.frame_id == request}
    return sorted(address.hex().upper() for address in found if len(address) == 8)


def _read_in_command_mode(port: Any) -> Settings:
    def exchange(text: str, seconds: float) -> str:
        port.reset_input_buffer()
        port.write(text.encode())
        port.timeout = seconds
        return str(port.read_until(b'\r').decode('ascii', 'replace').strip())

    def query(command: str) -> int | None:
        reply = exchange(f'AT{command}\r', _STATUS_S)
        if not reply:
            raise api.NoAnswer
        return int(reply, 16) if re.fullmatch('[0-9A-F]+', reply) else None

    time.sleep(max(0.0, _GUARD_S - _PATIENCE_S))  # waiting for an API reply has kept the line silent already
    if not exchange('+++', _GUARD_S + _PATIENCE_S).endswith('OK'):
        raise api.NoAnswer
    settings = api.read_settings(query, port.baudrate)
    exchange('ATCN\r', _PATIENCE_S)
    return settings
