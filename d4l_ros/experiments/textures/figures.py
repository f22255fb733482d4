"""The slides' figures, from the results of the textures experiment."""

from __future__ import annotations

from collections.abc import Mapping
from pathlib import Path

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from d4l_ros.learning.classifier import Classifier
from d4l_ros.report.overlay import draw_dictionary

_LABELS = {
    'slides': "the slides' saddle point",
    'd4l': 'd4l_ros',
    'd4l_slow_radio': 'd4l_ros, slow radio',
    'loss': 'test loss, mean of the robots',
    'accuracy': 'accuracy, mean of the robots',
    'worst_accuracy': 'accuracy of the worst robot',
    'dictionary_disagreement': 'disagreement in dictionary D',
    'dictionary_gradient': 'gradient in D',
    'dictionary_multiplier_gradient': "gradient in D's multipliers",
    'regressor_disagreement': 'disagreement in regressor x',
    'regressor_gradient': 'gradient in x',
    'regressor_multiplier_gradient': "gradient in x's multipliers",
}


def draw_all(out: Path, results: Mapping, learned: Classifier) -> None:
    _dictionaries(learned).savefig(out / 'dictionary.png')
    _shapes(results['shapes']).savefig(out / 'shapes.png')
    _ten_robots(results['ten_robots']).savefig(out / 'ten-robots.png')
    _stationarity(results['ten_robots']).savefig(out / 'stationarity.png')


def _dictionaries(learned: Classifier) -> Figure:
    figure = Figure(figsize=(9, 1.8), constrained_layout=True)
    first = Classifier.untrained(learned.parameters).dictionary
    panels = {'First dictionary': first, 'Learned': learned.dictionary, 'Change, magnified': learned.dictionary - first}
    for axes, (title, atoms) in zip(figure.subplots(1, 3), panels.items(), strict=True):
        axes.imshow(draw_dictionary(atoms))
        axes.set_title(title)
        axes.set_axis_off()
    return figure


def _shapes(ways: Mapping[str, Mapping]) -> Figure:
    figure = Figure(figsize=(9, 5), constrained_layout=True)
    panels = figure.subplots(2, len(ways), sharex=True, sharey='row')
    for (loss, accuracy), (way, trials) in zip(panels.T, ways.items(), strict=True):
        _plot(loss, trials, 'loss')
        _plot(accuracy, trials, 'accuracy')
        loss.set_title(_LABELS[way])
    panels[-1, -1].legend()
    return figure


def _ten_robots(trials: Mapping[str, Mapping]) -> Figure:
    figure = Figure(figsize=(9, 3.2), constrained_layout=True)
    loss, accuracy = figure.subplots(1, 2)
    _plot(loss, trials, 'loss')
    _plot(accuracy, trials, 'worst_accuracy')
    loss.legend(fontsize=8)
    return figure


def _stationarity(trials: Mapping[str, Mapping]) -> Figure:
    figure = Figure(figsize=(9, 5), constrained_layout=True)
    panels = figure.subplots(2, 3, sharex=True)
    for row, part in zip(panels, ('dictionary', 'regressor'), strict=True):
        for axes, measure in zip(row, ('disagreement', 'gradient', 'multiplier_gradient'), strict=True):
            _plot(axes, trials, f'{part}_{measure}')
            axes.set_ylim(bottom=0)
    panels[-1, 0].legend(fontsize=8)
    return figure


def _plot(axes: Axes, trials: Mapping[str, Mapping], measure: str) -> None:
    """The mean over seeds of each trial that has this measure, with a band of one standard deviation."""
    for number, (name, trial) in enumerate(trials.items()):
        if curve := trial['curves'].get(measure):
            mean, deviation = np.array(curve['mean']), np.array(curve['deviation'])
            axes.plot(trial['seconds'], mean, color=f'C{number}', label=_LABELS.get(name, name))
            axes.fill_between(trial['seconds'], mean - deviation, mean + deviation, fc=f'C{number}', alpha=0.15)
    axes.set(xlabel='seconds', ylabel=_LABELS[measure])
    axes.grid(color='#eeeeee')
