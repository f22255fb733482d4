import csv
import math
from collections import defaultdict

import cv2
import numpy as np
import pytest
from rosbags.highlevel import AnyReader

from d4l_ros.messages.outputs import GRID_TOPICS

FIRST = 'a200_0001'


@pytest.fixture(scope='module')
def run(replayed, bags):
    return replayed(*bags, '--mcap', '--end', 10)


@pytest.fixture(scope='module')
def messages(run):
    """By topic."""
    found = defaultdict(list)
    with AnyReader([run.out / 'outputs.ros2']) as reader:
        for connection, _, raw in reader.messages():
            found[connection.topic].append(reader.deserialize(raw, connection.msgtype))
    return found


def test_every_frame_hangs_from_the_team_s_by_one_parent(run, messages):
    links = {
        (each.child_frame_id, each.header.frame_id)
        for message in (*messages['/tf'], *messages['/tf_static'])
        for each in message.transforms
    }
    parents = dict(links)
    assert len(parents) == len(links)
    for name in run.summary['robots']:
        for topic in ('slip/overlay/compressed', *GRID_TOPICS.values()):
            frame = messages[f'/{name}/{topic}'][-1].header.frame_id
            assert frame.startswith(f'{name}/')
            while frame != 'team':
                frame = parents[frame]


def test_labels_lie_on_the_route_and_on_felt_cells_and_the_overlay_is_a_picture(run, messages):
    (grip,) = (marker for marker in messages[f'/{FIRST}/debug/labels'][-1].markers if marker.ns == 'grip')
    points = np.array([(point.x, point.y) for point in grip.points])
    with (run.out / FIRST / 'labels.csv').open() as file:
        table = [(float(row['x']), float(row['y'])) for row in csv.DictReader(file) if row['slip'] == '0']
    np.testing.assert_allclose(points, table[: len(points)], atol=1e-3)
    moves = (message.transforms[1] for message in messages['/tf'])
    route = [each.transform.translation for each in moves if each.child_frame_id == f'{FIRST}/base_link']
    assert max(min(math.dist(point, (at.x, at.y)) for at in route) for point in points) < 0.1
    felt = messages[f'/{FIRST}/slip/felt'][-1]
    origin = felt.info.origin.position
    columns, rows = ((points - (origin.x, origin.y)) // felt.info.resolution).astype(int).T
    assert np.mean(felt.data.reshape(felt.info.height, -1)[rows, columns] == 0) > 0.7
    assert cv2.imdecode(messages[f'/{FIRST}/slip/overlay/compressed'][-1].data, cv2.IMREAD_COLOR).shape == (240, 424, 3)
