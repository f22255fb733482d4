import csv

import numpy as np
import pytest
from PIL import Image

from d4l_ros.bags.writer import write_bag
from d4l_ros.offline.export import FIRM, NO_TRACTION, SLIP, UNPROVED
from d4l_ros.sim.scenario import Scenario


@pytest.fixture(scope='module')
def exported(d4l, bags, tmp_path_factory):
    out = tmp_path_factory.mktemp('export') / 'out'
    code, printed = d4l('export', bags[0], '--out', out)
    assert code == 0, printed
    with (out / 'poses.csv').open() as file:
        return out, list(csv.DictReader(file))


def test_masks_are_sparse_and_lie_on_the_ground_that_they_name(exported):
    out, rows = exported
    robot = Scenario(2).robot('a200_0001')
    poses = {reading.stamp_ns: robot.pose_at(reading.stamp_ns) for reading in robot.run(26)}
    truths, marks = [], []
    for row in rows:
        image, mask, traction = (np.array(Image.open(out / row[name])) for name in ('image', 'mask', 'traction'))
        assert image.shape[:2] == mask.shape == traction.shape
        assert 0 < np.mean(mask > 0) < 0.6 and not mask[:20].any()
        assert (traction[mask == 0] == NO_TRACTION).all()
        assert int(row['slip_pixels']) == np.sum(mask == SLIP)
        ground = robot.world.slippery(
            *poses[int(row['stamp_ns'])].place(robot.camera.view.forward, robot.camera.view.left)
        )
        truths.append(ground[mask > 0])
        marks.append(mask[mask > 0])
    truths, marks = np.concatenate(truths), np.concatenate(marks)
    assert len(rows) > 15
    assert np.mean(truths[marks == SLIP]) > 0.85
    assert np.mean(truths[np.isin(marks, (FIRM, UNPROVED))]) < 0.05


def test_a_drive_without_labels_leaves_the_earlier_export_and_another_moves_it_aside(d4l, exported, drives, tmp_path):
    out, rows = exported
    readings = drives['a200_0002']
    write_bag(tmp_path / 'brief', 'other', readings[:100])
    write_bag(tmp_path / 'longer', 'other', readings[: len(readings) // 3])
    code, printed = d4l('export', tmp_path / 'brief', '--out', out)
    assert (code, printed.count('\n'), (out / rows[0]['mask']).exists()) == (1, 1, True)
    assert d4l('export', tmp_path / 'longer', '--out', out)[0] == 0
    assert not (out / rows[0]['mask']).exists()
    assert all((out / 'earlier.1' / row['image']).exists() for row in rows)
