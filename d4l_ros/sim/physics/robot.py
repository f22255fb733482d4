"""A simulated Husky whose body obeys physics, and whose cameras pitch and roll with it."""

from __future__ import annotations

import numpy as np

from d4l_ros.sensing.pose import Pose
from d4l_ros.sim.camera import Camera
from d4l_ros.sim.physics.chassis import RigidChassis
from d4l_ros.sim.physics.landscape import Landscape
from d4l_ros.sim.physics.rendering import GROUND, look, paint
from d4l_ros.sim.robot import SimulatedRobot
from d4l_ros.values import Array


class PhysicalRobot(SimulatedRobot):
    world: Landscape
    chassis: RigidChassis

    def truth(self, max_range: float) -> Array:
        scene = look(self.camera, self.world, self.chassis.origin, self.chassis.axes)
        x, y = scene.points[..., 0], scene.points[..., 1]
        scored = (scene.met == GROUND) & (np.hypot(x - self.pose.x, y - self.pose.y) <= max_range)
        return np.where(scored, self.world.layout(x, y).astype(np.int8), np.int8(-1))

    def _new_chassis(self, pose: Pose, rng: np.random.Generator) -> RigidChassis:
        return RigidChassis(self.husky.drive, pose, rng, self.world)

    def _photograph(self) -> Array:
        pixels = paint(self.camera, self.world, self.chassis.origin, self.chassis.axes)
        return self.camera.expose(pixels, self._camera_rng)

    def _depth(self, camera: Camera) -> Array:
        return look(camera, self.world, self.chassis.origin, self.chassis.axes).depth
