"""A model of Nav2 on an A200: NavFn's costs and paths, regulated pure pursuit, and the velocity smoother."""

from __future__ import annotations

import math

import cv2
import numpy as np

from d4l_ros.sensing.pose import Pose
from d4l_ros.sim.site import SIZE, WAYPOINTS
from d4l_ros.values import Array, Grid, Maps
from d4l_ros.values.kernels import kernel

PERIOD = 0.1  # s between commands
CELL = 0.2  # m, of the planner's grid
COST_PER_METRE = 50 / (0.8 * 2.54)  # of the mask, at which NavFn counts a metre as two
# From Clearpath's Nav2 parameters for the A200.
MAX_SPEED = MAX_YAW_RATE = 1.0
ACCELERATION = 0.5  # m/s² and rad/s²
PLANNING_PERIOD = 1.0  # s
# Of pure pursuit. The last two are its defaults.
LOOKAHEAD, LOOKAHEAD_TIME = 0.9, 1.5  # m at least, and s
SPIN_RATE, SPIN_ANGLE = 0.7, math.pi / 4  # it turns on the spot to a path that lies farther off its heading
TIGHT_RADIUS = 0.9  # m, below which it slows down
GOAL_TOLERANCE = 0.5  # m

_CENTRES = np.stack(np.meshgrid(*((np.arange(round(side / CELL)) + 0.5) * CELL for side in SIZE)), axis=-1)


class Navigator:
    """A `Route` round the waypoints. It is localised, so only the masks suffer the odometry's drift.

    The caller keeps `maps` and `odometry`, the robot's pose in their frame, up to date.
    """

    def __init__(self, start: int, *, advised: bool = True) -> None:
        self.maps: Maps | None = None
        self.odometry = Pose()
        self.arrivals: list[float] = []  # s, at each waypoint
        self._start, self._advised = start, advised
        self._path, self._planned = np.empty((0, 2)), -math.inf
        self._timed: tuple[Maps | None, Array] | None = None  # the travel times to this goal, and by which masks
        self._command = np.zeros(2)

    @property
    def goal(self) -> Array:
        return WAYPOINTS[(self._start + 1 + len(self.arrivals)) % len(WAYPOINTS)]

    @property
    def slowing(self) -> int:
        """The speed mask under the robot."""
        return max(int(sampled(self.maps.speed, np.array(self.odometry[:2]))), 0) if self.maps else 0

    def __call__(self, seconds: float, pose: Pose) -> tuple[float, float]:
        if math.dist(pose[:2], self.goal) < GOAL_TOLERANCE:
            self.arrivals.append(seconds)
            self._planned, self._timed = -math.inf, None
        if seconds > self._planned + PLANNING_PERIOD - PERIOD / 2:
            self._path, self._planned = self.plan(pose), seconds
        top_speed = MAX_SPEED * (1 - self.slowing / 100)
        wanted = self.follow(self._path, pose, top_speed)
        self._command += np.clip(wanted - self._command, -ACCELERATION * PERIOD, ACCELERATION * PERIOD)
        speed, yaw_rate = self._command.tolist()
        return speed, yaw_rate

    def costs(self, pose: Pose, points: Array) -> Array:
        """The cost mask at points (..., 2) of the site, and 0 where it has none."""
        if not self.maps:
            return np.zeros(points.shape[:-1])
        points = self.odometry.then(pose.inverse()).to_world(points)
        masks = (self.maps.cost, self.maps.advice) if self._advised else (self.maps.cost,)
        return np.max([sampled(mask, points) for mask in masks], axis=0).clip(0)

    def plan(self, pose: Pose) -> Array:
        """(n, 2) from the robot to the goal."""
        start, goal = (np.array(point) / CELL - 0.5 for point in (pose[:2], self.goal))
        if self._timed is None or self._timed[0] is not self.maps:
            self._timed = self.maps, _travel_times(1 + self.costs(pose, _CENTRES) / COST_PER_METRE, goal)
        return np.vstack([(_descent(self._timed[1], start, goal) + 0.5) * CELL, self.goal])

    def follow(self, path: Array, pose: Pose, top_speed: float) -> tuple[float, float]:
        """The speed and the yaw rate that it asks of the smoother."""
        local = pose.to_local(path)
        distances = np.hypot(*local.T)
        beyond = distances >= max(LOOKAHEAD, LOOKAHEAD_TIME * self._command[0])
        beyond[: distances.argmin()], beyond[-1] = False, True
        forward, left = local[beyond.argmax()].tolist()
        if abs(math.atan2(left, forward)) > SPIN_ANGLE:
            return 0.0, math.copysign(SPIN_RATE, left)
        curvature = 2 * left / (forward**2 + left**2)
        speed = top_speed * min(1 / max(TIGHT_RADIUS * abs(curvature), 1), distances[-1] / LOOKAHEAD_TIME)
        return speed, min(max(speed * curvature, -MAX_YAW_RATE), MAX_YAW_RATE)


def sampled(grid: Grid, points: Array) -> Array:
    """The cells at points (..., 2) of the grid's frame, and -1 outside it."""
    places = ((points - grid.origin) / grid.resolution - 0.5).astype(np.float32)
    columns, rows = np.atleast_2d(places[..., 0], places[..., 1])
    cells = cv2.remap(grid.cells, columns, rows, cv2.INTER_NEAREST, borderValue=(-1,))
    return cells.reshape(points.shape[:-1])


@kernel
def _travel_times(cost: Array, goal: Array) -> Array:
    """From each cell to the goal (x, y in cells), by fast sweeping. NavFn approximates the same eikonal equation.

    A search over neighbouring cells would give zigzags, whose turns would teach more than a real plan's do.
    """
    rows, columns = cost.shape
    times = np.full(cost.shape, 1e6)
    times[round(goal[1]), round(goal[0])] = 0
    gain = 1.0
    while gain > 0.5:
        gain = 0.0
        for sweep in range(4):
            for i in range(1, rows - 1):
                row = i if sweep < 2 else rows - 1 - i
                for j in range(1, columns - 1):
                    column = j if sweep % 2 else columns - 1 - j
                    a = min(times[row - 1, column], times[row + 1, column])
                    b = min(times[row, column - 1], times[row, column + 1])
                    step, old = cost[row, column], times[row, column]
                    if min(a, b) + 0.7 * step < old:
                        new = (
                            min(a, b) + step
                            if abs(a - b) >= step
                            else (a + b + math.sqrt(2 * step**2 - (a - b) ** 2)) / 2
                        )
                        if new < old:
                            times[row, column], gain = new, max(gain, old - new)
    return times


@kernel
def _descent(times: Array, start: Array, goal: Array) -> Array:
    """(n, 2) in steps of half a cell, each towards the lowest point on a circle of one cell round the last."""
    rows, columns = times.shape
    path = np.empty((4 * (rows + columns), 2))
    angles = np.arange(120) * np.pi / 60
    east, north, ring = np.cos(angles), np.sin(angles), np.empty(len(angles))
    x, y = start[0], start[1]
    for count in range(len(path)):
        x, y = min(max(x, 2.0), columns - 3.0), min(max(y, 2.0), rows - 3.0)
        path[count, 0], path[count, 1] = x, y
        if math.hypot(x - goal[0], y - goal[1]) < 2:
            break
        for index in range(len(ring)):
            u, v = x + east[index], y + north[index]
            column, row = int(u), int(v)
            right, up = u - column, v - row
            below = (1 - right) * times[row, column] + right * times[row, column + 1]
            above = (1 - right) * times[row + 1, column] + right * times[row + 1, column + 1]
            ring[index] = (1 - up) * below + up * above
        x, y = x + 0.5 * east[ring.argmin()], y + 0.5 * north[ring.argmin()]
    return path[: count + 1]
