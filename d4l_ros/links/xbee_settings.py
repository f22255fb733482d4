"""What an XBee's settings are, and which of them a team needs changed."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass

from d4l_ros.values import PACKET_OVERHEAD, Team

FAST_BAUD_RATE = 115200
NOT_JOINED = 'The XBee has joined no network; give all the same ID, and on Zigbee set CE=1 on exactly one.'

_FRAGMENTED = 255  # what Zigbee firmware reports, though one packet on the air holds far less
_ZIGBEE_PAYLOAD, _ENCRYPTED_ZIGBEE_PAYLOAD = 84, 66
_BAUD_PER_BYTE = 15  # ten bits a byte, and half as much again for the framing and the statuses


@dataclass(frozen=True)
class Settings:
    address: str
    mode: int  # AP: 0 is transparent, 1 and 2 are the API
    baud_rate: int
    payload_bytes: int | None  # None if the firmware does not tell
    joined: bool

    @classmethod
    def read(cls, query: Callable[[str], int | None], baud_rate: int) -> Settings:
        """`query` answers an AT command, with None where the firmware lacks it."""
        payload_bytes = query('NP')
        if payload_bytes is not None and payload_bytes >= _FRAGMENTED:
            payload_bytes = _ENCRYPTED_ZIGBEE_PAYLOAD if query('EE') else _ZIGBEE_PAYLOAD
        address = f'{query("SH") or 0:08X}{query("SL") or 0:08X}'
        return cls(address, query('AP') or 0, baud_rate, payload_bytes, joined=not query('AI'))

    @property
    def in_api_mode(self) -> bool:
        return self.mode in (1, 2)


def misfits(settings: Settings, team: Team) -> list[str]:
    """Sentences on what keeps this module from carrying the team's packets."""
    sentences = []
    if settings.payload_bytes is not None and settings.payload_bytes < team.block_length + PACKET_OVERHEAD:
        cure = f'set payload_bytes to {settings.payload_bytes} in the team file'
        if settings.payload_bytes < _ENCRYPTED_ZIGBEE_PAYLOAD:
            cure = f'turn off APS security and source routing, as a packet needs {_ENCRYPTED_ZIGBEE_PAYLOAD}'
        sentences.append(f'The XBee carries only {settings.payload_bytes} bytes a packet; {cure}.')
    if settings.baud_rate < _BAUD_PER_BYTE * team.robot_bytes_per_second:
        cure = f'set BD=7 and radio.baud_rate to {FAST_BAUD_RATE}'
        if settings.baud_rate >= FAST_BAUD_RATE:
            cure = 'lower bytes_per_second in the team file'
        rate = team.robot_bytes_per_second
        sentences.append(f"{settings.baud_rate} baud is too slow for a robot's {rate:.0f} B/s; {cure}.")
    return sentences
