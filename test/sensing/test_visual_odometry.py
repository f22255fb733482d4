import dataclasses
import functools
import math

import cv2
import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from d4l_ros.parameters import CameraParameters
from d4l_ros.sensing.camera import GroundCamera
from d4l_ros.sensing.pose import Pose
from d4l_ros.sensing.visual_odometry import VisualOdometer
from d4l_ros.sim.camera import Camera
from d4l_ros.sim.grounds import PHOTO_PIXELS, Ground, sample_grounds
from d4l_ros.sim.world import World
from d4l_ros.values import SECOND, Calibration

CAMERA = Camera()
WHEELS = (0.8, 0.5)
ROWS, COLUMNS = np.indices((PHOTO_PIXELS, PHOTO_PIXELS)) * (2 * np.pi / (PHOTO_PIXELS - 1))


@functools.cache
def world(name='gravel'):
    painted = {
        'blank': 150 + 0 * ROWS,
        'furrows': 128 + 60 * np.cos(8 * ROWS),
        **{f'tiles{n}': 140 - 80 * (np.maximum(np.cos(n * ROWS), np.cos(n * COLUMNS)) > 0.8) for n in (5, 12, 26)},
    }
    if name in painted:
        return World.of_bands([Ground(name, np.dstack([painted[name].astype(np.uint8)] * 3))])
    return World.of_bands([ground for ground in sample_grounds() if ground.name == name])


def geometry(camera=CAMERA, model='plumb_bob', **parameters):
    focal = camera.focal_length
    calibration = Calibration(0, 0, '', camera.width, camera.height, focal, focal, *camera.centre, model)
    rotation = Rotation.from_euler('xyz', camera.angles, degrees=True).as_matrix() @ [[0, 0, 1], [-1, 0, 0], [0, -1, 0]]
    calibration = dataclasses.replace(calibration, distortion=camera.distortion)
    return GroundCamera(calibration, rotation, np.array(camera.position), CameraParameters(**parameters))


def film(speed, yaw_rate, *, ground='gravel', camera=CAMERA, rate=5, count=5):
    """Images and stamps along a circle."""
    rng = np.random.default_rng(0)
    for index in range(count):
        turn = yaw_rate * index / rate
        chord = speed * index / rate * np.sinc(turn / math.tau)
        pose = Pose(0.3 + chord * math.cos(turn / 2), 0.4 + chord * math.sin(turn / 2), turn)
        yield camera.photograph(world(ground), pose, rng), round(index * SECOND / rate)


def answers(images, guess=WHEELS, camera=None):
    odometer = VisualOdometer(camera or geometry())
    return [motion for pixels, stamp_ns in images if (motion := odometer.step(pixels, stamp_ns, guess))]


def right(motion, speed, yaw_rate):
    return abs(motion.speed - speed) < 0.04 and abs(motion.yaw_rate - yaw_rate) < 0.02


def assert_sure_and_right(motions, speed, yaw_rate, count=4):
    assert [motion.sure and right(motion, speed, yaw_rate) for motion in motions] == [True] * count, motions


@pytest.mark.parametrize('ground', ['gravel', 'grass', 'snow'])
@pytest.mark.parametrize('truth', [WHEELS, (0, 0), (0.44, 0.5), (0.8, 0.1), (0, -1), (-0.5, 0)], ids=str)
def test_the_answer_is_the_truth_whatever_the_wheels_say(ground, truth):
    assert_sure_and_right(answers(film(*truth, ground=ground)), *truth)


@pytest.mark.parametrize('guess', [(1, 1), (0, 0), (math.nan, math.inf)], ids=str)
def test_a_slow_camera_follows_a_fast_curve(guess):
    assert_sure_and_right(answers(film(1, 1, rate=2.5), guess), 1, 1)


@pytest.mark.parametrize(
    'camera',
    [
        Camera(320, 240, position=(0.1, -0.3, 1.3), angles=(8, 35, -12)),
        Camera(320, 200, 95, distortion=(-0.25, 0.07, 0.004, -0.003, 0.005), angles=(0, 15, 0)),
        Camera(position=(-0.4, 0, 0.8), angles=(180, 30, 180)),
        Camera(1281, 721, distortion=(0, 0, 0, 0, 0)),
        Camera(160, 120),
    ],
    ids=['askew', 'wide', 'backwards and upside down', 'large', 'small'],
)
def test_the_rates_are_the_base_frames_with_any_camera(camera):
    assert_sure_and_right(answers(film(0.5, -0.6, camera=camera, count=3), camera=geometry(camera)), 0.5, -0.6, 2)


def test_a_fisheye_lens_is_undone():
    ideal = Camera(field_of_view=110, distortion=(0, 0, 0, 0, 0), angles=(0, 40, 0))
    fisheye = dataclasses.replace(ideal, width=280, field_of_view=80, height=180)
    # An equidistant lens puts a ray as far from the centre as its angle is from the axis.
    angles = (np.dstack(np.indices((180, 280))[::-1]) - fisheye.centre) / fisheye.focal_length
    off_axis = np.linalg.norm(angles, axis=2, keepdims=True)
    sources = (angles * np.tan(off_axis) / off_axis * ideal.focal_length + ideal.centre).astype(np.float32)
    images = [(cv2.remap(pixels, sources, None, cv2.INTER_LINEAR), ns) for pixels, ns in film(0.6, 0.7, camera=ideal)]
    assert_sure_and_right(answers(images, camera=geometry(fisheye, 'equidistant')), 0.6, 0.7)
    assert not any(right(motion, 0.6, 0.7) for motion in answers(images, camera=geometry(fisheye)))


def test_a_bump_is_neither_speed_nor_turning():
    jolt = Rotation.from_euler('xy', (1.5, 2), degrees=True)
    angles = (jolt * Rotation.from_euler('xyz', CAMERA.angles, degrees=True)).as_euler('xyz', degrees=True)
    jolted = dataclasses.replace(CAMERA, angles=tuple(angles), position=tuple(jolt.apply(CAMERA.position)))
    images = [next(film(0.6, 0, camera=jolted)), list(film(0.6, 0, count=2))[1]]
    assert_sure_and_right(answers(images), 0.6, 0, 1)


def test_a_jump_in_exposure_does_not_matter():
    images = [(cv2.convertScaleAbs(pixels, alpha=(0.5, 1.3)[i % 2]), ns) for i, (pixels, ns) in enumerate(film(0.4, 0))]
    assert_sure_and_right(answers(images), 0.4, 0)


def dirt(pixels, index):
    blots = cv2.resize(np.random.default_rng(0).normal(size=(24, 42)), pixels.shape[1::-1])
    return (pixels * (1 - 0.7 * np.clip(blots, 0, 1))[..., None]).astype(np.uint8)


def shadow(pixels, index):
    pixels[110:, 100:330] //= 3
    return pixels


def bumper(pixels, index):
    pixels[140:] = sample_grounds()[1].photo[:100, :424]
    return pixels


def passer_by(pixels, index):
    pixels[:220, 20 + 30 * index : 260 + 30 * index] = sample_grounds()[4].photo[:220, :240]
    return pixels


def lens_cap(pixels, index):
    return np.random.default_rng(index).poisson(10, pixels.shape).astype(np.uint8)


def spoilt(images, spoil):
    return [(spoil(pixels, index), stamp_ns) for index, (pixels, stamp_ns) in enumerate(images)]


@pytest.mark.parametrize('ground', ['gravel', 'snow'])
@pytest.mark.parametrize('spoil', [dirt, shadow, bumper, passer_by])
def test_what_is_not_ground_never_gives_a_sure_wrong_answer(ground, spoil):
    motions = answers(spoilt(film(*WHEELS, ground=ground), spoil))
    assert not [motion for motion in motions if motion.sure and not right(motion, *WHEELS)]


@pytest.mark.parametrize('ground', ['tiles5', 'tiles12', 'tiles26', 'furrows'])
@pytest.mark.parametrize('truth', [(0.8, 0), (0.4, 0), (0.6, 0.5)], ids=str)
def test_ground_that_repeats_never_gives_a_sure_wrong_answer(ground, truth):
    motions = answers(film(*truth, ground=ground))
    assert not [motion for motion in motions if motion.sure and not right(motion, *truth)]


def test_the_wheels_are_not_echoed_when_nothing_can_be_seen():
    assert not answers(film(*WHEELS, ground='blank'))
    assert not answers(spoilt(film(*WHEELS), lens_cap))


def test_a_masked_bumper_is_ignored():
    images = spoilt(film(0.4, 0.2), bumper)
    assert not any(motion.sure for motion in answers(images))
    motions = answers(images, camera=geometry(mask=(0, 0.58, 1, 1)))
    assert all(right(motion, 0.4, 0.2) for motion in motions)
    assert sum(motion.sure for motion in motions) >= 3


@pytest.mark.filterwarnings('error')
@pytest.mark.parametrize('mask', [(0, 0, 1, 1), (0, 0, 1, 0.99), (0.02, 0, 1, 1)], ids=str)
def test_a_sliver_of_ground_is_never_sure(mask):
    assert not any(motion.sure for motion in answers(film(*WHEELS), camera=geometry(mask=mask)))


def test_a_frozen_image_is_neither_a_stop_nor_a_slower_drive():
    images = list(film(0.6, 0, rate=10, count=7))
    images[2:4] = [(images[1][0], stamp_ns) for _, stamp_ns in images[2:4]]
    assert_sure_and_right(answers(images), 0.6, 0, 2)
    assert not answers((images[0][0], stamp_ns) for _, stamp_ns in images)


@pytest.mark.parametrize('rate', [5, 10, 15, 30])
def test_jittery_stamps_give_about_five_pairs_a_second_without_gaps(rate):
    rng, stills = np.random.default_rng(0), [pixels for pixels, _ in film(0, 0, count=31)]
    motions = answers(
        (stills[i % 31], round((i / rate + rng.uniform(-0.01, 0.01)) * SECOND)) for i in range(2 * rate + 1)
    )
    assert 9 <= len(motions) <= 11
    assert [motion.start_ns for motion in motions[1:]] == [motion.end_ns for motion in motions[:-1]]


@pytest.mark.parametrize('jump_ns', [-5 * SECOND, 5 * SECOND])
def test_no_pair_spans_a_jump_in_time(jump_ns):
    images = [(pixels, ns + jump_ns * (i >= 2)) for i, (pixels, ns) in enumerate(film(*WHEELS))]
    assert_sure_and_right(answers(images), *WHEELS, 3)


def test_the_same_images_give_the_same_answers():
    first = answers(film(*WHEELS))
    assert first
    assert answers(film(*WHEELS)) == first
