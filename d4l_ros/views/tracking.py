"""What a report shows of one robot's tracker."""

from __future__ import annotations

import math
from collections import deque
from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.figure import Figure

from d4l_ros.robot.scene import MOTIONS, Scene
from d4l_ros.robot.traction import Traction
from d4l_ros.values import SECOND, Array

CLOSE_UP = 600  # samples of traction that are drawn one by one


class Curves:
    """Columns of numbers over a run of any length, kept as at most `n_bins` means. NaN is left out."""

    def __init__(self, n_columns: int, n_bins: int = 1200) -> None:
        self.n_rows = 0
        self._rows_per_bin = 1
        self._bins = np.zeros((n_bins, 2, n_columns))  # sums and counts

    def add(self, row: Sequence[float]) -> None:
        bins = self._bins
        if self.n_rows == len(bins) * self._rows_per_bin:
            merged = bins[::2] + bins[1::2]
            bins[: len(merged)], bins[len(merged) :] = merged, 0
            self._rows_per_bin *= 2
        present = np.isfinite(row)
        bins[self.n_rows // self._rows_per_bin] += np.where(present, row, 0), present
        self.n_rows += 1

    def columns(self) -> Array:
        """(n_columns, bins in use)."""
        return _means(self._bins[: math.ceil(self.n_rows / self._rows_per_bin)]).T

    def means(self) -> Array:
        """(n_columns,) over the whole run."""
        return _means(self._bins.sum(axis=0))


def _means(bins: Array) -> Array:
    sums, counts = np.moveaxis(bins, -2, 0)
    return sums / np.where(counts > 0, counts, np.nan)


def rounded(value: float) -> float | None:
    """A number as JSON can hold it."""
    return float(f'{value:.4g}') if math.isfinite(value) else None


class TrackerLog:
    """Keeps a tracker's outputs, in bounded memory."""

    def __init__(self) -> None:
        self._start_ns: int | None = None
        self._traction = Curves(5, n_bins=240)  # seconds, gain, the forecast's and the command's loss, map weight
        self._latest: deque[tuple[float, ...]] = deque(maxlen=CLOSE_UP)
        self._close_up: list[tuple[float, ...]] = []
        self._scene = Curves(5)  # seconds, the mixture's and COMD's squared error, contrast, threshold
        self._weights = Curves(len(MOTIONS))
        self._example: Scene | None = None
        self._n_anomalies = 0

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
            _, loss, comd_loss, *_ = self._scene.means()
            summary['scene'] = {
                'images': self._scene.n_rows,
                'prediction_error': rounded(math.sqrt(loss)),
                'comd_error': rounded(math.sqrt(comd_loss)),
                'anomalies': self._n_anomalies,
            }
        return summary

    def figures(self) -> list[tuple[str, Figure]]:
        """Captions and figures, for the jobs that ran."""
        figures = []
        if self._traction.n_rows:
            figures.append(self._traction_figure())
        if self._example:
            figures.append(self._scene_figure(self._example))
        return figures

    def draw_traction(self, figure: Any) -> None:
        """Fill a figure, or a part of one."""
        axes = figure.subplot_mosaic([['rates', 'rates'], ['gain', 'error']])
        seconds, command, predicted, measured = np.transpose(max(self._close_up, [*self._latest], key=_turning))
        axes['rates'].plot(seconds, command, color='0.7', label='command')
        axes['rates'].plot(seconds, measured, color='black', linewidth=0.7, label='measured')
        axes['rates'].plot(seconds, predicted, label='forecast')
        axes['rates'].set(ylabel='yaw rate (rad/s)')
        seconds, gain, loss, command_loss, map_weight = self._traction.columns()
        axes['gain'].plot(seconds, gain, label='turning gain')
        if map_weight.any():
            axes['gain'].fill_between(seconds, map_weight, color='C1', alpha=0.4, lw=0, label="the slip map's share")
        axes['gain'].axhline(0, color='0.7', linewidth=0.5)
        axes['error'].plot(seconds, np.sqrt(command_loss), color='0.7', label='trusting the command')
        axes['error'].plot(seconds, np.sqrt(loss), label='forecast')
        axes['error'].set(ylabel='RMS error (rad/s)', ylim=0)
        for panel in axes.values():
            finish(panel)

    def draw_scene(self, figure: Any) -> None:
        """Fill a figure, or a part of one."""
        scene = self._example
        assert scene is not None
        axes = figure.subplot_mosaic([['estimate', 'residual', 'weights'], ['error', 'error', 'contrast']])
        axes['estimate'].imshow(scene.view.estimate, cmap='gray', vmin=0, vmax=255, extent=scene.extent)
        axes['residual'].imshow(scene.view.residual, cmap='RdBu_r', vmin=-64, vmax=64, extent=scene.extent)
        for anomaly in scene.anomalies:
            axes['residual'].plot(anomaly.y, anomaly.x, 'o', color='black', fillstyle='none', markersize=18)
        for name in ('estimate', 'residual'):
            axes[name].set(xlabel='left (m)', ylabel='ahead (m)', facecolor='0.9')
            axes[name].set_title(f'{name} at {self._seconds(scene.stamp_ns):.1f} s', fontsize='medium')
        axes['weights'].barh(MOTIONS, self._weights.means())
        axes['weights'].set(xlabel='mean weight', xlim=(0, 1), yticks=[])
        for row, motion in enumerate(MOTIONS):
            axes['weights'].text(0.03, row, motion, verticalalignment='center', fontsize='small')
        axes['weights'].patches[0].set_alpha(0.4)
        axes['weights'].invert_yaxis()
        seconds, loss, comd_loss, contrast, threshold = self._scene.columns()
        axes['error'].plot(seconds, np.sqrt(comd_loss), color='0.7', label='without motion (COMD)')
        axes['error'].plot(seconds, np.sqrt(loss), label='with motion (DFS)')
        axes['error'].set(ylabel='RMS error (grey levels)', ylim=0)
        axes['contrast'].plot(seconds, contrast, label='unexplained')
        axes['contrast'].plot(seconds, threshold, color='C3', label='anomaly')
        axes['contrast'].set(ylabel='contrast (grey levels)', ylim=0)
        finish(axes['error'])
        finish(axes['contrast'])

    def _traction_figure(self) -> tuple[str, Figure]:
        figure = Figure(figsize=(9, 4.8), layout='constrained')
        self.draw_traction(figure)
        errors = self.summary()['traction']
        caption = (
            'Traction: the yaw rate as forecast from the commands and from earlier measurements, in a busy stretch.'
        )
        if errors['forecast_error'] is not None:
            caption += (
                f' Over the whole run the forecast is off by {errors["forecast_error"]:.3f} rad/s RMS, and the '
                f'command by {errors["command_error"]:.3f}.'
            )
        return caption, figure

    def _scene_figure(self, scene: Scene) -> tuple[str, Figure]:
        figure = Figure(figsize=(9, 4.8), layout='constrained')
        self.draw_scene(figure)
        errors = self.summary()['scene']
        caption = 'Scene: the ground from above in the least expected image; red is brighter than predicted.'
        if errors['prediction_error'] is not None:
            caption += (
                f" With the robot's motion the prediction is off by {errors['prediction_error']:.1f} grey levels "
                f'RMS, and without it by {errors["comd_error"]:.1f}. Anomalies: {errors["anomalies"]}.'
            )
        return caption, figure

    def _add_traction(self, traction: Traction) -> None:
        seconds, command_loss = self._seconds(traction.stamp_ns), (traction.command - traction.measured) ** 2
        self._traction.add((seconds, traction.gain, traction.loss, command_loss, traction.map_weight))
        self._latest.append((seconds, traction.command, traction.predicted, traction.measured))
        if self._traction.n_rows % CLOSE_UP == 0:
            self._close_up = max(self._close_up, [*self._latest], key=_turning)

    def _add_scene(self, scene: Scene) -> None:
        view = scene.view
        seconds = self._seconds(scene.stamp_ns)
        self._scene.add((seconds, view.error**2, view.errors[-1] ** 2, view.contrast, view.threshold))
        self._weights.add(view.weights.tolist())
        self._n_anomalies += len(scene.anomalies)
        if self._example is None or view.contrast >= self._example.view.contrast:
            self._example = scene

    def _seconds(self, stamp_ns: int) -> float:
        if self._start_ns is None:
            self._start_ns = stamp_ns
        return (stamp_ns - self._start_ns) / SECOND


def finish(axes: Any, xlabel: str = 'time (s)') -> None:
    """Label a plot of curves, with the legend above it where it hides nothing."""
    axes.set_xlabel(xlabel)
    axes.margins(x=0)
    axes.spines[['top', 'right']].set_visible(False)
    axes.legend(loc='lower left', bbox_to_anchor=(0, 1), ncol=6, frameon=False, fontsize='small', borderaxespad=0)


def _turning(stretch: list[tuple[float, ...]]) -> float:
    return len(stretch) + sum(abs(command) for _, command, *_ in stretch)
