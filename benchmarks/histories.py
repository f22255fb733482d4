"""Tests the team's promise on many random histories: `python benchmarks/histories.py [N]`.

With `--faults`, each of several faults is put back in turn, to see how many histories it takes to find it.
"""

from __future__ import annotations

import argparse
import math
import sys
import time
from pathlib import Path
from typing import Any
from unittest.mock import patch

from hypothesis import Phase, given, seed, settings

from d4l_ros.learning.evidence import knowledge, verdict
from d4l_ros.learning.evidence.log import Log
from d4l_ros.robot import team

sys.path.append(str(Path(__file__).parents[1] / 'test'))
from random_histories import HISTORIES, World

_AGED, _WEIGH, _REPORTS = team.aged, verdict.weigh, team.Team.reports  # type: ignore[attr-defined]


def _aged_with(**changes: Any) -> Any:
    def aged(*arguments: Any) -> Any:
        return [entry._replace(**{name: how(entry) for name, how in changes.items()}) for entry in _AGED(*arguments)]

    return patch.object(team, 'aged', aged)


FAULTS = {
    "a checkpoint's grips count as fresh": _aged_with(idle=lambda entry: 0.0),
    'the calendar ages slips': _aged_with(felt=lambda entry: entry.felt - min(entry.idle, 1e6)),
    'every run numbers its entries alike': patch.object(Log, 'free_page', lambda *_: 4096),
    'an undo is forgotten': patch.object(Log, '_is_undone', lambda *_: False),
    'grip never perishes': patch.object(knowledge, 'GRIP_LIFETIME', math.inf),
    'any grip lifts a slip': patch.object(verdict, 'PATIENCE', -1e9),
    'a robot is outvoted on its own slips': patch.object(knowledge, 'weigh', lambda every, _, rest: _WEIGH(every)),
    "a distrusted robot's reports are left out": patch.object(
        team.Team, 'reports', lambda self, frame: [e for e in _REPORTS(self, frame) if e.robot not in self.distrusted]
    ),
}


def search(count: int, number: int) -> str:
    played = []

    @seed(number)
    @settings(max_examples=count, database=None, deadline=None, phases=[Phase.generate], report_multiple_bugs=False)
    @given(HISTORIES)
    def play(history: list[tuple[Any, ...]]) -> None:
        played.append(history)
        World().play(history)

    try:
        play()
    except AssertionError as error:
        return f'history {len(played) - 1} breaks point {error}\n    {played[-1]}'
    return f'{len(played)} histories of {sum(map(len, played))} events keep the promise'


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument('count', type=int, nargs='?', default=10_000)
    parser.add_argument('--seed', type=int, default=1)
    parser.add_argument('--faults', action='store_true')
    arguments = parser.parse_args()
    for name, fault in FAULTS.items() if arguments.faults else ():
        with fault:
            print(f'{name}: {search(arguments.count, arguments.seed)}', flush=True)
    if not arguments.faults:
        print(search(arguments.count, arguments.seed))
    print(f'{time.process_time():.0f} s of processor time')


if __name__ == '__main__':
    main()
