"""Accuracy under rigid-body physics: `python benchmarks/physics.py TEXTURES --cache FOLDER`.

Each recording is made by the `d4l simulate` command in CASES, kept in the cache, and replayed with default parameters.
"""

from __future__ import annotations

import argparse
import contextlib
import sys
from pathlib import Path

from d4l_ros.bags.recording import open_recordings
from d4l_ros.cli.main import main as d4l
from d4l_ros.offline.replay import Replay
from d4l_ros.offline.simulate import TRUTH
from d4l_ros.offline.survey import Score, Survey
from d4l_ros.parameters import Parameters

SEEDS = (1, 2, 3)
COMMON = '--physics --robots 1 --grounds 4'  # two firm and two slippery, which differ with the seed
CASES = {
    'level-ice': '--hills 0 --slip ice --without depth',
    # With one turn in fifteen seconds, it takes longer to turn on every ground.
    'straight-ice': '--hills 0 --slip ice --route mostly-straight --seconds 180 --without depth',
    'hills-trees': '--hills 6 --trees --slip ice mud',
    'no-imu': '--slip ice mud --without imu depth',
}


def record(case: str, seed: int, textures: Path, folder: Path) -> None:
    options = f'{COMMON} {CASES[case]} --seed {seed}'.split()
    with contextlib.redirect_stdout(sys.stderr):
        if status := d4l(['simulate', *options, '--textures', str(textures), '--out', str(folder)]):
            raise SystemExit(status)


def worst_score(folder: Path) -> Score:
    replay = Replay(open_recordings(sorted(folder.glob('a200_*')), lambda name: Parameters()))
    for _ in replay.run():
        pass
    survey = Survey.read(folder)
    scores = [survey.score(core.model) for core in replay.cores.values()]
    return min(scores, key=lambda score: score.balanced_accuracy)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument('textures', type=Path, help='a folder of photographs, such as ground-textures-cc0')
    parser.add_argument(
        '--cache', type=Path, required=True, help='where the recordings are kept; empty it to renew them'
    )
    parser.add_argument('--cases', nargs='+', choices=CASES, default=CASES)
    parser.add_argument('--seeds', nargs='+', type=int, default=SEEDS)
    parser.add_argument('--record-only', action='store_true')
    arguments = parser.parse_args()
    if not arguments.record_only:
        print('| Case | Seed | Balanced accuracy | False safe | Unknown |\n|---|---|---|---|---|')
    for seed in arguments.seeds:
        for case in arguments.cases:
            folder = arguments.cache / f'{case}-{seed}'
            if not (folder / TRUTH).exists():
                record(case, seed, arguments.textures, folder)
            if not arguments.record_only:
                score = worst_score(folder)
                figures = score.balanced_accuracy, score.false_safe, score.unknown_share
                print(f'| {case} | {seed} |', *(f'{figure:.3f} |' for figure in figures), flush=True)


if __name__ == '__main__':
    main()
