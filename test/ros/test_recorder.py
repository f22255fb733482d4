import collections
import shutil

import pytest
from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus
from rclpy.parameter import Parameter
from rosbags.highlevel import AnyReader
from sensor_msgs.msg import NavSatFix

from d4l_ros.bags.recording import open_recordings
from d4l_ros.errors import InputError
from d4l_ros.files.parameter_file import load_parameters
from d4l_ros.nodes.base import RobotNode
from d4l_ros.nodes.conversions import msg
from d4l_ros.nodes.recorder import RecorderNode
from d4l_ros.offline.replay import Replay
from d4l_ros.values import SECOND, Image


@pytest.mark.parametrize('ending', ['ctrl_c', 'flat_battery'])
def test_a_replay_learns_from_the_recording(ros, tmp_path, ending):
    settings = {'node.recording_folder': str(tmp_path / 'bags'), 'node.recorded_image_rate': 2, 'use_sim_time': True}
    recorder = ros.start('recorder', 'a200_0001', settings)
    ros.start('simulator', parameters={'robots': 1, 'speed': 10, 'wait_for_learners': True})
    ros.wait_for(lambda: sum(path.stat().st_size for path in tmp_path.glob('bags/*/*.mcap')) > 10**6)
    if ending == 'flat_battery':
        recorder.process.kill()
    assert recorder.stop() == (0 if ending == 'ctrl_c' else -9)

    (bag,) = (tmp_path / 'bags').iterdir()
    assert [path.name for path in bag.glob('*.mcap')] == [f'{bag.name}_0.mcap']  # or `ros2 bag reindex` finds none
    parameters = load_parameters(bag / 'parameters.yaml')
    assert parameters.node.recorded_image_rate == 2
    (recording,) = open_recordings([bag], lambda _: parameters)
    images = sum(isinstance(reading, Image) for reading in recording.readings())
    assert images <= 2 * (recording.end_ns - recording.start_ns) / SECOND + 2
    assert (recording.choice.findings, bool(recording.warnings)) == ((), ending == 'flat_battery')
    replay = Replay([recording])
    collections.deque(replay.run(), maxlen=0)
    status = replay.cores['a200_0001'].status()
    assert status.slip_patches + status.grip_patches > 0


def test_it_keeps_the_position_and_what_this_robot_said_of_itself(ros, tmp_path):
    recorder = ros.add(RecorderNode, 'husky', {'node.recording_folder': str(tmp_path / 'bags')})
    rows = [DiagnosticStatus(hardware_id=robot, message=f'I am {robot}') for robot in ('husky', 'other')]
    messages = {
        '/husky/sensors/gps_0/fix': NavSatFix(latitude=43.5, longitude=-80.5),
        '/husky/slip/status': msg.SlipStatus(slip_labels=21),
        '/diagnostics': DiagnosticArray(status=rows),
    }
    publishers = {topic: ros.node.create_publisher(type(message), topic, 1) for topic, message in messages.items()}
    rounds = []

    def publish():
        if all(publisher.get_subscription_count() for publisher in publishers.values()):
            rounds.append([publishers[topic].publish(message) for topic, message in messages.items()])

    ros.wait_for(lambda: len(rounds) > 10, meanwhile=publish)
    recorder.close()
    with AnyReader(list((tmp_path / 'bags').iterdir())) as bag:
        kept = {each.topic: bag.deserialize(data, each.msgtype) for each, _, data in bag.messages()}
    assert kept['/husky/sensors/gps_0/fix'].latitude == 43.5
    assert kept['/husky/slip/status'].slip_labels == 21
    assert [row.message for row in kept['/diagnostics'].status] == ['I am husky']


def test_parameters_set_before_and_while_it_records_reach_the_file(ros, tmp_path):
    def core(namespace):
        node = RobotNode('d4l', tune=lambda _: None, namespace=namespace, context=ros.node.context)
        ros.executor.add_node(node)
        return node

    ours, theirs = core('husky'), core('other')
    ours.set_parameters([Parameter('map.slip_cost', value=70)])
    ros.add(RecorderNode, 'husky', {'node.recording_folder': str(tmp_path / 'bags')})
    (path,) = tmp_path.glob('bags/*/parameters.yaml')
    ros.wait_for(lambda: load_parameters(path).map.slip_cost == 70)
    changes = (theirs, 'labels.min_effort', 0.3), (ours, 'labels.gamma', 0.2)
    ros.wait_for(
        lambda: load_parameters(path).labels.gamma == 0.2,
        meanwhile=lambda: [node.set_parameters([Parameter(name, value=value)]) for node, name, value in changes],
    )
    assert 'labels.gamma was 0.12 until' in path.read_text()
    assert 'min_effort' not in path.read_text()
    for node in (ours, theirs):
        node.destroy_node()


def test_it_leaves_room_for_checkpoints(ros, tmp_path, monkeypatch):
    ros.add(RecorderNode, 'husky', {'node.recording_folder': str(tmp_path / 'bags')})
    nearly_full = shutil.disk_usage(tmp_path)._replace(free=10**8)
    monkeypatch.setattr('shutil.disk_usage', lambda _: nearly_full)
    with pytest.raises(InputError, match='free some space'):
        ros.wait_for(lambda: False)
    assert list(tmp_path.glob('bags/*/metadata.yaml'))
