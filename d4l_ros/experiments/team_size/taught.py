"""Teams that learn from labelled patches drawn once from a recording, which spares large teams the cameras' work."""

from __future__ import annotations

import itertools
import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from d4l_ros.offline.radio import SimulatedRadio
from d4l_ros.offline.timeline import Playable
from d4l_ros.parameters import Parameters
from d4l_ros.robot.learner import Learner
from d4l_ros.robot.trainer import Trainer
from d4l_ros.values import SECOND, Array, LabelledPatches, Member, Team

TICKS_PER_SECOND = 10

Timed = tuple[int, Array, int]  # nanoseconds from the start, patches and class


@dataclass(frozen=True)
class LabelledDrive:
    """What one robot felt and saw."""

    samples: Sequence[Timed]
    duration_ns: int

    @classmethod
    def of(cls, recording: Playable, parameters: Parameters) -> LabelledDrive:
        learner = Learner(recording.name, parameters)
        samples = [
            (reading.received_ns - recording.start_ns, output.patches, int(output.label.slip))
            for reading in recording.readings()
            for output in learner.receive(reading)
            if isinstance(output, LabelledPatches) and len(output.patches)
        ]
        return cls(samples, recording.end_ns - recording.start_ns)

    @property
    def slip_share(self) -> float:
        return sum(label for _, _, label in self.samples) / max(1, len(self.samples))

    def looped(self, start: float = 0.0) -> Iterator[Timed]:
        """The drive over and over, beginning at this share of its length."""
        for lap in itertools.count():
            for due_ns, patches, label in self.samples:
                if (shifted_ns := due_ns + round((lap - start) * self.duration_ns)) >= 0:
                    yield shifted_ns, patches, label


def grid_team(n_robots: int, bytes_per_second: float) -> Team:
    """The squarest full grid, such as 2 x 5 or 5 x 10, in which a robot neighbours those beside it."""
    n_rows = max(rows for rows in range(1, math.isqrt(n_robots) + 1) if n_robots % rows == 0)
    places = {f'robot_{number}': divmod(number, n_rows) for number in range(n_robots)}
    neighbours = {
        name: tuple(other for other, there in places.items() if math.dist(here, there) == 1)
        for name, here in places.items()
    }
    return Team(tuple(Member(name) for name in places), neighbours, bytes_per_second=bytes_per_second)


class TaughtTeam:
    """The product's trainers and bridges, over the simulated link."""

    def __init__(self, team: Team, samples: Mapping[str, Iterator[Timed]], parameters: Parameters, seed: int) -> None:
        self.trainers = {
            name: Trainer(name, parameters, team, np.random.default_rng([seed, number]))
            for number, name in enumerate(team.names)
        }
        self.radio = SimulatedRadio(team, parameters, seed=seed)
        self.now_ns = 0
        self._lessons = samples
        self._next = {name: next(source) for name, source in samples.items()}

    def run(self, seconds: int) -> None:
        for _ in range(seconds * TICKS_PER_SECOND):
            self.now_ns += SECOND // TICKS_PER_SECOND
            for name, trainer in self.trainers.items():
                while self._next[name][0] <= self.now_ns:
                    trainer.add(*self._next[name][1:])
                    self._next[name] = next(self._lessons[name])
                self.radio.send(trainer.advance(self.now_ns), self.now_ns)
            for block in self.radio.advance(self.now_ns):
                self.trainers[block.recipient].receive(block)
