"""`d4l track`: run a tracker on a bag, a video or a CSV file."""

from __future__ import annotations

import argparse
import logging
from pathlib import Path

from d4l_ros.bags.recording import Recording
from d4l_ros.cli.options import add_parameter_options, parameters_of
from d4l_ros.errors import InputError, UsageError
from d4l_ros.offline.destinations import TRACK_FILES
from d4l_ros.offline.track import bag, series, video
from d4l_ros.offline.track.results import Results
from d4l_ros.offline.track.table import read_table

TABLES = ('.csv', '.tsv', '.txt', '.dat')
SPREADSHEETS = ('.xlsx', '.xls', '.ods')
VIDEOS = ('.avi', '.gif', '.m4v', '.mkv', '.mov', '.mp4', '.mpeg', '.mpg', '.mts', '.ogv', '.webm', '.wmv')

_log = logging.getLogger(__name__)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument('input', type=Path, metavar='INPUT', help='a bag, a video, or a CSV file of numbers')
    parser.add_argument('--out', type=Path, required=True, metavar='DIR', help='gets losses, anomalies and a plot')
    parser.add_argument('--robot', metavar='NAME', help='which one, if a bag holds several robots')
    parser.add_argument('--columns', nargs='+', default=(), metavar='NAME', help='which of a CSV file to track')
    parser.add_argument('--decimal', choices=('.', ','), metavar='MARK', help='of a CSV file, if that is in doubt')
    parser.add_argument('--seed', type=int, default=0, metavar='N', help='for the cells that scene.fraction draws')
    add_parameter_options(parser)


def run(arguments: argparse.Namespace) -> int:
    path, out, parameters = arguments.input, arguments.out, parameters_of(arguments)
    _check(path, out, arguments.seed)
    suffix = '' if path.is_dir() else path.suffix.lower()
    with Results(out) as results:
        if suffix in TABLES:
            table = read_table(path, columns=arguments.columns, decimal=arguments.decimal)
            results.warnings += table.warnings
            series.track(table, results)
        elif suffix in VIDEOS:
            parameters.remark([''])
            video.track(path, parameters('').scene, results, seed=arguments.seed)
        else:
            recording = _choose(parameters.open([path]), arguments.robot)
            bag.track(recording, parameters(recording.name), results, seed=arguments.seed)
    for warning in results.warnings:
        _log.warning('Warning: %s', warning)
    _log.info('Wrote %s to %s', ', '.join(results.written), out)
    return 0


def _check(path: Path, out: Path, seed: int) -> None:
    if seed < 0:
        raise UsageError(f'--seed {seed} is negative; give 0 or more.')
    if not path.exists():
        raise InputError(f'There is nothing at {path}; give a bag, a video or a CSV file.')
    if path.suffix.lower() in SPREADSHEETS:
        raise InputError(f'{path} is a spreadsheet; save it as "CSV UTF-8".')
    if out.exists() and not out.is_dir():
        raise InputError(f'{out} is a file; give --out a folder.')
    if any((out / name).exists() and (out / name).samefile(path) for name in TRACK_FILES):
        raise UsageError(f'The results would overwrite {path}; give --out another folder.')


def _choose(recordings: list[Recording], name: str | None) -> Recording:
    chosen = [recording for recording in recordings if name is None or recording.name == name.strip('/')]
    if len(chosen) != 1:
        names = ', '.join(recording.name for recording in recordings)
        raise InputError(f'The bag holds {names}; choose one of these robots with --robot.')
    return chosen[0]
