import math

import cv2
import numpy as np
import pytest

from d4l_ros.sensing.pose import Pose
from d4l_ros.sim.camera import Camera
from d4l_ros.sim.chassis import GRAVITY
from d4l_ros.sim.grounds import sample_grounds
from d4l_ros.sim.physics.landscape import CLEARANCE, Landscape
from d4l_ros.sim.physics.relief import CELL, CELLS, relief, surface
from d4l_ros.sim.physics.rendering import GROUND, NOTHING, look, paint
from d4l_ros.sim.physics.robot import PhysicalRobot
from d4l_ros.sim.physics.scenario import PhysicalScenario
from d4l_ros.sim.robot import Ammeter, Gyro, Husky
from d4l_ros.sim.routes import silent, steady
from d4l_ros.sim.world import World
from d4l_ros.values import SECOND, DepthImage, Effort, Image, Imu, Odometry

FIRM = sample_grounds()[0]
ICE, MUD = FIRM.slipping_as('ice'), FIRM.slipping_as('mud')
LEVEL = np.zeros((CELLS, CELLS), np.float32)
SLOPE = math.radians(5)
RAMP = LEVEL + (np.arange(CELLS, dtype=np.float32)[:, None] - 200) * np.float32(CELL * math.tan(SLOPE))  # up along x
PERFECT = {'gyro': Gyro(noise=0, bias=(0, 0, 0)), 'ammeter': Ammeter(noise=0)}
UPRIGHT = np.zeros(3), np.eye(3)


@pytest.fixture(scope='module')
def hills():
    return relief(6, seed=0)


def land(ground=FIRM, heights=LEVEL, **scenery):
    return Landscape(World.of_bands([ground]), heights, **scenery)


def last_readings(world, route, yaw=0.0):
    robot = PhysicalRobot('husky', world, route, Husky(camera=Camera(rate=0), **PERFECT), pose=Pose(10, 0, yaw))
    last = {type(reading): reading for reading in robot.advance(robot.now_ns + 3 * SECOND)}
    return last[Odometry], last[Imu], last[Effort]


@pytest.mark.parametrize('speed', [0.0, 0.3], ids=['on the spot', 'curve'])
def test_ice_turns_as_firm_ground_does_on_less_current_and_mud_resists(speed):
    gains, currents = {}, {}
    for ground in FIRM, ICE, MUD:
        wheels, imu, effort = last_readings(land(ground), steady(speed, 0.3))
        assert wheels.yaw_rate == pytest.approx(0.3, abs=0.01)
        gains[ground], currents[ground] = imu.rates[2] / wheels.yaw_rate, effort.right
        assert effort.left < 0.7 if speed else effort.left == pytest.approx(effort.right, rel=0.1)
    # BorealTC's Husky: gains of 1.04 and 1.05, and nine tenths of the currents on ice and on flooring.
    assert [gains[ICE], gains[FIRM]] == pytest.approx([1.04, 1.05], abs=0.06)
    assert 3.8 < currents[ICE] < 4.8 and 8.3 < currents[FIRM] < 10.6
    assert gains[MUD] < 0.8 and currents[MUD] > 8.3


def test_on_a_slope_the_imu_feels_gravity_and_the_motors_the_climb():
    _, imu, uphill = last_readings(land(heights=RAMP), steady(0.5, 0))
    _, _, downhill = last_readings(land(heights=RAMP), steady(0.5, 0), yaw=math.pi)
    assert imu.acceleration == pytest.approx((GRAVITY * math.sin(SLOPE), 0, GRAVITY * math.cos(SLOPE)), abs=0.35)
    # Each side lifts half of 56.4 kg with wheels of 0.165 m, at 0.29 A for each N·m.
    assert (uphill.left - downhill.left) / 2 == pytest.approx(28.2 * GRAVITY * math.sin(SLOPE) * 0.165 * 0.29, rel=0.1)


def test_the_hills_are_as_steep_as_asked(hills):
    smooth = cv2.blur(hills, (41, 41))  # without the bumps
    assert np.degrees(np.quantile(np.hypot(*np.gradient(smooth, CELL)), 0.9)) == pytest.approx(6, rel=0.1)


def test_on_level_ground_both_simulators_draw_the_same_picture():
    camera, world = Camera(flicker=0, noise=0, angles=(5, 30, -10)), World.of_bands(sample_grounds(), width=1)
    robot = PhysicalRobot(
        'husky', Landscape(world, LEVEL), silent, Husky(camera=camera, depth=True), pose=Pose(3, 4, 2)
    )
    last = {type(reading): reading for reading in robot.run(0.1)}
    flat = camera.photograph(world, robot.pose, np.random.default_rng(0))
    assert np.abs(last[Image].pixels - flat.astype(int)).mean() < 3 < flat.std() / 5
    assert np.mean(robot.truth(3.5) == camera.truth(world, robot.pose, 3.5)) > 0.99
    assert np.nanmedian(np.abs(last[DepthImage].metres - camera.for_depth.depth())) < 0.02


def test_each_ray_ends_where_it_first_meets_the_hills(hills):
    camera, origin = Camera(106, 60, angles=(0, 15, 0)), np.array([0, 0, surface(hills, 0.0, 0.0)[0]])
    scene, eye = look(camera, land(heights=hills), origin, np.eye(3)), origin + camera.position
    assert {*scene.met.ravel()} == {GROUND, NOTHING}
    for end in scene.points[scene.depth < 4][::23]:
        clearances = [z - surface(hills, x, y)[0] for x, y, z in np.linspace(eye, end, 50)]
        assert abs(clearances[-1]) < 0.005 and min(clearances) > -0.005


def test_a_rock_hides_the_ground_and_is_not_scored():
    rocky = land(solids=np.array([[2.4, 0, 0, 0.3, 0.3, 128, 0, 0]]))
    scene = look(Camera(106, 60), rocky, *UPRIGHT)
    on_rock = scene.points[scene.met == 0] - (2.4, 0, 0)
    assert np.linalg.norm(on_rock, axis=1) == pytest.approx(0.3, abs=0.001) and np.median(on_rock[:, 0]) < -0.1
    robot = PhysicalRobot('husky', rocky, silent, Husky(camera=Camera(212, 120)))
    red = paint(robot.camera, rocky, robot.chassis.origin, robot.chassis.axes)[..., 1] == 0
    assert red.sum() > 500 and np.mean(robot.truth(3.5)[red] == -1) > 0.95 and robot.truth(3.5)[-1].min() == 0


def test_shadows_lie_away_from_the_sun():
    camera, sun = Camera(212, 120), np.array([-2, 0, 1]) / math.sqrt(5)
    leaves = np.array([[-3.5, 0.8, 3, 0.3, 0.3, 0, 0, 0]])
    light = paint(camera, land(sun=sun, solids=leaves), *UPRIGHT).sum(axis=2) / paint(camera, land(), *UPRIGHT).sum(
        axis=2
    )

    def light_at(forward, left):
        return light.flat[np.hypot(camera.view.forward - forward, camera.view.left - left).argmin()]

    of_leaves, of_mast = light_at(2.5, 0.8), light_at(1.8, 0)
    assert [of_leaves, of_mast] == pytest.approx([0.51, 0.51], abs=0.03)
    assert [light_at(2.5, -0.8), light_at(2.5, 0), light_at(1.8, 0.3)] == pytest.approx([1, 1, 1], abs=0.01)


def test_a_drive_among_trees_repeats_and_touches_none():
    scenario = PhysicalScenario(1, hills=6, wooded_seconds=12, husky=Husky(camera=Camera(64, 48, rate=1)))
    robot, twin = (scenario.robot('a200_0001') for _ in range(2))
    readings, again = list(robot.run(12)), list(twin.run(12))
    assert robot.pose == twin.pose and robot.pose.x > 4
    assert np.array_equal(*([one.pixels for one in each if isinstance(one, Image)] for each in (readings, again)))
    standing = np.array([(x, y) for x, y, z, *_ in robot.world.solids if z == surface(robot.world.heights, x, y)[0]])
    path = np.array([robot.pose_at(reading.stamp_ns)[:2] for reading in readings])
    assert len(standing) > 3 and np.linalg.norm(path[:, None] - standing, axis=2).min() > CLEARANCE - 0.01
