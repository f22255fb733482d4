"""One picture of what each simulated robot makes of each ground."""

from __future__ import annotations

from collections.abc import Mapping
from pathlib import Path

from matplotlib.figure import Figure

from d4l_ros.learning.model import Model
from d4l_ros.report.overlay import draw_overlay
from d4l_ros.sim.score import Examiner

MAX_ROWS = MAX_COLUMNS = 8


def save_team_picture(examiner: Examiner, models: Mapping[str, Model], path: Path) -> None:
    """A row for each robot and a column for each ground, up to eight of each."""
    names, grounds = list(models)[:MAX_ROWS], examiner.scenario.grounds[:MAX_COLUMNS]
    figure = Figure(figsize=(3 * len(grounds), 2.05 * len(names) + 0.6), constrained_layout=True)
    figure.suptitle('Simulated team. Blue: predicted grip. Red: predicted slip. Hatched: unknown.')
    for name, row in zip(names, figure.subplots(len(names), len(grounds), squeeze=False), strict=True):
        recalls = examiner.recalls(models[name])
        row[0].set_ylabel(name)
        for ground, axes in zip(grounds, row, strict=True):
            axes.imshow(draw_overlay(examiner.prediction(models[name], ground)))
            axes.set(xticks=[], yticks=[])
            driven = ground in examiner.scenario.driven[name]
            caption = f'{"driven" if driven else "never driven"}: {100 * recalls[ground]:.0f} % right'
            axes.set_xlabel(caption, weight='normal' if driven else 'bold')
            if name == names[0]:
                axes.set_title(ground.caption.replace('$', r'\$'))
    figure.savefig(path, dpi=100)
