"""A grid planner that steers a simulated robot by its learner's cost mask, as Nav2 would."""

from __future__ import annotations

import numpy as np
from scipy.ndimage import maximum_filter
from skimage.graph import route_through_array

from d4l_ros.sensing.pose import Pose
from d4l_ros.sim.robot import SimulatedRobot
from d4l_ros.values import Grid

CLEARANCE = 0.5  # m; half the robot's diagonal
COST_PER_DETOUR = 5.0  # of the mask, for which a metre counts as two


def plan(mask: Grid, robot: SimulatedRobot, goal: tuple[float, float]) -> list[tuple[float, float]]:
    """The cheapest path in the world to a goal within the mask.

    The robot is localised, so only the mask suffers the odometry's drift.
    """
    true, odometry = Pose(*robot.pose), Pose(*robot.chassis.odometry)
    ends = odometry.to_world(true.to_local(np.array([true[:2], goal])))
    start, end = ((ends - mask.origin) // mask.resolution).astype(int)
    cost = maximum_filter(mask.cells.clip(0), 2 * round(CLEARANCE / mask.resolution) + 1)
    path, _ = route_through_array(1 + cost.T / COST_PER_DETOUR, start, end)
    points = true.to_world(odometry.to_local((np.array(path) + 0.5) * mask.resolution + mask.origin))
    return [(x, y) for x, y in points.tolist()]
