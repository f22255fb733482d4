"""What the `d4l` node costs a robot: `dev/run python benchmarks/node.py`, on a quiet machine.

A real node process learns from a simulated Husky with a raw 640x480 camera at 30 Hz, a 100 Hz IMU and 50 Hz odometry
and commands. The delay runs from publishing an image to receiving its overlay in another process, so it also holds two
trips through DDS and the drawing, which the node does only while someone subscribes.
"""

from __future__ import annotations

import argparse
import contextlib
import dataclasses
import functools
import itertools
import tempfile
import threading
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import psutil
from rclpy.node import Node
from rosgraph_msgs.msg import Clock
from sensor_msgs.msg import Image as ImageMessage

from d4l_ros.files.checkpoint import CheckpointFolder
from d4l_ros.launching.plan import NodePlan
from d4l_ros.launching.processes import NodeProcess, private_domain
from d4l_ros.messages.compose import compose
from d4l_ros.nodes.base import LATCHED, spinning
from d4l_ros.nodes.conversions import filled, image_message, message_type, msg, stamp_ns_of, time_message
from d4l_ros.offline.replay import Replay
from d4l_ros.parameters import Parameters
from d4l_ros.robot.warm_up import compile_kernels
from d4l_ros.sim.camera import Camera
from d4l_ros.sim.robot import Gyro, Husky
from d4l_ros.sim.scenario import Scenario
from d4l_ros.values import SECOND, Image, Reading

ROBOT = 'a200_0001'
CAMERA_RATE = 30  # Hz
WARM_UP = 3  # s
UNWATCHED = 10  # s at the end, with no subscriber to the overlay
EXPERIENCE = 60  # s of driving before the node starts, so that it has a checkpoint to resume and learn from
CLOCK_RATE = 1000  # Hz


class Figure(NamedTuple):
    name: str
    value: float
    unit: str
    budget: str = ''


def measure(seconds: float = 20) -> list[Figure]:
    compile_kernels(lambda: print('Compiling the sparse coder first.'))
    drive = _drive(WARM_UP + seconds + UNWATCHED)
    with private_domain(), tempfile.TemporaryDirectory() as folder:
        _save_experience(Path(folder))
        return [*_while_learning(drive, Path(folder)), *_under_a_fast_clock(Path(folder))]


def _save_experience(folder: Path) -> None:
    replay = Replay(Scenario(1).recordings(EXPERIENCE), radio='none')
    for _ in replay.run():
        pass
    core = replay.cores[ROBOT]
    CheckpointFolder(folder, Parameters().model.site, ROBOT).save(core.snapshot(), core.model)


def _drive(seconds: float) -> list[Reading]:
    """Readings in order of arrival, with times from zero. Every image is another, so the node can skip no work."""
    camera = Camera(width=640, height=480, rate=CAMERA_RATE, delay=0.0)
    husky = Husky(camera=camera, gyro=Gyro(rate=100.0), command_rate=50.0, odometry_rate=50.0)
    readings = list(Scenario(1, husky=husky, start_ns=0).robot(ROBOT).run(seconds))
    return sorted(readings, key=lambda reading: reading.received_ns)


def _while_learning(drive: list[Reading], folder: Path) -> list[Figure]:
    delays: list[float] = []
    statuses: list[Any] = []
    watched_until_ns = drive[-1].received_ns - UNWATCHED * SECOND

    def note_delay(overlay: ImageMessage) -> None:
        delays.append(time.time_ns() - stamp_ns_of(overlay))

    with _bench(folder, {'node.checkpoint_period': 10}) as (node, process, start_s):
        overlay, status = f'/{ROBOT}/slip/overlay', f'/{ROBOT}/slip/status'
        watcher = node.create_subscription(ImageMessage, overlay, note_delay, 10)
        node.create_subscription(msg.SlipStatus, status, statuses.append, 10)
        play = _player(node, drive)
        play([reading for reading in drive if reading.received_ns < WARM_UP * SECOND])
        skipped, first, usage = len(delays), statuses[-1], _Usage(process)
        play([reading for reading in drive if WARM_UP * SECOND <= reading.received_ns < watched_until_ns])
        seconds, cores, last = usage.seconds(), usage.cores(), statuses[-1]
        median, worst = np.percentile(delays[skipped:], (50, 99)) / 1e6
        steps = (last.steps - first.steps) * SECOND / (stamp_ns_of(last) - stamp_ns_of(first))
        figures = [
            Figure('Start, once compiled', start_s, 's', 'at most 3'),
            Figure('Images predicted', (len(delays) - skipped) / seconds, 'a second'),
            Figure('Learning steps meanwhile', steps, 'a second', 'the default is 20'),
            Figure('Image to overlay, median', median, 'ms'),
            Figure('Image to overlay, 99th percentile', worst, 'ms', 'at most 50'),
            Figure('Processor', cores, 'cores', 'at most 0.25'),
            Figure('Resident memory', process.memory_info().rss / 1e6, 'MB', 'at most 400'),
        ]
        node.destroy_subscription(watcher)
        usage = _Usage(process)
        play([reading for reading in drive if reading.received_ns >= watched_until_ns])
        return [*figures, Figure('Processor, with nobody watching', usage.cores(), 'cores')]


def _under_a_fast_clock(folder: Path, seconds: float = 4) -> Iterator[Figure]:
    with _bench(folder, {'use_sim_time': True, 'model.site': 'unvisited'}) as (node, process, _):
        clock = node.create_publisher(Clock, '/clock', 1)
        for rate in (10, CLOCK_RATE):
            usage = _Usage(process)
            while usage.seconds() < seconds:
                clock.publish(Clock(clock=time_message(time.time_ns())))
                time.sleep(-time.monotonic() % (1 / rate))
            yield Figure(f'Processor, idle under a {rate} Hz /clock', usage.cores(), 'cores')


@contextlib.contextmanager
def _bench(folder: Path, parameters: dict[str, object]) -> Iterator[tuple[Any, psutil.Process, float]]:
    """Yield a spinning node of our own, the `d4l` node's process, and how long that took to be ready."""
    plan = NodePlan('d4l_node', 'd4l', ROBOT, {'node.checkpoint_folder': str(folder), **parameters})
    began = time.monotonic()
    with NodeProcess(plan, folder / 'node.log') as started:
        while 'Ready to learn' not in started.log():
            if started.process.poll() is not None:
                raise RuntimeError(started.log())
            time.sleep(0.02)
        start_s = time.monotonic() - began
        with spinning(functools.partial(Node, 'bench'), args=[]) as (node, executor):
            finished = threading.Event()

            def spin() -> None:
                while not finished.is_set():
                    executor.spin_once(timeout_sec=0.1)

            thread = threading.Thread(target=spin)
            thread.start()
            try:
                yield node, psutil.Process(started.process.pid), start_s
            finally:
                finished.set()
                thread.join()


def _player(node: Any, drive: list[Reading]) -> Callable[[list[Reading]], None]:
    """Returns a function that publishes readings in real time, from the moment that the node listens."""
    camera = node.create_publisher(ImageMessage, f'/{ROBOT}/sensors/camera_0/color/image', 5)
    others = {
        topic: node.create_publisher(
            message_type(topic.type), f'/{ROBOT}/{topic.name}', LATCHED if topic.latched else 50
        )
        for topic in {topic for topic, _, _ in compose(each for each in drive if not isinstance(each, Image))}
    }
    while not all(publisher.get_subscription_count() for publisher in (camera, *others.values())):
        time.sleep(0.1)
    start_ns = time.time_ns()

    def play(readings: list[Reading]) -> None:
        for due_ns, group in itertools.groupby(readings, lambda reading: reading.received_ns):
            time.sleep(max(0, start_ns + due_ns - time.time_ns()) / SECOND)
            due = [_later(reading, start_ns) for reading in group]
            for topic, _, fields in compose(reading for reading in due if not isinstance(reading, Image)):
                others[topic].publish(filled(others[topic].msg_type(), fields))
            for image in (reading for reading in due if isinstance(reading, Image)):
                message = image_message(image.pixels, 0, image.frame)
                message.header.stamp = time_message(time.time_ns())
                camera.publish(message)

    return play


def _later(reading: Reading, by_ns: int) -> Reading:
    return dataclasses.replace(reading, stamp_ns=reading.stamp_ns + by_ns, received_ns=reading.received_ns + by_ns)


class _Usage:
    """A process's use of the processor, all threads included, from now on."""

    def __init__(self, process: psutil.Process) -> None:
        self._process = process
        self._began = time.monotonic()
        self._used = sum(process.cpu_times()[:2])

    def seconds(self) -> float:
        return time.monotonic() - self._began

    def cores(self) -> float:
        return (sum(self._process.cpu_times()[:2]) - self._used) / self.seconds()


if __name__ == '__main__':
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument('--seconds', type=float, default=20, help='how long to measure the learning node')
    for figure in measure(parser.parse_args().seconds):
        print(f'{figure.name:42}{figure.value:8.2f} {figure.unit:10}{figure.budget}')
