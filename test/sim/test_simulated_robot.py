import dataclasses
import math
from collections import Counter

import numpy as np
import pytest

from d4l_ros.sim.camera import Camera
from d4l_ros.sim.chassis import ROS1_DRIVE, Drivetrain
from d4l_ros.sim.grounds import Ground, sample_grounds
from d4l_ros.sim.robot import Gyro, Husky, SimulatedRobot
from d4l_ros.sim.routes import Follow, Weave, in_turn, steady
from d4l_ros.sim.world import World
from d4l_ros.values import SECOND, Command, Effort, EmergencyStop, Image, Imu, Odometry

GRAVEL = sample_grounds()[0]
ICE, MUD, LOOSE = map(GRAVEL.slipping_as, ['ice', 'mud', 'wheelspin'])


def blind_robot(route, grounds=(GRAVEL,), **build):
    return SimulatedRobot('husky', World.of_bands(grounds), route, Husky(camera=Camera(rate=0), **build))


def of_kind(kind, readings):
    return [reading for reading in readings if isinstance(reading, kind)]


def drive(robot, seconds):
    return robot.advance(robot.now_ns + round(seconds * SECOND))


@pytest.mark.parametrize('base', [Drivetrain(), ROS1_DRIVE])
def test_the_wheels_follow_the_limiter_one_lag_behind(base):
    base = dataclasses.replace(base, lag=0.04, max_wheel_speed=2.0)
    odometry = of_kind(Odometry, drive(blind_robot(steady(0.0, 9.0), drive=base, odometry_rate=50), 3))
    rates = np.array([reading.yaw_rate for reading in odometry])
    assert rates.max() == pytest.approx(base.max_yaw_rate)
    assert np.diff(rates).max() * 50 == pytest.approx(base.max_yaw_acceleration, rel=0.01)
    halfway = np.interp(base.max_yaw_rate / 2, rates[:40], np.arange(40) / 50)
    assert halfway == pytest.approx(base.max_yaw_rate / 2 / base.max_yaw_acceleration + base.lag, abs=0.012)


def test_a_command_holds_until_it_times_out():
    robot = blind_robot(in_turn((2, steady(0.5, 0.0))))
    drive(robot, 2.3)
    assert robot.chassis.speed == pytest.approx(0.5, abs=0.001)
    assert not of_kind(Command, drive(robot, 2))
    assert robot.chassis.speed == pytest.approx(0, abs=0.001)


def test_an_emergency_stop_overrides_commands_that_keep_coming():
    robot = blind_robot(steady(0.5, 0.5))
    drive(robot, 2)
    robot.stopped = True
    readings = drive(robot, 2)
    assert of_kind(Command, readings)[-1].speed == 0.5
    assert of_kind(EmergencyStop, readings)[-1].stopped
    assert (robot.chassis.speed, robot.chassis.yaw_rate) == pytest.approx((0, 0), abs=0.001)


@pytest.mark.parametrize('ground', [GRAVEL, ICE, MUD], ids=['firm', 'ice', 'mud'])
def test_the_gyro_feels_soft_ground_but_not_ice(ground):
    robot = blind_robot(steady(0.5, 0.6), [ground], drive=Drivetrain(turning_gain=0.8))
    drive(robot, 3)
    readings = drive(robot, 40)
    assert [reading.yaw_rate for reading in of_kind(Odometry, readings)] == pytest.approx(400 * [0.6], abs=0.001)
    measured = np.mean([reading.rates[2] for reading in of_kind(Imu, readings)]) - Gyro().bias[2]
    assert measured == pytest.approx(0.6 * 0.8 * ground.grip, rel=0.08)


def test_the_driver_slows_a_fast_curve_without_widening_it_and_only_the_wheels_show_that():
    readings = drive(blind_robot(steady(1.0, 1.0)), 4)
    command, wheels = of_kind(Command, readings)[-1], of_kind(Odometry, readings)[-1]
    assert (command.speed, command.yaw_rate) == (1, 1)
    assert (wheels.speed, wheels.yaw_rate) == pytest.approx((1 / 1.52, 1 / 1.52), abs=0.001)


@pytest.mark.parametrize(('ground', 'share'), [(ICE, 1), (LOOSE, 0.55), (Ground('bog', MUD.photo, 0, headway=0), 0)])
def test_spinning_wheels_count_metres_that_the_robot_never_drove(ground, share):
    robot = blind_robot(steady(0.5, 0.0), [ground])
    drive(robot, 40)
    assert ground.slippery
    assert robot.pose.x / robot.chassis.odometry.x == pytest.approx(share, rel=0.08)


def test_currents_tell_ice_and_mud_in_a_turn_but_ice_not_on_a_straight():
    def currents(ground, speed, yaw_rate):
        efforts = of_kind(Effort, drive(blind_robot(steady(speed, yaw_rate), [ground]), 12))[4:]
        return np.median([(effort.left, effort.right) for effort in efforts], axis=0)

    # The medians of BorealTC's Husky: ice, and from flooring to asphalt.
    assert currents(ICE, 0, 0.4) == pytest.approx([4.1, 4.1], abs=0.5)
    assert [*currents(ICE, 0.3, 0), *currents(GRAVEL, 0.3, 0)] == pytest.approx(4 * [2.3], abs=0.3)
    inner, outer = currents(GRAVEL, 0.3, 0.3)
    assert inner < 0.7 and 9.3 < outer < 13.2
    assert currents(MUD, 0.3, 0.3)[1] > outer
    assert not of_kind(Effort, drive(blind_robot(Weave(), ammeter=None), 2))


def test_a_gyro_on_its_side_reports_turns_and_gravity_about_the_same_axis():
    robot = blind_robot(steady(0.0, 0.5), gyro=Gyro(noise=0, bias=(0.01, 0, 0), angles=(90, 0, 0)))
    imu = of_kind(Imu, drive(robot, 4))[-1]
    assert imu.rates == pytest.approx((0.01, robot.chassis.yaw_rate, 0), abs=1e-6)
    assert imu.acceleration == pytest.approx((0, 9.81, 0), abs=1)


def test_readings_come_at_their_rates_in_order_of_arrival_however_time_is_cut():
    husky = Husky(camera=Camera(64, 48, rate=7), gyro=Gyro(rate=100), command_rate=20)
    at_once, by_ticks = (SimulatedRobot('husky', World.of_bands([MUD]), Weave(), husky) for _ in range(2))
    readings = drive(at_once, 9.99)
    ticks = np.linspace(0, 9.99 * SECOND, 314).astype(int).tolist()
    pieces = [reading for tick in ticks for reading in by_ticks.advance(by_ticks.start_ns + tick)]

    counts = Counter(map(type, readings))
    assert [counts[kind] for kind in (Image, Imu, Command, Odometry)] == [70, 1000, 200, 100]
    assert [reading.received_ns for reading in pieces] == sorted(reading.received_ns for reading in readings)
    assert of_kind(Imu, pieces) == of_kind(Imu, readings)
    assert np.array_equal(of_kind(Image, pieces)[-1].pixels, of_kind(Image, readings)[-1].pixels)


def test_the_past_pose_is_the_one_that_the_robot_had():
    robot = blind_robot(Weave())
    drive(robot, 5)
    then_ns, pose = robot.now_ns, robot.pose
    drive(robot, 5)
    assert robot.pose_at(then_ns) == pose != robot.pose


def test_a_weaving_robot_keeps_crossing_borders():
    robot = blind_robot(Weave(), [GRAVEL, MUD])
    slippery = []
    for _ in range(150):
        drive(robot, 1)
        slippery.append(robot.ground.slippery)
    assert np.count_nonzero(np.diff(slippery)) >= 20
    assert 0.4 < np.mean(slippery) < 0.6


def test_following_waypoints_works_on_slippery_ground():
    robot = blind_robot(Follow([(3, 0), (3, 3), (-1, 3)]), [MUD])
    drive(robot, 40)
    assert math.dist(robot.pose[:2], (-1, 3)) < 0.6
    assert robot.chassis.speed == pytest.approx(0, abs=0.001)
