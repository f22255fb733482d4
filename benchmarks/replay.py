"""`d4l replay` against only reading the bags, and its growth with their length: `python benchmarks/replay.py`."""

from __future__ import annotations

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import cv2
from rosbags.highlevel import AnyReader

from d4l_ros.bags.writer import write_bag
from d4l_ros.sim.camera import Camera
from d4l_ros.sim.robot import Husky
from d4l_ros.sim.scenario import Scenario

D4L = [sys.executable, '-m', 'd4l_ros']
TURNS = 2


def cost(*arguments: object) -> tuple[float, float]:
    """The processor seconds and the peak megabytes of a `d4l` command, its start included."""
    with subprocess.Popen([*D4L, *map(str, arguments)], stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as child:
        _, status, usage = os.wait4(child.pid, 0)
    if status:
        raise SystemExit(f'd4l {arguments[0]} failed.')
    return usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1000


def reading_seconds(bags: list[Path]) -> float:
    began = time.process_time()
    for bag in bags:
        with AnyReader([bag]) as reader:
            for connection, _, raw in reader.messages():
                message = reader.deserialize(raw, connection.msgtype)
                if connection.msgtype.endswith('CompressedImage'):
                    cv2.imdecode(message.data, cv2.IMREAD_COLOR)
    return time.process_time() - began


def against_reading(title: str, bags: list[Path], scratch: Path) -> None:
    # In turns, and the best of each: on a shared processor either can take half as long again.
    turns = [(reading_seconds(bags), cost('replay', *bags, '--out', scratch / 'out')[0]) for _ in range(TURNS)]
    reading, replaying = map(min, zip(*turns, strict=True))
    print(f'{title}: {replaying:.1f} s to replay and {reading:.2f} s only to read, {replaying / reading:.1f} times')


def ratios(scratch: Path) -> None:
    robot = Scenario(1, husky=Husky(camera=Camera(640, 480, rate=30))).robot('a200_0001')
    write_bag(scratch / 'fast', robot.name, robot.run(60))
    against_reading('A minute of 640x480 JPEG images at 30 Hz', [scratch / 'fast'], scratch)
    if bags := sorted(Path(os.environ.get('D4L_DATA', '../shared/data'), 'team-recording').glob('a200_*')):
        against_reading('The team recording', bags, scratch)
    else:
        print('The team recording is not timed; set D4L_DATA to the folder of data sets.')


def growth(scratch: Path) -> None:
    for seconds in (60, 600):
        cost('simulate', '--robots', 1, '--seconds', seconds, '--out', scratch / str(seconds))
    short, long = (
        cost('replay', scratch / name / 'a200_0001', '--out', scratch / f'{name}-out') for name in ('60', '600')
    )
    print(f'600 s against 60 s: {long[0] / short[0]:.1f} times the time, {long[1]:.0f} MB against {short[1]:.0f}')


if __name__ == '__main__':
    with tempfile.TemporaryDirectory() as folder:
        ratios(Path(folder))
        growth(Path(folder))
