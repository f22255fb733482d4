"""A team that changes: `python benchmarks/evidence.py PART... --data TEAM_RECORDING --cache FOLDER`.

Each recording goes once through the robots' own labellers. Their labelled patches are kept in the cache, and the
product's robots, bridges and simulated radio then learn from those, which spares the cameras' work.
"""

from __future__ import annotations

import argparse
import dataclasses
import itertools
import pickle
from collections.abc import Callable, Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
from faults import FAULTS

from d4l_ros.bags.recording import open_recordings
from d4l_ros.experiments.team_size.taught import LabelledDrive, TaughtTeam, Timed
from d4l_ros.labelling.labeller import HOLD_NS
from d4l_ros.learning.features import statistics_of
from d4l_ros.learning.model import GRIP, SLIP, Model
from d4l_ros.offline.merge import merge
from d4l_ros.offline.simulate import record
from d4l_ros.offline.survey import Survey
from d4l_ros.parameters import Parameters, override
from d4l_ros.sim.robot import START_NS
from d4l_ros.sim.scenario import Scenario
from d4l_ros.values import SECOND, Array, Reading, Roster

Cached = TypeVar('Cached')

NAMES = ['a200_0001', 'a200_0002', 'a200_0003']
OTHER_GROUND = ('gravel snow brick', 'brick grass sand', 'sand gravel')  # of each robot


@dataclasses.dataclass
class Altered:
    name: str
    start_ns: int
    end_ns: int
    readings: Callable[[], Iterator[Reading]]


class Site:
    def __init__(self, name: str, folder: Path, cache: Path, steps_per_second: float = 20.0) -> None:
        self.name, self._folder, self._cache = name, folder, cache
        self.parameters = override(Parameters(), {'learning.steps_per_second': steps_per_second})
        self.survey = self._cached('survey', lambda: Survey.read(folder, every=2))

    def drive(self, robot: str, fault: str = '') -> LabelledDrive:
        def label() -> LabelledDrive:
            bag = open_recordings([self._folder / robot], lambda _: Parameters())[0]
            altered = Altered(robot, bag.start_ns, bag.end_ns, lambda: FAULTS.get(fault, iter)(bag.readings()))
            return LabelledDrive.of(altered, override(Parameters(), {'labels.ice_possible': False}))

        return self._cached(f'{robot} {fault}'.strip(), label)

    def team(self, seed: int, names: list[str] = NAMES, rate: float = 2000, **learning: Any) -> TaughtTeam:
        parameters = override(self.parameters, {f'learning.{key}': value for key, value in learning.items()})
        samples = {name: iter(self.drive(name).samples) for name in names}
        return TaughtTeam(Roster.complete(names, bytes_per_second=rate), samples, parameters, seed)

    def worst(self, models: Iterable[Model]) -> tuple[float, float]:
        """The balanced accuracy, and the share of slippery ground that is published as firm."""
        scores = [self.survey.score(model) for model in models]
        return min(score.balanced_accuracy for score in scores), max(score.false_safe for score in scores)

    def firm_ground(self, robot: str) -> list[Timed]:
        """Its labels on the first firm ground that it drove, which is told from its others by colour."""
        grips = [each for each in self.drive(robot).samples if each.label == GRIP and len(each.patches)]
        warmth = np.array([np.median(statistics_of(each.patches)[:, 1]) for each in grips])
        return [each for each, own in zip(grips, warmth, strict=True) if abs(own - np.median(warmth[:10])) < 0.3]

    def _cached(self, title: str, make: Callable[[], Cached]) -> Cached:
        path = self._cache / f'{self.name} {title}.pickle'
        if not path.exists():
            path.write_bytes(pickle.dumps(make()))
        return pickle.loads(path.read_bytes())  # type: ignore[no-any-return]


def other_ground(cache: Path) -> Path:
    folder = cache / 'other-ground'
    if not folder.exists():
        scenario = Scenario(3, seed=4)
        grounds = {ground.name: ground for ground in scenario.grounds}
        for name, own in zip(NAMES, OTHER_GROUND, strict=True):
            scenario.driven[name] = tuple(grounds[each] for each in own.split())
        record(scenario, 120, folder)
    return folder


def models(team: TaughtTeam, but: str = '') -> list[Model]:
    return [robot.model for name, robot in team.robots.items() if name != but]


def accused(team: TaughtTeam, but: str = '') -> list[set[str]]:
    """Whom each robot names."""
    findings = (robot.team.findings('') for name, robot in team.robots.items() if name != but)
    return [{finding.name.partition('_')[2] for finding in each} for each in findings]


def paced(samples: Iterable[Timed], start_ns: int, label: int | None = None) -> Iterator[Timed]:
    """Three and a half labels a second, as a weaving robot gives, each after the labeller's hold."""
    for number, each in enumerate(samples):
        due_ns = start_ns + HOLD_NS + number * SECOND * 2 // 7
        yield each._replace(due_ns=due_ns) if label is None else Timed(due_ns, each.patches, label)


def slip_share(team: TaughtTeam, patches: Array) -> list[float]:
    return [float(np.mean(model.predict(patches)[0] > 0.5)) for model in models(team)]


def faults(site: Site, seed: int) -> Iterator[tuple[str, Any]]:
    """Each seed has another victim."""
    victim = NAMES[seed % 3]
    pair = site.team(seed, [name for name in NAMES if name != victim])
    pair.run(120)
    yield f'without {victim}', site.worst(models(pair))
    for fault in FAULTS:
        team, named = site.team(seed), None
        team.feed(victim, iter(site.drive(victim, fault).samples))
        for second in range(1, 121):
            team.run(1)
            if named is None and all(victim in names for names in accused(team, victim)):
                named = second
        distrusted = all(victim in robot.team.distrusted for robot in team.robots.values())
        yield f'  {fault}', (*site.worst(models(team, victim)), f'named at {named} s', f'{distrusted=}')


def exchange(site: Site, seed: int, kinds: Iterable[str] = ('weights', 'evidence')) -> Iterator[tuple[str, Any]]:
    for kind, rate in itertools.product(kinds, (2000, 100)):
        team, scores, names = site.team(seed, rate=rate, exchange=kind), [], set[str]()
        for second in range(1, 121):
            team.run(1)
            names = names.union(*accused(team))
            scores += site.worst(models(team)) if second in (60, 120) else ()
        yield f'{kind}, {rate} B/s: at 60 s, at 120 s', (*scores, f'accused: {sorted(names)}')


def both(site: Site, seed: int) -> Iterator[tuple[str, Any]]:
    return exchange(site, seed, ['both'])


def change(site: Site, seed: int) -> Iterator[tuple[str, Any]]:
    """One robot's firm ground turns slippery, while the others are parked. Later it takes that back as false."""
    robot, team = NAMES[seed % 3], site.team(seed)
    team.run(120)
    ground, before = site.firm_ground(robot), site.worst(models(team))
    unfelt = np.concatenate([each.patches for each in ground[1::2]])
    team.feed(robot, paced(itertools.cycle(ground[::2]), team.now_ns, SLIP))
    for _ in range(2):
        team.run(15)
        yield f'{robot} has skidded 15 s more: least share slippery', (min(slip_share(team, unfelt)), accused(team))
    team.feed(robot, iter(()))
    team.robots[robot].undo(30)
    team.run(30)
    yield (
        '  30 s after undo: most slippery, before, after',
        (max(slip_share(team, unfelt)), *before, *site.worst(models(team))),
    )


def merged(site: Site, seed: int) -> Iterator[tuple[str, Any]]:
    alone = [site.team(seed, [name]) for name in NAMES]
    for each in alone:
        each.run(120)
    yield 'merged from three lone robots', site.worst([merge([models(each)[0] for each in alone])])


def forgetting(site: Site, seed: int) -> Iterator[tuple[str, Any]]:
    """Newcomers drive the firm ground of the third robot, and one of a pair the first's slippery ground too."""
    team = site.team(seed)
    team.run(120)
    start = models(team)[0]
    drives: Mapping[str, LabelledDrive] = {'new_1': site.drive(NAMES[2]), 'new_2': site.drive(NAMES[0])}
    for names in ['new_1'], ['new_1', 'new_2']:
        heirs = TaughtTeam(
            Roster.complete(names),
            {name: drives[name].looped() for name in names},
            site.parameters,
            seed,
            START_NS + team.now_ns,
        )
        for robot in heirs.robots.values():
            robot.start_from(start)
        heirs.run(1800)
        yield f'{len(names)} from model.npz: before, after 30 min', (*site.worst([start]), *site.worst(models(heirs)))


PARTS = {part.__name__: part for part in (faults, both, exchange, change, merged, forgetting)}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument('parts', nargs='+', choices=PARTS)
    parser.add_argument('--data', type=Path, nargs='*', default=[], help='folders like the team recording')
    parser.add_argument('--other-ground', action='store_true', help='also simulate a recording of other ground')
    parser.add_argument('--cache', type=Path, required=True, help='a folder of your own; empty it if the labels change')
    parser.add_argument('--seeds', type=int, nargs='+', default=[0, 1, 2])
    parser.add_argument('--steps-per-second', type=float, default=20.0, help='of learning; fewer are quicker to run')
    arguments = parser.parse_args()
    arguments.cache.mkdir(parents=True, exist_ok=True)
    folders = arguments.data + ([other_ground(arguments.cache)] if arguments.other_ground else [])
    for part, folder in itertools.product(arguments.parts, folders):
        site = Site(folder.name, folder, arguments.cache, arguments.steps_per_second)
        for seed in arguments.seeds:
            for title, values in PARTS[part](site, seed):
                shown = (f'{value:.3f}' if isinstance(value, float) else value for value in values)
                print(f'{site.name}, seed {seed}: {title:50}', *shown, sep='  ', flush=True)


if __name__ == '__main__':
    main()
