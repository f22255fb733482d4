"""Real learners and real bridges, as processes. One robot starts from a model, which the radio must spread."""

import contextlib
import ctypes
import itertools
import os
import shutil
import subprocess
import uuid
from pathlib import Path

import numpy as np
import pytest
from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus
from emulated_xbee import TOO_LARGE, Air
from radio_helpers import block, fields, loopback_addresses, write_team

from d4l_ros.files.checkpoint import load_model, save_model
from d4l_ros.launching.processes import private_domain
from d4l_ros.nodes.conversions import block_message, msg, to_block
from d4l_ros.parameters import Parameters
from d4l_ros.robot.robot import Robot
from d4l_ros.values import PATCH

GRIP_AND_SLIP = (
    np.random.default_rng(0).normal([[[[[70]]]], [[[[200]]]]], 12, (2, 50, PATCH, PATCH, 3)).astype(np.uint8)
)


@pytest.fixture(scope='module')
def teacher(tmp_path_factory):
    core = Robot('teacher', Parameters())
    for label, patches in enumerate(GRIP_AND_SLIP):
        for patch in patches:
            core.teach(patch[None], label)
    for _ in range(600):
        core.step()
    path = tmp_path_factory.mktemp('teacher') / 'model.npz'
    save_model(core.model, path)
    return path


def start_robot(ros, name, team_file, model=None, port=''):
    """Return its learner and its bridge."""
    parameters = {
        'node.team_file': str(team_file),
        'node.model_file': str(model or ''),
        'node.checkpoint_folder': str(team_file.parent),
        'node.checkpoint_period': 1.0,
        'node.log_period': 1.0,
        'radio.port': str(port),
    }
    return ros.start('d4l_node', name, parameters), ros.start('radio_bridge', name, parameters)


def has_learned(folder, name):
    path = folder / 'default' / name / 'model.npz'
    if not path.exists():
        return False
    grip, slip = (load_model(path).predict(patches)[0] for patches in GRIP_AND_SLIP)
    return grip.mean() < 0.2 and slip.mean() > 0.8


def latest(diagnostics, name):
    """The newest status of that name, with its values."""
    for status in reversed([status for message in diagnostics for status in message.status]):
        if status.name == name:
            return {
                'level': status.level,
                'message': status.message,
                **{item.key: item.value for item in status.values},
            }
    return {'level': None, 'message': ''}


@pytest.fixture
def air(tmp_path):
    with Air(tmp_path, loss=0.2) as air:
        yield air


def test_two_robots_share_a_model_through_emulated_xbees(teacher, air, ros, tmp_path):
    addresses = {'one': '0013A20000000001', 'two': '0013A20000000002'}
    team_file = write_team(tmp_path, addresses, link='xbee', payload_bytes=66)
    modules = {name: air.add(address, mode=2, payload_bytes=66) for name, address in addresses.items()}
    diagnostics = ros.collect(DiagnosticArray, '/diagnostics')
    processes = [
        *start_robot(ros, 'one', team_file, teacher, modules['one'].path),
        *start_robot(ros, 'two', team_file, None, modules['two'].path),
    ]
    ros.wait_for(lambda: has_learned(tmp_path, 'two'))
    ros.wait_for(lambda: 0.05 < float(latest(diagnostics, 'two/radio_bridge: one').get('loss', 0)) < 0.5)

    modules['two'].unplug()
    ros.wait_for(lambda: 'plugged in' in latest(diagnostics, 'two/radio_bridge: link')['message'])
    modules['two'].plug()
    ros.wait_for(lambda: latest(diagnostics, 'two/radio_bridge: link')['level'] == DiagnosticStatus.OK)
    heard = ros.collect(msg.Block, '/two/radio/rx')
    ros.wait_for(lambda: len(heard) > 10)

    assert TOO_LARGE not in modules['one'].statuses + modules['two'].statuses
    assert [process.stop() for process in processes] == [0] * 4


def ip(command):
    subprocess.run(['ip', *command.split()], check=True)


class Network:
    """A network namespace for each robot, and a cable between each two. Nothing else leads in or out."""

    def __init__(self, stack, names):
        self.hosts = {name: f'192.0.2.{number}' for number, name in enumerate(names, 1)}
        self._spaces = {name: f'd4l-{uuid.uuid4().hex[:8]}-{name}' for name in names}
        for space in self._spaces.values():
            ip(f'netns add {space}')
            stack.callback(ip, f'netns delete {space}')
            ip(f'-n {space} link set lo up')
        for one, other in itertools.combinations(names, 2):
            ip(f'-n {self._spaces[one]} link add to-{other} type veth peer name to-{one} netns {self._spaces[other]}')
        for one, other in itertools.permutations(names, 2):
            ip(f'-n {self._spaces[one]} address add {self.hosts[one]} peer {self.hosts[other]} dev to-{other}')
            self.set_cable(one, other, 'up')

    def set_cable(self, one, other, state):
        ip(f'-n {self._spaces[one]} link set to-{other} {state}')

    @contextlib.contextmanager
    def inside(self, name):
        """Processes that start in this block are in that robot's namespace."""
        setns = ctypes.CDLL(None).setns
        with Path('/proc/thread-self/ns/net').open() as home, Path('/run/netns', self._spaces[name]).open() as away:
            assert setns(away.fileno(), 0) == 0
            try:
                yield
            finally:
                assert setns(home.fileno(), 0) == 0


@pytest.fixture
def network():
    if os.geteuid() or not shutil.which('ip'):
        pytest.skip('making network namespaces needs root and iproute2')
    with contextlib.ExitStack() as stack:
        yield Network(stack, ['one', 'two', 'three'])


def test_three_robots_in_their_own_networks_outlast_a_cut_link(teacher, network, ros, tmp_path):
    team_file = write_team(tmp_path, {name: f'{host}:47400' for name, host in network.hosts.items()}, link='udp')
    cores, bridges = {}, {}

    def hearing():
        # No DDS leads to the robots, so the test has what a user over ssh has: their logs.
        return [core.log().rpartition('hearing ')[2][:1] for core in cores.values()]

    with contextlib.ExitStack() as domains:
        for name in network.hosts:
            domains.enter_context(private_domain())  # DDS's shared memory would ignore the namespaces
            with network.inside(name):
                cores[name], bridges[name] = start_robot(ros, name, team_file, teacher if name == 'one' else None)
        ros.wait_for(lambda: has_learned(tmp_path, 'two') and has_learned(tmp_path, 'three'))
        ros.wait_for(lambda: hearing() == ['2', '2', '2'])

        network.set_cable('one', 'two', 'down')
        ros.wait_for(lambda: hearing() == ['1', '1', '2'])
        ros.wait_for(
            lambda: 'Cannot send to two' in bridges['one'].log() and 'one is not heard' in bridges['two'].log()
        )
        assert has_learned(tmp_path, 'two')

        network.set_cable('one', 'two', 'up')
        ros.wait_for(lambda: hearing() == ['2', '2', '2'])
        assert [process.stop() for process in [*cores.values(), *bridges.values()]] == [0] * 6


def test_a_bridge_runs_without_a_key_only_when_told_to_and_outlives_bad_blocks(ros, tmp_path):
    parameters = {'node.team_file': str(write_team(tmp_path, loopback_addresses(['one', 'two']), link='udp'))}
    (tmp_path / 'team.key').unlink()
    keyless, stranger = ros.start('radio_bridge', 'one', parameters), ros.start('radio_bridge', 'three', parameters)
    for process, words in ((keyless, 'd4l keygen'), (stranger, "'three' is not in the team file")):
        assert ros.wait_for(process.process.poll) == 1
        assert words in process.log()

    diagnostics, heard = ros.collect(DiagnosticArray, '/diagnostics'), ros.collect(msg.Block, '/two/radio/rx')
    for name in ('one', 'two'):
        ros.start('radio_bridge', name, {**parameters, 'radio.unauthenticated': True})
    publisher = ros.node.create_publisher(msg.Block, '/one/radio/tx', 10)
    good = block('one', 'two', 7)

    def publish():
        for each in (block('one', 'nobody'), block('one', 'two', length=500), good):
            publisher.publish(block_message(each))

    ros.wait_for(lambda: heard and 'bad_block' in latest(diagnostics, 'one/radio_bridge: link'), publish)
    assert {fields(to_block(message)) for message in heard} == {fields(good)}
    assert 'unauthenticated' in latest(diagnostics, 'one/radio_bridge: link')
