"""Black ice: what one robot felt must reach its own map, its next run and its teammates, and nothing else may."""

import math
from dataclasses import replace

import numpy as np
import pytest
from black_ice import CENTRE, Field, cell, clearance, field

from d4l_ros.errors import InputError
from d4l_ros.sensing.pose import Pose
from d4l_ros.sim.gps import Gps
from d4l_ros.sim.routes import in_turn, silent, steady
from d4l_ros.sim.world import World
from d4l_ros.values import Odometry
from d4l_ros.values.positions import Fix, Localisation

START = (4, 0, 0)  # 2 m before the ice


def creep(seconds=7):
    """Far enough for a heading."""
    return in_turn((1, steady(0, 0)), (seconds, steady(0.7, 0)))


def share_slippery(member, points):
    return np.mean(member.read('felt', points) == 100)


@pytest.mark.parametrize('slip', ['ice', 'mud'])
def test_one_crossing_puts_the_labels_on_the_exported_map(slip):
    team = Field(['a'], world=field(slip), gps=None)
    robot = team.start('a', (2, 0, 0))
    robot.core.teach = lambda *_, **__: None  # so the camera cannot help
    team.run(22)
    grid = robot.core.export_run().slip
    under = [[cell(grid, label.x, label.y) >= 50 for label in robot.labels if label.slip == each] for each in (0, 1)]
    assert min(map(len, under)) >= 8
    assert np.mean(under[1]) >= 0.9
    assert np.mean(under[0]) <= 0.15
    maps, slip = robot.core.maps(), next(label for label in robot.labels if label.slip)
    assert [cell(each, slip.x, slip.y) for each in (maps.slip, maps.felt, maps.cost, maps.speed)] == [100, 100, 90, 70]
    assert 'odometry_alone' in robot.findings()
    assert not any(name.startswith('map.') for name in robot.core.snapshot())


def test_a_teammate_two_hops_away_avoids_the_place_also_after_a_restart():
    team = Field(['a', 'b', 'c'], chain=True)
    first, relay = team.start('a', START), team.start('b', (0, 40, 0), silent)
    relay.fault = lambda reading: None  # it needs no position to pass the word on
    other = team.start('c', (8, -11, math.pi / 2), creep())
    team.run(15)
    slips = first.slips()
    assert team.run(5, until=lambda: np.mean(other.read('cost', slips) == 90) >= 0.9) < 5
    assert not other.labels
    assert clearance(np.linspace(other.robot.pose[:2], (CENTRE[0], 4)), slips) < 0.5
    assert clearance(other.route_to((CENTRE[0], 4)), slips) > 1

    snapshots = {name: team.members[name].core.snapshot() for name in 'ac'}
    del team.members['b']
    first = team.start('a', (14, 5, 3), creep(), snapshots['a'])
    other = team.start('c', (8, -11, math.pi / 2), creep(), snapshots['c'])
    team.run(1)
    assert 'position_no_heading' in other.findings()
    team.run(8)
    assert min(share_slippery(first, slips), share_slippery(other, slips)) >= 0.9
    assert clearance(other.route_to((CENTRE[0], 4)), slips) > 1


def test_undo_covers_places():
    team = Field(['a', 'b'])
    first, other = team.start('a', START), team.start('b', (8, -9, math.pi / 2), creep())
    team.run(14)
    slips = first.slips()
    assert share_slippery(other, slips) > 0.5
    first.robot.route = silent
    team.run(1)
    first.core.undo(60)
    team.run(4)
    assert share_slippery(first, slips) == share_slippery(other, slips) == 0
    assert first.core.export_site().felt.cells.max() < 100


def test_ground_that_grips_again_is_firm_and_its_report_is_withdrawn():
    team = Field(['a'], gps=Gps(noise=0.05))
    gravel, ice = (World([ground], lambda x, y: np.zeros(x.shape, int)) for ground in field('ice').grounds)
    robot = team.start('a', route=in_turn((1, steady(0, 0)), (99, steady(0.5, 0.6))))  # a lap in about 11 s
    for robot.robot.world, seconds in ((gravel, 6), (ice, 3), (gravel, 5)):
        team.run(seconds)
    slips = robot.slips()
    assert share_slippery(robot, slips) >= 0.9
    assert robot.core.export_site().reports
    team.run(12)
    assert (robot.read('slip', slips) == 0).all()
    assert not robot.core.export_site().reports


def frozen():
    first = []

    def fault(fix):
        first.append(fix)
        return replace(fix, latitude=first[0].latitude, longitude=first[0].longitude)

    return fault


FAULTS = {
    'position_missing': lambda: lambda fix: None,
    'position_poor': lambda: lambda fix: replace(fix, latitude=math.nan),
    'position_jumps': lambda: lambda fix: replace(fix, latitude=fix.latitude + 2e-4),
    'position_frozen': frozen,
}


@pytest.mark.filterwarnings('error::RuntimeWarning')
@pytest.mark.parametrize('finding', FAULTS)
def test_a_faulty_position_is_reported_and_the_slips_meanwhile_are_kept_where_they_were(finding):
    team, fault = Field(['a']), FAULTS[finding]()
    robot = team.start('a')
    team.run(9)
    assert not any(name.startswith('position') for name in robot.findings())
    robot.fault = lambda reading: fault(reading) if isinstance(reading, Fix) else reading
    team.run(11)
    assert finding in robot.findings()
    assert share_slippery(robot, robot.slips()) >= 0.9
    robot.fault = lambda reading: reading
    team.run(2)
    assert robot.core.map.locator.fault is None
    felt = robot.core.export_site().felt
    assert np.mean([cell(felt, *point) == 100 for point in team.on_earth(robot.slips())]) >= 0.9
    assert max(felt.cells.shape) * felt.resolution < 20


def test_a_localisation_keeps_the_map_through_an_odometry_reset_and_a_damaged_map_changes_nothing():
    team = Field(['a'], gps=None)
    robot = team.start('a', START)

    def localised(reading):
        if isinstance(reading, Odometry):
            pose = Pose(100, -20, 2).then(Pose(*robot.robot.pose))
            robot.core.receive(Localisation(reading.stamp_ns, reading.received_ns, 'map', *pose, 0.1))
        return reading

    robot.fault = localised
    team.run(14)
    robot.robot.chassis.odometry = type(robot.robot.pose)(-30, 5, 1)
    team.run(1)
    slips = robot.slips()
    assert share_slippery(robot, slips) == 1
    snapshot = robot.core.snapshot()
    with pytest.raises(InputError, match='map is damaged'):
        robot.core.restore({**snapshot, 'map.0.data': snapshot['map.0.data'] // 2})
    assert share_slippery(robot, slips) == 1
