"""How many labels a robot's prototype says stand behind it."""

import numpy as np

from d4l_ros.learning.features import STATISTICS
from d4l_ros.parameters import Parameters
from d4l_ros.robot.robot import Robot
from d4l_ros.values import SECOND


def test_a_long_skid_on_one_ground_adds_nothing_to_a_few_slips_on_another():
    robot, patches = Robot('a', Parameters()), np.full((4, 24, 24, 3), 120, np.uint8)
    asphalt, snow = np.zeros((4, STATISTICS)), np.tile(np.eye(STATISTICS)[1], (4, 1))
    for tick, look in enumerate([*[snow] * 80, *[asphalt] * 3]):
        robot.teach(patches, 1, pooled=look)
        robot.advance(tick * SECOND // 5)
    slips = robot.team.snapshot().prototypes
    assert slips.streak[slips.statistics[:, 1] < 0.3].max() == 3
