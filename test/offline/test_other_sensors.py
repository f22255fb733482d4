"""The main job on real ground and real physics, and on robots that lack a sensor or have a bad one."""

from dataclasses import replace
from types import SimpleNamespace

import numpy as np

from d4l_ros.bags.recording import open_recordings
from d4l_ros.offline.replay import Replay
from d4l_ros.offline.survey import Survey
from d4l_ros.parameters import Parameters, override
from d4l_ros.robot.robot import Robot
from d4l_ros.sim.camera import Camera
from d4l_ros.sim.grounds import Ground, sample_grounds
from d4l_ros.sim.robot import Husky, SimulatedRobot
from d4l_ros.sim.routes import steady
from d4l_ros.sim.world import World
from d4l_ros.values import KNOWN, SECOND, Calibration, Image, Imu, LabelledPatches, Prediction, Transform

GRAVEL, _, _, _, GRASS = sample_grounds()


def learn(recordings, parameters_of=lambda name: Parameters(), observe=lambda name, output: None):
    replay = Replay(recordings, parameters_of)
    for _ in replay.run(observe):
        pass
    return replay.cores


def playable(name, readings):
    return SimpleNamespace(name=name, readings=list(readings).__iter__)


def opened(*paths):
    return open_recordings(paths, lambda name: Parameters())


def test_ice_and_mud_are_learned_under_contact_physics(data):
    (core,) = learn(opened(data / 'physics-recording' / 'a200_0001')).values()
    score = Survey.read(data / 'physics-recording').score(core.model)
    assert score.balanced_accuracy >= 0.95
    assert score.false_safe < 0.05


def test_a_real_ride_on_paving_grips_by_its_camera_and_is_not_called_slippery(data):
    outputs = []

    def observe(name, output):
        outputs.append(replace(output, image=None) if isinstance(output, Prediction) else output)

    learn(opened(data / 'real-ride' / 'rover'), observe=observe)
    slips = [output.label.slip for output in outputs if isinstance(output, LabelledPatches)]
    assert slips.count(False) >= max(15, 4 * slips.count(True))
    published = [(one.probability > 0.5) & (one.confidence >= KNOWN) for one in outputs if isinstance(one, Prediction)]
    assert np.concatenate(published).mean() <= 0.02


def test_a_stock_husky_learns_wheelspin_without_a_turn_and_calls_nothing_firm():
    world = World.of_bands([GRAVEL, GRASS.slipping_as('wheelspin')])
    robot = SimulatedRobot('husky', world, steady(0.8, 0), Husky(gyro=None, ammeter=None))
    core = learn([playable('husky', robot.run(36))])['husky']
    right, firm = [], []
    for ground in world.grounds:
        surveyor = SimulatedRobot('husky', World.of_bands([ground], seed=1), steady(0.8, 0), seed=1)
        seer = Robot('seer', Parameters())
        seer.start_from(core.model)
        seen = [one for one in seer.play(surveyor.run(1)) if isinstance(one, Prediction)]
        probability, confidence = np.hstack([(one.probability, one.confidence) for one in seen])
        right.append(np.mean((probability > 0.5) == ground.slippery))
        firm.append(np.mean((probability <= 0.5) & (confidence >= KNOWN)))
    assert np.mean(right) >= 0.9
    assert max(firm) < 0.02
    assert core.status().grip_labels == 0


def test_a_stuck_robot_does_not_label_the_ground_that_it_never_reached():
    world = World.of_bands([Ground('hole', GRAVEL.photo, grip=0, headway=0)])
    robot = SimulatedRobot('husky', world, steady(0.7, 0.4), Husky(camera=Camera(rate=3)))
    outputs = Robot('husky', Parameters()).play(robot.run(12))
    labelled = [output for output in outputs if isinstance(output, LabelledPatches)]
    assert sum(one.label.slip for one in labelled) > 30
    assert not any(len(one.patches) for one in labelled)


def test_a_gyro_on_its_side_teaches_no_slip(drives):
    readings = [replace(one, rates=one.rates[::-1]) if isinstance(one, Imu) else one for one in drives['a200_0002']]
    core = Robot('husky', Parameters())
    labels = [output.label for output in core.play(readings) if isinstance(output, LabelledPatches)]
    assert 'gyro_sideways' in [finding.name for finding in core.frontend.findings()]
    assert {(label.cue.value, label.slip) for label in labels} == {('wheelspin', False)}


def test_a_robot_with_only_a_camera_learns_from_its_team(drives):
    camera = (one for one in drives['a200_0002'] if isinstance(one, Image | Calibration | Transform))
    teacher = drives['a200_0001']
    later = [replace(teacher[-1], received_ns=teacher[-1].received_ns + 4 * SECOND)]  # time for the last news to arrive
    cores = learn(
        [playable('teacher', teacher + later), playable('pupil', camera)],
        lambda name: override(Parameters(), {'labels.enabled': name == 'teacher'}),
    )
    status = cores['pupil'].status()
    assert (status.slip_labels, status.grip_labels, status.knows_both_classes) == (0, 0, True)
    assert [finding.name for finding in cores['pupil'].frontend.findings()] == ['no_odometry']
