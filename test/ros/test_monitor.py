import dataclasses
import math
from pathlib import Path

import numpy as np
import pytest
import yaml
from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus
from geometry_msgs.msg import TransformStamped
from nav_msgs.msg import OccupancyGrid
from rclpy.qos import DurabilityPolicy, QoSCompatibility, QoSProfile, ReliabilityPolicy, qos_check_compatible
from sensor_msgs.msg import CompressedImage, Image
from tf2_msgs.msg import TFMessage
from visualization_msgs.msg import MarkerArray

from d4l_ros.launching.plan import plan_sim
from d4l_ros.launching.processes import prepare, this_host
from d4l_ros.nodes import watched_robot
from d4l_ros.nodes.base import LATCHED
from d4l_ros.nodes.conversions import grid_message, jpeg_message, msg, to_grid, transform_message
from d4l_ros.nodes.monitor import MonitorNode
from d4l_ros.parameters.launch import SimArguments
from d4l_ros.report.mosaic import Tile
from d4l_ros.values import Grid

# As rviz spells them; it takes any other word for its default.
RELIABILITY = {'Reliable': ReliabilityPolicy.RELIABLE, 'Best Effort': ReliabilityPolicy.BEST_EFFORT}
DURABILITY = {'Volatile': DurabilityPolicy.VOLATILE, 'Transient Local': DurabilityPolicy.TRANSIENT_LOCAL}
TYPES = {'Image': Image, 'Map': OccupancyGrid, 'MarkerArray': MarkerArray}


def subscriptions(displays):
    """The type, topic and QoS of each display."""
    for display in displays:
        if topic := display.get('Topic'):
            kind = TYPES[display['Class'].removeprefix('rviz_default_plugins/')]
            qos = QoSProfile(
                depth=topic['Depth'],
                reliability=RELIABILITY[topic['Reliability Policy']],
                durability=DURABILITY[topic['Durability Policy']],
            )
            yield kind, topic['Value'], qos


def arrows(array):
    """Each robot's x, y and heading."""
    ends = [marker.points for marker in array.markers if marker.ns == 'robots']
    return [
        ((tail.x + tip.x) / 2, (tail.y + tip.y) / 2, math.atan2(tip.y - tail.y, tip.x - tail.x) % math.tau)
        for tail, tip in ends
    ]


def test_every_display_of_the_rviz_file_is_fed_in_a_frame_that_it_can_place(ros, tmp_path):
    host = dataclasses.replace(this_host(), config=Path(__file__).parents[2] / 'config')
    plan = plan_sim(SimArguments(robots=2, speed=2, rviz=True, out=str(tmp_path / 'out')), host)
    (rviz,) = (node for node in plan.nodes if node.package == 'rviz2')
    plan = dataclasses.replace(plan, nodes=tuple(node for node in plan.nodes if node is not rviz))
    prepare(plan)
    manager = yaml.safe_load(Path(rviz.arguments[-1]).read_text())['Visualization Manager']
    displays = list(subscriptions(manager['Displays']))
    heard = {topic: ros.collect(kind, topic, qos) for kind, topic, qos in displays}
    tf = ros.collect(TFMessage, rviz.remappings['/tf'])
    for node in plan.nodes:
        ros.start_plan(node)

    for kind, topic, qos in displays:
        (publisher,) = ros.wait_for(lambda topic=topic: ros.node.get_publishers_info_by_topic(topic))
        assert publisher.topic_type.endswith(f'/{kind.__name__}')
        assert qos_check_compatible(publisher.qos_profile, qos)[0] != QoSCompatibility.ERROR
    ros.wait_for(lambda: all(messages for topic, messages in heard.items() if 'anomalies' not in topic))
    ros.wait_for(lambda: any(each.points for array in heard['/monitor/labels'] for each in array.markers))
    ros.wait_for(lambda: any('hears' in marker.ns for marker in heard['/monitor/team'][-1].markers))

    ros.wait_for(lambda: tf and len(tf[-1].transforms) == 5)
    parents = {transform.child_frame_id: transform.header.frame_id for transform in tf[-1].transforms}
    assert parents[manager['Views']['Current']['Target Frame']] == manager['Global Options']['Fixed Frame']
    for kind, topic, _ in displays:
        for message in heard[topic][-1:] if kind in (OccupancyGrid, MarkerArray) else []:
            for part in getattr(message, 'markers', [message]):
                frame = part.header.frame_id
                while frame in parents:
                    frame = parents[frame]
                assert frame == manager['Global Options']['Fixed Frame']


def test_robots_stand_at_their_start_poses_or_else_side_by_side(ros, tmp_path):
    (tmp_path / 'team.yaml').write_text('robots: [{name: a, start_pose: [5, 7, 90]}, b, c]')
    ros.add(MonitorNode, parameters={'robots': ['a', 'b', 'c'], 'team_file': str(tmp_path / 'team.yaml')})
    publishers = [ros.node.create_publisher(TransformStamped, f'/{name}/debug/pose', 1) for name in 'abc']
    pose = transform_message(1, 'odom', 'base_link', (2, 0, math.pi / 2))
    team = ros.collect(MarkerArray, '/monitor/team', 1)

    expected = [(5, 9, math.pi), (37, 0, math.pi / 2), (67, 0, math.pi / 2)]
    ros.wait_for(
        lambda: team and arrows(team[-1]) == [pytest.approx(arrow) for arrow in expected],
        meanwhile=lambda: [publisher.publish(pose) for publisher in publishers],
    )
    (note,) = (marker for marker in team[-1].markers if marker.ns == 'note')
    assert note.text.startswith('2 of 3 have a made-up place')


def test_robots_with_a_shared_position_make_one_map(ros):
    ros.add(MonitorNode, parameters={'robots': ['a', 'b', 'c']})
    maps = ros.collect(OccupancyGrid, '/monitor/map', LATCHED)
    # Each knows a square metre ahead of its odometry's origin; b's is 100 m east of a's, and faces north.
    for name, pose, percent in (('a', (537000, 4813000, 0), 0), ('b', (537100, 4813000, math.pi / 2), 100)):
        window = Grid(7, 'odom', (2.0, 0.0), 0.2, np.full((5, 5), percent, np.int8))
        site = transform_message(7, 'utm_17N', 'odom', pose)
        ros.node.create_publisher(TransformStamped, f'/{name}/debug/site', LATCHED).publish(site)
        ros.node.create_publisher(OccupancyGrid, f'/{name}/slip/map', LATCHED).publish(grid_message(window))
    # c has no position, so nobody knows where its firm ground lies.
    lost = Grid(7, 'odom', (0.0, 0.0), 0.2, np.zeros((5, 5), np.int8))
    ros.node.create_publisher(OccupancyGrid, '/c/slip/map', LATCHED).publish(grid_message(lost))
    relayed = ros.collect(OccupancyGrid, '/monitor/c/slip/map', LATCHED)
    ros.wait_for(lambda: relayed)
    maps.clear()
    ros.wait_for(lambda: maps and maps[-1].info.width > 400)
    grid = to_grid(maps[-1])
    firm, slippery = (np.argwhere(grid.cells == percent)[:, ::-1] * grid.resolution for percent in (1, 98))
    assert len(firm) == len(slippery) == 25
    assert slippery.mean(axis=0) - firm.mean(axis=0) == pytest.approx((97, 2))


def test_the_teams_grids_keep_to_rvizs_ramp_and_the_relayed_ones_are_untouched(ros):
    ros.add(MonitorNode, parameters={'robots': ['a']})
    grid = Grid(7, 'odom', (0.0, 0.0), 0.2, np.array([[0, 1, -1, 50, 98, 99, 100]], np.int8))
    heard = []
    for layer in ('map', 'felt', 'confidence', 'cost_mask', 'speed_mask'):
        ros.node.create_publisher(OccupancyGrid, f'/a/slip/{layer}', LATCHED).publish(grid_message(grid))
        heard.append([ros.collect(OccupancyGrid, f'/monitor/{way}{layer}', LATCHED) for way in ('', 'a/slip/')])
    ros.wait_for(lambda: all(map(all, heard)))
    for drawn, relayed in heard:
        team = to_grid(drawn[-1])
        assert team.cells[1, :9].tolist() == [-1, 1, 1, -1, 50, 98, 98, 98, -1]
        assert ((team.cells >= 0).sum(), team.origin) == (6, pytest.approx((-0.2, -0.2)))
        assert (relayed[-1].header.frame_id, list(relayed[-1].data)) == ('a/odom', grid.cells[0].tolist())


def test_a_tile_tells_the_robots_state_and_its_worst_finding(ros, monkeypatch):
    (robot,) = ros.add(MonitorNode, parameters={'robots': ['fleet/a']})._robots
    status = ros.node.create_publisher(msg.SlipStatus, '/fleet/a/slip/status', 1)
    overlay = ros.node.create_publisher(CompressedImage, '/fleet/a/slip/overlay/compressed', 1)
    diagnostics = ros.node.create_publisher(DiagnosticArray, '/diagnostics', 1)
    rows = [('one/d4l: inputs', 1, 'Mild.'), ('one/d4l: learning', 2, 'Grave.'), ('two/d4l: inputs', 3, 'Not ours.')]
    rows = [DiagnosticStatus(name=name, level=bytes([level]), message=text) for name, level, text in rows]
    image = jpeg_message(np.zeros((6, 8, 3), np.uint8), 1, '')

    def becomes(state, image, **fields):
        def publish():
            status.publish(msg.SlipStatus(robot='one', slip_labels=3, grip_labels=4, **fields))
            overlay.publish(image)
            diagnostics.publish(DiagnosticArray(status=rows))

        ros.wait_for(lambda: robot.tile().state.startswith(state) and robot.tile().warning == 'Grave.', publish)
        return robot.tile()

    assert robot.tile() == Tile('fleet/a', 'Not heard yet', stale=True)
    assert not becomes('Needs slip and grip; 3 slip, 4 grip', image).stale
    becomes('Accuracy 0.75', image, knows_both_classes=True, accuracy=0.75)
    assert becomes('No image', CompressedImage(data=b'damaged')).stale
    becomes('Paused', image, paused=True)
    assert robot.caption() == 'fleet/a (paused)'
    monkeypatch.setattr(watched_robot, 'STALE_IMAGE', -1)
    assert robot.tile().state.startswith('No image for')
    monkeypatch.setattr(watched_robot, 'SILENCE', -1)
    assert robot.tile().state.startswith('Not heard for')
    assert robot.tile().stale
