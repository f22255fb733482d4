"""Which bags `ros2 bag play` can play. `d4l replay` reads more, as it needs no `metadata.yaml` and no index."""

from __future__ import annotations

from pathlib import Path
from typing import NoReturn

from d4l_ros.bags.bag import Bag
from d4l_ros.errors import InputError
from d4l_ros.files.parameter_file import read_yaml

_STORAGES = {'.mcap': 'mcap', '.db3': 'sqlite3'}
_HUMBLES_NEWEST = 8  # version of the metadata; 9 changed how QoS is written


def require_playable(bag: Bag, distro: str) -> str:
    """Return the name of the storage plugin that it needs."""
    if any(file.is_ros1 for file in bag.files):
        _refuse(bag, 'it is a ROS 1 bag')
    if bag.problems:
        _refuse(bag, 'some of its files are missing or unreadable', 'copy the whole folder')
    # Its mcap reader, like ours, plays a file that was cut short as far as it goes.
    if any(file.warning and '.db3' in file.path.suffixes for file in bag.files):
        _refuse(bag, 'its database was cut short or damaged', 'copy it again')
    if bag.path.is_dir():
        return _storage_in_metadata(bag, distro)
    if bag.path.suffix not in _STORAGES or _is_compressed(bag.path.parent):
        _refuse(bag, 'it is no plain .mcap or .db3 file', "name the bag's folder")
    return _STORAGES[bag.path.suffix]


def _storage_in_metadata(bag: Bag, distro: str) -> str:
    reindex = f'run `ros2 bag reindex {bag.path}`'
    match _metadata(bag.path):
        case {'version': int(version), 'storage_identifier': str(storage), 'relative_file_paths': list(paths)}:
            listed = {Path(str(path)).name for path in paths}
        case _:
            _refuse(bag, 'its metadata.yaml is missing or damaged', reindex)
    unlisted = [file for file in bag.files if not {file.path.name, f'{file.path.name}.zstd'} & listed]
    if unlisted or not all((bag.path / name).is_file() for name in listed):
        _refuse(bag, 'its metadata.yaml lists other files than the folder holds', reindex)
    if distro == 'humble' and version > _HUMBLES_NEWEST:
        _refuse(bag, 'it was recorded by a later release than Humble')
    return storage


def _is_compressed(folder: Path) -> bool:
    """By rosbag2 itself, which only the metadata tells it."""
    return bool(_metadata(folder).get('compression_format'))


def _metadata(folder: Path) -> dict[str, object]:
    try:
        document = read_yaml(folder / 'metadata.yaml')
    except InputError:
        return {}
    match document:
        case {'rosbag2_bagfile_information': dict(information)}:
            return information
    return {}


def _refuse(bag: Bag, reason: str, cure: str = '') -> NoReturn:
    raise InputError(f'`ros2 bag` cannot play {bag.path}, as {reason}; {cure and f"{cure}, or "}use `d4l replay`.')
