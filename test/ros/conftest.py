"""Runs real nodes, as separate processes, in a localhost-only domain of the test's own."""

import contextlib
import importlib.util
import os
import time

import pytest

from d4l_ros.offline.replay import Replay
from d4l_ros.sim.scenario import Scenario

PATIENCE = 300  # s; only a failing test waits this long

os.environ['ROS_PYTHON_CHECK_FIELDS'] = '1'  # Humble always checks a message's fields; Jazzy must be asked

HAS_ROS = importlib.util.find_spec('rclpy') and importlib.util.find_spec('d4l_ros.msg')
if HAS_ROS:
    from rclpy.node import Node

    from d4l_ros.launching.plan import NodePlan
    from d4l_ros.launching.processes import NodeProcess, private_domain
    from d4l_ros.nodes.base import spinning


class SkippedModule(pytest.Module):
    def collect(self):
        pytest.skip('needs rclpy and the generated messages; see docs/install.md')


def pytest_pycollect_makemodule(module_path, parent):
    """Without ROS these files cannot even be imported, so each is reported as skipped."""
    return None if HAS_ROS else SkippedModule.from_parent(parent, path=module_path)


class Ros:
    """Starts nodes, and talks to them through `node`."""

    def __init__(self, stack, folder):
        self._stack = stack
        self._folder = folder
        self._processes = []
        self.node, self.executor = stack.enter_context(spinning(lambda context: Node('test', context=context), []))

    def start(self, executable, namespace='', parameters=None, remappings=None):
        name = executable.removesuffix('_node')
        return self.start_plan(NodePlan(executable, name, namespace, parameters or {}, remappings or {}))

    def start_plan(self, plan):
        process = NodeProcess(plan, self._folder / f'{len(self._processes)}-{plan.name}.log')
        self._processes.append(process)
        return self._stack.enter_context(process)

    def add(self, node_type, namespace='', parameters=None):
        """Run a node in this process, which starts quicker."""
        arguments = NodePlan('', node_type.__name__, namespace, parameters or {}).command_line()
        node = node_type(context=self.node.context, cli_args=arguments)
        self._stack.callback(node.destroy_node)
        self.executor.add_node(node)
        return node

    def collect(self, message_type, topic, qos=100):
        """A list that grows while the test waits."""
        messages = []
        self.node.create_subscription(message_type, topic, messages.append, qos)
        return messages

    def wait_for(self, condition, meanwhile=None, period=0.05):
        """Spin until `condition()` is true and return it, calling `meanwhile()` every `period` seconds."""
        due = time.monotonic()
        deadline = due + PATIENCE
        while not (result := condition()):
            assert time.monotonic() < deadline, 'the condition never held'
            assert not any('Traceback' in process.log() for process in self._processes if process.process.poll())
            if meanwhile and time.monotonic() >= due:
                due = time.monotonic() + period
                meanwhile()
            self.executor.spin_once(timeout_sec=period / 2)
        return result

    def call(self, service_type, name, **request):
        client = self.node.create_client(service_type, name)
        self.wait_for(client.service_is_ready)
        future = client.call_async(service_type.Request(**request))
        self.wait_for(future.done)
        return future.result()

    def print_logs(self):
        for process in self._processes:
            print(f'--- {process.plan.namespace}/{process.plan.name}\n{process.log()}')


@pytest.fixture
def ros(tmp_path, monkeypatch):
    monkeypatch.setenv('ROS_HOME', str(tmp_path))  # for ROS's logs and the default checkpoint folder
    with private_domain(), contextlib.ExitStack() as stack:
        ros = Ros(stack, tmp_path)
        yield ros
    ros.print_logs()


@pytest.fixture(scope='session')
def trained():
    """A learner that has driven on both grip and slip. Tests only read it."""
    replay = Replay(Scenario(1).recordings(30), radio='none')
    for _ in replay.run():
        pass
    (core,) = replay.cores.values()
    assert core.model.steps > 0
    return core
