"""What the team achieves on the team recording. `benchmarks/team.py` has more seeds and settings."""

import cv2
import numpy as np
import pytest

from d4l_ros.files.checkpoint import load_model
from d4l_ros.offline.survey import Survey
from d4l_ros.values import KNOWN, PATCH

ROBOTS = ('a200_0001', 'a200_0002', 'a200_0003')
NO_ICE = '--set=labels.ice_possible=false'  # it has no currents, and its firm ground turns as smoothly as ice
# Of the set that the recording is rendered from, all but plain asphalt, concrete, snow, mud and sandy gravel.
UNDRIVEN = ('aerial_grass_rock', 'sparse_grass', 'red_sand', 'dirt_floor', 'brown_mud_rocks_01', 'asphalt_snow')
LIGHTS = [0.7, 1.3, *(tuple(1 + error * channel) for channel in np.eye(3) for error in (-0.05, 0.05))]


@pytest.fixture(scope='module')
def folder(data):
    return data / 'team-recording'


@pytest.fixture(scope='module')
def survey(folder):
    return Survey.read(folder)


@pytest.fixture(scope='module')
def by_command(folder, replayed):
    return replayed(*(folder / name for name in ROBOTS), NO_ICE)


@pytest.fixture(scope='module')
def models(by_command):
    return [load_model(by_command.out / name / 'model.npz') for name in ROBOTS]


def test_every_robot_knows_all_five_grounds(models, survey):
    scores = [survey.score(model) for model in models]
    assert min(score.balanced_accuracy for score in scores) >= 0.97
    assert max(score.unknown_share for score in scores) <= 0.1  # its grey shade may be wet ground


def test_accuracy_holds_under_another_exposure_or_white_balance(models, folder):
    sample = Survey.read(folder, every=3)
    accuracies = {light: sample.relit(light).worst_accuracy(models) for light in LIGHTS}
    assert min(accuracies.values()) > 0.92, accuracies


def test_ground_that_no_one_drove_is_often_unknown(models, data):
    patches = []
    for name in UNDRIVEN:
        photograph = cv2.imread(str(data / 'ground-textures-cc0' / f'{name}.jpg'))[..., ::-1]
        pixels = cv2.resize(photograph, (16 * PATCH, 16 * PATCH), interpolation=cv2.INTER_AREA)
        patches += [patch for row in np.vsplit(pixels, 16) for patch in np.hsplit(row, 16)]
    for model in models:
        assert np.mean(model.predict(np.array(patches))[1] < KNOWN) >= 1 / 3


def test_mud_that_no_one_drove_does_not_pass_for_paving(folder, survey, replayed):
    without_mud = replayed(folder / ROBOTS[0], folder / ROBOTS[2], NO_ICE)
    assert survey.score(load_model(without_mud.out / ROBOTS[2] / 'model.npz')).false_safe < 0.12


def test_the_summary_tells_the_recordings_story(by_command):
    summary = by_command.summary
    assert summary['recorded_seconds'] == pytest.approx(120, abs=0.5)
    assert 0.5 < summary['radio']['bytes_sent'] / (2000 * summary['recorded_seconds']) <= 1
    slip_shares = [robot['labels']['slip'] / sum(robot['labels'].values()) for robot in summary['robots'].values()]
    assert min(slip_shares[:2]) > 0.2
    assert slip_shares[2] < 0.02
    assert [robot['warnings'] for robot in summary['robots'].values()] == [[], [], []]


def test_predict_covers_the_survey_and_agrees_with_its_score(by_command, folder, survey, d4l, tmp_path):
    model = by_command.out / ROBOTS[2] / 'model.npz'
    assert d4l('predict', model, folder / 'survey', '--out', tmp_path / 'survey.csv')[0] == 0
    table = np.genfromtxt(tmp_path / 'survey.csv', delimiter=',', names=True, dtype=None)
    shades, guesses, coverages = [], [], []
    for path in (folder / 'survey_truth').iterdir():
        truth, rows = cv2.imread(str(path), cv2.IMREAD_GRAYSCALE), table[table['stamp_ns'] == int(path.stem)]
        assert len(rows)
        centres = rows['v'].astype(int), rows['u'].astype(int)
        shades += truth[centres].tolist()
        guesses += (rows['probability'] > 0.5).tolist()
        elsewhere = np.ones_like(truth)
        elsewhere[centres] = 0
        coverages.append(np.mean(cv2.distanceTransform(elsewhere, cv2.DIST_C, 3)[truth != 128] <= 24))
    shades, guesses = np.array(shades), np.array(guesses)
    score = survey.score(load_model(model))
    assert guesses[shades == 255].mean() == pytest.approx(score.slip_recall, abs=1e-3)
    assert 1 - guesses[shades == 0].mean() == pytest.approx(score.grip_recall, abs=1e-3)
    assert np.mean(coverages) >= 0.9
