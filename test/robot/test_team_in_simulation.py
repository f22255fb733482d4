"""Simulated teams learn over the simulated ZigBee radio, and are scored against the true ground."""

from d4l_ros.offline.replay import Replay
from d4l_ros.offline.team_picture import save_team_picture
from d4l_ros.sim.camera import Camera
from d4l_ros.sim.robot import Husky
from d4l_ros.sim.scenario import Scenario
from d4l_ros.sim.score import Examiner


def learned(recordings, **options):
    replay = Replay(recordings, **options)
    for _ in replay.run():
        pass
    return {name: core.model for name, core in replay.cores.items()}


def test_a_team_with_unlike_cameras_beats_its_robots_alone(tmp_path):
    cameras = [
        Camera(rate=2),
        Camera(640, 480, position=(0.2, 0.1, 1.1), angles=(0, 35, 0), rate=1, gains=(1.25, 1.2, 1.15)),
        Camera(320, 240, 85, distortion=(-0.2, 0.05, 0, 0, 0), rate=2, gains=(0.8, 0.83, 0.8)),
    ]
    scenarios = [Scenario(husky=Husky(camera=camera)) for camera in cameras]
    recordings = [scenario.recordings(34)[index] for index, scenario in enumerate(scenarios)]
    together, alone = learned(recordings), learned(recordings, radio='none')

    for recording in recordings:
        name, examiner = recording.name, Examiner(recording.scenario)
        assert examiner.accuracy_on_teammates_ground(together[name], name) > 0.95
        assert examiner.accuracy_on_teammates_ground(alone[name], name) < 0.8
    save_team_picture(examiner, together, tmp_path / 'team.png')
    assert (tmp_path / 'team.png').stat().st_size > 100_000


def test_a_grey_camera_learns_by_texture_and_brightness():
    scenario = Scenario(1, husky=Husky(camera=Camera(grey=True, rate=2)))
    (model,) = learned(scenario.recordings(60)).values()
    assert Examiner(scenario).accuracy(model) > 0.85
