"""A bag: the files of one run of a recorder.

`metadata.yaml` is often missing or out of date, and each file describes itself, so the files are what counts.
"""

from __future__ import annotations

import heapq
import re
from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

from d4l_ros.bags.salvage import Record
from d4l_ros.bags.storage import BagFile
from d4l_ros.errors import InputError
from d4l_ros.files.parameter_file import read_yaml
from d4l_ros.messages.topics import listing

_ROS1_NAME = re.compile(r'(.+)\.bag(\.active)?')
_ROS2_NAME = re.compile(r'(.+)\.(mcap|db3)(\.zstd)?')


@dataclass(eq=False)
class Bag:
    path: Path
    files: list[BagFile]  # not empty
    problems: list[str] = field(default_factory=list)  # with files that are not among them

    @property
    def name(self) -> str:
        path = self.path.absolute()
        match = _ROS1_NAME.fullmatch(path.name) or _ROS2_NAME.fullmatch(path.name)
        return match[1] if match else path.name

    @cached_property
    def topics(self) -> dict[str, str]:
        return {topic: kind for file in self.files for topic, kind in file.topics.items()}

    @property
    def start_ns(self) -> int:
        return min(file.start_ns for file in self.files)

    @property
    def end_ns(self) -> int:
        return max(file.end_ns for file in self.files)

    @property
    def warnings(self) -> list[str]:
        return self.problems + [file.warning for file in self.files if file.warning]

    def records(self, topics: Collection[str]) -> Iterator[tuple[BagFile, Record]]:
        """Yield the messages of these topics by log time."""

        def entries(file: BagFile) -> Iterator[tuple[int, BagFile, Record | None]]:
            yield file.start_ns, file, None  # keeps the file closed until the merge gets this far
            for record in file.records(topics):
                yield record.time_ns, file, record

        for _, file, record in heapq.merge(*map(entries, self.files), key=lambda entry: entry[0]):
            if record:
                yield file, record


def open_bags(paths: Sequence[Path]) -> list[Bag]:
    """Open bag folders, bag files and folders of ROS 1 bags. One that is named twice is opened once."""
    found: dict[Path, Path] = {}
    for given in paths:
        if not given.exists():
            raise InputError(f'The bag {given} does not exist; check the path.')
        path = given.parent if given.name == 'metadata.yaml' else given
        ros1_bags = _named(path, _ROS1_NAME) if path.is_dir() and not _named(path, _ROS2_NAME) else []
        for bag in ros1_bags or [path]:
            found.setdefault(bag.resolve(), bag)
    return [_open(path) for real, path in found.items() if path.is_dir() or real.parent not in found]


def _open(path: Path) -> Bag:
    paths = _storage_files(path) if path.is_dir() else [path]
    files, problems = [], _missing_files(path, paths)
    for part in paths:
        try:
            files.append(BagFile(part))
        except InputError as error:
            if len(paths) == 1:
                raise
            problems.append(f'A part of the bag is left out: {error}')
    problems += [file.warning for file in files if file.warning and not file.topics]
    files = [file for file in files if file.topics]
    if not files:
        cause = 'is damaged or was cut short before its first message' if problems else 'holds no messages'
        raise InputError(f'The bag {path} {cause}; copy or record it again.')
    return Bag(path, files, problems)


def _storage_files(folder: Path) -> list[Path]:
    paths = _named(folder, _ROS2_NAME)
    if not paths:
        inner = [path.name for path in sorted(folder.iterdir()) if path.is_dir() and _named(path, _ROS2_NAME)]
        cure = f'name the bags inside it ({listing(inner)})' if inner else "give a bag's folder or file"
        raise InputError(f'{folder} holds no .mcap, .db3 or .bag file; {cure}.')
    # `ros2 bag play` leaves a decompressed copy beside each compressed file.
    return [path for path in paths if path.suffix != '.zstd' or not path.with_suffix('').exists()]


def _missing_files(folder: Path, present: list[Path]) -> list[str]:
    with suppress(InputError):
        match read_yaml(folder / 'metadata.yaml'):
            case {'rosbag2_bagfile_information': {'relative_file_paths': list(listed)}} if len(listed) > len(present):
                return [f'{folder} has only {len(present)} of its {len(listed)} files; copy the whole folder.']
    return []


def _named(folder: Path, pattern: re.Pattern[str]) -> list[Path]:
    # macOS leaves a hidden `._` twin of every file that it copies to a memory stick.
    return sorted(p for p in folder.glob('[!.]*') if pattern.fullmatch(p.name) and p.is_file())
