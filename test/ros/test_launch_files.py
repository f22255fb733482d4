"""Runs under the real `ros2 launch`. The ROS wheels lack it."""

import contextlib
import importlib.util
import os
import re
import signal
import socket
import subprocess
from pathlib import Path

import pytest
from tf2_msgs.msg import TFMessage

from d4l_ros.bags.writer import write_bag
from d4l_ros.files.checkpoint import load_model
from d4l_ros.files.key_file import create_key
from d4l_ros.sim.scenario import Scenario

pytestmark = pytest.mark.skipif(not importlib.util.find_spec('launch_ros'), reason='needs launch_ros')


@pytest.fixture
def launch(ros, tmp_path):
    """Starts a launch file, and returns its process and a function that reads its output."""
    processes = []
    output = tmp_path / 'launch.log'

    def launch(name, **arguments):
        command = ['ros2', 'launch', 'd4l_ros', f'{name}.launch.py', *(f'{k}:={v}' for k, v in arguments.items())]
        with output.open('w') as file:
            processes.append(subprocess.Popen(command, stdout=file, stderr=file, start_new_session=True))
        return processes[-1], output.read_text

    yield launch
    for process in processes:
        if process.poll() is None:
            os.killpg(process.pid, signal.SIGKILL)
    print(output.read_text())


def ends_cleanly(ros, process, read):
    ros.wait_for(lambda: process.poll() is not None)
    return process.returncode == 0 and 'process has died' not in read() and 'Traceback' not in read()


def test_husky(ros, launch, tmp_path):
    with socket.socket(type=socket.SOCK_DGRAM) as probe:
        probe.bind(('127.0.0.1', 0))
        robots = f"[{{name: husky, address: '127.0.0.1:{probe.getsockname()[1]}'}}]"
    (tmp_path / 'team.yaml').write_text(f'link: udp\nrobots: {robots}')
    create_key(tmp_path / 'team.key')
    (tmp_path / 'mine.yaml').write_text(f'node: {{recording_folder: {tmp_path / "bags"}}}')
    files = {'team_file': tmp_path / 'team.yaml', 'params_file': tmp_path / 'mine.yaml'}
    process, read = launch('husky', namespace='husky', site=2024, record='true', **files)
    expected = {(name, '/husky') for name in ('d4l', 'dmd_tracker', 'radio_bridge', 'd4l_recorder')}
    ros.wait_for(lambda: expected <= set(ros.node.get_node_names_and_namespaces()) and 'grip labels' in read())
    os.killpg(process.pid, signal.SIGINT)  # as a terminal does
    assert ends_cleanly(ros, process, read)
    assert (tmp_path / 'd4l' / '2024' / 'husky' / 'model.npz').is_file()
    assert list(tmp_path.glob('bags/*/metadata.yaml'))


def pids(log, executable=r'\w+'):
    return [int(pid) for pid in re.findall(rf'\[{executable}-\d+\]: process started with pid \[(\d+)', log)]


def running(log):
    """Linux is asked, as ROS's graph can go on listing a node that has ended."""
    count = 0
    for pid in pids(log):
        with contextlib.suppress(FileNotFoundError, ProcessLookupError):
            count += 'zombie' not in Path(f'/proc/{pid}/status').read_text()  # in a container, nobody may reap it
    return count


def fails_without_orphans(ros, process, read):
    ros.wait_for(lambda: process.poll() is not None)
    return process.returncode == 1 and not running(read())


def test_a_node_that_dies_starts_again_and_one_that_refuses_does_not(ros, launch, tmp_path):
    (tmp_path / 'mine.yaml').write_text(f'node: {{recording_folder: {tmp_path / "mine.yaml" / "bags"}}}')
    process, read = launch('husky', params_file=tmp_path / 'mine.yaml', record='true')
    ros.wait_for(lambda: 'Ready to learn' in read() and 'go on without it: Cannot record' in read())
    os.kill(*pids(read(), 'd4l_node'), signal.SIGKILL)
    ros.wait_for(lambda: read().count('Ready to learn') == 2)
    assert len(pids(read(), 'recorder')) == 1
    os.killpg(process.pid, signal.SIGINT)
    ros.wait_for(lambda: process.poll() is not None)
    assert process.returncode == 0


def test_the_nodes_save_and_stop_when_only_the_launch_is_terminated(ros, launch, tmp_path):
    process, read = launch('husky')
    ros.wait_for(lambda: 'Ready to learn' in read())
    assert running(read()) == 2
    process.terminate()
    ros.wait_for(lambda: not running(read()))
    assert (tmp_path / 'd4l' / 'default' / 'robot' / 'checkpoint.npz').is_file()


def test_a_learner_that_refuses_ends_the_launch(ros, launch, tmp_path):
    (folder := tmp_path / 'd4l' / 'default' / 'robot').mkdir(parents=True)
    (folder / 'other.npz').touch()  # so that only the node can tell that it needs the seed
    process, read = launch('husky', model=tmp_path / 'gone.npz')
    assert fails_without_orphans(ros, process, read)
    assert len(pids(read(), 'd4l_node')) == 1
    assert 'gone.npz' in read().splitlines()[-1]


def test_a_replay_whose_player_dies_fails_and_names_no_results(ros, launch, tmp_path):
    write_bag(tmp_path / 'bag', 'a200_0001', Scenario(1).robot('a200_0001').run(2))
    process, read = launch('replay', bag=tmp_path / 'bag', domain=72)
    os.kill(*ros.wait_for(lambda: pids(read(), 'player')), signal.SIGKILL)
    assert fails_without_orphans(ros, process, read)
    assert 'is under' not in read()


def test_monitor(ros, launch):
    tf = ros.collect(TFMessage, '/monitor/tf')
    process, read = launch('monitor', namespace='a,b', rviz='false')
    ros.wait_for(lambda: tf)
    os.killpg(process.pid, signal.SIGINT)
    assert ends_cleanly(ros, process, read)


@pytest.mark.parametrize('name', ['sim', 'replay'])
def test_a_simulation_or_replay_learns_and_names_its_results(ros, launch, tmp_path, name):
    write_bag(tmp_path / 'bag', 'a200_0001', Scenario(1).robot('a200_0001').run(40))
    source = {'sim': {'robots': 1, 'duration': 40}, 'replay': {'bag': tmp_path / 'bag'}}[name]
    domain = 70 + (name == 'sim')  # tests run side by side
    process, read = launch(name, out=tmp_path / 'out', speed=3, domain=domain, **source)
    assert ends_cleanly(ros, process, read)
    assert f'is under {tmp_path / "out"}' in read()
    assert re.search(r'a200_0001/d4l: [1-9]\d* images', read())
    assert load_model(tmp_path / 'out' / 'default' / 'a200_0001' / 'model.npz').steps > 0


def test_a_mistake_is_one_sentence(ros, launch):
    process, read = launch('sim', robots='many')
    ros.wait_for(lambda: process.poll() is not None)
    assert process.returncode == 1
    assert "robots is 'many'" in read()
    assert 'Traceback' not in read()
