"""What `d4l label` makes of real robots' logs: BorealTC's five terrains, and the DRIVE logs."""

from __future__ import annotations

import argparse
import contextlib
import csv
import io
import tempfile
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import chain
from pathlib import Path

import numpy as np
from scipy.spatial.transform import Rotation

from d4l_ros.bags.writer import write_bag
from d4l_ros.cli.main import main as d4l
from d4l_ros.values import SECOND, Array, Command, Effort, Imu, Odometry, Origin, Reading, Velocity

START_NS = 1_700_000_000 * SECOND
TERRAINS = ('ICE', 'SNOW', 'FLOORING', 'SANDY_LOAM', 'ASPHALT')
BOREALTC_SCALE = 1.27  # its wheel speeds assume a radius of 0.13 m
# Each controller's wheel radius and track in m: a Husky's with its multiplier, and a Warthog's as DRIVE gives them.
WHEELS = {'husky': (0.1651, 0.555 * 1.875), 'warthog': (0.3, 1.08)}
REVERSED_GYROS = ('warthog_gravel_0806', 'warthog_ice_0730')
WARTHOG_CALIBRATION = 'warthog_asphalt_0807'
WARTHOG_LIMITS = {'drive.max_yaw_rate': 5, 'drive.max_yaw_acceleration': 20}  # its commands pass no limiter


def borealtc(path: Path, current_rate: float, *, gyro_pooling: int = 1) -> list[Reading]:
    """One run, from its `pro_NN.csv`. The logs have no commands, so the wheels' speeds stand in for them."""
    seconds, *currents, left, right = np.loadtxt(path, delimiter=',', skiprows=1).T
    speed, yaw_rate = _rates(BOREALTC_SCALE * left, BOREALTC_SCALE * right, WHEELS['husky'][1])
    gyro = np.loadtxt(path.with_name(path.name.replace('pro', 'imu')), delimiter=',', skiprows=1)
    gyro = gyro[: len(gyro) // gyro_pooling * gyro_pooling].reshape(-1, gyro_pooling, 2).mean(axis=1)
    _, reported = np.unique(np.floor(seconds * current_rate), return_index=True)
    efforts = [
        Effort(*times, *row, a200=True) for times, *row in _rows(seconds[reported], *np.array(currents)[:, reported])
    ]
    return _in_order(_driving(seconds, speed, yaw_rate, speed, yaw_rate), _gyro(*gyro.T), efforts)


def drive(path: Path) -> list[Reading]:
    """One DRIVE log, with its lidar's poses as a further odometry, and its reversed gyro turned round."""
    table = np.genfromtxt(path, delimiter=',', names=True)
    radius, track = WHEELS[path.stem.split('_')[0]]
    efforts: list[Reading] = []
    if path.stem.endswith('_raw'):
        seconds = (table['ros_time'] - table['ros_time'][0]) / SECOND
        commands, gyro = (table['cmd_vel_x'], table['cmd_vel_omega']), table['imu_z']
        wheels = _rates(radius * table['meas_left_vel'], radius * table['meas_right_vel'], track)
        fixes = np.flatnonzero(np.diff(table['icp_index'], prepend=-1))[::2]
        yaw = Rotation.from_quat(np.column_stack([table[f'icp_quat_{axis}'] for axis in 'xyzw'])).as_euler('zyx')[:, 0]
        poses, follows = np.column_stack([table['icp_pos_x'], table['icp_pos_y'], yaw]), np.ones(len(fixes) - 1, bool)
        currents = _rows(seconds, np.abs(table['left_wheel_current']), np.abs(table['right_wheel_current']))
        efforts += [Effort(*times, *row, a200=path.stem.startswith('husky')) for times, *row in currents][::10]
    else:
        seconds, gyro = np.arange(len(table)) / 20, table['gyro_z'] * (-1 if path.stem in REVERSED_GYROS else 1)
        commands = _rates(radius * table['cmd_left'], radius * table['cmd_right'], track)
        wheels = _rates(radius * table['wheel_left'], radius * table['wheel_right'], track)
        fixes = np.arange(0, len(table), 4)
        poses = np.column_stack([table['icp_x'], table['icp_y'], table['icp_yaw']])
        follows = np.diff(table['window'][fixes]) == 0  # each window's poses start afresh
    steps, durations = np.diff(poses[fixes], axis=0), np.diff(seconds[fixes])
    turns = (steps[:, 2] + np.pi) % (2 * np.pi) - np.pi
    headings = poses[fixes[:-1], 2] + turns / 2
    forward = steps[:, 0] * np.cos(headings) + steps[:, 1] * np.sin(headings)
    lidar = _rows(*np.array([seconds[fixes[1:]], forward / durations, turns / durations])[:, follows])
    velocities = (Velocity(*times, *rates, Origin.GROUND) for times, *rates in lidar)
    return _in_order(_driving(seconds, *commands, *wheels), _gyro(seconds, gyro), velocities, efforts)


def label(readings: Iterable[Reading], *options: str) -> list[dict[str, str]]:
    """The rows that the command writes."""
    with tempfile.TemporaryDirectory() as folder:
        _run('label', list(readings), '--out', f'{folder}/labels.csv', *options)
        with Path(folder, 'labels.csv').open(newline='') as file:
            return list(csv.DictReader(file))


def _run(command: str, readings: list[Reading], *options: str) -> str:
    with tempfile.TemporaryDirectory() as folder, contextlib.redirect_stdout(io.StringIO()) as printed:
        write_bag(Path(folder, 'bag'), 'robot', readings)
        d4l([command, f'{folder}/bag', *options])
    return printed.getvalue()


def _rates(left: Array, right: Array, track: float) -> tuple[Array, Array]:
    return (left + right) / 2, (right - left) / track


def _rows(seconds: Array, *columns: Array) -> Iterator[tuple]:
    stamps = (START_NS + round(second * SECOND) for second in seconds.tolist())
    return zip(((ns, ns) for ns in stamps), *(column.tolist() for column in columns), strict=True)


def _driving(seconds: Array, *commands_and_wheels: Array) -> Iterator[Reading]:
    for times, *rates in _rows(seconds, *commands_and_wheels):
        yield Command(*times, *rates[:2])
        yield Odometry(*times, 'odom', 'base_link', 0.0, 0.0, 0.0, *rates[2:])


def _gyro(seconds: Array, rates: Array) -> Iterator[Reading]:
    return (Imu(*times, 'base_link', (0.0, 0.0, rate), (0.0, 0.0, 0.0)) for times, rate in _rows(seconds, rates))


def _in_order(*streams: Iterable[Reading]) -> list[Reading]:
    return sorted((reading for stream in streams for reading in stream), key=lambda reading: reading.received_ns)


def describe(rows: list[dict[str, str]]) -> str:
    slips, total = Counter(row['cue'] for row in rows if row['slip'] == '1'), max(len(rows), 1)
    causes = ', '.join(f'{cue} {count / total:.1%}' for cue, count in sorted(slips.items()))
    firm, traction = sum(row['proves_firm'] == '1' for row in rows), [float(row['traction']) for row in rows]
    figures = f'{firm / total:6.1%} prove firm, traction {np.median(traction or [np.nan]):.2f}'
    return f'{len(rows):5} labels, {figures}, {slips.total() / total:6.1%} slip ({causes})'


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument('data', type=Path, help='the folder of data sets')
    data = parser.parse_args().data
    for terrain in TERRAINS:
        paths = sorted((data / 'borealtc-husky' / terrain).glob('pro_*.csv'))
        for name, kept in (('with currents', Reading), ('without', Command | Odometry | Imu)):
            runs = {path.stem: label(one for one in borealtc(path, 1) if isinstance(one, kept)) for path in paths}
            print(f'{terrain:16} {name:13} {describe([*chain(*runs.values())])}', flush=True)
            if terrain == 'ASPHALT':
                del runs['pro_05']
                print(f'{"  without run 05":16} {name:13} {describe([*chain(*runs.values())])}')
    logs = {path.stem: drive(path) for path in sorted((data / 'drive-skid-steer').glob('*.csv'))}
    limits = [f'--set={name}={value}' for name, value in WARTHOG_LIMITS.items()]
    checked = _run('check', logs[WARTHOG_CALIBRATION], *limits)
    with tempfile.NamedTemporaryFile('w', suffix='.yaml') as config:
        print(parameters := checked[checked.index('# Save the rest') :], file=config, flush=True)
        print(f'The Warthog, by `d4l check` on {WARTHOG_CALIBRATION}:', *parameters.split()[13:])
        for name, readings in logs.items():
            options = ['--config', config.name] if name.startswith('warthog') else []
            print(f'{name:29} {describe(label(readings, *options))}', flush=True)


if __name__ == '__main__':
    main()
