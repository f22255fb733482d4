"""Teams that learn from labelled patches drawn once from a recording, which spares large teams the cameras' work."""

from __future__ import annotations

import itertools
import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from d4l_ros.offline.radio import SimulatedRadio
from d4l_ros.offline.timeline import Playable
from d4l_ros.parameters import Parameters
from d4l_ros.robot.robot import Robot
from d4l_ros.sim.robot import START_NS
from d4l_ros.values import PATCH, SECOND, Array, Member, Roster

TICKS_PER_SECOND = 10


class Timed(NamedTuple):
    """A label; or, without patches, only a change in the trouble that the robot reports."""

    due_ns: int  # from the start
    patches: Array = np.empty((0, PATCH, PATCH, 3), np.uint8)
    label: int = 0
    tentative: bool = False
    trouble: int = 0
    traction: float = math.nan
    pooled: Array | None = None


class _Tap(Robot):
    """Keeps what it is given, and learns nothing."""

    def __init__(self, name: str, parameters: Parameters) -> None:
        super().__init__(name, parameters)
        self.given: list[Timed] = []

    def teach(
        self,
        patches: Array,
        label: int,
        *,
        pooled: Array | None = None,
        traction: float = math.nan,
        tentative: bool = False,
    ) -> None:
        self.given.append(Timed(0, patches, label, tentative, traction=traction, pooled=pooled))


@dataclass(frozen=True)
class LabelledDrive:
    """What one robot felt and saw."""

    samples: Sequence[Timed]
    duration_ns: int

    @classmethod
    def of(cls, recording: Playable, parameters: Parameters) -> LabelledDrive:
        tap, samples, trouble = _Tap(recording.name, parameters), list[Timed](), 0
        for reading in recording.readings():
            if not tap.receive(reading):
                continue
            if trouble != (trouble := tap.team.trouble):
                tap.given.append(Timed(0))
            due_ns = reading.received_ns - recording.start_ns
            samples += [each._replace(due_ns=due_ns, trouble=trouble) for each in tap.given]
            tap.given.clear()
        return cls(samples, recording.end_ns - recording.start_ns)

    @property
    def slip_share(self) -> float:
        return sum(each.label for each in self.samples) / max(1, len(self.samples))

    def looped(self, start: float = 0.0) -> Iterator[Timed]:
        """The drive over and over, beginning at this share of its length."""
        for lap in itertools.count() if self.samples else ():
            for due_ns, *rest in self.samples:
                if (shifted_ns := due_ns + round((lap - start) * self.duration_ns)) >= 0:
                    yield Timed(shifted_ns, *rest)  # type: ignore[arg-type]


def grid_team(n_robots: int, bytes_per_second: float) -> Roster:
    """The squarest full grid, such as 2 x 5 or 5 x 10, in which a robot neighbours those beside it."""
    n_rows = max(rows for rows in range(1, math.isqrt(n_robots) + 1) if n_robots % rows == 0)
    places = {f'robot_{number}': divmod(number, n_rows) for number in range(n_robots)}
    neighbours = {
        name: tuple(other for other, there in places.items() if math.dist(here, there) == 1)
        for name, here in places.items()
    }
    return Roster(tuple(Member(name) for name in places), neighbours, bytes_per_second=bytes_per_second)


class TaughtTeam:
    """The product's robots and bridges, over the simulated link."""

    def __init__(
        self,
        team: Roster,
        samples: Mapping[str, Iterator[Timed]],
        parameters: Parameters,
        seed: int,
        start_ns: int = START_NS,
    ) -> None:
        self.robots = {name: Robot(name, parameters, team, seed=seed) for name in team.names}
        self.radio = SimulatedRadio(team, parameters, seed=seed)
        self.now_ns, self._start_ns = 0, start_ns
        self._sources: dict[str, Iterator[Timed]] = {}
        self._next: dict[str, Timed | None] = {}
        for name, source in samples.items():
            self.feed(name, source)

    def feed(self, name: str, source: Iterator[Timed]) -> None:
        """Replace what a robot is yet to feel. Once that runs out, it is parked."""
        self._sources[name], self._next[name] = source, next(source, None)

    def run(self, seconds: int) -> None:
        for _ in range(seconds * TICKS_PER_SECOND):
            self.now_ns += SECOND // TICKS_PER_SECOND
            for name, robot in self.robots.items():
                robot.team.date(self._start_ns + self.now_ns)
                while (sample := self._next[name]) and sample.due_ns <= self.now_ns:
                    robot.team.trouble = sample.trouble
                    if len(sample.patches):
                        robot.teach(
                            sample.patches,
                            sample.label,
                            pooled=sample.pooled,
                            traction=sample.traction,
                            tentative=sample.tentative,
                        )
                    self.feed(name, self._sources[name])
                self.radio.send(robot.advance(self.now_ns), self.now_ns)
            for block in self.radio.advance(self.now_ns):
                self.robots[block.recipient].receive(block)
