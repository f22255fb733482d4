"""The plain values that cross layers.

Times are integer nanoseconds; everything else is in metres, seconds and radians. The base frame has x forward,
y left and z up, and a positive yaw rate turns left.
"""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from enum import IntEnum
from typing import Any

from numpy.typing import NDArray

Array = NDArray[Any]

SECOND = 1_000_000_000  # ns
PATCH = 24  # pixels along the side of a patch


# What a robot's drivers say.


@dataclass(frozen=True, slots=True)
class Reading:
    """One message from a driver."""

    stamp_ns: int  # the header's stamp, or `received_ns` where that is absent or zero
    received_ns: int  # the node's clock on arrival, or a bag's log time


@dataclass(frozen=True, slots=True)
class Command(Reading):
    speed: float
    yaw_rate: float
    limited: bool = False  # taken after the controller's limiter


@dataclass(frozen=True, slots=True)
class Odometry(Reading):
    frame: str
    base_frame: str
    x: float
    y: float
    yaw: float
    speed: float
    yaw_rate: float


@dataclass(frozen=True, slots=True)
class Imu(Reading):
    frame: str
    rates: tuple[float, float, float]  # about the axes of `frame`
    acceleration: tuple[float, float, float]  # gravity included; zeros when not reported


@dataclass(frozen=True, slots=True)
class EmergencyStop(Reading):
    stopped: bool


@dataclass(frozen=True, slots=True, eq=False)
class Image(Reading):
    frame: str  # optical: x right, y down, z forward
    pixels: Array  # (height, width, 3) uint8 RGB; a grey camera repeats its channel


@dataclass(frozen=True, slots=True)
class Calibration(Reading):
    """The chosen image stream's intrinsics, with binning and region of interest applied."""

    frame: str
    width: int
    height: int
    fx: float  # 0 when the camera is uncalibrated
    fy: float
    cx: float
    cy: float
    model: str = 'plumb_bob'
    distortion: tuple[float, ...] = ()  # empty for a rectified stream


@dataclass(frozen=True, slots=True)
class Transform(Reading):
    """A static transform: the pose of `child` in `parent`."""

    parent: str
    child: str
    translation: tuple[float, float, float]
    rotation: tuple[float, float, float, float]  # x, y, z, w


# What the robots say to each other.

BLOCK_VERSION = 1
PACKET_OVERHEAD = 20  # bytes that a packet adds to a block's values
CONTROL_SHARE = 0.04  # of a robot's byte budget, left by the learner for the bridge's own packets
MAX_STEP = 2**24 - 1
MAX_WEIGHT = 100.0  # of the regressor, whatever a neighbour says
MAX_TEAM_SIZE = 250


class Kind(IntEnum):
    DICTIONARY = 0
    REGRESSOR = 1
    DICTIONARY_MULTIPLIER = 2
    REGRESSOR_MULTIPLIER = 3
    SUMMARY = 4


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
    values: Array  # int8, at most `Team.block_length` of them
    version: int = BLOCK_VERSION


@dataclass(frozen=True, slots=True)
class Member:
    name: str
    address: str = ''  # `host:port` for UDP, 16 hexadecimal digits for an XBee
    start_pose: tuple[float, float, float] | None = None  # x, y, yaw of its odometry frame in the team's


@dataclass(frozen=True, slots=True)
class Team:
    """Who exists and who talks to whom. The same on every robot."""

    members: tuple[Member, ...]
    neighbours: Mapping[str, tuple[str, ...]]  # symmetric and connected
    link: str = 'dds'  # 'xbee', 'udp', or 'dds' for no bridge
    bytes_per_second: float = 2000.0  # for the whole team
    payload_bytes: int = 84

    @classmethod
    def complete(cls, names: list[str], **settings: Any) -> Team:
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


# What a robot concludes.


@dataclass(frozen=True, slots=True, eq=False)
class Prediction:
    """The slip probabilities of one image's ground patches."""

    image: Image
    patch_size: float  # side, in the image's pixels
    centres: Array  # (n, 2) u, v in the image's pixels
    ground: Array  # (n, 2) x, y in the base frame
    probability: Array  # (n,)
    confidence: Array  # (n,) from 0 to 1; ground below KNOWN is unknown


KNOWN = 0.5


@dataclass(frozen=True, slots=True)
class Label:
    """What the robot felt at one spot, placed in the odometry frame."""

    stamp_ns: int
    x: float
    y: float
    slip: bool
    expected_yaw_rate: float
    measured_yaw_rate: float


@dataclass(frozen=True, slots=True, eq=False)
class Lesson:
    """A label with the patches that showed its spot, of which there may be none."""

    label: Label
    patches: Array  # (n, 24, 24, 3) uint8 RGB
    probability: Array  # (n,) of slip, as predicted when each patch was seen
    seen_ns: Array  # (n,) the stamp of each patch's image


@dataclass(frozen=True, slots=True, eq=False)
class Grid:
    """The content of a `nav_msgs/OccupancyGrid`, aligned with the axes of `frame`."""

    stamp_ns: int
    frame: str
    origin: tuple[float, float]  # the outer corner of cells[0, 0]
    resolution: float
    cells: Array  # (rows along y, columns along x) int8, 0 to 100, or -1 for unknown


@dataclass(frozen=True, slots=True)
class Maps:
    slip: Grid
    confidence: Grid
    cost: Grid
    speed: Grid


@dataclass(frozen=True, slots=True)
class Agreement:
    """The learner's view of one neighbour."""

    silent_s: float | None  # None if it was never heard
    disagreement: float  # relative distance between the two regressors; NaN until heard
    problem: str = ''


@dataclass(frozen=True, slots=True)
class LearnerStatus:
    images: int
    slip_labels: int
    grip_labels: int
    slip_patches: int  # in the memory now
    grip_patches: int
    steps: int
    accuracy: float  # running, balanced, of predictions made before their labels; NaN until there are some
    loss: float  # running log loss of the same predictions
    knows_both_classes: bool  # itself or through the team
    paused: bool
    bytes_sent: int
    neighbours: Mapping[str, Agreement]


class Severity(IntEnum):
    """The levels of `diagnostic_msgs/DiagnosticStatus`."""

    OK = 0
    WARNING = 1
    ERROR = 2


@dataclass(frozen=True, slots=True)
class Finding:
    """Something that keeps a robot from learning well."""

    name: str  # short and stable, such as 'gyro_reversed'
    severity: Severity
    sentence: str  # the cause and the cure
