"""Sums up and draws one robot's tracker. Margins are fixed, as a layout engine draws everything twice."""

from __future__ import annotations

import math
from collections import deque
from typing import TYPE_CHECKING, Any

import numpy as np

from d4l_ros.report.curves import Curves, finish, rounded
from d4l_ros.tracker.scene import MOTIONS, Scene
from d4l_ros.tracker.traction import Traction
from d4l_ros.values import SECOND, Array

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

CLOSE_UP = 600  # samples of traction that are drawn one by one


class TrackerLog:
    """Keeps a tracker's outputs, in bounded memory."""

    def __init__(self) -> None:
        self._start_ns: int | None = None
        self._traction = Curves(5, n_bins=240)  # seconds, gain, the forecast's and the command's loss, map weight
        self._latest: deque[tuple[float, ...]] = deque(maxlen=CLOSE_UP)
        self._close_up: list[tuple[float, ...]] = []
        self._scene = Curves(3 + len(MOTIONS))  # seconds, the mixture's and COMD's squared error, weights
        self._anomalous: deque[float] = deque(maxlen=1000)  # seconds
        self._n_anomalies = 0
        self._example: Scene | None = None

    def add(self, output: object) -> None:
        """Take any output; only the tracker's count."""
        if isinstance(output, Traction):
            self._add_traction(output)
        elif isinstance(output, Scene):
            self._add_scene(output)

    def summary(self) -> dict[str, Any]:
        """RMS errors, in rad/s and in grey levels, for the jobs that ran."""
        summary: dict[str, Any] = {}
        if self._traction.n_rows:
            _, gain, loss, command_loss, _ = self._traction.means()
            summary['traction'] = {
                'forecast_error': rounded(math.sqrt(loss)),
                'command_error': rounded(math.sqrt(command_loss)),
                'mean_turning_gain': rounded(gain),
            }
        if self._scene.n_rows:
            _, loss, comd_loss, *weights = self._scene.means()
            summary['scene'] = {
                'images': self._scene.n_rows,
                'prediction_error': rounded(math.sqrt(loss)),
                'comd_error': rounded(math.sqrt(comd_loss)),
                'anomalies': self._n_anomalies,
                'mean_weights': dict(zip(MOTIONS, map(rounded, weights), strict=True)),
            }
        return summary

    def busy_stretch(self) -> Array:
        """Rows of seconds, and of the commanded, forecast and measured yaw rates."""
        return np.transpose(max(self._close_up, [*self._latest], key=_turning))

    def gains(self) -> Array:
        """Rows of seconds and of the turning gain."""
        return self._traction.columns()[:2]

    def scene_errors(self) -> Array:
        """Rows of seconds, and of the RMS error in grey levels with the robot's motion and without."""
        seconds, loss, comd_loss, *_ = self._scene.columns()
        return np.array([seconds, np.sqrt(loss), np.sqrt(comd_loss)])

    def figures(self) -> list[tuple[str, Figure]]:
        """Captions and figures, for the jobs that ran."""
        summary, figures = self.summary(), []
        if traction := summary.get('traction'):
            caption = 'Traction. The yaw rate in a busy stretch, as forecast from commands and earlier measurements.'
            if traction['forecast_error'] is not None:
                caption += (
                    ' Over the whole run the forecast is off by {forecast_error:.3f} rad/s RMS, '
                    'and the command by {command_error:.3f}.'
                ).format(**traction)
            figures.append((caption, self._traction_figure()))
        if self._example:
            caption = 'Scene. The least expected image, from above; red is brighter than predicted, and blue darker.'
            if summary['scene']['prediction_error'] is not None:
                caption += (
                    " With the robot's motion the prediction is off by {prediction_error:.1f} grey levels RMS, "
                    'and without it by {comd_error:.1f}. Anomalies: {anomalies}.'
                ).format(**summary['scene'])
            figures.append((caption, self._scene_figure(self._example)))
        return figures

    def _traction_figure(self) -> Figure:
        figure, upper, lower = _two_rows(1)
        seconds, command, predicted, measured = self.busy_stretch()
        upper[0].plot(seconds, command, color='0.7', label='command')
        upper[0].plot(seconds, measured, color='black', linewidth=0.7, label='measured')
        upper[0].plot(seconds, predicted, label='forecast')
        finish(upper[0], y_label='yaw rate (rad/s)')
        seconds, gain, _, _, map_weight = self._traction.columns()
        lower.plot(seconds, gain, label='turning gain')
        lower.axhline(0, color='0.7', linewidth=0.5)
        if map_weight.any():
            lower.fill_between(seconds, map_weight, color='C1', alpha=0.4, lw=0, label="the slip map's share")
        finish(lower)
        return figure

    def _scene_figure(self, scene: Scene) -> Figure:
        figure, upper, lower = _two_rows(2)
        upper[0].imshow(scene.view.estimate, cmap='gray', vmin=0, vmax=255, extent=scene.extent)
        upper[1].imshow(scene.view.residual, cmap='RdBu_r', vmin=-64, vmax=64, extent=scene.extent)
        for anomaly in scene.anomalies:
            upper[1].plot(anomaly.y, anomaly.x, 'o', color='black', fillstyle='none', markersize=18)
        for axes, name in zip(upper, ('estimate', 'residual'), strict=True):
            title = f'{name} at {self._seconds(scene.stamp_ns):.1f} s'
            axes.set(xlabel='left (m)', ylabel='ahead (m)', facecolor='0.9')
            axes.set_title(title, fontsize='medium', y=1)
        seconds, error, comd_error = self.scene_errors()
        lower.plot(seconds, comd_error, color='0.7', label='without motion (COMD)')
        lower.plot(seconds, error, label='with motion (DFS)')
        if self._anomalous:
            lower.plot(self._anomalous, np.zeros(len(self._anomalous)), '^', color='C3', clip_on=False, label='anomaly')
        lower.set_ylim(0)
        finish(lower, y_label='error (grey levels)')
        return figure

    def _add_traction(self, traction: Traction) -> None:
        seconds, command_loss = self._seconds(traction.stamp_ns), (traction.command - traction.measured) ** 2
        self._traction.add((seconds, traction.gain, traction.loss, command_loss, traction.map_weight))
        self._latest.append((seconds, traction.command, traction.predicted, traction.measured))
        if self._traction.n_rows % CLOSE_UP == 0:
            self._close_up = max(self._close_up, [*self._latest], key=_turning)

    def _add_scene(self, scene: Scene) -> None:
        view, seconds = scene.view, self._seconds(scene.stamp_ns)
        self._scene.add((seconds, view.error**2, view.errors[-1] ** 2, *view.weights))
        if scene.anomalies:
            self._n_anomalies += len(scene.anomalies)
            self._anomalous.append(seconds)
        if self._example is None or view.contrast >= self._example.view.contrast:
            self._example = scene

    def _seconds(self, stamp_ns: int) -> float:
        if self._start_ns is None:
            self._start_ns = stamp_ns
        return (stamp_ns - self._start_ns) / SECOND


def _two_rows(n_upper: int) -> tuple[Figure, list[Axes], Axes]:
    from matplotlib.figure import Figure  # which a replay has no time or use for

    figure = Figure(figsize=(7, 4.6))
    grid = figure.add_gridspec(2, n_upper, left=0.1, right=0.98, bottom=0.1, top=0.94, hspace=0.55)
    return figure, [figure.add_subplot(grid[0, column]) for column in range(n_upper)], figure.add_subplot(grid[1, :])


def _turning(stretch: list[tuple[float, ...]]) -> float:
    return len(stretch) + sum(abs(command) for _, command, *_ in stretch)
