"""The exit codes and lines of output are those seen under `ros2 launch`, or read in rosbag2's source."""

import dataclasses
from pathlib import Path

import pytest

from d4l_ros.errors import InputError
from d4l_ros.launching.plan import Host, plan_husky, plan_sim
from d4l_ros.launching.supervision import FINAL, MAX_SHORT_LIVES, SHORT_LIFE, Response, Supervisor
from d4l_ros.parameters.launch import HuskyArguments, SimArguments

HOST = Host({}, Path('config'), Path('scratch'))
COUNTS = '75 images, 32 slip and 38 grip labels, 165 steps.'
REFUSAL = '[FATAL] [1798303322.2] [d4l_ros]: Recording stops; free some space.\n'


def started(plan):
    supervisor = Supervisor(plan)
    for process in supervisor.nodes:
        supervisor.started(process, 0.0)
    return supervisor


@pytest.fixture
def robot():
    return started(plan_husky(HuskyArguments(namespace='husky', record=True), HOST))


@pytest.fixture
def replay():
    plan = plan_sim(SimArguments(robots=2), HOST)
    return started(dataclasses.replace(plan, nodes=plan.nodes[:-1], player=('ros2', 'bag', 'play')))


def stop(supervisor, counts=COUNTS, code=0):
    for process in supervisor.nodes:
        if process.running:
            supervisor.heard(process, f'[INFO] [1.0] [d4l]: {FINAL} {counts}\n' if counts else '')
            supervisor.ended(process, code, 100.0, stopping=True)
    assert not supervisor.running
    return supervisor.verdict()


@pytest.mark.parametrize('code', [-9, -11, 70, 0])
def test_every_node_of_a_robot_starts_again_however_often_it_dies_after_running_a_while(robot, code):
    for life in range(1, 3 * MAX_SHORT_LIVES):
        for process in robot.nodes:
            step, error = robot.ended(process, code, life * SHORT_LIFE, stopping=False)
            assert (process.node.respawn, step) == (True, Response.GO_ON)
            assert 'starts again' in error
            robot.started(process, life * SHORT_LIFE)
    assert stop(robot) == []


def test_a_learner_that_refuses_its_settings_fails_the_launch_with_its_sentence(robot):
    robot.heard(robot.nodes[0], REFUSAL)
    assert robot.ended(robot.nodes[0], 1, 3.0, stopping=False)[0] is Response.STOP
    with pytest.raises(InputError, match=r'^husky/d4l cannot run: Recording stops; free some space\.$'):
        stop(robot)


def test_learning_goes_on_without_a_node_that_refuses(robot):
    robot.heard(robot.nodes[-1], REFUSAL)
    step, error = robot.ended(robot.nodes[-1], 1, 3000.0, stopping=False)
    assert step is Response.GIVE_UP
    assert error.endswith('free some space.')


def test_a_node_that_crashes_at_every_start_does_not_loop_for_ever(robot):
    core, steps = robot.nodes[0], []
    for now in range(MAX_SHORT_LIVES):
        robot.started(core, now)
        robot.heard(core, 'Traceback (most recent call last):\n  File "x"\nKeyError: 3\n')
        steps.append(robot.ended(core, 70, now + 0.5, stopping=False)[0])
    assert steps == [Response.GO_ON] * (MAX_SHORT_LIVES - 1) + [Response.STOP]
    with pytest.raises(InputError, match='times in a row: KeyError: 3'):
        stop(robot)


def test_the_bag_is_played_once_all_learners_are_ready(replay):
    assert replay.wait_command[-2:] == ['/a200_0001', '/a200_0002']
    assert replay.ended(replay.waiter, 0, 5.0, stopping=False)[0] is Response.PLAY


@pytest.mark.parametrize(('code', 'stopping', 'response'), [(0, True, Response.GO_ON), (1, False, Response.STOP)])
def test_a_wait_that_is_interrupted_or_fails_plays_nothing(replay, code, stopping, response):
    assert replay.ended(replay.waiter, code, 5.0, stopping=stopping)[0] is response


def test_a_finished_replay_gives_each_robots_counts_and_then_its_results(replay):
    assert replay.ended(replay.player, 0, 50.0, stopping=False)[0] is Response.STOP
    assert stop(replay) == [
        f'a200_0001/d4l: {COUNTS}',
        f'a200_0002/d4l: {COUNTS}',
        "Each robot's model.npz is under scratch.",
    ]


@pytest.mark.parametrize(
    ('who', 'output', 'code', 'ending', 'cause'),
    [
        ('player', '', 1, {}, 'exit code is 1'),
        ('player', '[ERROR] [1.0] [rosbag2_player]: Failed to play: bad chunk\n', 0, {}, 'bad chunk'),
        ('player', '', 0, {'counts': '0 images, 0 steps.'}, 'could use no image'),
        ('player', '', 0, {'code': 1}, 'may not have saved'),
        ('player', '', 0, {'code': -9}, 'may not have saved'),
        ('learner', '', -9, {}, 'a200_0001/d4l failed'),
        ('learner', '', 0, {}, 'a200_0001/d4l failed'),
        ('tracker', '', 70, {}, 'dmd_tracker failed'),
    ],
)
def test_a_failed_replay_claims_no_results(replay, who, output, code, ending, cause):
    process = {'player': replay.player, 'learner': replay.nodes[0], 'tracker': replay.nodes[1]}[who]
    replay.heard(process, output)
    assert replay.ended(process, code, 50.0, stopping=False)[0] is Response.STOP
    with pytest.raises(InputError, match=cause) as failure:
        stop(replay, **ending)
    assert 'model.npz' not in str(failure.value)


def test_ctrl_c_is_no_failure_but_is_not_taken_for_the_end_of_the_bag(replay):
    replay.ended(replay.player, 0, 50.0, stopping=True)
    assert 'The bag was stopped before its end.' in stop(replay)


def test_ctrl_c_during_the_start_claims_nothing(replay):
    assert stop(replay, counts='', code=130) == []
