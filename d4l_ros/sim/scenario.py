"""A team in which nobody can learn the whole truth alone."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from d4l_ros.sensing.pose import Pose
from d4l_ros.sim.grounds import Ground, alternating, load_grounds, sample_grounds
from d4l_ros.sim.robot import A200, OPTICAL, START_NS, Husky, SimulatedRobot
from d4l_ros.sim.routes import ROUTES, Route
from d4l_ros.sim.settings import robot_names
from d4l_ros.sim.world import World
from d4l_ros.values import SECOND, Array, Image, Reading

SCORED_RANGE = 3.5  # m from the robot
BAND_WIDTH = 4.0  # m
FIELD_SPACING = 2e-4  # degrees of latitude, which is 22 m


@dataclass(frozen=True, eq=False)
class SurveyImage:
    image: Image
    kinds: Array  # (height, width) int8 indices into `Scenario.grounds`, or -1 beyond SCORED_RANGE


@dataclass(frozen=True)
class SimulatedRecording:
    """One robot's drive, in the shape of a recording. Every call of `readings` gives the same ones."""

    scenario: Scenario
    name: str
    start_ns: int
    end_ns: int

    def readings(self) -> Iterator[Reading]:
        return self.scenario.robot(self.name).run((self.end_ns - self.start_ns) / SECOND)


class Scenario:
    """Each robot drives over a field of its own, made of its share of the grounds. The last of a team never slips."""

    def __init__(
        self,
        n_robots: int = 3,
        *,
        seed: int = 0,
        textures: Path | None = None,
        grounds: Sequence[Ground] = (),  # instead of `textures`
        husky: Husky = A200,
        route: Callable[[int], Route] = ROUTES['weave'],  # from a seed
        start_ns: int = START_NS,
    ) -> None:
        self.grounds = alternating(grounds or (load_grounds(textures) if textures else sample_grounds()))
        self.names = robot_names(n_robots)
        self.husky, self.route, self.seed, self.start_ns = husky, route, seed, start_ns
        firm = _dealt([ground for ground in self.grounds if not ground.slippery], n_robots)
        slippery = _dealt([ground for ground in self.grounds if ground.slippery], max(n_robots - 1, 1))
        self.driven = {
            name: alternating([*own_firm, *own_slippery])
            for name, own_firm, own_slippery in zip(self.names, firm, [*slippery, []], strict=False)
        }

    def describe(self, name: str) -> str:
        return ', '.join(ground.caption for ground in self.driven[name])

    def left_to_teammates(self, name: str) -> list[Ground]:
        """The grounds that this robot never drives, but another does."""
        return [ground for ground in self.grounds if ground not in self.driven[name]]

    def robot(self, name: str) -> SimulatedRobot:
        """A new robot at its start; the same each time."""
        return self._on_a_field(name, self.driven[name], stream=1 + self.names.index(name))

    def recordings(self, seconds: float) -> list[SimulatedRecording]:
        end_ns = self.start_ns + round(seconds * SECOND)
        return [SimulatedRecording(self, name, self.start_ns, end_ns) for name in self.names]

    def surveyor(self) -> SimulatedRobot:
        """A robot like the first, on a field of all the grounds that nobody learns from."""
        return self._on_a_field(self.names[0], self.grounds, stream=0)

    def survey(self, images_per_ground: int = 4) -> list[SurveyImage]:
        """Views from even steps across the surveyor's field, with the true ground of every pixel."""
        robot, rng = self.surveyor(), np.random.default_rng(self.seed)
        world, camera = robot.world, robot.camera
        images = []
        for index in range(images_per_ground * len(self.grounds)):
            pose = Pose(index * BAND_WIDTH / images_per_ground, rng.uniform(-5, 5), rng.uniform(-0.8, 0.8))
            stamp_ns = self.start_ns + index * SECOND
            image = Image(stamp_ns, stamp_ns, OPTICAL, camera.photograph(world, pose, rng))
            images.append(SurveyImage(image, camera.truth(world, pose, SCORED_RANGE)))
        return images

    def _on_a_field(self, name: str, grounds: Sequence[Ground], *, stream: int) -> SimulatedRobot:
        field_seed, route_seed, robot_seed = np.random.SeedSequence([self.seed, stream]).generate_state(3).tolist()
        world = World.of_bands(grounds, width=BAND_WIDTH, seed=field_seed)
        return self._placed(name, world, route_seed, robot_seed)

    def _built(self, name: str) -> Husky:
        """On the Earth, each robot's field lies north of the last."""
        if not (gps := self.husky.gps):
            return self.husky
        origin = gps.origin[0], gps.origin[1] + FIELD_SPACING * self.names.index(name)
        return replace(self.husky, gps=replace(gps, origin=origin))

    def _placed(self, name: str, world: World, route_seed: int, seed: int) -> SimulatedRobot:
        return SimulatedRobot(name, world, self.route(route_seed), self._built(name), start_ns=self.start_ns, seed=seed)


def _dealt(grounds: list[Ground], n_hands: int) -> list[list[Ground]]:
    """Deal like cards, going through the pack again if there are more hands than cards."""
    if not grounds:
        return [[] for _ in range(n_hands)]
    return [grounds[hand % len(grounds) :: n_hands] for hand in range(n_hands)]
