"""The folder that `d4l track` fills."""

from __future__ import annotations

import csv
import io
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

from d4l_ros.files.storage import replacing

VERSION = 1
FILES = ('losses.csv', 'anomalies.csv', 'traction.csv', 'plot.png', 'summary.json')
_FORMULA = re.compile(r'[=@]|[+-](?![\d.,]+$)')


class Results(ExitStack):
    """The files appear when the `with` block ends well. Otherwise those of an earlier run stay as they were."""

    def __init__(self, folder: Path) -> None:
        super().__init__()
        self.folder = folder
        self.written: list[str] = []
        self.warnings: list[str] = []

    def table(self, name: str, columns: Sequence[str]) -> Callable[..., None]:
        """Start a CSV file, and return the function that takes a row's cells."""
        stream = io.TextIOWrapper(self._open(name), encoding='utf-8', newline='')
        self.callback(stream.detach)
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
        imsave(self._open('plot.png'), np.vstack(pictures), format='png')

    def summarise(self, summary: Mapping[str, object]) -> None:
        text = json.dumps({'version': VERSION, **summary, 'warnings': self.warnings}, indent=2, allow_nan=False)
        self._open('summary.json').write(f'{text}\n'.encode())

    def _open(self, name: str) -> io.BufferedWriter:
        self.written.append(name)
        return self.enter_context(replacing(self.folder / name))  # type: ignore[arg-type]


def _cell(value: object) -> object:
    if isinstance(value, float):
        return f'{value:.8g}' if math.isfinite(value) else ''
    # A spreadsheet would run such text.
    return f"'{value}" if isinstance(value, str) and _FORMULA.match(value) else value
