"""Files written by earlier releases keep their meaning. These come from a simulated team of two."""

import dataclasses
import shutil
from pathlib import Path

import numpy as np
import pytest

from d4l_ros.files.checkpoint import CHECKPOINT, CheckpointFolder, load_model, save_model
from d4l_ros.learning.evidence.log import Subject
from d4l_ros.mapping.patches import gaussian_blend
from d4l_ros.parameters import Parameters, override
from d4l_ros.robot.robot import Robot
from d4l_ros.values import SECOND, Roster

FIXTURES = Path(__file__).parents[1] / 'fixtures'
PAIR = Roster.complete(['a200_0001', 'a200_0002'])
PATCHES = CHECKPOINT.read(FIXTURES / 'checkpoint_v1.npz')['memory.patches']
ANSWERS = np.loadtxt(FIXTURES / 'model_v1_answers.csv', delimiter=',', skiprows=1)


def test_a_version_1_model_predicts_as_it_did():
    assert np.ptp(ANSWERS[:, 0]) > 0.5
    probability, confidence = load_model(FIXTURES / 'model_v1.npz').predict(PATCHES)
    np.testing.assert_allclose(probability, ANSWERS[:, 0], atol=0.005)
    assert np.mean((confidence > 0.5) == (ANSWERS[:, 1] > 0.5)) > 0.85  # its rule for known ground was not stored


def knows_only_the_slips(confidence):
    """Version 1 kept no date, so its grip has perished."""
    slippery = ANSWERS[:, 0] > 0.5
    return np.mean(confidence[slippery] > 0.5) > 0.9 and confidence[~slippery].max() < 0.5


def resumed(tmp_path, parameters):
    folder = CheckpointFolder(tmp_path, 'default', 'a200_0001')
    folder.path.mkdir(parents=True)
    shutil.copy(FIXTURES / 'checkpoint_v1.npz', folder.path / 'checkpoint.npz')
    core = Robot('a200_0001', parameters, PAIR)
    assert folder.resume(core.restore).startswith('Resumed')
    assert (core.status().slip_patches, core.status().grip_patches) == (16, 16)
    return core


def test_a_version_1_checkpoint_resumes_as_it_was_under_the_parameters_of_its_day(tmp_path):
    core = resumed(tmp_path, override(Parameters(), {'model.features': 'all'}))
    np.testing.assert_allclose(core.model.predict(PATCHES)[0], ANSWERS[:, 0], atol=0.005)


def test_a_version_1_checkpoint_resumes_as_the_default_model(tmp_path):
    model = resumed(tmp_path, Parameters()).model
    probability, confidence = model.predict(PATCHES)
    assert model.codes_statistics
    np.testing.assert_array_equal(probability > 0.5, ANSWERS[:, 0] > 0.5)
    assert np.abs(probability - ANSWERS[:, 0]).mean() < 0.02
    assert knows_only_the_slips(confidence)


@pytest.mark.parametrize('source', ['checkpoint', 'model'])
def test_a_robot_from_version_1_teaches_a_teammate_that_starts_empty(source):
    old, empty = (Robot(name, Parameters(), PAIR) for name in PAIR.names)
    if source == 'checkpoint':
        old.restore(CHECKPOINT.read(FIXTURES / 'checkpoint_v1.npz'))
    else:
        old.start_from(load_model(FIXTURES / 'model_v1.npz'))
    for tick in range(200):
        for sender, receiver in (old, empty), (empty, old):
            for block in sender.advance(tick * SECOND // 20):
                receiver.receive(block)
    for each in old, empty:
        assert np.mean((each.model.predict(PATCHES)[0] > 0.5) == (ANSWERS[:, 0] > 0.5)) > 0.9
    assert knows_only_the_slips(old.model.predict(PATCHES)[1])


def test_a_version_1_model_outlasts_a_drive_on_other_ground():
    heir, rng = Robot('heir', override(Parameters(), {'learning.batch': 8})), np.random.default_rng(0)
    heir.start_from(load_model(FIXTURES / 'model_v1.npz'))
    for _ in range(40):
        heir.teach((rng.normal(0, 12, (8, 24, 24, 1)) + np.array([150, 60, 130])).astype(np.uint8), 0)
    heir.undo(0.0)  # which drops the inherited weights, so that only rehearsal can bring the knowledge back
    for _ in range(400):
        heir.step()
    probability, confidence = heir.model.predict(PATCHES)
    assert np.mean((probability > 0.5) == (ANSWERS[:, 0] > 0.5)) > 0.9
    assert knows_only_the_slips(confidence)


def test_a_version_2_model_predicts_as_it_did():
    model, answers = (
        load_model(FIXTURES / 'model_v2.npz'),
        np.loadtxt(FIXTURES / 'model_v2_answers.csv', delimiter=',', skiprows=1),
    )
    assert np.ptp(answers[:, 0]) > 0.5
    probability, confidence = model.predict(PATCHES)
    np.testing.assert_allclose(probability, answers[:, 0], atol=0.005)
    assert np.mean((confidence > 0.5) == (answers[:, 1] > 0.5)) > 0.85  # its rule for known ground was not stored
    assert set(model.evidence.consulted.author) == set(PAIR.names)


def test_a_version_2_checkpoint_resumes_with_its_memory_and_its_evidence():
    core, model = Robot('a200_0001', Parameters(), PAIR), load_model(FIXTURES / 'model_v2.npz')
    core.restore(CHECKPOINT.read(FIXTURES / 'checkpoint_v2.npz'))
    assert (core.status().slip_patches, core.status().grip_patches) == (16, 16)
    assert {entry[:4] for entry in core.model.evidence.entries} == {entry[:4] for entry in model.evidence.entries}
    assert core.model.provenance == model.provenance != ()


def test_a_version_3_model_predicts_as_it_did_and_has_its_places():
    model = load_model(FIXTURES / 'version_3' / 'model.npz')
    answers = np.loadtxt(FIXTURES / 'version_3' / 'answers.csv', delimiter=',', skiprows=1)
    assert np.ptp(answers, axis=0).min() > 0.2
    np.testing.assert_allclose(np.transpose(model.assess(PATCHES)[:3]), answers, atol=0.005)
    assert Subject.PLACE in {entry.subject for entry in model.evidence.entries}


def test_a_version_3_checkpoint_resumes_with_its_memory_its_evidence_and_its_map():
    core, model = Robot('a200_0001', Parameters(), PAIR), load_model(FIXTURES / 'version_3' / 'model.npz')
    core.restore(CHECKPOINT.read(FIXTURES / 'version_3' / 'checkpoint.npz'))
    assert (core.status().slip_patches, core.status().grip_patches) == (16, 16)
    assert {entry[:4] for entry in core.model.evidence.entries} == {entry[:4] for entry in model.evidence.entries}
    assert core.export_site().felt.cells.max() == 100


def test_a_stored_model_keeps_its_meaning_when_a_release_retunes_its_constants(tmp_path):
    ours = resumed(tmp_path, Parameters()).model
    retuned = dataclasses.replace(ours.constants, appearance_gain=2 * ours.constants.appearance_gain)
    weights = ours.regressor * np.append(np.full(ours.regressor.shape[1] - 1, 0.5, np.float32), 1).astype(np.float32)
    save_model(dataclasses.replace(ours, constants=retuned, regressor=weights), tmp_path / 'theirs.npz')
    theirs, heir = load_model(tmp_path / 'theirs.npz'), Robot('heir', Parameters())
    heir.start_from(theirs)
    assert heir.model.constants.equals(ours.constants)
    for each in theirs, heir.model:
        np.testing.assert_allclose(each.predict(PATCHES)[0], ours.predict(PATCHES)[0], atol=0.001)


def test_a_version_1_model_blends_as_it_did():
    model, blend = load_model(FIXTURES / 'model_v1.npz'), gaussian_blend(np.arange(64).reshape(32, 2) * 0.05)
    np.testing.assert_allclose(model.predict(PATCHES, blend)[0], blend @ ANSWERS[:, 0], atol=0.005)
