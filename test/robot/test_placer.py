"""Placing patches, against the simulator's truth: on hills, among obstacles, and with depth that goes wrong."""

import functools
from dataclasses import replace

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from d4l_ros.bags.recording import open_recordings
from d4l_ros.bags.writer import write_bag
from d4l_ros.learning.model import Assessment
from d4l_ros.mapping.footprint import sighting
from d4l_ros.offline.predict import GroundImages, write_predictions
from d4l_ros.parameters import Parameters
from d4l_ros.robot.placer import MAX_WAIT_NS, Placer
from d4l_ros.robot.robot import Robot
from d4l_ros.sensing.motion import Motion
from d4l_ros.sensing.pose import Pose
from d4l_ros.sensing.rig import Rig
from d4l_ros.sim.camera import Camera
from d4l_ros.sim.grounds import sample_grounds
from d4l_ros.sim.physics.landscape import STONE, Landscape
from d4l_ros.sim.physics.relief import relief, surface
from d4l_ros.sim.physics.rendering import GROUND, look
from d4l_ros.sim.physics.robot import PhysicalRobot
from d4l_ros.sim.robot import CAMERA, DEPTH_OPTICAL, OPTICAL, OPTICAL_ROTATION, START_NS, Husky, SimulatedRobot
from d4l_ros.sim.routes import Weave, steady
from d4l_ros.sim.world import World
from d4l_ros.values import KNOWN, SECOND, DepthCalibration, DepthImage, Image, Imu, Prediction, Transform

DEPTH = DepthImage | DepthCalibration
WORLD = World.of_bands(sample_grounds()[:2], seed=1)
BESIDE = Camera(256, 144, 87, (0, 0, 0, 0, 0), position=(0.4, 0.1, 0.8), angles=(0, 27, 0))  # wider, and 0.1 m left


class WithDepthBeside(PhysicalRobot):
    def _images(self, stamp_ns, arrival_ns):
        for reading in super()._images(stamp_ns, arrival_ns):
            if isinstance(reading, DepthCalibration):
                lens = {'fx': BESIDE.focal_length, 'fy': BESIDE.focal_length, 'cx': 127.5, 'cy': 71.5}
                reading = replace(reading, calibration=replace(reading.calibration, width=256, height=144, **lens))
            yield reading

    def _depth(self, camera):
        return super()._depth(BESIDE)

    def _transforms(self):
        yield from super()._transforms()
        yield Transform(self.now_ns, self.now_ns, CAMERA, DEPTH_OPTICAL, (0, 0.1, 0), OPTICAL_ROTATION)


@functools.cache
def on_hills():
    """The readings of a drive past rocks, and for each image what its pixels meet and where."""
    heights = relief(6, seed=2)
    rocks = [(x, y, surface(heights, x, y)[0], 0.3, 0.3, *STONE) for x in (4, 6.5, 9, 11.5) for y in (-1, 1.1)]
    land = Landscape(WORLD, heights, solids=np.array(rocks))
    robot = WithDepthBeside('husky', land, steady(0.8, 0), Husky(camera=Camera(rate=2.5, delay=0), depth=True))
    readings, truth = [], {}
    for reading in robot.run(12):
        readings.append(reading)
        if isinstance(reading, Image):
            origin, axes = robot.chassis.origin, robot.chassis.axes
            scene = look(robot.camera, land, origin, axes)
            truth[reading.stamp_ns] = scene.met, ((scene.points - origin) @ axes)[..., :2].astype(np.float16)
    return readings, truth


@functools.cache
def on_a_floor():
    husky = Husky(camera=Camera(212, 120), depth=True)
    return list(SimulatedRobot('husky', WORLD, Weave(seed=1), husky).run(12))


def placed(readings):
    """Each image with its placement and the time that it waited, and the placer."""
    rig = Rig(Parameters())
    motion = Motion(Parameters(), rig)
    placer, found = Placer(rig, motion), []
    for reading in readings:
        rig.receive(reading)
        motion.receive(reading)
        found += [(image, it, reading.received_ns - image.received_ns) for image, it in placer.receive(reading)]
    return found + [(*last, 0) for last in placer.finish()], placer


def scored(readings):
    """The median error of far ground, the share of obstacles that pass for ground, and the share of ground kept."""
    rows = []
    for image, placement, _ in placed(readings)[0][1:]:
        u, v = np.rint(placement.grid.centres).astype(int).T
        met, true = (layer[v, u] for layer in on_hills()[1][image.stamp_ns])
        rows.append(np.column_stack([np.hypot(*true.T), met, np.hypot(*(placement.ground - true).T), placement.usable]))
    reach, met, error, usable = np.concatenate(rows).T
    assert np.count_nonzero(met >= 0) > 100
    ground = (met == GROUND) & (reach < 4)
    return np.median(error[ground & (reach > 2.5)]), usable[met >= 0].mean(), usable[ground].mean()


def changed(readings, kind, change, *, since=0):
    """With `change` applied to each such reading from that second on; it may return None."""
    for reading in readings:
        if isinstance(reading, kind) and reading.stamp_ns >= START_NS + since * SECOND:
            reading = change(reading)
        if reading:
            yield reading


def with_metres(change):
    return lambda depth: replace(depth, metres=change(depth.metres))


def holed(metres):
    return np.where(np.random.default_rng(0).random(metres.shape) < 0.3, np.nan, metres)


@pytest.mark.parametrize(
    ('change', 'max_error', 'max_obstacles'),
    [
        (lambda depth: depth, 0.05, 0.1),
        (with_metres(lambda metres: metres[::2, ::2]), 0.08, 0.1),
        (with_metres(holed), 0.06, 0.15),
        (lambda depth: None if (depth.stamp_ns - START_NS) % (4 * SECOND // 5) else depth, 0.06, 0.15),
    ],
    ids=['as it comes', 'smaller than its calibration', 'holes', 'every other one'],
)
def test_depth_from_beside_places_ground_and_leaves_out_rocks(change, max_error, max_obstacles):
    error, obstacles, ground = scored(changed(on_hills()[0], DepthImage, change))
    assert error < max_error
    assert obstacles < max_obstacles
    assert ground > 0.95


def test_without_depth_the_tilt_helps_on_hills_and_does_no_harm_on_a_floor():
    blind = list(changed(on_hills()[0], DEPTH, lambda _: None))
    by_tilt, level = scored(blind)[0], scored(changed(blind, Imu, lambda _: None))[0]
    assert 0.1 < by_tilt < level

    crooked = Rotation.from_euler('y', 5, degrees=True)  # which is also how an even slope feels
    readings = changed(on_a_floor(), Imu, lambda imu: replace(imu, acceleration=tuple(crooked.apply(imu.acceleration))))
    for _, placement, _ in placed(changed(readings, DEPTH, lambda _: None))[0]:
        np.testing.assert_allclose(placement.ground, placement.grid.ground, atol=0.06)


def sight(image, placement, probability):
    columns = placement.grid.centres, placement.ground, *np.full((2, len(placement.usable)), probability)
    prediction = Prediction(
        image,
        placement.grid.patch_size,
        *(column[placement.usable] for column in columns),
        placement.usable[placement.usable],
    )
    return sighting(prediction, placement, Pose(), 0.1)


def test_on_uneven_ground_far_cells_count_less_and_are_never_firm_without_depth():
    image, by_tilt, _ = placed(changed(on_hills()[0], DEPTH, lambda _: None))[0][-1]
    level = replace(by_tilt, tilt_error=0 * by_tilt.tilt_error)
    firm, slippery, sure = sight(image, by_tilt, 0.1), sight(image, by_tilt, 0.9), sight(image, level, 0.9)
    assert firm.cells[:, 0].max() < slippery.cells[:, 0].max() == sure.cells[:, 0].max()
    trust, ahead = slippery.weight / sure.weight, sure.cells[:, 0]
    assert trust[ahead == ahead.max()].max() < trust[ahead == ahead.min()].min() / 2


def test_the_cells_of_a_sighting_are_the_ground_that_was_in_view():
    readings, truth = on_hills()
    for image, placement, _ in placed(readings)[0][5::5]:
        met, points = truth[image.stamp_ns]
        in_view = np.floor(points[met == GROUND].astype(float) / 0.1) @ (1000, 1)
        cells = sight(image, placement, 0.1).cells
        assert len(cells) > 200
        assert np.isin(cells @ (1000, 1), np.unique(in_view)).mean() > 0.93


class Knowing:
    """A model that finds all ground known and firm."""

    def assess(self, patches, blend):
        ones, zeros = np.ones(len(patches)), np.zeros(len(patches), np.int8)
        return Assessment(0.1 * ones, ones, ones, zeros, zeros, zeros, None)


def test_a_drop_or_a_mirror_is_not_called_firm():
    def deepened(metres):
        metres = metres.copy()
        metres[25:45, 40:66] *= 1.6
        return metres

    image, placement, _ = placed(changed(on_a_floor(), DepthImage, with_metres(deepened)))[0][-1]
    prediction = placement.predict(Knowing(), image, placement.grid.cut(image.pixels))
    u, v = prediction.centres.T / 2
    inside, outside = (abs(u - 53) < 10) & (abs(v - 35) < 7), abs(u - 53) > 22
    assert 0 < prediction.confidence[inside].max() < KNOWN < prediction.confidence[outside].min()
    assert np.abs(prediction.ground - placement.grid.ground)[inside].max() < 0.1


def frozen():
    first = []
    return lambda depth: replace(depth, metres=(first.append(depth.metres) or first[0]))


def renamed(depth):
    return replace(depth, frame='elsewhere')


FAULTS = {
    'stalled': ('depth_stalled', DEPTH, lambda _: None, 3),
    'announced but never sent': ('depth_stalled', DepthImage, lambda _: None, 0),
    'frozen': ('depth_frozen', DepthImage, frozen(), 3),
    'millimetres as floats': ('depth_units', DepthImage, with_metres(lambda metres: 1000 * metres), 3),
    'centimetres': ('depth_units', DepthImage, with_metres(lambda metres: metres / 10), 0),
    'empty': ('depth_empty', DepthImage, with_metres(lambda metres: np.nan * metres), 3),
    'one pixel': ('no_depth_calibration', DepthImage, with_metres(lambda metres: metres[-1:, :1]), 0),
    'no transform': ('no_depth_transform', DepthImage, renamed, 0),
    'no calibration': ('no_depth_calibration', DepthCalibration, lambda _: None, 0),
    'not an optical frame': ('depth_contradicts_mount', DepthImage, lambda depth: replace(depth, frame=CAMERA), 0),
    'mounted lower': ('depth_contradicts_mount', DepthImage, with_metres(lambda metres: 0.7 * metres), 0),
    'knocked lower': ('depth_contradicts_mount', DepthImage, with_metres(lambda metres: 0.7 * metres), 2),
    'late': ('depth_out_of_step', DepthImage, lambda depth: replace(depth, stamp_ns=depth.stamp_ns - SECOND), 0),
}


@pytest.mark.parametrize('fault', FAULTS)
def test_bad_depth_is_named_and_every_image_is_placed_without_it(fault):
    name, kind, change, since = FAULTS[fault]
    found, placer = placed(changed(on_a_floor(), kind, change, since=since))
    assert [finding.name for finding in placer.health.findings()] == [name]
    assert [image for image, _, _ in found] == [reading for reading in on_a_floor() if isinstance(reading, Image)]
    assert max(waited for _, _, waited in found) <= MAX_WAIT_NS + SECOND // 25
    for _, placement, _ in found[-15 if since else 0 :]:
        assert placement.usable.all()
        np.testing.assert_allclose(placement.ground, placement.grid.ground, atol=1e-9)


def test_a_finding_ends_with_its_fault_and_a_passing_wall_is_none():
    def between(start, end, change):
        return lambda depth: with_metres(change)(depth) if start < depth.stamp_ns - START_NS < end else depth

    _, placer = placed(changed(on_a_floor(), DepthImage, between(SECOND, 6 * SECOND, lambda metres: np.nan * metres)))
    assert (placer.health.findings(), len(placer.health.findings(ever=True))) == ([], 1)
    wall = between(4 * SECOND, 6 * SECOND, lambda metres: np.minimum(metres, 0.7 + metres % 0.001))
    found, placer = placed(changed(on_a_floor(), DepthImage, wall))
    assert placer.health.findings(ever=True) == []
    assert [placement.usable.any() for _, placement, _ in found[11:21:3]] == [True, False, False, True]


def test_aligned_depth_needs_neither_a_transform_nor_a_calibration_of_its_own():
    readings = changed(
        on_a_floor(), DepthImage, lambda depth: replace(depth, frame=OPTICAL, metres=0.92 * depth.metres)
    )
    found, placer = placed(changed(readings, DepthCalibration, lambda _: None))
    placement = found[-1][1]
    assert placer.health.findings(ever=True) == []
    assert np.median((placement.ground[:, 0] - 0.4) / (placement.grid.ground[:, 0] - 0.4)) == pytest.approx(0.92, 0.03)


def test_the_learner_neither_shows_nor_keeps_what_is_not_ground():
    readings, truth = on_hills()
    shown = [output for output in Robot('husky', Parameters()).play(readings) if isinstance(output, Prediction)]
    assert len(shown) == len(truth)
    met = np.concatenate(
        [truth[it.image.stamp_ns][0][tuple(np.rint(it.centres).astype(int).T[::-1])] for it in shown[1:]]
    )
    assert np.mean(met != GROUND) < 0.005


def test_predictions_keep_their_grid_and_have_no_confidence_in_obstacles(tmp_path):
    readings, truth = on_hills()
    write_bag(tmp_path / 'bag', 'husky', readings)
    images = GroundImages(open_recordings([tmp_path / 'bag'], lambda _: Parameters())[0], Parameters())
    n_images = write_predictions(Knowing(), images, tmp_path / 'out.csv')
    rows = np.loadtxt(tmp_path / 'out.csv', delimiter=',', skiprows=1).reshape(n_images, -1, 8)
    assert (n_images, images.warnings) == (len(truth), [])
    assert (rows[..., 1:3] == rows[0, :, 1:3]).all()
    u, v = np.rint(rows[0, :, 1:3]).astype(int).T
    met, true = (np.array([layers[which][v, u] for layers in truth.values()]) for which in (0, 1))
    assert rows[..., 4][met >= 0].mean() < 0.1
    assert np.median(np.linalg.norm(rows[..., 5:7] - true, axis=2)[met >= 0]) < 0.1
