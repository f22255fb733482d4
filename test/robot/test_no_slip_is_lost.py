"""The team's promise on whole simulated robots, with cameras, GPS and radio."""

import json
import math
from pathlib import Path

import black_ice
import numpy as np
import pytest
from black_ice import Field, field

from d4l_ros.files.checkpoint import CHECKPOINT
from d4l_ros.files.map_files import save_map
from d4l_ros.parameters import Parameters
from d4l_ros.robot.robot import Robot
from d4l_ros.sim.camera import Camera
from d4l_ros.sim.gps import Gps
from d4l_ros.sim.grounds import Ground, sample_grounds
from d4l_ros.sim.routes import in_turn, silent, steady
from d4l_ros.sim.world import World, bands
from d4l_ros.values import SECOND

GRAVEL, ICE = (World([ground], lambda x, y: np.zeros(x.shape, int)) for ground in field('ice').grounds)


def creep():
    return in_turn((1, steady(0, 0)), (7, steady(0.7, 0)))


def firm(member, points):
    cells = member.read('slip', points)
    return np.mean((cells >= 0) & (cells < 50))


def felt(member, points):
    return np.mean(member.read('felt', points) == 100)


def test_a_robot_that_is_alone_on_frost_believes_its_wheels_and_keeps_its_reports():
    gravel, _, sand, *_ = sample_grounds()
    kinds = bands([0, 1], width=4.0, seed=1)
    grounds = [gravel, sand, gravel.slipping_as('ice'), sand.slipping_as('ice')]
    team = Field(list('abc'), world=World(grounds, lambda x, y: kinds(x, y) + 2 * (y > 10).astype(np.uint8)))
    a, _, c = team.start('a'), team.start('b', (0, -10, 0)), team.start('c', (17, 20, 0))
    assert team.run(60, until=lambda: a.core.distrusts == ['c']) < 60
    reported = len(c.core.export_site().reports)  # later ones may still be on their way
    team.run(5)
    x, y, _ = c.robot.pose
    skids = c.slips()[np.linalg.norm(c.slips() - (x, y), axis=1) < 8]
    assert (felt(c, skids), firm(c, [(x + ahead, y) for ahead in np.arange(1.5, 4, 0.25)])) == (1, 0)
    assert len(c.core.export_site().reports) >= len(a.core.export_site().reports) >= reported > 3


def test_an_export_does_not_keep_ground_firm_whose_kind_has_since_turned_slippery():
    team = Field(['a'], world=GRAVEL, settings={'learning.steps_per_second': 10})
    robot = team.start('a')

    def only_seen_as_firm():
        exports = robot.core.export_run(), robot.core.export_site()
        return [np.sum((each.slip.cells >= 0) & (each.slip.cells < 50) & (each.felt.cells < 0)) for each in exports]

    team.run(15)
    assert min(only_seen_as_firm()) > 100
    robot.robot.world = ICE
    team.run(10)
    assert only_seen_as_firm() == [0, 0]
    robot = team.start('a', route=silent, snapshot=robot.core.snapshot())
    team.run(2)
    assert only_seen_as_firm() == [0, 0]


@pytest.mark.parametrize(('radius', 'proves_firm'), [(2.0, 1), (3.1, 0)])
def test_grip_with_the_inner_wheels_on_a_frozen_pond_proves_nothing(radius, proves_firm):
    gravel, _, _, snow, _ = sample_grounds()
    team = Field(['a'], world=World([gravel, snow], lambda x, y: np.hypot(x, y - 3.1) < radius), gps=None)
    robot = team.start('a', (-2.4, 0, 0), in_turn((1, steady(0, 0)), (4, steady(0.6, 0)), (20, steady(0.6, 0.2))))
    team.run(17)
    grips = [label.proves_firm for label in robot.labels if not label.slip]
    assert len(grips) > 10
    assert np.mean(grips) == pytest.approx(proves_firm, abs=0.1)


def test_a_bog_in_which_a_robot_sticks_is_on_every_map(monkeypatch):
    monkeypatch.setattr(black_ice, 'CAMERA', Camera(212, 120, rate=5))
    gravel = sample_grounds()[0]
    grounds = [
        gravel,
        Ground('bog', gravel.photo, grip=0.4, headway=0.5),
        Ground('deep', gravel.photo, grip=0, headway=0),
    ]
    world = World(grounds, lambda x, y: ((y > 3) * ((x > 6) * 1 + (x > 6.6))).astype(np.uint8))
    team = Field(['a', 'c'], world=world, settings={'labels.use_camera': True})
    a, c = team.start('a', (-5, 0, 0)), team.start('c', (0, 6, 0))
    team.run(29)
    assert min(felt(c, c.slips()), felt(a, c.slips())) > 0.95
    (sentence,) = (finding.sentence for finding in a.core.findings() if finding.name.endswith('_c'))
    assert 'stuck' in sentence


def test_one_patch_of_black_ice_does_not_blind_a_robot():
    for seed in range(4):
        team = Field(['a'], world=field('ice'), gps=None, seed=seed)
        robot = team.start('a')
        assert team.run(28, until=lambda robot=robot: robot.core.model.guessing) == math.inf
        assert sum(label.slip for label in robot.labels) > 10


def test_an_undo_brings_back_the_slips_that_false_grips_had_cleared():
    team = Field(['a', 'b'], gps=Gps(noise=0.05))
    a = team.start('a', route=in_turn((1, steady(0, 0)), (99, steady(0.5, 0.6))))  # a lap in about 11 s
    b = team.start('b', (0, -11, math.pi / 2), creep())
    for a.robot.world, seconds in ((GRAVEL, 6), (ICE, 3), (GRAVEL, 17)):
        team.run(seconds)
    a.robot.route = silent
    team.run(1)
    assert (felt(a, a.slips()), felt(b, a.slips())) == (0, 0)
    a.core.undo(13)
    team.run(3)
    assert (felt(a, a.slips()), felt(b, a.slips())) == (1, 1)


def test_an_undo_clears_what_the_lesson_painted_also_from_an_older_checkpoint():
    team = Field(['a', 'b'], world=GRAVEL)
    a, b = team.start('a'), team.start('b', (0, 6, 0))
    team.run(8)
    a.robot.world = ICE  # as if it were towed
    team.run(10)
    a.robot.route = b.robot.route = silent
    team.run(1)
    older = a.core.snapshot()

    def slippery():
        return [int((each.core.export_site().slip.cells >= 50).sum()) for each in team.members.values()]

    assert min(slippery()) > 200
    a.core.undo(12)
    team.run(3)
    assert slippery() == [0, 0]
    team.start('a', route=silent, snapshot=older)
    assert slippery()[0] > 200
    team.run(4)
    assert slippery() == [0, 0]


def test_a_tow_during_a_pause_stays_off_the_map():
    team = Field(['a'], world=ICE)
    robot = team.start('a')
    robot.core.paused = True
    team.run(9)
    robot.robot.route = silent
    team.run(1)
    robot.core.paused = False
    team.run(4)
    assert len(robot.slips()) > 10
    assert (felt(robot, robot.slips()), robot.core.export_site().reports) == (0, [])


def test_no_calendar_expires_a_slip_and_a_night_ends_felt_firm_ground():
    team = Field(['a'], world=field('ice'))
    team.start('a', (2, 0, 0))
    team.run(14)
    snapshot, before = team.members['a'].core.snapshot(), team.members['a'].core.export_site().felt.cells
    for days, firm_stays in (0, True), (400, False), (-400, False):
        later = Field(['a'])
        later.now_ns = team.now_ns + (days * 86400 + 10) * SECOND
        robot = later.start('a', route=silent, snapshot=snapshot)
        later.run(1)
        after = robot.core.export_site().felt.cells
        assert ((after == 100).sum(), (after == 0).any()) == ((before == 100).sum(), firm_stays)


def test_an_undo_soon_after_a_version_1_checkpoint_leaves_its_patches():
    robot = Robot('a', Parameters())
    robot.restore(CHECKPOINT.read(Path(__file__).parents[1] / 'fixtures' / 'checkpoint_v1.npz'))
    assert (robot.undo(30), robot.learner.memory.sizes.sum()) == (0, 32)


def test_a_fourth_site_on_the_antimeridian_is_mapped_and_exported(tmp_path):
    snapshot = None
    for origin, seconds in ((-80.5, 43.5), 8), ((-122, 37), 8), ((8.5, 47.4), 8), ((179.999925, -16.8), 15):
        team = Field(['a'], gps=Gps(origin=origin))
        robot = team.start('a', (4, 0, 0), snapshot=snapshot)
        team.run(seconds)
        snapshot = robot.core.snapshot()
    assert len(snapshot['map.frames']) == 4
    save_map(robot.core.export_site(), tmp_path)
    shapes = [feature['geometry'] for feature in json.loads((tmp_path / 'map.geojson').read_text())['features']]
    longitudes = np.concatenate([shape['coordinates'][0] for shape in shapes if shape['type'] == 'Polygon'])[:, 0]
    assert longitudes.min() < 180 < longitudes.max() < longitudes.min() + 1e-3
