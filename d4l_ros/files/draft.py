"""How every command writes: into a hidden draft, which takes its place whole or not at all."""

from __future__ import annotations

import errno
import fcntl
import filecmp
import itertools
import logging
import os
import secrets
import shutil
import signal
import threading
from collections.abc import Collection, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from d4l_ros.errors import InputError
from d4l_ros.files.storage import PARTIAL_PREFIX, flush

_STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)
_NO_ROOM = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)

_log = logging.getLogger(__name__)


@contextmanager
def drafting(folder: Path, *, earlier: Collection[Path] = (), expendable: Collection[Path] = ()) -> Iterator[Path]:
    """Yield an empty folder, whose content moves into `folder` if the block ends well.

    The `expendable` files of `folder` are deleted then. Its `earlier` files, and any other that is in the way, move
    to a new folder `earlier.N` in it. The rest is left alone.
    """
    nearest = next(each for each in (folder, *folder.absolute().parents) if each.exists())
    if not nearest.is_dir():
        raise InputError(f'{nearest} is a file; give --out a folder.')
    try:
        with _scratch(nearest) as scratch:
            draft = scratch / 'new'
            draft.mkdir()
            yield draft
            for path in draft.rglob('*'):
                flush(path)
            with _undisturbed():
                _publish(draft, folder, earlier, expendable)
    except (OSError, InputError) as error:
        cause = error if isinstance(error, OSError) else error.__cause__
        # An input that cannot be read is no fault of this folder.
        if isinstance(cause, OSError) and (cause.errno in _NO_ROOM or PARTIAL_PREFIX in str(cause)):
            cure = 'free some space' if cause.errno in _NO_ROOM else 'check the path and its permissions'
            raise InputError(f'Cannot write to {folder} ({cause.strerror}), so it stays as it was; {cure}.') from error
        raise


@contextmanager
def _scratch(parent: Path) -> Iterator[Path]:
    """A hidden folder. It is locked while in use, so that one left by a kill or a power cut can be told and removed."""
    for other in parent.glob(f'{PARTIAL_PREFIX}*'):
        with suppress(OSError), ExitStack() as stack:
            if (other / 'new').is_dir() and not (other / 'old').exists():
                _lock(other, stack)
                shutil.rmtree(other)
    scratch = parent / (PARTIAL_PREFIX + secrets.token_hex(8))
    with ExitStack() as stack:
        stack.callback(_remove, scratch)
        scratch.mkdir()
        with suppress(OSError):  # NFS cannot lock a folder
            _lock(scratch, stack)
        yield scratch


def _lock(folder: Path, stack: ExitStack) -> None:
    descriptor = os.open(folder, os.O_RDONLY)
    stack.callback(os.close, descriptor)
    fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)


def _remove(folder: Path) -> None:
    with _undisturbed():
        shutil.rmtree(folder, ignore_errors=True)


def _publish(draft: Path, folder: Path, earlier: Collection[Path], expendable: Collection[Path]) -> None:
    new = dict(_places(draft, folder))
    kept = {path for path in (*earlier, *new) if os.path.lexists(path) and path not in expendable}
    if all(path in new and path.is_file() and filecmp.cmp(path, new[path], shallow=False) for path in kept):
        expendable, kept = {*expendable, *kept}, set()  # the same run again
    # No robot's folder has a dot in its name.
    archive = next(path for n in itertools.count(1) if not os.path.lexists(path := folder / f'earlier.{n}'))
    moves = [(path, archive / path.relative_to(folder)) for path in sorted(kept)]
    moves += [(path, draft.with_name('old') / str(n)) for n, path in enumerate(expendable) if os.path.lexists(path)]
    moves += [(source, target) for target, source in new.items()]
    with ExitStack() as undo:
        for source, target in moves:
            for parent in reversed(target.parents):
                if not parent.exists():
                    parent.mkdir()
                    undo.callback(parent.rmdir)
            source.rename(target)
            undo.callback(target.rename, source)
        for parent in {target.parent for _, target in moves}:
            flush(parent)
        undo.pop_all()
    for parent in {path.parent for path in kept} - {folder}:
        with suppress(OSError):  # unless something else is in it
            parent.rmdir()
    if kept:
        _log.warning('What was in the way, or left from an earlier run, is kept in %s.', archive)


def _places(source: Path, target: Path) -> Iterator[tuple[Path, Path]]:
    """Each target, and what moves there. A folder that is new moves in one step."""
    if os.path.lexists(target) and target.is_dir() != source.is_dir():
        raise InputError(f'{target} is in the way of the results; move it, or choose another --out.')
    if target.is_dir():
        for child in sorted(source.iterdir()):
            yield from _places(child, target / child.name)
    else:
        yield target, source


@contextmanager
def _undisturbed() -> Iterator[None]:
    """Put off Ctrl-C and its like until the block has ended."""
    if threading.current_thread() is not threading.main_thread():  # which alone is interrupted
        yield
        return
    received: list[int] = []
    handlers = {number: signal.signal(number, lambda number, _: received.append(number)) for number in _STOP_SIGNALS}
    try:
        yield
    finally:
        for number, handler in handlers.items():
            signal.signal(number, handler)
        if received:
            signal.raise_signal(received[0])
