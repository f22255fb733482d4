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
from d4l_ros.offline.track.table import ORDERS, read_table, some

TABLES = ('.csv', '.tsv', '.txt', '.dat')
DELIMITERS = {',': ',', ';': ';', '|': '|', 'tab': '\t', 'space': ' '}
SPREADSHEETS = ('.xlsx', '.xls', '.ods')
VIDEOS = ('.avi', '.gif', '.m4v', '.mkv', '.mov', '.mp4', '.mpeg', '.mpg', '.mts', '.ogv', '.webm', '.wmv')

_log = logging.getLogger(__name__)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument('input', type=Path, metavar='INPUT', help='a bag, a video, or a CSV file of numbers')
    parser.add_argument('--out', type=Path, required=True, metavar='DIR', help='gets losses, anomalies and a plot')
    parser.add_argument('--robot', metavar='NAME', help='which one, if a bag holds several robots')
    parser.add_argument('--seed', type=int, default=0, metavar='N', help='for the cells that scene.fraction draws')
    add_parameter_options(parser)
    table = parser.add_argument_group('for a CSV file, where that is in doubt')
    table.add_argument('--columns', nargs='+', default=(), metavar='NAME', help='which to track')
    table.add_argument('--decimal', choices=('.', ','), metavar='MARK', help='the decimal mark: . or ,')
    table.add_argument('--delimiter', choices=DELIMITERS, metavar='MARK', help='between cells: , ; | tab or space')
    table.add_argument('--heading', type=int, metavar='LINE', help='the line that names the columns, or 0 for none')
    table.add_argument('--order', choices=ORDERS, help='of the rows in the file')


def run(arguments: argparse.Namespace) -> int:
    path, out, parameters = arguments.input, arguments.out, parameters_of(arguments)
    _check(path, out, arguments.seed)
    suffix = '' if path.is_dir() else path.suffix.lower()
    with Results(out) as results:
        results.warnings += _idle_flags(arguments, suffix)
        if suffix in TABLES:
            _track_table(arguments, results)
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


def _idle_flags(arguments: argparse.Namespace, suffix: str) -> list[str]:
    for_tables = ['columns', 'decimal', 'delimiter', 'heading', 'order']
    if suffix in TABLES:
        kind, idle = 'a table', ['robot', 'config', 'set']
    else:
        kind, idle = ('a video', [*for_tables, 'robot']) if suffix in VIDEOS else ('a bag', for_tables)
    return [f'--{flag} has no effect on {kind}.' for flag in idle if getattr(arguments, flag) not in (None, (), [])]


def _track_table(arguments: argparse.Namespace, results: Results) -> None:
    table = read_table(
        arguments.input,
        columns=arguments.columns,
        delimiter=DELIMITERS.get(arguments.delimiter),
        heading=arguments.heading,
        decimal=arguments.decimal,
        order=arguments.order,
    )
    results.warnings += table.warnings
    series.track(table, results)
    labelled = f', labelled by {table.label_name}' if table.label_name else ''
    _log.info('Tracked %s over %d rows%s.', some(table.names), len(table.values), labelled)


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
