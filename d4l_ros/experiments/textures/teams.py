"""Teams that learn textures in each of four ways, and what is measured as they do."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from scipy.sparse.csgraph import connected_components

from d4l_ros.consensus.transceiver import Transceiver
from d4l_ros.d4l import project
from d4l_ros.experiments.pictures import labels_of
from d4l_ros.experiments.textures.data import Patches
from d4l_ros.learning.model import Model
from d4l_ros.offline.methods import SlidesTeam
from d4l_ros.offline.radio import SimulatedRadio
from d4l_ros.parameters import Parameters, override
from d4l_ros.robot.learner import SlipLearner
from d4l_ros.values import SECOND, Array, Member, Roster

SADDLE_STEP = 0.02  # the best of 0.008, 0.02 and 0.05 within Brodatz's top halves
MEAN_DEGREE = 3  # of a random graph
_TICKS_PER_SECOND = 10
_PROBE = 0.01  # the step that shows how much of a gradient the dictionary's constraint takes up


@dataclass(frozen=True, eq=False)
class State:
    """Each robot's model, and the pull (robots, ...) of its multipliers on its dictionary and on its regressor."""

    models: list[Model]
    pulls: tuple[Array, Array] | None = None


def make_team(graph: str, n_robots: int, robot_bytes_per_second: float, rng: np.random.Generator) -> Roster:
    """`graph` is 'complete', 'cycle', 'grid' or 'random'; all are connected."""
    i, j = np.indices((n_robots, n_robots))
    width = round(n_robots**0.5)
    linked = {
        'complete': i != j,
        'cycle': np.isin(abs(i - j), (1, n_robots - 1)),
        'grid': abs(i // width - j // width) + abs(i % width - j % width) == 1,
        'random': np.zeros_like(i, bool),
    }[graph]
    while connected_components(linked)[0] > 1:
        linked = (i < j) & (rng.random(i.shape) < MEAN_DEGREE / (n_robots - 1))
        linked |= linked.T
    names = [f'robot{number}' for number in range(n_robots)]
    neighbours = {name: tuple(itertools.compress(names, row)) for name, row in zip(names, linked, strict=True)}
    return Roster(tuple(map(Member, names)), neighbours, bytes_per_second=n_robots * robot_bytes_per_second)


def edges_of(team: Roster) -> list[tuple[int, int]]:
    """Each pair of neighbours once, by their places in the team."""
    names = team.names
    return [(i, j) for i, name in enumerate(names) for j in map(names.index, team.neighbours[name]) if i < j]


def deal_classes(n_classes: int, n_robots: int, rng: np.random.Generator) -> list[list[int]]:
    """A random half of the classes for each robot. An even number of robots covers them all equally."""
    halves = [half for _ in range(0, n_robots, 2) for half in np.array_split(rng.permutation(n_classes), 2)]
    return [sorted(halves[number].tolist()) for number in rng.permutation(n_robots)]


# Each way of learning yields the team's state at the start, and then once a second for ever.
Way = Callable[[Roster, Sequence[Patches], Parameters, int], Iterator[State]]


def centralized(team: Roster, seen: Sequence[Patches], parameters: Parameters, seed: int) -> Iterator[State]:
    """One computer that has every robot's patches, and looks at as many in a step as they all do."""
    pooled = override(parameters, {'learning.batch': len(seen) * parameters.learning.batch})
    return isolated(Roster.complete(['pool']), [Patches.pooled(seen)], pooled, seed)


def isolated(team: Roster, seen: Sequence[Patches], parameters: Parameters, seed: int) -> Iterator[State]:
    learners = _learners(Roster(team.members, dict.fromkeys(team.names, ())), seen, parameters, seed)
    while True:
        yield State([learner.model for learner in learners])
        for learner, _ in itertools.product(learners, range(round(parameters.learning.steps_per_second))):
            learner.step()


def slides(team: Roster, seen: Sequence[Patches], parameters: Parameters, seed: int) -> Iterator[State]:
    """The saddle point, in lockstep over perfect links without a limit, but with the same features as the others."""
    n_classes = seen[0].n_classes
    saddle = SlidesTeam(team, parameters, seed=seed, n_classes=n_classes, step=SADDLE_STEP, literal_features=False)
    for learner, patches in zip(saddle.learners.values(), seen, strict=True):
        _teach(learner, patches)
    while True:
        pulls = [part.primal_gradient(np.zeros_like(part.values)) for part in (saddle.dictionary, saddle.regressor)]
        yield State([learner.model for learner in saddle.learners.values()], (pulls[0], pulls[1]))
        for _ in range(round(parameters.learning.steps_per_second)):
            saddle.round()


def d4l(team: Roster, seen: Sequence[Patches], parameters: Parameters, seed: int) -> Iterator[State]:
    """The product: real packets over the simulated radio, with its losses and delays."""
    learners = dict(zip(team.names, _learners(team, seen, parameters, seed), strict=True))
    radio = SimulatedRadio(team, parameters, seed=seed)
    transceivers = {name: Transceiver(name, team, learner.layout) for name, learner in learners.items()}
    for tick in itertools.count():
        now_ns = tick * SECOND // _TICKS_PER_SECOND
        for block in radio.advance(now_ns):
            if transceivers[block.recipient].accepts(block):
                learners[block.recipient].agent.hear(block)
        for name, learner in learners.items():
            for _ in range(learner.steps_due(now_ns)):
                learner.step()
            learner.agent.advance(now_ns)
            radio.send(transceivers[name].send(now_ns, learner.agent.parcel), now_ns)
        if tick % _TICKS_PER_SECOND == 0:
            snapshots = [learner.agent.snapshot() for learner in learners.values()]
            pulls = [
                np.stack([snapshot[f'{part}.multipliers'].sum(axis=0) for snapshot in snapshots])
                for part in ('dictionary', 'regressor')
            ]
            yield State([learner.model for learner in learners.values()], (pulls[0], pulls[1]))


def _learners(team: Roster, seen: Sequence[Patches], parameters: Parameters, seed: int) -> list[SlipLearner]:
    learners = []
    for number, (name, patches) in enumerate(zip(team.names, seen, strict=True)):
        rng = np.random.default_rng([seed, number])
        learners.append(SlipLearner(name, parameters, team, rng, n_classes=patches.n_classes))
        _teach(learners[-1], patches)
    return learners


def _teach(learner: SlipLearner, patches: Patches) -> None:
    for run, label in labels_of(patches.pixels, patches.classes):
        learner.remember(run, label, 0.0)


def performance(state: State, test: Patches) -> dict[str, float]:
    """On all classes, whichever a robot has seen."""
    accuracies = [test.accuracy(model) for model in state.models]
    return {
        'loss': float(np.mean([model.loss(test.batch) for model in state.models])),
        'accuracy': float(np.mean(accuracies)),
        'worst_accuracy': min(accuracies),
    }


def stationarity(state: State, team: Roster, seen: Sequence[Patches]) -> dict[str, float]:
    """The disagreement, and the four gradients of the Lagrangian that the slides' theorem sends to zero.

    A robot's loss is taken over all of its patches. A norm is the root mean square over robots or over edges.
    Disagreement is the largest distance from the team's mean, relative to that mean.
    """
    assert state.pulls is not None
    dictionaries = np.stack([model.dictionary for model in state.models])
    regressors = np.stack([model.regressor for model in state.models])
    gradients = [model.gradient(own.batch) for model, own in zip(state.models, seen, strict=True)]
    in_dictionary, in_regressor = (
        np.stack(parts) + pull.reshape(len(parts), *parts[0].shape)
        for parts, pull in zip(zip(*gradients, strict=True), state.pulls, strict=True)
    )
    moves = [
        project(own) - project(own - _PROBE * slope) for own, slope in zip(dictionaries, in_dictionary, strict=True)
    ]
    i, j = np.array(edges_of(team)).T
    return {
        'dictionary_disagreement': _disagreement(dictionaries),
        'regressor_disagreement': _disagreement(regressors),
        'dictionary_gradient': _norm(np.stack(moves) / _PROBE),
        'regressor_gradient': _norm(in_regressor),
        'dictionary_multiplier_gradient': _norm(dictionaries[i] - dictionaries[j]),
        'regressor_multiplier_gradient': _norm(regressors[i] - regressors[j]),
    }


def _norm(matrices: Array) -> float:
    return float(np.linalg.norm(matrices) / len(matrices) ** 0.5)


def _disagreement(matrices: Array) -> float:
    mean = matrices.mean(axis=0)
    return float(np.linalg.norm(matrices - mean, axis=(1, 2)).max() / max(float(np.linalg.norm(mean)), 1e-9))
