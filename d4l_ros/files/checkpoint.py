"""Model files, which any robot can start from, and one robot's checkpoints. `docs/formats.md` describes both."""

from __future__ import annotations

import itertools
import re
import threading
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from d4l_ros.errors import InputError
from d4l_ros.files.storage import PARTIAL_PREFIX, ArchiveFormat
from d4l_ros.learning.model import Model
from d4l_ros.learning.versions import checkpoint_from_v1, model_from_v1
from d4l_ros.values import Array

MODEL = ArchiveFormat(
    'model', 2, max_megabytes=16, cure='use a model.npz written by `d4l replay` or a robot', migrations=(model_from_v1,)
)
CHECKPOINT = ArchiveFormat(
    'checkpoint', 2, max_megabytes=512, cure='restore it from a copy if you have one', migrations=(checkpoint_from_v1,)
)
MAX_NAME_BYTES = 255  # of a folder, on every Linux file system


def save_model(model: Model, path: Path) -> None:
    MODEL.write(model.to_arrays(), path)


def load_model(path: Path) -> Model:
    arrays = MODEL.read(path)
    try:
        return Model.from_arrays(arrays)
    except InputError as error:
        raise InputError(f'{path} is not a usable model, as {error}; {MODEL.cure}.') from error


class CheckpointFolder:
    """The saved state of one robot at one site. Any thread may call any method."""

    def __init__(self, root: Path, site: str, robot: str) -> None:
        self.path = root.expanduser() / _folder_name(site) / _folder_name(robot)
        self._checkpoint = self.path / 'checkpoint.npz'
        self._model = self.path / 'model.npz'
        self._lock = threading.Lock()
        self._holds_unusable = False  # files that could be neither resumed nor moved out of the way

    def save(self, snapshot: dict[str, Array], model: Model) -> None:
        """Replace the checkpoint and `model.npz`, or raise InputError and leave the last good ones."""
        with self._lock:
            if self._holds_unusable:
                self._put_away('set-aside')
            CHECKPOINT.write(snapshot, self._checkpoint)
            save_model(model, self._model)

    def resume(
        self, restore: Callable[[dict[str, Array]], None], start_from: Callable[[Model], None] | None = None
    ) -> str:
        """Hand the checkpoint to `restore`, and say what happened.

        One that is damaged, too new or refused by `restore` is set aside. The model saved with it then goes to
        `start_from`, so that only the robot's private state is lost.
        """
        with self._lock:
            with suppress(OSError):
                for leftover in self.path.glob(f'{PARTIAL_PREFIX}*'):  # of a save that was killed
                    leftover.unlink()
            if not self._checkpoint.exists():
                return f'There is no checkpoint in {self.path} yet.'
            try:
                snapshot = CHECKPOINT.read(self._checkpoint)
            except InputError as error:
                return self._salvage(str(error), start_from)
            try:
                restore(snapshot)
            except InputError as error:
                problem = f'{self._checkpoint} does not fit this robot: {str(error).removesuffix(".")}.'
                return self._salvage(problem, start_from)
            return f'Resumed from {self._checkpoint}.'

    def keep_previous(self) -> None:
        """Before a reset: move the present files to names that no save, and no later reset, overwrites."""
        with self._lock:
            self._put_away('before-reset')

    def _salvage(self, problem: str, start_from: Callable[[Model], None] | None) -> str:
        outcome = 'nothing was resumed'
        if start_from is not None:
            with suppress(InputError):
                start_from(load_model(self._model))
                outcome = 'resumed from the model saved with it'
        self._holds_unusable = True
        try:
            kept = self._put_away('set-aside')
        except InputError as error:
            return f'The checkpoint is unusable, and {outcome}: {problem} {error}'
        return f'The checkpoint is set aside as {kept}, and {outcome}: {problem}'

    def _put_away(self, reason: str) -> Path:
        """Rename both files, which needs no free space, and return the checkpoint's new path."""
        for number in itertools.count(1):
            moves = {file: file.with_suffix(f'.{reason}-{number}.npz') for file in (self._model, self._checkpoint)}
            if not any(target.exists() for target in moves.values()):
                break
        try:
            for file, target in moves.items():
                if file.exists():
                    file.rename(target)
        except OSError as error:
            raise InputError(f'Cannot rename files in {self.path} ({error.strerror}); make it writable.') from error
        self._holds_unusable = False
        return moves[self._checkpoint]


def _folder_name(name: str) -> str:
    """One path component, different for every name: whatever could steer a path is percent-encoded."""
    folder = re.sub(r'^\.|[^\w .-]', lambda match: ''.join(f'%{byte:02X}' for byte in match[0].encode()), name) or '%'
    if len(folder.encode()) > MAX_NAME_BYTES:
        raise InputError(f'The name {name[:20]!r}... is too long for a checkpoint folder; shorten it.')
    return folder
