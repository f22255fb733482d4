"""Files written by earlier releases keep their meaning. These come from a simulated team of two."""

import shutil
from pathlib import Path

import numpy as np

from d4l_ros.files.checkpoint import CHECKPOINT, CheckpointFolder, load_model
from d4l_ros.parameters import Parameters, override
from d4l_ros.robot.learner import Learner
from d4l_ros.values import Team

FIXTURES = Path(__file__).parents[1] / 'fixtures'
PATCHES = CHECKPOINT.read(FIXTURES / 'checkpoint_v1.npz')['memory.patches']
ANSWERS = np.loadtxt(FIXTURES / 'model_v1_answers.csv', delimiter=',', skiprows=1)


def test_a_version_1_model_predicts_as_it_did():
    assert np.ptp(ANSWERS[:, 0]) > 0.5
    np.testing.assert_allclose(
        np.transpose(load_model(FIXTURES / 'model_v1.npz').predict(PATCHES)), ANSWERS, atol=0.005
    )


def resumed(tmp_path, parameters):
    folder = CheckpointFolder(tmp_path, 'default', 'a200_0001')
    folder.path.mkdir(parents=True)
    shutil.copy(FIXTURES / 'checkpoint_v1.npz', folder.path / 'checkpoint.npz')
    learner = Learner('a200_0001', parameters, Team.complete(['a200_0001', 'a200_0002']))
    assert folder.resume(learner.restore).startswith('Resumed')
    assert (learner.status().slip_patches, learner.status().grip_patches) == (16, 16)
    return learner


def test_a_version_1_checkpoint_resumes_as_it_was_under_the_parameters_of_its_day(tmp_path):
    learner = resumed(tmp_path, override(Parameters(), {'model.features': 'all'}))
    np.testing.assert_allclose(learner.model.predict(PATCHES)[0], ANSWERS[:, 0], atol=0.005)


def test_a_version_1_checkpoint_resumes_as_the_default_model(tmp_path):
    model = resumed(tmp_path, Parameters()).model
    probability, confidence = model.predict(PATCHES)
    assert model.codes_statistics
    np.testing.assert_array_equal(probability > 0.5, ANSWERS[:, 0] > 0.5)
    assert np.abs(probability - ANSWERS[:, 0]).mean() < 0.02
    assert np.mean(confidence > 0.5) > 0.9
