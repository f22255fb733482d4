import csv
import dataclasses
from collections import defaultdict

import cv2
import numpy as np
import pytest
from rosbags.highlevel import AnyReader
from rosbags.rosbag2 import Writer

from d4l_ros.bags.writer import write_bag
from d4l_ros.files.checkpoint import save_model
from d4l_ros.learning.model import Model
from d4l_ros.parameters import ModelParameters
from d4l_ros.values import SECOND, Calibration, Image, Transform


@pytest.fixture
def model(tmp_path):
    """Of another shape than the default, with weights that tell patches apart."""
    blank = Model.untrained(ModelParameters(atoms=8, features='codes'))
    weights = np.random.default_rng(0).normal(size=blank.regressor.shape).astype(np.float32)
    save_model(dataclasses.replace(blank, regressor=weights), tmp_path / 'model.npz')
    return tmp_path / 'model.npz'


@pytest.fixture
def camera(drives):
    """Two seconds of a robot's camera and mounts, with no commands, odometry or IMU."""
    readings = drives['a200_0001']
    end_ns = readings[0].received_ns + 2 * SECOND
    return [r for r in readings if isinstance(r, Image | Calibration | Transform) and r.received_ns < end_ns]


@pytest.fixture
def predict(d4l, model, tmp_path):
    def run(name, readings, *options):
        write_bag(tmp_path / name, 'husky', readings)
        code, printed = d4l('predict', model, tmp_path / name, '--out', tmp_path / 'new' / f'{name}.csv', *options)
        assert code == 0, printed
        with (tmp_path / 'new' / f'{name}.csv').open() as file:
            return list(csv.DictReader(file))

    return run


def test_every_image_gets_the_same_patches_each_once(predict, camera):
    rows = predict('plain', camera)
    assert list(rows[0])[:5] == ['stamp_ns', 'u', 'v', 'probability', 'confidence']
    grids = defaultdict(list)
    for row in rows:
        grids[int(row['stamp_ns'])].append((row['u'], row['v']))
    assert list(grids) == [reading.stamp_ns for reading in camera if isinstance(reading, Image)]
    first, *others = grids.values()
    assert len(set(first)) == len(first) > 50
    assert all(grid == first for grid in others)
    assert len({row['probability'] for row in rows}) > len(rows) / 2
    assert 3 < max(np.hypot(float(row['x']), float(row['y'])) for row in rows) <= 4


def test_images_logged_before_the_calibration_and_the_mounts_are_predicted_too(predict, camera):
    images = [reading for reading in camera if isinstance(reading, Image)]
    late_ns = images[-1].received_ns + 1
    late = [dataclasses.replace(r, received_ns=late_ns, stamp_ns=late_ns) for r in camera if not isinstance(r, Image)]
    starting_up = dataclasses.replace(next(r for r in camera if isinstance(r, Calibration)), fx=0.0, fy=0.0)
    assert predict('late', [starting_up, *images, *late]) == predict('plain', camera)


def test_parameters_stand_in_for_the_calibration_and_the_mount(predict, camera, tmp_path):
    (tmp_path / 'camera.yaml').write_text('camera: {field_of_view: 70, mount: [0.4, 0, 0.8, 0, 27, 0]}')
    bare = predict('bare', [r for r in camera if isinstance(r, Image)], '--config', tmp_path / 'camera.yaml')
    ours, theirs = (
        [float(rows[-1][name]) for name in ('probability', 'x')] for rows in (bare, predict('plain', camera))
    )
    assert ours == pytest.approx(theirs, abs=0.02)  # the stand-in knows nothing of the lens's distortion


@pytest.mark.parametrize(
    ('missing', 'cause'), [(Image, 'no camera'), (Calibration, 'camera.field_of_view'), (Transform, 'camera.mount')]
)
def test_an_unusable_bag_gets_one_sentence_and_leaves_earlier_output(d4l, model, camera, tmp_path, missing, cause):
    write_bag(tmp_path / 'bag', 'husky', [reading for reading in camera if not isinstance(reading, missing)])
    (tmp_path / 'out.csv').write_text('earlier')
    code, printed = d4l('predict', model, tmp_path / 'bag', '--out', tmp_path / 'out.csv')
    assert (code, printed.count('\n')) == (1, 1)
    assert cause in printed
    assert (tmp_path / 'out.csv').read_text() == 'earlier'
    assert {path.name for path in tmp_path.iterdir()} == {'bag', 'model.npz', 'out.csv'}


def test_a_damaged_model_gets_one_sentence(d4l, model, bags, tmp_path):
    model.write_bytes(model.read_bytes()[:1000])
    code, printed = d4l('predict', model, bags[0], '--out', tmp_path / 'out.csv')
    assert (code, printed.count('\n')) == (1, 1)
    assert f'{model} is damaged' in printed
    assert not (tmp_path / 'out.csv').exists()


def test_an_input_is_not_taken_for_the_output(d4l, model, bags):
    for victim in (model, next(bags[0].glob('*.mcap'))):
        before = victim.read_bytes()
        assert d4l('predict', model, bags[0], '--out', victim)[0] == 2
        assert victim.read_bytes() == before


def test_a_bag_of_several_robots_needs_a_choice(d4l, model, camera, tmp_path):
    write_bag(tmp_path / 'one', 'one', camera)
    write_bag(tmp_path / 'two', 'two', camera[:-2])
    with AnyReader([tmp_path / 'one', tmp_path / 'two']) as reader, Writer(tmp_path / 'both', version=8) as writer:
        topics = {
            c.topic: writer.add_connection(c.topic, c.msgtype, typestore=reader.typestore) for c in reader.connections
        }
        for connection, time_ns, message in reader.messages():
            writer.write(topics[connection.topic], time_ns, message)
    command = 'predict', model, tmp_path / 'both', '--out', tmp_path / 'out.csv'
    assert d4l(*command) == (1, 'd4l: The bag holds one, two; choose one of these robots with --robot.\n')
    assert 'Predicted 5 images of /two/' in d4l(*command, '--robot', 'two')[1]


def test_a_folder_of_pictures_gives_what_their_bag_gives(d4l, model, predict, camera, tmp_path):
    options = '--set', 'camera.field_of_view=70', '--set', 'camera.mount=0.4,0,0.8,0,27,0'
    images = [reading for reading in camera if isinstance(reading, Image)]
    (tmp_path / 'pictures').mkdir()
    for image in images:  # encoded as the bag's are
        cv2.imwrite(
            f'{tmp_path}/pictures/{image.stamp_ns}.JPG', image.pixels[..., ::-1], [cv2.IMWRITE_JPEG_QUALITY, 90]
        )
    code, printed = d4l('predict', model, tmp_path / 'pictures', '--out', tmp_path / 'out.csv', *options)
    assert (code, 'Warning' in printed) == (0, False)
    with (tmp_path / 'out.csv').open() as file:
        rows = list(csv.DictReader(file))
    assert all(row.pop('file') == f'{row["stamp_ns"]}.JPG' for row in rows)
    assert rows == predict('bag', images, *options)


def test_pictures_of_any_kind_need_no_parameters_and_a_damaged_one_is_named(d4l, model, camera, tmp_path):
    pixels, folder = next(reading.pixels for reading in camera if isinstance(reading, Image)), tmp_path / 'pictures'
    folder.mkdir()
    (folder / 'broken.jpg').write_text('no picture')
    code, printed = d4l('predict', model, folder, '--out', tmp_path / 'out.csv')
    assert (code, printed.count('\n'), 'broken.jpg' in printed) == (1, 1, True)
    good = {'a, "b".png': pixels, 'deep.png': pixels[..., 0].astype(np.uint16) * 257, 'tall.jpg': np.rot90(pixels)}
    for name, each in good.items():
        cv2.imwrite(str(folder / name), each)
    code, printed = d4l('predict', model, folder, '--out', tmp_path / 'out.csv')
    assert (code, 'Skipped 1 of the pictures' in printed, 'camera.mount' in printed) == (0, True, True)
    with (tmp_path / 'out.csv').open() as file:
        rows = list(csv.DictReader(file))
    assert {(row['file'], row['x']) for row in rows} == {(name, '') for name in good}
    assert min(float(row['v']) for row in rows) < 24
