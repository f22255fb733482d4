"""Records simulated teams on look-alike grounds, for `benchmarks/appearance.py`.

`python benchmarks/hard_recordings.py PHOTOGRAPHS OUT SEED…` writes `lookalikes-SEED` for each seed: twelve of the
photographs, five of them slippery, and three robots on four each.
"""

from __future__ import annotations

import argparse
import dataclasses
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from d4l_ros.offline.simulate import record
from d4l_ros.sim.grounds import Ground, load_grounds
from d4l_ros.sim.robot import A200, SimulatedRobot
from d4l_ros.sim.scenario import Scenario
from d4l_ros.sim.world import World
from d4l_ros.values import Array

SECONDS = 120
HUSKY = dataclasses.replace(A200, camera=dataclasses.replace(A200.camera, flicker=0.1))


class Light(NamedTuple):
    sun: tuple[float, float, float]  # gains of red, green and blue
    shade: tuple[float, float, float]
    shaded: float  # about this share of the ground


CLOUD = Light((1.0, 1.0, 1.0), (1.0, 1.0, 1.0), 0.0)
HAZE = Light((1.0, 1.0, 1.0), (0.62, 0.62, 0.62), 0.15)  # as in the team recording
LOW_SUN = Light((1.2, 1.03, 0.85), (0.36, 0.38, 0.44), 0.4)


class LitWorld(World):
    """Shadows a metre or two across, with edges a hand wide."""

    def __init__(self, world: World, light: Light, seed: int) -> None:
        super().__init__(world.grounds, world.layout)
        self._light = light
        rng = np.random.default_rng(seed)
        self._waves = np.column_stack([rng.normal(0, 1.5, (4, 2)), rng.uniform(0, 2 * np.pi, 4)]).tolist()
        self._level = float(np.quantile(self._canopy(*rng.uniform(-50, 50, (2, 10_000))), light.shaded))

    def colours(self, x: Array, y: Array, blur: Array) -> Array:
        sunlit = np.clip(0.5 + 4 * (self._canopy(x, y) - self._level), 0, 1)[..., None]
        sun, shade = np.array([self._light.sun, self._light.shade], np.float32)
        return np.minimum(super().colours(x, y, blur) * (shade + sunlit * (sun - shade)) + 0.5, 255).astype(np.uint8)

    def _canopy(self, x: Array, y: Array) -> Array:
        return np.sum([np.sin(along * x + across * y + phase) for along, across, phase in self._waves], axis=0)


class LitScenario(Scenario):
    def __init__(self, n_robots: int, grounds: Sequence[Ground], light: Light, seed: int) -> None:
        super().__init__(n_robots, seed=seed, grounds=grounds, husky=HUSKY)
        self._light = light

    def robot(self, name: str) -> SimulatedRobot:
        return self._lit(super().robot(name))

    def surveyor(self) -> SimulatedRobot:
        return self._lit(super().surveyor())

    def _lit(self, robot: SimulatedRobot) -> SimulatedRobot:
        if self._light.shaded:
            robot.world = LitWorld(robot.world, self._light, self.seed)
        return robot


def with_slippery(grounds: Sequence[Ground], count: int) -> list[Ground]:
    """The first `count` slip, and the others are firm."""
    return [one.slipping_as('mud') if i < count else Ground(one.name, one.photo) for i, one in enumerate(grounds)]


def scenario_of(photographs: Sequence[Ground], seed: int) -> LitScenario:
    rng = np.random.default_rng(seed)
    twelve = with_slippery([photographs[i] for i in rng.permutation(len(photographs))[:12]], 5)
    lookalikes = LitScenario(3, twelve, HAZE, seed)
    hands = rng.permutation(12).reshape(3, 4)
    lookalikes.driven = {
        name: tuple(twelve[i] for i in hand) for name, hand in zip(lookalikes.names, hands, strict=True)
    }
    return lookalikes


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument('photographs', type=Path)
    parser.add_argument('out', type=Path)
    parser.add_argument('seeds', type=int, nargs='+')
    arguments = parser.parse_args()
    photographs = load_grounds(arguments.photographs)
    for seed in arguments.seeds:
        scenario = scenario_of(photographs, seed)
        record(scenario, SECONDS, arguments.out / f'lookalikes-{seed}')
        for name in scenario.names:
            print(f'lookalikes-{seed}/{name}: {scenario.describe(name)}', flush=True)


if __name__ == '__main__':
    main()
