"""What the logs of a patrol come to."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from d4l_ros.experiments.mission.navigator import PERIOD
from d4l_ros.experiments.mission.patrol import Log, Step
from d4l_ros.sim.site import WAYPOINTS
from d4l_ros.values import Array

FAST = 0.55  # m/s; above the limits for both slippery and unknown ground


def track(log: Log, start: float = 0, end: float = np.inf) -> dict[str, Array]:
    """A column for each field of the steps between those times."""
    steps = np.array(log.steps).reshape(-1, len(Step._fields))
    return dict(zip(Step._fields, steps[(steps[:, 0] > start) & (steps[:, 0] <= end)].T, strict=True))


def lap_ends(log: Log) -> list[float]:
    return log.arrivals[len(WAYPOINTS) - 1 :: len(WAYPOINTS)]


def lap_figures(logs: Sequence[Log], laps: int) -> dict[str, float | None]:
    """Means for one lap, over the robots' first laps and over their later ones. None if a robot did not finish."""
    figures: dict[str, float | None] = {}
    for name, first, last in (('first', 0, 1), ('later', 1, laps)):
        means = [None] * 4
        if last > first and all(len(lap_ends(log)) >= last for log in logs):
            totals = [_totals(track(log, [0, *lap_ends(log)][first], lap_ends(log)[last - 1])) for log in logs]
            means = (np.mean(totals, axis=0) / (last - first)).round(2).tolist()
        figures |= zip(
            (f'{name}_{unit}' for unit in ('lap_s', 'lap_m', 'slippery_m', 'fast_slippery_m')), means, strict=True
        )
    return figures


def in_view(logs: Sequence[Log], kind: int, start: float, end: float = np.inf) -> list[float] | None:
    """The shares of that ground's patches that were published as firm, unknown and slippery, if any were in view."""
    views = (counts[kind] for log in logs for seconds, counts in log.views if start < seconds <= end)
    counts = sum(views, np.zeros(3))
    return (counts / counts.sum()).round(3).tolist() if counts.any() else None


def crossings(logs: Sequence[Log], kind: int) -> list[float]:
    """When a robot's centre left that ground after at least a metre on it, in order."""
    times = []
    for steps in map(track, logs):
        edges = np.flatnonzero(np.diff(steps['kind'] == kind, prepend=False, append=False)).reshape(-1, 2)
        times += [steps['seconds'][end - 1] for start, end in edges if steps['metres'][start:end].sum() >= 1]
    return sorted(times)


def _totals(steps: dict[str, Array]) -> list[float]:
    metres, slippery = steps['metres'], steps['metres'] * steps['slippery']
    return [len(metres) * PERIOD, metres.sum(), slippery.sum(), slippery[metres > FAST * PERIOD].sum()]
