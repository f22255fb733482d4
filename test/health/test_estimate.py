from dataclasses import replace

import pytest

from d4l_ros.health.estimate import estimate_drive
from d4l_ros.parameters import Parameters
from d4l_ros.sensing.motion import PERIOD
from d4l_ros.sim.camera import Camera
from d4l_ros.sim.chassis import ROS1_DRIVE, Drivetrain
from d4l_ros.sim.grounds import sample_grounds
from d4l_ros.sim.robot import Gyro, Husky, SimulatedRobot
from d4l_ros.sim.routes import in_turn, steady
from d4l_ros.sim.world import World

FIRM = next(ground for ground in sample_grounds() if not ground.slippery)
SLIPPERY = next(ground for ground in sample_grounds() if ground.slippery)
TURNS = in_turn(*((4, steady(0.6, yaw_rate)) for yaw_rate in (0, 0.4, -0.6, 0.3, -0.4, 0.6, 0, -0.5)))


def estimate(route=TURNS, grounds=(FIRM,), **build):
    robot = SimulatedRobot('husky', World.of_bands(grounds), route, Husky(camera=Camera(rate=0), **build))
    return estimate_drive(list(robot.run(32)), Parameters())


@pytest.mark.parametrize(('gain', 'lag'), [(0.7, 0.1), (1.0, 0.25), (1.2, 0.5)])
def test_the_simulators_gain_and_lag_are_recovered(gain, lag):
    values = estimate(drive=Drivetrain(turning_gain=gain, lag=lag)).values
    assert values.keys() == {'drive.turning_gain', 'drive.lag', 'labels.gamma'}
    assert values['drive.turning_gain'] == pytest.approx(gain, abs=0.03)
    assert lag - PERIOD < values['drive.lag'] < lag + 2 * PERIOD  # it includes the delay of sampling


def test_a_ros1_huskys_quicker_limiter_is_not_taken_for_a_short_lag():
    values = estimate(drive=replace(ROS1_DRIVE, lag=0.3)).values
    assert values['drive.max_yaw_acceleration'] >= 4
    assert 0.3 - PERIOD < values['drive.lag'] < 0.3 + 2 * PERIOD


def test_gamma_rises_with_the_shaking_on_firm_ground():
    calm, rough = (estimate(gyro=Gyro(noise=noise)).values['labels.gamma'] for noise in (0.02, 0.4))
    assert 0.05 <= calm < rough < 0.25


def test_slippery_stretches_spoil_only_gamma():
    result = estimate(grounds=(FIRM, SLIPPERY))
    assert result.values['drive.turning_gain'] == pytest.approx(Drivetrain().turning_gain, abs=0.04)
    assert 'labels.gamma' not in result.values
    assert 'look like slip' in result.sentence


def test_one_endless_turn_tells_no_lag():
    assert estimate(steady(0.6, 0.4)).values.keys() == {'drive.turning_gain', 'labels.gamma'}


@pytest.mark.parametrize('build', [{'route': steady(0.6, 0)}, {'drive': Drivetrain(turning_gain=0)}])
def test_nothing_is_estimated_without_turns(build):
    result = estimate(**build)
    assert (result.values, result.sentence[:12]) == ({}, 'No estimates')
