"""Chooses a table's columns, and reads their numbers."""

from __future__ import annotations

import csv
import math
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

import numpy as np

from d4l_ros.errors import InputError
from d4l_ros.offline.track.table.body import Body, some
from d4l_ros.offline.track.table.cells import Kind, kind_of, number
from d4l_ros.offline.track.table.layout import Row
from d4l_ros.offline.track.table.times import NEWEST_FIRST, TIME, Times, find_order, find_times
from d4l_ros.values import Array

MAX_MEGABYTES = 50
MAX_VALUE = 1e100  # sums of its square stay finite


@dataclass(frozen=True)
class Table:
    names: list[str]
    values: Array  # (rows, len(names)), NaN where missing
    label_name: str | None
    labels: list[str]  # each row's time or name as written, or ''
    warnings: list[str]


def read_table(
    path: Path,
    *,
    columns: Sequence[str] = (),
    delimiter: str | None = None,
    heading: int | None = None,
    decimal: str | None = None,
    order: str | None = None,
) -> Table:
    """Read the named `columns`, or all that hold numbers other than times. `heading` is a line, or 0 for none."""
    if path.stat().st_size > MAX_MEGABYTES * 1_000_000:
        raise InputError(f'{path} exceeds the limit of {MAX_MEGABYTES} MB for a table; split it.')
    try:
        body = Body(path, delimiter, heading)
    except (UnicodeDecodeError, csv.Error) as error:
        raise InputError(f'{path} is not a table in UTF-8 text ({error}); save it as "CSV UTF-8".') from error
    times = find_times(body)
    chosen = [_find(name, body) for name in columns] or _measurements(body, times)
    text = np.flatnonzero(~body.numeric & (body.filled > 0)).tolist()
    label = next((index for index in (*times, *text) if index not in chosen), None)
    if not columns:
        _name_the_untracked(body, chosen, label)

    mark = decimal or _decimal_mark(body, chosen)
    values, labels = np.empty((len(body.lines), len(chosen))), []
    for place, row in enumerate(body.rows()):
        values[place] = [_value(body, row, index, mark) for index in chosen]
        labels.append('' if label is None else row.cells[label])
    if (missing := np.isnan(values)).any():
        lines = some(body.lines[missing.any(axis=1)])
        body.warnings.append(f'Cells without a number count as missing: {missing.sum()}, on line(s) {lines}.')
    if (order or find_order(body, times)) == NEWEST_FIRST:
        values, labels = values[::-1], labels[::-1]
    label_name = None if label is None else body.names[label]
    return Table([body.names[index] for index in chosen], values, label_name, labels, body.warnings)


def _find(name: str, body: Body) -> int:
    if name not in body.names:
        raise InputError(f'{body.path} has no column {name!r}; choose among {some(body.names, 20)}.')
    return body.names.index(name)


def _measurements(body: Body, times: Times) -> list[int]:
    chosen = [index for index in np.flatnonzero(body.numeric).tolist() if index not in times]
    if not chosen:
        raise InputError(f'{body.path} has no column of numbers other than times; name one with --columns.')
    if body.heading and chosen[-1] >= body.heading.width:  # row names, say, or decimal commas between commas
        raise InputError(
            f'{body.path}, line {body.heading.line}, names fewer columns than the rows have; complete it, or choose '
            f'with --columns among {some(body.names, 20)}.'
        )
    return chosen


def _name_the_untracked(body: Body, chosen: list[int], label: int | None) -> None:
    used = set(chosen)
    if label is not None and (TIME.fullmatch(body.typed_names[label]) or (label == 0 and not body.numeric[0])):
        used.add(label)  # no one would take it for a measurement
    present = (index for index, name in enumerate(body.typed_names) if name or body.filled[index])
    if unused := [body.names[index] for index in present if index not in used]:
        body.warnings.append(
            f'Columns not tracked, as they count time or rows, or lack numbers: {some(unused)}; see --columns.'
        )


def _decimal_mark(body: Body, chosen: list[int]) -> str:
    """That of the first number which can be read in only one way."""
    kinds = body.kinds[:, chosen]
    if (certain := (kinds == Kind.POINT) | (kinds == Kind.COMMA)).any():
        return '.' if kinds.flat[certain.argmax()] == Kind.POINT else ','

    def question(doubts: Array) -> str:
        place, column = divmod(int(doubts.argmax()), len(chosen))
        row = next(islice(body.rows(), place, None))
        return (
            f'{row.cells[chosen[column]]} on line {row.line} may have decimals or thousands; '
            'give the decimal mark with --decimal "," or --decimal ".".'
        )

    # 1.005 among the likes of 980 is a question. By itself, or between commas, it is nearly always three decimals.
    points = (kinds == Kind.DOUBTFUL_POINT) & (body.delimiter != ',')
    if (doubts := (kinds == Kind.DOUBTFUL_COMMA) | (points & (kinds == Kind.HUNDREDS).any(axis=0))).any():
        raise InputError(f'{body.path}: {question(doubts)}')
    if points.any():
        body.warnings.append(f'Points were read as decimal marks, but {question(points)}')
    return '.'


def _value(body: Body, row: Row, index: int, mark: str) -> float:
    cell = row.cells[index]
    if abs(value := number(cell, mark)) <= MAX_VALUE:
        return value
    if kind_of(cell) == Kind.MISSING:
        return math.nan
    raise InputError(
        f'{body.path}, line {row.line}, has {cell[:40]!r} in column {body.names[index]}; write a plain number such as '
        f'1{mark}5, below {MAX_VALUE:g}, or leave the cell empty. If it is the heading, give --heading {row.line}.'
    )
