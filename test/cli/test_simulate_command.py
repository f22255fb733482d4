import dataclasses
import sys

import cv2
import numpy as np
import pytest

from d4l_ros.bags.recording import open_recordings
from d4l_ros.cli.main import main
from d4l_ros.offline import simulate
from d4l_ros.offline.survey import Survey
from d4l_ros.parameters import Parameters
from d4l_ros.sim.scenario import Scenario
from d4l_ros.values import Effort, Image, Imu, Odometry


def open_bag(path):
    (recording,) = open_recordings([path], lambda name: Parameters())
    return recording


def test_a_bag_reads_back_as_what_the_robot_sensed(tmp_path, monkeypatch):
    monkeypatch.setattr(simulate, 'SURVEY_SECONDS_PER_GROUND', 1)
    assert main(['simulate', '--out', str(tmp_path), '--seconds', '3', '--seed', '4']) == 0
    assert {path.name for path in tmp_path.iterdir()} == {*Scenario().names, 'survey', 'survey_truth'}

    recording = open_bag(tmp_path / 'a200_0002')
    everything = {(type(read), read.received_ns, getattr(read, 'child', '')): read for read in recording.readings()}
    for sensed in Scenario(seed=4).robot('a200_0002').run(3):
        read = everything[type(sensed), sensed.received_ns, getattr(sensed, 'child', '')]
        assert read.stamp_ns == sensed.stamp_ns
        if isinstance(read, Image):
            assert np.abs(read.pixels - sensed.pixels.astype(int)).mean() < 5
        else:
            for name, value in dataclasses.asdict(sensed).items():
                assert getattr(read, name) == pytest.approx(value)
    assert (recording.name, recording.warnings, recording.choice.findings) == ('a200_0002', [], ())


def test_the_surveys_truth_marks_the_slippery_photograph_in_every_image(tmp_path, capsys):
    for name, bgr in [('red', (0, 0, 200)), ('blue', (200, 0, 0))]:
        cv2.imwrite(str(tmp_path / f'{name}.png'), np.full((8, 8, 3), bgr, np.uint8))
    out = tmp_path / 'new' / 'bags'
    assert (
        main(['simulate', '--out', str(out), '--seconds', '1', '--textures', str(tmp_path), '--slippery', 'red']) == 0
    )
    assert 'a200_0001: blue, red (slippery)' in capsys.readouterr().out

    images = [reading for reading in open_bag(out / 'survey').readings() if isinstance(reading, Image)]
    assert len(images) == len(list((out / 'survey_truth').iterdir()))
    truth = np.array([cv2.imread(str(out / 'survey_truth' / f'{image.stamp_ns}.png'), 0) for image in images])
    red = np.array([image.pixels[..., 0] > image.pixels[..., 2] for image in images])
    assert red[truth == 255].mean() > 0.995 and red[truth == 0].mean() < 0.005
    assert min(np.mean(truth == shade) for shade in (0, 128, 255)) > 0.1


def test_physics_writes_the_same_folders_and_depth_too(tmp_path, monkeypatch):
    monkeypatch.setattr(simulate, 'SURVEY_SECONDS_PER_GROUND', 2)
    options = ['--physics', '--robots=1', '--seconds=2', '--grounds=2', '--slip=ice', '--hills=6', '--trees']
    assert main(['simulate', '--out', str(tmp_path), *options]) == 0
    recording = open_bag(tmp_path / 'a200_0001')
    assert {Effort, Image, Imu, Odometry} <= set(map(type, recording.readings()))
    assert (recording.warnings, recording.choice.findings) == ([], ())
    assert 'camera_0/depth/image' in (tmp_path / 'a200_0001' / 'metadata.yaml').read_text()
    assert {*Survey.read(tmp_path).slippery} == {False, True}


def test_a_bare_robot_can_drive_straight(tmp_path, monkeypatch):
    monkeypatch.setattr(simulate, 'SURVEY_SECONDS_PER_GROUND', 1)
    options = ['--robots=1', '--seconds=4', '--slip=wheelspin', '--route=straight', '--without', 'imu', 'currents']
    assert main(['simulate', '--out', str(tmp_path), *options]) == 0
    readings = list(open_bag(tmp_path / 'a200_0001').readings())
    odometry = [reading for reading in readings if isinstance(reading, Odometry)]
    assert odometry[-1].x > 1 and not any(reading.yaw_rate for reading in odometry)
    assert not {Effort, Imu} & set(map(type, readings))


def test_physics_says_what_it_lacks(tmp_path, monkeypatch, capsys):
    assert main(['simulate', '--out', str(tmp_path), '--physics', '--slip', 'wheelspin']) == 1
    assert 'wheelspin without physics' in capsys.readouterr().err
    for module in ('chassis', 'robot', 'scenario'):
        monkeypatch.delitem(sys.modules, f'd4l_ros.sim.physics.{module}')
    monkeypatch.setitem(sys.modules, 'mujoco', None)
    assert main(['simulate', '--out', str(tmp_path), '--physics']) == 1
    assert 'pip install mujoco' in capsys.readouterr().err


def test_nothing_is_overwritten(tmp_path, capsys):
    (tmp_path / 'survey').mkdir()
    assert main(['simulate', '--out', str(tmp_path)]) == 1
    assert 'survey exists already' in capsys.readouterr().err
    assert [path.name for path in tmp_path.iterdir()] == ['survey']


def test_an_interrupted_run_leaves_nothing_in_the_way_of_the_next(tmp_path, monkeypatch):
    def interrupt(scenario):
        raise KeyboardInterrupt

    monkeypatch.setattr(Scenario, 'surveyor', interrupt)
    assert main(['simulate', '--out', str(tmp_path), '--seconds', '1']) == 130
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    'option', ['--robots=0', '--seconds=nan', '--seed=-1', '--slippery=mud', '--hills=11', '--hills=0', '--trees']
)
def test_a_wrong_option_is_named(tmp_path, capsys, option):
    assert main(['simulate', '--out', str(tmp_path), option]) == 2
    assert option.split('=')[0] in capsys.readouterr().err
