"""The tracker's targets, on part of the data. `benchmarks/tracker_accuracy.py` measures them on all of it."""

import numpy as np

from d4l_ros.bags.recording import open_recordings
from d4l_ros.experiments.tracking.borders import drive, score_borders
from d4l_ros.experiments.tracking.scene import score_scene
from d4l_ros.experiments.tracking.traction import borealtc_logs, drive_logs, score_traction
from d4l_ros.parameters import Parameters
from d4l_ros.sim.grounds import sample_grounds, with_slips
from d4l_ros.sim.scenario import Scenario


def test_the_forecast_matches_comd_and_halves_the_commands_error_on_drive(data):
    errors = score_traction(next(log for log in drive_logs(data) if log.name == 'husky_tile_deflated'))
    assert errors['tracker'] <= min(1.05 * errors['comd'], 0.5 * errors['command'])


def test_the_forecast_matches_comd_on_the_hardest_terrain_of_borealtc(data):
    errors = score_traction(next(log for log in borealtc_logs(data) if log.name == 'sandy_loam'))
    assert errors['tracker'] <= 1.05 * errors['comd']


def test_a_real_learners_map_cuts_the_error_at_borders():
    muddy = with_slips(sample_grounds(), ['mud'])
    scores = score_borders([drive(Scenario(3, seed=11, grounds=muddy).robot('a200_0001'), 110)])
    assert scores['borders'] >= 10
    assert scores['border_with_map'] <= 0.85 * scores['border_without_map']
    assert scores['overall_with_map'] <= scores['overall_without_map']


def test_the_scene_beats_comd_and_finds_objects_on_the_team_recording(data):
    (recording,) = open_recordings([data / 'team-recording/a200_0001'], lambda name: Parameters())
    score = score_scene(recording.readings(), Parameters())
    assert score.error_ratio <= 0.6
    assert score.false_alarms <= 0.01
    assert np.mean(score.objects > 1) >= 0.9
