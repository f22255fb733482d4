"""What the robots say to each other."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from enum import IntEnum, IntFlag
from typing import Any, NamedTuple

from d4l_ros.values.units import Array

BLOCK_VERSION = 2
PACKET_OVERHEAD = 20  # bytes that a packet adds to a block's values
MIN_PAYLOAD_BYTES = 65  # what encrypted DigiMesh carries, the least of the XBees that can serve
CONTROL_SHARE = 0.04  # of a robot's byte budget, left by the learner for the bridge's own packets
MAX_STEP = 2**24 - 1
MAX_WEIGHT = 100.0  # of the regressor, whatever a neighbour says
MAX_TEAM_SIZE = 250


class Kind(IntEnum):
    DICTIONARY = 0
    REGRESSOR = 1
    DICTIONARY_MULTIPLIER = 2
    REGRESSOR_MULTIPLIER = 3
    SUMMARY = 4  # of the evidence


class Trouble(IntFlag):
    """What a robot tells its team is wrong with it: any `Sensor`, being stuck, or labels that may be noise."""

    STUCK = 1
    GYRO = 2
    WHEELS = 4
    CAMERA = 8
    GROUND_ODOMETRY = 16
    MOTORS = 32
    GUESSING = 64


@dataclass(frozen=True, slots=True, eq=False)
class Block:
    """A slice of one robot's state, usable alone. Its numbers are `scale * values`."""

    signature: int  # 32 bits that identify the model's shape and site
    sender: str
    recipient: str
    kind: Kind
    index: int  # 0 to 255
    step: int  # the learning steps behind these values, up to MAX_STEP
    scale: float  # exact as a float16
    values: Array  # int8, at most `Roster.block_length` of them
    version: int = BLOCK_VERSION


class Parcel(NamedTuple):
    """The last four fields of a block. In a summary, the first three have meanings of their own."""

    number: int
    step: int
    scale: float
    values: Array


@dataclass(frozen=True, slots=True)
class Member:
    name: str
    address: str = ''  # `host:port` for UDP, 16 hexadecimal digits for an XBee
    start_pose: tuple[float, float, float] | None = None  # x, y, yaw of its odometry frame in the team's


@dataclass(frozen=True, slots=True)
class Roster:
    """Who exists and who talks to whom. The same on every robot."""

    members: tuple[Member, ...]
    neighbours: Mapping[str, tuple[str, ...]]  # symmetric and connected
    link: str = 'dds'  # 'xbee', 'udp', or 'dds' for no bridge
    bytes_per_second: float = 2000.0  # for the whole team
    payload_bytes: int = 84

    @classmethod
    def complete(cls, names: list[str], **settings: Any) -> Roster:
        """A team in which everyone neighbours everyone."""
        neighbours = {name: tuple(other for other in names if other != name) for name in names}
        return cls(tuple(Member(name) for name in names), neighbours, **settings)

    @property
    def names(self) -> list[str]:
        return [member.name for member in self.members]

    @property
    def robot_bytes_per_second(self) -> float:
        return self.bytes_per_second / len(self.members)

    @property
    def block_length(self) -> int:
        """The most values that one block carries."""
        return min(64, self.payload_bytes - PACKET_OVERHEAD)


@dataclass(frozen=True, slots=True)
class LinkHealth:
    """The bridge's view of one neighbour."""

    silent_s: float | None  # None if it was never heard
    loss: float  # recent share of its packets that did not arrive
    sent_bytes_per_second: float
    received_bytes_per_second: float
    refused: int  # packets, since the start
    problem: str = ''  # a sentence, such as a mismatch of versions
