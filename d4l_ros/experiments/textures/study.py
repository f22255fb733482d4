"""The slides' experiments on textures: one learner, teams of several shapes, and robots that see different classes."""

from __future__ import annotations

import dataclasses
import itertools
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
from tqdm import tqdm

from d4l_ros.d4l import ClassifierTeam, TaskDrivenDictionaryClassifier
from d4l_ros.experiments.pictures import PENALTIES, binary_patterns, fit_probe, train_alone
from d4l_ros.experiments.textures import figures, teams
from d4l_ros.experiments.textures.data import Patches, Textures, read_textures
from d4l_ros.learning.features import TILES
from d4l_ros.learning.model import Model
from d4l_ros.parameters import Parameters, override

PIXELS = {'model.features': 'all'}  # the slides code pixels
# With one picture of each class, neither the light nor the camera ever changes.
STEADY = {**PIXELS, 'learning.brightness_jitter': 0.0, 'learning.colour_jitter': 0.0}
CODES = {'model.features': 'codes'}
FROZEN = {'learning.dictionary_step': 0.0}
LEARNERS: dict[str, Mapping[str, object]] = {
    'signed_codes': {**STEADY, **CODES, 'model.pooling': 'signed'},
    'frozen_codes': {**STEADY, **CODES, **FROZEN},
    'codes': {**STEADY, **CODES},
    'appearance': {**STEADY, 'model.features': 'appearance'},
    'all': STEADY,
    'all_with_jitter': PIXELS,
    'statistics': {**STEADY, 'model.features': 'statistics', 'learning.daylight': 0.0},
    'default': {},
}
# The slides' exchange without the evidence beside it, and a quarter of the usual work.
IN_TEAMS = {**STEADY, 'learning.exchange': 'weights', 'learning.steps_per_second': 10.0, 'learning.batch': 8}


@dataclass(frozen=True)
class Trial:
    way: teams.Way
    settings: Mapping[str, object] = field(default_factory=dict)  # beyond IN_TEAMS
    graph: str = 'random'
    n_robots: int = 10
    robot_bytes_per_second: float = 4000.0  # only the product's way has a limit
    all_classes: bool = False  # or else each robot sees half of them


TEN_ROBOTS = {
    'centralized': Trial(teams.centralized),
    'isolated': Trial(teams.isolated),
    'slides': Trial(teams.slides),
    'd4l': Trial(teams.d4l),
    'd4l_slow_radio': Trial(teams.d4l, robot_bytes_per_second=2000 / 3),
}
TEN_ROBOTS_WITH_CODES = {way.__name__: Trial(way, CODES) for way in (teams.centralized, teams.slides, teams.d4l)}
SHAPES = {
    way.__name__: {
        f'{n_robots} robots, {graph}': Trial(way, CODES, graph, n_robots, all_classes=True)
        for n_robots, graph in ((3, 'complete'), (10, 'random'), (10, 'cycle'), (20, 'grid'))
    }
    for way in (teams.slides, teams.d4l)
}
LIBRARY_TEAMS = ((4, 'complete'), (10, 'random'), (10, 'cycle'))


@dataclass(frozen=True)
class Effort:
    seeds: int = 5
    seconds: int = 120  # of learning; the teams of several shapes get a third of it
    patches: int = 2000  # over all classes, to test on; one learner gets twice as many, and each robot a fifth


def run(out: Path, data: Path | None, effort: Effort = Effort()) -> dict:
    names, textures = read_textures(data)
    study = Study(textures, effort)
    learners, example = study.learners()
    seeds = range(effort.seeds)
    results = {
        'classes': names,
        'settings': {
            **dataclasses.asdict(effort),
            'learners': LEARNERS,
            'in_teams': IN_TEAMS,
            'saddle_step': teams.SADDLE_STEP,
            'inverse_penalties': PENALTIES,
        },
        'learners': learners,
        'ten_robots': study.compare(TEN_ROBOTS, seeds, effort.seconds),
        'ten_robots_with_codes': study.compare(TEN_ROBOTS_WITH_CODES, [0], effort.seconds),
        'library_teams': study.library_teams(),
        'shapes': {way: study.compare(trials, [0], effort.seconds // 3) for way, trials in SHAPES.items()},
    }
    figures.draw_all(out, results, example)
    return results


class Study:
    def __init__(self, textures: Textures, effort: Effort) -> None:
        self._top, self._bottom = textures.halves()
        self._effort = effort
        self._n_classes = len(textures.pictures)
        self._each = effort.patches // self._n_classes

    def learners(self) -> tuple[dict[str, dict], Model]:
        """Each single learner's accuracy, and a model that was learned from codes alone."""
        rows, rivals = [], []
        for seed in tqdm(range(self._effort.seeds), 'one learner', disable=None):
            train, test = self._top.sample(2 * self._each, np.random.default_rng(seed)), self._test(seed, self._each)
            models = {
                name: train_alone(train.pixels, train.classes, settings, seconds=self._effort.seconds, seed=seed)
                for name, settings in LEARNERS.items()
            }
            rows.append({name: test.accuracy(model) for name, model in models.items()})
            rows[-1]['library'] = self._estimator(seed).fit(train.rows, train.classes).score(test.rows, test.classes)
            known, unseen = binary_patterns(train.pixels), binary_patterns(test.pixels)
            rivals.append([fit_probe(known, train.classes, c).score(unseen, test.classes) for c in PENALTIES])
        for row, accuracy in zip(rows, max(zip(*rivals, strict=True), key=sum), strict=True):
            row['binary_patterns'] = accuracy
        return _over_seeds(rows), models['codes']

    def library_teams(self) -> dict[str, dict[str, float]]:
        """The library's own team, on codes alone. Each of its members sees half of the classes."""
        results, test = {}, self._test(0, self._each)
        for n_robots, graph in tqdm(LIBRARY_TEAMS, 'the library', disable=None):
            rng = np.random.default_rng(0)
            edges = teams.edges_of(teams.make_team(graph, n_robots, 0, rng))
            dealt = teams.deal_classes(self._n_classes, n_robots, rng)
            seen = [self._top.sample(self._effort.patches // 5 // len(own), rng, own) for own in dealt]
            team = ClassifierTeam(self._estimator(0), edges).fit([(own.rows, own.classes) for own in seen])
            pooled = Patches.pooled(seen)
            results[f'{n_robots} robots, {graph}'] = {
                'worst_accuracy': min(member.score(test.rows, test.classes) for member in team.members_),
                'centralized': self._estimator(0).fit(pooled.rows, pooled.classes).score(test.rows, test.classes),
            }
        return results

    def compare(self, trials: Mapping[str, Trial], seeds: Sequence[int], seconds: int) -> dict[str, dict]:
        """For each trial its settings, its curves, and its accuracy at the end on a larger test."""
        times = sorted({round(seconds * (moment / 8) ** 2) for moment in range(9)})  # closer while much changes
        results = {}
        for name, trial in tqdm(trials.items(), 'teams', disable=None):
            curves, ends = zip(*(self._follow(trial, seed, times) for seed in seeds), strict=True)
            results[name] = {
                'trial': {**vars(trial), 'way': trial.way.__name__},
                'seconds': times,
                'curves': _over_seeds(curves),
                'end': _over_seeds(ends),
            }
        return results

    def _follow(self, trial: Trial, seed: int, times: Sequence[int]) -> tuple[dict[str, list], dict[str, float]]:
        """Trials with one seed get the same graph, classes and patches."""
        rng = np.random.default_rng(seed)
        team = teams.make_team(trial.graph, trial.n_robots, trial.robot_bytes_per_second, rng)
        dealt = teams.deal_classes(self._n_classes, trial.n_robots, rng)
        dealt = [list(range(self._n_classes)) if trial.all_classes else own for own in dealt]
        seen = [self._top.sample(self._effort.patches // 5 // len(own), rng, own) for own in dealt]
        states = trial.way(team, seen, override(Parameters(), {**IN_TEAMS, **trial.settings}), seed)
        quick_test = self._test(seed, self._each // 5)
        curves: dict[str, list] = {}
        for second, state in enumerate(itertools.islice(states, times[-1] + 1)):
            if second in times:
                moment = teams.performance(state, quick_test)
                if state.pulls and not trial.all_classes:
                    moment |= teams.stationarity(state, team, seen)
                for name, value in moment.items():
                    curves.setdefault(name, []).append(value)
        return curves, moment | teams.performance(state, self._test(seed, self._each))

    def _estimator(self, seed: int) -> TaskDrivenDictionaryClassifier:
        """It codes a patch's tiles, for as many steps as a robot takes."""
        n_steps = round(self._effort.seconds * Parameters().learning.steps_per_second)
        return TaskDrivenDictionaryClassifier(
            n_parts=TILES, standardize=False, n_steps=n_steps, batch_size=16, random_state=seed
        )

    def _test(self, seed: int, count: int) -> Patches:
        return self._bottom.sample(count, np.random.default_rng([seed, 1]))


def _over_seeds(rows: Sequence[Mapping]) -> dict[str, dict]:
    """The mean and standard deviation of each number or curve."""
    columns = {name: np.array([row[name] for row in rows]) for name in rows[0]}
    return {name: {'mean': c.mean(axis=0).tolist(), 'deviation': c.std(axis=0).tolist()} for name, c in columns.items()}
