import json

import pytest

from d4l_ros.cli.main import main
from d4l_ros.experiments.team_size import study
from d4l_ros.experiments.team_size.taught import LabelledDrive, grid_team
from d4l_ros.values import SECOND


@pytest.mark.parametrize(('n_robots', 'n_links'), [(3, 2), (10, 13), (50, 85)])
def test_a_grid_links_each_robot_to_those_beside_it(n_robots, n_links):
    neighbours = grid_team(n_robots, 2000).neighbours
    assert sum(map(len, neighbours.values())) == 2 * n_links
    assert all(name in neighbours[other] for name in neighbours for other in neighbours[name])


def test_a_looped_drive_starts_part_way_and_comes_round_again():
    drive = LabelledDrive([(SECOND, 'mud', 1), (7 * SECOND, 'road', 0)], 10 * SECOND)
    samples = drive.looped(0.5)
    assert [next(samples)[:2] for _ in range(3)] == [(2 * SECOND, 'road'), (6 * SECOND, 'mud'), (12 * SECOND, 'road')]


def test_a_row_of_three_learns_over_the_radio_and_is_plotted(data, tmp_path, monkeypatch):
    monkeypatch.setattr(study, 'SETTINGS', [study.Setting(3, study.SHARED)])
    assert main(['experiment', 'team-size', '--data', str(data), '--out', str(tmp_path)]) == 0
    (team,) = json.loads((tmp_path / 'results.json').read_text())['teams']
    assert team['worst_accuracy'][0][0] < study.TARGET <= team['worst_accuracy'][0][-1]
    assert team['seconds_to_target'][0] <= 180
    assert (tmp_path / 'team_size.png').is_file()
