"""The `dmd_tracker` process's share of one core, with raw 640x480 images at 30 Hz and a subscriber on every output.

Run it with ROS: `dev/run python benchmarks/tracker.py`.
"""

import tempfile
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import psutil
from sensor_msgs.msg import Image as ImageMessage

from d4l_ros.launching.plan import NodePlan
from d4l_ros.launching.processes import NodeProcess, private_domain
from d4l_ros.messages.compose import compose
from d4l_ros.nodes.base import LATCHED, TickingNode, spinning
from d4l_ros.nodes.conversions import filled, grid_message, image_message, message_type, msg, stamp_ns_of
from d4l_ros.sim.camera import Camera
from d4l_ros.sim.robot import Gyro, Husky
from d4l_ros.sim.scenario import Scenario
from d4l_ros.values import SECOND, Grid, Image

HUSKY = Husky(camera=Camera(640, 480, rate=30), gyro=Gyro(rate=100), command_rate=20, odometry_rate=50)
WARM_UP, SECONDS = 4, 15
RAW = 'sensors/camera_0/color/image'


def messages() -> Iterator[tuple[int, str, Any]]:
    """A simulated robot's drivers and a slip map at 2 Hz: the time of arrival, the topic and the message."""
    scenario = Scenario(1, husky=HUSKY)
    map_due_ns = 0
    for reading in scenario.robot(scenario.names[0]).run(WARM_UP + SECONDS):
        if isinstance(reading, Image):
            yield reading.received_ns, RAW, image_message(reading.pixels, reading.stamp_ns, reading.frame)
        else:
            for topic, received_ns, fields in compose([reading]):
                yield received_ns, topic.name, filled(message_type(topic.type)(), fields)
        if reading.received_ns >= map_due_ns:
            map_due_ns = reading.received_ns + SECOND // 2
            grid = Grid(reading.stamp_ns, 'odom', (-15, -15), 0.2, np.full((150, 150), 50, np.int8))
            yield reading.received_ns, 'slip/map', grid_message(grid)


def measure(node: TickingNode, process: psutil.Process) -> None:
    schedule = list(messages())
    kinds = {topic: type(message) for _, topic, message in schedule}
    publishers = {
        topic: node.publisher(kind, topic, LATCHED if topic == 'slip/map' else 100) for topic, kind in kinds.items()
    }
    outputs = {'traction': msg.Traction, 'scene/estimate': ImageMessage, 'scene/residual': ImageMessage}
    others = [node.inbox(kind, topic, 10) for topic, kind in outputs.items()]
    anomalies = node.inbox(msg.Anomalies, 'scene/anomalies', 1000)
    while not publishers[RAW].get_subscription_count():  # it takes its other topics at the same time
        time.sleep(0.1)

    first_ns, start = schedule[0][0], time.monotonic()
    measured_from: tuple[float, float] | None = None
    for received_ns, topic, message in schedule:
        due = (received_ns - first_ns) / SECOND
        time.sleep(max(0.0, start + due - time.monotonic()))
        if due >= WARM_UP and not measured_from:
            measured_from = time.monotonic(), sum(process.cpu_times()[:2])
        publishers[topic].publish(message)
        if topic == RAW:
            for inbox in others:
                list(inbox.take())
    time.sleep(0.1)
    assert measured_from
    seconds, cpu = time.monotonic() - measured_from[0], sum(process.cpu_times()[:2]) - measured_from[1]
    sent = {stamp_ns_of(m) for ns, topic, m in schedule if topic == RAW and ns >= first_ns + WARM_UP * SECOND}
    tracked = sent & {stamp_ns_of(message) for message, _ in anomalies.take()}
    print(f'Tracked {len(tracked) / SECONDS:.1f} images a second on {cpu / seconds:.1%} of one core.')


if __name__ == '__main__':
    with (
        private_domain(),
        tempfile.TemporaryDirectory() as folder,
        spinning(lambda context: TickingNode('drivers', context=context), []) as (drivers, _),
        NodeProcess(NodePlan('dmd_tracker', 'dmd_tracker', '', {}, {}), Path(folder, 'log')) as tracker,
    ):
        measure(drivers, psutil.Process(tracker.process.pid))
