"""Files written by earlier releases keep their meaning. These come from a simulated team of two."""

import shutil
from pathlib import Path

import numpy as np

from d4l_ros.files.checkpoint import CHECKPOINT, CheckpointFolder, load_model
from d4l_ros.parameters import Parameters
from d4l_ros.robot.learner import Learner
from d4l_ros.values import Team

FIXTURES = Path(__file__).parents[1] / 'fixtures'


def assert_answers_as_when_saved(model):
    patches = CHECKPOINT.read(FIXTURES / 'checkpoint_v1.npz')['memory.patches']
    answers = np.loadtxt(FIXTURES / 'model_v1_answers.csv', delimiter=',', skiprows=1)
    assert np.ptp(answers[:, 0]) > 0.5
    np.testing.assert_allclose(np.transpose(model.predict(patches)), answers, atol=0.005)


def test_a_version_1_model_predicts_as_it_did():
    assert_answers_as_when_saved(load_model(FIXTURES / 'model_v1.npz'))


def test_a_version_1_checkpoint_resumes(tmp_path):
    folder = CheckpointFolder(tmp_path, 'default', 'a200_0001')
    folder.path.mkdir(parents=True)
    shutil.copy(FIXTURES / 'checkpoint_v1.npz', folder.path / 'checkpoint.npz')
    learner = Learner('a200_0001', Parameters(), Team.complete(['a200_0001', 'a200_0002']))
    assert folder.resume(learner.restore).startswith('Resumed')
    assert (learner.status().slip_patches, learner.status().grip_patches) == (16, 16)
    assert_answers_as_when_saved(learner.model)
