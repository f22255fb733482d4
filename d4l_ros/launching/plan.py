"""Which processes start with which parameters, as plain data. The launch files and the demo only carry it out."""

from __future__ import annotations

import dataclasses
import importlib.util
import json
import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

import yaml

from d4l_ros.errors import InputError
from d4l_ros.files.parameter_file import ParameterFile, load_parameters
from d4l_ros.files.team_file import load_team, require_member
from d4l_ros.labelling.effort import A200_FIRM_EFFORT
from d4l_ros.parameters import walk
from d4l_ros.parameters.launch import (
    HuskyArguments,
    MonitorArguments,
    ReplayArguments,
    SandboxArguments,
    SimArguments,
)
from d4l_ros.sim.settings import robot_names

DDS_RADIO = {'radio/tx': '/d4l/radio', 'radio/rx': '/d4l/radio'}
# Nav2 reads a cell as base + multiplier * value. Type 0 is a cost, and type 1 a percentage of full speed.
NAV2_FILTERS = {
    'cost': {'type': 0, 'base': 0.0, 'multiplier': 1.0},
    'advice': {'type': 0, 'base': 0.0, 'multiplier': 1.0},
    'speed': {'type': 1, 'base': 100.0, 'multiplier': -1.0},
}
LANE = 16  # m between simulated robots in rviz; each drives along x on a field of its own, and maps about as wide
PLAYER_DELAY = 5  # s, for the nodes to find the bag's topics; the player starts once the learners are ready


@dataclass(frozen=True)
class NodePlan:
    executable: str
    name: str
    namespace: str = ''
    parameters: Mapping[str, object] = field(default_factory=dict)
    remappings: Mapping[str, str] = field(default_factory=dict)
    package: str = 'd4l_ros'
    arguments: tuple[str, ...] = ()
    essential: bool = False  # all the others stop when it ends for good
    respawn: bool = True  # or else its first end is the launch's

    @property
    def learns(self) -> bool:
        return self.executable == 'd4l_node'

    def command_line(self) -> list[str]:
        """All that follows the executable."""
        rules = {'__node': self.name, '__ns': f'/{self.namespace}', **self.remappings}
        words = [*self.arguments, '--ros-args']
        for old, new in rules.items():
            words += ['-r', f'{old}:={new}']
        for name, value in self.parameters.items():
            # JSON's quotes keep text such as a site called 2024 from being read as a number.
            words += ['-p', f'{name}:={json.dumps(value, ensure_ascii=False)}']
        return words


@dataclass(frozen=True)
class Plan:
    nodes: tuple[NodePlan, ...]
    environment: Mapping[str, str]  # all of it, for every process
    files: Mapping[Path, str] = field(default_factory=dict)  # to write first
    player: tuple[str, ...] = ()  # a command; the nodes stop when it ends
    storage: str = ''  # the rosbag2 plugin that the player needs
    precompile: bool = False  # because the data will not wait for a node's first start
    greeting: str = ''
    farewell: str = ''  # unless the launch fails


@dataclass(frozen=True)
class Host:
    """What a plan needs to know of the machine."""

    environment: Mapping[str, str]
    config: Path  # the installed config folder
    scratch: Path  # a folder of this launch's own


def plan_husky(arguments: HuskyArguments, host: Host) -> Plan:
    namespace = checked_namespace(arguments.namespace)
    params_file = _path(arguments.params_file)
    given = {'node.team_file': _path(arguments.team_file), 'node.model_file': _path(arguments.model)}
    overrides = {name: str(value) for name, value in {**given, 'model.site': arguments.site}.items() if value}
    file = ParameterFile(params_file)
    sim_time = arguments.use_sim_time or file.uses_sim_time(namespace)
    learner, tracker, bridge, recorder = _robot(namespace, params_file, overrides, sim_time=sim_time)

    nodes, namespaces = [learner, tracker], [namespace]
    settings = load_parameters(params_file, namespace=namespace, overrides=overrides).node
    if team_file := _path(settings.team_file):
        team = load_team(team_file)
        require_member(team, settings.robot_name(namespace))
        namespaces += [name for name in team.names if name != settings.robot_name(namespace)]
        nodes = [_on_dds(learner), tracker] if team.link == 'dds' else [learner, tracker, bridge]
    if arguments.record:
        nodes.append(recorder)
    if arguments.nav2:
        nodes += _filter_info_servers(namespace, sim_time)
    return Plan(tuple(nodes), host.environment, greeting=' '.join(_warnings(file.remarks(namespaces))))


def plan_sim(arguments: SimArguments, host: Host) -> Plan:
    if (textures := _path(arguments.textures)) and not textures.is_dir():
        raise InputError(f'{textures} is not a folder; name one of ground photographs with textures:=.')
    starts = {name: [0, -LANE * lane, 0] for lane, name in enumerate(robot_names(arguments.robots))}
    plan = _sandbox({name: name for name in starts}, arguments, host, starts)
    parameters = {name: getattr(arguments, name) for name in ('robots', 'seed', 'speed', 'duration', 'textures')}
    simulator = NodePlan('simulator', 'simulator', '', {**parameters, 'wait_for_learners': True}, respawn=False)
    # Without Clearpath's message the simulator reports the joints' effort, which does not say whose it is.
    nodes = [
        dataclasses.replace(node, parameters={'labels.firm_effort': A200_FIRM_EFFORT, **node.parameters})
        if node.learns
        else node
        for node in plan.nodes
    ]
    return dataclasses.replace(plan, nodes=(*nodes, simulator))


def plan_replay(arguments: ReplayArguments, host: Host) -> Plan:
    from d4l_ros.bags.bag import open_bags  # here, to keep them out of a robot's start
    from d4l_ros.launching.playable import require_playable
    from d4l_ros.messages.topics import Role
    from d4l_ros.offline.settings import Settings

    bag = _path(arguments.bag)
    if not bag:
        raise InputError('There is no bag to play; add bag:=PATH.')
    if bag.suffix in ('.bag', '.active'):
        raise InputError(f'`ros2 bag` cannot play the ROS 1 bag {bag}; use `d4l replay`.')
    opened = open_bags([bag])[0]  # only a folder of ROS 1 bags gives several
    storage = require_playable(opened, host.environment.get('ROS_DISTRO', ''))
    said: list[str] = []
    settings = Settings(_path(arguments.params_file), {}, say=said.append)
    recordings = settings.open([bag], others=None)
    for recording in recordings:
        recording.require(Role.IMAGE, Role.COMMAND)
    robots = {recording.name: checked_namespace(recording.namespace) for recording in recordings}
    topics = sorted({source.topic for recording in recordings for source in recording.choice.sources})
    options = f'--clock 100 --rate {arguments.speed:g} --delay {PLAYER_DELAY} --disable-keyboard-controls'.split()
    player = ('ros2', 'bag', 'play', str(opened.path), *options, '--topics', *topics)
    plan = _sandbox(robots, arguments, host, recorded=settings.recorded)
    efforts = (recording.choice.source(Role.EFFORT) for recording in recordings)
    packages = sorted({source.type.partition('/')[0] for source in efforts if source})
    warnings = [
        f'`ros2 bag` cannot play the motor currents without {package}; install it, or use `d4l replay`.'
        for package in packages
        if not importlib.util.find_spec(package)
    ]
    greeting = ' '.join([plan.greeting, *said, *opened.warnings, *warnings])
    return dataclasses.replace(plan, player=player, storage=storage, greeting=greeting)


def plan_monitor(arguments: MonitorArguments, host: Host) -> Plan:
    team_file = _path(arguments.team_file)
    names = load_team(team_file).names if team_file and not arguments.namespace else arguments.namespace.split(',')
    namespaces = list(dict.fromkeys(map(checked_namespace, names)))
    nodes = [NodePlan('monitor', 'monitor', 'monitor', {'robots': namespaces, 'team_file': str(team_file or '')})]
    if not arguments.rviz:
        return Plan(tuple(nodes), host.environment)
    view = host.scratch / 'monitor.rviz'  # a copy, since rviz offers to save over it
    own_frames = {'/tf': '/monitor/tf', '/tf_static': '/monitor/tf_static'}
    nodes.append(NodePlan('rviz2', 'rviz', 'monitor', {}, own_frames, 'rviz2', ('-d', str(view)), respawn=False))
    return Plan(tuple(nodes), host.environment, {view: (host.config / view.name).read_text(encoding='utf-8')})


def checked_namespace(text: str) -> str:
    """Return a namespace without its outer slashes."""
    namespace = text.strip().strip('/')
    if namespace and not all(re.fullmatch(r'[A-Za-z_]\w*', part, re.ASCII) for part in namespace.split('/')):
        raise InputError(f'{text!r} is not a ROS namespace; use letters, digits and underscores, as in a200_0001.')
    return namespace


def private_environment(environment: Mapping[str, str], domain: int) -> dict[str, str]:
    """A copy of `environment` in which ROS reaches only this machine's nodes in `domain`."""
    # Zenoh, for one, ignores the discovery range, and reaches a robot through the local router.
    middleware = environment.get('RMW_IMPLEMENTATION', '')
    if middleware and not middleware.startswith(('rmw_fastrtps', 'rmw_cyclonedds')):
        raise InputError(
            f'Under {middleware} a simulation or replay could reach real robots; '
            'start it with RMW_IMPLEMENTATION=rmw_fastrtps_cpp.'
        )
    # Each of these can lead past the limits below. Clearpath's robots use a discovery server, which ignores domains.
    ways_out = (
        'ROS_DISCOVERY_SERVER',
        'ROS_SUPER_CLIENT',
        'ROS_STATIC_PEERS',
        'ROS_LOCALHOST_ONLY',
        'FASTRTPS_DEFAULT_PROFILES_FILE',
        'FASTDDS_DEFAULT_PROFILES_FILE',
        'FASTDDS_ENVIRONMENT_FILE',
        'CYCLONEDDS_URI',
    )
    private = {name: value for name, value in environment.items() if name not in ways_out}
    private.update(ROS_DOMAIN_ID=str(domain), ROS_AUTOMATIC_DISCOVERY_RANGE='LOCALHOST')
    if environment.get('ROS_DISTRO') == 'humble':  # later releases warn about this one
        private['ROS_LOCALHOST_ONLY'] = '1'
    return private


def _robot(
    namespace: str, params_file: Path | None, overrides: Mapping[str, object], *, sim_time: bool
) -> tuple[NodePlan, NodePlan, NodePlan, NodePlan]:
    """A robot's learner, tracker, bridge and recorder."""

    def settings(node: str) -> dict[str, object]:
        # Our reader checks the file before anything starts, and accepts more of what people type than ROS's does.
        parameters = load_parameters(params_file, namespace=namespace, node=node, overrides=overrides)
        changed = {name: value for name, definition, value in walk(parameters) if value != definition.default}
        return {**changed, 'use_sim_time': sim_time}

    learner = settings('d4l')
    # The robot's name, team and topics are the same for all its nodes, even if only the learner's section has them.
    shared = {name: value for name, value in learner.items() if name.startswith(('node.', 'topics.'))}
    return (
        NodePlan('d4l_node', 'd4l', namespace, learner, essential=True),
        NodePlan('dmd_tracker', 'dmd_tracker', namespace, {**shared, **settings('dmd_tracker')}),
        NodePlan('radio_bridge', 'radio_bridge', namespace, {**shared, **settings('radio_bridge')}),
        NodePlan('recorder', 'd4l_recorder', namespace, learner),
    )


def _on_dds(learner: NodePlan) -> NodePlan:
    return dataclasses.replace(learner, remappings=DDS_RADIO)


def _filter_info_servers(namespace: str, sim_time: bool) -> list[NodePlan]:
    slip = f'/{namespace}/slip' if namespace else '/slip'  # absolute, as a costmap has a namespace of its own
    servers = [
        NodePlan(
            'costmap_filter_info_server',
            f'slip_{mask}_info_server',
            namespace,
            {
                'filter_info_topic': f'{slip}/{mask}_filter_info',
                'mask_topic': f'{slip}/{mask}_mask',
                'use_sim_time': sim_time,
                **reading,
            },
            package='nav2_map_server',
        )
        for mask, reading in NAV2_FILTERS.items()
    ]
    managed = {'autostart': True, 'node_names': [server.name for server in servers], 'use_sim_time': sim_time}
    manager = NodePlan('lifecycle_manager', 'slip_lifecycle_manager', namespace, managed, {}, 'nav2_lifecycle_manager')
    return [*servers, manager]


def _sandbox(
    robots: Mapping[str, str],
    arguments: SandboxArguments,
    host: Host,
    starts: Mapping[str, list[int]] | None = None,
    recorded: Mapping[str, Mapping[str, object]] | None = None,
) -> Plan:
    """A team, by name and namespace, that cannot reach a real robot, a real link or a robot's checkpoints."""
    out = _path(arguments.out) or host.scratch
    if out.exists() and (not out.is_dir() or any(out.iterdir())):
        raise InputError(f'{out} is not an empty folder; name a new one with out:=.')
    team_file = out / 'team.yaml'
    nodes: list[NodePlan] = []
    for name, namespace in robots.items():
        overrides = dict((recorded or {}).get(name, {}))
        overrides |= {'node.robot': name, 'node.team_file': str(team_file), 'node.checkpoint_folder': str(out)}
        if model := _path(arguments.model):
            overrides['node.model_file'] = str(model)
        learner, tracker, _, _ = _robot(namespace, _path(arguments.params_file), overrides, sim_time=True)
        # What was played while a node started again would be missing from the results, unseen.
        nodes += (dataclasses.replace(node, respawn=False) for node in (_on_dds(learner), tracker))
    members = [{'name': name, 'start_pose': starts[name]} if starts else name for name in robots]
    files = {team_file: yaml.safe_dump({'link': 'dds', 'robots': members})}
    if arguments.rviz:
        monitor = plan_monitor(MonitorArguments(namespace=','.join(robots.values()), team_file=str(team_file)), host)
        nodes += monitor.nodes
        files.update(monitor.files)
    taken = host.environment.get('ROS_DOMAIN_ID', '').strip().lstrip('0') == str(arguments.domain)
    domain = arguments.domain + 1 if taken else arguments.domain
    remarks = ParameterFile(_path(arguments.params_file)).remarks(robots.values())
    return Plan(
        tuple(nodes),
        private_environment(host.environment, domain),
        files,
        precompile=True,
        greeting=' '.join([f'Running on this machine only, with ROS_DOMAIN_ID={domain}.', *_warnings(remarks)]),
        farewell=f"Each robot's model.npz is under {out}.",
    )


def _warnings(sentences: list[str]) -> list[str]:
    return [f'Warning: {sentence}' for sentence in sentences]


def _path(text: str) -> Path | None:
    # Shells do not expand the ~ in name:=~/file.
    return Path(text).expanduser().absolute() if text else None
