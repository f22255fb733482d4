import re
import subprocess
import sys
import threading
import time
from types import SimpleNamespace

import pytest
from diagnostic_msgs.msg import DiagnosticArray
from rclpy.parameter import Parameter
from rosgraph_msgs.msg import Clock
from std_msgs.msg import Int32

from d4l_ros.errors import InputError
from d4l_ros.launching.processes import this_host
from d4l_ros.launching.supervision import REFUSED
from d4l_ros.nodes import diagnostics, inbox
from d4l_ros.nodes.base import RobotNode
from d4l_ros.nodes.conversions import time_message
from d4l_ros.nodes.diagnostics import Diagnostics, StatusRow
from d4l_ros.parameters import Parameters
from d4l_ros.values import Finding, Severity


class Probe(RobotNode):
    def __init__(self, **options):
        super().__init__('probe', **options)


def make_node(ros, parameters):
    return ros.add(Probe, 'a200_0001', parameters)


def test_ros_itself_reads_the_shipped_parameter_file_as_the_defaults(ros):
    arguments = ['--ros-args', '--params-file', str(this_host().config / 'd4l.yaml')]
    assert Probe(context=ros.node.context, cli_args=arguments).parameters == Parameters()


def test_parameters_arrive_as_planned_and_are_read_only(ros):
    site = '2024: "north" field, é'
    node = make_node(ros, {'labels.gamma': 1, 'drive.lag': 1e-5, 'model.site': site, 'camera.mask': []})
    assert (node.robot, node.parameters.model.site, node.parameters.drive.lag) == ('a200_0001', site, 1e-5)
    assert node.get_parameter('labels.gamma').type_ == Parameter.Type.DOUBLE
    assert not node.set_parameters([Parameter('labels.gamma', value=0.5)])[0].successful


def test_a_misspelt_parameter_names_the_nearest(ros):
    with pytest.raises(InputError, match=r'labels\.gamma'):
        make_node(ros, {'labels.gama': 0.1})


def test_the_clock_cannot_be_changed_under_a_running_node(ros):
    (result,) = make_node(ros, {}).set_parameters([Parameter('use_sim_time', value=True)])
    assert not result.successful
    assert 'restart' in result.reason


@pytest.mark.parametrize('namespace', ['', 'a200_0001'])
def test_diagnostics_reach_the_root_and_the_robots_aggregator_once_each(ros, namespace):
    topics = {'/diagnostics', f'/{namespace}/diagnostics'.replace('//', '/')}
    heard = [ros.collect(DiagnosticArray, topic) for topic in topics]
    outlet = Diagnostics(ros.add(Probe, namespace))
    ros.wait_for(lambda: all(heard), lambda: outlet.publish([StatusRow('row', 'Fine.')]))
    assert [ros.node.count_publishers(topic) for topic in topics] == [1] * len(topics)


def test_nothing_is_logged_as_missing_until_a_player_has_played_a_while(ros, monkeypatch, capfd):
    monkeypatch.setattr(diagnostics, '_GRACE', 0.01)
    node = make_node(ros, {'use_sim_time': True})
    outlet, clock = Diagnostics(node, takes_inputs=True), ros.node.create_publisher(Clock, '/clock', 1)
    severities = {'no_image': Severity.ERROR, 'no_imu': Severity.OK, 'one_class': Severity.WARNING}
    findings = [Finding(name, severity, name) for name, severity in severities.items()]

    def logged_at(sim_ns):
        ros.wait_for(lambda: node.now_ns() == sim_ns, lambda: clock.publish(Clock(clock=time_message(sim_ns))))
        time.sleep(0.02)
        outlet.publish([StatusRow('inputs', '', findings)])
        return re.findall(r'\[(\w+)\] .*: (\w+)$', capfd.readouterr().err, re.MULTILINE)

    assert logged_at(108 * 10**9) == logged_at(100 * 10**9) == []  # the clock runs during the delay, then goes back
    outlet.flow()
    assert logged_at(100 * 10**9 + 1) == []
    assert logged_at(101 * 10**9) == [('WARN', 'no_image'), ('INFO', 'no_imu')]


@pytest.mark.parametrize('name', ['one_class', 'no_blocks'])
def test_what_every_fresh_start_has_is_logged_only_if_it_lasts(ros, monkeypatch, capfd, name):
    clock = SimpleNamespace(now=0.0, monotonic=lambda: clock.now)
    monkeypatch.setattr(diagnostics, 'time', clock)
    outlet = Diagnostics(make_node(ros, {}))

    def warnings_at(seconds):
        clock.now = seconds
        outlet.publish([StatusRow('learning', '', [Finding(name, Severity.WARNING, name)])])
        return capfd.readouterr().err.count(name)

    assert [warnings_at(seconds) for seconds in (6, 20, 90, 100)] == [0, 0, 1, 0]


def test_a_crash_is_told_from_a_refusal(ros):
    def run_with(error):
        program = f"""
from d4l_ros.nodes.base import InputError, run
def make_node(context): raise {error}('why')
raise SystemExit(run(make_node))"""
        return subprocess.run([sys.executable, '-c', program], capture_output=True, check=False).returncode

    assert run_with('InputError') == REFUSED != run_with('KeyError') != 0


def test_a_burst_is_heard_whole_and_in_order(ros):
    heard = []
    make_node(ros, {}).listen(Int32, '/numbers', lambda message: heard.append(message.data), 500)
    publisher = ros.node.create_publisher(Int32, '/numbers', 500)
    ros.wait_for(lambda: heard, meanwhile=lambda: publisher.publish(Int32(data=-1)))
    for number in range(400):
        publisher.publish(Int32(data=number))
    ros.wait_for(lambda: heard[-1] == 399)
    assert heard[-400:] == list(range(400))


def test_simulated_time_is_followed(ros):
    node = make_node(ros, {'use_sim_time': True})
    assert node.now_ns() == 0
    publisher = ros.node.create_publisher(Clock, '/clock', 1)
    ros.wait_for(
        lambda: node.get_clock().now().nanoseconds == 12_000_000_345,
        meanwhile=lambda: publisher.publish(Clock(clock=time_message(12_000_000_345))),
    )


def test_a_message_that_waited_keeps_the_simulated_time_of_its_arrival(ros):
    node = make_node(ros, {'use_sim_time': True})
    publisher = ros.node.create_publisher(Clock, '/clock', 1)

    def set_clock(sim_ns):
        ros.wait_for(lambda: node.now_ns() == sim_ns, lambda: publisher.publish(Clock(clock=time_message(sim_ns))))
        return time.time_ns()

    arrival = set_clock(10**9)
    later = set_clock(2 * 10**9)
    assert 10**9 <= node.arrival_ns(arrival) < 2 * 10**9 == node.arrival_ns(later)


def test_a_players_first_message_is_not_timed_by_the_clock_of_its_delay(ros, monkeypatch):
    monkeypatch.setattr(inbox, '_CLOCK_PATIENCE', 5.0)  # for a busy computer
    node = make_node(ros, {'use_sim_time': True})
    publisher = ros.node.create_publisher(Clock, '/clock', 1)
    ros.wait_for(node.now_ns, lambda: publisher.publish(Clock(clock=time_message(108 * 10**9))))
    setting_back = threading.Timer(0.3, publisher.publish, [Clock(clock=time_message(100 * 10**9))])
    time.sleep(0.1)  # for the last of those to arrive
    setting_back.start()
    assert node.arrival_ns(time.time_ns()) == 100 * 10**9
    setting_back.join()
