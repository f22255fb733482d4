"""A conversation with one XBee in API mode. Digi's library frames the messages and reads the port.

Its `XBeeDevice` is not used: that class's reader spins on an unplugged port, its writes have no timeout, and it
remembers every sender that it ever heard. A *message* here is what Digi calls an API frame.
"""

from __future__ import annotations

import itertools
import os
import re
import termios
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from d4l_ros.errors import InputError
from d4l_ros.links.xbee_settings import Firmware, Settings

_INSTALL = "run `pip install 'digi-xbee>=1.4.1'`"

try:
    from digi.xbee import __version__
    from digi.xbee.exception import CommunicationException, TimeoutException, XBeeException
    from digi.xbee.models.address import XBee16BitAddress, XBee64BitAddress
    from digi.xbee.models.mode import OperatingMode
    from digi.xbee.models.protocol import XBeeProtocol
    from digi.xbee.models.status import ATCommandStatus, TransmitStatus
    from digi.xbee.packets import common, factory, raw
    from digi.xbee.serial import XBeeSerialPort
except ImportError:
    raise InputError(f'An XBee needs the digi-xbee library; {_INSTALL}.') from None
if [int(number) for number in re.findall(r'\d+', __version__)] < [1, 4, 1]:
    raise InputError(f'digi-xbee {__version__} is too old to lock a serial port; {_INSTALL}.')

BITS_PER_BYTE = 10  # on the serial line, with its start and stop bits
FRAMING_BYTES = 18  # around a packet on the serial line

_GAP_S = 0.1  # a message that pauses this long has lost bytes
_WRITE_TIMEOUT_S = 2.0  # or a stalled USB adapter would hold its thread for ever
_MAX_MESSAGE_BYTES = 600  # the longest message, with every byte escaped
_PACKETS = (common.ReceivePacket, common.ExplicitRXIndicatorPacket, raw.RX64Packet, raw.RX16Packet)
_STATUSES = (common.TransmitStatusPacket, raw.TXStatusPacket)
_FIRMWARES = {
    XBeeProtocol.ZIGBEE: Firmware.ZIGBEE,
    XBeeProtocol.DIGI_MESH: Firmware.DIGIMESH,
    XBeeProtocol.RAW_802_15_4: Firmware.IEEE_802_15_4,
}


class NoAnswer(InputError):
    """The port works, but no XBee answers on it in API mode at this baud rate."""


class _Port(XBeeSerialPort):
    """Gives up on a message whose length was garbled, which would otherwise swallow up to 64 kB of later ones."""

    def wait_for_frame(self, operating_mode: Any) -> Any:
        self._bytes_left = _MAX_MESSAGE_BYTES
        return super().wait_for_frame(operating_mode)

    def read_byte(self) -> Any:
        self._bytes_left -= 1
        if self._bytes_left < 0:
            raise TimeoutException
        return super().read_byte()


@contextmanager
def open_port(path: str, baud_rate: int) -> Iterator[Any]:
    """Yield the port, locked against other programs. Any failure of it, then or later, is an `InputError`."""
    port = _Port(baud_rate, path, timeout=_GAP_S, exclusive=True)
    try:
        port.write_timeout = _WRITE_TIMEOUT_S
        port.open()
        try:
            yield port
        finally:
            port.reset_output_buffer()  # or closing waits for a stalled device
    except (OSError, termios.error, CommunicationException) as error:
        reason = os.strerror(error.errno) if isinstance(error, OSError) and error.errno else error
        raise InputError(
            f'Cannot use the XBee at {path} ({reason}); check that it is plugged in, that no other program holds it '
            'and that you are in the dialout group.'
        ) from None
    finally:
        port.close()


class Module:
    def __init__(self, port: Any, patience_s: float) -> None:
        """Raise `NoAnswer` whenever a reply takes longer than `patience_s`."""
        self._port = port
        self._patience_s = patience_s
        self._ids = itertools.cycle(range(1, 256))  # 0 would ask for no reply
        self._mode = OperatingMode.API_MODE
        # This first exchange holds no byte that would be escaped, so it reads the same in both API modes.
        if self.query('AP') == OperatingMode.ESCAPED_API_MODE.code:
            self._mode = OperatingMode.ESCAPED_API_MODE

    def query(self, command: str) -> int | None:
        """Wait for a setting, passing over all else that arrives. None if this firmware has no such setting."""
        request = self.ask(command)
        for message in self.messages(self._patience_s):
            if is_reply(message) and message.frame_id == request:
                return number_in(message)
        raise self.no_answer()

    def ask(self, command: str) -> int:
        """Send an AT command, and return the id that its replies will have."""
        return self._write(common.ATCommQueuePacket(next(self._ids), command))

    def transmit(self, address: str, packet: bytes) -> int:
        """Send a packet, and return the id that its status will have."""
        addresses = XBee64BitAddress.from_hex_string(address), XBee16BitAddress.UNKNOWN_ADDRESS
        return self._write(common.TransmitPacket(next(self._ids), *addresses, 0, 0, rf_data=bytearray(packet)))

    def messages(self, seconds: float) -> Iterator[Any]:
        """Yield what the module says during this time, less what the serial line garbled."""
        deadline = time.monotonic() + seconds
        while (left := deadline - time.monotonic()) > 0:
            if not self._port.in_waiting:
                time.sleep(min(left, 0.01))
            elif (message := self._read()) is not None:
                yield message

    def no_answer(self) -> NoAnswer:
        path = self._port.port
        return NoAnswer(f'No XBee answers at {path} in API mode at {self._port.baudrate} baud; run `d4l radio {path}`.')

    def _write(self, message: Any) -> int:
        self._port.write_frame(message.output(escaped=self._mode == OperatingMode.ESCAPED_API_MODE))
        return int(message.frame_id)

    def _read(self) -> Any:
        try:
            content = self._port.wait_for_frame(self._mode)
            return factory.build_frame(content, self._mode) if content else None
        except (XBeeException, ValueError, LookupError, AttributeError, TypeError):  # its parsers trust their input
            return None


def read_settings(query: Callable[[str], int | None], baud_rate: int) -> Settings:
    """`query` answers an AT command, with None where the firmware lacks it."""
    hardware, version, firmware = query('HV'), query('VR'), Firmware.UNKNOWN
    if hardware and version:  # the model is in the high byte of the first
        protocol = XBeeProtocol.determine_protocol(hardware >> 8, version.to_bytes(4, 'big').lstrip(b'\0'))
        firmware = _FIRMWARES.get(protocol, firmware)
    return Settings.read(query, firmware, baud_rate)


def packet_in(message: Any) -> bytes | None:
    return bytes(message.rf_data or b'') if isinstance(message, _PACKETS) else None


def is_status(message: Any) -> bool:
    return isinstance(message, _STATUSES)


def was_delivered(status: Any) -> bool:
    return bool(status.transmit_status == TransmitStatus.SUCCESS)


def was_too_large(status: Any) -> bool:
    return bool(status.transmit_status == TransmitStatus.PAYLOAD_TOO_LARGE)


def is_reply(message: Any) -> bool:
    return isinstance(message, common.ATCommResponsePacket)


def number_in(reply: Any) -> int | None:
    if reply.status != ATCommandStatus.OK or not reply.command_value:
        return None
    return int.from_bytes(reply.command_value, 'big')
