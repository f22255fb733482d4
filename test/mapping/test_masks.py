"""The masks, as Nav2's filters read them."""

import math

import numpy as np
import pytest

from d4l_ros.mapping.advice import Adviser
from d4l_ros.mapping.layers import Window
from d4l_ros.mapping.masks import Cells, cost_mask, speed_mask
from d4l_ros.parameters import MapParameters
from d4l_ros.sensing.pose import Pose

DEFAULTS = MapParameters()
WINDOW = Window(np.zeros(2, int), np.array([100, 100]), 0.2)
FAR_AWAY = Pose(-50, -50)


def ground(probability, confidence=1.0, traction=np.nan, seen=True):
    return Cells(*(np.atleast_2d(layer) for layer in np.broadcast_arrays(probability, confidence, traction, seen)))


def round_patch(resolution=0.2):
    """Ice within 2 m of (10, 10)."""
    centres = np.arange(resolution / 2, 20, resolution) - 10
    return ground(1.0 * (np.hypot(centres, centres[:, None]) < 2))


def at(mask, point, resolution=0.2):
    return mask[int(point[1] // resolution), int(point[0] // resolution)]


@pytest.mark.parametrize('parameters', [DEFAULTS, MapParameters(slip_cost=0)])
def test_only_ground_near_known_slip_costs_more_than_unseen_ground(parameters):
    for traction in (np.nan, 0.1, 0.7, 1):
        assert (cost_mask(ground(np.linspace(0, 0.5, 51), 0.9, traction), parameters) == -1).all()
        assert (cost_mask(ground(np.linspace(0, 1, 51), 0.4, traction), parameters) == -1).all()


def test_no_cost_is_so_low_that_it_frees_a_cell_that_nav2_does_not_know():
    for traction in np.linspace(0, 1, 21):
        mask = cost_mask(round_patch()._replace(traction=np.full((100, 100), traction)), DEFAULTS)
        assert 40 < 2.54 * mask[mask >= 0].min() <= 2.54 * mask.max() < 253


def test_the_cost_keeps_the_wheels_off_the_edge_and_then_ends():
    mask = cost_mask(round_patch(), DEFAULTS)
    assert [at(mask, (12 + gap, 10.1)) for gap in (-1, 0.3, 0.7, 0.9)] == [90, 90, 30, -1]


def test_limits_follow_traction_and_the_cost_covers_the_time_that_they_take():
    limits = []
    for traction in (0.2, 0.45, 0.6, 0.7, 0.8, 1.0):
        cells = ground([1.0], traction=traction)
        limits.append(100 - speed_mask(cells, DEFAULTS, FAR_AWAY).item())
        navfn_cost = 50 + 0.8 * 2.54 * cost_mask(cells, DEFAULTS).item()
        assert navfn_cost / 50 >= 100 / limits[-1]
    assert limits == [30, 30, 50, 70, 79, 79]
    firm = [speed_mask(ground([0.0], traction=traction), DEFAULTS, FAR_AWAY).item() for traction in (0.8, 0.9, np.nan)]
    assert firm == [10, 0, 0]


@pytest.mark.parametrize('resolution', [0.05, 0.2, 0.3])
@pytest.mark.parametrize('stale', [0, 2, 8])
def test_an_a200_has_braked_when_its_front_wheels_reach_the_ice(resolution, stale):
    """From any side, and by a mask that was made `stale` metres earlier."""
    one_update, braking, to_the_axle = 0.2, 0.9, 0.26  # m at 1 m/s
    parameters, cells = MapParameters(resolution=resolution), round_patch(resolution)
    for yaw in np.arange(0, math.tau, 0.7):
        edge = Pose(10, 10, yaw).then(Pose(-2))
        must_brake = one_update + braking + to_the_axle - resolution
        mask = speed_mask(cells, parameters, edge.then(Pose(-must_brake - stale)))
        assert all(at(mask, edge.then(Pose(-gap)), resolution) == 70 for gap in np.linspace(0, must_brake, 9))


def test_a_robot_that_passes_ice_or_leaves_it_is_not_slowed():
    def limits(start):
        poses = [start.then(Pose(along)) for along in np.arange(0, 6, 0.1)]
        masks = [speed_mask(round_patch(), DEFAULTS, pose) for pose in poses[::20]]
        return {at(masks[number // 20], pose) for number, pose in enumerate(poses)}

    assert limits(Pose(7, 12.8)) == limits(Pose(12.6, 10)) == {0}
    assert limits(Pose(7, 12.2)) == {0, 70}  # its wheels would touch


def test_a_blind_robot_is_slowed_wherever_it_has_not_seen_firm_ground():
    cells, parameters = ground([0, 0, 1], seen=[True, False, True]), MapParameters(speed_margin=0)
    assert speed_mask(cells, parameters, Pose()).tolist() == [[0, 0, 70]]
    assert speed_mask(cells, parameters, Pose(), blind=True).tolist() == [[0, 100 - DEFAULTS.unfamiliar_speed, 70]]


def test_advice_stands_ahead_on_unknown_ground_until_it_is_passed():
    adviser, unknown = Adviser(), ground(np.full((100, 100), 0.5), 0.0)

    def spot(cells, robot):
        places = np.argwhere(adviser.advise(cells, WINDOW, robot) > 0)[:, ::-1]
        return (0.2 * (places.mean(axis=0) + 0.5)).tolist() if len(places) else None

    assert spot(unknown, Pose(5, 5)) == spot(unknown, Pose(6, 5.6, 0.4)) == pytest.approx([6.8, 5], abs=0.1)
    assert spot(unknown, Pose(7, 6)) == pytest.approx([8.8, 6], abs=0.1)
    assert spot(round_patch(), Pose(7, 6)) is None
    assert spot(unknown._replace(seen=~unknown.seen), Pose(7, 6)) is None


def test_unknown_ground_slows_a_robot_fully_unless_it_is_a_mere_line():
    def slowing(width, probability):
        unknown = np.tile(np.arange(100) // width == 50 // width, (100, 1))
        return speed_mask(ground(probability * unknown, 1.0 * ~unknown), DEFAULTS, FAR_AWAY).max()

    assert [slowing(5, 0.3), slowing(1, 0.3), slowing(1, 0.8)] == [50, 10, 70]


@pytest.mark.parametrize(('width', 'advised'), [(1.0, False), (4.0, True)])
def test_an_unknown_border_between_known_grounds_gets_no_advice(width, advised):
    across = np.tile(np.arange(0.1, 20, 0.2) - 11.9, (100, 1))
    cells = ground(0.0, 1.0 * (np.abs(across) > width / 2))
    assert (Adviser().advise(cells, WINDOW, Pose(10.1, 10)) > 0).any() == advised
