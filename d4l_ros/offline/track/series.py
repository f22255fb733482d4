"""Tracks the columns of a table, with one row to a round."""

from __future__ import annotations

import math
import warnings
from collections.abc import Iterator
from functools import partial

import numpy as np
from matplotlib.figure import Figure
from tqdm import tqdm

from d4l_ros.offline.track.results import Results
from d4l_ros.offline.track.table import Table
from d4l_ros.report.curves import finish, rounded
from d4l_ros.tracking import DynamicFixedShare, DynamicMirrorDescent
from d4l_ros.values import Array

# A step, and how much of a trend goes on: for a noisy level, a drifting one, a random walk, and two smooth curves.
EXPERTS = ((0.03, 0.0), (0.3, 0.0), (1.0, 0.0), (0.3, 0.95), (0.9, 0.95))
SURPRISE = 5.0  # times a column's usual, RMS error; Gaussian noise passes it once in 1.7 million values
WILD = 20.0  # a greater surprise counts as only this towards what is usual, or it would hide those that follow
SETTLING = 10  # errors that show what is usual
MEMORY = 200  # rows, which give the usual error to within 5 %
PAUSE = 1.75  # times the usual rows between a column's values: one was missed, and this is no jitter
MAX_PLOTTED = 4  # columns
MAX_DRAWN = 20_000  # rows beside the anomalies: over ten to a pixel, while a million take 200 MB


def track(table: Table, results: Results) -> None:
    rounds = tqdm(predictions(table.values), 'Tracking', len(table.values), leave=False, unit=' rows', disable=None)
    predicted, surprise = np.empty((2, *table.values.shape))
    for row, outcome in enumerate(rounds):
        predicted[row], surprise[row] = outcome
    scored = np.isfinite(surprise).sum(axis=1)
    loss = np.nansum(surprise**2, axis=1) / np.where(scored, scored, np.nan)
    anomalous = np.abs(surprise) > SURPRISE
    anomalous &= np.cumsum(np.isfinite(surprise), axis=0) > SETTLING
    for flags, surprises in zip(anomalous.T, surprise.T, strict=True):
        rows = np.flatnonzero(np.isfinite(surprises))
        flags[rows[1:]] &= ~flags[rows[:-1]]  # the values after a jump are the same event

    losses = results.table('losses.csv', ('row', 'label', 'loss'))
    for row in map(int, np.flatnonzero(scored)):
        losses(row, table.labels[row], loss[row])
    anomalies = results.table('anomalies.csv', ('row', 'label', 'column', 'value', 'predicted', 'surprise'))
    for row, column in np.argwhere(anomalous).tolist():
        numbers = (array[row, column] for array in (table.values, predicted, surprise))
        anomalies(row, table.labels[row], table.names[column], *numbers)
    with warnings.catch_warnings():
        # A column may have too few values for a mean, and its name may have letters that the font lacks.
        warnings.simplefilter('ignore')
        errors = np.sqrt(np.nanmean((table.values - predicted) ** 2, axis=0))
        results.plot([_figure(table, predicted, loss, anomalous)])
    results.summarise(
        {
            'input': 'table',
            'rows': len(table.values),
            'label_column': table.label_name,
            'prediction_errors': dict(zip(table.names, map(rounded, errors), strict=True)),
            'anomalies': int(anomalous.sum()),
        }
    )


def predictions(values: Array) -> Iterator[tuple[Array, Array]]:
    """For each row of (n, k) values, yield its prediction from the rows above, and the errors in usual errors.

    A column's dynamics move on only in the rows where it has a value. A trend that ran on uncorrected through the empty
    rows would make an expert expansive; this way each is the same contractive filter whatever is missing.
    """
    present = np.isfinite(values)
    first_rows = present.argmax(axis=0)
    first = np.nan_to_num(values[first_rows, np.arange(values.shape[1])])
    # θ is a column's coming value and the one before it.
    experts = [DynamicMirrorDescent([first, first], step, partial(_carry_on, trend)) for step, trend in EXPERTS]
    tracker = DynamicFixedShare(experts, rate=0.3, share=0.005)
    usual, counts, usual_gap = np.zeros((3, len(first)))
    last_rows = first_rows
    for index, row in enumerate(values):
        coming, before = tracker.predict(last_rows == index - 1)
        predicted = np.where(index > first_rows, coming, np.nan)
        errors = row - predicted
        scored = np.isfinite(errors)
        sizes = np.where(scored, np.abs(errors), 0)
        gap, last_rows = index - last_rows, np.where(scored, index, last_rows)
        resumed = scored & (counts > 0) & (gap > PAUSE * usual_gap)
        steady = scored & ~resumed
        counts = np.minimum(counts + scored, MEMORY)
        # A column's first change is measured against itself, spread over the rows so far.
        unit = np.where(usual > 0, usual, sizes / np.sqrt(np.maximum(counts, 1)))
        unit = np.maximum(unit, 1e-12 * np.nan_to_num(np.abs(row)) + 1e-150)  # rounding is no surprise
        tracker.update(partial(_loss, row, steady, unit) if steady.any() else None)
        if resumed.any():
            # It may have drifted or kept to its trend meanwhile. The experts start again from its new level.
            periods = np.where(resumed, gap / np.maximum(usual_gap, 1), 1)
            unit = unit * np.sqrt(periods) + (periods - 1) * np.abs(coming - before)
            for expert in experts:
                expert.estimate = expert.estimate + np.where(resumed, row - expert.estimate[0], 0)
        tamed = np.where(counts > SETTLING, np.minimum(sizes, WILD * unit), sizes)
        usual = np.sqrt(usual**2 + steady * (tamed**2 - usual**2) / np.maximum(counts, 1))
        usual_gap = usual_gap + scored * (gap - usual_gap) / np.maximum(counts, 1)
        yield predicted, errors / unit


def _carry_on(trend: float, theta: Array, moved: Array) -> Array:
    now, before = theta
    return np.where(moved, [now + trend * (now - before), now], theta)


def _loss(row: Array, scored: Array, unit: Array, theta: Array) -> tuple[float, Array]:
    """Experts step in the columns' own units, and are judged in usual errors, with little weight on outliers."""
    gradient = np.zeros(theta.shape)
    gradient[0] = np.where(scored, theta[0] - row, 0)
    return float(np.log1p((gradient[0] / unit) ** 2).sum() / math.sqrt(scored.sum())), gradient


def _figure(table: Table, predicted: Array, loss: Array, anomalous: Array) -> Figure:
    shown = np.sort(np.argsort(-anomalous.sum(axis=0), kind='stable')[:MAX_PLOTTED])
    rows = np.flatnonzero((np.arange(len(loss)) % math.ceil(len(loss) / MAX_DRAWN) == 0) | anomalous.any(axis=1))
    figure = Figure(figsize=(9, 2 + 1.6 * len(shown)), layout='constrained')
    *upper, lower = figure.subplots(len(shown) + 1, sharex=True, squeeze=False)[:, 0]
    for axes, column in zip(upper, shown, strict=True):
        values, odd = table.values[:, column], np.flatnonzero(anomalous[:, column])
        axes.plot(rows, values[rows], '.', color='black', markersize=2, label='value')
        axes.plot(rows, predicted[rows, column], linewidth=0.8, label='prediction')
        axes.plot(odd, values[odd], 'o', color='C3', fillstyle='none', label='anomaly')
        finish(axes, '', table.names[column][:22].replace('$', r'\$'))
        axes.get_legend().set_visible(axes is upper[0])
    lower.plot(rows, loss[rows], linewidth=0.8)
    lower.set_yscale('symlog')
    finish(lower, 'row', 'loss')
    return figure
