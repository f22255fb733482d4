"""`d4l experiment`: rerun one experiment, and write its figures and numbers."""

from __future__ import annotations

import argparse
import importlib
import json
import os
from pathlib import Path

from d4l_ros.errors import InputError, UsageError
from d4l_ros.files.draft import drafting
from d4l_ros.offline.destinations import experiment_results
from d4l_ros.sim.settings import MAX_SEED

RESULTS_VERSION = 1

# Each is a module of `d4l_ros.experiments` with `run(out, data) -> dict`. Only the chosen one is imported.
EXPERIMENTS = {
    'mission': 'mission.study',
    'textures': 'textures.study',
    'terrain': 'terrain.study',
    'team-size': 'team_size.study',
    'compressed-sensing': 'tracking.compressed_sensing',
    'poisson': 'tracking.poisson',
    'solar': 'tracking.solar',
    'senate': 'tracking.senate',
}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument('name', choices=EXPERIMENTS, metavar='NAME', help=f'one of {", ".join(EXPERIMENTS)}')
    parser.add_argument('--out', type=Path, required=True, metavar='DIR', help='folder for figures and results.json')
    parser.add_argument('--seed', type=int, metavar='N', help="picks the mission's site and noise (default: 0)")
    parser.add_argument(
        '--data',
        type=Path,
        default=os.environ.get('D4L_DATA') or None,
        metavar='DIR',
        help="the experiment's data set, or the folder of all data sets (default: $D4L_DATA)",
    )


def run(arguments: argparse.Namespace) -> int:
    data = arguments.data and arguments.data.expanduser()
    if data and not data.is_dir():
        raise InputError(f'There is no folder {data}; give --data the folder that holds the data set.')
    options = {} if arguments.seed is None else {'seed': arguments.seed}
    if options and (arguments.name != 'mission' or not 0 <= arguments.seed <= MAX_SEED):
        raise UsageError(f'Only the mission takes --seed, from 0 to {MAX_SEED}; the others have seeds of their own.')
    experiment = importlib.import_module(f'd4l_ros.experiments.{EXPERIMENTS[arguments.name]}')
    out = arguments.out.expanduser()
    with drafting(out, earlier=experiment_results(out)) as draft:
        results = {'version': RESULTS_VERSION, 'experiment': arguments.name, **experiment.run(draft, data, **options)}
        results['figures'] = sorted(path.name for path in draft.iterdir())
        (draft / 'results.json').write_text(json.dumps(results, indent=2, allow_nan=False) + '\n', encoding='utf-8')
    print(f'Wrote the figures and results.json to {out}.')
    return 0
