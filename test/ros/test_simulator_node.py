import time

import numpy as np
import pytest
from geometry_msgs.msg import Twist, TwistStamped
from nav_msgs.msg import OccupancyGrid
from rosgraph_msgs.msg import Clock
from sensor_msgs.msg import CompressedImage, NavSatFix
from tf2_msgs.msg import TFMessage

from d4l_ros.nodes.base import LATCHED, TickingNode
from d4l_ros.nodes.conversions import stamp_ns_of, to_grid
from d4l_ros.nodes.inputs import Inputs
from d4l_ros.nodes.simulator import SimulatorNode
from d4l_ros.parameters import TopicParameters
from d4l_ros.sim.scenario import Scenario
from d4l_ros.values import SECOND, Calibration, Command, Effort, EmergencyStop, Image, Imu, Odometry, Transform

CAMERA = 'sensors/camera_0/color/compressed'


def test_a_robots_inputs_hear_the_scenario_that_the_parameters_name(ros):
    simulator = ros.start('simulator', parameters={'robots': 2, 'seed': 7, 'speed': 3, 'wait_for_learners': True})
    clock, heard = ros.collect(Clock, '/clock'), []
    ros.collect(CompressedImage, f'/a200_0001/{CAMERA}')
    listener = TickingNode('listener', context=ros.node.context, namespace='a200_0002')
    Inputs(listener, TopicParameters(), heard.append)
    ros.executor.add_node(listener)

    kinds = {Calibration, Command, Effort, EmergencyStop, Image, Imu, Odometry, Transform}
    ros.wait_for(lambda: clock and clock[-1].clock.sec > clock[0].clock.sec and set(map(type, heard)) == kinds)
    assert simulator.stop() == 0

    last = {type(reading): reading for reading in heard}
    robot = Scenario(2, seed=7).robot('a200_0002')
    end_ns = max(last[Imu].stamp_ns, last[Image].stamp_ns) + SECOND
    expected = {(type(reading), reading.stamp_ns): reading for reading in robot.advance(end_ns)}
    assert last[Imu].rates == expected[Imu, last[Imu].stamp_ns].rates
    assert np.abs(last[Image].pixels - expected[Image, last[Image].stamp_ns].pixels.astype(int)).mean() < 5
    assert len({reading.child for reading in heard if isinstance(reading, Transform)}) == 4
    assert clock[0].clock.sec == pytest.approx(robot.start_ns / SECOND, abs=600)


def test_without_a_speed_it_keeps_the_wall_clock_and_ends_by_itself(ros):
    before_ns = time.time_ns()
    simulator = ros.start('simulator', parameters={'robots': 1, 'duration': 2, 'wait_for_learners': True})
    images = ros.collect(CompressedImage, f'/a200_0001/{CAMERA}')
    ros.wait_for(lambda: images)
    assert before_ns < stamp_ns_of(images[0]) < time.time_ns()
    assert ros.node.count_publishers('/clock') == 0
    assert simulator.process.wait(60) == 0


@pytest.mark.parametrize('kind', [Twist, TwistStamped])
def test_a_robot_obeys_commands_and_stops_when_they_cease(ros, kind):
    ros.add(SimulatorNode, '', {'robots': 1, 'commands': kind.__name__, 'speed': 3})
    located, fixes = ros.collect(TFMessage, '/a200_0001/tf'), ros.collect(NavSatFix, '/a200_0001/sensors/gps_0/fix')
    publisher, command = ros.node.create_publisher(kind, '/a200_0001/cmd_vel', 1), kind()
    getattr(command, 'twist', command).linear.x = 0.5

    def east(message):
        return sum(link.transform.translation.x for link in message.transforms)

    ros.wait_for(lambda: located and fixes)
    assert east(located[-1]) == pytest.approx(6)
    ros.wait_for(lambda: east(located[-1]) > 6.5, lambda: publisher.publish(command))
    ros.wait_for(lambda: len(located) > 9 and east(located[-1]) == pytest.approx(east(located[-9]), abs=1e-4))
    assert [link.child_frame_id for link in located[-1].transforms] == ['odom', 'base_link']


def test_a_navigator_that_starts_late_gets_a_free_map_of_the_site(ros):
    ros.add(SimulatorNode, '', {'robots': 1, 'commands': 'Twist'})
    maps = ros.collect(OccupancyGrid, '/a200_0001/map', LATCHED)
    ros.wait_for(lambda: maps)
    grid = to_grid(maps[0])
    assert (grid.frame, grid.origin) == ('map', (0, 0)) and not grid.cells.any()
    assert np.multiply(grid.cells.shape, grid.resolution) == pytest.approx([30, 40])


@pytest.mark.parametrize(
    'parameters, cause', [({'robot': 2}, "no parameter 'robot'"), ({'textures': 'x'}, 'no folder')]
)
def test_a_wrong_parameter_ends_it_with_a_sentence(ros, parameters, cause):
    simulator = ros.start('simulator', parameters=parameters)
    assert simulator.process.wait(60) == 1
    assert cause in simulator.log() and 'Traceback' not in simulator.log()
