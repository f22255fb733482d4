"""The folder that `d4l track` fills."""

from __future__ import annotations

import csv
import json
import math
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import ExitStack
from pathlib import Path

import numpy as np
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from matplotlib.image import imsave

from d4l_ros.files.draft import drafting
from d4l_ros.offline.destinations import replay_results, track_results

VERSION = 1
_FORMULA = re.compile(r'[=@]|[+-](?![\d.,]+$)')


class Results(ExitStack):
    """The files appear when the `with` block ends well. Otherwise those of an earlier run stay as they were."""

    def __init__(self, folder: Path) -> None:
        super().__init__()
        self.folder = folder
        self.written: list[str] = []
        self.warnings: list[str] = []

    def __enter__(self) -> Results:
        own = [path for path in track_results(self.folder) if path.is_file()]
        # The summary is written last, so a later file has been edited.
        untouched = [path for path in own if path.stat().st_mtime <= (self.folder / 'summary.json').stat().st_mtime]
        earlier = [*own, *replay_results(self.folder)]
        self._draft = self.enter_context(drafting(self.folder, earlier=earlier, expendable=untouched))
        self._tables = self.enter_context(ExitStack())
        return self

    def table(self, name: str, columns: Sequence[str]) -> Callable[..., None]:
        """Start a CSV file, and return the function that takes a row's cells."""
        stream = self._tables.enter_context(self._place(name).open('w', encoding='utf-8', newline=''))
        writer = csv.writer(stream, lineterminator='\n')

        def write(*cells: object) -> None:
            writer.writerow(map(_cell, cells))

        write(*columns)
        return write

    def plot(self, figures: Iterable[Figure]) -> None:
        """Draw figures of one width below each other."""
        pictures = []
        for figure in figures:
            figure.set_dpi(130)
            canvas = FigureCanvasAgg(figure)
            canvas.draw()
            pictures.append(np.asarray(canvas.buffer_rgba()))
        imsave(self._place('plot.png'), np.vstack(pictures), format='png')

    def summarise(self, summary: Mapping[str, object]) -> None:
        text = json.dumps({'version': VERSION, **summary, 'warnings': self.warnings}, indent=2, allow_nan=False)
        self._tables.close()
        self._place('summary.json').write_text(f'{text}\n', encoding='utf-8')

    def _place(self, name: str) -> Path:
        self.written.append(name)
        return self._draft / name


def _cell(value: object) -> object:
    if isinstance(value, float):
        return f'{value:.8g}' if math.isfinite(value) else ''
    # A spreadsheet would run such text.
    return f"'{value}" if isinstance(value, str) and _FORMULA.match(value) else value
