"""Patrols one site in each way, and draws the routes."""

from __future__ import annotations

import functools
import multiprocessing
import os
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import Any

import cv2
from matplotlib.artist import Artist
from matplotlib.colors import ListedColormap
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Patch
from tqdm import tqdm

from d4l_ros.experiments.mission.figures import crossings, in_view, lap_ends, lap_figures, track
from d4l_ros.experiments.mission.patrol import Case, Log, Patrol
from d4l_ros.parameters import Parameters
from d4l_ros.sim.site import ICE, SIZE, WAYPOINTS, Site

LAPS = 3
PATIENCE = 300  # s for each lap
CASES = {
    'unaided': Case('none'),
    'perfect': Case('true'),
    'team': Case('learned'),
    'alone': Case('learned', radio=False),
    'team_without_gps': Case('learned', gps=False),
    'team_without_advice': Case('learned', advised=False),
}
_TITLES = {
    'unaided': 'No masks',
    'perfect': 'Perfect knowledge',
    'team': 'Learning as a team',
    'alone': 'Learning alone',
    'team_without_gps': 'Team without GPS',
}
_COLOURS = {'gravel': '#f0f0ee', 'brick': '#ecd9d2', 'sand': '#f1e8c8', 'ice': '#7fbfef', 'mud': '#76a56c'}
_FIRST, _LATER = '#d9730d', '#1a1a1a'


def run(out: Path, data: Path | None, seed: int = 0) -> dict[str, Any]:
    # A forked child would inherit OpenCV's and tqdm's threads in whatever state they are.
    with ProcessPoolExecutor(min(len(CASES), os.cpu_count() or 1), multiprocessing.get_context('spawn')) as pool:
        runs = pool.map(functools.partial(patrol, seed=seed, laps=LAPS), CASES.values())
        logs = dict(zip(CASES, tqdm(runs, 'Patrols', len(CASES), leave=False, disable=None), strict=True))
    draw(Site.generated(seed), logs).savefig(out / 'routes.png', dpi=110)
    return {'seed': seed, 'laps': LAPS} | {name: summary(each) for name, each in logs.items()}


def patrol(case: Case, seed: int, laps: int) -> list[Log]:
    cv2.setNumThreads(1)
    return Patrol(case, Site.generated(seed), seed, Parameters()).run(laps * PATIENCE, laps)


def summary(logs: list[Log]) -> dict[str, Any]:
    """The laps, and what the ice in view was published as once the robots had crossed ice twice, if they did."""
    crossed = crossings(logs, ICE)
    shares = in_view(logs, ICE, crossed[:2][-1] if crossed else 0)
    ice = shares and dict(zip(('firm', 'unknown', 'slippery'), shares, strict=True))
    return lap_figures(logs, LAPS) | {'ice_crossings': len(crossed), 'ice_in_view': ice}


def draw(site: Site, logs: dict[str, list[Log]]) -> Figure:
    rows = -(-len(logs) // 3)
    figure = Figure(figsize=(12, 3.45 * rows + 0.4), constrained_layout=True)
    for number, (name, robots) in enumerate(logs.items(), 1):
        axes = figure.add_subplot(rows, 3, number, xticks=[], yticks=[])
        colours, extent = ListedColormap(list(_COLOURS.values())), (0, SIZE[0], 0, SIZE[1])
        axes.imshow(
            site.kinds, colours, vmin=0, vmax=len(_COLOURS), origin='lower', extent=extent, interpolation='none'
        )
        for log in robots:
            first_ends = [*lap_ends(log), log.steps[-1].seconds][0]
            for steps, colour in ((track(log, end=first_ends), _FIRST), (track(log, first_ends), _LATER)):
                axes.plot(steps['x'], steps['y'], color=colour, linewidth=1)
        axes.plot(*WAYPOINTS.T, 'ko', markerfacecolor='white')
        laps = lap_figures(robots, LAPS)
        result = 'a robot did not finish'
        if laps['later_lap_s']:
            result = f'later laps: {laps["later_lap_s"]:.0f} s, {laps["later_slippery_m"]:.1f} m on ice and mud'
        axes.set_title(f'{_TITLES.get(name, name.replace("_", " ").capitalize())}\n{result}', fontsize=11)
    keys: list[Artist] = [
        Line2D([], [], label='first lap', color=_FIRST),
        Line2D([], [], label='later laps', color=_LATER),
    ]
    keys += [Patch(color=colour, label=ground) for ground, colour in _COLOURS.items()]
    figure.supxlabel(' ')  # makes room for the legend
    figure.legend(handles=keys, loc='lower center', ncol=len(keys), frameon=False, borderaxespad=0)
    return figure
