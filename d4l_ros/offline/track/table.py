"""Reads the numeric columns of a CSV file as people and spreadsheets save it."""

from __future__ import annotations

import csv
import io
import math
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import NamedTuple

import numpy as np

from d4l_ros.errors import InputError
from d4l_ros.values import Array

MAX_MEGABYTES = 50
MAX_COLUMNS = 10_000
MAX_VALUE = 1e100

_DELIMITERS = '\t;|, '  # in order of preference: a file with semicolons has commas in its numbers
_MISSING = {'', '-', '–', '—', '?', '#n/a', 'n/a', 'na', 'nan', '-nan', 'null', 'none', 'inf', '+inf', '-inf'}
_NUMBER = {
    mark: re.compile(
        rf"[+-]?(?:(?:[1-9]\d{{0,2}}(?:[{group}' ]\d{{3}})+|\d+)(?:[{mark}]\d*)?|[{mark}]\d+)(?:[eE][+-]?\d+)?"
    )
    for mark, group in ('.,', ',.')
}
_SIGNS = str.maketrans('−\u00a0\u202f’', "-  '")
_LABEL = re.compile(r'(.*[\W_])?(time|timestamp|stamp|date|datetime)([\W_].*)?|(t|index|row|sample|frame)( ?[(\[].*)?|')
_TOTAL = re.compile(r'(grand |sub)?total:?|sum:?|mean:?|average:?')


@dataclass(frozen=True)
class Table:
    names: list[str]
    values: Array  # (rows, len(names)), NaN where missing
    labels: list[str]  # each row's time or name as written, or ''
    warnings: list[str]


class _Row(NamedTuple):
    line: int
    cells: list[str]


def read_table(path: Path, *, columns: Sequence[str] = (), decimal: str | None = None) -> Table:
    """Read the named `columns`, or all that hold numbers other than times. `decimal` is '.' or ','."""
    names, rows = _heading_and_body(_rows(path), path)
    warnings = []
    while len(names) > 1 and not any(map(_is_number, rows[-1].cells)):
        rows.pop()  # a note below the table
    if len(rows) > 1 and any(_TOTAL.fullmatch(cell.lower()) for cell in rows[-1].cells):
        warnings.append(f'Line {rows.pop().line} was left out as a total.')
    numeric = [index for index in range(len(names)) if _holds_numbers([row.cells[index] for row in rows])]
    times = [index for index, name in enumerate(names) if _LABEL.fullmatch(name.lower())]
    names = _distinct(names)
    chosen = [_find(name, names, path) for name in columns] or [index for index in numeric if index not in times]
    if not chosen:
        raise InputError(f'{path} has no column of numbers other than times; name one with --columns.')
    others = [index for index in range(len(names)) if index not in chosen and any(row.cells[index] for row in rows)]
    label = next((index for index in times + others if index in others and not (columns and index not in times)), None)
    if not columns and (text := [names[index] for index in others if index not in times and index != label]):
        warnings.append(f'These columns are not tracked, as they do not hold numbers: {", ".join(text[:10])}.')

    mark = decimal or _decimal_mark(rows, chosen, path)
    if label is not None and _runs_backwards([row.cells[label] for row in rows], mark):
        rows.reverse()
        warnings.append(f'Column {names[label]} runs backwards, so the rows were taken from last to first.')
    values = np.array([[_value(row, index, names[index], mark, path) for index in chosen] for row in rows])
    labels = ['' if label is None else row.cells[label] for row in rows]
    return Table([names[index] for index in chosen], values, labels, warnings)


def _rows(path: Path) -> list[_Row]:
    if path.stat().st_size > MAX_MEGABYTES * 1_000_000:
        raise InputError(f'{path} exceeds the limit of {MAX_MEGABYTES} MB for a table; split it.')
    try:
        text = path.read_text(encoding='utf-8-sig').translate(_SIGNS)
        delimiter = max(_DELIMITERS, key=lambda delimiter: _fit(_split(text[:1_000_000], delimiter, 200)))
        return _split(text, delimiter)
    except (UnicodeDecodeError, csv.Error) as error:
        raise InputError(f'{path} is not a table in UTF-8 text ({error}); save it as "CSV UTF-8".') from error


def _split(text: str, delimiter: str, limit: int | None = None) -> list[_Row]:
    """The rows that are not empty."""
    reader = csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True)
    rows = (_Row(reader.line_num, [cell.strip() for cell in cells]) for cells in reader)
    return list(islice((row for row in rows if any(row.cells)), limit))


def _is_comment(row: _Row) -> bool:
    return row.cells[0].startswith('#') and row.cells[0].lower() not in _MISSING


def _fit(rows: list[_Row]) -> tuple[bool, int]:
    """How well a delimiter suits: whether its rows of the usual width mostly hold numbers, and how many there are."""
    rows = [row for row in rows if not _is_comment(row)]
    widths = Counter(len(row.cells) for row in rows)
    width = max(widths, key=lambda width: (widths[width], width), default=0)
    good = sum(len(row.cells) == width and any(map(_is_number, row.cells)) for row in rows)
    # One column is the better reading only under a heading that the delimiter does not split.
    heading = next((row for row in reversed(rows[:10]) if not any(map(_is_number, row.cells))), None)
    fits = width > 1 and (heading is None or len(heading.cells) >= width - 1 > 1 or len(heading.cells) >= width)
    return fits and 2 * good >= len(rows), good


def _heading_and_body(rows: list[_Row], path: Path) -> tuple[list[str], list[_Row]]:
    """Pass over titles and units, and pad the rows to the heading's width."""
    comments, rows = [row for row in rows if _is_comment(row)], [row for row in rows if not _is_comment(row)]
    width, _ = Counter(map(_extent, rows[:200])).most_common(1)[0] if rows else (0, 0)
    start = next((n for n, row in enumerate(rows) if len(row.cells) >= width and any(map(_is_number, row.cells))), None)
    if start is None:
        raise InputError(f'{path} has no rows of numbers; give a table with one row for each moment.')
    above, body = rows[:start], rows[start:]
    # NumPy writes its heading as a comment.
    above = above or [
        _Row(row.line, [row.cells[0].lstrip('# '), *row.cells[1:]])
        for row in reversed(comments)
        if row.line < body[0].line and len(row.cells) == width
    ]
    heading = max(above, key=lambda row: sum(map(bool, row.cells)), default=None)
    if heading is None or _extent(heading) < width / 2 + 0.5:
        names = [f'column {index + 1}' for index in range(max(map(_extent, body)))]
    else:
        # A row above the first full one that has numbers is data with its last cells left off.
        body = [row for row in above if row.line > heading.line and any(map(_is_number, row.cells))] + body
        names = heading.cells + [''] * (width - len(heading.cells))
    if len(names) > MAX_COLUMNS:
        raise InputError(f'{path} has {len(names)} columns, past the limit of {MAX_COLUMNS}; keep fewer.')
    body = [row for row in body if heading is None or row.cells != heading.cells]
    if len(body) * len(names) > MAX_MEGABYTES * 1_000_000:
        raise InputError(f'{path} exceeds the limit of {MAX_MEGABYTES} million cells for a table; split it.')
    for row in body:
        if _extent(row) > len(names):
            raise InputError(
                f'{path}, line {row.line}, has {_extent(row)} cells for {len(names)} columns; '
                'put cells that contain the delimiter in quotes.'
            )
        row.cells.extend([''] * (len(names) - len(row.cells)))
    return names, body


def _extent(row: _Row) -> int:
    """The number of cells, without the empty ones at the end."""
    return max(index for index, cell in enumerate(row.cells) if cell) + 1


def _distinct(names: list[str]) -> list[str]:
    counts = Counter(names)
    return [name if name and counts[name] == 1 else f'{name or "column"} {n}' for n, name in enumerate(names, 1)]


def _find(name: str, names: list[str], path: Path) -> int:
    if name not in names:
        raise InputError(f'{path} has no column {name!r}; choose among {", ".join(names[:20])}.')
    return names.index(name)


def _is_number(cell: str) -> bool:
    return bool(_NUMBER['.'].fullmatch(cell) or _NUMBER[','].fullmatch(cell))


def _holds_numbers(cells: list[str]) -> bool:
    present = [cell for cell in cells if cell.lower() not in _MISSING]
    return 2 * sum(map(_is_number, present)) > len(present)


def _decimal_mark(rows: list[_Row], columns: list[int], path: Path) -> str:
    """The mark of the first number that can be read in only one way."""
    doubt = None
    for row in rows:
        for cell in (row.cells[index] for index in columns):
            marks = [mark for mark, pattern in _NUMBER.items() if pattern.fullmatch(cell)]
            if len(marks) == 1:
                return marks[0]
            if marks and ',' in cell:
                doubt = doubt or f'{path}, line {row.line}: the comma in {cell} may mark decimals or thousands'
    if doubt:
        raise InputError(f'{doubt}; give --decimal "," or --decimal ".".')
    return '.'


def _number(cell: str, mark: str) -> float | None:
    if not _NUMBER[mark].fullmatch(cell):
        return None
    return float(re.sub(rf'[^\d{mark}eE+-]', '', cell).replace(',', '.'))


def _value(row: _Row, index: int, name: str, mark: str, path: Path) -> float:
    cell = row.cells[index]
    if cell.lower() in _MISSING:
        return math.nan
    number = _number(cell, mark)
    if number is None or abs(number) > MAX_VALUE:
        raise InputError(
            f'{path}, line {row.line}, has {cell[:40]!r} in column {name}; '
            f'write a plain number such as 1{mark}5, below {MAX_VALUE:g}, or leave the cell empty.'
        )
    return number


def _runs_backwards(labels: list[str], mark: str) -> bool:
    """Whether these are numbers or ISO dates, newest first."""
    numbers = [_number(label, mark) for label in labels]
    if all(re.match(r'\d{4}-\d\d-\d\d', label) for label in labels):
        return labels[0] > labels[-1] and labels == sorted(labels, reverse=True)
    known = [number for number in numbers if number is not None]
    return len(known) == len(labels) and known[0] > known[-1] and known == sorted(known, reverse=True)
