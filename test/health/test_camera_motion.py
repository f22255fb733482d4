"""A camera that is late, moves or carries its own pattern, on the simulator's drives."""

import math
from dataclasses import replace

import numpy as np
import pytest
from contradicted import each, images

from d4l_ros.parameters import Parameters
from d4l_ros.robot.frontend import Frontend
from d4l_ros.sim.camera import Camera
from d4l_ros.sim.grounds import sample_grounds
from d4l_ros.sim.robot import START_NS, Husky, SimulatedRobot
from d4l_ros.sim.routes import Weave, steady
from d4l_ros.sim.world import World
from d4l_ros.values import SECOND, Image, Imu, Severity

CAMERA = Camera(212, 120, rate=3)


def drive(angles=lambda seconds: CAMERA.angles, seconds=14):
    robot, readings = SimulatedRobot('husky', World.of_bands(sample_grounds()[:1]), Weave(), Husky(camera=CAMERA)), []
    for tick in range(1, 10 * seconds):
        robot.camera = replace(CAMERA, angles=angles(tick / 10 - 0.05))
        readings += robot.advance(START_NS + tick * SECOND // 10)
    return readings


@pytest.fixture(scope='module')
def sound():
    return drive()


def watch(readings, *, gyro):
    """The findings, the labels that teach, and the views by the identity of their pixels."""
    frontend, views, contacts = Frontend(Parameters()), {}, []
    for reading in sorted(readings, key=lambda reading: reading.received_ns):
        if gyro or not isinstance(reading, Imu):
            seen, felt = frontend.receive(reading)
            views |= {id(view.image.pixels): view for view in seen}
            contacts += felt
    findings = {one.name: one.sentence for one in frontend.findings() if one.severity > Severity.OK}
    return findings, [one for one in contacts if one.cue and one.teaches], views


@pytest.mark.parametrize(('delay', 'gyro'), [(0.6, True), (2.2, True), (1.2, False), (-0.8, True)])
def test_frames_out_of_step_with_their_stamps_are_named_and_put_right(sound, delay, gyro):
    shift_ns = round(delay * SECOND)
    late = each(
        Image,
        lambda one: replace(one, stamp_ns=one.stamp_ns + shift_ns, received_ns=one.received_ns + max(shift_ns, 0)),
    )
    findings, taught, views = watch(late(sound), gyro=gyro)
    assert list(findings) == ['camera_late']
    assert len(taught) > 5 and not any(one.slip for one in taught)
    last = [one for one in sound if isinstance(one, Image)][-10]
    assert views[id(last.pixels)].stamp_ns == pytest.approx(last.stamp_ns, abs=0.11 * SECOND)


def test_a_robot_that_is_stuck_and_then_comes_free_has_no_late_camera():
    firm = sample_grounds()[0]
    robot = SimulatedRobot('husky', World.of_bands([replace(firm, headway=0)]), steady(0.6, 0), Husky(camera=CAMERA))
    readings = list(robot.run(3))
    robot.world, frontend = World.of_bands([firm]), Frontend(Parameters())
    list(frontend.contacts([*readings, *robot.run(8)]))
    assert frontend.motion.clocks.image_delay_ns == 0


MOVES = {
    'pans': lambda seconds: (0, 27, 20 * math.sin(seconds / 1.5)),
    'pans from the first turn on': lambda seconds: (0, 27, 25 * math.sin(max(seconds - 3, 0) / 2)),
    'nods': lambda seconds: (0, 27 + 12 * math.sin(seconds), 0),
}


@pytest.mark.parametrize('gyro', [True, False])
@pytest.mark.parametrize('how', MOVES)
def test_a_camera_that_moves_is_named_and_teaches_no_slip(how, gyro):
    findings, taught, _ = watch(drive(MOVES[how]), gyro=gyro)
    assert list(findings) == ['camera_moves']
    # Without a gyro, a slow pan against the turn is just what slip looks like, until the camera has swung back.
    assert sum(one.slip for one in taught) <= (30 if 'first turn' in how and not gyro else 2)


@pytest.mark.parametrize('gyro', [True, False])
def test_a_projectors_dots_are_named_and_nothing_is_taught_or_placed(sound, gyro):
    dots = np.kron(np.random.default_rng(0).random((60, 106, 1)) < 0.12, np.full((2, 2, 1), 150, np.uint8))
    dotted = images(lambda pixels: (pixels // 3 + dots).astype(np.uint8))(sound)
    findings, taught, views = watch(dotted, gyro=gyro)
    assert (list(findings), taught) == (['camera_obstructed'], [])
    assert max(view.stamp_ns for view in views.values()) < START_NS + 7 * SECOND
