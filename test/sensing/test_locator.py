"""Positions as drivers really send them."""

from dataclasses import replace

import numpy as np
import pytest

from d4l_ros.parameters import Parameters
from d4l_ros.robot.robot import Robot
from d4l_ros.sensing.locator import Fault
from d4l_ros.sim.camera import Camera
from d4l_ros.sim.gps import Gps
from d4l_ros.sim.grounds import sample_grounds
from d4l_ros.sim.robot import START_NS, Husky, SimulatedRobot
from d4l_ros.sim.routes import Weave, steady
from d4l_ros.sim.world import World
from d4l_ros.values import SECOND
from d4l_ros.values.positions import Fix, Localisation


def drive(gps, seconds, route=None):
    husky = Husky(camera=Camera(rate=0), gps=gps)
    return list(SimulatedRobot('husky', World.of_bands(sample_grounds()[:1]), route or Weave(), husky).run(seconds))


def locator(readings, change=lambda fix: fix):
    core, changed = Robot('husky', Parameters()), [change(one) if isinstance(one, Fix) else one for one in readings]
    list(core.play(sorted(changed, key=lambda reading: reading.received_ns)))
    return core.map.locator


@pytest.mark.parametrize(('noise', 'error', 'fault'), [(0.1, 1, None), (2, 2, None), (8, None, Fault.POOR)])
def test_fixes_that_state_no_error_get_their_scatter_but_at_least_the_floor(noise, error, fault):
    found = locator(drive(Gps(noise=noise), 25), lambda fix: replace(fix, error=0.0))
    assert found.fault is fault
    assert fault or found.error == pytest.approx(error, rel=0.3)


def test_a_late_fix_is_placed_at_its_stamp():
    readings = drive(Gps(noise=0.05), 12)
    prompt, late = (
        locator(readings),
        locator(readings, lambda fix: replace(fix, received_ns=fix.received_ns + 3 * SECOND)),
    )
    assert np.hypot(*np.subtract(prompt.site_from_local[:2], late.site_from_local[:2])) < 0.1


@pytest.mark.parametrize('age', [2, 3600])
def test_a_latched_pose_places_a_parked_robot_even_if_it_comes_before_the_odometry(age):
    latched = Localisation(START_NS - age * SECOND, START_NS - 1, 'map', 5.0, -3.0, 1.0, 0.2)
    assert locator([latched, *drive(None, 1, steady(0, 0))]).site_from_local == pytest.approx((5, -3, 1), abs=0.02)
