"""Which rows of a table are its data. The file is read again for each question, so that its cells are never held."""

from __future__ import annotations

from array import array
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

from d4l_ros.errors import InputError
from d4l_ros.offline.track.table.cells import Kind, kind_of
from d4l_ros.offline.track.table.layout import Row, find_delimiter, find_heading, split, top_rows
from d4l_ros.values import Array

MAX_COLUMNS = 10_000
MAX_CELLS = 50_000_000


class Body:
    """The data: their `lines` (rows,), the `kinds` of their cells (rows, columns), and `warnings` about the rest."""

    def __init__(self, path: Path, delimiter: str | None, heading_line: int | None) -> None:
        self.path = path
        self.warnings: list[str] = []
        with path.open(encoding='utf-8-sig') as file:
            start = file.read(1_000_000)  # a few rows of the widest table
        self.delimiter = delimiter or find_delimiter(start)
        self.heading = self._find_heading(start) if heading_line is None else self._heading_at(heading_line)
        self.lines, self.kinds = self._survey()
        self._name_what_is_left_out()

        self.filled = (self.kinds != Kind.MISSING).sum(axis=0)
        self.numeric = 2 * (self.kinds >= Kind.WHOLE).sum(axis=0) > self.filled
        typed = self.heading.cells if self.heading else []
        self.typed_names = typed + [''] * (self.kinds.shape[1] - len(typed))
        counts = Counter(self.typed_names)
        self.names = [
            name if name and counts[name] == 1 else f'{name or "column"} {n}'
            for n, name in enumerate(self.typed_names, 1)
        ]

    def rows(self) -> Iterator[Row]:
        """The data, padded to one width."""
        for row, is_data in self._marked_rows():
            if is_data:
                row.cells.extend([''] * (len(self.names) - len(row.cells)))
                yield row

    def _all_rows(self) -> Iterator[Row]:
        with self.path.open(encoding='utf-8-sig') as file:
            yield from split(file, self.delimiter)

    def _marked_rows(self) -> Iterator[tuple[Row, bool]]:
        is_data = np.bincount(self.lines) > 0
        return ((row, row.line < len(is_data) and is_data[row.line]) for row in self._all_rows())

    def _find_heading(self, start: str) -> Row | None:
        heading = find_heading(top_rows(start, self.delimiter))
        if heading is None:
            self.warnings.append('No heading was found; if there is one, give its line with --heading.')
        elif heading.has_number:
            self.warnings.append(f'Line {heading.line} was taken as the heading; if it is data, give --heading 0.')
        return heading

    def _heading_at(self, line: int) -> Row | None:
        heading = next((row for row in self._all_rows() if row.line == line), None)
        if line and heading is None:
            raise InputError(f'{self.path} has nothing on line {line}; give --heading another line, or 0 for none.')
        return heading

    def _survey(self) -> tuple[Array, Array]:
        heading = self.heading or Row(0, 0, [], 0, comment=False)
        lines, lengths, cells = array('i'), array('i'), array('B')
        for row in self._all_rows():
            if len(row.cells) > MAX_COLUMNS:
                raise InputError(f'{self.path} is past the limit of {MAX_COLUMNS} columns; keep fewer.')
            if row.line > heading.line and not row.comment and row.cells != heading.cells:
                lines.append(row.line)
                lengths.append(len(row.cells))
                cells.extend(map(kind_of, row.cells))
        width = max(len(heading.cells), max(lengths, default=1))
        if len(lines) * width > MAX_CELLS:
            raise InputError(f'{self.path} exceeds the limit of {MAX_CELLS:,} cells for a table; split it.')
        kinds = np.zeros((len(lines), width), np.uint8)
        kinds[np.arange(width) < np.array(lengths)[:, None]] = cells
        is_data = _is_data(kinds, np.array(lengths))
        if not is_data.any():
            raise InputError(
                f'{self.path} has no rows of numbers; give a table with one row for each moment, '
                'and a # before comments only.'
            )

        found, extents = np.array(lines)[is_data], np.array(lengths)[is_data]
        room = max(heading.width, int(np.median(extents)))
        if self.heading and extents.max() > room:
            raise InputError(
                f'{self.path}, line {found[extents.argmax()]}, has {extents.max()} cells for {room} columns; '
                f'put cells that contain {self.delimiter!r} in quotes, or give another --delimiter.'
            )
        return found, kinds[is_data]

    def _name_what_is_left_out(self) -> None:
        joined, left_out, gaps, previous = [], [], array('i'), 0
        for row, is_data in self._marked_rows():
            if self.lines[0] < row.line <= self.lines[-1] and row.line > previous + 1:
                gaps.append(previous + 1)
            previous = row.last_line
            if row.last_line > row.line:
                joined.append(f'{row.line} to {row.last_line}')
            if not is_data and row != self.heading:
                left_out.append(f'{row.line} ({"#" * row.comment + self.delimiter.join(row.cells)[:30]!r})')
        if joined:
            self.warnings.append(f'Quotes join these lines into one row: {some(joined)}.')
        if gaps and self.kinds.shape[1] == 1:  # where they may be missing values
            self.warnings.append(f'Empty lines were left out: {some(gaps)}; write NA for a missing value.')
        if left_out:
            self.warnings.append(f'Lines left out as titles, notes or summaries: {some(left_out)}; see --heading.')


def _is_data(kinds: Array, lengths: Array) -> Array:
    """Which rows lie from the first row of numbers to the last, and are no summaries. `lengths` count typed cells."""
    words = kinds == Kind.SUMMARY
    has_digits = 2 * (kinds >= Kind.CODE).sum(axis=0) > len(kinds)
    names_rows = (np.arange(kinds.shape[1]) == 0) & (2 * words.sum(axis=0) <= len(kinds))
    summary = words[:, has_digits | names_rows].any(axis=1)
    # In other columns "max" may be a value like any other, unless it first appears at the foot.
    foot = words[:, ~words[: len(kinds) // 2].any(axis=0)].any(axis=1)
    foot |= has_digits[0] & (kinds[:, 0] == Kind.WORD)  # a summary in any language
    if 2 * np.sum(kinds[:, 0] >= Kind.WHOLE) > len(kinds):
        foot |= kinds[:, 0] == Kind.CODE  # 95th percentile
    numeric = (kinds >= Kind.WHOLE).any(axis=1) & ~summary
    if numeric.any():  # then a row such as `10:30,#DIV/0!` has a number that is missing
        numeric |= (kinds[np.arange(len(kinds)), lengths - 1] == Kind.MISSING) & (kinds[:, 0] == Kind.CODE) & ~summary
    begun = np.logical_or.accumulate(numeric)
    goes_on = np.logical_or.accumulate((numeric & ~foot)[::-1])[::-1]
    return begun & goes_on & ~summary


def some(items: Sequence[object] | Array, limit: int = 10) -> str:
    return ', '.join(map(str, items[:limit])) + (f' and {len(items) - limit} more' if len(items) > limit else '')
