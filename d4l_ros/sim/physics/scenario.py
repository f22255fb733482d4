"""The team of a `Scenario`, as rigid bodies in a landscape."""

from __future__ import annotations

import dataclasses
from typing import Any

import numpy as np

from d4l_ros.errors import InputError
from d4l_ros.sim.camera import Camera
from d4l_ros.sim.physics.landscape import Landscape
from d4l_ros.sim.physics.relief import relief
from d4l_ros.sim.physics.robot import PhysicalRobot
from d4l_ros.sim.robot import Husky
from d4l_ros.sim.scenario import Scenario
from d4l_ros.sim.world import World
from d4l_ros.values import SECOND


class PhysicalScenario(Scenario):
    def __init__(self, n_robots: int = 3, *, hills: float = 0.0, wooded_seconds: float = 0.0, **options: Any) -> None:
        """`hills` is in degrees. The sun shines, on trees and rocks, if they stand along some seconds of each drive."""
        super().__init__(n_robots, **options)
        if any(ground.headway < 1 for ground in self.grounds):
            raise InputError('Rigid tyres do not spin on level ground; simulate wheelspin without physics.')
        self._hills, self._wooded_seconds = hills, wooded_seconds

    def _placed(self, name: str, world: World, route_seed: int, seed: int) -> PhysicalRobot:
        def placed(land: Landscape, husky: Husky) -> PhysicalRobot:
            return PhysicalRobot(name, land, self.route(route_seed), husky, start_ns=self.start_ns, seed=seed)

        land = Landscape(world, relief(self._hills, seed))
        if self._wooded_seconds:
            # Nobody steers round obstacles. Instead a blind twin drives first, and they are kept off its path.
            scout = placed(land, dataclasses.replace(self.husky, camera=Camera(rate=0), gyro=None))
            path = []
            for now_ns in range(self.start_ns, self.start_ns + round((self._wooded_seconds + 1) * SECOND), SECOND // 4):
                scout.advance(now_ns)
                path.append(scout.pose[:2])
            land = land.wooded(np.array(path), seed)
        return placed(land, self._built(name))
