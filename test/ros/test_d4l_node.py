import re
import signal

import numpy as np
import pytest
from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus
from nav_msgs.msg import OccupancyGrid
from sensor_msgs.msg import Image
from std_srvs.srv import SetBool

from d4l_ros.files.checkpoint import save_model
from d4l_ros.launching.plan import DDS_RADIO
from d4l_ros.launching.supervision import FINAL
from d4l_ros.messages.outputs import GRID_TOPICS
from d4l_ros.nodes.base import LATCHED
from d4l_ros.nodes.conversions import msg, stamp_ns_of, to_grid
from d4l_ros.nodes.d4l import D4lNode
from d4l_ros.sim.robot import START_NS

ROBOT = 'a200_0001'


def findings(diagnostics):
    return {entry.key: entry.value for array in diagnostics[-1:] for status in array.status for entry in status.values}


def test_it_says_what_it_lacks_then_learns_when_the_drivers_start(ros, tmp_path):
    diagnostics = ros.collect(DiagnosticArray, '/diagnostics')
    statuses = ros.collect(msg.SlipStatus, f'/{ROBOT}/slip/status')
    overlays = ros.collect(Image, f'/{ROBOT}/slip/overlay')
    node = ros.start('d4l_node', ROBOT, {'use_sim_time': True, 'node.log_period': 1})
    ros.wait_for(lambda: {'no_clock', 'no_image', 'no_command'} <= findings(diagnostics).keys())
    assert diagnostics[-1].status[0].level == DiagnosticStatus.ERROR

    ros.start('simulator', parameters={'robots': 1, 'speed': 5})
    ros.wait_for(lambda: statuses and statuses[-1].steps > 100 and overlays)
    ros.wait_for(lambda: not {'no_clock', 'no_image', 'no_command', 'one_class'} & findings(diagnostics).keys())
    assert statuses[-1].slip_labels > 0 < statuses[-1].grip_labels
    assert START_NS < stamp_ns_of(statuses[-1]) < START_NS + 10**14
    assert overlays[-1].encoding == 'rgb8'
    assert f'Taking command from /{ROBOT}/platform/cmd_vel.' in node.log()
    assert 'grip labels' in node.log()

    grids = {name: ros.collect(OccupancyGrid, f'/{ROBOT}/{topic}', LATCHED) for name, topic in GRID_TOPICS.items()}
    ros.wait_for(lambda: all(grids.values()) and to_grid(grids['slip'][-1]).cells.max() > 50)
    assert {messages[-1].header.frame_id for messages in grids.values()} == {'odom'}
    assert np.min(grids['cost'][-1].data) == -1
    assert np.min(grids['speed'][-1].data) == 0  # for Nav2 an unknown speed cell is an error

    published = dict(ros.node.get_publisher_names_and_types_by_node('d4l', f'/{ROBOT}'))
    assert not [types for types in published.values() if 'Twist' in types[0] or 'TFMessage' in types[0]]

    while node.process.poll() is None:  # however many Ctrl-Cs arrive
        node.process.send_signal(signal.SIGINT)
        ros.executor.spin_once(timeout_sec=0.01)
    assert node.stop() == 0
    assert 'Traceback' not in node.log()
    assert re.search(rf'{FINAL} [1-9]\d* images', node.log())
    assert (tmp_path / 'd4l' / 'default' / ROBOT / 'model.npz').is_file()


def test_a_robot_without_a_camera_takes_up_its_teammates_model(ros, tmp_path, trained):
    save_model(trained.model, tmp_path / 'model.npz')
    (tmp_path / 'team.yaml').write_text('robots: [veteran, novice]\nbytes_per_second: 20000')
    team = {'node.team_file': str(tmp_path / 'team.yaml')}
    diagnostics = ros.collect(DiagnosticArray, '/diagnostics')
    ros.start('d4l_node', 'novice', team, DDS_RADIO)
    assert 'veteran' in ros.wait_for(lambda: findings(diagnostics).get('no_blocks'))
    assert 'overlay' not in findings(diagnostics)['no_image'], 'its own picture is offered as a camera'
    ros.start('d4l_node', 'veteran', {**team, 'node.model_file': str(tmp_path / 'model.npz')}, DDS_RADIO)
    statuses = ros.collect(msg.SlipStatus, '/novice/slip/status')
    ros.wait_for(lambda: statuses and statuses[-1].knows_both_classes and statuses[-1].neighbours[0].disagreement < 0.1)
    assert (statuses[-1].images, statuses[-1].neighbours[0].name) == (0, 'veteran')

    ros.call(SetBool, '/veteran/d4l/pause', data=True)
    ros.wait_for(lambda: 'veteran is paused' in statuses[-1].neighbours[0].problem)
    ros.wait_for(lambda: 'neighbour_paused' in findings(diagnostics))
    ros.call(SetBool, '/veteran/d4l/pause', data=False)
    ros.wait_for(lambda: not statuses[-1].neighbours[0].problem)


@pytest.mark.parametrize(
    ('parameters', 'cause'), [({'labels.gama': 0.1}, 'labels.gamma'), ({'node.model_file': __file__}, 'is damaged')]
)
def test_a_mistake_ends_it_with_one_sentence(ros, parameters, cause):
    node = ros.start('d4l_node', ROBOT, parameters)
    ros.wait_for(lambda: node.process.poll() is not None)
    assert node.stop() == 1
    assert cause in node.log().splitlines()[-1]
    assert 'Traceback' not in node.log()


def test_the_manual_lists_every_topic_and_service(ros, pytestconfig):
    node = ros.add(D4lNode)
    manual = (pytestconfig.rootpath / 'docs' / 'ros.md').read_text(encoding='utf-8')
    names = [end.topic_name for end in (*node.publishers, *node.subscriptions)]
    names += [service.srv_name for service in node.services if service.srv_name.startswith('d4l/')]
    assert [name for name in names if 'parameter' not in name and f'{name.lstrip("/")}`' not in manual] == []
