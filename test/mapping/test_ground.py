import dataclasses

import numpy as np
import pytest

from d4l_ros.mapping import grids
from d4l_ros.mapping.footprint import sighting
from d4l_ros.mapping.layers import Window
from d4l_ros.mapping.patches import PatchGrid
from d4l_ros.mapping.placement import place
from d4l_ros.mapping.slip_map import SlipMap
from d4l_ros.parameters import MapParameters, Parameters, override
from d4l_ros.sensing.pose import Pose
from d4l_ros.sensing.rig import Rig
from d4l_ros.values import Calibration, Image, Prediction, Transform

CALIBRATION = Calibration(0, 0, 'optical', 424, 240, 305, 305, 211.5, 119.5)
PITCH = np.radians(30)
TRANSFORMS = [
    Transform(0, 0, 'base_link', 'base_footprint', (0, 0, 0 - 0.2), (0, 0, 0, 1)),
    Transform(0, 0, '/base_link', 'camera', (0.3, 0, 0.6), (0, np.sin(PITCH / 2), 0, np.cos(PITCH / 2))),
    Transform(0, 0, 'camera', 'optical', (0, 0, 0), (-0.5, 0.5, -0.5, 0.5)),
]


def image(width=424, height=240):
    return Image(0, 0, 'optical', np.random.default_rng(0).integers(0, 256, (height, width, 3), np.uint8))


def camera(readings=(CALIBRATION, *TRANSFORMS), size=(424, 240), settings=()):
    rig = Rig(override(Parameters(), dict(settings)))
    for reading in readings:
        rig.receive(reading)
    return rig.camera(image(*size))


def test_the_optical_axis_meets_the_ground_where_trigonometry_says():
    np.testing.assert_allclose(
        camera().to_ground(np.array([[211.5, 119.5]])), [[0.3 + 0.8 / np.tan(PITCH), 0]], atol=1e-9
    )


def test_parameters_stand_in_for_calibration_and_mount():
    settings = {'camera.mount': [0.3, 0, 0.8, 0, 30, 0], 'camera.field_of_view': np.degrees(2 * np.arctan(212 / 305))}
    pixels = np.array([[10.0, 200], [400, 50]])
    np.testing.assert_allclose(camera((), settings=settings).to_ground(pixels), camera().to_ground(pixels))


def test_a_calibration_is_scaled_to_the_image():
    pixels = np.array([[10.0, 200], [400, 50]])
    np.testing.assert_allclose(camera(size=(848, 480)).to_ground(2 * pixels + 0.5), camera().to_ground(pixels))


@pytest.mark.parametrize(
    ('model', 'distortion'),
    [
        ('plumb_bob', (-0.25, 0.08, 0.001, -0.002, 0)),
        ('rational_polynomial', (0.4, 0.1, 0, 0, 0, 0.7, 0.1, 0)),
        ('equidistant', (-0.02, 0.01, 0, 0)),
    ],
)
def test_projection_and_its_inverse_agree_through_a_lens(model, distortion):
    bent = camera([dataclasses.replace(CALIBRATION, model=model, distortion=distortion), *TRANSFORMS])
    pixels = np.random.default_rng(1).uniform((0, 20), (423, 239), (200, 2))
    assert np.abs(bent.to_ground(pixels) - camera().to_ground(pixels)).max() > 0.1
    np.testing.assert_allclose(bent.to_pixels(bent.to_ground(pixels)), pixels, atol=0.01)
    assert np.isnan(bent.to_pixels(np.array([[-2.0, 0], [0.5, 9]]))).all()


def test_patches_are_cut_around_their_centres():
    grid, pixels = PatchGrid(camera()), image().pixels
    for patch, (u, v) in zip(grid.cut(pixels), grid.centres + 0.5, strict=True):
        np.testing.assert_array_equal(patch, pixels[int(v) - 12 : int(v) + 12, int(u) - 12 : int(u) + 12])


def mapped(prediction, grid, pose, parameters):
    """The grids round the robot after one image."""
    slip_map = SlipMap(parameters.resolution, parameters.memory)
    slip_map.add(sighting(prediction, place(grid), pose, parameters.resolution), 1.0)
    window = Window.around(np.array(pose[:2]) + np.array([[-0.5], [0.5]]) * parameters.size, parameters.resolution)
    layers = slip_map.read(window)
    felt = grids.felt(layers, parameters, 1.0)
    return grids.published(
        grids.overruled(layers, layers.seen > 0, felt), felt, window, parameters, 'odom', 0, robot=pose
    )


@pytest.mark.parametrize('yaw', [0.0, 0.7, 2.0, -2.5])
def test_the_map_holds_every_cell_that_a_patch_shows(yaw):
    grid, parameters, pose = PatchGrid(camera()), MapParameters(resolution=0.05, size=12.0), Pose(0.31, -0.17, yaw)
    ones = np.ones(len(grid.centres))
    prediction = Prediction(image(), grid.patch_size, grid.centres, grid.ground, ones, ones, ones)
    slip = mapped(prediction, grid, pose, parameters).slip
    centres = slip.origin + (np.indices(slip.cells.shape).reshape(2, -1).T[:, ::-1] + 0.5) * slip.resolution
    shown = grid.patch_showing(pose.to_local(centres)) >= 0
    assert shown.sum() > 1000
    np.testing.assert_array_equal(slip.cells.ravel() == 100, shown)


def test_range_and_masks_remove_patches():
    grid = PatchGrid(camera(settings={'camera.max_range': 2, 'camera.mask': [0, 0.8, 1, 1]}))
    assert 0 < len(grid.centres) < len(PatchGrid(camera()).centres)
    assert np.linalg.norm(grid.ground, axis=1).max() <= 2
    assert grid.centres[:, 1].max() + 12 <= 0.8 * 240


def cell(grid, x, y):
    return grid.cells[int((y - grid.origin[1]) // grid.resolution), int((x - grid.origin[0]) // grid.resolution)]


@pytest.fixture
def painted():
    """Seen from (100, -50) facing +y: slippery on the left, firm on the right, and unfamiliar beyond 2.8 m."""
    grid = PatchGrid(camera())
    probability, confidence = np.where(grid.ground[:, 1] > 0, 0.99, 0.01), np.where(grid.ground[:, 0] > 2.8, 0.1, 0.9)
    prediction = Prediction(
        image(), grid.patch_size, grid.centres, grid.ground, probability, confidence, 1 - probability
    )
    return mapped(prediction, grid, Pose(100, -50, np.pi / 2), MapParameters(speed_margin=0.6))


def test_grids_follow_nav2s_cell_rules(painted):
    maps, settings = painted, MapParameters()
    places = {'slippery': (99.5, -48.3), 'firm': (100.9, -48.4), 'unfamiliar': (101.1, -46.6), 'unseen': (100, -55)}
    cells = {
        name: [cell(grid, *place) for grid in (maps.slip, maps.cost, maps.speed)] for name, place in places.items()
    }
    assert cells == {
        'slippery': [99, settings.slip_cost, 100 - settings.slip_speed],
        'firm': [1, -1, 0],
        'unfamiliar': [-1, -1, 100 - settings.unfamiliar_speed],
        'unseen': [-1, -1, 0],
    }
    assert maps.cost.cells.max() < 100  # lethal
    assert 0 <= maps.speed.cells.min() <= maps.speed.cells.max() < 100  # -1 is an error, and a limit of 0 is none
    assert [cell(maps.traction, *place) for place in places.values()] == [1, 99, -1, -1]
