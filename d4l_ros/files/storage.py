"""Files that are replaced whole or not at all, and versioned archives of arrays."""

from __future__ import annotations

import io
import os
import secrets
import zipfile
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from d4l_ros.errors import InputError
from d4l_ros.values import Array

PARTIAL_PREFIX = '.d4l-partial-'


class UnreadableError(InputError):
    """A file that may well be sound, and that another user or a newer release could read."""


def replace_files(contents: Mapping[Path, bytes], make_way: Callable[[], object] = lambda: None) -> None:
    """Write one folder's files beside the old ones. Once all are on the disk, `make_way` and rename each."""
    partials = {path: path.with_name(PARTIAL_PREFIX + secrets.token_hex(8)) for path in contents}
    path = next(iter(contents))
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        for path, partial in partials.items():
            partial.write_bytes(contents[path])
            flush(partial)
        make_way()
        for path, partial in partials.items():
            partial.replace(path)
        flush(path.parent)
    except OSError as error:
        raise InputError(
            f'Cannot write {path} ({error.strerror}), so it stays as it was; free some space or check the path.'
        ) from error
    finally:
        for partial in partials.values():
            with suppress(OSError):
                partial.unlink()


def flush(path: Path) -> None:
    """Make a file's content, or the names in a folder, survive a power cut."""
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


@dataclass(frozen=True)
class ArchiveFormat:
    """One kind of `.npz` file: named arrays beside `format` and `version`, and never a pickle."""

    kind: str
    version: int  # the one written, and the newest that can be read
    max_megabytes: int  # both on the disk and unpacked
    cure: str  # for a file that is not of this format
    migrations: tuple[Callable[[dict[str, Array]], dict[str, Array]], ...] = ()  # from version 1 to 2, and so on

    def write(self, arrays: Mapping[str, Array], path: Path) -> None:
        replace_files({path: self.pack(arrays, path)})

    def pack(self, arrays: Mapping[str, Array], path: Path) -> bytes:
        content = {**arrays, 'format': np.array(f'd4l_ros {self.kind}'), 'version': np.array(self.version)}
        packed = io.BytesIO()
        with zipfile.ZipFile(packed, 'w') as archive:
            for name, array in content.items():
                # Unlike `np.savez` in older NumPy, this can refuse to pickle. The date is fixed, so equal
                # arrays give equal files.
                with archive.open(zipfile.ZipInfo(f'{name}.npy'), 'w') as entry:
                    np.save(entry, array, allow_pickle=False)
        self._check_size(packed.tell(), path)  # or it could never be read back
        return packed.getvalue()

    def read(self, path: Path) -> dict[str, Array]:
        """The arrays as the newest version has them."""
        if not path.is_file():
            raise InputError(f'There is no {self.kind} file at {path}; {self.cure}.')
        self._check_size(path.stat().st_size, path)
        try:
            packed = path.read_bytes()
        except OSError as error:
            raise UnreadableError(f'Cannot read {path} ({error.strerror}); check its owner and the disk.') from error
        try:
            arrays = self._unpack(packed, path)
            label: Any = arrays.pop('format').item()
            version: Any = arrays.pop('version').item()
        except InputError:
            raise
        except Exception as error:  # zipfile, its decompressors and NumPy's header parser each raise their own
            raise InputError(f'{path} is damaged or is not a {self.kind}; {self.cure}.') from error
        if label != f'd4l_ros {self.kind}' or not isinstance(version, int) or version < 1:
            raise InputError(f'{path} is not a {self.kind}; {self.cure}.')
        if version > self.version:
            raise UnreadableError(
                f'{path} has {self.kind} format version {version}, and this release reads up to version '
                f'{self.version}; upgrade d4l_ros.'
            )
        for migrate in self.migrations[version - 1 :]:
            arrays = migrate(arrays)
        return arrays

    def _unpack(self, packed: bytes, path: Path) -> dict[str, Array]:
        with zipfile.ZipFile(io.BytesIO(packed)) as archive:
            self._check_size(sum(entry.file_size for entry in archive.infolist()), path)
            # Reading an entry to its end verifies its checksum, which `np.load` may stop short of.
            return {
                name.removesuffix('.npy'): np.lib.format.read_array(io.BytesIO(archive.read(name)), allow_pickle=False)
                for name in archive.namelist()
            }

    def _check_size(self, n_bytes: int, path: Path) -> None:
        if n_bytes > self.max_megabytes * 1_000_000:
            raise InputError(f'{path} exceeds the limit of {self.max_megabytes} MB for a {self.kind}; {self.cure}.')
