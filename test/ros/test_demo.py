from d4l_ros.launching.demo import run_demo


def test_a_team_over_real_topics_beats_the_same_robots_alone(tmp_path, monkeypatch):
    monkeypatch.setenv('ROS_HOME', str(tmp_path / 'home'))
    scores = run_demo(tmp_path / 'out')
    assert len(scores) == 3
    for score in scores.values():
        assert score.in_team > max(0.85, score.alone + 0.1)
        assert score.unknown < 0.35
    assert (tmp_path / 'out' / 'team.png').is_file()
    assert not list((tmp_path / 'home').rglob('*.npz')), "a simulation touched the robot's checkpoints"
