"""Tells a command's own earlier results at its `--out` from the user's files, models and recordings."""

from __future__ import annotations

import json
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from d4l_ros.errors import InputError, UsageError
from d4l_ros.files.draft import drafting
from d4l_ros.files.map_files import MAP_FILES

TRACK_FILES = ('losses.csv', 'anomalies.csv', 'traction.csv', 'plot.png', 'summary.json')
OUTPUT_BAG = 'outputs.ros2'  # a folder; no robot's has a dot in its name

_ROBOT_FILES = ('model.npz', 'model.places.npz', 'parameters.yaml', 'curves.csv', 'labels.csv', *MAP_FILES)
_MAX_SUMMARY_BYTES = 2**24  # many times that of the largest team


def replay_results(folder: Path) -> list[Path]:
    """The files that the last replay into this folder may have written."""
    match _summary(folder / 'summary.json'):
        case {'d4l_ros': _, 'robots': dict(robots)}:
            own = [each / name for each in folder.iterdir() if each.name in robots for name in _ROBOT_FILES]
            bag = [folder / OUTPUT_BAG / name for name in ('metadata.yaml', f'{OUTPUT_BAG}_0.mcap')]
            return [folder / 'summary.json', folder / 'report.html', *bag, *own]
    return []


def track_results(folder: Path) -> list[Path]:
    match _summary(folder / 'summary.json'):
        case {'version': _, 'warnings': _, 'input': 'bag' | 'table' | 'video' as kind}:
            return [folder / name for name in TRACK_FILES if name != 'traction.csv' or kind == 'bag']
    return []


def experiment_results(folder: Path) -> list[Path]:
    match _summary(folder / 'results.json'):
        case {'experiment': _, 'figures': list(figures)}:
            return [folder / 'results.json', *(each for each in folder.iterdir() if each.name in figures)]
    return []


@contextmanager
def drafting_table(path: Path, columns: Sequence[str], *, beside: Sequence[str] = ()) -> Iterator[Path]:
    """Yield where to write a CSV file, and the files with the suffixes `beside` it.

    A table that begins with the same `columns` is replaced, with those files. Another table is kept.
    """
    if path.is_dir():
        raise InputError(f'{path} is a folder; give --out the name of a CSV file.')
    if path.exists() and not path.is_file():  # a pipe or a terminal has nothing to lose
        yield path
        return
    real = path.resolve() if path.is_symlink() else path
    start = b''
    if real.exists():
        with real.open('rb') as file:
            start = file.read(1024)
    ours = start.startswith(','.join(columns).encode())
    if start and not ours and (real.suffix.lower() != '.csv' or b'\0' in start):
        raise UsageError(f'--out would overwrite {path}, which is no CSV file; choose another name.')
    expendable = [real, *map(real.with_suffix, beside)] if ours else [] if start else [real]
    with drafting(real.parent, expendable=expendable) as draft:
        yield draft / real.name


def _summary(path: Path) -> Any:
    try:
        with path.open('rb') as file:
            return json.loads(file.read(_MAX_SUMMARY_BYTES))
    except (OSError, ValueError, RecursionError):
        return None
