import csv
import json
import struct

import cv2
import numpy as np
import pytest

from d4l_ros.bags.writer import write_bag
from d4l_ros.cli.main import main
from d4l_ros.offline.track.series import predictions
from d4l_ros.offline.track.video import Video
from d4l_ros.sim.camera import Camera
from d4l_ros.sim.robot import Husky
from d4l_ros.sim.scenario import Scenario
from d4l_ros.values import Calibration, Command, Image, Imu, Odometry, Reading, Transform


@pytest.fixture(scope='module')
def readings():
    return list(Scenario(3, husky=Husky(camera=Camera(width=212, height=120))).robot('a200_0003').run(8))


def track(path, out, *options):
    assert main(['track', str(path), '--out', str(out), *options]) == 0
    assert cv2.imread(str(out / 'plot.png')).std() > 0
    tables = {file.stem: list(csv.DictReader(file.read_text().splitlines())) for file in out.glob('*.csv')}
    return {**tables, **json.loads((out / 'summary.json').read_text()), 'found': tables['anomalies']}


def bag(folder, readings, kinds):
    write_bag(folder / 'bag', 'husky', [reading for reading in readings if isinstance(reading, kinds)])
    return folder / 'bag'


def rows(path):
    return np.loadtxt(path, delimiter=',', skiprows=1, ndmin=2)


@pytest.mark.parametrize('kinds', [Reading, Command | Imu, Command | Odometry])
def test_a_bag_with_commands_and_any_yaw_rate_gives_a_forecast(tmp_path, readings, kinds):
    results = track(bag(tmp_path, readings, kinds), tmp_path / 'out')
    assert (tmp_path / 'out/traction.csv').read_text().startswith('stamp_ns,predicted_yaw_rate\n')
    stamps, predicted = rows(tmp_path / 'out/traction.csv').T
    gyro = np.array([(reading.stamp_ns, reading.rates[2]) for reading in readings if isinstance(reading, Imu)])
    assert len(stamps) > 150 and np.std(predicted - np.interp(stamps, *gyro.T)) < 0.15 * np.std(predicted)
    assert {row['job'] for row in results['losses']} == ({'traction', 'scene'} if kinds is Reading else {'traction'})


def test_a_bag_with_only_a_camera_gives_the_scene(tmp_path, readings):
    results = track(bag(tmp_path, readings, Image | Calibration | Transform), tmp_path / 'out')
    assert results['scene']['images'] > 20 and results['traction'] == []
    assert 'traction.csv has no rows' in results['warnings'][0]


@pytest.mark.parametrize(('kinds', 'words'), [(Imu, 'command'), (Command, 'IMU'), (Image, 'camera_info')])
def test_a_bag_that_cannot_be_tracked_leaves_earlier_results_alone(tmp_path, readings, capsys, kinds, words):
    out = tmp_path / 'out'
    out.mkdir()
    (out / 'losses.csv').write_text('earlier')
    assert main(['track', str(bag(tmp_path, readings, kinds)), '--out', str(out)]) == 1
    assert words in capsys.readouterr().err
    assert [path.read_text() for path in out.iterdir()] == ['earlier']


def test_an_object_in_a_panning_video_is_found_in_its_pixels(tmp_path):
    noise = np.random.default_rng(0).integers(0, 256, (240, 500, 1)).astype(np.uint8)
    ground = cv2.normalize(cv2.GaussianBlur(noise, (0, 0), 3), None, 0, 170, cv2.NORM_MINMAX)
    writer = cv2.VideoWriter(str(tmp_path / 'pan.avi'), cv2.VideoWriter_fourcc(*'MJPG'), 10, (320, 240))
    for index in range(30):
        image = np.dstack([ground[:, 6 * index : 6 * index + 320]] * 3)
        if index == 29:
            image[50:70, 200:220] = 255
        writer.write(image)
    writer.release()
    results = track(tmp_path / 'pan.avi', tmp_path / 'out')
    (found,) = results['found']
    assert [float(found[key]) for key in ('image', 'seconds', 'u', 'v')] == pytest.approx([29, 2.9, 210, 60], rel=0.04)
    assert float(results['losses'][-2]['loss']) < 0.1 * float(results['losses'][0]['loss'])


@pytest.mark.parametrize('bottom_up', [True, False])
def test_an_uncompressed_avi_is_read_the_right_way_up(tmp_path, bottom_up):
    def chunk(name, *parts):
        return name + struct.pack('<I', sum(map(len, parts))) + b''.join(parts)

    picture = np.arange(48, dtype=np.uint8).reshape(8, 6) * 5
    stored = np.pad(np.repeat(picture[:: -1 if bottom_up else 1], 3, axis=1), ((0, 0), (0, 2))).tobytes()
    stream = chunk(b'strh', b'vidsDIB ', struct.pack('<12I', 0, 0, 0, 1, 10, 0, 3, 160, 0, 0, 0, 0))
    bitmap = chunk(b'strf', struct.pack('<IiiHH6I', 40, 6, 8 if bottom_up else -8, 1, 24, 0, 160, 0, 0, 0, 0))
    main_header = chunk(b'avih', struct.pack('<14I', 100_000, 0, 0, 0, 3, 0, 1, 160, 6, 8, 0, 0, 0, 0))
    headers = chunk(b'LIST', b'hdrl', main_header, chunk(b'LIST', b'strl', stream, bitmap))
    (tmp_path / 'raw.avi').write_bytes(
        chunk(b'RIFF', b'AVI ', headers, chunk(b'LIST', b'movi', chunk(b'00db', stored) * 3))
    )
    np.testing.assert_array_equal(list(Video(tmp_path / 'raw.avi')), [picture] * 3)


def signals():
    rng, time = np.random.default_rng(0), np.arange(300)
    return np.column_stack([np.sin(time / 10) + rng.normal(0, 0.02, 300), 1e6 + rng.normal(0, 1e3, 300)])


def test_a_spike_in_a_table_is_found_whatever_the_units_and_names_stay_text(tmp_path):
    values = signals()
    values[200, 0] += 0.8
    values[50:60, 1] = np.nan
    lines = [f'{row / 10},{a},{b}' for row, (a, b) in enumerate(values)]
    (tmp_path / 'in.csv').write_text('\n'.join(['time,=cmd() $\\x$,压力', *lines]), encoding='utf-8')
    results = track(tmp_path / 'in.csv', tmp_path / 'out')
    assert [(row['row'], row['label'], row['column']) for row in results['found']] == [('200', '20.0', "'=cmd() $\\x$")]
    assert len(results['losses']) == 299


def test_flags_settle_how_a_table_is_read_and_the_summary_names_what_was_left_out(tmp_path):
    (tmp_path / 'in.csv').write_text('Pump 3\nrun\t450\nc\t1.020\nb\t1.005\na\t980\n')
    flags = '--delimiter', 'tab', '--heading', '2', '--decimal', ',', '--order', 'newest-first'
    results = track(tmp_path / 'in.csv', tmp_path / 'out', *flags, '--robot', 'husky')
    assert ([row['label'] for row in results['losses']], results['label_column']) == (['b', 'c'], 'run')
    assert 15 < results['prediction_errors']['450'] < 40
    idle, left_out = results['warnings']
    assert idle == '--robot has no effect on a table.' and "1 ('Pump 3')" in left_out


def test_a_tables_predictions_are_causal_and_beat_repeating_the_last_row():
    values = signals()
    predicted = np.array([row for row, _ in predictions(values)])
    changed = np.array([row for row, _ in predictions(np.vstack([values[:100], -values[100:]]))])
    np.testing.assert_array_equal(predicted[:101], changed[:101])
    errors = np.nanstd(predicted - values, axis=0) / np.diff(values, axis=0).std(axis=0)
    assert errors.prod() < 0.9


@pytest.mark.parametrize('text', ['a\n1\n', 'a,b\n1,\n1,\n1,2\n'])
def test_tiny_and_constant_tables_are_tracked(tmp_path, text):
    (tmp_path / 'in.csv').write_text(text)
    assert track(tmp_path / 'in.csv', tmp_path / 'out')['found'] == []


@pytest.mark.parametrize(
    ('name', 'code', 'words'),
    [('a.xlsx', 1, 'save it as'), ('a.mp4', 1, 'damaged'), ('a.csv', 1, 'no rows'), ('losses.csv', 2, 'overwrite')],
)
def test_unusable_files_are_one_sentence(tmp_path, capsys, name, code, words):
    (tmp_path / name).write_text('nonsense')
    assert main(['track', str(tmp_path / name), '--out', str(tmp_path)]) == code
    assert words in capsys.readouterr().err
    assert [path.read_text() for path in tmp_path.iterdir()] == ['nonsense']
