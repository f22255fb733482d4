"""Curves of runs of any length, and the look that the trackers' plots share."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from d4l_ros.values import Array

if TYPE_CHECKING:
    from matplotlib.axes import Axes


class Curves:
    """Columns of numbers, kept as the means and peaks of at most `n_bins` stretches. NaN is left out."""

    def __init__(self, n_columns: int, n_bins: int = 1200) -> None:
        self.n_rows = 0
        self._rows_per_bin = 1
        self._totals = np.zeros((n_bins, 2, n_columns))  # sums and counts
        self._peaks = np.full((n_bins, n_columns), np.nan)
        self._waiting: list[Sequence[float]] = []  # NumPy is slow one row at a time

    def add(self, row: Sequence[float]) -> None:
        self._waiting.append(row)
        self.n_rows += 1
        if len(self._waiting) == len(self._totals):
            self._flush()

    def columns(self) -> Array:
        """(n_columns, n_stretches) means."""
        used = self._flush()
        return _means(self._totals[:used]).T

    def peaks(self) -> Array:
        """(n_columns, n_stretches) maxima."""
        used = self._flush()
        return self._peaks[:used].T

    def means(self) -> Array:
        """(n_columns,) over the whole run."""
        self._flush()
        return _means(self._totals.sum(axis=0))

    def _flush(self) -> int:
        """Bin the waiting rows, and return how many bins are in use."""
        totals, peaks, half = self._totals, self._peaks, len(self._totals) // 2
        while self.n_rows > len(totals) * self._rows_per_bin:
            totals[:half], totals[half:] = totals[::2] + totals[1::2], 0
            peaks[:half], peaks[half:] = np.fmax(peaks[::2], peaks[1::2]), np.nan
            self._rows_per_bin *= 2
        rows = np.reshape(self._waiting, (-1, peaks.shape[1]))
        bins, present = np.arange(self.n_rows - len(rows), self.n_rows) // self._rows_per_bin, np.isfinite(rows)
        np.add.at(totals, bins, np.stack([np.where(present, rows, 0), present], axis=1))
        np.fmax.at(peaks, bins, np.where(present, rows, np.nan))
        self._waiting = []
        return math.ceil(self.n_rows / self._rows_per_bin)


def _means(totals: Array) -> Array:
    sums, counts = np.moveaxis(totals, -2, 0)
    return sums / np.where(counts > 0, counts, np.nan)


def rounded(value: float) -> float | None:
    """A number as JSON can hold it."""
    return float(f'{value:.4g}') if math.isfinite(value) else None


def finish(axes: Axes, x_label: str = 'time (s)', y_label: str = '') -> None:
    """Label a plot of curves, with any legend above it, where it hides nothing."""
    axes.set(xlabel=x_label, ylabel=y_label)
    axes.margins(x=0)
    axes.locator_params(axis='x', nbins=6)
    axes.spines[['top', 'right']].set_visible(False)
    if axes.get_legend_handles_labels()[0]:
        axes.legend(loc='lower left', bbox_to_anchor=(0, 1), ncol=6, frameon=False, fontsize='small', borderaxespad=0)
