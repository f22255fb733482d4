from clearpath_platform_msgs.msg import Power
from rclpy.qos import qos_profile_sensor_data
from sensor_msgs.msg import JointState

from d4l_ros.bags.definitions import RELEASED
from d4l_ros.bags.recording import open_recordings
from d4l_ros.messages.topics import Role
from d4l_ros.nodes.base import RobotNode
from d4l_ros.nodes.inputs import Inputs
from d4l_ros.nodes.recorder import RecorderNode
from d4l_ros.parameters import Parameters

POWER = '/husky/platform/mcu/status/power'
WHEELS = ['left_wheel', 'right_wheel']


def repeat(ros, topic, message):
    publisher = ros.node.create_publisher(type(message), topic, qos_profile_sensor_data)
    ros.node.create_timer(0.05, lambda: publisher.publish(message))
    return publisher


def listen(ros, roles=(Role.EFFORT,)):
    node = ros.add(listener, 'husky')
    heard = []
    return Inputs(node, node.parameters.topics, heard.append, roles), heard


def listener(**options):
    return RobotNode('listener', **options)


def test_topics_without_efforts_hide_none_and_an_a200s_currents_take_over(ros):
    power = Power(measured_currents=[1.0, 2.0, 3.0, 4.0])
    repeat(ros, POWER, power)
    empty = repeat(ros, '/husky/platform/joint_states', JointState(name=WHEELS))
    repeat(ros, '/husky/wheels', JointState(name=WHEELS, effort=[-5.0, 6.0]))
    inputs, heard = listen(ros)
    ros.wait_for(lambda: heard)
    assert (heard[0].left, heard[0].right, heard[0].a200) == (5, 6, False)

    power.measured_currents = [1.0, 4.0, 9.0]
    ros.wait_for(lambda: heard[-1].a200 and not empty.get_subscription_count())
    assert (heard[-1].left, heard[-1].right, heard[-1].stamp_ns) == (4, 9, heard[-1].received_ns)
    assert not [finding for finding in inputs.findings() if 'effort' in finding.name]


def test_a_node_that_needs_no_effort_does_not_listen_to_it(ros):
    repeat(ros, POWER, Power(measured_currents=[1.0, 4.0, 9.0]))
    indifferent, _ = listen(ros, [Role.COMMAND])
    _, heard = listen(ros)
    ros.wait_for(lambda: len(heard) > 10)
    assert indifferent.choice.source(Role.EFFORT) is None
    assert ros.node.count_subscribers(POWER) == 1


def test_a_missing_package_is_named(ros, monkeypatch):
    monkeypatch.setattr('d4l_ros.nodes.effort_probes.is_installed', lambda name: 'clearpath' not in name)
    repeat(ros, POWER, Power(measured_currents=[1.0, 4.0, 9.0]))
    inputs, heard = listen(ros)
    (finding,) = ros.wait_for(lambda: [f for f in inputs.findings() if f.name == 'effort_unreadable'])
    assert 'clearpath_platform_msgs; source' in finding.sentence
    assert not heard


def test_the_recorder_stores_the_robots_own_definition(ros, tmp_path, monkeypatch):
    monkeypatch.setitem(RELEASED, 'clearpath_platform_msgs/msg/Power', ('int8 of_another_release',))
    repeat(ros, POWER, Power(measured_currents=[1.0, 4.0, 9.0]))
    recorder = ros.add(RecorderNode, 'husky', {'node.recording_folder': str(tmp_path / 'bags')})
    _, heard = listen(ros)
    ros.wait_for(lambda: len(heard) > 30)
    recorder.close()
    (recording,) = open_recordings(list((tmp_path / 'bags').iterdir()), lambda _: Parameters())
    assert {(effort.left, effort.right) for effort in recording.readings()} == {(4, 9)}
