"""The effort cue: a steady turn on too little motor current.

A skid-steer robot drags its tyres sideways in every turn. Friction both drives and resists that, so the turn comes out
the same on ice as on asphalt, but the motors work in proportion to it. Straight driving costs the same on both.
"""

from __future__ import annotations

import math
from typing import NamedTuple

from d4l_ros.labelling.yaw import mean
from d4l_ros.parameters import LabelParameters
from d4l_ros.sensing.history import History, Sample
from d4l_ros.values import SECOND

A200_FIRM_EFFORT = 9.3  # A; the median on flooring, the easiest of BorealTC's firm grounds to turn on
GRIP_MARGIN = 1.2  # times the threshold of slip; on ice, curves reach a little above it
NO_EFFORT = 0.15  # of the firm effort; merely rolling takes more, so the motors are off or not reported
SLOPE_EFFORT = 1.25  # of the firm effort, for a push of the robot's weight: 1 A on an A200 for a slope of 5°
MAX_RADIUS = 2.5  # m; in wider curves the tyres flex more than they slide, on any ground
STEADY_NS = 6 * SECOND // 10  # for the current to settle, and for a slow driver to report it
NEAR_NS = SECOND // 4  # the readings this near to a moment are averaged
REACH_NS = 6 * SECOND // 10  # failing those, the nearest within this serves, as at 1 Hz


class TurningEffort(NamedTuple):
    effort: float  # of the busier side, as on level ground
    slip: bool | None  # None if it says neither, and until there is a firm effort to compare with
    tight: bool  # enough for the effort to be that of sliding tyres


def firm_effort(parameters: LabelParameters, *, a200: bool) -> float:
    """The busier side's effort in a turn on firm ground, or 0 if we have no figure for this robot."""
    return parameters.firm_effort or (A200_FIRM_EFFORT if a200 else 0.0)


def by_effort(history: History, stamp_ns: int, firm: float, parameters: LabelParameters) -> TurningEffort | None:
    """None unless a reading near that moment was taken in the same steady turn."""
    readings = sorted(
        (abs(ns - stamp_ns), ns, effort) for ns, effort in history.efforts if abs(ns - stamp_ns) < REACH_NS
    )
    found: list[tuple[float, bool]] = []
    for distance_ns, taken_ns, effort in readings:
        if found and distance_ns > NEAR_NS:
            break
        samples = history.between(min(stamp_ns, taken_ns - STEADY_NS), max(stamp_ns, taken_ns))
        if effort > NO_EFFORT * firm and (turn := _steady_turn(samples, parameters)):
            speed, yaw_rate = turn
            push = mean([sample.push for sample in samples])
            # The busier side is the one that drives uphill; on the spot, one side always does.
            uphill = push * math.copysign(1, speed) if abs(speed) > 0.1 else abs(push)
            found.append((effort - SLOPE_EFFORT * firm * uphill, abs(speed) <= MAX_RADIUS * abs(yaw_rate)))
    if not found:
        return None
    effort, tight = mean([effort for effort, _ in found]), all(tight for _, tight in found)
    threshold = parameters.min_effort * firm
    slip = True if effort <= threshold and tight else False if effort >= GRIP_MARGIN * threshold else None
    return TurningEffort(effort, slip if firm else None, tight)


def _steady_turn(samples: list[Sample], parameters: LabelParameters) -> tuple[float, float] | None:
    """The mean speed and yaw rate, if the motors drove one turn throughout."""
    if not samples or any(sample.stopped or not sample.command for sample in samples):
        return None
    rates = [sample.expected if math.isnan(sample.wheel_yaw_rate) else sample.wheel_yaw_rate for sample in samples]
    speeds = [sample.command_speed if math.isnan(sample.wheel_speed) else sample.wheel_speed for sample in samples]
    gentlest = max(min(rates), -max(rates))
    # Speeding up draws more on ice, and slowing down less on asphalt.
    steady = max(rates) - min(rates) <= gentlest / 2 and max(speeds) - min(speeds) <= 0.2
    return (mean(speeds), mean(rates)) if steady and gentlest >= parameters.min_yaw_rate else None
