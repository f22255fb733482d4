"""Each way of losing a drive is made on purpose, and the account must name it."""

from dataclasses import replace

import numpy as np
import pytest

from d4l_ros.offline.settings import Settings
from d4l_ros.parameters import Parameters, override
from d4l_ros.robot.account import Loss, Stage
from d4l_ros.robot.robot import Robot
from d4l_ros.sim.camera import Camera
from d4l_ros.sim.grounds import sample_grounds
from d4l_ros.sim.robot import Husky, SimulatedRobot
from d4l_ros.sim.routes import steady
from d4l_ros.sim.world import World
from d4l_ros.values import Command, Effort, Image, Imu, LabelledPatches, Odometry

SECONDS = 14


def drive(speed, yaw_rate):
    world, husky = World.of_bands(sample_grounds()[:1], seed=1), Husky(camera=Camera(212, 120))
    return list(SimulatedRobot('husky', world, steady(speed, yaw_rate), husky).run(SECONDS))


@pytest.fixture(scope='module')
def curve():
    return drive(0.7, 0.35)


def account_of(readings, paused=False):
    robot = Robot('husky', override(Parameters(), {'labels.use_camera': False}))
    robot.paused = paused
    labels = [output for output in robot.play(readings) if isinstance(output, LabelledPatches)]
    account = robot.account
    lost = np.sum([[0, 0], *account.losses().values()], axis=0)
    assert lost + account.reached(Stage.PROVED) == pytest.approx(account.reached(Stage.DRIVEN))
    assert account.reached(Stage.LABELLED).seconds == pytest.approx(len(labels) / 5)
    assert account.reached(Stage.MATCHED).seconds == pytest.approx(sum(len(each.patches) > 0 for each in labels) / 5)
    return account


def without(*kinds):
    return lambda readings: [reading for reading in readings if not isinstance(reading, kinds)]


def darkened(top):
    """From that row down."""
    dimming = np.where(np.arange(120) < top, 1, 14).astype(np.uint8)[:, None, None]
    return lambda readings: [replace(r, pixels=r.pixels // dimming) if isinstance(r, Image) else r for r in readings]


def test_most_of_a_steady_curve_proves_the_ground(curve):
    account = account_of(curve)
    assert account.reached(Stage.DRIVEN).metres == pytest.approx(0.7 * SECONDS, rel=0.1)
    assert account.reached(Stage.PROVED).metres > 0.6 * 0.7 * SECONDS


@pytest.mark.parametrize(
    ('fault', 'loss'),
    [
        (without(Command), Loss.UNCOMMANDED),
        (without(Imu, Effort), Loss.UNMEASURED),
        (without(Image), Loss.UNSEEN),
        (darkened(16), Loss.BADLY_EXPOSED),
        (darkened(0), Loss.DOUBTED),
    ],
)
def test_a_fault_is_the_largest_loss(curve, fault, loss):
    assert f'm of {loss.cause}; {loss.cure}.' in account_of(fault(curve)).sentence()


def test_so_are_a_pause_a_straight_and_a_turn_on_the_spot(curve):
    assert f'm of {Loss.WITHHELD.cause}' in account_of(curve, paused=True).sentence()
    assert list(account_of(drive(0.7, 0)).losses()) == [Loss.STRAIGHT]
    assert Loss.UNSEEN.cause in account_of(drive(0, 0.5)).sentence()
    assert account_of(drive(0, 0)).sentence() == 'No driving has been judged.'


def test_the_real_ride_is_lost_to_straights_and_taps_of_the_joystick(data):
    settings = Settings(None, {})
    (recording,) = settings.open([data / 'real-ride' / 'rover'])
    robot, places = Robot(recording.name, settings(recording.name)), []
    for reading in recording.readings():
        robot.receive(reading)
        if isinstance(reading, Odometry):
            places.append((reading.x, reading.y))
    robot.finish()
    account, losses = robot.account, robot.account.losses()
    assert account.reached(Stage.DRIVEN).metres == pytest.approx(np.hypot(*np.diff(places, axis=0).T).sum(), rel=0.05)
    assert account.reached(Stage.TURNING).seconds == pytest.approx(20, abs=3)  # as its source says
    assert sorted(losses, key=losses.get)[-2:] == [Loss.BRIEF, Loss.STRAIGHT]
