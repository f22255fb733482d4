"""Splits a table into rows, and finds its delimiter and heading from the first of them."""

from __future__ import annotations

import csv
import io
from collections.abc import Iterable, Iterator
from itertools import islice, takewhile, zip_longest
from statistics import median_high
from typing import NamedTuple

from d4l_ros.offline.track.table.cells import Kind, is_number, kind_of

_DELIMITERS = '\t;|, '  # in order of preference: a file with semicolons has commas in its numbers
_SIGNS = str.maketrans('−\u00a0\u202f’', "-  '")  # the typographer's minus, and separators of thousands
_TOP = 200  # rows, which outnumber an instrument's preamble


class Row(NamedTuple):
    line: int
    last_line: int  # a quoted cell may go on over several
    cells: list[str]  # without the empty ones at the end
    width: int  # with them
    comment: bool

    @property
    def has_number(self) -> bool:
        return any(map(is_number, self.cells))


def split(lines: Iterable[str], delimiter: str) -> Iterator[Row]:
    """The rows that are not empty. A comment loses its `#`."""
    reader = csv.reader((line.translate(_SIGNS) for line in lines), delimiter=delimiter, skipinitialspace=True)
    line = 1
    for typed in reader:
        cells = [cell.strip() for cell in typed]
        if comment := _is_comment(cells):
            cells[0] = cells[0].lstrip('# ')
            if delimiter == ' ' and not cells[0]:
                del cells[0]
        while cells and not cells[-1]:
            cells.pop()
        if cells:
            yield Row(line, reader.line_num, cells, len(typed), comment)
        line = reader.line_num + 1


def _is_comment(cells: list[str]) -> bool:
    if not cells or not cells[0].startswith('#'):
        return False
    # #### is a cell too narrow for its number if other numbers follow, and a rule across the page if none do.
    return kind_of(cells[0]) != Kind.MISSING or (cells[0].startswith('##') and not any(map(is_number, cells)))


def top_rows(start: str, delimiter: str) -> list[Row]:
    """`start` is the beginning of the file."""
    return list(islice(split(io.StringIO(start), delimiter), _TOP))


def find_delimiter(start: str) -> str:
    """The one that gives the most rows of numbers of one width."""

    def fit(delimiter: str) -> int:
        rows = [row for row in top_rows(start, delimiter) if not row.comment]
        widths = [row.width for row in rows if row.has_number]
        usual = median_high(widths or [1])
        above = [row.width for row in takewhile(lambda row: not (row.has_number and row.width >= usual), rows)]
        # Parting the text above them counts double: 1,5 is two numbers under `a,b`, and one under `level`.
        return widths.count(usual) * (2 if min([usual, *above[-1:]]) > 1 else 1)

    return max(_DELIMITERS, key=fit)


def find_heading(top: list[Row]) -> Row | None:
    """The fullest row above the data that has text where they have digits, or else a comment as wide as they are."""
    numeric = [row for row in top if row.has_number and not row.comment]
    if not numeric:
        return None
    width = median_high(len(row.cells) for row in numeric)
    columns = zip_longest(*(map(kind_of, row.cells) for row in numeric), fillvalue=Kind.MISSING)
    usual = [min(median_high([kind for kind in column if kind] or [Kind.MISSING]), Kind.WHOLE) for column in columns]

    # pandas and spreadsheets leave the corner empty above the names of rows.
    cornered = [row for row in numeric if not row.cells[0]] == numeric[:1] != numeric

    def is_data(row: Row) -> bool:
        odd = (0 < kind_of(cell) < kind >= Kind.CODE for cell, kind in zip(row.cells, usual, strict=False))
        return row.has_number and not row.comment and not any(odd) and not (cornered and row is numeric[0])

    above = list(takewhile(lambda row: not (is_data(row) and len(row.cells) >= width), top))
    headings = [row for row in above if not row.comment and not is_data(row) and 2 * len(row.cells) > width]
    if headings:
        return max(headings, key=lambda row: (sum(map(bool, row.cells)), not row.has_number))
    # NumPy writes its heading as a comment.
    return next((row for row in reversed(above) if row.comment and len(row.cells) == width), None)
