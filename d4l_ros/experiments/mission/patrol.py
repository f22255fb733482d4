"""Runs the robots of one patrol, and keeps what they drove over and what they published."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from d4l_ros.experiments.mission.navigator import CELL, PERIOD, Navigator
from d4l_ros.mapping import grids
from d4l_ros.mapping.layers import Window
from d4l_ros.mapping.masks import UNKNOWN, Cells
from d4l_ros.offline.radio import SimulatedRadio, default_team
from d4l_ros.parameters import Parameters
from d4l_ros.robot.robot import Robot
from d4l_ros.sensing.pose import Pose
from d4l_ros.sim.camera import Camera
from d4l_ros.sim.chassis import WHEELS
from d4l_ros.sim.gps import Gps
from d4l_ros.sim.robot import START_NS, Husky, SimulatedRobot
from d4l_ros.sim.settings import robot_names
from d4l_ros.sim.site import PIXEL, WAYPOINTS, Site, start_pose
from d4l_ros.values import KNOWN, SECOND, Array, Maps, Prediction

NAMES = robot_names(2)
CAMERA = Camera(212, 120)  # a quarter of the default's pixels, to save time
GPS = Gps(rate=1, memory=60)  # its error of 0.5 m wanders, and so cannot be averaged away
BORDER = 0.4  # m
FIRM, UNSURE, SLIPPERY = range(3)  # what a patch is published as


@dataclass(frozen=True)
class Case:
    masks: str  # 'none', 'true' or 'learned'
    radio: bool = True
    gps: bool = True
    advised: bool = True  # the planner takes the advice as a second cost mask, as in config/nav2.yaml


class Step(NamedTuple):
    seconds: float
    x: float
    y: float
    metres: float
    slippery: float  # the share of the wheels that were on slippery ground
    kind: int  # of the ground under the centre


@dataclass
class Log:
    arrivals: list[float]  # s, at each waypoint
    steps: list[Step] = field(default_factory=list)
    views: list[tuple[float, Array]] = field(default_factory=list)  # s, and patches (true kind, published as)


class Member:
    def __init__(self, number: int, patrol: Patrol, navigator: Navigator) -> None:
        case, name, seed = patrol.case, NAMES[number], len(NAMES) * patrol.seed + number
        husky = Husky(camera=Camera(rate=0), gyro=None, ammeter=None)
        self.core: Robot | None = None
        if case.masks == 'learned':
            husky = Husky(camera=CAMERA, gps=GPS if case.gps else None)
            self.core = Robot(name, patrol.parameters, patrol.roster, seed=seed)
        self.body = SimulatedRobot(name, patrol.site.world(), self._command, husky, pose=start_pose(number), seed=seed)
        self.navigator, self.log = navigator, Log(navigator.arrivals)

    def drive(self, seconds: float) -> None:
        body, before = self.body, self.body.pose
        for reading in body.advance(START_NS + round(seconds * SECOND)):
            for output in self.core.receive(reading) if self.core else ():
                if isinstance(output, Prediction):
                    self.log.views.append((seconds, self._counted(output)))
        x, y, _ = body.pose
        slippery = body.world.slippery(*body.pose.place(*WHEELS)).mean()
        kind = int(body.world.layout(np.array(x), np.array(y)))
        self.log.steps.append(Step(seconds, x, y, before.distance(body.pose), slippery, kind))

    def _command(self, seconds: float, pose: Pose) -> tuple[float, float]:
        if not seconds:  # the body asks while it is being built
            return 0.0, 0.0
        self.navigator.odometry = self.body.chassis.odometry if self.core else pose
        return self.navigator(seconds, pose)

    def _counted(self, prediction: Prediction) -> Array:
        """Leaves out the patches near a border, which show two grounds."""
        world, (x, y) = self.body.world, self.body.pose_at(prediction.image.stamp_ns).place(*prediction.ground.T)
        around = world.layout(
            x + BORDER * np.array([[1], [-1], [0], [0]]), y + BORDER * np.array([[0], [0], [1], [-1]])
        )
        published = np.select([prediction.confidence < KNOWN, prediction.probability > 0.5], [UNSURE, SLIPPERY], FIRM)
        inside = (around == around[0]).all(axis=0)
        return np.bincount((3 * around[0] + published)[inside], minlength=3 * len(world.grounds)).reshape(-1, 3)


class Patrol:
    """The robots start at two of the waypoints, know nothing, and drive round the same way. They cannot collide."""

    def __init__(
        self, case: Case, site: Site, seed: int, parameters: Parameters, navigator: Callable[..., Navigator] = Navigator
    ) -> None:
        self.case, self.site, self.seed, self.parameters = case, site, seed, parameters
        self.roster = default_team(NAMES, parameters) if case.masks == 'learned' and case.radio else None
        self.members = [Member(number, self, navigator(number, advised=case.advised)) for number in range(len(NAMES))]
        self._cores = {member.body.name: member.core for member in self.members if member.core}
        self._radio = self.roster and SimulatedRadio(self.roster, parameters, seed=seed)
        self._ticks = 0
        self.skipped = 0.0  # s that are added to the clock by which the robots' evidence ages

    @property
    def seconds(self) -> float:
        return self._ticks * PERIOD

    def run(self, seconds: float, laps: float = math.inf) -> list[Log]:
        """Drive on until that time, or until both robots have done that many laps."""
        logs = [member.log for member in self.members]
        while self.seconds < seconds and min(len(log.arrivals) for log in logs) < laps * len(WAYPOINTS):
            self._tick()
        return logs

    def _tick(self) -> None:
        self._ticks += 1
        for member in self.members:
            member.drive(self.seconds)
            if self.case.masks != 'none' and self._ticks % round(1 / self.parameters.node.mask_rate / PERIOD) == 0:
                member.navigator.maps = member.core.maps() if member.core else self._true_maps(member.body)
        now_ns = round((self.seconds + self.skipped) * SECOND)
        blocks = [block for core in self._cores.values() for block in core.advance(now_ns)]
        if self._radio:
            self._radio.send(blocks, now_ns)
            for block in self._radio.advance(now_ns):
                self._cores[block.recipient].receive(block)

    def _true_maps(self, body: SimulatedRobot) -> Maps:
        """What a robot would publish that knew all of the site."""
        stride = round(CELL / PIXEL)
        kinds = self.site.kinds[stride // 2 :: stride, stride // 2 :: stride]
        slippery = np.array([ground.slippery for ground in body.world.grounds], float)[kinds]
        traction = np.array([ground.traction for ground in body.world.grounds])[kinds]
        cells = Cells(slippery, np.ones(kinds.shape), traction, np.ones(kinds.shape, bool))
        window, felt = Window(np.zeros(2, int), np.array(kinds.shape[::-1]), CELL), np.full(kinds.shape, UNKNOWN)
        return grids.published(cells, felt, window, self.parameters.map, 'map', body.now_ns, robot=body.pose)
