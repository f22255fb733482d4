"""Which columns of a table tell the time or count its rows, and which way they run."""

from __future__ import annotations

import contextlib
import math
import re
from datetime import datetime, timezone

import numpy as np
from dateutil import parser

from d4l_ros.errors import InputError
from d4l_ros.offline.track.table.body import Body, some
from d4l_ros.offline.track.table.cells import number
from d4l_ros.values import Array

ORDERS = OLDEST_FIRST, NEWEST_FIRST = 'oldest-first', 'newest-first'

_UNIT = r'( ?[(\[].*|_[mun]?s)?'
TIME = re.compile(rf'(time|timestamp|stamp|date|datetime){_UNIT}', re.IGNORECASE)
# These may as well be measurements, such as "response time" or T, unless they count up or down.
_PERHAPS_TIME = re.compile(r'(.*[\W_])?(time|timestamp|stamp|date|datetime)([\W_].*)?', re.IGNORECASE)
_PERHAPS_INDEX = re.compile(rf'(t|(?i:index|row|sample|frame)){_UNIT}')
_PERHAPS_INDEX_IF_FIRST = re.compile(f'T?{_UNIT}')

_DATED = re.compile(r'\d[-./:]\d|\d{4}|\d.*[a-z]{3}|[a-z]{3}.*\d', re.IGNORECASE)  # dateutil would take A1 too
_EITHER_WAY = re.compile(r'\D*\d\d?[-./]\d')  # 01/02/2025, and not 2025/01/02
_SOME_DAY = datetime(2000, 1, 1)  # for a clock without a date; a leap year, for a date without a year

Times = dict[int, list[Array]]  # by column, each way of reading it, with NaN for a cell that is no time


def find_times(body: Body) -> Times:
    """The surest columns come first."""
    names = body.typed_names

    def named(pattern: re.Pattern[str]) -> list[int]:
        return [index for index, name in enumerate(names) if pattern.fullmatch(name)]

    first_text = np.flatnonzero(~body.numeric & (body.filled > 0))[:1].tolist()
    likely = [*named(TIME), *named(_PERHAPS_TIME), *first_text, *named(_PERHAPS_INDEX)]
    if body.heading and _PERHAPS_INDEX_IF_FIRST.fullmatch(names[0]):
        likely.append(0)
    columns: dict[int, list[str]] = {index: [] for index in likely if body.filled[index]}
    for row in body.rows() if columns else ():
        for index, cells in columns.items():
            cells.append(row.cells[index])

    times = {}
    for index, cells in columns.items():
        ways = _as_numbers(cells) if body.numeric[index] else _as_dates(cells)
        fewer, more = sorted(_steps(ways[0]))
        counts = 4 * fewer < more  # a counter may start again now and then
        if TIME.fullmatch(names[index]) or (counts if body.numeric[index] else np.isfinite(ways[0]).mean() > 0.5):
            times[index] = ways
    return times


def find_order(body: Body, times: Times) -> str:
    """By the first column that runs one way only: a date may stand still, and a clock starts again at midnight."""
    ask = f'give --order {OLDEST_FIRST} or --order {NEWEST_FIRST}'
    doubts = []
    for index, ways in times.items():
        name, steps = body.names[index], [_steps(way) for way in ways]
        orders = {NEWEST_FIRST if back else OLDEST_FIRST for on, back in steps if bool(on) != bool(back)}
        if orders == {NEWEST_FIRST}:
            body.warnings.append(
                f'Column {name} runs backwards, so the rows were taken from last to first; see --order.'
            )
        if len(orders) == 1:
            return orders.pop()
        if orders or all(back > on for on, back in steps):
            doubts.append(name)
        elif any(steps[0]):
            way = min(ways, key=lambda way: _steps(way)[1])
            known = np.flatnonzero(np.isfinite(way))
            lines = body.lines[known[1:][np.diff(way[known]) < 0]]
            body.warnings.append(f'Column {name} steps back on line(s) {some(lines)}; the rows were not sorted.')
        elif np.isnan(ways[0]).all():
            body.warnings.append(f'Column {name} cannot be read as times; if the order matters, {ask}.')
    if doubts:
        raise InputError(f'{body.path}: column {doubts[0]} does not show which way the rows run; {ask}.')
    return OLDEST_FIRST


def _steps(times: Array) -> tuple[int, int]:
    """How often the time goes on from one row to the next, and how often back."""
    changes = np.diff(times[np.isfinite(times)])
    return int(np.sum(changes > 0)), int(np.sum(changes < 0))


def _as_numbers(cells: list[str]) -> list[Array]:
    ways = (np.fromiter((number(cell, mark) for cell in cells), float) for mark in '.,')
    return [min(ways, key=lambda way: int(np.isnan(way).sum()))]


def _as_dates(cells: list[str]) -> list[Array]:
    day_first = (False, True) if any(map(_EITHER_WAY.match, cells)) else (False,)
    return [np.fromiter((_seconds(cell, way) for cell in cells), float) for way in day_first]


def _seconds(cell: str, day_first: bool) -> float:
    if _DATED.search(cell[:50]):
        with contextlib.suppress(ValueError, OverflowError):
            time = parser.parse(cell[:50], default=_SOME_DAY, dayfirst=day_first, tzinfos=lambda _, offset: offset)
            return time.replace(tzinfo=time.tzinfo or timezone.utc).timestamp()
    return math.nan
