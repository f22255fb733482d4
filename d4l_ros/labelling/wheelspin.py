"""The wheelspin cue: the body's motion over the ground, by the camera or a visual or lidar odometry, falls short."""

from __future__ import annotations

import math
from collections.abc import Iterable
from typing import NamedTuple

from d4l_ros.labelling.yaw import SLACK, Turn, judge_turn, mean
from d4l_ros.parameters import LabelParameters
from d4l_ros.sensing.history import PERIOD_NS, GroundMotion, History
from d4l_ros.values import SECOND

MIN_SPEED = 0.15  # m/s; a camera's error on bumps is about half of this
MIN_COVERAGE = 0.75  # of a window, by measurements
MAX_BACKWARDS = 0.3  # of the wheels' speed; more is a camera that faces another way than its transform says
RUN_UP_NS = 3 * SECOND // 2  # for a Husky to reach the commanded speed, where no wheels tell when it has


class Wheelspin(NamedTuple):
    lost: float  # the share of the wheels' speed; NaN if they are too slow or the measurement is unsure
    slip: bool | None  # by that alone; False says only that the wheels roll, and None says neither
    turn: Turn | None


def by_ground_motion(
    history: History, measurements: Iterable[GroundMotion], start_ns: int, end_ns: int, parameters: LabelParameters
) -> Wheelspin | None:
    """None unless the measurements cover the window."""
    found = [ground for ground in measurements if ground.start_ns < end_ns and ground.end_ns > start_ns]
    overlap_ns = sum(min(ground.end_ns, end_ns) - max(ground.start_ns, start_ns) for ground in found)
    if overlap_ns < MIN_COVERAGE * (end_ns - start_ns):
        return None
    # The wheels are asked about the very stretch that was measured, which may be longer than the window.
    start_ns, end_ns = found[0].start_ns, found[-1].end_ns
    durations = [ground.end_ns - ground.start_ns for ground in found]
    speed = sum(ns * ground.speed for ns, ground in zip(durations, found, strict=True)) / sum(durations)
    yaw_rate = sum(ns * ground.yaw_rate for ns, ground in zip(durations, found, strict=True)) / sum(durations)
    sure = all(ground.sure for ground in found)

    turn = judge_turn(history, start_ns, end_ns, yaw_rate, parameters)
    if turn and turn.slip and not sure:
        turn = None
    wheels = _least_speed(history, start_ns, end_ns)
    if not sure or abs(wheels) < MIN_SPEED:
        return Wheelspin(math.nan, None, turn)
    lost, limit = 1 - speed / wheels, parameters.max_wheelspin
    # Each measurement must fall short, since one alone may be a bump.
    spinning = all(1 - ground.speed / wheels > limit for ground in found) and lost < 1 + MAX_BACKWARDS
    return Wheelspin(lost, True if spinning else False if abs(lost) < limit / 2 else None, turn)


def _least_speed(history: History, start_ns: int, end_ns: int) -> float:
    """The speed nearest to zero that firm ground could have given: by the wheels, or by the command if that is less."""
    slack_ns = SLACK * PERIOD_NS
    samples = history.between(start_ns - slack_ns, end_ns + slack_ns)
    if not samples or any(sample.stopped for sample in samples):
        return 0.0
    speeds = [sample.wheel_speed for sample in samples]
    if math.isnan(mean(speeds)):
        speeds, samples = [], history.between(start_ns - RUN_UP_NS, end_ns)
        if len(samples) * PERIOD_NS < RUN_UP_NS:
            return 0.0
    speeds += [sample.share * sample.command_speed for sample in samples]
    return max(min(speeds), 0.0) + min(max(speeds), 0.0)
