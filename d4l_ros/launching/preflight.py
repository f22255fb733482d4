"""Refuses, before any process starts, a launch that could not finish on this machine."""

from __future__ import annotations

import importlib
import importlib.util
import os
import re
import subprocess
from collections.abc import Mapping
from pathlib import Path

from ament_index_python.packages import PackageNotFoundError, get_package_prefix

from d4l_ros.errors import InputError
from d4l_ros.files.key_file import team_key
from d4l_ros.files.team_file import load_team
from d4l_ros.launching.plan import NodePlan, Plan
from d4l_ros.parameters import Parameters, override

_BUILD = 'run `colcon build`, or `make build` in a checkout, and source install/setup.bash'
_LIBRARIES = ('numba', 'rosbags')  # those that rosdep does not bring
_SCREENS = ('DISPLAY', 'WAYLAND_DISPLAY', 'QT_QPA_PLATFORM')


def require_installation() -> None:
    """What every plan needs, and making one does too."""
    try:
        get_package_prefix('d4l_ros')
        for module in ('d4l_ros.msg', 'd4l_ros.srv'):
            importlib.import_module(module)
    except (PackageNotFoundError, ImportError, OSError):  # the last if no workspace is sourced at all
        raise InputError(f'The messages of d4l_ros are not built or not sourced; {_BUILD}.') from None
    if missing := [name for name in _LIBRARIES if not importlib.util.find_spec(name)]:
        raise InputError(f'Python lacks {" and ".join(missing)}; run the pip step of docs/install.md as this user.')


def require_runnable(plan: Plan) -> None:
    _require_programs(plan)
    for node in plan.nodes:
        if node.package == 'rviz2' and not any(map(plan.environment.get, _SCREENS)):
            raise InputError('rviz has no screen, as DISPLAY is not set; run it on a desktop, or add rviz:=false.')
        if node.executable == 'radio_bridge':
            _require_link(_parameters(node))
        if node.learns:
            _require_seed(_parameters(node), node.namespace, plan.environment)
    if plan.player:
        _require_player(plan)


def executable_of(node: NodePlan) -> Path:
    return Path(get_package_prefix(node.package), 'lib', node.package, node.executable)


def _is_installed(node: NodePlan) -> bool:
    try:
        return os.access(executable_of(node), os.X_OK)
    except PackageNotFoundError:
        return False


def _require_programs(plan: Plan) -> None:
    missing = list(dict.fromkeys(node.package for node in plan.nodes if not _is_installed(node)))
    if 'd4l_ros' in missing:
        raise InputError(f'Some nodes of d4l_ros are not installed; {_BUILD}.')
    if missing:
        option = 'rviz' if 'rviz2' in missing else 'nav2'
        raise InputError(
            f'This machine lacks {" and ".join(missing)}; run {_apt(plan, *missing)}, or launch with {option}:=false.'
        )


def _require_link(parameters: Parameters) -> None:
    """An XBee itself may be plugged in later."""
    team_file = Path(parameters.node.team_file).expanduser()
    team_key(parameters.radio, team_file)
    if load_team(team_file).link == 'xbee':
        from d4l_ros.links.xbee import require_port  # needs an optional library, and says so

        require_port(parameters.radio)


def _require_seed(parameters: Parameters, namespace: str, environment: Mapping[str, str]) -> None:
    settings = parameters.node
    if settings.model_file:
        from d4l_ros.files.checkpoint import CheckpointFolder, load_model  # here, since numba comes with them

        root, robot = settings.checkpoint_root(environment), settings.robot_name(namespace)
        if not any(CheckpointFolder(root, parameters.model.site, robot).path.glob('*.npz')):  # or it may go unused
            load_model(Path(settings.model_file).expanduser())


def _require_player(plan: Plan) -> None:
    try:
        usage = subprocess.run(
            [*plan.player[:3], '--help'], env=plan.environment, capture_output=True, text=True, check=True
        ).stdout
    except (OSError, subprocess.CalledProcessError):
        raise InputError(f'`ros2 bag play` does not run; run {_apt(plan, "rosbag2")}, or use `d4l replay`.') from None
    # Its help lists the storage plugins that are installed. Humble's may lack mcap.
    readers = re.search(r'--storage \{(.*?)\}', usage)
    if readers and plan.storage not in readers[1].split(','):
        plugin = 'rosbag2_storage_mcap' if plan.storage == 'mcap' else 'rosbag2_storage_default_plugins'
        raise InputError(f'This `ros2 bag` cannot read {plan.storage}; run {_apt(plan, plugin)}, or use `d4l replay`.')


def _parameters(node: NodePlan) -> Parameters:
    return override(Parameters(), {name: value for name, value in node.parameters.items() if name != 'use_sim_time'})


def _apt(plan: Plan, *packages: str) -> str:
    distro = plan.environment.get('ROS_DISTRO') or '$ROS_DISTRO'
    names = [f'ros-{distro}-{package.replace("_", "-")}' for package in packages]
    return f'`sudo apt install {" ".join(names)}`'
