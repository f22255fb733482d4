"""The ways in which a recorded team can learn: as the product does, all in one place, or as the slides say."""

from __future__ import annotations

import dataclasses
from collections.abc import Callable

import numpy as np

from d4l_ros.consensus.saddle import SaddlePoint
from d4l_ros.d4l import project
from d4l_ros.learning.classifier import Classifier
from d4l_ros.learning.model import Model
from d4l_ros.parameters import Parameters
from d4l_ros.robot.learner import SlipLearner
from d4l_ros.robot.robot import Robot
from d4l_ros.values import MAX_WEIGHT, Roster

METHODS = ('d4l', 'centralized', 'slides')
STEADY_ROUNDS = 1200  # then the slides' step falls as 1/t, as their theorem needs


def make_robots(
    team: Roster, parameters_of: Callable[[str], Parameters], *, method: str = 'd4l', seed: int = 0, alone: bool = False
) -> dict[str, Robot]:
    """Only the method 'd4l' uses the radio, and not if the robots are `alone`."""
    if alone:
        team = dataclasses.replace(team, neighbours=dict.fromkeys(team.names, ()))
    robots = {name: Robot(name, parameters_of(name), team, seed=seed) for name in team.names}
    if method != 'd4l':
        # The slides have no notion of unknown ground, so there too the whole team simply has the same evidence.
        pool = Robot('pool', parameters_of(team.names[0]), seed=seed)
        slides = SlidesTeam(team, parameters_of(team.names[0]), seed=seed) if method == 'slides' else None
        for name, robot in robots.items():
            robot.learner, robot.team = slides.learners[name] if slides else pool.learner, pool.team
    return robots


class SlidesTeam:
    """Robots in lockstep over perfect links, with signed pooling of codes as their only features."""

    def __init__(
        self,
        team: Roster,
        parameters: Parameters,
        *,
        seed: int = 0,
        n_classes: int = 2,
        step: float = 0.05,
        dual_from: str = 'new',
        literal_features: bool = True,
    ) -> None:
        """Without `literal_features` the model is that of `parameters`, and only the agreement is the slides'."""
        if literal_features:
            shape = dataclasses.replace(parameters.model, features='codes', pooling='signed')
            parameters = dataclasses.replace(parameters, model=shape)
        names = team.names
        edges = [(i, names.index(other)) for i, name in enumerate(names) for other in team.neighbours[name]]
        edges = [(i, j) for i, j in edges if i < j]
        start = Classifier.untrained(parameters.model, n_classes)
        self.dictionary = SaddlePoint(start.dictionary, edges, len(names), dual_from=dual_from, project=project)
        self.regressor = SaddlePoint(
            start.regressor, edges, len(names), dual_from=dual_from, project=lambda w: w.clip(-MAX_WEIGHT, MAX_WEIGHT)
        )
        rng = np.random.default_rng(seed)
        self.learners = {name: _SlidesLearner(self, i, parameters, rng, n_classes) for i, name in enumerate(names)}
        self.rounds = 0
        self._step = step

    def round(self) -> None:
        gradients = [learner.gradient(learner.model) for learner in self.learners.values()]
        self.rounds += 1
        for variable, parts in zip((self.dictionary, self.regressor), zip(*gradients, strict=True), strict=True):
            variable.step(np.stack(parts), self._step * min(1.0, STEADY_ROUNDS / self.rounds))


class _SlidesLearner(SlipLearner):
    def __init__(
        self, team: SlidesTeam, number: int, parameters: Parameters, rng: np.random.Generator, n_classes: int
    ) -> None:
        super().__init__('', parameters, Roster.complete(['']), rng, n_classes=n_classes)
        self._slides, self._number, self._rounds = team, number, 0
        self._rehearses = False

    @property
    def model(self) -> Model:
        dictionary, regressor = self._slides.dictionary.values, self._slides.regressor.values
        own = {'dictionary': dictionary[self._number], 'regressor': regressor[self._number], 'steps': self._rounds}
        return dataclasses.replace(super().model, **own)

    def _descend(self) -> None:
        """Whichever robot is first to need a round runs it for all."""
        self._rounds += 1
        if self._rounds > self._slides.rounds:
            self._slides.round()

    def start_from(self, model: Model) -> None:
        super().start_from(model)
        self._slides.dictionary.values[self._number] = model.dictionary
        self._slides.regressor.values[self._number] = model.regressor
