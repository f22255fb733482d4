import math

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from d4l_ros.sensing.frames import Frames
from d4l_ros.values import Transform


def link(parent, child, x=1.0, rotation=(0, 0, 0, 1)):
    return Transform(0, 0, parent, child, (x, 0, 0), rotation)


def tree(*links):
    frames = Frames()
    for one in links:
        frames.add(one)
    return frames


IGNORED = [
    (link('mast', 'mast'), 'joins the frame to itself'),
    (link('/mast', 'mast'), 'joins the frame to itself'),
    (link('', 'mast'), 'has an empty frame id'),
    (link('base', 'mast', math.nan), 'holds a NaN'),
    (link('base', 'mast', 5, (0, 0, math.nan, 1)), 'holds a NaN'),
    (link('base', 'mast', 5, (0, 0, 0, 0)), 'has a quaternion of length 0'),
    (link('base', 'mast', 5, (0, 0, 0.2, 1)), 'has a quaternion of length 1.02'),
]


@pytest.mark.parametrize(('bad', 'why'), IGNORED)
def test_what_tf2_ignores_changes_nothing_and_is_named_where_it_leaves_a_gap(bad, why):
    sound = link('base', 'mast'), link('mast', 'camera')
    for links in ((bad, *sound), (*sound, bad)):
        assert tree(*links).pose('camera', 'base')[0, 3] == 2
    frames = tree(link('base', 'imu'), bad, sound[1])
    assert frames.pose('camera', 'base') is None
    assert f'the transform to mast, which {why}' in frames.gap('camera', 'base')


def test_a_leading_slash_and_a_rounded_quaternion_are_accepted():
    pose = tree(link('/base', '/mast', 1, (0, 0, 0.707, 0.707)), link('mast', 'camera')).pose('/camera', 'base')
    assert pose[:3, 3] == pytest.approx((1, 1, 0))


def test_the_latest_parent_counts():
    frames = tree(link('base', 'mast', 5), link('base', 'camera'), link('mast', 'camera'))
    assert frames.pose('camera', 'base')[0, 3] == 6


def test_any_two_frames_of_a_tree_agree_with_their_poses_in_its_root():
    rng, poses, frames = np.random.default_rng(0), [np.eye(4)], Frames()
    for child in range(1, 12):
        parent, step, quaternion = rng.integers(child), np.eye(4), rng.normal(size=4)
        quaternion /= np.linalg.norm(quaternion)
        step[:3, :3], step[0, 3] = Rotation.from_quat(quaternion).as_matrix(), rng.normal()
        poses.append(poses[parent] @ step)
        frames.add(link(f'f{parent}', f'f{child}', step[0, 3], tuple(quaternion)))
    for a, b in rng.integers(12, size=(30, 2)):
        assert poses[b] @ frames.pose(f'f{a}', f'f{b}') == pytest.approx(poses[a])


@pytest.mark.parametrize(
    ('links', 'where'),
    [
        ([], 'nothing has arrived'),
        ([link('base', 'imu')], 'has no frame camera'),
        ([link('base', 'husky/camera')], 'no frame camera, though it has husky/camera'),
        ([link('chassis', 'camera')], 'has no frame base'),
        ([link('base', 'mast'), link('pan', 'tilt'), link('tilt', 'camera')], 'pan has no parent'),
        ([link('base', 'imu'), link('a', 'camera'), link('b', 'a'), link('a', 'b')], 'a loop at a'),
    ],
)
def test_a_broken_chain_is_named_where_it_breaks(links, where):
    frames = tree(*links)
    assert frames.pose('camera', 'base') is None
    assert where in frames.gap('camera', 'base')
