"""Records a simulated team: a bag for each robot, and a survey with its true ground."""

from __future__ import annotations

import dataclasses
from collections.abc import Iterator
from pathlib import Path

import cv2
import numpy as np
from tqdm import tqdm

from d4l_ros.bags.writer import write_bag
from d4l_ros.errors import InputError
from d4l_ros.files.draft import drafting
from d4l_ros.sim.robot import SimulatedRobot
from d4l_ros.sim.scenario import SCORED_RANGE, Scenario
from d4l_ros.values import Image, Reading

SURVEY, TRUTH = 'survey', 'survey_truth'
SURVEY_RATE = 1.0  # Hz
SURVEY_SECONDS_PER_GROUND = 16
FIRM, UNSCORED, SLIPPERY = 0, 128, 255


def record(scenario: Scenario, seconds: float, out: Path) -> None:
    """Write everything or, if interrupted, nothing."""
    for folder in (*scenario.names, SURVEY, TRUTH):
        if (out / folder).exists():
            raise InputError(f'{out / folder} exists already; move it away, or choose another folder.')
    with drafting(out) as draft:
        for name in tqdm(scenario.names, 'Driving', unit='robot', leave=False, disable=None):
            write_bag(draft / name, name, scenario.robot(name).run(seconds))
        surveyor = scenario.surveyor()
        duration = survey_seconds(len(scenario.grounds))
        write_bag(draft / SURVEY, surveyor.name, _survey(surveyor, duration, draft / TRUTH))


def survey_seconds(n_grounds: int) -> float:
    return SURVEY_SECONDS_PER_GROUND * n_grounds


def _survey(robot: SimulatedRobot, seconds: float, truth: Path) -> Iterator[Reading]:
    """Pass on the robot's readings, writing the truth of each image."""
    truth.mkdir()
    robot.camera = dataclasses.replace(robot.camera, rate=SURVEY_RATE, delay=0.0)  # so it is still where it was
    # Pixels out of range have the index -1, which picks the last shade.
    shades = np.array([*(SLIPPERY if ground.slippery else FIRM for ground in robot.world.grounds), UNSCORED], np.uint8)
    for reading in robot.run(seconds):
        if isinstance(reading, Image):
            kinds = robot.truth(SCORED_RANGE)
            (truth / f'{reading.stamp_ns}.png').write_bytes(cv2.imencode('.png', shades[kinds])[1].tobytes())
        yield reading
