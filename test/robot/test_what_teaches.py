"""Which labels reach the learner, and what an undo leaves of them, in the configuration that ships."""

import dataclasses

import numpy as np
import pytest

from d4l_ros.learning.model import GRIP, SLIP
from d4l_ros.parameters import Parameters
from d4l_ros.robot.robot import Robot
from d4l_ros.sim.camera import Camera
from d4l_ros.sim.grounds import sample_grounds
from d4l_ros.sim.robot import Husky, SimulatedRobot
from d4l_ros.sim.routes import steady
from d4l_ros.sim.world import World
from d4l_ros.values import SECOND, LabelledPatches


@pytest.fixture(scope='module')
def curve_on_mud():
    world = World.of_bands([sample_grounds()[0].slipping_as('mud')])
    return list(SimulatedRobot('husky', world, steady(0.7, 0.4), Husky(camera=Camera(212, 120))).run(16))


def test_a_label_at_a_border_or_a_bump_teaches_nothing(curve_on_mud):
    sound, bumpy = Robot('husky', Parameters()), Robot('husky', Parameters())
    bumpy.frontend._vetted = lambda contacts: [dataclasses.replace(one, teaches=False) for one in contacts]
    for robot in sound, bumpy:
        list(robot.play(curve_on_mud))
    assert bumpy.status().slip_labels == sound.status().slip_labels > 20
    assert bumpy.status().slip_patches == 0 < sound.status().slip_patches


def test_labels_that_were_held_back_at_an_undo_never_teach_and_later_ones_do(curve_on_mud):
    robot, undone_ns = Robot('husky', Parameters()), curve_on_mud[0].received_ns + 11 * SECOND
    for reading in curve_on_mud:
        if reading.received_ns <= undone_ns:
            robot.receive(reading)
    assert robot.undo() > 0
    rest = robot.play(reading for reading in curve_on_mud if reading.received_ns > undone_ns)
    labelled = [output for output in rest if isinstance(output, LabelledPatches) and len(output.patches)]
    earlier = [each.taught for each in labelled if each.label.stamp_ns < undone_ns - SECOND // 5]
    assert len(earlier) > 5
    assert not any(earlier)
    assert robot.status().slip_patches == sum(len(each.patches) for each in labelled if each.taught) > 0


def test_an_undo_takes_the_lesson_out_of_the_weights():
    robot, rng = Robot('husky', Parameters()), np.random.default_rng(0)
    grey, green = (
        (colour + rng.normal(0, 9, (16, 24, 24, 1))).astype(np.uint8) for colour in ([110] * 3, [60, 130, 50])
    )
    for tick in range(120):
        robot.teach(*((grey, GRIP) if tick < 60 else (green, SLIP)))
        robot.advance(tick * SECOND // 4)
    assert robot.model.predict(green)[0].min() > 0.8
    robot.undo(15.1)
    assert robot.model.predict(green)[0].max() <= 0.5
