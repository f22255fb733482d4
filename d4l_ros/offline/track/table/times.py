"""Which columns of a table tell the time or count its rows, and which way they run."""

from __future__ import annotations

import contextlib
import math
import re
from datetime import datetime, timezone
from itertools import islice, pairwise

import numpy as np
from dateutil import parser

from d4l_ros.errors import InputError
from d4l_ros.offline.track.table.body import Body, some
from d4l_ros.offline.track.table.cells import Kind, number
from d4l_ros.offline.track.table.stamps import find_stamps
from d4l_ros.values import SECOND, Array

ORDERS = OLDEST_FIRST, NEWEST_FIRST = 'oldest-first', 'newest-first'

_UNIT = r'( ?[(\[].*|_[mun]?s)?'
TIME = re.compile(rf'(time|timestamp|stamp|date|datetime){_UNIT}', re.IGNORECASE)
# These may as well be measurements, such as "response time" or T, unless they count up or down.
_PERHAPS_TIME = re.compile(r'(.*[\W_])?(time|timestamp|stamp|date|datetime)([\W_].*)?', re.IGNORECASE)
_PERHAPS_INDEX = re.compile(rf'(t|(?i:index|row|sample|frame|(.*[\W_])?seq)){_UNIT}')
_PERHAPS_INDEX_IF_FIRST = re.compile(f'T?{_UNIT}')
_PERHAPS_TEMPERATURE = re.compile(r'T( ?[(\[](?![mun]?s|min|h).*)?')
_MAX_CODED = 3  # columns with digits in their text that are tried as times, which is slow: a name, a date and a clock
_GLANCE = 200  # rows that show which way an unknown column runs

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
    coded = np.flatnonzero(2 * (body.kinds == Kind.CODE).sum(axis=0) > body.filled)[:_MAX_CODED].tolist()
    surer = [*named(TIME), *named(_PERHAPS_TIME), *first_text]
    likely = [*surer, *coded, *named(_PERHAPS_INDEX)]
    if body.heading and _PERHAPS_INDEX_IF_FIRST.fullmatch(names[0]):
        likely.append(0)
    stamps = [pair for pair in find_stamps(body) if body.numeric[list(pair)].all()]
    halves = [index for pair in stamps for index in pair]
    columns: dict[int, list[str]] = {index: [] for index in (*likely, *halves) if body.filled[index]}
    for row in body.rows() if columns else ():
        for index, cells in columns.items():
            cells.append(row.cells[index])

    joined = {pair: _as_numbers(columns[pair[0]])[0] + _as_numbers(columns[pair[1]])[0] / SECOND for pair in stamps}
    times = {}
    for index, cells in columns.items():
        if index in halves:
            times[index] = [joined[stamps[halves.index(index) // 2]]]
            continue
        ways = _as_numbers(cells) if body.numeric[index] else _as_dates(cells)
        counts = any(_mostly(*sorted(_steps(way), reverse=True)) for way in ways)
        if not body.numeric[index]:
            is_time = np.isfinite(ways[0]).mean() > 0.5 and (counts or index in surer)
        elif _PERHAPS_TEMPERATURE.fullmatch(names[index]):
            is_time = counts and np.nanmin(ways[0]) == 0  # a temperature may rise or fall steadily too
        else:
            is_time = counts
        if is_time or TIME.fullmatch(names[index]):
            times[index] = ways
    return times


def find_order(body: Body, times: Times) -> str:
    """By the first column that runs one way only: a date may stand still, and a clock starts again at midnight."""
    ask = f'give --order {OLDEST_FIRST} or --order {NEWEST_FIRST}'
    doubts = []
    for index, ways in times.items():
        name, steps = body.names[index], [_steps(way) for way in ways]
        orders = {NEWEST_FIRST if back else OLDEST_FIRST for on, back in steps if bool(on) != bool(back)}
        if 0 < (timeless := np.isnan(ways[0])).sum() < len(timeless):
            lines = some(body.lines[timeless])
            body.warnings.append(f'Column {name} has no time on line(s) {lines}; delete any that are summaries.')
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
            earlier = body.lines[known[1:][np.diff(way[known]) < 0]]
            body.warnings.append(f'Column {name} steps back on line(s) {some(earlier)}; the rows were not sorted.')
        elif np.isnan(ways[0]).all():
            body.warnings.append(f'Column {name} cannot be read as times; if the order matters, {ask}.')
    if doubts:
        raise InputError(f'{body.path}: column {doubts[0]} does not show which way the rows run; {ask}.')
    if not times and _first_column_falls(body):
        body.warnings.append(f'Column {body.names[0]} runs backwards; if it tells time, give --order {NEWEST_FIRST}.')
    return OLDEST_FIRST


def _first_column_falls(body: Body) -> bool:
    """It may be a time that we cannot tell from a measurement or a name, such as 2024 or 2024-W30."""
    cells = [row.cells[0] for row in islice(body.rows(), _GLANCE)]
    if body.numeric[0]:
        on, back = _steps(_as_numbers(cells)[0])
    else:
        steps = list(pairwise([int(digits) for digits in re.findall(r'\d{1,18}', cell)] for cell in cells))
        on, back = sum(a < b for a, b in steps), sum(a > b for a, b in steps)
    return _mostly(back, max(on, 1))


def _mostly(steps: int, contrary: int) -> bool:
    return steps > 4 * contrary  # a counter may start again now and then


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
