"""What the commands, the wheels and the gyro each say of one stretch, and when a disagreement is more than chance."""

from __future__ import annotations

import math
from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass
from statistics import fmean, median
from typing import NamedTuple

from d4l_ros.parameters import DriveParameters
from d4l_ros.sensing.history import Sample
from d4l_ros.values import SECOND, Finding

WINDOW, ENOUGH = 5, 4  # a disagreement must show in so many of the latest comparisons, which come about once a second
SUSPICION_NS = 10 * SECOND  # for which fewer than that keep a sensor from labelling, if no more follow
SAME = 1.25  # factor within which two measurements agree; a real camera's speed is a tenth off, and more on bumps


class Witnesses(NamedTuple):
    """Means in m/s and rad/s, as on firm ground; NaN where that input is missing."""

    command_speed: float
    wheel_speed: float
    command_turn: float
    wheel_turn: float
    gyro_turn: float

    @classmethod
    def of(cls, samples: Sequence[Sample], drive: DriveParameters, *, has_gyro: bool) -> Witnesses:
        return cls(
            fmean(sample.share * sample.command_speed for sample in samples),
            fmean(sample.wheel_speed for sample in samples),
            fmean(sample.share * sample.command for sample in samples) * drive.turning_gain,
            fmean(sample.wheel_yaw_rate for sample in samples),
            fmean(sample.measured for sample in samples) if has_gyro else math.nan,
        )


@dataclass(frozen=True)
class Verdict:
    finding: Finding
    count: int  # of the comparisons behind it

    @property
    def sure(self) -> bool:
        """Until then the sensor gives no labels, but is not yet named."""
        return self.count >= ENOUGH


class Tally:
    """The latest values of one comparison."""

    def __init__(self) -> None:
        self.values: deque[float] = deque(maxlen=WINDOW)

    def add(self, value: float) -> None:
        if math.isfinite(value):
            self.values.append(value)

    @property
    def full(self) -> bool:
        return len(self.values) >= ENOUGH

    @property
    def median(self) -> float:
        return median(self.values) if self.values else math.nan

    def outside(self, low: float, high: float) -> bool:
        """Whether enough of them, or all of the first few, lie on one side of this range."""
        return persists([value < low for value in self.values]) or persists([value > high for value in self.values])


def persists(votes: Sequence[bool]) -> bool:
    """Whether enough of the latest votes are for it, or all of the first few."""
    return bool(votes) and sum(votes[-WINDOW:]) >= min(ENOUGH, len(votes))


def agrees(ratio: float) -> bool:
    return 1 / SAME < ratio < SAME
