"""Marks, from a person's word on one robot to the routes of both."""

import numpy as np
import pytest

from d4l_ros.errors import InputError
from d4l_ros.experiments.mission.figures import track
from d4l_ros.experiments.mission.marked import MARKED, TWIN, marked_patrol
from d4l_ros.experiments.mission.navigator import sampled
from d4l_ros.mapping.marks import WGS84, Area
from d4l_ros.parameters import Parameters
from d4l_ros.robot.robot import Robot

DISC = Area(WGS84, [np.array([[-80.54, 43.47]])], 2.0)
OTHER = DISC._replace(rings=[np.array([[-80.541, 43.47]])])


def slip_at(member, point):
    odometry = member.body.chassis.odometry.then(member.body.pose.inverse())
    return sampled(member.core.export_run().slip, odometry.to_world(np.array(point)))


def test_a_mark_and_its_look_keep_a_teammate_off_two_patches_until_it_is_taken_back():
    patrol, area = marked_patrol(seed=1)
    seer, marker = patrol.members
    steps = track(patrol.run(45)[0])
    assert steps['x'].max() > TWIN[0] + 1
    assert steps['metres'] @ steps['slippery'] < 0.5
    assert slip_at(seer, MARKED) == 100
    assert all(member.core.model.knows_both_classes for member in patrol.members)

    seer.core.undo()
    restarted = Robot(marker.core.name, Parameters(), patrol.roster)
    restarted.restore(seer.core.snapshot())
    assert restarted.unmark(area) == 1

    assert seer.core.unmark(area) == 1
    patrol.run(50)
    assert slip_at(seer, MARKED) < 50 > slip_at(seer, TWIN)
    assert not marker.core.team.marks()
    assert not any(member.core.model.evidence.prototypes.slippery.any() for member in patrol.members)


def test_a_marks_file_is_followed_across_restarts_and_resets_and_leaves_other_marks_alone():
    def restarted(robot, areas):
        new = Robot('husky', Parameters())
        new.restore(robot.snapshot())
        new.list_marks(areas)
        return new

    robot = Robot('husky', Parameters())
    robot.list_marks([DISC])
    robot.mark(OTHER)
    assert len(robot.team.marks()) == 2
    assert restarted(robot, [DISC]).team.marks() == restarted(robot, None).team.marks() == robot.team.marks()
    emptied = restarted(robot, [])
    assert (emptied.unmark(DISC), emptied.unmark(OTHER)) == (0, 1)
    robot.reset()
    assert (robot.unmark(DISC), robot.unmark(OTHER)) == (1, 0)


def test_a_robot_without_a_position_says_that_it_cannot_place_marks():
    robot = Robot('husky', Parameters())
    with pytest.raises(InputError, match='does not know where it is'):
        robot.mark(DISC._replace(frame=''))
    robot.mark(DISC)
    assert 'marks_unused' in [finding.name for finding in robot.learning_findings()]


def test_too_many_marks_are_refused_whole():
    robot = Robot('husky', Parameters())
    with pytest.raises(InputError, match='500 pieces'):
        robot.list_marks([Area('map', [np.array([[x, 0.0]])], 1) for x in range(600)])
    assert not robot.team.marks()
