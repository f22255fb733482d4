"""All that a launch file does before its first process, which needs no `launch_ros`."""

import dataclasses
import sys

import pytest
from radio_helpers import write_team

from d4l_ros.errors import InputError
from d4l_ros.files.checkpoint import CheckpointFolder
from d4l_ros.launching.plan import Plan, plan_husky, plan_monitor, plan_sim
from d4l_ros.launching.processes import prepare, this_host
from d4l_ros.parameters.launch import HuskyArguments, MonitorArguments, SimArguments


def write_program(path, text=''):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(f'#!/bin/sh\n{text}\n')
    path.chmod(0o755)


@pytest.fixture
def host(tmp_path):
    environment = {'ROS_DISTRO': 'humble', 'ROS_HOME': str(tmp_path), 'PATH': str(tmp_path / 'bin')}
    return dataclasses.replace(this_host(), environment=environment, scratch=tmp_path / 'scratch')


@pytest.fixture
def install(tmp_path, monkeypatch, host):
    """Leaves a machine with only our package, and returns a function that adds a program."""
    prefix = tmp_path / 'prefix'
    (index := prefix / 'share' / 'ament_index' / 'resource_index' / 'packages').mkdir(parents=True)
    monkeypatch.setenv('AMENT_PREFIX_PATH', str(prefix))

    def install(package, executable):
        (index / package).touch()
        write_program(prefix / 'lib' / package / executable)

    for executable in ('d4l_node', 'dmd_tracker', 'monitor'):
        install('d4l_ros', executable)
    return install


def test_whatever_nav2_lacks_is_named(host, install):
    plan = plan_husky(HuskyArguments(nav2=True), host)
    with pytest.raises(InputError, match='install ros-humble-nav2-map-server ros-humble-nav2-lifecycle-manager`'):
        prepare(plan)
    install('nav2_map_server', 'costmap_filter_info_server')
    with pytest.raises(InputError, match='install ros-humble-nav2-lifecycle-manager`'):
        prepare(plan)
    install('nav2_lifecycle_manager', 'lifecycle_manager')
    prepare(plan)


def test_rviz_needs_its_program_and_a_screen_before_any_file_is_written(host, install):
    with pytest.raises(InputError, match=r'ros-humble-rviz2.*rviz:=false'):
        prepare(plan_monitor(MonitorArguments(), host))
    install('rviz2', 'rviz2')
    with pytest.raises(InputError, match='DISPLAY'):
        prepare(plan_monitor(MonitorArguments(), host))
    assert not host.scratch.exists()
    prepare(plan_monitor(MonitorArguments(), dataclasses.replace(host, environment={'DISPLAY': ':0'})))


def test_a_node_that_was_not_built_is_named(host, install):
    with pytest.raises(InputError, match='colcon build'):
        prepare(plan_husky(HuskyArguments(record=True), host))


@pytest.mark.parametrize(
    ('module', 'cure'), [('d4l_ros.msg', 'colcon build'), ('d4l_ros.srv', 'colcon build'), ('numba', 'pip step')]
)
def test_a_missing_module_is_named(monkeypatch, module, cure):
    monkeypatch.setitem(sys.modules, module, None)
    with pytest.raises(InputError, match=cure):
        this_host()


def test_a_bridge_needs_its_key_and_its_port(host, tmp_path):
    team_file = write_team(tmp_path, {'husky': '0013A20000000001'}, link='xbee')
    plan = plan_husky(HuskyArguments(namespace='husky', team_file=str(team_file)), host)
    with pytest.raises(InputError, match=r'radio\.port'):
        prepare(plan)
    (tmp_path / 'team.key').unlink()
    with pytest.raises(InputError, match='d4l keygen'):
        prepare(plan)


def test_a_seed_must_be_readable_unless_the_site_has_a_checkpoint(host, tmp_path):
    plan = plan_husky(HuskyArguments(namespace='husky', model=str(tmp_path / 'gone.npz')), host)
    with pytest.raises(InputError, match=r'gone\.npz'):
        prepare(plan)
    (folder := CheckpointFolder(tmp_path / 'd4l', 'default', 'husky').path).mkdir(parents=True)
    (folder / 'checkpoint.npz').touch()
    prepare(plan)


def test_a_folder_for_the_results_that_cannot_be_made_is_named(host, tmp_path):
    (tmp_path / 'file').touch()
    with pytest.raises(InputError, match='Cannot write to'):
        prepare(plan_sim(SimArguments(out=str(tmp_path / 'file' / 'out')), host))


def test_the_player_must_run_and_have_the_bags_plugin(host, tmp_path):
    plan = Plan((), host.environment, player=('ros2', 'bag', 'play', 'drive'), storage='mcap')
    with pytest.raises(InputError, match='ros-humble-rosbag2`'):
        prepare(plan)
    write_program(tmp_path / 'bin' / 'ros2', 'exit 2')  # it has no `bag` command
    with pytest.raises(InputError, match='ros-humble-rosbag2`'):
        prepare(plan)
    write_program(tmp_path / 'bin' / 'ros2', 'echo "-s {sqlite3}, --storage {sqlite3}"')
    with pytest.raises(InputError, match='ros-humble-rosbag2-storage-mcap'):
        prepare(plan)
    prepare(dataclasses.replace(plan, storage='sqlite3'))
