import dataclasses

import numpy as np
import pytest

from d4l_ros.parameters import Parameters
from d4l_ros.robot.robot import Robot
from d4l_ros.sim.camera import Camera
from d4l_ros.sim.grounds import sample_grounds
from d4l_ros.sim.robot import Husky, SimulatedRobot
from d4l_ros.sim.routes import steady
from d4l_ros.sim.world import World
from d4l_ros.values import KNOWN, Prediction

CAMERA = Camera(212, 120, rate=5)


def drive(robot, route, camera, seconds):
    """The share of the last images' ground that is known."""
    known = []
    for reading in SimulatedRobot(robot.name, World.of_bands(sample_grounds()[:1]), route, Husky(camera=camera)).run(
        seconds
    ):
        known += [each.confidence >= KNOWN for each in robot.receive(reading) if isinstance(each, Prediction)]
        robot.advance(reading.received_ns)
    return np.concatenate(known[-5:])


@pytest.fixture(scope='module')
def teacher():
    robot = Robot('teacher', Parameters())
    assert drive(robot, steady(0.7, 0.4), CAMERA, 16).mean() > 0.6
    return robot.model


@pytest.mark.parametrize(('gains', 'unlike'), [((1.05, 1.0, 0.97), False), ((0.8, 1.1, 0.9), True), ((0.6,) * 3, True)])
def test_a_robot_is_told_when_its_camera_leaves_its_teammates_ground_unknown(teacher, gains, unlike):
    pupil = Robot('pupil', Parameters())
    pupil.start_from(teacher)
    pupil.team.date(int((teacher.evidence.epoch + teacher.evidence.now + 60) * 1e9))
    known = drive(pupil, steady(0.7, 0), dataclasses.replace(CAMERA, gains=gains), 8).mean()
    assert (known < 0.5) == unlike
    assert ('ground_unlike_teams' in [finding.name for finding in pupil.findings()]) == unlike
