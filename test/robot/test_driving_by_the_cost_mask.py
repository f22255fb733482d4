"""A grid planner on the learner's cost mask keeps a simulated robot off ground that only a teammate has slipped on."""

import math

import numpy as np
import pytest

from d4l_ros.offline.replay import Replay
from d4l_ros.parameters import Parameters
from d4l_ros.robot.robot import Robot
from d4l_ros.sim.chassis import WHEELS
from d4l_ros.sim.grounds import sample_grounds
from d4l_ros.sim.planner import plan
from d4l_ros.sim.robot import SimulatedRobot
from d4l_ros.sim.routes import Follow
from d4l_ros.sim.scenario import Scenario
from d4l_ros.sim.world import World

_, BRICK, SAND, _, GRASS = sample_grounds()
GOAL = (12.0, 0.0)
PATIENCE = 50  # s


@pytest.fixture(scope='module')
def model():
    """Of a robot that has driven nothing but sand, while its teammate drove brick and wet grass."""
    scenario = Scenario(2, grounds=[BRICK, SAND, GRASS])
    assert scenario.driven['a200_0002'] == (SAND,)
    replay = Replay(scenario.recordings(30))
    for _ in replay.run():
        pass
    return replay.cores['a200_0002'].model


def bricks_with_patches_of_grass(seed):
    rng = np.random.default_rng(seed)
    discs = [(x + rng.uniform(-0.5, 0.5), rng.uniform(-0.6, 0.6), rng.uniform(0.7, 1.1)) for x in (4, 8.5)]
    return World([BRICK, GRASS], lambda xs, ys: np.any([np.hypot(xs - x, ys - y) < r for x, y, r in discs], axis=0))


def metres_on_slippery_ground(world, model, *, use_mask):
    route = Follow([GOAL], speed=0.6)
    robot = SimulatedRobot('a200_0002', world, route)
    core = Robot(robot.name, Parameters())
    core.start_from(model)
    core.paused = True  # or it would learn the grass for itself
    metres, period = 0.0, 0.1
    for tick in range(round(PATIENCE / period)):
        before = robot.pose
        for reading in robot.run(period):
            core.receive(reading)
        metres += math.dist(before[:2], robot.pose[:2]) * world.slippery(*robot.pose.place(*WHEELS)).mean()
        if math.dist(robot.pose[:2], GOAL) < 1:
            return metres
        if tick % 10 == 1:
            mask = core.maps().cost
            if not use_mask:
                mask.cells[:] = -1
            route.waypoints = plan(mask, robot, GOAL)
    pytest.fail('the robot did not reach its goal')


def test_the_mask_halves_the_distance_on_ground_that_only_a_teammate_drove(model):
    world = bricks_with_patches_of_grass(seed=0)
    blind, guided = (metres_on_slippery_ground(world, model, use_mask=use_mask) for use_mask in (False, True))
    print(f'{guided:.2f} m on slippery ground with the mask, {blind:.2f} m without')
    assert blind > 1
    assert guided <= blind / 2
