import math
from dataclasses import replace

import numpy as np
import pytest

from d4l_ros.parameters import Parameters, override
from d4l_ros.robot.frontend import Frontend
from d4l_ros.sim.camera import Camera
from d4l_ros.sim.grounds import sample_grounds
from d4l_ros.sim.robot import CAMERA, IMU, START_NS, Gyro, Husky, SimulatedRobot
from d4l_ros.sim.routes import in_turn, steady
from d4l_ros.sim.world import World
from d4l_ros.values import (
    SECOND,
    Calibration,
    Command,
    Effort,
    EmergencyStop,
    Image,
    Imu,
    Odometry,
    Origin,
    Severity,
    Transform,
)

FIRM = next(ground for ground in sample_grounds() if not ground.slippery)
SLIPPERY = sample_grounds()[3].slipping_as('mud')
SMALL = Camera(width=64, height=48, rate=2)
SLALOM = in_turn(*20 * [(4, steady(0.6, 0.4)), (4, steady(0.6, -0.4))])


def drive(seconds, route=SLALOM, ground=FIRM, camera=SMALL, **build):
    return list(SimulatedRobot('husky', World.of_bands([ground]), route, Husky(camera=camera, **build)).run(seconds))


@pytest.fixture(scope='module')
def sound():
    return drive(20)


def watched(readings, *, ever=True, **parameters):
    frontend = Frontend(override(Parameters(), {name.replace('__', '.'): value for name, value in parameters.items()}))
    for reading in readings:
        frontend.receive(reading)
    if ever:
        frontend.finish()
    return frontend


def findings(readings, *, ever=True, **parameters):
    found = watched(readings, ever=ever, **parameters).findings(None if ever else readings[-1].received_ns)
    return {finding.name: finding for finding in found}


def change(kind, when=lambda reading: True, **changes):
    """A fault that changes the fields of some readings or, with no changes, loses them."""

    def fault(readings):
        for reading in readings:
            if not (isinstance(reading, kind) and when(reading)):
                yield reading
            elif changes:
                yield replace(reading, **{k: v(reading) if callable(v) else v for k, v in changes.items()})

    return lambda readings: list(fault(readings))


def between(start, end):
    return lambda reading: start <= (reading.received_ns - START_NS) / SECOND < end


def later(readings, seconds):
    step = seconds * SECOND
    return [replace(r, stamp_ns=r.stamp_ns + step, received_ns=r.received_ns + step) for r in readings]


FAULTS = [
    ('no_image', change(Image)),
    ('no_command', change(Command)),
    ('no_odometry', change(Odometry)),
    ('no_calibration', change(Calibration)),
    ('uncalibrated', change(Calibration, fx=0.0)),
    ('calibration_misfits', change(Calibration, height=36)),
    ('no_frame_id', change(Image | Calibration, frame='')),
    ('no_camera_transform', change(Transform, lambda t: t.child == CAMERA)),
    ('camera_sees_no_ground', change(Transform, lambda t: t.child == CAMERA, rotation=(0, -0.6, 0, 0.8))),
    ('image_stalled', change(Image, between(5, 11))),
    ('image_stalled', change(Image, between(12, 99))),
    ('image_resized', change(Image, between(9, 99), pixels=lambda image: image.pixels[::2, ::2])),
    ('blank_images', change(Image, pixels=np.zeros((48, 64, 3), np.uint8))),
    ('imu_stalled', change(Imu, between(12, 99))),
    ('no_imu_transform', change(Transform, lambda t: t.child == IMU)),
    ('no_imu_frame_id', change(Imu, frame='')),
    ('gyro_reversed', change(Imu, rates=lambda imu: tuple(-rate for rate in imu.rates))),
    ('gyro_sideways', change(Imu, rates=lambda imu: imu.rates[::-1])),
    ('gyro_dead', change(Imu, rates=(0.0, 0.0, 0.0))),
    ('gyro_dead', change(Imu, between(10, 99), rates=(0.1, 0.1, 0.4))),
    ('gyro_dead', change(Imu, rates=lambda imu: (*imu.rates[:2], imu.rates[0]))),
    ('gyro_saturated', change(Imu, rates=lambda imu: tuple(min(max(rate, -0.2), 0.2) for rate in imu.rates))),
    ('imu_spikes', change(Imu, between(5, 5.1), rates=(0.0, math.nan, 0.0))),
    ('odometry_spikes', change(Odometry, between(5, 5.1), yaw_rate=125.0)),
    ('command_spikes', change(Command, between(5, 5.1), yaw_rate=math.inf)),
    ('clock_offset', change(Imu, stamp_ns=lambda imu: imu.stamp_ns - SECOND // 4)),
    ('clock_offset', change(Image, stamp_ns=lambda image: image.stamp_ns + 3600 * SECOND)),
    ('imu_unordered', change(Imu, lambda imu: imu.stamp_ns % SECOND == 0, stamp_ns=lambda imu: imu.stamp_ns - 10**8)),
    ('no_effort', change(Effort)),
    ('effort_uncalibrated', change(Effort, a200=False)),
    ('effort_dead', change(Effort, between(10, 99), left=0.0, right=0.0)),
    ('effort_dead', change(Effort, between(10, 99), left=9.0, right=8.0)),
    ('effort_stalled', change(Effort, between(12, 99))),
    ('time_jump', lambda readings: 2 * readings),
    ('drives_without_commands', change(Command, between(12, 99))),
]


@pytest.mark.parametrize(('name', 'fault'), FAULTS, ids=[name for name, _ in FAULTS])
@pytest.mark.parametrize('ever', [False, True])
def test_each_fault_gives_its_own_finding_with_a_cure_and_no_other(name, fault, ever, sound):
    found = findings(fault(sound), ever=ever)
    assert list(found) == [name]
    assert '; ' in found[name].sentence


@pytest.mark.parametrize(
    'build',
    [
        {},
        {'ground': SLIPPERY},
        {'gyro': Gyro(angles=(90, 0, 0), noise=0.1)},
        {'route': steady(-0.5, 0.4), 'gyro': Gyro(noise=0)},
        {'route': steady(0, 0.6)},
    ],
    ids=['slalom', 'slipping', 'declared on its side', 'reversing in a circle', 'on the spot'],
)
def test_a_sound_robot_has_no_findings(build):
    readings = drive(15, **build)
    assert findings(readings) == findings(readings, ever=False) == {}


def test_a_pause_between_two_bags_is_no_stall(sound):
    assert findings(sound + later(sound, 3600)) == {}


def test_a_live_robot_reports_silence_without_receiving_anything(sound):
    names = {finding.name for finding in watched(sound).findings(sound[-1].received_ns + 10 * SECOND)}
    assert names == {'image_stalled', 'odometry_stalled', 'imu_stalled', 'effort_stalled'}
    assert watched([]).findings(0)[0].severity is Severity.ERROR


def test_a_passing_fault_is_forgotten_live_and_kept_in_a_summary():
    readings = change(Odometry, between(1, 1.1), yaw_rate=125.0)(drive(65))
    assert (list(findings(readings, ever=False)), list(findings(readings))) == ([], ['odometry_spikes'])


@pytest.mark.parametrize(('angles', 'axis'), [((90, 0, 0), 'y'), ((180, 0, 0), '-z'), ((0, 90, 0), '-x')])
@pytest.mark.parametrize(
    'fault', [change(Transform, lambda t: t.child == IMU, rotation=(0, 0, 0, 1)), dict(FAULTS)['no_imu_transform']]
)
def test_the_proposed_axis_cures_a_turned_imu(angles, axis, fault):
    readings = fault(drive(8, gyro=Gyro(angles=angles)))
    (finding,) = findings(readings).values()
    assert f"imu.up_axis to '{axis}'" in finding.sentence
    assert watched(readings).health.gyro.better_axis() == axis
    assert findings(readings, imu__up_axis=axis) == {}


def test_a_robot_whose_turns_nothing_measures_says_so():
    wheels = drive(15, ground=SLIPPERY, gyro=None)
    assert list(findings(wheels, labels__use_camera=False)) == ['odometry_echoes_command', 'no_imu']


def test_wheel_odometry_that_is_called_visual_is_found_out():
    called_visual = change(Odometry, origin=Origin.GROUND)(drive(15, ground=SLIPPERY, gyro=None))
    assert list(findings(called_visual, topics__imu='none')) == ['odometry_echoes_command']
    visual = change(Odometry, yaw_rate=lambda odometry: odometry.yaw_rate / 2)(called_visual)
    assert findings(visual, topics__imu='none') == {}


def test_a_robot_that_only_learns_from_its_team_is_not_told_to_turn():
    readings = change(Command | Imu | Effort)(drive(35, steady(0.6, 0)))
    assert findings(readings, labels__enabled=False) == {}


def test_a_robot_without_labels_says_why():
    straight = drive(38, steady(0.6, 0.05))
    assert list(findings(straight)) == list(findings(straight, ever=False)) == ['too_little_turning']
    assert list(findings(change(EmergencyStop, stopped=True)(straight), ever=False)) == ['emergency_stop']


def test_a_wrong_turning_gain_shows_as_slip_without_end():
    assert list(findings(drive(68, steady(0.6, 0.4)), drive__turning_gain=2)) == ['always_slipping']
