"""The masks, as Nav2's filters read them."""

import numpy as np
import pytest

from d4l_ros.mapping.masks import Cells, masks
from d4l_ros.parameters import MapParameters

NO_INFORMATION = 255


def strip(probability, confidence, seen=True):
    return Cells(*(np.atleast_2d(layer) for layer in np.broadcast_arrays(probability, confidence, seen)))


def kept_out(costmap, mask):
    """KeepoutFilter skips -1; any other cell replaces a lower cost, and an unknown one."""
    cost = np.rint(np.rint(mask) * 2.54)
    return np.where((mask >= 0) & ((cost > costmap) | (costmap == NO_INFORMATION)), cost, costmap)


@pytest.mark.parametrize('parameters', [MapParameters(), MapParameters(slip_cost=0, unfamiliar_cost=0)])
def test_no_ground_turns_an_unknown_cell_free(parameters):
    probability, confidence = np.meshgrid(np.linspace(0, 1, 101), [0.1, 0.9])
    costmap = kept_out(NO_INFORMATION, masks(strip(probability, confidence), parameters)[0])
    assert costmap.min() > 40
    assert (costmap[1, :30] == NO_INFORMATION).all()


@pytest.mark.parametrize('resolution', [0.05, 0.2, 0.3])
def test_an_a200_has_braked_when_its_front_wheels_reach_the_ice(resolution):
    x = np.arange(0, 6, resolution)
    parameters = MapParameters(resolution=resolution)
    _, (slowing,) = masks(strip(1.0 * (x > 4), 1.0), parameters)
    one_update, braking, to_the_axle = 0.2, 0.9, 0.26  # m at 1 m/s
    assert x[x > 4][0] - x[slowing == 100 - parameters.slip_speed][0] >= one_update + braking + to_the_axle


def test_a_blind_robot_is_slowed_wherever_it_has_not_seen_firm_ground():
    cells = strip([0, 0, 1], 1.0, [True, False, True])
    parameters = MapParameters(speed_margin=0)
    assert masks(cells, parameters)[1].tolist() == [[0, 0, 70]]
    cost, slowing = masks(cells, parameters, blind=True)
    assert (cost.tolist(), slowing.tolist()) == ([[-1, -1, 90]], [[0, 50, 70]])
