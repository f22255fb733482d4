"""What the learner's slip map adds to the yaw-rate forecast, in simulation."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from d4l_ros.offline.replay import MAP_PERIOD_NS, TICK_NS
from d4l_ros.parameters import Parameters
from d4l_ros.robot.robot import Robot
from d4l_ros.sim.robot import SimulatedRobot
from d4l_ros.tracker.tracker import Tracker
from d4l_ros.tracker.traction import Traction
from d4l_ros.values import SECOND, Array, Grid, Image, Reading


@dataclass(frozen=True)
class BorderDrive:
    inputs: list[Reading | Grid]  # the readings of motion, with the learner's maps where they were published
    borders_ns: Array  # when the robot's centre crossed between firm and slippery ground


def drive(robot: SimulatedRobot, seconds: float) -> BorderDrive:
    """Drive with a learner that starts from nothing and learns alone."""
    core, inputs, borders = Robot(robot.name, Parameters()), list[Reading | Grid](), []
    slippery = robot.ground.slippery
    for elapsed_ns in range(0, round(seconds * SECOND), TICK_NS):
        for reading in robot.advance(robot.start_ns + elapsed_ns):
            core.receive(reading)
            if not isinstance(reading, Image):
                inputs.append(reading)
        core.advance(elapsed_ns)
        if elapsed_ns % MAP_PERIOD_NS == 0 and (maps := core.maps()):
            inputs.append(maps.slip)
        if robot.ground.slippery != slippery:
            slippery = not slippery
            borders.append(robot.now_ns)
    return BorderDrive(inputs, np.array(borders))


def score_borders(drives: Sequence[BorderDrive]) -> dict[str, float]:
    """RMS errors in rad/s, with and without the map, in the first second after a border and overall."""
    scores = {'borders': float(sum(len(drive.borders_ns) for drive in drives))}
    for name, use_map in (('with_map', True), ('without_map', False)):
        losses, after_border = np.array([row for drive in drives for row in _losses(drive, use_map)]).T
        scores[f'border_{name}'] = float(np.sqrt(np.nanmean(losses[after_border > 0])))
        scores[f'overall_{name}'] = float(np.sqrt(np.nanmean(losses)))
    return scores


def _losses(drive: BorderDrive, use_map: bool) -> Iterator[tuple[float, bool]]:
    tracker = Tracker(Parameters())
    for value in drive.inputs:
        for output in tracker.receive(value) if use_map or not isinstance(value, Grid) else ():
            if isinstance(output, Traction):
                since_ns = output.stamp_ns - drive.borders_ns
                yield output.loss, bool(np.any((since_ns >= 0) & (since_ns < SECOND)))
