"""Files that are replaced whole or not at all, and versioned archives of arrays."""

from __future__ import annotations

import io
import os
import secrets
import zipfile
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any

import numpy as np

from d4l_ros.errors import InputError
from d4l_ros.values import Array

PARTIAL_PREFIX = '.d4l-partial-'


@contextmanager
def replacing(path: Path) -> Iterator[IO[bytes]]:
    """Open a new file that takes the place of `path` only once it is complete and on the disk."""
    if path.exists() and not path.is_file():
        # A pipe or /dev/stdout has no content to protect, and must not be replaced.
        with path.open('wb') as stream:
            yield stream
        return
    path = path.resolve()
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(PARTIAL_PREFIX + secrets.token_hex(8))
    try:
        with partial.open('xb') as stream:
            yield stream
            stream.flush()
            os.fsync(stream.fileno())
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)
    # The new name survives a power cut only once its folder is on the disk too.
    folder = os.open(path.parent, os.O_RDONLY)
    try:
        os.fsync(folder)
    finally:
        os.close(folder)


@dataclass(frozen=True)
class ArchiveFormat:
    """One kind of `.npz` file: named arrays beside `format` and `version`, and never a pickle."""

    kind: str
    version: int  # the one written, and the newest that can be read
    max_megabytes: int  # both on the disk and unpacked
    cure: str  # for a file that is not of this format
    migrations: tuple[Callable[[dict[str, Array]], dict[str, Array]], ...] = ()  # from version 1 to 2, and so on

    def write(self, arrays: Mapping[str, Array], path: Path) -> None:
        content = {**arrays, 'format': np.array(f'd4l_ros {self.kind}'), 'version': np.array(self.version)}
        packed = io.BytesIO()
        with zipfile.ZipFile(packed, 'w') as archive:
            for name, array in content.items():
                # Unlike `np.savez` in older NumPy, this can refuse to pickle. The date is fixed, so equal
                # arrays give equal files.
                with archive.open(zipfile.ZipInfo(f'{name}.npy'), 'w') as entry:
                    np.save(entry, array, allow_pickle=False)
        self._check_size(packed.tell(), path)  # or it could never be read back
        try:
            with replacing(path) as stream:
                stream.write(packed.getbuffer())
        except OSError as error:
            raise InputError(
                f'Cannot write {path} ({error.strerror}), so it stays as it was; free some space or check the path.'
            ) from error

    def read(self, path: Path) -> dict[str, Array]:
        """The arrays as the newest version has them."""
        if not path.is_file():
            raise InputError(f'There is no {self.kind} file at {path}; {self.cure}.')
        self._check_size(path.stat().st_size, path)
        try:
            arrays = self._unpack(path.read_bytes(), path)
            label: Any = arrays.pop('format').item()
            version: Any = arrays.pop('version').item()
        except InputError:
            raise
        except Exception as error:  # zipfile, its decompressors and NumPy's header parser each raise their own
            cause = 'cannot be read' if isinstance(error, PermissionError) else f'is damaged or is not a {self.kind}'
            raise InputError(f'{path} {cause}; {self.cure}.') from error
        if label != f'd4l_ros {self.kind}' or not isinstance(version, int) or version < 1:
            raise InputError(f'{path} is not a {self.kind}; {self.cure}.')
        if version > self.version:
            raise InputError(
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
