"""What an export's masks call firm."""

import numpy as np
import pytest

from d4l_ros.offline.export import FIRM, Collector
from d4l_ros.parameters import Parameters
from d4l_ros.sensing.pose import Pose
from d4l_ros.sim.camera import Camera
from d4l_ros.sim.grounds import sample_grounds
from d4l_ros.sim.robot import Husky, SimulatedRobot
from d4l_ros.sim.routes import in_turn, steady
from d4l_ros.sim.world import World


@pytest.mark.parametrize(('radius', 'firm'), [(2.0, True), (3.1, False)])
def test_grip_with_the_inner_wheels_on_a_frozen_pond_is_not_exported_as_firm(radius, firm):
    gravel, _, _, snow, _ = sample_grounds()
    world = World([gravel, snow], lambda x, y: np.hypot(x, y - 3.1) < radius)
    route = in_turn((1, steady(0, 0)), (4, steady(0.6, 0)), (20, steady(0.6, 0.2)))
    robot = SimulatedRobot('a', world, route, Husky(camera=Camera(212, 120)), pose=Pose(-2.4, 0, 0))
    examples = Collector(Parameters()).examples(robot.run(14))
    assert any((example.masks()[0] == FIRM).any() for example in examples) == firm
