"""The worst robot's figures on a recording's survey: `python benchmarks/team.py defaults|accuracy|radio FOLDER`."""

from __future__ import annotations

import argparse
import dataclasses
import itertools
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from d4l_ros.bags.recording import open_recordings
from d4l_ros.learning.model import Model
from d4l_ros.offline.replay import Replay
from d4l_ros.offline.survey import Survey
from d4l_ros.parameters import Parameters, override
from d4l_ros.values import SECOND, Array, Effort, Image, Reading

SEEDS = range(5)
FEW_SEEDS = range(2)  # for the comparisons whose gaps are wide
LIGHTS = [0.7, 1.3, *(tuple(1 + error * channel) for channel in np.eye(3) for error in (-0.05, 0.05))]
RESTART_AT, CUT_AT, REJOIN_AT, RECOVERY = 70, 30, 90, 30  # s


@dataclasses.dataclass
class Decoded:
    """A recording that is read once for all the replays."""

    name: str
    kept: list[Reading]

    def readings(self) -> Iterator[Reading]:
        return iter(self.kept)


def play(
    recordings: list[Decoded],
    seed: int,
    settings: dict[str, Any] | None = None,
    each_second: Callable[[Replay, int], bool] = lambda replay, second: False,
    **options: Any,
) -> list[Model]:
    """The models at the end, or once `each_second` returns true."""
    parameters = override(Parameters(), {'labels.ice_possible': False, **(settings or {})})  # it has no currents
    replay = Replay(recordings, lambda name: parameters, seed=seed, **options)
    for elapsed_ns in replay.run():
        if elapsed_ns % SECOND == 0 and each_second(replay, elapsed_ns // SECOND):
            break
    if replay.radio and replay.radio.bytes_sent > 2000 * replay.elapsed_ns / SECOND:
        raise SystemExit('The team overspent its budget.')
    return [core.model for core in replay.cores.values()]


def show(title: str, values: list[float]) -> None:
    print(
        f'{title:58} {np.mean(values):.3f}  ({min(values):.3f} to {max(values):.3f}, {len(values)} seeds)', flush=True
    )


def grey(pixels: Array) -> Array:
    return np.repeat(cv2.cvtColor(pixels.reshape(-1, 1, 3), cv2.COLOR_RGB2GRAY), 3).reshape(pixels.shape)


def defaults(recordings: list[Decoded], survey: Survey) -> None:
    has_currents = any(isinstance(reading, Effort) for reading in recordings[0].kept)
    for seed in range(3):
        scores = [survey.score(model) for model in play(recordings, seed, {'labels.ice_possible': has_currents})]
        print(
            f'seed {seed}: accuracy {min(score.balanced_accuracy for score in scores):.3f}, '
            f'unknown {max(score.unknown_share for score in scores):.1%}, '
            f'slippery published as firm {max(score.false_safe for score in scores):.1%}',
            flush=True,
        )


def accuracy(recordings: list[Decoded], survey: Survey) -> None:
    teams = [play(recordings, seed) for seed in SEEDS]
    show('team, 20 % loss', [survey.worst_accuracy(team) for team in teams])
    show('  unknown share', [max(survey.score(model).unknown_share for model in team) for team in teams])
    relit = [survey.relit(light) for light in LIGHTS]
    show('  under the worst change of light', [min(each.worst_accuracy(team) for each in relit) for team in teams])
    show('team, 50 % loss', [survey.worst_accuracy(play(recordings, s, {'simulated_link.loss': 0.5})) for s in SEEDS])
    show('centralized', [survey.worst_accuracy(play(recordings, seed, method='centralized')) for seed in SEEDS])
    codes = {'model.features': 'codes'}
    variants: dict[str, dict[str, Any]] = {
        'alone': {'radio': 'none'},
        "the slides' method": {'method': 'slides'},
        'centralized, appearance alone': {'method': 'centralized', 'settings': {'model.features': 'appearance'}},
        'centralized, codes alone': {'method': 'centralized', 'settings': codes},
        '  frozen dictionary': {'method': 'centralized', 'settings': codes | {'learning.dictionary_step': 0}},
    }
    for title, options in variants.items():
        show(title, [survey.worst_accuracy(play(recordings, seed, **options)) for seed in FEW_SEEDS])
    for recording in recordings:
        recording.kept = [
            dataclasses.replace(reading, pixels=grey(reading.pixels)) if isinstance(reading, Image) else reading
            for reading in recording.kept
        ]
    survey = dataclasses.replace(survey, patches=grey(survey.patches))
    show('team, grey cameras', [survey.worst_accuracy(play(recordings, seed)) for seed in FEW_SEEDS])


def disturbed(recordings: list[Decoded], survey: Survey, victim: str, seed: int, *, cut: bool) -> tuple[float, ...]:
    """The worst robot after the recovery, and the most that another robot and the victim fell meanwhile."""
    start, end = (CUT_AT, REJOIN_AT + RECOVERY - 1) if cut else (RESTART_AT, RESTART_AT + RECOVERY)
    scores: dict[str, list[float]] = {recording.name: [] for recording in recordings}

    def each_second(replay: Replay, second: int) -> bool:
        if second == end or (second >= start and second % 5 == 0):
            for name, core in replay.cores.items():
                scores[name].append(survey.score(core.model).balanced_accuracy)
        if cut and replay.radio:
            replay.radio.cut([victim] if CUT_AT <= second < REJOIN_AT else [])
        elif second == RESTART_AT:
            replay.restart(victim)
        return second == end

    play(recordings, seed, each_second=each_second)
    falls = {name: curve[0] - min(curve) for name, curve in scores.items()}
    victims_fall = falls.pop(victim)
    return min(curve[-1] for curve in scores.values()), max(falls.values()), victims_fall


def radio(recordings: list[Decoded], survey: Survey) -> None:
    for cut, event in (False, f'restarts empty at {RESTART_AT} s'), (True, f'is cut off, {CUT_AT} to {REJOIN_AT} s'):
        victims = itertools.cycle(recording.name for recording in recordings)
        runs = np.array([disturbed(recordings, survey, next(victims), seed, cut=cut) for seed in SEEDS])
        titles = f'{RECOVERY} s after a robot {event}', '  the others fell by', '  it fell by'
        for title, values in zip(titles, runs.T.tolist(), strict=True):
            show(title, values)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument('part', choices=('defaults', 'accuracy', 'radio'))
    parser.add_argument('folder', type=Path, help='holds a bag for each robot, survey and survey_truth')
    arguments = parser.parse_args()
    bags = sorted(path for path in arguments.folder.iterdir() if path.is_dir() and not path.name.startswith('survey'))
    recordings = [Decoded(each.name, list(each.readings())) for each in open_recordings(bags, lambda _: Parameters())]
    if arguments.part == 'radio':
        radio(recordings, Survey.read(arguments.folder, every=3))
    else:
        (defaults if arguments.part == 'defaults' else accuracy)(recordings, Survey.read(arguments.folder))


if __name__ == '__main__':
    main()
