"""The three cues, from readings to contacts, against the simulator's truth."""

import math
from collections import Counter
from dataclasses import replace

import numpy as np
import pytest

from d4l_ros.labelling.runs import Runs
from d4l_ros.parameters import Parameters, override
from d4l_ros.robot.frontend import Frontend
from d4l_ros.sim.camera import Camera
from d4l_ros.sim.chassis import Drivetrain
from d4l_ros.sim.grounds import Ground, sample_grounds
from d4l_ros.sim.robot import START_NS, Ammeter, Gyro, Husky, SimulatedRobot
from d4l_ros.sim.routes import in_turn, steady
from d4l_ros.sim.world import World
from d4l_ros.values import (
    SECOND,
    Command,
    Contact,
    Cue,
    Effort,
    EmergencyStop,
    Image,
    Imu,
    Odometry,
    Origin,
    Velocity,
)

FIRM = sample_grounds()[0]
ICE, MUD, LOOSE = (FIRM.slipping_as(slip) for slip in ('ice', 'mud', 'wheelspin'))
STUCK = Ground('hole', FIRM.photo, grip=0, headway=0)
BLIND, CAMERA = Camera(rate=0), Camera(rate=4)
STRAIGHT = steady(0.6, 0)


def slalom(speed=0.6, yaw_rate=0.5):
    return in_turn((2, steady(0, 0)), *9 * [(4, steady(speed, yaw_rate)), (4, steady(speed, -yaw_rate))])


def drive(ground=FIRM, route=None, *, seconds=18, camera=BLIND, **build):
    husky = Husky(camera=camera, **build)
    return list(SimulatedRobot('husky', World.of_bands([ground]), route or slalom(), husky).run(seconds))


def judged(readings, **settings):
    frontend = Frontend(override(Parameters(), {name.replace('__', '.'): value for name, value in settings.items()}))
    return list(frontend.contacts(readings))


def labels(readings, **settings):
    """How many there are of each kind, such as 'effort slip'."""
    found = judged(readings, **settings)
    return Counter(f'{one.cue.value} {"slip" if one.slip else "grip"}' for one in found if one.cue)


def only(kind, counts, least=25):
    return counts[kind] >= max(least, 0.95 * counts.total())


def changed(readings, kind, since=0, **changes):
    """With no changes, the readings are lost."""
    struck = [isinstance(reading, kind) and reading.received_ns >= START_NS + since * SECOND for reading in readings]
    return [
        replace(one, **{k: v(one) if callable(v) else v for k, v in changes.items()}) if hit else one
        for one, hit in zip(readings, struck, strict=True)
        if changes or not hit
    ]


def scaled_gyro(readings, factor, since=0):
    return changed(readings, Imu, since, rates=lambda imu: tuple(factor * rate for rate in imu.rates))


@pytest.fixture(scope='module')
def firm():
    return drive()


@pytest.fixture(scope='module')
def icy():
    return drive(ICE)


@pytest.fixture(scope='module')
def muddy():
    return drive(MUD)


@pytest.mark.parametrize(('gain', 'kind'), [(1, 'yaw grip'), (0.9, 'yaw grip'), (0.4, 'yaw slip'), (1.6, 'yaw slip')])
def test_slip_is_a_yaw_rate_error_in_either_direction(firm, gain, kind):
    assert only(kind, labels(scaled_gyro(firm, gain)))


def test_the_turning_gain_and_a_bias_are_allowed_for():
    readings = drive(drive=Drivetrain(turning_gain=0.6), gyro=Gyro(bias=(0, 0, 0.2)))
    assert only('yaw grip', labels(readings, drive__turning_gain=0.6))


@pytest.mark.parametrize('origin', [Origin.WHEELS, Origin.FILTER])
@pytest.mark.parametrize(('ground', 'kind'), [(FIRM, 'yaw grip'), (MUD, 'yaw slip')], ids=['firm', 'mud'])
def test_the_limiters_are_not_slip_and_do_not_hide_it(ground, kind, origin):
    readings = changed(drive(ground, slalom(1, 1.2)), Odometry, origin=origin)
    assert only(kind, labels(readings), least=15)


def test_a_weak_motor_is_not_slip():
    readings = changed(drive(), Command, yaw_rate=lambda command: 1.8 * command.yaw_rate)
    assert only('yaw grip', labels(readings))


def test_a_remote_drivers_delay_is_not_slip(firm):
    early = changed(firm, Command, **dict.fromkeys(['stamp_ns', 'received_ns'], lambda one: one.stamp_ns - SECOND))
    assert only('yaw grip', labels(sorted(early, key=lambda reading: reading.received_ns)))


def test_stale_wheel_speeds_are_not_slip(firm):
    held = {}
    stale = changed(firm, Odometry, yaw_rate=lambda one: held.setdefault(one.stamp_ns // SECOND, one.yaw_rate))
    assert only('yaw grip', labels(stale), least=15)


def test_a_filtered_odometry_that_follows_the_gyro_hides_no_slip(muddy):
    filtered = changed(muddy, Odometry, origin=Origin.FILTER, yaw_rate=lambda odometry: odometry.yaw_rate / 2)
    assert only('yaw slip', labels(filtered))
    # Without a name that says so, it cannot be told from the wheels of a weak motor.
    assert labels(changed(filtered, Odometry, origin=Origin.UNSTATED))['yaw grip'] < 3


@pytest.mark.parametrize('every', [1, 2], ids=['2 Hz', '1 Hz'])
def test_ice_turns_well_on_too_little_current(icy, every):
    readings = [one for one in icy if not isinstance(one, Effort) or one.stamp_ns % (every * SECOND // 2) == 0]
    assert only('effort slip', labels(readings))


def proven(readings, **settings):
    """The share of the grip labels that prove firm ground."""
    grips = [one.proves_firm for one in judged(readings, **settings) if one.cue and not one.slip]
    assert len(grips) > 25
    return np.mean(grips)


def test_without_currents_only_a_rough_turn_proves_firm_ground(firm, icy):
    assert proven(firm) == 1
    assert proven(changed(firm, Effort)) > 0.8
    assert proven(changed(icy, Effort)) == 0
    assert proven(changed(icy, Effort), labels__ice_possible=False) == 1


def test_a_noisy_gyro_does_not_make_ice_rough(icy):
    rng = np.random.default_rng(0)
    noisy = changed(icy, Imu, rates=lambda imu: tuple(imu.rates + rng.normal(0, 0.03, 3)))
    assert proven(changed(noisy, Effort)) == 0


LIES = {
    'frozen': lambda amperes: 11.0,
    'wrapped': lambda amperes: (amperes - 3) % 6553.6,
    'offset a little': lambda amperes: amperes + 3.5,
    'offset': lambda amperes: amperes + 8,
    'doubled': lambda amperes: 2 * amperes,
    'tenfold': lambda amperes: 10 * amperes,
    'in milliamperes': lambda amperes: 1000 * amperes,
    'noise': lambda amperes: 9 + 1000 * amperes % 3,
}


@pytest.fixture(scope='module')
def icy_with_a_straight():
    return drive(ICE, in_turn((4, STRAIGHT), (99, slalom())), seconds=22)


@pytest.mark.parametrize(('sides', 'a200'), [(['left'], True), (['left', 'right'], False)], ids=['left', 'both'])
@pytest.mark.parametrize('lie', LIES)
def test_currents_that_lie_never_make_ice_firm_and_are_named(icy_with_a_straight, lie, sides, a200):
    lies = {side: lambda one, side=side: LIES[lie](getattr(one, side)) for side in sides}
    frontend = Frontend(override(Parameters(), {'labels.firm_effort': 9.3}))
    found = list(frontend.contacts(changed(icy_with_a_straight, Effort, a200=a200, **lies)))
    assert not any(one.cue and not one.slip for one in found)
    assert {'effort_implausible', 'effort_dead'} & {finding.name for finding in frontend.findings()}


@pytest.mark.parametrize('lie', ['frozen', 'wrapped', 'tenfold'])
def test_currents_that_begin_to_lie_within_a_turn_are_not_believed_for_a_moment(icy, lie):
    lies = {side: lambda one, side=side: LIES[lie](getattr(one, side)) for side in ('left', 'right')}
    assert not any(one.cue and not one.slip for one in judged(changed(icy, Effort, 11, **lies)))


def test_currents_without_noise_are_believed():
    assert only('yaw grip', labels(drive(ammeter=Ammeter(noise=0))))


@pytest.mark.parametrize(('ground', 'kind'), [(FIRM, 'yaw grip'), (ICE, 'effort slip')], ids=['firm', 'ice'])
def test_a_gentle_turn_is_judged_by_its_current_unless_it_is_wide(ground, kind):
    assert only(kind, labels(drive(ground, slalom(0.35, 0.1))))
    assert labels(drive(ground, slalom(0.8, 0.1))) == labels(drive(ground, STRAIGHT)) == {}


def test_speeding_up_out_of_a_turn_is_no_slip():
    def route(seconds, pose):
        out = min(max((seconds % 5.3 - 2.5) / 1.3, 0), 1)
        return 0.5 + 0.5 * out, 0.7 * (1 - out)

    assert set(labels(drive(route=route, seconds=27, ammeter=Ammeter(rate=10)))) == {'yaw grip'}


def test_a_gentle_turn_in_mud_is_no_grip():
    assert labels(drive(MUD, slalom(0.35, 0.1))) == {}


@pytest.mark.parametrize('traction', [0.3, 0.55, 0.8, 1])
@pytest.mark.parametrize('lost', ['grip', 'headway'])
def test_labels_tell_the_traction(lost, traction):
    ground, camera = Ground('graded', FIRM.photo, **{lost: traction}), CAMERA if lost == 'headway' else BLIND
    tractions = [one.traction for one in judged(drive(ground, seconds=10, camera=camera)) if one.cue]
    assert len(tractions) > 15
    assert np.median(tractions) == pytest.approx(traction, abs=0.1)


def test_another_robots_effort_counts_only_once_it_is_calibrated(icy, firm):
    def in_newton_metres(readings):
        return changed(readings, Effort, a200=False, left=lambda one: 3 * one.left, right=lambda one: 3 * one.right)

    assert only('yaw grip', labels(in_newton_metres(icy)))
    assert only('effort slip', labels(in_newton_metres(icy), labels__firm_effort=30))
    assert only('yaw grip', labels(in_newton_metres(firm), labels__firm_effort=30))


@pytest.mark.parametrize(('ground', 'degrees', 'kind'), [(ICE, 12, 'effort slip'), (FIRM, -25, 'yaw grip')])
def test_a_slope_is_allowed_for(ground, degrees, kind):
    amperes, gravity = degrees / 5, (9.81 * math.sin(math.radians(degrees)), 0, 9.81 * math.cos(math.radians(degrees)))
    sloping = changed(drive(ground), Effort, left=lambda one: max(one.left, one.right) + amperes, right=0.0)
    assert only(kind, labels(changed(sloping, Imu, acceleration=gravity)))
    assert not only(kind, labels(sloping), least=15)


def test_effort_alone_never_makes_mud_firm(muddy):
    assert labels(changed(muddy, Imu)) == {}


@pytest.mark.parametrize(
    ('ground', 'kind'),
    [(FIRM, 'wheelspin grip'), (MUD, 'wheelspin slip'), (ICE, 'effort slip')],
    ids=['firm', 'mud', 'ice'],
)
def test_the_camera_stands_in_for_the_gyro(ground, kind):
    assert only(kind, labels(drive(ground, seconds=12, camera=CAMERA, gyro=None)))


@pytest.mark.parametrize('ground', [LOOSE, STUCK], ids=['spinning', 'stuck'])
def test_spinning_wheels_count_on_a_straight(ground):
    assert only('wheelspin slip', labels(drive(ground, STRAIGHT, seconds=8, camera=CAMERA, gyro=None, ammeter=None)))


def test_rolling_straight_over_ice_is_no_label():
    found = judged(drive(ICE, STRAIGHT, seconds=8, camera=CAMERA))
    assert not any(one.cue for one in found)
    assert sum(one.rolling for one in found) > 25


@pytest.mark.parametrize(('share', 'kind'), [(0.97, 'wheelspin grip'), (0.5, 'wheelspin slip')])
def test_a_lidar_odometry_serves_as_well(firm, share, kind):
    readings = []
    for one in changed(firm, Imu):
        readings.append(one)
        if isinstance(one, Odometry):
            readings.append(Velocity(one.stamp_ns, one.received_ns, share * one.speed, one.yaw_rate, Origin.GROUND))
    assert only(kind, labels(readings))


def test_a_camera_that_faces_backwards_by_mistake_proves_nothing():
    readings = drive(route=STRAIGHT, seconds=8, camera=CAMERA, gyro=None)
    backwards = changed(readings, Command | Odometry, speed=lambda one: -one.speed)
    assert not any(one.cue or one.rolling for one in judged(backwards))


FAULTS = {
    'sideways gyro': lambda readings, since: changed(readings, Imu, since, rates=lambda imu: imu.rates[::-1]),
    'reversed gyro': lambda readings, since: scaled_gyro(readings, -1, since),
    'absurd gyro': lambda readings, since: scaled_gyro(readings, 100, since),
    'NaN gyro': lambda readings, since: scaled_gyro(readings, np.nan, since),
    'no current': lambda readings, since: changed(readings, Effort, since, left=0.0, right=0.0),
    'currents stop': lambda readings, since: changed(readings, Effort, max(since, 1)),
    'emergency stop': lambda readings, since: changed(readings, EmergencyStop, since, stopped=True),
    'no commands': lambda readings, since: changed(readings, Command, since),
}


@pytest.mark.parametrize('since', [0, 11])
@pytest.mark.parametrize('fault', FAULTS.values(), ids=FAULTS)
def test_a_faulty_sensor_gives_no_label_even_before_it_is_found_out(firm, fault, since):
    found = [one for one in judged(fault(firm, since)) if one.cue]
    assert not any(one.slip or one.stamp_ns > START_NS + (since + 1) * SECOND for one in found)
    assert len(found) >= 2 * since


def test_the_camera_takes_over_from_a_gyro_that_shows_only_noise():
    readings = changed(drive(seconds=12, camera=CAMERA), Imu, rates=lambda imu: (*imu.rates[:2], imu.rates[0]))
    assert only('wheelspin grip', labels(readings))


def test_gentle_turns_and_blank_images_give_no_label():
    assert labels(drive(MUD, slalom(yaw_rate=0.1))) == {}
    readings = drive(seconds=10, camera=CAMERA, gyro=None)
    assert labels(changed(readings, Image, pixels=lambda image: image.pixels // 255)) == {}


def test_labels_can_be_turned_off(muddy):
    assert judged(muddy, labels__enabled=False) == []


def test_only_the_inside_of_a_run_teaches():
    runs, said = Runs(), 'gggggggssssssss.gs......'
    contacts = [Contact(0, 0, 0, 0, 0, None if letter == '.' else Cue.YAW, letter == 's') for letter in said]
    passed = [one for contact in contacts for one in runs.add(contact)] + runs.finish()
    assert ''.join(letter if one.teaches else '.' for letter, one in zip(said, passed, strict=True)) == (
        '..gg.....ssss...........'
    )
