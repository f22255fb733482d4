"""Finds ROS stamps, which a table holds as two columns: whole seconds, and nanoseconds."""

from __future__ import annotations

import re
from itertools import islice, pairwise

import numpy as np

from d4l_ros.offline.track.table.body import Body
from d4l_ros.offline.track.table.cells import Kind, number
from d4l_ros.values import SECOND, Array

_NANOSECONDS = re.compile(r'(.*[\W_]|)(?:nanosec|nsec)(s?)', re.IGNORECASE)
_GLANCE = 200  # rows


def find_stamps(body: Body) -> list[tuple[int, int]]:
    """The columns of each stamp's seconds and nanoseconds."""
    return _by_name(body.typed_names) if body.heading else _by_values(body)


def _by_name(names: list[str]) -> list[tuple[int, int]]:
    columns = {name.lower(): index for index, name in enumerate(names)}
    halves = ((index, _NANOSECONDS.fullmatch(name)) for name, index in columns.items())
    pairs = ((columns.get(f'{half[1]}sec{half[2]}'), index) for index, half in halves if half)
    return [(seconds, nanoseconds) for seconds, nanoseconds in pairs if seconds is not None]


def _by_values(body: Body) -> list[tuple[int, int]]:
    """`ros2 topic echo --csv` writes no heading."""
    whole = [np.isin(kinds, (Kind.WHOLE, Kind.HUNDREDS)).all() for kinds in body.kinds[:_GLANCE].T]
    named = np.append(~body.numeric, [False, False])[2:]  # a header's frame_id follows its stamp
    rows = [row.cells for row in islice(body.rows(), _GLANCE)]

    def values(column: int) -> Array:
        return np.array([number(cells[column], '.') for cells in rows])

    return [
        (left, right)
        for left, right in pairwise(range(len(whole)))
        if whole[left] and whole[right] and _is_stamp(values(left), values(right), in_header=named[left])
    ]


def _is_stamp(seconds: Array, nanoseconds: Array, *, in_header: bool) -> bool:
    steps = np.diff(seconds + nanoseconds / SECOND)
    runs_on = np.sum(steps > 0) > 4 * np.sum(steps < 0)  # messages may arrive out of order
    if not (runs_on and 0 <= nanoseconds.min() <= nanoseconds.max() < SECOND):
        return False
    # A count of rows beside any measurement runs on as well, so there must be a further sign.
    fine = nanoseconds.max() >= SECOND / 1000
    since_1970, repeats = seconds.min() > 1e9, bool(np.any(np.diff(seconds) == 0))
    return bool(in_header and (fine or not nanoseconds.any())) or bool(fine and (since_1970 or repeats))
