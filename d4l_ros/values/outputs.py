"""What a robot concludes."""

from __future__ import annotations

import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import Enum, IntEnum
from typing import Any

import numpy as np

from d4l_ros.values.readings import Image
from d4l_ros.values.units import Array


class Reason(IntEnum):
    """Why a patch is published as it is. All but the first two are unknown."""

    FIRM = 0
    SLIPPERY = 1
    UNFAMILIAR = 2  # unlike any ground of its predicted class that was felt
    MAY_BE_WET = 3  # like firm ground, but darker without being bluer
    UNDECIDED = 4  # barely firm
    CONTESTED = 5  # a robot has slipped on ground like it
    TOO_DARK = 6
    CLIPPED = 7
    GUESSING = 8  # the model predicts its own robot's labels no better than chance
    NOT_GROUND = 9  # by the depth image


@dataclass(frozen=True, slots=True, eq=False)
class Prediction:
    """The slip probabilities of one image's ground patches."""

    image: Image
    patch_size: float  # side, in the image's pixels
    centres: Array  # (n, 2) u, v in the image's pixels
    ground: Array  # (n, 2) x, y in the base frame
    probability: Array  # (n,)
    confidence: Array  # (n,) from 0 to 1; ground below KNOWN is unknown
    traction: Array  # (n,) from 0 to 1: the share of the wheels' motion that the ground would take up
    reason: Array = field(default_factory=lambda: np.empty(0, np.int8))  # (n,) each a `Reason`
    nearest: Array = field(default_factory=lambda: np.empty(0, np.int64))  # (n,) its likest row of `prototypes`, or -1
    statistics: Array = field(default_factory=lambda: np.empty((0, 0)))  # (n, STATISTICS), pooled with those around
    prototypes: Any = None  # the felt ground that it was compared with, as the evidence's `Prototypes`


KNOWN = 0.5


class Cue(Enum):
    """A way of feeling the ground."""

    YAW = 'yaw'  # the gyro against the wheels
    EFFORT = 'effort'  # the motors' currents in a turn
    WHEELSPIN = 'wheelspin'  # the speed and yaw rate over the ground, by a camera or a lidar, against the wheels


@dataclass(frozen=True, slots=True)
class Contact:
    """What the cues measured at one moment, with NaN for what they could not, and what they made of it."""

    stamp_ns: int
    expected_yaw_rate: float  # of those that firm ground could have given, the nearest to the measured one
    measured_yaw_rate: float
    effort: float  # of the busier side in a steady turn, as on level ground; in the robot's own unit
    wheelspin: float  # the share of the wheels' speed that was lost
    cue: Cue | None = None  # the one that decided; None if there is no label
    slip: bool = False
    rolling: bool = False  # no label, but straight ahead without wheelspin, which proves nothing about ice
    teaches: bool = False  # the moments around it agree, so it is neither a bump nor a border
    traction: float = math.nan  # from 0 to 1, of a label: the share of the wheels' motion that the ground took up
    proves_firm: bool = False  # it is grip, in a turn that would have felt ice


@dataclass(frozen=True, slots=True)
class Label:
    """What the robot felt at one spot, placed in the odometry frame."""

    stamp_ns: int
    x: float
    y: float
    slip: bool
    expected_yaw_rate: float  # NaN unless a turn was measured
    measured_yaw_rate: float
    cue: Cue = Cue.YAW
    traction: float = math.nan  # as a contact's
    proves_firm: bool = False


@dataclass(frozen=True, slots=True, eq=False)
class LabelledPatches:
    """A label with the patches that showed its spot, of which there may be none."""

    label: Label
    patches: Array  # (n, 24, 24, 3) uint8 RGB
    probability: Array  # (n,) of slip, as predicted when each patch was seen
    seen_ns: Array  # (n,) the stamp of each patch's image
    taught: bool = True  # the model learned from some of them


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
    felt: Grid  # 100 where a robot slipped, and 0 where this one gripped
    traction: Grid
    advice: Grid  # how much a short curve at each cell would teach


@dataclass(frozen=True, slots=True)
class Agreement:
    """The learner's view of one neighbour."""

    silent_s: float | None  # None if it was never heard
    disagreement: float  # relative distance between the two regressors; NaN until heard
    problem: str = ''
    paused: bool = False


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
