"""Video compressed sensing: 500 measurements a round of 22,500 pixels, whose motion changes half way."""

from __future__ import annotations

from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.figure import Figure
from scipy.fft import dctn, idctn
from scipy.sparse.linalg import LinearOperator
from tqdm import tqdm

from d4l_ros.experiments.tracking.shifts import SHIFTS, discs, relative_error, shifted
from d4l_ros.report.curves import finish, rounded
from d4l_ros.tracking import L1, DynamicFixedShare, DynamicMirrorDescent, Squared
from d4l_ros.values import Array

SHAPE = (150, 150)
N_MEASUREMENTS = 500
NOISE = 0.01
N_ROUNDS, CHANGE = 480, 240
BEFORE, AFTER = 'NE', 'SE'
STEP, PENALTY = 2.0, 0.0015


@dataclass(frozen=True)
class SensingRun:
    """Each array has a row for each round. Expert 0 has no dynamics, and so is COMD."""

    losses: Array  # of the experts and then of DFS
    weights: Array
    errors: Array  # relative, of the predictions of DFS and of COMD
    pictures: dict[str, Array]  # in the last round

    def numbers(self) -> dict[str, Any]:
        def rounds_until(holds: Array) -> int | None:
            """From the change until it holds for good."""
            misses = np.flatnonzero(~holds[CHANGE:])
            return None if not holds[-1] else int(misses.max(initial=-1)) + 1

        return {
            'relative_error': rounded(self.errors[-1, 0]),
            'motion_before_change': list(SHIFTS)[self.weights[CHANGE - 1].argmax()],
            'motion_after_change': list(SHIFTS)[self.weights[-1].argmax()],
            'rounds_until_weight_above_0.9': rounds_until(self.weights[:, list(SHIFTS).index(AFTER)] > 0.9),
            'rounds_until_error_below_0.2': rounds_until(self.errors[:, 0] < 0.2),
        }


def run(out: Path, data: Path | None) -> dict[str, Any]:
    plain, pooled = simulate(), simulate(pooled=True)
    _curves(plain, pooled).savefig(out / 'losses.png', dpi=130)
    _pictures(plain).savefig(out / 'estimates.png', dpi=130)
    return {
        'pixels': SHAPE[0] * SHAPE[1],
        'measurements': N_MEASUREMENTS,
        'rounds': N_ROUNDS,
        'true_motion': {'before_change': BEFORE, 'after_change': AFTER, 'change': CHANGE},
        'comd': {'relative_error': rounded(plain.errors[-1, 1])},
        'dfs': plain.numbers(),
        'dfs_pooled': pooled.numbers(),
    }


def simulate(*, pooled: bool = False, seed: int = 0) -> SensingRun:
    rng = np.random.default_rng(seed)
    truth = discs(SHAPE, (40, 45, 8), (95, 60, 7), (70, 110, 5.5))
    experts = [
        DynamicMirrorDescent(np.zeros(SHAPE), STEP, partial(shifted, direction), penalty=L1(PENALTY), box=(0, 1))
        for direction in SHIFTS
    ]
    tracker = DynamicFixedShare(experts, rate=10, share=0.01, relative=True, pooled=pooled)
    losses, weights, errors = [], [], []
    for index in tqdm(range(N_ROUNDS), 'Sensing', leave=False, disable=None):
        truth = shifted(BEFORE if index < CHANGE else AFTER, truth)
        matrix = random_projections(rng)
        measured = matrix @ truth.ravel() + rng.normal(0, NOISE, N_MEASUREMENTS)
        pictures = {'truth': truth, 'DFS': tracker.predict(), 'COMD': experts[0].predict()}
        loss = tracker.update(Squared(measured, matrix))
        losses.append([*tracker.losses, loss])
        weights.append(tracker.weights)
        errors.append([relative_error(pictures[name], truth) for name in ('DFS', 'COMD')])
    return SensingRun(np.array(losses), np.array(weights), np.array(errors), pictures)


def random_projections(rng: np.random.Generator) -> LinearOperator:
    """A dense matrix with orthonormal rows: random signs, a cosine transform, and a random choice of its outputs.

    It mixes pixels as a Gaussian matrix does, without drawing eleven million numbers each round.
    """
    signs = rng.choice(np.array([-1, 1], np.float32), SHAPE)
    chosen = rng.choice(signs.size, N_MEASUREMENTS, replace=False)

    def measure(pixels: Array) -> Array:
        return dctn(signs * pixels.reshape(SHAPE).astype(np.float32), norm='ortho').ravel()[chosen]

    def spread(values: Array) -> Array:
        spectrum = np.zeros(SHAPE, np.float32)
        spectrum.put(chosen, values)
        return (signs * idctn(spectrum, norm='ortho')).ravel()

    return LinearOperator((N_MEASUREMENTS, signs.size), measure, spread, dtype=np.float32)


def _curves(plain: SensingRun, pooled: SensingRun) -> Figure:
    figure = Figure(figsize=(8, 7), layout='constrained')
    losses, weights, errors = figure.subplots(3, sharex=True)
    losses.plot(plain.losses[:, 1:-1], color='0.8', linewidth=0.5)
    for name, label, colour in ((BEFORE, BEFORE, 'C1'), (AFTER, AFTER, 'C2'), ('still', 'still (COMD)', 'C3')):
        index = list(SHIFTS).index(name)
        losses.plot(plain.losses[:, index], color=colour, linewidth=0.8, label=label)
        weights.plot(plain.weights[:, index], color=colour)
    losses.plot(plain.losses[:, -1], color='black', linewidth=0.8, label='DFS')
    losses.set_yscale('log')
    errors.plot(plain.errors[:, 1], color='C3', label='COMD')
    errors.plot(plain.errors[:, 0], color='black', label='DFS')
    errors.plot(pooled.errors[:, 0], color='C0', label='DFS, pooled')
    finish(losses, '', 'loss')
    finish(weights, '', 'weight')
    finish(errors, 'round', 'relative error')
    return figure


def _pictures(outcome: SensingRun) -> Figure:
    figure = Figure(figsize=(9, 3.3), layout='constrained')
    for axes, (name, picture) in zip(figure.subplots(1, 3), outcome.pictures.items(), strict=True):
        axes.imshow(picture, cmap='gray', vmin=0, vmax=1)
        axes.set(title=f'{name} at t = {N_ROUNDS}', xticks=[], yticks=[])
    return figure
