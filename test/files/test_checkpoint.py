import dataclasses
import errno
import itertools
import os
import resource
import signal
import sys
import zipfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest

from d4l_ros.errors import InputError
from d4l_ros.files import checkpoint, storage
from d4l_ros.files.checkpoint import CHECKPOINT, MODEL, CheckpointFolder, load_model, save_model
from d4l_ros.learning.conversion import converted
from d4l_ros.learning.evidence.knowledge import Evidence
from d4l_ros.learning.evidence.log import Entry, Subject
from d4l_ros.learning.evidence.places import EARTH, Place
from d4l_ros.learning.model import Model
from d4l_ros.parameters import ModelParameters
from d4l_ros.values.arrays import nested, under


def model_after(steps, **shape):
    blank = Model.untrained(ModelParameters(**shape))
    weights = np.random.default_rng(steps).normal(size=blank.regressor.shape).astype(np.float32)
    return dataclasses.replace(blank, regressor=weights, steps=steps)


def save(folder, steps, **shape):
    model = model_after(steps, **shape)
    own = {'steps': np.array(steps), 'memory': np.full(50_000, steps, np.uint8)}
    folder.save(own | nested('model', model.to_arrays()), model)


def run(folder, steps=None, **shape):
    """Start on this folder as a node does, maybe save, and return the steps that were resumed."""
    fresh, found = CheckpointFolder(folder.path.parents[1], 'quarry', 'a200_0001', ModelParameters(**shape)), []

    def take_up(model):
        found.append(converted(model, ModelParameters(**shape)).steps)

    fresh.resume(lambda snapshot: take_up(Model.from_arrays(under('model', snapshot))), take_up)
    if steps is not None:
        save(fresh, steps, **shape)
    return found[0] if found else None


def resumed_steps(folder):
    snapshots = []
    folder.resume(snapshots.append)
    assert all((snapshot['memory'] == snapshot['steps']).all() for snapshot in snapshots)
    return int(snapshots[0]['steps']) if snapshots else None


def contents(folder):
    return {str(path.relative_to(folder.path)): path.read_bytes() for path in folder.path.rglob('*') if path.is_file()}


def same(ours, theirs):
    ours, theirs = ours.to_arrays(), theirs.to_arrays()
    return all(np.array_equal(ours[name], theirs[name]) for name in ours)


@pytest.fixture
def folder(tmp_path):
    folder = CheckpointFolder(tmp_path, 'quarry', 'a200_0001')
    save(folder, 1)
    return folder


@pytest.fixture
def path(tmp_path):
    save_model(model_after(7, atoms=4, features='codes', site='forêt'), tmp_path / 'model.npz')
    return tmp_path / 'model.npz'


def test_a_model_comes_back_with_its_shape_and_opens_in_numpy(path):
    model = load_model(path)
    assert same(model, model_after(7, atoms=4, features='codes', site='forêt'))
    with np.load(path, allow_pickle=False) as arrays:
        assert arrays['version'] == 3
        assert np.array_equal(arrays['regressor'], model.regressor)


def test_damage_anywhere_is_refused_or_changes_nothing(path):
    whole, model = path.read_bytes(), load_model(path)
    flipped = (whole[:at] + bytes([whole[at] ^ 0x55]) + whole[at + 1 :] for at in range(0, len(whole), 5))
    n_refused = 0
    for damaged in itertools.chain(flipped, (whole[:at] for at in range(0, len(whole), 97))):
        path.unlink()  # or ext4 would flush each overwritten file to the disk
        path.write_bytes(damaged)
        try:
            assert same(load_model(path), model)
        except InputError as error:
            assert str(path) in str(error)
            n_refused += 1
    assert n_refused > len(whole) / 10


@pytest.mark.parametrize(
    ('change', 'cause'),
    [
        ({'version': np.array(4)}, 'format version 4.*upgrade'),
        ({'version': np.array('one')}, 'is not a model'),
        ({'format': np.array('d4l_ros checkpoint')}, 'is not a model'),
        ({'regressor': np.full((1, 5), np.nan, np.float32)}, 'not a usable model.*regressor'),
        ({'atoms': np.array(5)}, 'not a usable model'),
        ({'padding': np.zeros(17_000_000, np.uint8)}, 'limit of 16 MB'),
    ],
)
def test_a_wrong_model_is_refused_with_its_cause(path, change, cause):
    with np.load(path) as arrays:
        changed = {**arrays, **change}
    np.savez_compressed(path, **changed)
    with pytest.raises(InputError, match=cause):
        load_model(path)


def test_an_array_that_claims_terabytes_is_refused(path):
    with zipfile.ZipFile(path, 'a') as archive, archive.open('huge.npy', 'w') as entry:
        np.lib.format.write_array_header_1_0(entry, {'descr': '<f8', 'fortran_order': False, 'shape': (10**13,)})
    with pytest.raises(InputError, match='damaged'):
        load_model(path)


class Trap:
    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return Path.touch, (self.path,)


def test_pickles_are_neither_read_nor_written(path, tmp_path):
    trap = np.array([Trap(tmp_path / 'unpickled')])
    with pytest.raises(ValueError, match='allow_pickle'):
        MODEL.write({'regressor': trap}, path)
    np.savez(path, format='d4l_ros model', version=1, regressor=trap)
    with pytest.raises(InputError, match='damaged'):
        load_model(path)
    assert not (tmp_path / 'unpickled').exists()


def killed_while_saving(folder, n_lines):
    """Save in a child process that dies after that many lines of the saving code. False if it got through."""
    lines = itertools.count()

    def trace(frame, event, _):
        if frame.f_code.co_filename not in (checkpoint.__file__, storage.__file__):
            return None
        if (
            event == 'line'
            and frame.f_code.co_name not in ('pack', '_packed', '<genexpr>', '<listcomp>')
            and next(lines) == n_lines
        ):
            os.kill(os.getpid(), signal.SIGKILL)
        return trace

    if (child := os.fork()) == 0:
        try:
            sys.settrace(trace)
            save(folder, 2)
        finally:
            os._exit(0)
    return os.WIFSIGNALED(os.waitpid(child, 0)[1])


@pytest.mark.filterwarnings('ignore:.*fork:DeprecationWarning')
def test_a_kill_at_any_line_leaves_a_good_checkpoint_and_no_litter(folder):
    outcomes = set()
    for n_lines in itertools.count():
        save(folder, 1)
        if not killed_while_saving(folder, n_lines):
            break
        outcomes.add((resumed_steps(folder), load_model(folder.path / 'model.npz').steps))
        assert set(contents(folder)) == {'checkpoint.npz', 'model.npz'}
    assert outcomes == {(1, 1), (2, 1), (2, 2)}


def test_the_leftovers_of_a_killed_export_do_not_let_a_copied_model_be_overwritten(folder):
    (folder.path / f'{storage.PARTIAL_PREFIX}export' / 'old').mkdir(parents=True)
    save_model(model_after(7), folder.path / 'model.npz')
    run(folder, 2)
    assert load_model(folder.path / 'model.set-aside-1.npz').steps == 7


def test_places_lie_beside_a_model_and_follow_it(folder):
    place = Entry('a', Subject.PLACE, 1, Place(EARTH, -80.5, 43.4, 1, 1).body(), -5.0)
    model = dataclasses.replace(model_after(3), evidence=Evidence((place,)))
    for _ in range(2):
        folder.save(nested('model', model.to_arrays()), model)
        folder.resume(lambda _: None)
    assert set(contents(folder)) == {'checkpoint.npz', 'model.npz', 'model.places.npz'}
    assert place.body[2:8] not in contents(folder)['model.npz']
    folder.keep_previous()
    assert load_model(folder.path / 'model.before-reset-1.npz').evidence.entries == (place,)
    (folder.path / 'model.before-reset-1.places.npz').write_bytes(b'PK')
    with pytest.raises(InputError, match='remove it'):
        load_model(folder.path / 'model.before-reset-1.npz')


def test_a_write_that_runs_out_of_room_leaves_the_last_checkpoint(folder):
    before, limits = contents(folder), resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (20_000, limits[1]))
    try:
        with pytest.raises(InputError, match='free some space'):
            save(folder, 2)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert contents(folder) == before
    save(folder, 3)
    assert resumed_steps(folder) == 3


def test_saves_from_several_threads_leave_a_matching_pair(folder):
    with ThreadPoolExecutor(4) as threads:
        list(threads.map(lambda steps: save(folder, steps), range(2, 20)))
    assert resumed_steps(folder) == load_model(folder.path / 'model.npz').steps > 1


def test_damaged_checkpoints_are_each_set_aside_and_the_model_is_salvaged(folder):
    for number, garbage in enumerate((b'first', b''), start=1):
        (folder.path / 'checkpoint.npz').write_bytes(garbage)
        models = []
        assert 'model.npz alone' in folder.resume(pytest.fail, models.append)
        assert 'damaged' in folder.caution
        assert [model.steps for model in models] == [number]
        save(folder, number + 1)
    assert contents(folder)['checkpoint.set-aside-1.npz'] == b'first'
    assert resumed_steps(folder) == 3


def test_a_model_without_a_checkpoint_is_resumed_and_kept(folder):
    (folder.path / 'checkpoint.npz').unlink()
    model = contents(folder)['model.npz']
    assert run(folder, 2) == 1
    assert contents(folder)['model.set-aside-1.npz'] == model
    assert run(folder, 3) == 2
    assert len(contents(folder)) == 3


def test_a_model_that_is_copied_in_is_kept_whether_or_not_the_node_runs(folder):
    save_model(model_after(7), folder.path / 'model.npz')
    save(folder, 2)
    save_model(model_after(8), folder.path / 'model.npz')
    assert run(folder, 3) == 2
    assert [load_model(folder.path / f'model.set-aside-{number}.npz').steps for number in (1, 2)] == [7, 8]


@pytest.mark.parametrize('lost', [None, 'checkpoint.npz'])
@pytest.mark.parametrize('wrong', [{'atoms': 16}, {'features': 'all'}, {'features': 'codes', 'pooling': 'signed'}])
def test_each_shape_resumes_its_own_however_they_alternate(folder, wrong, lost):
    if lost:
        (folder.path / lost).unlink()
    assert run(folder, **wrong) is None  # killed before its first save
    assert [run(folder, 10, **wrong), run(folder, 11, **wrong)] == [None, 10]
    assert [run(folder), run(folder, 2), run(folder, 3)] == [1, 1, 2]
    assert [run(folder, 12, **wrong), run(folder)] == [11, 3]


def test_files_put_by_for_other_parameters_are_resumed_once(folder):
    def delete():
        for name in ('checkpoint.npz', 'model.npz'):
            (folder.path / name).unlink()

    run(folder, 10, atoms=16)
    delete()
    assert run(folder, 2) == 1
    delete()
    assert run(folder) is None


def test_a_converted_checkpoint_is_still_there_for_its_own_parameters(tmp_path):
    folder = CheckpointFolder(tmp_path, 'quarry', 'a200_0001')
    run(folder, 5, features='all')
    assert run(folder, 6) == 5
    assert run(folder, features='all') == 5


@pytest.mark.parametrize('cause', ['format version 7', 'Permission denied'])
def test_a_checkpoint_that_only_this_start_cannot_read_stays_in_place(folder, cause, monkeypatch):
    path, read_bytes = folder.path / 'checkpoint.npz', Path.read_bytes

    def forbidden(file):
        if file == path:
            raise PermissionError(errno.EACCES, os.strerror(errno.EACCES))
        return read_bytes(file)

    if 'version' in cause:
        dataclasses.replace(CHECKPOINT, version=7).write({}, path)
    before = contents(folder)
    with monkeypatch.context() as patch:
        if 'Permission' in cause:
            patch.setattr(Path, 'read_bytes', forbidden)
        assert [run(folder, 2), run(folder, 3)] == [1, 2]
        fresh = CheckpointFolder(folder.path.parents[1], 'quarry', 'a200_0001')
        fresh.resume(lambda _: None)
        assert cause in fresh.caution
    assert before.items() < contents(folder).items()


def test_a_checkpoint_that_the_learner_refuses_is_kept(folder):
    def refuse(_):
        raise InputError('its map is damaged')

    before, fresh = contents(folder), CheckpointFolder(folder.path.parents[1], 'quarry', 'a200_0001')
    fresh.resume(refuse, refuse)
    assert 'its map is damaged' in fresh.caution
    save(fresh, 2)
    assert set(before.values()) < set(contents(folder).values())


def test_a_damaged_checkpoint_that_cannot_be_moved_is_not_overwritten(folder, monkeypatch):
    def read_only(*_):
        raise OSError(errno.EROFS, os.strerror(errno.EROFS))

    (folder.path / 'checkpoint.npz').write_bytes(b'damaged')
    with monkeypatch.context() as patch:
        patch.setattr(Path, 'rename', read_only)
        with pytest.raises(InputError, match='Read-only'):
            save(folder, 2)
    save(folder, 3)
    assert contents(folder)['checkpoint.set-aside-1.npz'] == b'damaged'


def test_only_one_node_at_a_time_has_a_folder(folder, monkeypatch):
    monkeypatch.setattr(checkpoint, 'CLAIM_PATIENCE', 0.05)
    other = CheckpointFolder(folder.path.parents[1], 'quarry', 'a200_0001')
    folder.claim()
    with pytest.raises(InputError, match='Another d4l node'):
        other.claim()
    folder.release()
    other.claim()
    other.release()


def test_a_second_reset_does_not_lose_what_the_first_kept(folder):
    learned = contents(folder)
    for _ in range(2):
        folder.keep_previous()
        assert resumed_steps(folder) is None
        save(folder, 0)
    assert contents(folder)['checkpoint.before-reset-1.npz'] == learned['checkpoint.npz']
    assert contents(folder)['model.before-reset-1.npz'] == learned['model.npz']


def test_names_cannot_steer_paths_or_share_a_folder(tmp_path):
    names = ['..', '.', '', '../..', '/etc', 'a/b', 'a%2Fb', 'a_b', 'a\\b', '~', 'nul\0', 'forêt 2.1', '%']
    paths = {CheckpointFolder(tmp_path, site, robot).path.resolve() for site in names for robot in names}
    assert len(paths) == len(names) ** 2
    assert {path.parents[1] for path in paths} == {tmp_path.resolve()}
    assert tmp_path.resolve() / 'forêt 2.1' / 'a_b' in paths
    with pytest.raises(InputError, match='too long'):
        CheckpointFolder(tmp_path, 'x' * 300, 'robot')
