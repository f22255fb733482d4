import numpy as np
import pytest

from d4l_ros.parameters import Parameters
from d4l_ros.sensing.pose import Pose
from d4l_ros.sensing.rig import Rig
from d4l_ros.sim.camera import SKY, Camera
from d4l_ros.sim.grounds import PHOTO_PIXELS, Ground, sample_grounds
from d4l_ros.sim.robot import Husky, SimulatedRobot
from d4l_ros.sim.routes import silent
from d4l_ros.sim.world import World
from d4l_ros.values import Image

BLACK, WHITE = (Ground('plain', np.full((PHOTO_PIXELS, PHOTO_PIXELS, 3), shade, np.uint8)) for shade in (0, 200))
CAMERAS = {
    'default': Camera(),
    'askew': Camera(320, 240, position=(0.1, -0.2, 1.3), angles=(8, 35, -12)),
    'wide': Camera(320, 200, 95, distortion=(-0.25, 0.07, 0.004, -0.003, 0.005), angles=(0, 15, 0)),
}


def photograph(camera, world, pose=(0, 0, 0)):
    return camera.photograph(world, Pose(*pose), np.random.default_rng(0))


@pytest.mark.parametrize('camera', CAMERAS.values(), ids=CAMERAS)
@pytest.mark.parametrize('forward, left', [(1.6, 0.3), (1.7, -0.6), (2.2, 0.0)])
def test_perception_finds_a_painted_dot_where_it_lies(camera, forward, left):
    x, y = 50 - left, -20 + forward  # the robot faces +y
    world = World([BLACK, WHITE], lambda xs, ys: np.hypot(xs - x, ys - y) < 0.06)
    robot = SimulatedRobot('husky', world, silent, Husky(camera=camera), pose=Pose(50, -20, np.pi / 2))
    readings, rig = list(robot.run(0.1)), Rig(Parameters())
    for reading in readings:
        rig.receive(reading)
    (image,) = (reading for reading in readings if isinstance(reading, Image))

    dot = np.argwhere((image.pixels[..., 0] > 100) & ~camera.view.sky)[:, ::-1].mean(axis=0, keepdims=True)
    assert rig.camera(image).to_ground(dot)[0] == pytest.approx((forward, left), abs=0.01)
    assert rig.camera(image).to_pixels(np.array([[forward, left]])) == pytest.approx(dot, abs=0.5)


def test_the_truth_is_what_the_image_shows_out_to_its_range():
    camera, world, pose = Camera(angles=(0, 10, 0)), World.of_bands([BLACK, WHITE], width=1), Pose(3, 4, 0.5)
    pixels, kinds = photograph(camera, world, pose), camera.truth(world, pose, 3.5)
    assert pixels[kinds == 0].max() < 20 < 150 < pixels[kinds == 1].min()
    assert (kinds[0] == -1).all() and (kinds[-1] >= 0).all()
    assert pixels[0].mean(axis=0) == pytest.approx(SKY, rel=0.05)


def test_distant_ground_is_averaged_rather_than_aliased():
    pixels = photograph(Camera(noise=0), World.of_bands(sample_grounds()[:1]))
    assert pixels[:5].std() < pixels[-5:].std() / 2


def test_gains_and_grey():
    world = World.of_bands([WHITE])
    assert photograph(Camera(gains=(1.1, 1, 0.5), flicker=0), world).mean(axis=(0, 1)) == pytest.approx(
        (220, 200, 100), abs=0.1
    )
    grey = photograph(Camera(grey=True), World.of_bands(sample_grounds()))
    assert grey.std() > 10 and (grey == grey[..., :1]).all()


def test_the_ground_is_as_sharp_after_eight_hours_of_driving():
    camera, world = Camera(noise=0), World.of_bands(sample_grounds()[:1])
    near, far = (photograph(camera, world, (x, 0, 0)).astype(int) for x in (0, 21_000))
    assert np.abs(near - far).mean() < near.std() / 10
