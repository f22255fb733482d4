"""Tracks who votes with whom in the US Senate, as an Ising model whose ties grow through common friends."""

from __future__ import annotations

from collections import defaultdict
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any

import numba
import numpy as np
from matplotlib.figure import Figure
from scipy.ndimage import uniform_filter1d
from tqdm import tqdm

from d4l_ros.experiments.data import find_files
from d4l_ros.experiments.tracking.roll_calls import VACANT, Congress, read_congresses
from d4l_ros.report.curves import finish, rounded
from d4l_ros.tracking import L1, DynamicFixedShare, DynamicMirrorDescent, Ising
from d4l_ros.values import Array

ALPHAS = (0.0, 0.001, 0.002, 0.003, 0.004)  # 0 is COMD
STEP, PENALTY = 0.006, 0.015
SHOWN_SENATORS = ('KERRY, John', 'McCAIN, John', 'KENNEDY, Edward', 'BYRD, Robert')
SHOWN_YEARS = (1929, 1947, 1967, 1987, 2011, 2021)
DEMOCRAT, REPUBLICAN = 100, 200


@dataclass
class History:
    """Losses include the penalty, and fits do not."""

    years: list[float] = field(default_factory=list)  # the files have no dates: roll calls are spread evenly
    losses: list[list[float]] = field(default_factory=list)  # of each of the ALPHAS, and then of DFS
    fits: list[tuple[float, float]] = field(default_factory=list)  # of COMD and of DFS
    voters: dict[str, list[Array]] = field(default_factory=lambda: defaultdict(list))  # rows of year and DFS's loss
    matrices: list[Array] = field(default_factory=list)  # at the end of each Congress


def run(out: Path, data: Path | None) -> dict[str, Any]:
    congresses = read_congresses(find_files(data, 'senate-votes', 'S*_votes.csv*'))
    history = track(congresses)
    careers = {name: np.concatenate(parts) for name, parts in history.voters.items()}
    shown = sorted(careers, key=lambda name: (not name.startswith(SHOWN_SENATORS), -len(careers[name])))[:4]
    divisions = {c.year: _division(c, matrix) for c, matrix in zip(congresses, history.matrices, strict=True)}
    _models_figure(history, divisions).savefig(out / 'models.png', dpi=130)
    _senators_figure({name: careers[name] for name in shown}).savefig(out / 'senators.png', dpi=130)
    _matrices_figure(congresses, history.matrices).savefig(out / 'influence.png', dpi=130)
    *experts, mixture = np.mean(history.losses, axis=0).tolist()
    comd_fit, mixture_fit = np.mean(history.fits, axis=0).tolist()
    return {
        'roll_calls': len(history.years),
        'dropped_votes': sum(congress.n_dropped for congress in congresses),
        'mean_loss': {
            'comd': experts[0],
            'dfs': mixture,
            'by_alpha': dict(zip(map(str, ALPHAS), experts, strict=True)),
        },
        'mean_loss_without_penalty': {'comd': comd_fit, 'dfs': mixture_fit},
        'party_division_by_year': {str(year): rounded(division) for year, division in divisions.items()},
        'mean_loss_by_senator': {name: rounded(careers[name][:, 1].mean()) for name in sorted(careers)},
        'loss_by_year': {name: _yearly(careers[name]) for name in shown},
    }


def track(congresses: list[Congress]) -> History:
    n_seats = congresses[0].votes.shape[1]
    start, penalty = np.zeros((n_seats, n_seats)), L1(PENALTY)
    experts = [DynamicMirrorDescent(start, STEP, partial(befriend, a), penalty=penalty, box=(-1, 1)) for a in ALPHAS]
    tracker, history = DynamicFixedShare(experts, rate=0.1, share=0.001), History()
    last_holders = np.full(n_seats, VACANT)
    for congress in tqdm(congresses, 'Voting', leave=False, unit=' Congresses', disable=None):
        years = congress.year + np.linspace(0, 2, len(congress.votes), endpoint=False)
        by_seat = np.zeros(congress.votes.shape)
        for index, (votes, holders) in enumerate(zip(congress.votes, congress.holders, strict=True)):
            newcomers, last_holders = np.flatnonzero(holders != last_holders), holders
            loss = Ising(votes)
            by_seat[index] = loss.per_voter(tracker.predict(newcomers))
            history.fits.append((loss.per_voter(experts[0].predict(newcomers)).sum(), by_seat[index].sum()))
            incurred = tracker.update(loss)
            history.losses.append([*tracker.losses, incurred])
        history.years += years.tolist()
        history.matrices.append(tracker.estimate)
        for icpsr, senator in congress.senators.items():
            rolls, seats = np.nonzero((congress.holders == icpsr) & (congress.votes != 0))
            if len(rolls):
                history.voters[senator.name].append(np.column_stack([years[rolls], by_seat[rolls, seats]]))
    return history


def befriend(alpha: float, theta: Array, newcomers: Array) -> Array:
    """Move each tie towards the strongest bond through a third senator, if that is stronger. Works in place.

    Biases stay as they are, and a newcomer inherits nothing from the seat.
    """
    theta[newcomers] = theta[:, newcomers] = 0
    if alpha:
        _pull_ties(theta, alpha)
    return theta


@numba.njit(cache=True, fastmath=True)
def _pull_ties(theta: Array, alpha: float) -> None:
    ties = theta.copy()
    np.fill_diagonal(ties, 0)
    strongest = np.array([np.abs(row).max() for row in ties])
    for a in range(len(ties)):
        for b in range(a):
            bond = ties[a, b]
            if strongest[a] * strongest[b] > abs(bond):  # most pairs need no search
                for c in range(len(ties)):
                    if abs(ties[a, c] * ties[b, c]) > abs(bond):
                        bond = ties[a, c] * ties[b, c]
                theta[a, b] = theta[b, a] = ties[a, b] + alpha * (bond - ties[a, b])


def _parties(congress: Congress) -> Array:
    """Each seat's party at the end of the Congress, or 0 if it is vacant."""
    return np.array([congress.senators[icpsr].party if icpsr != VACANT else 0 for icpsr in congress.holders[-1]])


def _division(congress: Congress, theta: Array) -> float:
    """How well the ties follow party lines, as the correlation between a tie and being of the same party."""
    parties = _parties(congress)
    major = np.isin(parties, (DEMOCRAT, REPUBLICAN))
    pairs = np.triu(np.outer(major, major), 1)
    same, ties = np.equal.outer(parties, parties)[pairs], theta[pairs]
    return float(np.corrcoef(same, ties)[0, 1]) if len(set(same)) > 1 and ties.any() else np.nan


def _yearly(career: Array) -> dict[str, float | None]:
    years = career[:, 0].astype(int)
    return {str(year): rounded(career[years == year, 1].mean()) for year in np.unique(years)}


def _models_figure(history: History, divisions: dict[int, float]) -> Figure:
    figure = Figure(figsize=(8, 7.5), layout='constrained')
    level, gain, division = figure.subplots(3, sharex=True)
    means = np.cumsum(history.losses, axis=0) / np.arange(1, len(history.years) + 1)[:, None]
    for index, label in enumerate([*(f'α = {alpha:g}' for alpha in ALPHAS), 'DFS']):
        colour = 'black' if label == 'DFS' else f'C{index}'
        level.plot(history.years, means[:, index], color=colour, linewidth=1, label=label)
        gain.plot(history.years, means[:, index] - means[:, 0], color=colour, linewidth=1)
    division.plot(np.add(list(divisions), 2), list(divisions.values()), '.-', color='black')
    level.set_ylim(0.95 * means.min(), 1.05 * means[len(means) // 100 :].max())  # the first rounds are guesses
    finish(level, '', 'mean loss so far')
    finish(gain, '', 'the same, less that of COMD')
    finish(division, 'year', 'correlation of ties with party')
    return figure


def _senators_figure(careers: dict[str, Array]) -> Figure:
    figure = Figure(figsize=(8, 3.8), layout='constrained')
    axes = figure.subplots()
    for name, career in careers.items():
        axes.plot(career[:, 0], uniform_filter1d(career[:, 1], 300), linewidth=1, label=name.split(',')[0])
    axes.set_ylim(0)
    finish(axes, 'year', 'mean loss of 300 votes')
    return figure


def _matrices_figure(congresses: list[Congress], matrices: list[Array]) -> Figure:
    years = np.array([congress.year for congress in congresses])
    shown = sorted({int(np.abs(years - year).argmin()) for year in SHOWN_YEARS})
    figure = Figure(figsize=(9.6, 6.4), layout='constrained')
    panels = [figure.add_subplot(2, 3, place + 1) for place in range(len(shown))]
    for axes, index in zip(panels, shown, strict=True):
        parties = _parties(congresses[index])
        order = np.argsort(parties, kind='stable')[np.count_nonzero(parties == 0) :]
        picture = axes.imshow(matrices[index][np.ix_(order, order)], cmap='RdBu_r', vmin=-0.1, vmax=0.1)
        middles = [np.searchsorted(parties[order], (party, party + 1)).mean() for party in (DEMOCRAT, REPUBLICAN)]
        axes.set(title=f'{years[index]}–{years[index] + 1}', yticks=[], xticks=middles, xticklabels=['Dem.', 'Rep.'])
    figure.colorbar(picture, ax=panels, label='influence', shrink=0.6)
    return figure
