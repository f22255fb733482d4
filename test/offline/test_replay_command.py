import csv
import dataclasses
import re
import shutil

import cv2
import numpy as np
import pytest
import yaml

from d4l_ros.bags.writer import write_bag
from d4l_ros.files.checkpoint import load_model
from d4l_ros.files.parameter_file import load_parameters
from d4l_ros.values import SECOND, Command, Image, Imu, Odometry, Transform

FIRST, SECOND_ROBOT = 'a200_0001', 'a200_0002'


def rows(path):
    with path.open() as file:
        return list(csv.DictReader(file))


def tree(folder):
    return {path.relative_to(folder): path.is_file() and path.read_bytes() for path in folder.rglob('*')}


def first_seconds(readings, seconds, without=()):
    end_ns = readings[0].received_ns + seconds * SECOND
    return [reading for reading in readings if reading.received_ns < end_ns and not isinstance(reading, without)]


def shifted(readings, seconds):
    step = seconds * SECOND
    return [dataclasses.replace(r, stamp_ns=r.stamp_ns + step, received_ns=r.received_ns + step) for r in readings]


@pytest.fixture
def plain(replayed, bags):
    return replayed(*bags)


@pytest.fixture(scope='module')
def short_bags(drives, tmp_path_factory):
    folder = tmp_path_factory.mktemp('short')
    for delay, (name, readings) in enumerate(drives.items()):
        write_bag(folder / name, name, shifted(first_seconds(readings, 3), 2 * delay))
    return [folder / name for name in drives]


def test_the_outputs_agree_with_each_other(plain):
    summary = plain.summary
    assert (summary['version'], summary['seed'], round(summary['recorded_seconds'])) == (1, 0, 26)
    assert 0 < summary['radio']['bytes_sent'] <= 2000 * summary['recorded_seconds']
    assert list(summary['robots']) == [FIRST, SECOND_ROBOT]
    for name, robot in summary['robots'].items():
        slipped = [row['slip'] for row in rows(plain.out / name / 'labels.csv')]
        assert robot['labels'] == {'slip': slipped.count('1'), 'grip': slipped.count('0')}
        curves = rows(plain.out / name / 'curves.csv')
        assert len(curves) == 26
        assert int(curves[-1]['steps']) == robot['steps']
        assert float(curves[-1]['loss']) == pytest.approx(robot['loss'], abs=0.1)  # the last labels are held back
        assert (robot['accuracy'] is None) == (curves[-1]['accuracy'] == '') == (name == SECOND_ROBOT)
        assert load_model(plain.out / name / 'model.npz').knows_both_classes
        assert set(robot['tracker']) == {'traction', 'scene'}
        assert all(topic in plain.printed for topics in robot['topics'].values() for topic in topics)
    assert summary['robots'][FIRST]['labels']['slip'] > 0 == summary['robots'][SECOND_ROBOT]['labels']['slip']


def test_the_exported_map_lies_under_the_labels(plain):
    description = yaml.safe_load((plain.out / FIRST / 'map.yaml').read_text())
    pixels = cv2.imread(str(plain.out / FIRST / description['image']), cv2.IMREAD_UNCHANGED)
    labels = np.array(
        [[float(row[key]) for key in ('x', 'y', 'slip')] for row in rows(plain.out / FIRST / 'labels.csv')]
    )
    columns, lines = ((labels[:, :2] - description['origin'][:2]) // description['resolution']).astype(int).T
    slippery = np.isin(pixels[-1 - lines, columns], range(50, 101))
    assert slippery[labels[:, 2] == 1].mean() >= 0.9
    assert slippery[labels[:, 2] == 0].mean() <= 0.15
    assert 255 in pixels


def test_the_same_seed_gives_the_same_models_in_any_order_of_bags_and_a_test_bag_is_not_learned(plain, replayed, bags):
    again = replayed(*reversed(bags), '--test', bags[0])
    for name in (FIRST, SECOND_ROBOT):
        assert (again.out / name / 'model.npz').read_bytes() == (plain.out / name / 'model.npz').read_bytes()


def test_a_test_bag_is_scored_on_its_own_labels(replayed, bags):
    run = replayed(*reversed(bags), '--test', bags[0])
    labels = rows(run.out / FIRST / 'labels.csv')
    assert run.summary['test']['slip_patches'] == sum(int(row['patches']) for row in labels if row['slip'] == '1')
    # The last slippery ground is met just before the end, too late to be learned, and is scored all the same.
    assert run.summary['robots'][SECOND_ROBOT]['test']['balanced_accuracy'] > 0.6
    assert 'also learned from' in run.printed
    assert rows(run.out / FIRST / 'curves.csv')[-1]['test_accuracy']


def test_with_one_class_there_is_a_recall_but_no_accuracy(replayed, short_bags, bags):
    run = replayed(short_bags[1], '--test', bags[1])
    assert 'test recall of grip' in run.printed
    assert not re.search(r'accuracy \d', run.printed)
    assert run.summary['robots'][SECOND_ROBOT]['test']['balanced_accuracy'] is None


def test_a_robot_starts_from_a_model_and_its_parameters_are_written_out(plain, replayed, short_bags):
    start = plain.out / FIRST / 'model.npz'
    run = replayed(short_bags[1], '--model', start, '--set', 'labels.gamma=0.15', '--seed', 5)
    before, after = (load_model(path).regressor for path in (start, run.out / SECOND_ROBOT / 'model.npz'))
    assert np.linalg.norm(after - before) < 0.3 * np.linalg.norm(before)
    assert load_parameters(run.out / SECOND_ROBOT / 'parameters.yaml').labels.gamma == 0.15
    assert (run.summary['seed'], run.summary['radio']['bytes_sent']) == (5, 0)


def test_a_team_file_sets_the_budget_and_a_shared_clock_keeps_the_bags_apart(replayed, short_bags, tmp_path):
    (tmp_path / 'team.yaml').write_text(f'link: dds\nbytes_per_second: 600\nrobots: [{FIRST}, {SECOND_ROBOT}, absent]')
    run = replayed(*short_bags, '--team', tmp_path / 'team.yaml', '--shared-clock')
    assert run.summary['replayed_seconds'] == pytest.approx(5, abs=0.2)
    assert 0 < run.summary['radio']['bytes_sent'] <= 600 * 5
    assert 'absent is in the team file but in no bag' in run.printed


def test_a_gap_of_years_is_skipped_and_warnings_are_printed(replayed, drives, tmp_path):
    readings = first_seconds(drives[FIRST], 2, without=Imu)
    write_bag(tmp_path / 'bag', FIRST, [*readings, *shifted(readings, 10**8)])
    run = replayed(tmp_path / 'bag')
    assert run.summary['recorded_seconds'] < 10
    warnings = run.summary['robots'][FIRST]['warnings']
    assert any('jumps' in warning for warning in warnings)
    assert any('IMU' in note for note in run.summary['robots'][FIRST]['notes'])
    assert all(warning in run.printed for warning in warnings)


def test_a_second_run_keeps_the_first_apart_and_touches_nothing_else(d4l, plain, short_bags, tmp_path):
    out = shutil.copytree(plain.out, tmp_path / 'out')
    (out / FIRST / 'notes.txt').write_text('mine')
    command = 'replay', short_bags[0], '--model', out / SECOND_ROBOT / 'model.npz', '--out', out
    code, printed = d4l(*command)
    assert (code, f'kept in {out / "earlier.1"}' in printed) == (0, True)
    assert tree(out / 'earlier.1') == tree(plain.out)
    assert {path.name for path in out.iterdir()} == {FIRST, 'report.html', 'summary.json', 'earlier.1'}
    assert (out / FIRST / 'notes.txt').read_text() == 'mine'


def test_recorded_parameters_are_used_and_named_and_so_is_a_misspelt_robot(d4l, replayed, short_bags, tmp_path):
    bag = shutil.copytree(short_bags[0], tmp_path / FIRST)
    (bag / 'parameters.yaml').write_text('drive.turning_gain: 0.7')
    (tmp_path / 'p.yaml').write_text('/a200_001/**: {ros__parameters: {drive.lag: 1}}')
    run = replayed(bag, '--config', tmp_path / 'p.yaml')
    assert load_parameters(run.out / FIRST / 'parameters.yaml').drive.turning_gain == 0.7
    for words in ('drive.turning_gain = 0.7', f'the nearest is {FIRST}'):
        assert run.printed.count(words) == 1
        assert words in str(run.summary)
        assert words in (run.out / 'report.html').read_text()
    assert 'would displace the parameters' in d4l('replay', bag, '--out', tmp_path)[1]


@pytest.mark.parametrize(
    ('without', 'options', 'expected_code', 'cause'),
    [
        ((), ['nowhere.mcap'], 1, 'nowhere.mcap'),
        (Image, [], 1, 'no camera'),
        (Command, [], 1, 'command'),
        ((Imu, Odometry), [], 1, 'Odometry'),
        (Transform, [], 1, 'camera.mount'),
        ((), ['--set', 'labels.gama=0.1'], 2, 'labels.gamma'),
        ((), ['--config', 'typo.yaml'], 1, 'labels.gamma'),
        ((), ['--model', 'out/summary.json'], 1, 'not a model'),
        ((), ['--model', f'out/{FIRST}/model.npz', '--set', 'model.atoms=8'], 1, 'atoms'),
        ((), ['--team', 'others.yaml'], 1, 'not in the team file'),
        ((), ['--test', 'bag'], 1, 'labels no patch'),
        ((), ['--model', 'a.npz', '--model', 'b.npz'], 2, '--model is given more than once'),
        ((), ['--seed', '-1'], 2, '--seed'),
        ((), ['--centralized', '--radio', 'none'], 2, 'choose one'),
    ],
)
def test_bad_input_gets_one_sentence_and_leaves_earlier_results(
    d4l, plain, drives, tmp_path, monkeypatch, without, options, expected_code, cause
):
    monkeypatch.chdir(tmp_path)
    shutil.copytree(plain.out, 'out')
    write_bag(tmp_path / 'bag', FIRST, first_seconds(drives[FIRST], 1, without))
    (tmp_path / 'typo.yaml').write_text('labels: {gama: 0.1}')
    (tmp_path / 'others.yaml').write_text('link: dds\nrobots: [one, two]')
    before = tree(tmp_path)
    for out in ('out', 'new/out'):
        code, printed = d4l('replay', 'bag', *options, '--out', out)
        assert (code, printed.count('\n')) == (expected_code, 1), printed
        assert cause in printed
    assert tree(tmp_path) == before
