import json
import math

import numpy as np
import pytest

from d4l_ros.cli.main import main
from d4l_ros.experiments.mission import study
from d4l_ros.experiments.mission.figures import track
from d4l_ros.experiments.mission.navigator import Navigator
from d4l_ros.experiments.mission.patrol import CAMERA, Case, Patrol
from d4l_ros.parameters import Parameters
from d4l_ros.sensing.pose import Pose
from d4l_ros.sim.grounds import sample_grounds
from d4l_ros.sim.robot import Husky
from d4l_ros.sim.scenario import Scenario
from d4l_ros.sim.score import Examiner
from d4l_ros.sim.site import ICE, Site
from d4l_ros.values import KNOWN


def test_a_plan_over_open_ground_is_straight_at_any_bearing():
    """Or its bends would teach what a real planner's do not."""
    navigator, start = Navigator(0), Pose(5, 20)
    path = navigator.plan(start)
    assert np.hypot(*np.diff(path, axis=0).T).sum() == pytest.approx(math.dist(start[:2], navigator.goal), rel=0.002)


def test_true_masks_keep_a_patrol_off_slippery_ground_at_little_cost(tmp_path, monkeypatch):
    monkeypatch.setattr(study, 'CASES', {name: study.CASES[name] for name in ('unaided', 'perfect')})
    monkeypatch.setattr(study, 'LAPS', 1)
    assert main(['experiment', 'mission', '--seed', '7', '--out', str(tmp_path)]) == 0
    results = json.loads((tmp_path / 'results.json').read_text())
    unaided, perfect = results['unaided'], results['perfect']
    assert perfect['first_slippery_m'] < 1 < 15 < unaided['first_slippery_m']
    assert unaided['first_lap_s'] < perfect['first_lap_s'] < 1.2 * unaided['first_lap_s']
    assert (results['seed'], results['figures']) == (7, ['routes.png'])


def test_new_robots_get_under_way_and_learn_ice_by_following_the_advice():
    patrol = Patrol(Case('learned'), Site.generated(101), 101, Parameters())
    logs = patrol.run(55)
    assert all(math.dist(log.steps[0][1:3], log.steps[150][1:3]) > 5 for log in logs)
    examiner, ice = Examiner(Scenario(1, husky=Husky(camera=CAMERA))), sample_grounds()[ICE]
    for seen in (examiner.prediction(member.core.model, ice) for member in patrol.members):
        assert np.mean((seen.probability > 0.5) & (seen.confidence >= KNOWN)) > 0.5
    assert (
        max((steps['metres'] * steps['slippery']).max() for steps in map(track, logs)) < 0.07
    )  # in a tenth of a second


@pytest.mark.parametrize('arguments', [['mission', '--seed', '-1'], ['poisson', '--seed', '1']])
def test_a_seed_that_would_not_be_used_is_refused(tmp_path, arguments):
    assert main(['experiment', *arguments, '--out', str(tmp_path)]) == 2
