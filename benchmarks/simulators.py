"""Both simulators against a real Husky's logs, in the same turns: `python benchmarks/simulators.py BOREALTC`."""

from __future__ import annotations

import argparse
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from d4l_ros.sensing.pose import Pose
from d4l_ros.sim.chassis import HALF_TRACK, ROS1_DRIVE, Chassis
from d4l_ros.sim.grounds import sample_grounds
from d4l_ros.sim.physics.chassis import RigidChassis
from d4l_ros.sim.physics.landscape import Landscape
from d4l_ros.sim.physics.relief import relief
from d4l_ros.sim.world import World
from d4l_ros.values import Array

TERRAINS = {'ICE': 'ice', 'FLOORING': 'firm', 'ASPHALT': 'firm', 'SANDY_LOAM': 'firm', 'SNOW': 'mud'}
SPEED_SCALE = 1.27  # the logs reckon with wheels of 0.13 m, which are 0.1651 m
SAMPLES = 40  # turns of each terrain that the simulators repeat
STEP, SETTLING, MEASURING = 0.02, 75, 25  # s; steps


def steady_turns(folder: Path) -> Iterator[Array]:
    """Rows of speed, the wheels' yaw rate, the yaw gain and the busier side's current."""
    for path in sorted(folder.glob('pro_*.csv')):
        seconds, *currents, left, right = np.loadtxt(path, delimiter=',', skiprows=1).T
        times, gyro = np.loadtxt(path.with_name(path.name.replace('pro', 'imu')), delimiter=',', skiprows=1).T
        measured = np.interp(seconds, times, np.convolve(gyro, np.full(20, 1 / 20), 'same'))
        speed, yaw_rate = SPEED_SCALE * (right + left) / 2, SPEED_SCALE * (right - left) / (2 * HALF_TRACK)
        steady = np.zeros(len(seconds), bool)  # for five samples, which is 0.6 s
        steady[4:] = np.ptp(sliding_window_view([speed, yaw_rate], 5, axis=1), axis=2).max(axis=0) < 0.08
        rows = np.column_stack([speed, yaw_rate, measured, np.maximum(*currents)])
        rows = rows[steady & (np.abs(yaw_rate) > 0.15) & (np.abs(speed) <= 2.5 * np.abs(yaw_rate))]
        rows[:, 2] /= rows[:, 1]
        yield rows


def repeated(turns: Array, chassis: Chassis, world: World) -> Array:
    """The yaw gain and the busier side's current in each turn."""
    states = []
    for speed, yaw_rate in turns[:, :2]:
        for _ in range(SETTLING + MEASURING):
            chassis.command(speed, yaw_rate)
            chassis.step(STEP, world)
            states.append((chassis.yaw_rate, chassis.wheel_yaw_rate, max(chassis.currents)))
    true, wheels, current = np.reshape(states, (len(turns), -1, 3))[:, SETTLING:].mean(axis=1).T
    return np.column_stack([true / wheels, current])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument('folder', type=Path, help='borealtc-husky')
    folder, rng, firm = parser.parse_args().folder, np.random.default_rng(0), sample_grounds()[0]
    print('| Terrain | Simulated as | Gain: real | physics | default | Amperes: real | physics | default |')
    for terrain, kind in TERRAINS.items():
        real = np.vstack(list(steady_turns(folder / terrain)))
        ground = firm if kind == 'firm' else firm.slipping_as(kind)
        land, turns = Landscape(World.of_bands([ground]), relief(0, seed=0)), rng.choice(real, SAMPLES)
        bases = RigidChassis(ROS1_DRIVE, Pose(), rng, land), Chassis(ROS1_DRIVE, Pose(), rng)
        results = [real[:, 2:], *(repeated(turns, chassis, land) for chassis in bases)]
        cells = [
            '{1:.{digits}f} ({0:.{digits}f} to {2:.{digits}f})'.format(
                *np.percentile(result[:, column], (5, 50, 95)), digits=digits
            )
            for column, digits in enumerate((2, 1))
            for result in results
        ]
        print('|', ' | '.join([terrain.capitalize().replace('_', ' '), kind, *cells]), '|', flush=True)


if __name__ == '__main__':
    main()
