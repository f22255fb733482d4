"""How soon the worst robot of a large team learns ground that only a few teammates have slipped on."""

from __future__ import annotations

import functools
import multiprocessing
import os
from concurrent.futures import ProcessPoolExecutor
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.figure import Figure
from tqdm import tqdm

from d4l_ros.bags.recording import open_recordings
from d4l_ros.errors import InputError
from d4l_ros.experiments.data import find_files
from d4l_ros.experiments.team_size.taught import LabelledDrive, TaughtTeam, grid_team
from d4l_ros.offline.survey import Survey
from d4l_ros.parameters import Parameters, override

TARGET = 0.9
MAX_SECONDS = 600
INTERVAL = 30  # s between scores
HOLD = 2  # a run ends once this many scores in a row have reached the target
SHARED, EACH = 2000, 667  # B/s: one ZigBee channel for the team, or a third of it for every robot
LOW_EFFORT = {'learning.steps_per_second': 5}  # fifty robots share one computer here
SLIPS = 0.05  # a drive with fewer slip labels than this never slips


@dataclass(frozen=True)
class Setting:
    robots: int
    bytes_per_second: int  # for the whole team
    seeds: int = 1


SETTINGS = (
    Setting(50, SHARED, seeds=3),
    Setting(50, 50 * EACH),
    Setting(10, SHARED),
    Setting(10, 10 * EACH),
    Setting(3, SHARED),
)


def run(out: Path, data: Path | None) -> dict[str, Any]:
    folder = find_files(data, 'team-recording', 'survey_truth')[0].parent
    jobs = [(setting, seed) for setting in SETTINGS for seed in range(setting.seeds)]
    # A forked child would inherit OpenCV's and tqdm's threads in whatever state they are.
    with ProcessPoolExecutor(min(8, os.cpu_count() or 1), multiprocessing.get_context('spawn')) as pool:
        runs = pool.map(functools.partial(learning_curve, folder), *zip(*jobs, strict=True))
        curves = dict(zip(jobs, tqdm(runs, 'Teams', len(jobs), leave=False, disable=None), strict=True))
    rows = [_summary(setting, [curves[setting, seed] for seed in range(setting.seeds)]) for setting in SETTINGS]
    _draw(rows).savefig(out / 'team_size.png', dpi=110)
    return {'target': TARGET, 'settings': LOW_EFFORT, 'seconds_between_scores': INTERVAL, 'teams': rows}


def learning_curve(folder: Path, setting: Setting, seed: int) -> list[float]:
    """The worst robot's balanced accuracy after each interval."""
    slipping, firm, survey = _read(folder)
    rng, team = np.random.default_rng(seed), grid_team(setting.robots, setting.bytes_per_second)
    samples = {name: firm[number % len(firm)].looped(rng.random()) for number, name in enumerate(team.names)}
    # One robot in ten slips, but each slippery drive needs a robot.
    for number, name in enumerate(rng.permutation(team.names)[: max(len(slipping), setting.robots // 10)]):
        samples[name] = slipping[number % len(slipping)].looped()
    taught, curve = TaughtTeam(team, samples, override(Parameters(), LOW_EFFORT), seed), list[float]()
    while len(curve) * INTERVAL < MAX_SECONDS and sum(score >= TARGET for score in curve[-HOLD:]) < HOLD:
        taught.run(INTERVAL)
        curve.append(survey.worst_accuracy(robot.model for robot in taught.robots.values()))
    return curve


@functools.cache
def _read(folder: Path) -> tuple[list[LabelledDrive], list[LabelledDrive], Survey]:
    bags = sorted(path for path in folder.iterdir() if path.is_dir() and not path.name.startswith(('survey', '.')))
    parameters = override(Parameters(), {'labels.ice_possible': False})  # the recording has no motor currents
    drives = [LabelledDrive.of(recording, parameters) for recording in open_recordings(bags, lambda name: parameters)]
    slipping = [drive for drive in drives if drive.slip_share >= SLIPS]
    firm = [drive for drive in drives if drive.slip_share < SLIPS and drive.samples]
    if not slipping or not firm:
        raise InputError(f'{folder} needs a robot that slips and one that never does; `d4l simulate` writes such bags.')
    return slipping, firm, Survey.read(folder, every=4)


def _summary(setting: Setting, curves: list[list[float]]) -> dict[str, Any]:
    reached = [
        next((INTERVAL * (index + 1) for index, score in enumerate(curve) if score >= TARGET), None) for curve in curves
    ]
    return asdict(setting) | {'seconds_to_target': reached, 'worst_accuracy': curves}


def _draw(rows: list[dict[str, Any]]) -> Figure:
    figure = Figure(figsize=(12, 3.8), constrained_layout=True)
    in_time, by_size, by_bandwidth = figure.subplots(1, 3, sharey=True, gridspec_kw={'width_ratios': (2, 1, 1)})
    colours = {size: f'C{number}' for number, size in enumerate(sorted({row['robots'] for row in rows}))}
    two_minutes = 120 // INTERVAL
    for row in reversed(rows):
        robots, shares = row['robots'], row['bytes_per_second'] == SHARED
        label = f'{robots} robots, ' + (f'{SHARED:,} B/s in all' if shares else f'{EACH} B/s each')
        for seed, curve in enumerate(row['worst_accuracy']):
            seconds = INTERVAL * np.arange(1, len(curve) + 1)
            in_time.plot(seconds, curve, '-' if shares else '--', color=colours[robots], label=None if seed else label)
        early = np.mean([curve[:two_minutes][-1] for curve in row['worst_accuracy']])
        marker = {'marker': 'o', 'color': colours[robots], 'fillstyle': 'full' if shares else 'none'}
        by_size.plot(robots, early, **marker)
        by_bandwidth.plot(row['bytes_per_second'] / robots, early, **marker)
    for axes in (in_time, by_size, by_bandwidth):
        axes.axhline(TARGET, color='grey', linewidth=0.8)
    in_time.set(xlabel='seconds', ylabel="worst robot's balanced accuracy", title='One line for each seed')
    in_time.legend(fontsize=8, loc='lower right')
    by_size.set(xlabel='robots (filled: one shared channel)', title='Within two minutes')
    by_bandwidth.set(xlabel='B/s for each robot', xlim=0, title='Within two minutes')
    return figure
