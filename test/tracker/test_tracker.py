import dataclasses

import numpy as np
import pytest

from d4l_ros.parameters import Parameters, override
from d4l_ros.report.tracking import TrackerLog
from d4l_ros.sim.camera import Camera
from d4l_ros.sim.chassis import Drivetrain
from d4l_ros.sim.grounds import sample_grounds
from d4l_ros.sim.robot import START_NS, Gyro, Husky, SimulatedRobot
from d4l_ros.sim.routes import in_turn, steady
from d4l_ros.sim.scenario import Scenario
from d4l_ros.sim.world import World
from d4l_ros.tracker.scene import MOTIONS, Scene
from d4l_ros.tracker.tracker import Tracker
from d4l_ros.tracker.traction import EXPERTS, Traction
from d4l_ros.values import SECOND, Calibration, Command, Grid, Image, Imu, Odometry

BLIND = Camera(rate=0)


def drive(seconds, name='a200_0001', **husky):
    return list(Scenario(3, husky=Husky(**husky)).robot(name).run(seconds))


def track(values, kind, **overrides):
    tracker = Tracker(override(Parameters(), overrides))
    return [output for value in values for output in tracker.receive(value) if isinstance(output, kind)]


def rms(outputs):
    return np.sqrt(np.nanmean([output.loss for output in outputs]))


def later(readings, by_ns):
    return [dataclasses.replace(r, stamp_ns=r.stamp_ns + by_ns, received_ns=r.received_ns + by_ns) for r in readings]


@pytest.fixture(scope='module')
def motion():
    return drive(25, camera=BLIND)


@pytest.fixture(scope='module')
def seeing():
    return drive(9, camera=Camera(width=212, height=120, position=(0.4, 0.0, 1.0)))


def test_it_learns_a_robot_that_its_parameters_misdescribe():
    odd = Drivetrain(turning_gain=0.55, lag=0.5, max_yaw_acceleration=6.0)
    outputs = track(drive(30, 'a200_0003', camera=BLIND, drive=odd), Traction)[300:]
    assert np.median([output.gain for output in outputs]) == pytest.approx(0.55, abs=0.05)
    assert rms(outputs) < 0.025
    assert len(outputs[-1].weights) == len(EXPERTS) and outputs[-1].weights.sum() == pytest.approx(1)


@pytest.mark.parametrize('gyro', [Gyro(rate=50), Gyro(rate=20), Gyro(rate=4), None])
def test_a_forecast_uses_no_measurement_under_a_second_old_and_no_later_command(gyro):
    readings, change_ns = drive(12, camera=BLIND, gyro=gyro), START_NS + 9 * SECOND

    def first_difference(kinds, change):
        changed = [change(r) if isinstance(r, kinds) and r.stamp_ns >= change_ns else r for r in readings]
        pairs = zip(track(readings, Traction), track(changed, Traction), strict=True)
        return next(one.stamp_ns for one, other in pairs if one.predicted != other.predicted) - change_ns

    def misread(reading):
        if isinstance(reading, Imu):
            return dataclasses.replace(reading, rates=(0, 0, 0.1))
        return dataclasses.replace(reading, speed=0.0, yaw_rate=0.1 * (gyro is None))

    assert SECOND < first_difference(Imu | Odometry, misread) < 1.5 * SECOND
    assert 0 <= first_difference(Command, lambda command: dataclasses.replace(command, yaw_rate=0.05)) < 0.1 * SECOND


def test_the_live_forecast_comes_true_while_the_command_holds(motion):
    tracker, outputs, forecasts = Tracker(Parameters()), [], []
    for reading in motion:
        for output in tracker.receive(reading):
            outputs.append(output)
            forecasts.append(tracker.forecast())
    held = [i for i in range(40, len(outputs) - 21) if len({output.command for output in outputs[i : i + 21]}) == 1]
    surprise = [forecasts[i] - outputs[i + 20].predicted for i in held]
    assert np.std([outputs[i].measured - outputs[i + 20].measured for i in held]) > 0.1
    assert np.median(np.abs(surprise)) < 0.01


def test_the_drivers_wheel_limit_is_not_taken_for_a_loss_of_traction():
    route = in_turn(*3 * [(4, steady(0.3, 0.5)), (4, steady(1, -1))])
    robot = SimulatedRobot('husky', World.of_bands(sample_grounds()[:1]), route, Husky(camera=BLIND))
    outputs = track(robot.run(24), Traction)[160:]
    assert min(output.gain for output in outputs) > 0.85


@pytest.mark.parametrize('jump_s', [-100, 100])
def test_it_carries_on_after_a_jump_of_the_clock(motion, jump_s):
    outputs = track(motion + later(motion, jump_s * SECOND), Traction)
    first, second = outputs[: len(outputs) // 2], outputs[len(outputs) // 2 :]
    # The robot leaps from a turn to rest, which no forecast can know of for a second or two.
    assert len(second) > 480 and rms(second[40:]) < 1.2 * rms(first[40:])


def test_glitches_and_a_shove_do_not_spoil_what_it_learned(motion):
    def spoiled(index, reading):
        if isinstance(reading, Imu) and 3 < (reading.stamp_ns - START_NS) / SECOND < 5:
            return dataclasses.replace(reading, rates=(0, 0, (3.5, np.nan, 1e9)[index % 3]))
        return reading

    outputs = track([spoiled(*entry) for entry in enumerate(motion)], Traction)
    assert np.isfinite([output.predicted for output in outputs]).all()
    assert rms(outputs[300:]) < 1.1 * rms(track(motion, Traction)[300:])  # the gyro is distrusted for some seconds


def test_a_gyro_that_the_learner_rejects_is_not_followed(motion):
    tracker = Tracker(Parameters())
    turned = [dataclasses.replace(one, rates=(0, 0, -one.rates[2])) if isinstance(one, Imu) else one for one in motion]
    *_, last = (output for reading in turned for output in tracker.receive(reading))
    assert np.isnan(last.measured) and last.gain == pytest.approx(1)
    assert [finding.name for finding in tracker.findings()] == ['gyro_reversed']


def with_maps(readings, *, age_ns=0, frame='odom'):
    cells = np.tile(np.repeat(np.array([0, 100], np.int8), 10), (200, 10))
    for reading in readings:
        yield reading
        if isinstance(reading, Odometry):
            yield Grid(reading.stamp_ns - age_ns, frame, (-10, -20), 0.2, cells)


@pytest.mark.parametrize(
    ('options', 'use_map', 'used'),
    [({}, True, True), ({}, False, False), ({'age_ns': 9 * SECOND}, True, False), ({'frame': 'map'}, True, False)],
)
def test_only_a_fresh_map_in_the_odometrys_frame_is_used(motion, options, use_map, used):
    outputs = track(with_maps(motion, **options), Traction, **{'traction.use_map': use_map})
    assert any(output.map_weight > 0.5 for output in outputs) == used


def test_a_map_that_sees_slip_where_there_is_none_is_soon_harmless():
    firm = drive(60, 'a200_0003', camera=BLIND)
    assert rms(track(with_maps(firm), Traction)[800:]) < 1.3 * rms(track(firm, Traction)[800:])


@pytest.mark.parametrize('fraction', [1.0, 0.4])
def test_the_robots_motion_predicts_the_ground(seeing, fraction):
    scenes = track(seeing, Scene, **{'scene.fraction': fraction})
    views = [scene.view for scene in scenes[8:]]
    assert np.mean([view.error for view in views]) < 0.7 * np.mean([view.errors[-1] for view in views])
    assert np.mean([view.weights[MOTIONS.index('standing still')] for view in views]) < 0.1
    seen = np.isfinite(views[-1].residual).sum() / np.isfinite(views[-1].estimate).sum()
    assert seen == pytest.approx(fraction, abs=0.05)
    assert not any(scene.anomalies for scene in scenes)


def test_an_object_is_placed_on_the_ground_and_a_change_of_exposure_is_not_one(seeing):
    *before, image = seeing[: max(i for i, reading in enumerate(seeing) if isinstance(reading, Image)) + 1]
    view = Camera(width=212, height=120, position=(0.4, 0.0, 1.0)).view
    darker = (0.6 * image.pixels).astype(np.uint8)
    assert not track([*before, dataclasses.replace(image, pixels=darker)], Scene)[-1].anomalies
    darker[np.hypot(view.forward - 2.0, view.left + 0.5) < 0.17] = 255
    (anomaly,) = track([*before, dataclasses.replace(image, pixels=darker)], Scene)[-1].anomalies
    assert (anomaly.x, anomaly.y) == pytest.approx((2.0, -0.5), abs=0.07)
    assert anomaly.contrast > 60 and 0.2 < anomaly.width < 0.5


def test_a_bump_that_nods_the_camera_is_no_anomaly():
    camera, (gravel, _, _, snow, _) = Camera(212, 120), sample_grounds()
    world = World([gravel, snow], lambda x, y: (x > 2.8).astype(np.uint8))
    robot = SimulatedRobot('husky', world, steady(0.1, 0), Husky(camera=camera))
    readings = list(robot.run(3))
    robot.camera = dataclasses.replace(camera, angles=(0, camera.angles[1] + 3, 0))
    assert not any(scene.anomalies for scene in track([*readings, *robot.run(1)], Scene))


def test_without_a_calibration_it_says_so_and_tracks_traction(seeing):
    tracker = Tracker(Parameters())
    outputs = [output for r in seeing if not isinstance(r, Calibration) for output in tracker.receive(r)]
    assert set(map(type, outputs)) == {Traction}
    assert [finding.name for finding in tracker.findings()] == ['no_calibration']


def test_cells_larger_than_the_view_are_reported(seeing):
    tracker = Tracker(override(Parameters(), {'scene.resolution': 0.5, 'camera.max_range': 1.6}))
    assert not any(isinstance(output, Scene) for reading in seeing for output in tracker.receive(reading))
    assert [finding.name for finding in tracker.findings()] == ['no_cells']


def test_the_log_sums_up_both_jobs_however_long_the_run(seeing):
    outputs, log = track(seeing, Traction | Scene), TrackerLog()
    assert log.summary() == {} and log.figures() == []
    for output in outputs * 50:
        log.add(output)
    scenes = [output for output in outputs if isinstance(output, Scene)]
    summary = log.summary()
    assert summary['traction']['forecast_error'] == pytest.approx(rms(track(seeing, Traction)), rel=1e-3)
    expected = np.sqrt(np.nanmean([scene.view.error**2 for scene in scenes]))
    assert summary['scene']['prediction_error'] == pytest.approx(expected, rel=1e-3)
    assert [caption.split('.')[0] for caption, _ in log.figures()] == ['Traction', 'Scene']
