"""What an XBee's settings are, and which of them a team needs changed. The facts are from Digi's manuals."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from enum import Enum

from d4l_ros.values import PACKET_OVERHEAD, Roster
from d4l_ros.values.team import MIN_PAYLOAD_BYTES

FAST_BAUD_RATE = 115200

_FRAGMENTED = 255  # what Zigbee firmware reports, though one packet on the air holds far less
_ZIGBEE_PAYLOAD, _ENCRYPTED_ZIGBEE_PAYLOAD = 84, 66
_BAUD_PER_BYTE = 15  # ten bits a byte, and half as much again for the framing and the statuses

# Values of AI. Those under 0x20 are of 802.15.4, and the rest of Zigbee.
_FIRST_ZIGBEE_STATUS = 0x20
_WINDOW_CLOSED = 0x23
_KEY_REFUSED = (0x27, 0x44, 0xAC, 0xAD, 0xAF)
_SCANNING = 0xFF  # in both


class Firmware(Enum):
    ZIGBEE = 'Zigbee'
    DIGIMESH = 'DigiMesh'
    IEEE_802_15_4 = '802.15.4'
    UNKNOWN = 'not recognised'


_TO_MEET = {
    Firmware.ZIGBEE: 'give all modules the same ID, SC, ZS, EE and KY, and set CE=1 on exactly one',
    Firmware.DIGIMESH: 'give all modules the same ID, CH (HP at 900 MHz), EE and KY, and leave CE at 0',
    Firmware.IEEE_802_15_4: 'give all modules the same ID, CH, MM, EE and KY, and leave CE and A1 at 0',
    Firmware.UNKNOWN: 'give all modules the same firmware, ID, EE and KY',
}


@dataclass(frozen=True)
class Settings:
    address: str
    firmware: Firmware
    mode: int  # AP: 0 is transparent, 1 and 2 are the API
    baud_rate: int
    payload_bytes: int | None  # None if the firmware does not tell
    association: int | None  # AI: 0 once it has joined a network

    @classmethod
    def read(cls, query: Callable[[str], int | None], firmware: Firmware, baud_rate: int) -> Settings:
        """`query` answers an AT command, with None where the firmware lacks it."""
        payload_bytes = query('NP')
        if (payload_bytes or 0) >= _FRAGMENTED and firmware in (Firmware.ZIGBEE, Firmware.UNKNOWN):
            payload_bytes = _ENCRYPTED_ZIGBEE_PAYLOAD if query('EE') else _ZIGBEE_PAYLOAD
        address = f'{query("SH") or 0:08X}{query("SL") or 0:08X}'
        return cls(address, firmware, query('AP') or 0, baud_rate, payload_bytes, query('AI'))

    @property
    def in_api_mode(self) -> bool:
        return self.mode in (1, 2)


def unjoined(firmware: Firmware, association: int | None) -> str:
    """A sentence on why a module with this AI is in no network, or nothing."""
    if not association or firmware is Firmware.DIGIMESH:  # which has no joining
        return ''
    if association == _WINDOW_CLOSED:
        return (
            'The XBee has joined no network, as the join window is closed, which it is NJ seconds (254 on an XBee 3) '
            'after the coordinator starts; switch the coordinator off and on, or set NJ=FF on all modules.'
        )
    if association in _KEY_REFUSED:
        return 'The XBee has joined no network, as its key is refused; give all modules the same EE, EO and KY.'
    if firmware is Firmware.UNKNOWN and association != _SCANNING:
        firmware = Firmware.ZIGBEE if association >= _FIRST_ZIGBEE_STATUS else Firmware.IEEE_802_15_4
    return f'The XBee has joined no network; {_TO_MEET[firmware]}.'


def how_to_meet(firmware: Firmware) -> str:
    """For a module that reports no fault, yet does not reach another."""
    hops = ' This firmware relays nothing, so neighbours must be in direct range.'
    return f'Check power and range, and {_TO_MEET[firmware]}.{hops if firmware is Firmware.IEEE_802_15_4 else ""}'


def misfits(settings: Settings, team: Roster) -> list[str]:
    """Sentences on what keeps this module from carrying the team's packets."""
    sentences = []
    if settings.payload_bytes is not None and settings.payload_bytes < team.block_length + PACKET_OVERHEAD:
        cure = f'set payload_bytes to {settings.payload_bytes} in the team file'
        if settings.payload_bytes < MIN_PAYLOAD_BYTES:
            what = 'APS security and source routing' if settings.firmware is Firmware.ZIGBEE else 'encryption (EE=0)'
            cure = f'turn off {what}, as a packet needs {MIN_PAYLOAD_BYTES}'
        sentences.append(f'The XBee carries only {settings.payload_bytes} bytes a packet; {cure}.')
    if settings.baud_rate < _BAUD_PER_BYTE * team.robot_bytes_per_second:
        cure = f'set BD=7 and radio.baud_rate to {FAST_BAUD_RATE}'
        if settings.baud_rate >= FAST_BAUD_RATE:
            cure = 'lower bytes_per_second in the team file'
        rate = team.robot_bytes_per_second
        sentences.append(f"{settings.baud_rate} baud is too slow for a robot's {rate:.0f} B/s; {cure}.")
    return sentences
