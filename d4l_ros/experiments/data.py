"""Finds an experiment's data."""

from __future__ import annotations

from pathlib import Path

from d4l_ros.errors import InputError


def find_files(data: Path | None, name: str, pattern: str) -> list[Path]:
    """Return the sorted files of data set `name`, given its own folder or the folder of all data sets."""
    if data is None:
        raise InputError(f'This experiment needs the {name} data set; give its folder with --data.')
    folder = data / name if (data / name).is_dir() else data
    files = sorted(path for path in folder.glob(pattern) if not path.name.startswith('.'))
    if not files:
        raise InputError(f'There is no {pattern} in {folder}; give --data the folder of the {name} data set.')
    return files
