import threading

import numpy as np
import pytest
from black_ice import Field
from diagnostic_msgs.msg import DiagnosticArray
from std_srvs.srv import SetBool, Trigger

from d4l_ros.errors import InputError
from d4l_ros.files.checkpoint import CHECKPOINT, CheckpointFolder, load_model, save_model
from d4l_ros.files.storage import PARTIAL_PREFIX
from d4l_ros.learning.evidence.log import Subject
from d4l_ros.nodes.conversions import msg
from d4l_ros.nodes.d4l import D4lNode
from d4l_ros.nodes.persistence import srv


@pytest.fixture
def folder(tmp_path, trained):
    """The default folder of the robot `husky`, holding a checkpoint."""
    folder = CheckpointFolder(tmp_path / 'd4l', 'default', 'husky')
    folder.save(trained.snapshot(), trained.model)
    return folder.path


@pytest.fixture
def status(ros):
    """Returns a status that was made after the call."""
    statuses = ros.collect(msg.SlipStatus, '/husky/slip/status', 1)

    def fresh():
        count = len(statuses)
        ros.wait_for(lambda: len(statuses) > count + 1)
        return statuses[-1]

    return fresh


def trigger(ros, name):
    return ros.call(Trigger, f'/husky/d4l/{name}')


def test_pause_save_and_load(ros, folder, status, trained):
    ros.add(D4lNode, 'husky')
    assert status().steps > trained.model.steps
    assert ros.call(SetBool, '/husky/d4l/pause', data=True).success
    assert trigger(ros, 'load').success
    paused = status()
    assert (paused.paused, paused.steps) == (True, trained.model.steps)
    ros.call(SetBool, '/husky/d4l/pause', data=False)
    steps = status().steps
    assert trigger(ros, 'save').success
    assert load_model(folder / 'model.npz').steps >= steps > trained.model.steps


def test_the_sites_map_is_resumed_and_exported(ros, tmp_path):
    field = Field(['husky'])
    core = field.start('husky', (4, 0, 0)).core
    field.run(11)
    folder = CheckpointFolder(tmp_path / 'd4l', 'default', 'husky')
    folder.save(core.snapshot(), core.model)
    (folder.path / 'map.pgm').write_text('of yesterday')
    node = ros.add(D4lNode, 'husky')
    node.close()
    ros.executor.remove_node(node)
    ros.add(D4lNode, 'husky', {'map.grip_lifetime': 1.0})  # so its export differs
    assert trigger(ros, 'save').success
    assert 'map.pgm, map.yaml, map.geojson and map.tif' in trigger(ros, 'save').message
    assert 'frame: utm_17N' in (folder.path / 'map.yaml').read_text()
    assert '"kind":"felt"' in (folder.path / 'map.geojson').read_text()
    assert [path.read_text() for path in folder.path.glob('earlier.*/*')] == ['of yesterday']


def test_a_start_with_wrong_settings_loses_nothing(ros, folder, trained):
    for settings in {'model.atoms': 16}, {}, {'learning.memory': 16}:
        node = ros.add(D4lNode, 'husky', settings)
        node.close()
        ros.executor.remove_node(node)
    assert load_model(folder / 'model.npz').steps == trained.model.steps
    assert len(CHECKPOINT.read(folder / 'checkpoint.set-aside-1.npz')['memory.patches']) > 32


def test_a_second_node_on_one_folder_is_refused(ros, folder, monkeypatch):
    monkeypatch.setattr('d4l_ros.files.checkpoint.CLAIM_PATIENCE', 0.05)
    ros.add(D4lNode, 'husky')
    with pytest.raises(InputError, match='Another d4l node'):
        ros.add(D4lNode, 'other', {'node.robot': 'husky'})


def test_undo_takes_teaching_back_and_saves(ros, folder, status, trained):
    ros.add(D4lNode, 'husky')
    for request in {}, {'seconds': -1.0}, {'seconds': float('nan')}, {'seconds': 5.0, 'all': True}:
        assert 'Nothing was taken back' in ros.call(srv.Undo, '/husky/d4l/undo', **request).message
    assert status().slip_patches == trained.status().slip_patches > 0
    assert ros.call(srv.Undo, '/husky/d4l/undo', all=True).success
    after = status()
    assert (after.slip_patches, after.grip_patches) == (0, 0)
    ros.wait_for(lambda: not len(CHECKPOINT.read(folder / 'checkpoint.npz')['memory.patches']))


def test_a_pause_and_an_undo_outlast_an_older_checkpoint_or_say_that_they_will_not(ros, folder, status, monkeypatch):
    def full(*_):
        raise InputError('The disk is full.')

    older, node = (folder / 'checkpoint.npz').read_bytes(), ros.add(D4lNode, 'husky')
    assert ros.call(SetBool, '/husky/d4l/pause', data=True).success
    assert ros.call(srv.Undo, '/husky/d4l/undo', all=True).success
    node.close()
    ros.executor.remove_node(node)
    (folder / 'checkpoint.npz').write_bytes(older)
    ros.add(D4lNode, 'husky')
    assert status().paused
    assert trigger(ros, 'save').success
    assert Subject.UNDO in {entry.subject for entry in load_model(folder / 'model.npz').evidence.entries}
    with monkeypatch.context() as patch:
        patch.setattr('d4l_ros.files.storage.replace_files', full)
        answer = ros.call(srv.Undo, '/husky/d4l/undo', all=True)
    assert (answer.success, 'a restart would reverse it: The disk is full' in answer.message) == (False, True)


def test_a_reset_keeps_the_previous_checkpoint(ros, folder, status, trained):
    ros.add(D4lNode, 'husky')
    assert trigger(ros, 'reset').success
    after = status()
    assert (after.steps, after.slip_patches, after.knows_both_classes) == (0, 0, False)
    assert load_model(folder / 'model.before-reset-1.npz').steps >= trained.model.steps
    answer = trigger(ros, 'load')
    assert not answer.success
    assert 'no checkpoint' in answer.message


def test_a_new_site_starts_from_the_model_and_an_old_one_from_its_checkpoint(ros, folder, status, trained, tmp_path):
    save_model(trained.model, tmp_path / 'seed.npz')
    seed = {'node.model_file': str(tmp_path / 'seed.npz')}
    before = (folder / 'checkpoint.npz').read_bytes()
    node = ros.add(D4lNode, 'husky', {**seed, 'model.site': 'dunes'})
    assert status().slip_patches == 0
    node.close()
    ros.executor.remove_node(node)
    assert load_model(tmp_path / 'd4l' / 'dunes' / 'husky' / 'model.npz').steps >= trained.model.steps
    assert (folder / 'checkpoint.npz').read_bytes() == before
    ros.add(D4lNode, 'husky', seed)
    assert status().slip_patches == trained.status().slip_patches


def test_a_failing_disk_is_reported_and_forbids_a_reset(ros, folder, status, monkeypatch):
    def full(_):
        raise OSError(28, 'No space left on device')

    before = (folder / 'checkpoint.npz').read_bytes()
    diagnostics = ros.collect(DiagnosticArray, '/diagnostics')
    monkeypatch.setattr('os.fsync', full)
    ros.add(D4lNode, 'husky', {'node.checkpoint_period': 0.1})
    ros.wait_for(lambda: any('No space' in row.message for array in diagnostics for row in array.status))
    assert not trigger(ros, 'reset').success
    assert status().knows_both_classes
    assert (folder / 'checkpoint.npz').read_bytes() == before


def test_a_hung_disk_does_not_stop_the_learning(ros, folder, status, monkeypatch):
    writing, released = threading.Event(), threading.Event()
    monkeypatch.setattr('os.fsync', lambda _: (writing.set(), released.wait(180)))
    node = ros.add(D4lNode, 'husky', {'node.checkpoint_period': 0.1})
    ros.wait_for(writing.is_set)
    assert status().steps < status().steps
    assert list(folder.glob(f'{PARTIAL_PREFIX}*'))
    released.set()
    node.close()


def test_killing_it_in_the_middle_of_a_save_loses_nothing(ros, folder, trained):
    steps = trained.model.steps
    for _ in range(3):
        node = ros.start('d4l_node', 'husky', {'node.checkpoint_period': 0.1})
        ros.wait_for(lambda steps=steps: load_model(folder / 'model.npz').steps > steps)
        ros.wait_for(lambda: list(folder.glob(f'{PARTIAL_PREFIX}*')), period=0)
        node.process.kill()
        node.stop()
        assert 'Resumed from' in node.log()
        steps = load_model(folder / 'model.npz').steps
    kept = CHECKPOINT.read(folder / 'checkpoint.npz')
    np.testing.assert_array_equal(kept['labels'], trained.snapshot()['labels'])
    assert not list(folder.glob('*set-aside*'))
