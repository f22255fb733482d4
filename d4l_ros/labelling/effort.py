"""The effort cue: a steady turn on too little motor current.

A skid-steer robot drags its tyres sideways in every turn. Friction both drives and resists that, so the turn comes out
the same on ice as on asphalt, but the motors work in proportion to it. Straight driving costs the same on both.
"""

from __future__ import annotations

import math
from typing import NamedTuple

from d4l_ros.labelling.plausibility import NO_EFFORT, SETTLING_NS, STEADY_SPEED, Doubt, Plausibility
from d4l_ros.labelling.yaw import mean
from d4l_ros.parameters import LabelParameters
from d4l_ros.sensing.history import PERIOD, PERIOD_NS, History, Sample
from d4l_ros.values import SECOND

A200_FIRM_EFFORT = 9.3  # A; the median on flooring, the easiest of BorealTC's firm grounds to turn on
GRIP_MARGIN = 1.2  # times the threshold of slip; on ice, curves reach a little above it
SLOPE_EFFORT = 1.25  # of the firm effort, for a push of the robot's weight: 1 A on an A200 for a slope of 5°
MAX_RADIUS = 4.0  # m; in wider curves the tyres flex more than they slide, on any ground
MIN_ANGLE = math.radians(6)  # of a turn, by which the tyres have flexed and begun to slide
GENTLE = 0.5  # of labels.min_yaw_rate; the effort depends on a turn's radius and angle, not on its rate
FADING = 0.75  # of its sharpest rate, below which a turn is ending and the tyres unwind
NEAR_NS = SECOND // 4  # the readings this near to a moment are averaged
REACH_NS = 6 * SECOND // 10  # failing those, the nearest within this serves, as at 1 Hz


class TurningEffort(NamedTuple):
    effort: float  # of the busier side, as on level ground
    slip: bool | None  # None if it says neither, and until there is a firm effort to compare with
    tight: bool  # enough for the effort to be that of sliding tyres
    doubt: Doubt | None = None  # why it says neither, if the readings are at fault


def firm_effort(parameters: LabelParameters, *, a200: bool) -> float:
    """The busier side's effort in a turn on firm ground, or 0 if we have no figure for this robot."""
    return parameters.firm_effort or (A200_FIRM_EFFORT if a200 else 0.0)


def least_grip(firm: float, parameters: LabelParameters) -> float:
    return GRIP_MARGIN * parameters.min_effort * firm


def by_effort(
    history: History, stamp_ns: int, firm: float, parameters: LabelParameters, plausibility: Plausibility
) -> TurningEffort | None:
    """None unless a reading near that moment was taken in the same steady turn."""
    readings = sorted(
        (abs(ns - stamp_ns), ns, max(sides)) for ns, *sides in history.efforts if abs(ns - stamp_ns) < REACH_NS
    )
    found: list[tuple[float, bool]] = []
    for distance_ns, taken_ns, effort in readings:
        if found and distance_ns > NEAR_NS:
            break
        if effort > NO_EFFORT * firm and (samples := _steady_turn(history, stamp_ns, taken_ns, parameters)):
            speed, yaw_rate = (mean(each) for each in zip(*(sample.driven for sample in samples), strict=True))
            push = mean([sample.push for sample in samples])
            # The busier side is the one that drives uphill; on the spot, one side always does.
            uphill = push * math.copysign(1, speed) if abs(speed) > 0.1 else abs(push)
            # The wheels' rate is scaled by the turning gain, so a commanded MAX_RADIUS may read a little wider.
            tight = all(abs(v) <= 1.05 * MAX_RADIUS * abs(w) for v, w in ((speed, yaw_rate), samples[-1].driven))
            found.append((effort - SLOPE_EFFORT * firm * uphill, tight))
    if not found:
        return None
    effort, tight = mean([effort for effort, _ in found]), all(tight for _, tight in found)
    if not firm:
        return TurningEffort(effort, None, tight)
    doubt = plausibility.doubt(stamp_ns, effort)
    if effort >= least_grip(firm, parameters) or doubt is Doubt.FROZEN:
        return TurningEffort(effort, None if doubt else False, tight, doubt)
    return TurningEffort(effort, True if tight and effort <= parameters.min_effort * firm else None, tight)


def _steady_turn(history: History, stamp_ns: int, taken_ns: int, parameters: LabelParameters) -> list[Sample]:
    """The samples of one turn that holds the moment, and had gone on for long enough by the reading; or none."""
    least_rate = GENTLE * parameters.min_yaw_rate
    angle, start_ns = 0.0, taken_ns
    for sample in reversed(history.between(taken_ns - round(MIN_ANGLE / least_rate * SECOND) - PERIOD_NS, taken_ns)):
        if abs(angle) < MIN_ANGLE:
            angle, start_ns = angle + sample.driven[1] * PERIOD, start_ns - PERIOD_NS
    samples = history.between(min(stamp_ns, start_ns, taken_ns - SETTLING_NS), max(stamp_ns, taken_ns))
    if abs(angle) < MIN_ANGLE or any(sample.stopped or not sample.command for sample in samples):
        return []
    speeds, rates = zip(*(sample.driven for sample in samples), strict=True)
    gentlest = max(min(rates), -max(rates))
    steady = max(speeds) - min(speeds) <= STEADY_SPEED and abs(rates[-1]) >= FADING * max(map(abs, rates))
    return samples if steady and gentlest >= least_rate else []
