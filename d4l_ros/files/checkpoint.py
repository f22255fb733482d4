"""Model files, which any robot can start from, and one robot's checkpoints. `docs/formats.md` describes both."""

from __future__ import annotations

import dataclasses
import fcntl
import itertools
import os
import re
import threading
import time
import zlib
from collections.abc import Callable, Iterable
from contextlib import ExitStack, suppress
from pathlib import Path

from d4l_ros.errors import InputError
from d4l_ros.files.storage import PARTIAL_PREFIX, ArchiveFormat, UnreadableError, replace_files
from d4l_ros.learning.evidence import log
from d4l_ros.learning.model import Model
from d4l_ros.learning.versions import checkpoint_from_v1, checkpoint_from_v2, model_from_v1, model_from_v2
from d4l_ros.parameters import ModelParameters
from d4l_ros.values import Array
from d4l_ros.values.arrays import under

MODEL = ArchiveFormat(
    'model',
    3,
    max_megabytes=16,
    cure='use a model.npz written by `d4l replay` or a robot',
    migrations=(model_from_v1, model_from_v2),
)
CHECKPOINT = ArchiveFormat(
    'checkpoint',
    3,
    max_megabytes=512,
    cure='restore it from a copy if you have one',
    migrations=(checkpoint_from_v1, checkpoint_from_v2),
)
PLACES = ArchiveFormat('list of places', 1, max_megabytes=64, cure='remove it, to use the model beside it alone')
REQUESTS = ArchiveFormat('list of requests', 1, max_megabytes=16, cure='remove it, and repeat any pause or undo')
MAX_NAME_BYTES = 255  # of a folder, on every Linux file system
CLAIM_PATIENCE = 5.0  # s, in which a node that was just stopped finishes its last save

_CHECKPOINT_FILE, _MODEL_FILE, _PLACES_FILE = _FILES = 'checkpoint.npz', 'model.npz', 'model.places.npz'
_REQUESTS_FILE = 'requests.npz'

Restore = Callable[[dict[str, Array]], None]


def save_model(model: Model, path: Path) -> None:
    """Any places on the site go to a file beside it, so that the model can be given away."""
    replace_files(_packed(model, path))


def load_model(path: Path) -> Model:
    """With the places beside it, if there are any."""
    arrays, beside = MODEL.read(path), places_path(path)
    try:
        model = Model.from_arrays(arrays)
    except InputError as error:
        raise InputError(f'{path} is not a usable model, as {error}; {MODEL.cure}.') from error
    arrays = PLACES.read(beside) if os.path.lexists(beside) else log.to_arrays((), 0.0)
    try:
        entries = *model.evidence.entries, *log.from_arrays(arrays)
    except InputError as error:
        raise InputError(f'{beside} is not usable, as {error}; {PLACES.cure}.') from error
    return dataclasses.replace(model, evidence=dataclasses.replace(model.evidence, entries=entries))


def places_path(model_path: Path) -> Path:
    return model_path.with_name(f'{model_path.stem}.places.npz')


class CheckpointFolder:
    """The saved state of one robot at one site. Any thread may call any method.

    A save replaces only what this object wrote, or resumed in full. Any other file is first moved out of the way.
    """

    def __init__(self, root: Path, site: str, robot: str, shape: ModelParameters | None = None) -> None:
        self.path = root.expanduser() / _folder_name(site) / _folder_name(robot)
        self.caution = ''  # why something that was learned here is not in use
        self._lock = threading.Lock()
        self._claim = ExitStack()
        self._replaceable: set[int] = set()  # checksums
        self._shape = _shape_name(shape or ModelParameters())

    def claim(self) -> None:
        """Keep other nodes out until `release`, or until this process ends in any way."""
        deadline = time.monotonic() + CLAIM_PATIENCE
        with suppress(OSError):  # a folder that cannot be written is reported by each save
            self.path.mkdir(parents=True, exist_ok=True)
            descriptor = os.open(self.path / '.lock', os.O_RDWR | os.O_CREAT, 0o666)
            self._claim.callback(os.close, descriptor)
            while time.monotonic() < deadline:
                with suppress(BlockingIOError):
                    return fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
                time.sleep(0.1)
            self.release()
            raise InputError(
                f'Another d4l node keeps its checkpoints in {self.path}; stop it, or give this one another namespace, '
                'site or node.checkpoint_folder.'
            )

    def release(self) -> None:
        self._claim.close()

    def save(self, snapshot: dict[str, Array], model: Model) -> None:
        """Replace the checkpoint and `model.npz`, or raise InputError and leave the last good ones."""
        with self._lock:
            path = self.path / _CHECKPOINT_FILE
            contents = {path: CHECKPOINT.pack(snapshot, path), **_packed(model, self.path / _MODEL_FILE)}
            replace_files(contents, self._make_way)
            self._replaceable = set(map(zlib.crc32, contents.values()))
            _number(self.path / self._shape, _FILES, 'set-aside')  # superseded, so no start may go back to them

    def resume(self, restore: Restore, start_from: Callable[[Model], None] | None = None) -> str:
        """Hand the checkpoint to `restore`, or failing that `model.npz` to `start_from`, and say what happened."""
        with self._lock:
            source = self.path
            try:
                stored = _stored_shape(source / _CHECKPOINT_FILE) or _stored_shape(source / _MODEL_FILE)
            except UnreadableError as error:
                self.path = source / 'meanwhile'  # so the file stays in place for the start that can read it
                self.caution = f'{error} Until then, checkpoints go to {self.path}.'
                if _has_checkpoint(self.path):
                    source = self.path
            else:
                if stored != self._shape and any(os.path.lexists(source / self._shape / n) for n in _FILES):
                    source /= self._shape
            return self._resume_in(source, restore, start_from)

    def load(self, restore: Restore) -> str:
        """Go back to the checkpoint, or raise InputError."""
        with self._lock:
            return self._restore(self.path, restore)

    def save_requests(self, requests: dict[str, Array]) -> None:
        """A pause and undos have a file of their own, which going back to an older checkpoint leaves alone."""
        with self._lock:
            REQUESTS.write(requests, self.path / _REQUESTS_FILE)

    def resume_requests(self, honour: Restore) -> None:
        if os.path.lexists(path := self.path / _REQUESTS_FILE):
            try:
                honour(REQUESTS.read(path))
            except InputError as error:
                self.caution = f'No pause or undo was resumed from {path}: {error}'

    def keep_present(self) -> None:
        """Have the next save set the present files aside."""
        with self._lock:
            self._replaceable = set()

    def keep_previous(self) -> None:
        """Before a reset: move the present files to names that no save, and no later reset, overwrites."""
        with self._lock:
            _number(self.path, _FILES, 'before-reset')

    def _resume_in(self, source: Path, restore: Restore, start_from: Callable[[Model], None] | None) -> str:
        interrupted = False  # so that the model is the last but one of this folder, unless it was copied in since
        with suppress(OSError):
            # Files are left by a save that was killed. Folders are an export's, and may hold a map.
            for leftover in filter(Path.is_file, self.path.glob(f'{PARTIAL_PREFIX}*')):
                killed_ns = leftover.stat().st_ctime_ns
                leftover.unlink()
                interrupted |= _changed_ns(source / _MODEL_FILE) <= killed_ns
        problems = []
        if _has_checkpoint(source):
            try:
                return self._restore(source, restore, interrupted=interrupted)
            except InputError as error:
                problems.append(str(error))
        outcome = 'Nothing was resumed.' if problems else f'There is no checkpoint in {self.path} yet.'
        if start_from and os.path.lexists(path := source / _MODEL_FILE):
            try:
                start_from(load_model(path))
                outcome = f'Resumed from {path} alone, without remembered patches or a map.'
            except InputError as error:
                problems.append(f'{path} cannot be resumed: {error}')
        if problems and not self.caution:
            self.caution = f'{problems[0]} The file is kept.'
        return outcome

    def _restore(self, source: Path, restore: Restore, *, interrupted: bool = False) -> str:
        path, model_path, places = (source / name for name in _FILES)
        if not _has_checkpoint(source):
            raise InputError(f'There is no checkpoint in {source} yet.')
        snapshot = CHECKPOINT.read(path)
        try:
            restore(snapshot)
        except InputError as error:
            raise InputError(f'{path} does not fit this robot: {str(error).removesuffix(".")}.') from error
        paired = interrupted or not os.path.lexists(model_path) or _is_part_of(snapshot, model_path)
        if _shape_of(under('model', snapshot)) in (None, self._shape):  # or else it was converted, which loses some
            ours = [path, model_path, places] if paired else [path]
            self._replaceable = set(filter(None, map(_checksum, ours)))
        if paired:
            return f'Resumed from {path}.'
        return (
            f'Resumed from {path}. The {_MODEL_FILE} beside it is another, and will be set aside; '
            'to start from that, name a new site and give it as the model.'
        )

    def _make_way(self) -> None:
        """Files of other `model.*` parameters go to a folder named after those, where a start with them looks."""
        by_shape: dict[str, list[str]] = {}
        for name in _FILES:
            if os.path.lexists(path := self.path / name) and _checksum(path) not in self._replaceable:
                shape = None
                with suppress(UnreadableError):
                    shape = _stored_shape(self.path / _MODEL_FILE if name == _PLACES_FILE else path)
                by_shape.setdefault(shape or self._shape, []).append(name)
        _number(self.path, by_shape.pop(self._shape, []), 'set-aside')
        for shape, names in by_shape.items():
            (self.path / shape).mkdir(exist_ok=True)
            _number(self.path / shape, _FILES, 'set-aside')
            for name in names:
                (self.path / name).rename(self.path / shape / name)


def _packed(model: Model, path: Path) -> dict[Path, bytes]:
    evidence, beside = model.evidence, places_path(path)
    places = [entry for entry in evidence.entries if entry.subject in log.ON_SITE]
    rest = tuple(entry for entry in evidence.entries if entry.subject not in log.ON_SITE)
    portable = dataclasses.replace(model, evidence=dataclasses.replace(evidence, entries=rest))
    contents = {path: MODEL.pack(portable.to_arrays(), path)}
    if places or os.path.lexists(beside):
        contents[beside] = PLACES.pack(log.to_arrays(places, evidence.now), beside)
    return contents


def _has_checkpoint(folder: Path) -> bool:
    return os.path.lexists(folder / _CHECKPOINT_FILE)  # `Path.exists` raises without permission to look


def _changed_ns(path: Path) -> int:
    return path.lstat().st_ctime_ns if os.path.lexists(path) else 0


def _checksum(path: Path) -> int | None:
    try:
        return zlib.crc32(path.read_bytes())
    except OSError:
        return None


def _is_part_of(snapshot: dict[str, Array], model_path: Path) -> bool:
    with suppress(InputError, KeyError):
        return MODEL.read(model_path)['regressor'].tobytes() == snapshot['model.regressor'].tobytes()
    return False


def _shape_name(shape: ModelParameters) -> str:
    return f'{shape.features}-{shape.atoms}-{shape.pooling}'


def _shape_of(model: dict[str, Array]) -> str | None:
    try:
        return _shape_name(Model.from_arrays(model).parameters)
    except InputError:
        return None


def _stored_shape(path: Path) -> str | None:
    """None if the file is missing or damaged."""
    try:
        return _shape_of(MODEL.read(path) if path.name == _MODEL_FILE else under('model', CHECKPOINT.read(path)))
    except UnreadableError:
        raise
    except (InputError, OSError):
        return None


def _number(folder: Path, names: Iterable[str], reason: str) -> None:
    """Rename those of these files that exist, which needs no free space."""
    for number in itertools.count(1):
        targets = {name: folder / name.replace('.', f'.{reason}-{number}.', 1) for name in _FILES}
        if not any(map(os.path.lexists, targets.values())):
            break
    try:
        for name in names:
            if os.path.lexists(folder / name):
                (folder / name).rename(targets[name])
    except OSError as error:
        raise InputError(f'Cannot rename files in {folder} ({error.strerror}); make it writable.') from error


def _folder_name(name: str) -> str:
    """One path component, different for every name: whatever could steer a path is percent-encoded."""
    folder = re.sub(r'^\.|[^\w .-]', lambda match: ''.join(f'%{byte:02X}' for byte in match[0].encode()), name) or '%'
    if len(folder.encode()) > MAX_NAME_BYTES:
        raise InputError(f'The name {name[:20]!r}... is too long for a checkpoint folder; shorten it.')
    return folder
