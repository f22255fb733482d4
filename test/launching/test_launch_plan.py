import dataclasses
import shutil
from pathlib import Path

import pytest
import yaml

from d4l_ros.bags.bag import open_bags
from d4l_ros.bags.writer import write_bag
from d4l_ros.errors import InputError
from d4l_ros.launching.plan import Host, plan_husky, plan_monitor, plan_replay, plan_sim
from d4l_ros.launching.playable import require_playable
from d4l_ros.parameters.launch import HuskyArguments, MonitorArguments, ReplayArguments, SimArguments
from d4l_ros.sim.scenario import Scenario

CONFIG = Path(__file__).resolve().parents[2] / 'config'
TEAM = str(CONFIG / 'team.yaml')
A_ROBOTS_ENVIRONMENT = {
    'PATH': '/usr/bin',
    'ROS_DISTRO': 'humble',
    'ROS_DOMAIN_ID': '77',
    'ROS_LOCALHOST_ONLY': '0',
    'ROS_DISCOVERY_SERVER': '127.0.0.1:11811',
    'ROS_STATIC_PEERS': 'teammate.invalid',
}


@pytest.fixture
def host(tmp_path):
    return Host(A_ROBOTS_ENVIRONMENT, CONFIG, tmp_path / 'scratch')


@pytest.fixture
def save(tmp_path):
    def save(text, name='file.yaml'):
        (tmp_path / name).write_text(text)
        return str(tmp_path / name)

    return save


@pytest.fixture(scope='module')
def bag(tmp_path_factory):
    path = tmp_path_factory.mktemp('bags') / 'drive'
    write_bag(path, 'a200_0001', Scenario(1).robot('a200_0001').run(1.0))
    return str(path)


def by_name(plan):
    return {node.name: node for node in plan.nodes}


def test_a_robot_in_a_team_runs_three_nodes_in_its_namespace(host):
    plan = plan_husky(HuskyArguments(namespace='/a200_0002/', team_file=TEAM, site='2024', model='~/m.npz'), host)
    assert [node.executable for node in plan.nodes] == ['d4l_node', 'dmd_tracker', 'radio_bridge']
    assert plan.environment == A_ROBOTS_ENVIRONMENT
    for node in plan.nodes:
        assert (node.namespace, node.remappings) == ('a200_0002', {})
        assert node.parameters['node.team_file'] == TEAM
        assert 'model.site:="2024"' in node.command_line()
    assert plan.nodes[0].parameters['node.model_file'] == str(Path.home() / 'm.npz')


def test_there_is_no_bridge_alone_or_over_dds(host, save):
    alone = plan_husky(HuskyArguments(record=True), host)
    assert [node.executable for node in alone.nodes] == ['d4l_node', 'dmd_tracker', 'recorder']
    nodes = by_name(plan_husky(HuskyArguments(namespace='a', team_file=save('robots: [a, b]')), host))
    assert 'radio_bridge' not in nodes
    assert nodes['d4l'].remappings['radio/tx'] == nodes['d4l'].remappings['radio/rx'] == '/d4l/radio'


def test_the_parameter_file_reaches_each_node_checked_and_arguments_win(host, save):
    params_file = save(f"""
        d4l:
          ros__parameters:
            use_sim_time: true
            labels: {{gamma: 1}}
            model: {{site: quarry}}
            node: {{team_file: {TEAM}}}
        radio_bridge:
          ros__parameters:
            radio: {{baud_rate: 9600}}
    """)
    nodes = by_name(plan_husky(HuskyArguments(namespace='a200_0001', params_file=params_file, site='dunes'), host))
    assert {'labels.gamma:=1.0', 'model.site:="dunes"', 'use_sim_time:=true'} <= set(nodes['d4l'].command_line())
    assert nodes['radio_bridge'].parameters['radio.baud_rate'] == 9600
    assert nodes['radio_bridge'].parameters['node.team_file'] == TEAM


@pytest.mark.parametrize(
    ('make_plan', 'arguments', 'cause'),
    [
        (plan_husky, HuskyArguments(namespace='a200-0001'), 'not a ROS namespace'),
        (plan_husky, HuskyArguments(namespace='stranger', team_file=TEAM), 'not in the team file'),
        (plan_husky, HuskyArguments(params_file='absent.yaml'), r'absent\.yaml'),
        (plan_sim, SimArguments(out=str(CONFIG)), 'not an empty folder'),
        (plan_replay, ReplayArguments(), 'bag:='),
        (plan_replay, ReplayArguments(bag='absent'), 'absent'),
        (plan_replay, ReplayArguments(bag='old.bag'), 'd4l replay'),
    ],
)
def test_a_mistake_is_named_before_anything_starts(host, make_plan, arguments, cause):
    with pytest.raises(InputError, match=cause):
        make_plan(arguments, host)


def test_the_shipped_nav2_parameters_listen_to_the_info_servers(host):
    plan = plan_husky(HuskyArguments(namespace='a200_0001', nav2=True), host)
    servers = [node for node in plan.nodes if node.package == 'nav2_map_server']
    served = {node.parameters['filter_info_topic']: node.parameters for node in servers}
    assert plan.nodes[-1].parameters['node_names'] == [server.name for server in servers]
    nav2 = yaml.safe_load((CONFIG / 'nav2.yaml').read_text())
    read_by = {}
    for costmap in (nav2[name][name]['ros__parameters'] for name in ('global_costmap', 'local_costmap')):
        for name in costmap['filters']:
            info = served[costmap[name]['filter_info_topic']]
            read_by[info['mask_topic']] = costmap[name]['plugin'], info['type'], info['base'], info['multiplier']
    assert 'slip_speed' not in nav2['global_costmap']['global_costmap']['ros__parameters']['filters']  # it is too slow
    assert read_by == {
        '/a200_0001/slip/cost_mask': ('nav2_costmap_2d::KeepoutFilter', 0, 0, 1),
        '/a200_0001/slip/advice_mask': ('nav2_costmap_2d::KeepoutFilter', 0, 0, 1),
        '/a200_0001/slip/speed_mask': ('nav2_costmap_2d::SpeedFilter', 1, 100, -1),
    }


def test_a_simulation_refuses_a_middleware_that_cannot_be_kept_on_this_machine(host):
    zenoh = dataclasses.replace(host, environment={'RMW_IMPLEMENTATION': 'rmw_zenoh_cpp'})
    with pytest.raises(InputError, match='RMW_IMPLEMENTATION=rmw_fastrtps_cpp'):
        plan_sim(SimArguments(), zenoh)


@pytest.mark.parametrize('kind', ['sim', 'replay'])
def test_a_simulation_or_replay_cannot_reach_a_robot_its_link_or_its_checkpoints(host, save, bag, kind):
    robots_own = save(f'/**: {{ros__parameters: {{node: {{team_file: {TEAM}, checkpoint_folder: /robot}}}}}}')
    if kind == 'sim':
        plan = plan_sim(SimArguments(params_file=robots_own), host)
    else:
        plan = plan_replay(ReplayArguments(params_file=robots_own, bag=bag), host)
    assert plan.environment == {
        'PATH': '/usr/bin',
        'ROS_DISTRO': 'humble',
        'ROS_DOMAIN_ID': '78',
        'ROS_LOCALHOST_ONLY': '1',
        'ROS_AUTOMATIC_DISCOVERY_RANGE': 'LOCALHOST',
    }
    assert {node.executable for node in plan.nodes} - {'simulator'} == {'d4l_node', 'dmd_tracker'}
    for core in (node.parameters for node in plan.nodes if node.name == 'd4l'):
        assert core['use_sim_time']
        assert core['node.checkpoint_folder'] == str(host.scratch)
        assert yaml.safe_load(plan.files[Path(core['node.team_file'])])['link'] == 'dds'
    assert str(host.scratch) in plan.farewell


def edit_metadata(**changes):
    def spoil(folder):
        document = yaml.safe_load((folder / 'metadata.yaml').read_text())
        document['rosbag2_bagfile_information'].update(changes)
        (folder / 'metadata.yaml').write_text(yaml.safe_dump(document))

    return spoil


@pytest.mark.parametrize(
    ('spoil', 'cause'),
    [
        (lambda folder: (folder / 'metadata.yaml').unlink(), 'ros2 bag reindex'),
        (lambda folder: (folder / 'metadata.yaml').write_text(''), 'ros2 bag reindex'),
        (lambda folder: next(folder.glob('*.mcap')).rename(folder / 'renamed.mcap'), 'other files'),
        (lambda folder: shutil.copy(next(folder.glob('*.mcap')), folder / 'unlisted.mcap'), 'other files'),
        (edit_metadata(relative_file_paths=['one.mcap', 'two.mcap']), 'whole folder'),
        (edit_metadata(version=9), 'later release than Humble'),
    ],
)
def test_a_bag_that_ros2_bag_cannot_play_is_refused(host, bag, tmp_path, spoil, cause):
    spoil(shutil.copytree(Path(bag), tmp_path / 'copy'))
    with pytest.raises(InputError, match=f'{cause}.*d4l replay'):
        plan_replay(ReplayArguments(bag=str(tmp_path / 'copy')), host)


def test_other_recorders_bags_are_told_apart(data, tmp_path):
    def storage(path):
        return require_playable(*open_bags([path]), 'jazzy')

    bags = data / 'ros-bags'
    names = ('split_mcap', 'mcap_zstd', 'split_sqlite3', 'db3_zstd')
    assert [storage(bags / name) for name in names] == ['mcap', 'mcap', 'sqlite3', 'sqlite3']
    with pytest.raises(InputError, match='ROS 1'):
        storage(Path(shutil.copy(bags / 'turtlesim_example.lz4.bag', tmp_path)).parent)
    with pytest.raises(InputError, match="name the bag's folder"):
        storage(next(bags.glob('db3_zstd/*.zstd')))


def test_a_bag_may_be_named_by_its_metadata_or_its_file(host, bag):
    file = str(next(Path(bag).glob('*.mcap')))
    for given, played in ((f'{bag}/metadata.yaml', bag), (file, file)):
        plan = plan_replay(ReplayArguments(bag=given), host)
        assert (plan.player[3], plan.storage) == (played, 'mcap')


def test_a_replay_plays_only_the_chosen_inputs(host, save, bag):
    params_file = save('topics: {imu: none}')
    player = plan_replay(ReplayArguments(bag=bag, params_file=params_file), host).player
    assert player[:5] == ('ros2', 'bag', 'play', bag, '--clock')
    topics = player[player.index('--topics') + 1 :]
    assert '/a200_0001/platform/cmd_vel' in topics
    assert not any('imu' in topic for topic in topics)


@pytest.mark.parametrize(
    ('arguments', 'robots'),
    [
        (MonitorArguments(), ['']),
        (MonitorArguments(namespace='a, /fleet/b'), ['a', 'fleet/b']),
        (MonitorArguments(team_file=TEAM), ['a200_0001', 'a200_0002', 'a200_0003']),
    ],
)
def test_the_monitor_watches_the_robots_and_rviz_opens_one_image_panel(host, arguments, robots):
    plan = plan_monitor(arguments, host)
    assert plan.nodes[0].parameters['robots'] == robots
    (text,) = plan.files.values()
    assert text.count('rviz_default_plugins/Image') == 1


def test_sections_for_others_change_nothing_and_one_for_nobody_is_named(host, save):
    params_file = save("""
        amcl: {ros__parameters: {use_sim_time: true}}
        husky/**: {ros__parameters: {use_sim_time: true, drive.lag: 1}}
        /big_huksy/**: {ros__parameters: {labels.gamma: 0.2}}
        """)
    team_file = save('robots: [husky, big_husky]', 'team.yaml')
    plan = plan_husky(HuskyArguments(namespace='big_husky', params_file=params_file, team_file=team_file), host)
    assert plan.nodes[0].parameters == {'node.team_file': team_file, 'use_sim_time': False}
    assert plan.greeting.count('matches no robot') == plan.greeting.count('the nearest is big_husky') == 1
    assert 'matches no robot' in plan_sim(SimArguments(params_file=params_file), host).greeting


def test_a_replay_takes_the_recorded_parameters_under_the_files(host, save, bag, tmp_path):
    shutil.copytree(bag, tmp_path / 'drive')
    save('{drive.lag: 1, labels.gamma: 0.2, node.checkpoint_folder: /robot}', 'drive/parameters.yaml')
    plan = plan_replay(ReplayArguments(bag=str(tmp_path / 'drive'), params_file=save('labels.gamma: 0.3')), host)
    given = by_name(plan)['d4l'].parameters
    assert (given['drive.lag'], given['labels.gamma'], given['node.checkpoint_folder']) == (1, 0.3, str(host.scratch))
    assert 'drive.lag = 1.0' in plan.greeting
