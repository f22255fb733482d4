"""`d4l label`: label a drive without learning, and show why."""

from __future__ import annotations

import argparse
import logging
from pathlib import Path

from d4l_ros.cli.options import add_parameter_options, parameters_of
from d4l_ros.errors import InputError, UsageError
from d4l_ros.offline.destinations import drafting_table
from d4l_ros.offline.label import COLUMNS, require_motion, write_labels
from d4l_ros.values import Cue

_log = logging.getLogger(__name__)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument('bags', type=Path, nargs='+', metavar='BAG', help='ROS 2 or ROS 1 bags; they need no camera')
    parser.add_argument(
        '--out',
        type=Path,
        required=True,
        metavar='FILE.csv',
        help=f'gets {", ".join(COLUMNS)}; FILE.png beside it shows each cue against its threshold',
    )
    add_parameter_options(parser)


def run(arguments: argparse.Namespace) -> int:
    table = arguments.out
    if table.suffix.lower() != '.csv':  # or it might be its own picture
        raise UsageError(f'--out is {table}; name a file that ends in .csv.')
    parameters = parameters_of(arguments)
    recordings = parameters.open(arguments.bags)
    for recording in recordings:
        if not parameters(recording.name).labels.enabled:
            raise InputError(f'{recording.name} has labels.enabled off; add --set labels.enabled=true.')
        require_motion(recording)
    with drafting_table(table, COLUMNS[:3], beside=['.png']) as draft:
        drives = write_labels(recordings, parameters, draft, draft.with_suffix('.png'))
    for drive in drives:
        for warning in drive.warnings:
            _log.warning('Warning for %s: %s', drive.name, warning)
        slips, grips = (sum(drive.counts[cue, slip] for cue in Cue) for slip in (True, False))
        causes = ', '.join(f'{drive.counts[cue, True]} by {cue.value}' for cue in Cue if drive.counts[cue, True])
        print(f'{drive.name}: {slips} slip{f" ({causes})" if causes else ""} and {grips} grip labels')
        print(f'  {drive.thresholds.sentence()}')
    print(f'Wrote {table} and {table.with_suffix(".png")}')
    return 0
