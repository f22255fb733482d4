import itertools
import math
from pathlib import Path

import numpy as np
import pytest
import yaml

from d4l_ros.report import mosaic
from d4l_ros.report.team_frame import SPACING, TeamFrame
from d4l_ros.report.viewport import LETTER, ORBIT_DISTANCE, Viewport
from d4l_ros.sensing.pose import Pose

CONFIG = yaml.safe_load((Path(__file__).parents[2] / 'config' / 'monitor.rviz').read_text())
MANAGER = CONFIG['Visualization Manager']
TEAMS = [
    (1, 1),
    (3, 0),
    (3, 2),
    (10, 50),
    (10, 20_000),
    (250, 100),
]  # robots, and the metres over which they are strewn


def strewn(n_robots, metres):
    return np.random.default_rng(n_robots).uniform(0, metres, (n_robots, 2)) + np.array([-700, 90])


@pytest.mark.parametrize(('n_robots', 'metres'), TEAMS)
def test_the_camera_of_the_rviz_file_comes_to_see_every_robot(n_robots, metres):
    robots, view, orbit = strewn(n_robots, metres), Viewport(0, 0, 15), MANAGER['Views']['Current']
    for _ in range(60):
        view = view.towards(Viewport.around(robots))
    yaw, pitch = orbit['Yaw'], orbit['Pitch']
    back = np.array([math.cos(yaw) * math.cos(pitch), math.sin(yaw) * math.cos(pitch), math.sin(pitch)])
    right = np.array([-math.sin(yaw), math.cos(yaw), 0])
    rays = np.pad(robots, ((0, 0), (0, 1))) - (view.x, view.y, view.frame_height) - orbit['Distance'] * back
    screen = rays @ np.column_stack([right, np.cross(back, right)]) / (rays @ -back)[:, None] / math.tan(math.pi / 8)
    assert np.abs(screen).max() < 0.85
    assert screen == pytest.approx((robots - view[:2]) / (view.side / 2), abs=0.01)


@pytest.mark.parametrize(('n_robots', 'metres'), TEAMS)
def test_captions_are_in_view_and_clear_of_each_other(n_robots, metres):
    robots = strewn(n_robots, metres)
    view, text = Viewport.around(robots), 'a200_0001 (not heard)'
    places = [place for place in view.place_captions(robots, [text] * n_robots) if place]
    size = np.array([len(text) * LETTER, 0.98]) * view.line
    assert len(places) >= min(n_robots, 10)  # a crowd leaves no room for all
    assert (np.abs(np.array(places) - view[:2]) + size / 2 < view.side / 2).all()
    assert all((np.abs(np.subtract(*pair)) > size).any() for pair in itertools.combinations(places, 2))


def test_the_scale_is_round_and_fits():
    assert [Viewport(0, 0, side).scale_length for side in (15, 49, 50, 260, 30_000)] == [2, 5, 10, 50, 5000]


def test_the_rviz_file_agrees_with_what_is_drawn_for_it():
    assert MANAGER['Views']['Current']['Distance'] == ORBIT_DISTANCE
    assert MANAGER['Global Options']['Background Color'] == '; '.join(map(str, mosaic.UNKNOWN_COLOUR))
    assert {display['Alpha'] for display in MANAGER['Displays'] if 'Alpha' in display} == {mosaic.MAP_ALPHA}
    assert {'Hide Left Dock', 'Hide Right Dock'} < CONFIG['Window Geometry'].keys()


def test_robots_without_a_start_pose_stand_clear_of_all_others():
    names = [f'r{number}' for number in range(10)]
    frame = TeamFrame(names, {'r3': (5, -30, 1), 'r4': (-40, 0, 0), 'not_watched': (900, 0, 0)})
    assert frame.starts['r3'] == (5, -30, 1)
    assert min(one.distance(other) for one, other in itertools.combinations(frame.starts.values(), 2)) >= SPACING
    assert np.ptp([pose[:2] for pose in frame.starts.values()], axis=0).max() < 6 * SPACING


@pytest.mark.parametrize('starts', [{}, {'a': (537_000.25, 4_813_000, 0)}])
def test_far_coordinates_are_brought_near_without_losing_their_differences(starts):
    frame = TeamFrame(['a', 'b'], starts)
    a, b = (frame.from_site('earth', Pose(x, 4_813_000, 1)) for x in (537_000.25, 537_020))
    assert (a, b) == ((0.25, 0, 1), (20, 0, 1))
    assert frame.starts['a'].distance(a) < 1
    assert frame.from_site('another', Pose()) is None
    assert frame.from_site('earth', Pose(math.nan)) is None
