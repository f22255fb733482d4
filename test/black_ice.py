"""Robots on one field of gravel, of which a round patch slips but looks like the rest."""

import math

import numpy as np

from d4l_ros.offline.radio import SimulatedRadio, default_team
from d4l_ros.parameters import Parameters, override
from d4l_ros.robot.robot import Robot
from d4l_ros.sensing.geodesy import to_metres, utm_frame
from d4l_ros.sensing.pose import Pose
from d4l_ros.sim.camera import Camera
from d4l_ros.sim.gps import Gps, Receiver
from d4l_ros.sim.grounds import sample_grounds
from d4l_ros.sim.planner import plan
from d4l_ros.sim.robot import START_NS, Husky, SimulatedRobot
from d4l_ros.sim.routes import Weave
from d4l_ros.sim.world import World
from d4l_ros.values import SECOND, LabelledPatches

CENTRE, RADIUS = (8.0, 0.0), 2.0  # m
CAMERA = Camera(212, 120, rate=2)
SETTINGS = {'labels.use_camera': False, 'learning.steps_per_second': 2}


def field(slip='mud'):
    gravel = sample_grounds()[0]
    return World([gravel, gravel.slipping_as(slip)], lambda x, y: np.hypot(x - CENTRE[0], y - CENTRE[1]) < RADIUS)


def cell(grid, x, y):
    column, row = ((np.array([x, y]) - grid.origin) // grid.resolution).astype(int)
    return grid.cells[row, column] if 0 <= row < len(grid.cells) and 0 <= column < grid.cells.shape[1] else -1


class Member:
    def __init__(self, robot, core):
        self.robot, self.core, self.labels = robot, core, []
        self.fault = lambda reading: reading  # may return None

    def drive(self, now_ns):
        for reading in filter(None, map(self.fault, self.robot.advance(now_ns))):
            outputs = self.core.receive(reading)
            self.labels += [output.label for output in outputs if isinstance(output, LabelledPatches)]

    def slips(self):
        """Where in the world the robot was at its slip labels."""
        return np.array([self.robot.pose_at(label.stamp_ns)[:2] for label in self.labels if label.slip])

    def read(self, layer, points):
        """The published cells at points of the world."""
        grid, true, odometry = getattr(self.core.maps(), layer), Pose(*self.robot.pose), self.robot.chassis.odometry
        return np.array([cell(grid, *point) for point in Pose(*odometry).to_world(true.to_local(np.array(points)))])

    def route_to(self, goal):
        return np.array(plan(self.core.maps().cost, self.robot, goal))

    def findings(self):
        return {finding.name for finding in self.core.findings()}


class Field:
    """A team on the default radio. `chain` makes each robot hear only the next."""

    def __init__(self, names, *, world=None, gps=Gps(), seed=0, settings=(), chain=False):  # noqa: B008
        self.world, self.seed, self.now_ns = world or field(), seed, START_NS
        self.husky = Husky(camera=CAMERA, gps=gps)
        self.parameters = override(Parameters(), {**SETTINGS, **dict(settings)})
        self.team = default_team(names, self.parameters)
        if chain:
            neighbours = {name: (*names[max(i - 1, 0) : i], *names[i + 1 : i + 2]) for i, name in enumerate(names)}
            self.team = type(self.team)(self.team.members, neighbours, self.team.link)
        self.radio = SimulatedRadio(self.team, self.parameters, seed=seed) if len(names) > 1 else None
        self.members = {}

    def start(self, name, pose=(0, 0, 0), route=None, snapshot=None):
        """Switch a robot on there, with a new odometry frame."""
        self.seed += 100
        route, pose = route or Weave(seed=self.seed), Pose(*pose)
        robot = SimulatedRobot(name, self.world, route, self.husky, pose=pose, start_ns=self.now_ns, seed=self.seed)
        core = Robot(name, self.parameters, self.team, seed=self.seed)
        if snapshot:
            core.restore(snapshot)
        if name in self.members and self.radio:
            self.radio.restart(name)
        self.members[name] = Member(robot, core)
        return self.members[name]

    def run(self, seconds, until=lambda: False):
        """Returns the seconds that it took for `until` to hold, or infinity."""
        for tick in range(1, round(10 * seconds) + 1):
            self.now_ns += SECOND // 10
            elapsed_ns, blocks = self.now_ns - START_NS, []
            for member in self.members.values():
                member.drive(self.now_ns)
                blocks += member.core.advance(elapsed_ns)
            if self.radio:
                self.radio.send(blocks, elapsed_ns)
                for block in self.radio.advance(elapsed_ns):
                    if block.recipient in self.members:
                        self.members[block.recipient].core.receive(block)
            if tick % 5 == 0 and until():
                return tick / 10
        return math.inf

    def on_earth(self, points):
        """Points (n, 2) of the world, in its UTM zone."""
        exact = Receiver(Gps(noise=0, antenna=(0, 0, 0)), np.random.default_rng(0))
        degrees = np.array([(fix.longitude, fix.latitude) for fix in (exact.fix(0, Pose(*p)) for p in points)])
        return to_metres(utm_frame(*degrees[0]), degrees)


def clearance(track, points):
    return np.linalg.norm(track[:, None] - points, axis=2).min()
