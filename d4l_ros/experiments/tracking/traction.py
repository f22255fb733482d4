"""How well the yaw rate is forecast on real robots' logs."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from scipy.signal import lfilter

from d4l_ros.experiments.data import find_files
from d4l_ros.parameters import Parameters
from d4l_ros.tracker.tracker import Tracker
from d4l_ros.tracker.traction import Traction
from d4l_ros.tracking import CompositeMirrorDescent
from d4l_ros.values import SECOND, Array, Command, Imu, Reading

COMD_STEPS = (0.003, 0.02, 0.1, 0.5)
_WHEELS = {'husky': (0.161827, 0.480865), 'warthog': (0.3, 1.08)}  # radius and track, from DRIVE's own settings
_BOREALTC_TURN = 1.27 / (0.555 * 1.875)  # its wheel speeds' scale, over the Husky controller's track


@dataclass(frozen=True)
class Log:
    name: str
    commands: Array  # (n, 2) seconds and yaw rate
    gyro: Array  # (m, 2) likewise
    turning_gain: float  # a hint for COMD alone

    def readings(self) -> list[Reading]:
        def stamps(rows: Array) -> Iterator[tuple[int, float]]:
            return ((round((1 + seconds) * 1e6) * 1000, rate) for seconds, rate in rows.tolist())

        commands = [Command(ns, ns, 0.0, rate) for ns, rate in stamps(self.commands)]
        gyro = [Imu(ns, ns, 'imu', (0.0, 0.0, rate), (0.0, 0.0, 0.0)) for ns, rate in stamps(self.gyro)]
        return sorted([*commands, *gyro], key=lambda reading: reading.received_ns)


def drive_logs(data: Path) -> Iterator[Log]:
    """The DRIVE logs that have a gyro. Reversed gyros are turned round, so that the command has a chance."""
    for path in find_files(data, 'drive-skid-steer', '*.csv'):
        table = np.genfromtxt(path, delimiter=',', names=True)
        if path.stem.endswith('_raw'):
            seconds, command, gyro = table['ros_time'] / SECOND, table['cmd_vel_omega'], table['imu_z']
        else:
            radius, track = _WHEELS[path.name.split('_')[0]]
            command = radius * (table['cmd_right'] - table['cmd_left']) / track
            seconds, gyro = np.arange(len(table)) / 20, table['gyro_z']
        if gyro.any():
            seconds, gyro = seconds - seconds[0], gyro * np.sign(gyro @ command)
            yield Log(path.stem, np.column_stack([seconds, command]), np.column_stack([seconds, gyro]), 0.5)


def borealtc_logs(data: Path) -> Iterator[Log]:
    """Each terrain's runs, joined. The wheels' yaw rate stands in for the commands, which were not recorded."""
    paths = find_files(data, 'borealtc-husky', '*/pro_*.csv')
    for terrain in sorted({path.parent for path in paths}):
        commands, gyros, start = [], [], 0.0
        for path in (path for path in paths if path.parent == terrain):
            seconds, _, _, left, right = np.loadtxt(path, delimiter=',', skiprows=1).T
            gyro = np.loadtxt(path.with_name(path.name.replace('pro', 'imu')), delimiter=',', skiprows=1)
            end = round(min(seconds[-1], gyro[-1, 0]), 2)
            commands.append(np.column_stack([start + seconds, _BOREALTC_TURN * (right - left)])[seconds < end])
            gyros.append(gyro[gyro[:, 0] < end] + (start, 0))
            start += end
        yield Log(terrain.name.lower(), np.concatenate(commands), np.concatenate(gyros), 1.0)


def score_traction(log: Log) -> dict[str, float]:
    """RMS errors one second ahead, in rad/s, of means over 0.1 s: the tracker's, COMD's best, and the command's."""
    tracker = Tracker(Parameters())
    outputs = [out for reading in log.readings() for out in tracker.receive(reading) if isinstance(out, Traction)]
    seconds, predicted = np.array([(out.stamp_ns / SECOND - 1, out.predicted) for out in outputs]).T
    moments = log.gyro[:, 0]
    held = log.commands[np.searchsorted(log.commands[:, 0], moments + 1e-6) - 1, 1]
    _, tenths, counts = np.unique(np.floor(moments * 10 + 1e-6), return_inverse=True, return_counts=True)
    measured, command, forecast = (
        np.bincount(tenths, values) / counts
        for values in (log.gyro[:, 1], held, np.interp(moments, seconds, predicted))
    )

    def error(values: Array) -> float:
        return float(np.sqrt(np.mean((values - measured) ** 2)))

    comd = min(map(error, _comd_forecasts(command, measured, log.turning_gain)))
    return {'tracker': error(forecast), 'comd': comd, 'command': error(command)}


def _comd_forecasts(command: Array, measured: Array, turning_gain: float) -> Array:
    """Forecasts (n_settings, n) by normalised COMD on four lags of the command, for each step and three starts."""

    def lagged(seconds: float, delay: int) -> Array:
        kept = np.exp(-0.1 / seconds)
        return lfilter([0] * delay + [1 - kept], [1, -kept], command)

    features = np.column_stack([lagged(0.05, 0), lagged(0.2, 2), lagged(0.5, 2), lagged(1.2, 2)])
    powers = np.sum(features**2, axis=1)
    scales = powers + 0.3 * np.cumsum(powers) / np.arange(1, len(powers) + 1) + 1e-4
    # Each row of θ is one setting.
    starts = turning_gain * np.array([[0.25] * 4, [1, 0, 0, 0], [0, 1, 0, 0]])
    comd = CompositeMirrorDescent(np.repeat(starts, 4, axis=0), np.tile(COMD_STEPS, 3)[:, None])
    history = [comd.estimate] * 10
    for phi, target, scale in zip(features, measured, scales, strict=True):
        errors = comd.estimate @ phi - target
        outcome = errors @ errors / (2 * scale), np.outer(errors, phi / scale)
        comd.update(lambda _, outcome=outcome: outcome)  # type: ignore[misc]
        history.append(comd.estimate)
    return np.einsum('tsk,tk->st', history[: len(features)], features)
