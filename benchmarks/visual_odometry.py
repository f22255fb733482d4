"""The camera's speed and yaw rate against other sensors, and their cost.

Run it as `python benchmarks/visual_odometry.py BAG...`. The yaw rate is compared with the gyro, or without one with
the wheels. Speed is compared with the wheels, so true slip counts as error.
"""

import sys
import time
from collections.abc import Iterable
from pathlib import Path

import cv2
import numpy as np

from d4l_ros.bags.recording import open_recordings
from d4l_ros.parameters import Parameters
from d4l_ros.sensing.camera import GroundCamera
from d4l_ros.sensing.history import GroundMotion
from d4l_ros.sensing.rig import Rig
from d4l_ros.sensing.visual_odometry import VisualOdometer
from d4l_ros.sim.camera import Camera
from d4l_ros.sim.robot import Husky
from d4l_ros.sim.scenario import Scenario
from d4l_ros.values import Array, Image, Imu, Odometry, Reading


def mean_over(motion: GroundMotion, samples: Array) -> float:
    """`samples` are stamps and values (2, n)."""
    return float(np.interp(np.linspace(motion.start_ns, motion.end_ns, 20), samples[0], samples[1]).mean())


def spread(errors: Array) -> str:
    return f'{np.median(abs(errors)):.3f}, {np.sqrt(np.mean(errors**2)):.3f}' if len(errors) else 'none'


def measure(name: str, readings: Iterable[Reading]) -> None:
    rig, odometer, guess, cost = Rig(Parameters()), None, (0.0, 0.0), 0.0
    motions, stamps, wheels, gyro = [], [], [], []
    for reading in readings:
        rig.receive(reading)
        if isinstance(reading, Odometry):
            guess = reading.speed, reading.yaw_rate
            wheels.append((reading.stamp_ns, *guess))
        elif isinstance(reading, Imu):
            gyro.append((reading.stamp_ns, float(rig.up_axis(reading) @ reading.rates)))
        elif isinstance(reading, Image) and isinstance(camera := rig.camera(reading), GroundCamera):
            odometer = odometer or VisualOdometer(camera)
            start = time.process_time()
            motion = odometer.step(reading.pixels, reading.stamp_ns, guess)
            cost += time.process_time() - start
            stamps.append(reading.stamp_ns)
            motions += [motion] if motion else []
    if not motions:
        print(f'| {name} | 0% |')
        return
    speeds = np.transpose(wheels)[:2]
    yaw_rates = np.transpose(gyro) if gyro else np.transpose(wheels)[::2]
    errors = np.array([(m.yaw_rate - mean_over(m, yaw_rates), m.speed - mean_over(m, speeds)) for m in motions])
    sure = np.array([motion.sure for motion in motions])
    pairs = (stamps[-1] - stamps[0]) / np.mean([motion.end_ns - motion.start_ns for motion in motions])
    shares = f'{len(motions) / pairs:.0%}', f'{sure.sum() / pairs:.0%}'
    cells = name, *shares, *map(spread, errors.T), *map(spread, errors[sure].T), f'{cost / pairs * 1000:.1f}'
    print('|', ' | '.join(cells), '|')


if __name__ == '__main__':
    cv2.setNumThreads(1)
    print('| Data | Answered | Sure | Yaw rate | Speed | Yaw rate if sure | Speed if sure | ms a pair |')
    print('|---' * 8 + '|')
    for path in map(Path, sys.argv[1:]):
        for recording in open_recordings([path], lambda _: Parameters()):
            measure('/'.join(path.parts[-2:]), recording.readings())
    for width, height in ((640, 480), (1280, 720)):
        scenario = Scenario(1, husky=Husky(camera=Camera(width, height, rate=10)))
        measure(f'Simulator, {width}x{height}', scenario.robot(scenario.names[0]).run(8))
