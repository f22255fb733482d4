import math
from pathlib import Path

import numpy as np
import pytest
import yaml
from geometry_msgs.msg import TransformStamped
from nav_msgs.msg import OccupancyGrid
from rclpy.qos import DurabilityPolicy, QoSCompatibility, QoSProfile, ReliabilityPolicy, qos_check_compatible
from sensor_msgs.msg import CompressedImage, Image
from tf2_msgs.msg import TFMessage
from visualization_msgs.msg import MarkerArray

from d4l_ros.launching.plan import plan_sim
from d4l_ros.launching.processes import prepare, this_host
from d4l_ros.nodes.base import LATCHED
from d4l_ros.nodes.conversions import grid_message, to_grid, transform_message
from d4l_ros.nodes.monitor import MonitorNode
from d4l_ros.parameters.launch import SimArguments
from d4l_ros.values import Grid

# As rviz spells them; it takes any other word for its default.
RELIABILITY = {'Reliable': ReliabilityPolicy.RELIABLE, 'Best Effort': ReliabilityPolicy.BEST_EFFORT}
DURABILITY = {'Volatile': DurabilityPolicy.VOLATILE, 'Transient Local': DurabilityPolicy.TRANSIENT_LOCAL}
TYPES = {'Image': Image, 'Map': OccupancyGrid, 'MarkerArray': MarkerArray}


def subscriptions(displays):
    """The type, topic and QoS of each display."""
    for display in displays:
        yield from subscriptions(display.get('Displays', []))
        if topic := display.get('Topic'):
            kind = TYPES[display['Class'].removeprefix('rviz_default_plugins/')]
            qos = QoSProfile(
                depth=topic['Depth'],
                reliability=RELIABILITY[topic['Reliability Policy']],
                durability=DURABILITY[topic['Durability Policy']],
            )
            yield CompressedImage if topic['Value'].endswith('/compressed') else kind, topic['Value'], qos


def test_every_display_of_the_rviz_file_is_fed_in_a_frame_that_it_can_place(ros, tmp_path):
    plan = plan_sim(SimArguments(robots=2, speed=2, rviz=True, out=str(tmp_path / 'out')), this_host())
    prepare(plan)
    (rviz,) = (node for node in plan.nodes if node.package == 'rviz2')
    manager = yaml.safe_load(Path(rviz.arguments[-1]).read_text())['Visualization Manager']
    displays = list(subscriptions(manager['Displays']))
    heard = {topic: ros.collect(kind, topic, qos) for kind, topic, qos in displays}
    tf = ros.collect(TFMessage, rviz.remappings['/tf'])
    for node in plan.nodes:
        if node is not rviz:
            ros.start_plan(node)

    for kind, topic, qos in displays:
        (publisher,) = ros.wait_for(lambda topic=topic: ros.node.get_publishers_info_by_topic(topic))
        assert publisher.topic_type.endswith(f'/{kind.__name__}')
        assert qos_check_compatible(publisher.qos_profile, qos)[0] != QoSCompatibility.ERROR
    ros.wait_for(lambda: all(messages for topic, messages in heard.items() if 'anomalies' not in topic))
    ros.wait_for(lambda: any(marker.points for marker in heard['/monitor/a200_0002/debug/labels'][-1].markers))
    ros.wait_for(lambda: any('hears' in marker.ns for marker in heard['/monitor/team'][-1].markers))

    ros.wait_for(lambda: tf and len(tf[-1].transforms) == 5)
    parents = {transform.child_frame_id: transform.header.frame_id for transform in tf[-1].transforms}
    for kind, topic, _ in displays:
        for message in heard[topic][-1:] if kind in (OccupancyGrid, MarkerArray) else []:
            for part in getattr(message, 'markers', [message]):
                frame = part.header.frame_id
                assert topic in ('/monitor/team', '/monitor/map') or frame.split('/')[0] == topic.split('/')[2]
                while frame in parents:
                    frame = parents[frame]
                assert frame == manager['Global Options']['Fixed Frame']


def test_robots_stand_at_their_start_poses_or_else_side_by_side(ros, tmp_path):
    (tmp_path / 'team.yaml').write_text('robots: [{name: a, start_pose: [5, 7, 90]}, b, c]')
    ros.add(MonitorNode, parameters={'robots': ['a', 'b', 'c'], 'team_file': str(tmp_path / 'team.yaml')})
    publishers = [ros.node.create_publisher(TransformStamped, f'/{name}/debug/pose', 1) for name in 'abc']
    pose = transform_message(1, 'odom', 'base_link', (2, 0, math.pi / 2))
    team = ros.collect(MarkerArray, '/monitor/team', 1)

    def arrows():
        found = [marker.points for array in team[-1:] for marker in array.markers if marker.ns == 'robots']
        return [(tail.x, tail.y, tip.x, tip.y) for tail, tip in found if tail != tip]

    ros.wait_for(lambda: len(arrows()) == 3, meanwhile=lambda: [publisher.publish(pose) for publisher in publishers])
    expected = [(5.5, 9, 4.5, 9), (37, -0.5, 37, 0.5), (67, -0.5, 67, 0.5)]
    assert arrows() == [pytest.approx(arrow) for arrow in expected]


def test_robots_with_a_shared_position_make_one_map(ros):
    ros.add(MonitorNode, parameters={'robots': ['a', 'b']})
    maps = ros.collect(OccupancyGrid, '/monitor/map', LATCHED)
    # Each knows a square metre ahead of its odometry's origin; b's is 100 m east of a's, and faces north.
    for name, pose, percent in (('a', (537000, 4813000, 0), 0), ('b', (537100, 4813000, math.pi / 2), 100)):
        window = Grid(7, 'odom', (2.0, 0.0), 0.2, np.full((5, 5), percent, np.int8))
        site = transform_message(7, 'utm_17N', 'odom', pose)
        ros.node.create_publisher(TransformStamped, f'/{name}/debug/site', LATCHED).publish(site)
        ros.node.create_publisher(OccupancyGrid, f'/{name}/slip/map', LATCHED).publish(grid_message(window))
    ros.wait_for(lambda: maps and maps[-1].info.width > 400)
    grid = to_grid(maps[-1])
    firm, slippery = (np.argwhere(grid.cells == percent)[:, ::-1] * grid.resolution for percent in (0, 100))
    assert len(firm) == len(slippery) == 25
    assert slippery.mean(axis=0) - firm.mean(axis=0) == pytest.approx((97, 2))
