"""The whole learner against the simulator's truth, on robots and inputs as they really come."""

import math
from dataclasses import dataclass, replace
from itertools import chain

import numpy as np
import pytest

from d4l_ros.parameters import Parameters, override
from d4l_ros.robot.robot import Robot
from d4l_ros.sim.camera import Camera
from d4l_ros.sim.chassis import ROS1_DRIVE, Drivetrain
from d4l_ros.sim.grounds import sample_grounds
from d4l_ros.sim.robot import START_NS, Gyro, Husky, SimulatedRobot
from d4l_ros.sim.routes import Weave, in_turn, silent, steady
from d4l_ros.sim.world import World
from d4l_ros.values import SECOND, Command, Image, Imu, LabelledPatches, Odometry, Reading, Transform

GRAVEL, SNOW = sample_grounds()[0], sample_grounds()[3].slipping_as('mud')
CAMERA = Camera(212, 120, noise=0, flicker=0)
RULE = 0.02  # m for each grey level
SURROUNDINGS = np.array([0.4, 0.4, -0.6, -0.6]), np.array([0.3, -0.3, 0.3, -0.3])
ROS1_LIMITS = {'drive.max_yaw_rate': 2, 'drive.max_yaw_acceleration': 6, 'drive.command_timeout': 0.25}


class RuledWorld(World):
    """Red and green spell out x and y, so that a patch shows where it lay. Blue shows whether it was slippery."""

    def colours(self, x, y, blur):
        return np.dstack([np.rint(x / RULE), np.rint(y / RULE), 255 * self.slippery(x, y)]).astype(int).astype(np.uint8)


@dataclass
class Outcome:
    labels: np.ndarray  # rows of seconds, whether the label said slip, and the share of slippery ground around
    patches: np.ndarray  # rows of seconds, metres from the robot, and whether the label suits the patch
    core: Robot

    def check(self, *, since=0):
        """No label is false and no patch misplaced, and after `since` the robot learns of both kinds of ground."""
        seconds, slip, truth = self.labels.T
        for kind in (0, 1):
            assert np.count_nonzero((truth == kind) & (seconds > since)) >= 5
            assert np.mean(slip[truth == kind] == kind) > 0.95
        seconds, metres, suits = self.patches.T
        assert np.count_nonzero(seconds > since) > 50
        assert np.percentile(metres, 95) < 0.45
        # Astride a border, one label goes to patches of both kinds.
        assert suits[np.isin(seconds, self.labels[truth % 1 == 0, 0])].mean() > 0.97
        assert suits.mean() > 0.8


def drive(route=None, *, seconds=25, fault=lambda readings: readings, parameters=None, **build):
    husky = Husky(**{'camera': CAMERA, **build})
    robot = SimulatedRobot('husky', RuledWorld.of_bands([GRAVEL, SNOW], seed=1), route or Weave(seed=1), husky)
    core = Robot('husky', override(Parameters(), {'labels.use_camera': False, **(parameters or {})}))
    labels, patches = [], []
    for reading in chain(fault(robot.run(seconds)), [None]):
        outputs = core.receive(reading) if reading else core.finish()
        for labelled in (output for output in outputs if isinstance(output, LabelledPatches)):
            # By the robot's own time, since a fault may falsify every stamp.
            felt_ns = robot.now_ns - (core.frontend.motion.history.latest.stamp_ns - labelled.label.stamp_ns)
            now, pose = (felt_ns - START_NS) / SECOND, robot.pose_at(felt_ns - SECOND // 10)
            labels.append((now, labelled.label.slip, robot.world.slippery(*pose.place(*SURROUNDINGS)).mean()))
            for x, y, slippery in labelled.patches[:, 12, 12].tolist():
                offset = [math.remainder(RULE * level - true, RULE * 256) for level, true in [(x, pose.x), (y, pose.y)]]
                patches.append((now, math.hypot(*offset), (slippery > 127) == labelled.label.slip))
    return Outcome(np.reshape(labels, (-1, 3)), np.reshape(patches, (-1, 3)), core)


BUILDS = {
    'as it comes': {'camera': replace(CAMERA, width=424, height=240)},
    'camera askew': {'camera': replace(CAMERA, position=(0.1, -0.2, 1.3), angles=(8, 35, -12))},
    'camera upside down': {'camera': replace(CAMERA, angles=(180, 27, 0))},
    'camera low and level': {'camera': replace(CAMERA, position=(0.45, 0, 0.4), angles=(0, 0, 0))},
    'wide lens': {'camera': replace(CAMERA, field_of_view=95, distortion=(-0.25, 0.07, 0.004, -0.003, 0.005))},
    'large slow images': {'camera': replace(CAMERA, width=800, height=600, rate=1)},
    'late images': {'camera': replace(CAMERA, delay=1.0)},
    'gyro on its side': {'gyro': Gyro(noise=0.1, bias=(0.1, 0.15, -0.1), angles=(90, 0, 30))},
    'weak turner': {
        'drive': Drivetrain(turning_gain=0.7),
        'parameters': {'drive.turning_gain': 0.7, 'labels.gamma': 0.7 * 0.12},
    },
    'ROS 1 limits': {'drive': ROS1_DRIVE},
}


@pytest.mark.parametrize('build', BUILDS.values(), ids=BUILDS)
def test_labels_are_true_and_land_on_the_patches_of_their_spot(build):
    drive(**build).check()


@pytest.mark.parametrize('parameters', [ROS1_LIMITS, {}], ids=['configured', 'by default'])
def test_a_ros_1_husky_learns_at_full_tilt(parameters):
    drive(Weave(speed=1, yaw_rate=1.4), drive=ROS1_DRIVE, parameters=parameters).check()


def test_the_slides_rule_labels_ground_that_lies_elsewhere():
    _, metres, suits = drive(parameters={'labels.rule': 'instant'}).patches.T
    assert np.median(metres) > 1 and suits.mean() < 0.8


def test_turns_too_gentle_to_feel_slip_are_not_called_grip():
    _, slip, truth = drive(Weave(speed=0.5, yaw_rate=0.23, seed=1), seconds=40).labels.T
    assert slip[truth == 1].mean() > 0.95


def test_a_rear_camera_learns_in_reverse():
    drive(Weave(speed=-0.7), camera=replace(CAMERA, position=(-0.4, 0, 0.8), angles=(0, 27, 180))).check()


def test_reversing_teaches_with_the_ground_that_comes_into_view_afterwards():
    _, metres, suits = drive(Weave(speed=-0.7), seconds=12).patches.T
    assert len(metres) > 50 and np.percentile(metres, 95) < 0.45 and suits.mean() > 0.8


def test_turning_on_the_spot_does_not_flood_the_memory():
    outcome = drive(in_turn((7, Weave()), (13, steady(0, 0.8)), (15, Weave(wait=0))), seconds=35)
    outcome.check(since=20)
    assert not any(13 < seconds < 20 for seconds in outcome.patches[:, 0])


def test_ground_seen_before_a_long_pause_is_labelled_after_it():
    def labels_on_leaving(pause):
        route = in_turn((8, Weave()), (pause, silent), (2, steady(0.7, 0.3)))
        seconds = drive(route, seconds=10 + pause, camera=replace(CAMERA, rate=2), gyro=Gyro(rate=10)).patches[:, 0]
        assert not any((seconds > 9) & (seconds < 8 + pause))
        return np.count_nonzero(seconds > 8 + pause)

    after_a_moment = labels_on_leaving(3)
    assert after_a_moment > 5
    assert labels_on_leaving(70) == pytest.approx(after_a_moment, rel=0.3)


def altered(kinds, change, *, start=0.0, end=math.inf, share=1.0):
    """A fault that passes some readings through `change`, which may return None to lose them."""

    def fault(readings):
        rng = np.random.default_rng(0)
        for reading in readings:
            struck = isinstance(reading, kinds) and start <= (reading.received_ns - START_NS) / SECOND < end
            if reading := change(reading) if struck and rng.random() < share else reading:
                yield reading

    return fault


def lost(reading):
    return None


def restamped(seconds):
    return lambda reading: replace(reading, stamp_ns=reading.stamp_ns + round(seconds * SECOND))


def moved_in_time(seconds):
    return lambda reading: replace(restamped(seconds)(reading), received_ns=reading.received_ns + seconds * SECOND)


def spoiled(value):
    fields = {Imu: {'rates': 3 * (value,)}, Odometry: {'speed': value, 'yaw_rate': value}, Command: {'yaw_rate': value}}
    return altered(tuple(fields), lambda reading: replace(reading, **fields[type(reading)]), share=0.02)


def unordered(readings):
    rng, held = np.random.default_rng(0), []
    for reading in readings:
        if not isinstance(reading, Transform) and rng.random() < 0.15:
            held.append(reading)
            continue
        yield reading
        while held and held[0].received_ns < reading.received_ns - SECOND // 5:
            yield replace(held.pop(0), received_ns=reading.received_ns)


def frozen(kind, field):
    def fault(readings):
        first = {}
        return altered(
            kind, lambda one: replace(one, **{field: first.setdefault(field, getattr(one, field))}), start=6, end=13
        )(readings)

    return fault


def odometry_reset(readings):
    origins = []

    def from_origin(odometry):
        origins.append(odometry)
        place = complex(odometry.x - origins[0].x, odometry.y - origins[0].y) * np.exp(-1j * origins[0].yaw)
        return replace(odometry, x=place.real, y=place.imag, yaw=odometry.yaw - origins[0].yaw)

    return altered(Odometry, from_origin, start=12)(readings)


FAULTS = {
    'camera stalls': altered(Image, lost, start=5, end=12),
    'camera repeats its last image': frozen(Image, 'pixels'),
    'camera changes size': altered(
        Image, lambda one: replace(one, pixels=one.pixels.repeat(2, 0).repeat(2, 1)), start=9
    ),
    'gyro stalls': altered(Imu, lost, start=6, end=12),
    'gyro repeats its last rates': frozen(Imu, 'rates'),
    'odometry stalls': altered(Odometry, lost, start=6, end=12),
    'odometry resets': odometry_reset,
    'zero stamps': altered(Reading, lambda reading: replace(reading, stamp_ns=reading.received_ns)),
    'unordered readings': unordered,
    'stray stamps': altered(Reading, restamped(1e5), share=0.01),
    'camera clock an hour ahead': altered(Image, restamped(3600)),
    'gyro clock a little behind': altered(Imu, restamped(-0.7)),
    'command clock a little behind': altered(Command, restamped(-0.7)),
    'all but commands on another clock': altered((Image, Imu, Odometry), restamped(-3600)),
    'time jumps ahead': altered(Reading, moved_in_time(3600), start=12),
    'time loops': altered(Reading, moved_in_time(-12), start=12),
    'NaNs': spoiled(math.nan),
    'infinities': spoiled(math.inf),
    'spikes': spoiled(50.0),
}


@pytest.mark.filterwarnings('error::RuntimeWarning')
@pytest.mark.parametrize('fault', FAULTS.values(), ids=FAULTS)
def test_a_fault_teaches_nothing_false_and_learning_goes_on(fault):
    outcome = drive(fault=fault, seconds=27)
    outcome.check(since=14)
    assert np.count_nonzero(outcome.core.maps().confidence.cells >= 0) > 500


def test_an_odometry_reset_drops_the_map_but_a_stray_pose_does_not():
    def cells_seen(fault):
        return np.count_nonzero(drive(fault=fault, seconds=13).core.maps().confidence.cells >= 0)

    sound = cells_seen(lambda readings: readings)
    assert cells_seen(odometry_reset) < sound / 2
    assert cells_seen(altered(Odometry, lambda odometry: replace(odometry, x=50.0), start=12, end=12.1)) > 0.9 * sound


def test_a_frozen_camera_is_reported_while_it_lasts():
    def names(seconds):
        core = drive(seconds=seconds, fault=frozen(Image, 'pixels')).core
        return [finding.name for finding in core.findings(core.frontend.clock.log_ns)]

    assert 'camera_frozen' in names(12.9)
    assert 'camera_frozen' not in names(14)
