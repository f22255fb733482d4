import dataclasses
import tarfile

import numpy as np
import pytest

from d4l_ros.bags.recording import open_recordings
from d4l_ros.learning.model import Model
from d4l_ros.learning.score import GuessDetector, RunningScore
from d4l_ros.offline.replay import Replay
from d4l_ros.parameters import ModelParameters, Parameters
from d4l_ros.robot.robot import Robot
from d4l_ros.sim.scenario import Scenario
from d4l_ros.values import KNOWN, Image, Prediction

DARK, BRIGHT = np.full((2, 24, 24, 3), 60, np.uint8), np.full((2, 24, 24, 3), 200, np.uint8)
WRONG_ON_SLIP = np.full(2, 0.1)


@pytest.fixture
def bright_slips():
    blank = Model.untrained(ModelParameters(features='appearance'))
    return dataclasses.replace(blank, regressor=np.eye(*blank.regressor.shape, dtype=np.float32))


def test_the_running_score_is_balanced_and_needs_both_classes():
    score = RunningScore()
    for _ in range(500):
        score.add(WRONG_ON_SLIP, slip=False)
    assert np.isnan(score.accuracy)
    for _ in range(6):
        score.add(WRONG_ON_SLIP, slip=True)
    assert score.accuracy == pytest.approx(0.5)
    assert score.loss == pytest.approx(-np.log([0.9, 0.1]).mean())


@pytest.mark.parametrize(('slippery', 'guessing'), [(BRIGHT, False), (DARK, True)], ids=['learned since', 'invisible'])
def test_wrong_predictions_are_guesses_only_if_learning_did_not_help(bright_slips, slippery, guessing):
    detector = GuessDetector()
    for _ in range(30):
        detector.add(DARK, WRONG_ON_SLIP, bright_slips, slip=False)
        detector.add(slippery, WRONG_ON_SLIP, bright_slips, slip=True)
    assert detector.guessing == guessing


def test_a_guessing_model_is_cleared_once_it_fits_its_labels(bright_slips):
    detector = GuessDetector(guessing=True)
    for _ in range(20):
        detector.add(DARK, WRONG_ON_SLIP, bright_slips, slip=False)
        detector.add(BRIGHT, WRONG_ON_SLIP, bright_slips, slip=True)
    assert not detector.guessing


def test_a_guessing_model_is_cleared_by_many_right_predictions_and_not_by_a_few(bright_slips):
    detector, verdicts = GuessDetector(guessing=True), []
    for _ in range(20):
        detector.add(DARK, WRONG_ON_SLIP, bright_slips, slip=False)
        detector.add(BRIGHT, 1 - WRONG_ON_SLIP, bright_slips, slip=True)
        verdicts.append(detector.guessing)
    assert verdicts[5]
    assert not verdicts[-1]


@pytest.mark.parametrize(('gain', 'name'), [(0.1, 'ground_too_dark'), (5, 'ground_clipped')])
def test_ground_that_cannot_be_judged_is_unknown_and_named_and_teaches_nothing(gain, name):
    core = Robot('a200_0001', Parameters())
    for reading in Scenario(1).robot('a200_0001').run(10):
        if isinstance(reading, Image):
            reading = dataclasses.replace(reading, pixels=(reading.pixels * float(gain)).clip(0, 255).astype(np.uint8))
        core.receive(reading)
    status = core.status()
    assert name in [finding.name for finding in core.findings()]
    assert status.grip_labels > 8
    assert status.grip_patches == 0


def test_a_model_of_noise_publishes_unknown_says_why_and_stays_so_after_a_restart(data, tmp_path):
    with tarfile.open(data / 'faults' / 'bags' / 'noise-learned.tar.xz') as archive:
        for member in filter(tarfile.TarInfo.isfile, archive):
            (tmp_path / member.name.rpartition('/')[2]).write_bytes(archive.extractfile(member).read())
    replay, outputs = Replay(open_recordings([tmp_path], lambda name: Parameters())), []
    for _ in replay.run(lambda name, output: outputs.append(output)):
        pass
    (core,) = replay.cores.values()
    maps = core.maps()
    assert (maps.slip.cells[maps.felt.cells == -1] == -1).all(), 'only what was felt stays known'
    assert [output for output in outputs if isinstance(output, Prediction)][-1].confidence.max() < KNOWN
    resumed, seeded = Robot(core.name, Parameters()), Robot('other', Parameters())
    resumed.restore(core.snapshot())
    seeded.start_from(Model.from_arrays(core.model.to_arrays()))
    for each in core, resumed, seeded:
        assert 'guessing' in [finding.name for finding in each.findings()]
        assert not each.model.predict(core.learner.memory.held().patches)[1].any()
