"""The yaw cue: a turn that differs by more than γ from what the wheels would have made of it on firm ground."""

from __future__ import annotations

import math
from collections.abc import Sequence
from statistics import median
from typing import NamedTuple

from d4l_ros.parameters import LabelParameters
from d4l_ros.sensing.history import PERIOD_NS, History

SLACK = 5  # samples by which the body may lead or trail the odometry, which is averaged, late or stale
MAX_GRIP_ERROR = 0.3  # of the turn; in a gentle one, even heavy slip stays under γ
MAX_CONTRARY = 0.6  # of the turn; no ground turns a robot the other way so, but a reversed gyro does
BIDDEN = 0.1  # rad/s; a command that has faded below this does not explain a turn
SPIKE = 1.0  # rad/s from the window's median


class Turn(NamedTuple):
    """Mean yaw rates over a stretch of a turn."""

    expected: float  # of those that firm ground could have given, the nearest to the measured one
    measured: float
    slip: bool | None  # None if it says neither
    off_command: bool  # the wheels and the body agree, but on another turn than the commanded one
    gentle: bool = False

    @property
    def traction(self) -> float:
        """Turning too far is as much a loss as turning too little."""
        return 1 - abs(self.measured / self.expected - 1)


class _Range(NamedTuple):
    """The yaw rates that firm ground could have given."""

    low: float
    high: float

    def including(self, rate: float) -> _Range:
        return _Range(min(self.low, rate), max(self.high, rate))

    def distance(self, rate: float) -> float:
        return max(self.low - rate, rate - self.high, 0.0)


def gyro_rate(history: History, start_ns: int, end_ns: int) -> float:
    """The mean, or NaN if there is a gap or a spike."""
    rates = [sample.measured for sample in history.between(start_ns, end_ns)]
    middle = median(rates)
    return mean(rates) if all(abs(rate - middle) < SPIKE for rate in rates) else math.nan


def judge_gentle_turn(history: History, start_ns: int, end_ns: int, measured: float) -> Turn | None:
    """Too gentle a turn for γ to show slip. It can still show that the body kept up with the wheels, unlike in mud."""
    samples = history.between(start_ns, end_ns)
    modelled = mean([sample.expected for sample in samples])
    # The body may trail the wheels, so it must keep up with the sharpest turn that they made lately.
    expected = max(_by_wheels(history, start_ns, end_ns, len(samples)) or [modelled], key=abs)
    off_command = measured * modelled < (1 - MAX_GRIP_ERROR) * modelled**2
    kept_up = abs(measured - expected) < MAX_GRIP_ERROR * abs(expected)
    return Turn(expected, measured, False, off_command, gentle=True) if kept_up else None


def judge_turn(
    history: History, start_ns: int, end_ns: int, measured: float, parameters: LabelParameters
) -> Turn | None:
    """Set a stretch's mean yaw rate against its wheels. None unless firm and slippery ground would feel different."""
    samples = history.between(start_ns, end_ns)
    if not samples or math.isnan(measured) or any(sample.stopped for sample in samples):
        return None
    commanded = _Range(mean([sample.low for sample in samples]), mean([sample.high for sample in samples]))
    firm = _by_wheels(history, start_ns, end_ns, len(samples)) or commanded
    gentlest, sharpest = max(firm.low, -firm.high), max(firm, key=abs)
    # The robot may be a little slower than its parameters say.
    commanded = commanded.including(mean([sample.slowest for sample in samples]))
    # Wheels that turn unbidden belong to a robot that is being towed, or whose commands we do not hear.
    if abs(sharpest) < parameters.min_yaw_rate or not any(rate * sharpest > BIDDEN**2 for rate in commanded):
        return None

    gamma = parameters.gamma
    modelled = mean([sample.expected for sample in samples])
    off_command = measured * modelled < (1 - MAX_GRIP_ERROR) * modelled**2 or commanded.distance(measured) > gamma
    if gentlest < parameters.min_yaw_rate or firm.high - firm.low > gentlest / 2:
        # While the turn changes, a quick robot that slips turns like a slow one that grips, but not like a quick one.
        kept_up = abs(measured - sharpest) <= min(gamma, MAX_GRIP_ERROR / 2 * abs(sharpest))
        return Turn(sharpest, measured, False, False) if kept_up and not off_command else None
    expected = min(max(measured, firm.low), firm.high)
    if abs(measured - expected) <= gamma:
        kept_up = abs(measured - sharpest) <= MAX_GRIP_ERROR * abs(sharpest)
        return Turn(expected, measured, False if kept_up else None, off_command)
    # A body that follows the command, or lies between it and the wheels, shows that their speeds are stale.
    explained = commanded.including(expected).distance(measured) <= gamma
    return Turn(expected, measured, None if explained or measured / expected < -MAX_CONTRARY else True, False)


def mean(values: Sequence[float]) -> float:
    return sum(values) / len(values)


def _by_wheels(history: History, start_ns: int, end_ns: int, n_samples: int) -> _Range | None:
    slack_ns = SLACK * PERIOD_NS
    rates = [sample.wheel_yaw_rate for sample in history.between(start_ns - slack_ns, end_ns + slack_ns)]
    if math.isnan(sum(rates)):
        return None
    means = [mean(rates[shift : shift + n_samples]) for shift in range(len(rates) - n_samples + 1)]
    return _Range(min(means), max(means))
