import json
import re
from dataclasses import replace

import cv2
import pytest
from contradicted import FAULTS, both, each, gyro, images, lens_cap, mount

from d4l_ros.messages.topics import Choice
from d4l_ros.offline.check import Check
from d4l_ros.parameters import Parameters, override
from d4l_ros.robot.frontend import Frontend
from d4l_ros.robot.robot import Robot
from d4l_ros.sim.camera import Camera
from d4l_ros.sim.grounds import sample_grounds
from d4l_ros.sim.robot import Husky, SimulatedRobot
from d4l_ros.sim.routes import in_turn, steady
from d4l_ros.sim.world import World
from d4l_ros.values import SECOND, Image, Imu, Prediction, Severity

FIRM = sample_grounds()[0]
HUSKY = Husky(camera=Camera(212, 120, rate=2))
CURVES = in_turn((6.5, steady(0.6, 0.35)), (30, steady(0.6, -0.35)))
# Under these, labels and their patches stay true.
HARMLESS = {'camera_pitch_off', 'odometry_inconsistent', 'odometry_jumps', 'command_not_followed'}
CAMERA_STANDS_IN = {'gyro_scaled', 'gyro_reversed'}


def drive(*grounds, seconds=12, husky=HUSKY):
    return list(SimulatedRobot('husky', World.of_bands(grounds), CURVES, husky).run(seconds))


@pytest.fixture(scope='module')
def sound():
    return drive(FIRM)


def watch(readings, settings=None):
    """The findings of the whole drive by name, those live at its end, and the contacts that teach."""
    frontend = Frontend(override(Parameters(), settings or {}))
    contacts = list(frontend.contacts(readings))
    ever, live = (
        {one.name: one for one in frontend.findings(now_ns) if one.severity > Severity.OK}
        for now_ns in (None, readings[-1].received_ns)
    )
    return ever, live, [one for one in contacts if one.cue and one.teaches]


@pytest.mark.parametrize('fault', FAULTS)
def test_the_odd_input_alone_is_named_and_teaches_no_firm_ground(fault, sound):
    name, spoil = FAULTS[fault]
    ever, live, taught = watch(spoil(sound))
    assert list(ever) == [name]
    assert '; ' in ever[name].sentence
    assert list(live) == ([] if 'too low' in fault else [name])  # that could still be wheelspin
    if name in CAMERA_STANDS_IN:
        assert {(one.cue.value, one.slip) for one in taught} == {('wheelspin', False)}
    elif name not in HARMLESS:
        assert all(one.slip for one in taught)


def test_a_drive_too_short_to_be_sure_still_names_its_suspect(sound):
    brief = [reading for reading in sound if reading.received_ns < sound[0].received_ns + 3 * SECOND]
    assert 'image_mirrored' not in watch(brief)[0]
    ever, live, _ = watch(FAULTS['images mirrored'][1](brief))
    assert ever['image_mirrored'].severity is Severity.WARNING
    assert 'few comparisons' in ever['image_mirrored'].sentence
    assert live == {}


def test_a_sound_robot_raises_no_alarm_and_teaches(sound):
    ever, live, taught = watch(sound)
    assert ever == live == {}
    assert sum(not one.slip for one in taught) > 30


@pytest.mark.parametrize(('slip', 'with_gyro'), [('mud', True), ('mud', False), ('ice', True), ('wheelspin', True)])
def test_slip_is_no_contradiction(slip, with_gyro):
    readings = drive(FIRM.slipping_as(slip), seconds=14, husky=HUSKY if with_gyro else replace(HUSKY, gyro=None))
    ever, live, taught = watch(readings)
    assert live == {}
    assert sum(one.slip for one in taught) > 30
    # Wheelspin from start to end is just what a camera that is stated too low shows, and the summary names both.
    assert [one.sentence for one in ever.values() if 'unless they really spun so' not in one.sentence] == []


@pytest.mark.parametrize(('factors', 'name'), [((0.3, 0.7), 'gyro_erratic'), ((1.5, 3.5), 'gyro_scaled')])
def test_a_gyro_that_errs_by_a_changing_factor_is_left_out_only_if_it_could_hide_slip(factors, name, sound):
    def erratic(imu):
        return replace(imu, rates=tuple(factors[imu.stamp_ns // SECOND % 2] * rate for rate in imu.rates))

    ever, _, taught = watch(each(Imu, erratic)(sound))
    assert list(ever) == [name]
    assert any(one.slip for one in taught) == (name == 'gyro_erratic')


def test_a_gyro_that_hides_mud_by_its_scale_teaches_no_grip():
    ever, _, taught = watch(gyro(2)(drive(FIRM.slipping_as('mud'))))
    assert list(ever) == ['gyro_scaled']
    assert all(one.slip for one in taught)


@pytest.mark.parametrize(
    'fault', ['images upside down', 'pitch 12° too flat', 'camera said to face left', 'focal length times 0.5']
)
def test_the_proposed_parameter_is_a_cure(fault, sound):
    readings = FAULTS[fault][1](sound)
    (finding,) = watch(readings)[0].values()
    name, value = re.search(r'set (\S+) to (.*)\.$', finding.sentence).groups()
    ever, _, taught = watch(readings, {name: json.loads(value)})
    assert ever == {}
    assert sum(not one.slip for one in taught) > 20


def test_a_knocked_camera_stops_the_predictions_until_it_is_put_back():
    robot = SimulatedRobot('husky', World.of_bands([FIRM]), CURVES, HUSKY)
    core, predicted = Robot('husky', Parameters()), []
    for pitch in (27, 42, 27):
        robot.camera = replace(HUSKY.camera, angles=(0, pitch, 0))
        outputs = [core.receive(reading) for reading in robot.run(7)]
        predicted.append(any(isinstance(one, Prediction) for output in outputs[-40:] for one in output))
    assert predicted == [True, False, True]


def shaken(imu):
    return replace(imu, rates=(0, 0, imu.rates[2] + 0.3 * (imu.stamp_ns // SECOND % 3 - 1)))


def report(readings):
    check = Check(Parameters())
    for reading in readings:
        check.receive(reading)
    return check.report(Choice((), ()))


def test_the_check_estimates_the_true_pitch_whatever_the_mount_says(sound):
    found, stated = map(float, re.findall(r'([\d.]+)°', report(mount(pitch=10)(sound)).pitch))
    assert (found, stated) == pytest.approx((27, 37), abs=1)


@pytest.mark.parametrize(
    ('spoil', 'name'),
    [
        (gyro(1.7), 'odd_turning_gain'),
        (gyro(0.4), 'odd_turning_gain'),
        (gyro(5), 'turns_unlike_driven'),
        (each(Imu, shaken), 'turns_unlike_driven'),
    ],
)
def test_without_a_camera_an_absurd_estimate_is_a_finding(spoil, name, sound):
    result = report([reading for reading in spoil(sound) if not isinstance(reading, Image)])
    assert name in {finding.name for finding in result.findings}
    assert result.estimate.values.get('labels.gamma', 0) < 0.25


@pytest.mark.parametrize(('level', 'noise', 'quality'), [(0, 3, 100), (15, 10, 50), (128, 5, 80), (250, 2, 80)])
def test_a_lens_cap_is_blank_through_noise_and_jpeg(level, noise, quality, sound):
    jpeg = images(lambda pixels: cv2.imdecode(cv2.imencode('.jpg', pixels, (cv2.IMWRITE_JPEG_QUALITY, quality))[1], 1))
    assert 'blank_images' in watch(both(lens_cap(level, noise), jpeg)(sound[: len(sound) // 3]))[1]


@pytest.mark.parametrize('ground', sample_grounds(), ids=lambda ground: ground.name)
def test_even_ground_before_a_parked_robot_is_not_blank(ground):
    readings = list(SimulatedRobot('husky', World.of_bands([ground]), steady(0, 0), HUSKY).run(3))
    assert watch(readings)[1] == {}
