"""`d4l model`, and the replays of parts of recordings that give it something to merge."""

import csv
from pathlib import Path

import numpy as np
import pytest

from d4l_ros.bags.recording import open_recordings
from d4l_ros.files.checkpoint import load_model
from d4l_ros.offline import merge
from d4l_ros.parameters import Parameters
from d4l_ros.values import SECOND, Calibration, Image, Transform

VERSION_1 = Path(__file__).parents[1] / 'fixtures' / 'model_v1.npz'


@pytest.fixture(autouse=True)
def quick_merges(monkeypatch):
    monkeypatch.setattr(merge, 'STEPS', 200)


@pytest.fixture(scope='module')
def alone(replayed, bags):
    return replayed(*bags, '--radio', 'none', '--start', 1, '--end', 24, '--set', 'labels.gamma=0.11')


@pytest.fixture(scope='module')
def models(alone):
    return sorted(alone.out.glob('*/model.npz'))


def test_a_replay_uses_only_the_part_that_is_asked_for(alone, drives):
    for name, robot in alone.summary['robots'].items():
        assert robot['recorded_seconds'] == pytest.approx(23, abs=0.2)
        assert robot['distrusts'] == []
        with (alone.out / name / 'labels.csv').open() as rows:
            stamps = np.array([int(row['stamp_ns']) for row in csv.DictReader(rows)]) - drives[name][0].received_ns
        assert SECOND < stamps.min() < stamps.max() < 24.2 * SECOND


def test_a_late_start_still_describes_the_robot_first(bags):
    (recording,) = open_recordings(bags[:1], lambda _: Parameters())
    start_ns = recording.start_ns
    recording.trim(10, 11)
    readings = list(recording.readings())
    kinds = [type(reading) for reading in readings]
    assert max(kinds.index(Transform), kinds.index(Calibration)) < kinds.index(Image)
    assert {(reading.received_ns - start_ns - 1) // SECOND for reading in readings} == {9, 10}


@pytest.mark.parametrize(
    ('part', 'code'),
    [(('--start', 5, '--end', 5), 2), (('--start', -1), 2), (('--end', 'nan'), 2), (('--start', 99), 1)],
)
def test_an_empty_part_is_refused(d4l, bags, tmp_path, part, code):
    assert d4l('replay', bags[0], '--out', tmp_path / 'out', *part)[0] == code
    assert not (tmp_path / 'out').exists()


def test_show_says_when_where_from_whom_and_with_which_thresholds(d4l, models, drives):
    code, printed = d4l('model', 'show', models[0])
    day = np.datetime64(drives['a200_0001'][0].received_ns, 'ns').astype('datetime64[D]')
    assert code == 0
    assert f'Learned on a200_0001 at default, {day}' in printed
    assert 'labels.gamma=0.11' in printed
    assert printed.splitlines()[-1].startswith('a200_0001')
    assert 'version 1' in d4l('model', 'show', VERSION_1)[1]


def test_merging_gives_one_model_in_any_order(d4l, models, tmp_path):
    assert d4l('model', 'merge', *models, '--out', tmp_path / 'one.npz')[0] == 0
    assert d4l('model', 'merge', *models[::-1], models[0], '--out', tmp_path / 'two.npz')[0] == 0
    one, two = (load_model(tmp_path / name) for name in ('one.npz', 'two.npz'))
    np.testing.assert_array_equal(one.regressor, two.regressor)
    assert {record.robot for record in one.provenance} == {'a200_0001', 'a200_0002'}
    for path in models:
        theirs = load_model(path).evidence.consulted
        right = (one.slip_by_statistics(theirs.statistics) > 0.5) == theirs.slippery
        assert np.average(right, weights=theirs.count) > 0.9


def test_without_a_robot_nothing_of_its_teaching_is_left(d4l, models, tmp_path):
    out = tmp_path / 'merged.npz'
    code, printed = d4l('model', 'merge', *models, '--without', 'a200_0001', '--out', out)
    model = load_model(out)
    assert (code, 'a200_0001' in printed, model.knows_both_classes) == (0, False, False)
    np.testing.assert_array_equal(model.regressor, merge.merge([load_model(models[1])]).regressor)


def test_a_merge_that_cannot_be_done_writes_nothing(d4l, models, tmp_path):
    for without, cause in ('a200_001', 'those that have are: a200_0001'), ('a200_0001', 'No evidence would be left'):
        code, printed = d4l('model', 'merge', models[0], '--without', without, '--out', tmp_path / 'merged.npz')
        assert (code, cause in printed) == (1, True)
    assert not list(tmp_path.iterdir())


def test_a_version_1_model_can_be_merged_with_newer_ones(d4l, models, tmp_path):
    assert d4l('model', 'merge', VERSION_1, models[1], '--out', tmp_path / 'merged.npz')[0] == 0
    merged = load_model(tmp_path / 'merged.npz')
    assert merged.knows_both_classes
    assert {entry[:4] for entry in merged.evidence.entries} > {e[:4] for e in load_model(VERSION_1).evidence.entries}
