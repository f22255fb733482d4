"""Views of photographed ground in other light and through other cameras, and teams that learn from them.

No robot drives here. A label is sixteen patches from straight ahead, in several views of one ground.
"""

from __future__ import annotations

import dataclasses
import functools
from collections.abc import Sequence
from typing import NamedTuple

import cv2
import numpy as np
from hard_recordings import CLOUD, Light, LitWorld
from scipy.sparse import block_diag, csr_matrix

from d4l_ros.labelling.hindsight import PATCHES_PER_LABEL, REACH
from d4l_ros.learning.features import statistics_of
from d4l_ros.learning.post_processor import PostProcessor
from d4l_ros.mapping.patches import PatchGrid
from d4l_ros.parameters import Parameters
from d4l_ros.robot.frontend import Frontend
from d4l_ros.robot.robot import Robot
from d4l_ros.sensing.pose import Pose
from d4l_ros.sim.grounds import Ground
from d4l_ros.sim.robot import A200, SimulatedRobot
from d4l_ros.sim.routes import steady
from d4l_ros.sim.world import World
from d4l_ros.values import SECOND, Array, Roster

CAMERA = dataclasses.replace(A200.camera, flicker=0.1)
SECONDS = 60  # of learning
PUDDLE = 2.0  # m across


class Make(NamedTuple):
    """What a make of camera does to a picture."""

    blur: float = 0.0  # pixels; below zero it sharpens by as much
    gamma: float = 1.0
    quality: int = 0  # of JPEG, or 0 for none

    @classmethod
    def drawn(cls, rng: np.random.Generator) -> Make:
        return cls(rng.uniform(-0.8, 0.9), float(np.exp(rng.uniform(-0.2, 0.2))), int(rng.integers(60, 99)))

    def __call__(self, pixels: Array) -> Array:
        if self.blur:
            soft = cv2.GaussianBlur(pixels, (0, 0), abs(self.blur))
            pixels = soft if self.blur > 0 else cv2.addWeighted(pixels, 2, soft, -1, 0)
        # Automatic exposure holds a middle grey where it was.
        pixels = cv2.LUT(pixels, np.clip(110 * (np.arange(256) / 110) ** self.gamma + 0.5, 0, 255).astype(np.uint8))
        if self.quality:
            packed = cv2.imencode('.jpg', pixels[..., ::-1], [cv2.IMWRITE_JPEG_QUALITY, self.quality])[1]
            pixels = cv2.imdecode(packed, cv2.IMREAD_COLOR)[..., ::-1]
        return pixels


RAW = Make()


class Views(NamedTuple):
    patches: Array
    blend: csr_matrix
    pooled: Array  # (n, STATISTICS)
    ahead: Array  # (n,) bool: where a robot would drive
    scored: Array  # (n,) bool


@functools.cache
def grid() -> PatchGrid:
    robot = SimulatedRobot('', World.of_bands([Ground('', np.zeros((512, 512, 3), np.uint8))]), steady(0, 0))
    frontend = Frontend(Parameters())
    return next(view for reading in robot.run(3) for view in frontend.receive(reading)[0]).placement.grid


def views(ground: Ground, count: int, seed: int, *, light: Light = CLOUD, make: Make = RAW, wet: float = 1.0) -> Views:
    """With `wet` below 1, puddles have that share of the brightness, and only they are scored."""
    rng, world = np.random.default_rng(seed), World.of_bands([ground])
    if light.shaded:
        world = LitWorld(world, light, seed)
    if wet < 1:
        world = World.of_bands([ground, Ground('wet', (ground.photo * wet).astype(np.uint8))], width=PUDDLE, seed=seed)
    patches, scored = [], []
    for x, y, yaw in rng.uniform(-20, 20, (count, 3)):
        patches.append(grid().cut(make(CAMERA.photograph(world, Pose(x, y, yaw), rng))))
        scored.append(world.layout(*Pose(x, y, yaw).to_world(grid().ground).T) == len(world.grounds) - 1)
    ahead = np.tile(np.abs(grid().ground[:, 1]) < REACH, count)
    cut, blend = np.concatenate(patches), block_diag([grid().blend] * count, 'csr')
    pooled = PostProcessor().pooled(blend, statistics_of(cut), PostProcessor().exposure_validity(cut))
    return Views(cut, blend, pooled, ahead, np.concatenate(scored))


def taught(drives: Sequence[Sequence[tuple[Views, bool]]], seed: int) -> list[Robot]:
    """A team in which each robot goes through its own grounds, slippery or not, for four seconds each."""
    roster, rng = Roster.complete([f'robot_{i}' for i in range(len(drives))]), np.random.default_rng(seed)
    robots = {name: Robot(name, Parameters(), roster, seed=seed) for name in roster.names}
    for tick in range(4 * SECONDS):
        for robot, drive in zip(robots.values(), drives, strict=True):
            seen, slippery = drive[tick // 16 % len(drive)]
            rows = rng.choice(np.flatnonzero(seen.ahead), PATCHES_PER_LABEL)
            robot.teach(seen.patches[rows], int(slippery), pooled=seen.pooled[rows])
            for block in robot.advance(tick * SECOND // 4):
                if rng.random() > Parameters().simulated_link.loss:
                    robots[block.recipient].receive(block)
    return list(robots.values())
