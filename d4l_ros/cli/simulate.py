"""`d4l simulate`: write a simulated team's bags."""

from __future__ import annotations

import argparse
from pathlib import Path

from d4l_ros.errors import UsageError
from d4l_ros.offline.simulate import SURVEY, TRUTH, record
from d4l_ros.sim.grounds import SLIPPERY_WORDS, load_grounds, sample_grounds
from d4l_ros.sim.scenario import Scenario
from d4l_ros.sim.settings import MAX_SECONDS, MAX_SEED
from d4l_ros.values import MAX_TEAM_SIZE

LIMITS = {'robots': (1, MAX_TEAM_SIZE), 'seconds': (1, MAX_SECONDS), 'seed': (0, MAX_SEED)}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument('--out', type=Path, required=True, metavar='DIR', help='where to write the bags')
    parser.add_argument('--robots', type=int, default=3, metavar='N', help='size of the team (default: 3)')
    parser.add_argument('--seconds', type=float, default=120.0, metavar='S', help='length of each drive (default: 120)')
    parser.add_argument('--seed', type=int, default=0, metavar='N', help='picks the fields and routes (default: 0)')
    parser.add_argument(
        '--textures', type=Path, metavar='DIR', help="top-down photographs of ground, instead of scikit-image's"
    )
    parser.add_argument(
        '--slippery',
        nargs='+',
        default=(),
        metavar='NAME',
        help=f'the slippery photographs (default: those whose names have one of the words {", ".join(SLIPPERY_WORDS)})',
    )


def run(arguments: argparse.Namespace) -> int:
    for name, (low, high) in LIMITS.items():
        if not low <= getattr(arguments, name) <= high:
            raise UsageError(f'--{name} is {getattr(arguments, name)}; keep it between {low} and {high}.')
    if arguments.slippery and not arguments.textures:
        raise UsageError('--slippery picks among your own photographs; name their folder with --textures.')
    grounds = load_grounds(arguments.textures, arguments.slippery) if arguments.textures else sample_grounds()
    scenario = Scenario(arguments.robots, seed=arguments.seed, grounds=grounds)
    record(scenario, arguments.seconds, arguments.out)
    for name in scenario.names:
        print(f'{arguments.out / name}: {scenario.describe(name)}')
    print(f'{arguments.out / SURVEY}: all of them, for testing; the true ground is in {arguments.out / TRUTH}')
    return 0
