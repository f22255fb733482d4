from dataclasses import replace

import pytest

from d4l_ros.messages.topics import Choice
from d4l_ros.offline.check import Check
from d4l_ros.parameters import Parameters
from d4l_ros.sensing.history import PERIOD
from d4l_ros.sim.camera import Camera
from d4l_ros.sim.chassis import FIRM_EFFORT, ROS1_DRIVE, Drivetrain
from d4l_ros.sim.grounds import sample_grounds
from d4l_ros.sim.robot import Ammeter, Gyro, Husky, SimulatedRobot
from d4l_ros.sim.routes import in_turn, steady
from d4l_ros.sim.world import World
from d4l_ros.values import Effort

FIRM = next(ground for ground in sample_grounds() if not ground.slippery)
SLIPPERY = sample_grounds()[3].slipping_as('mud')
TURNS = in_turn(*((4, steady(0.6, yaw_rate)) for yaw_rate in (0, 0.4, -0.6, 0.3, -0.4, 0.6, 0, -0.5)))


def estimate(route=TURNS, grounds=(FIRM,), load=1, **build):
    robot = SimulatedRobot('husky', World.of_bands(grounds), route, Husky(**{'camera': Camera(rate=0), **build}))
    check = Check(Parameters())
    for reading in robot.run(32):
        if isinstance(reading, Effort):
            reading = replace(reading, left=load * reading.left, right=load * reading.right)
        check.receive(reading)
    return check.report(Choice((), ())).estimate


@pytest.mark.parametrize(('gain', 'lag'), [(0.7, 0.1), (1.0, 0.25), (1.2, 0.5)])
def test_the_simulators_gain_and_lag_are_recovered(gain, lag):
    values = estimate(drive=Drivetrain(turning_gain=gain, lag=lag)).values
    assert values.keys() == {'drive.turning_gain', 'drive.lag', 'labels.gamma', 'labels.firm_effort'}
    assert values['drive.turning_gain'] == pytest.approx(gain, abs=0.03)
    assert lag - PERIOD < values['drive.lag'] < lag + 2 * PERIOD  # it includes the delay of sampling


def test_a_ros1_huskys_quicker_limiter_is_not_taken_for_a_short_lag():
    values = estimate(drive=replace(ROS1_DRIVE, lag=0.3)).values
    assert values['drive.max_yaw_acceleration'] >= 4
    assert 0.3 - PERIOD < values['drive.lag'] < 0.3 + 2 * PERIOD


def test_gamma_rises_with_the_shaking_on_firm_ground():
    calm, rough = (estimate(gyro=Gyro(noise=noise)).values['labels.gamma'] for noise in (0.02, 0.25))
    assert 0.05 <= calm < rough < 0.25


def test_slippery_stretches_spoil_only_gamma():
    result = estimate(grounds=(FIRM, SLIPPERY))
    assert result.values['drive.turning_gain'] == pytest.approx(Drivetrain().turning_gain, abs=0.04)
    assert 'labels.gamma' not in result.values
    assert 'look like slip' in result.sentence


@pytest.mark.parametrize('a200', [True, False])
def test_the_firm_effort_is_that_of_the_firm_stretches(a200):
    values = estimate(grounds=(FIRM, FIRM.slipping_as('ice')), ammeter=Ammeter(a200=a200)).values
    assert values['labels.firm_effort'] == pytest.approx(FIRM_EFFORT, rel=0.1)


def test_an_a200_is_not_calibrated_on_ice():
    result = estimate(grounds=(FIRM.slipping_as('ice'),))
    assert 'labels.firm_effort' not in result.values
    assert 'as an A200 does on ice' in result.sentence


@pytest.mark.parametrize('a200', [True, False])
def test_a_heavy_load_does_not_pass_ice_for_firm_ground(a200):
    result = estimate(grounds=(FIRM.slipping_as('ice'),), load=1.8, ammeter=Ammeter(a200=a200))
    assert 'labels.firm_effort' not in result.values
    assert 'as on ice' in result.sentence


def test_the_firm_effort_from_asphalt_serves_on_a_floor():
    values = estimate(grounds=(replace(FIRM, friction=1.35),)).values
    assert values['labels.firm_effort'] == pytest.approx(FIRM_EFFORT, rel=0.1)


def test_the_drivers_wheel_limit_is_not_taken_for_a_low_gain():
    values = estimate(in_turn(*4 * [(4, steady(1, 1)), (4, steady(1, -1))])).values
    assert values['drive.turning_gain'] == pytest.approx(Drivetrain().turning_gain, abs=0.03)


def test_the_camera_serves_without_a_gyro():
    values = estimate(camera=Camera(rate=3), gyro=None, drive=Drivetrain(turning_gain=0.8)).values
    assert values['drive.turning_gain'] == pytest.approx(0.8, abs=0.03)


def test_one_endless_turn_tells_no_lag():
    assert estimate(steady(0.6, 0.4)).values.keys() == {'drive.turning_gain', 'labels.gamma', 'labels.firm_effort'}


@pytest.mark.parametrize('build', [{'route': steady(0.6, 0)}, {'drive': Drivetrain(turning_gain=0)}])
def test_nothing_is_estimated_without_turns(build):
    result = estimate(ammeter=None, **build)
    assert (result.values, result.sentence[:12]) == ({}, 'No estimates')
