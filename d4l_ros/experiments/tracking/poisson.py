"""Separates a moving foreground from a still background, given about one photon a pixel each round."""

from __future__ import annotations

from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from matplotlib.figure import Figure
from scipy import sparse
from skimage.data import camera
from tqdm import tqdm

from d4l_ros.experiments.data import find_files
from d4l_ros.experiments.tracking.shifts import SHIFTS, discs, relative_error, shifted
from d4l_ros.offline.track.video import Video
from d4l_ros.report.curves import finish, rounded
from d4l_ros.tracking import L1, DynamicFixedShare, DynamicMirrorDescent, Entropic, Poisson
from d4l_ros.values import Array

SHAPE = (72, 96)
N_ROUNDS = 800
MOTION = 'NE'
BRIGHTNESS = 3.0  # photons a pixel of the foreground


def run(out: Path, data: Path | None) -> dict[str, Any]:
    """The background is the median of a traffic video or, without `data`, scikit-image's cameraman."""
    if data is None:
        source, picture = 'cameraman', camera()
    else:
        path = find_files(data, 'static-camera-video', '*.avi')[-1]
        source, picture = path.name, np.median(list(islice(Video(path), 0, 500, 10)), axis=0)
    background = cv2.resize(picture + 10.0, SHAPE[::-1], interpolation=cv2.INTER_AREA)
    errors, pictures, motion = simulate(background / background.mean())
    _pictures(pictures).savefig(out / 'separation.png', dpi=130)
    _curves(errors).savefig(out / 'errors.png', dpi=130)
    return {
        'background': source,
        'rounds': N_ROUNDS,
        'true_motion': MOTION,
        'found_motion': motion,
        'relative_error': {name: rounded(curve[-100:].mean()) for name, curve in errors.items()},
    }


def simulate(background: Array) -> tuple[dict[str, Array], dict[str, Array], str]:
    """Return curves of relative errors, the last round's pictures, and the motion with the most weight."""
    rng, shape = np.random.default_rng(0), background.shape
    foreground = BRIGHTNESS * discs(shape, (42, 10, 5), (48, 16, 3))
    # θ is (background, foreground), and the rates are their sum.
    both = sparse.hstack([sparse.identity(background.size)] * 2, format='csc')
    experts = [
        DynamicMirrorDescent(
            _layers(1.0, 0.01) * np.ones(shape),
            _layers(0.01, 0.1),
            partial(_move_foreground, direction),
            penalty=L1(_layers(0.0, 0.1)),
            box=(0.01, 20),  # steps multiply, so a new object could not grow out of nothing
            geometry=Entropic(),
        )
        for direction in SHIFTS
    ]
    tracker, rows = DynamicFixedShare(experts, rate=0.05, share=0.001), []
    for _ in tqdm(range(N_ROUNDS), 'Counting', leave=False, disable=None):
        foreground = shifted(MOTION, foreground)
        counts = rng.poisson(background + foreground)
        predicted, unmoved = tracker.predict(), experts[0].predict()
        tracker.update(Poisson(counts, both))
        rows.append(list(map(relative_error, (*predicted, unmoved[1]), (background, foreground, foreground))))
    errors = dict(zip(('background', 'foreground', 'foreground_without_dynamics'), np.transpose(rows), strict=True))
    pictures = {
        'truth': background + foreground,
        'observation': counts,
        'foreground estimate': predicted[1],
        'background estimate': predicted[0],
    }
    return errors, pictures, list(SHIFTS)[tracker.weights.argmax()]


def _layers(background: float, foreground: float) -> Array:
    return np.reshape([background, foreground], (2, 1, 1))


def _move_foreground(direction: str, theta: Array) -> Array:
    theta[1] = shifted(direction, theta[1])
    return theta


def _pictures(pictures: dict[str, Array]) -> Figure:
    figure = Figure(figsize=(8, 6.4), layout='constrained')
    for axes, (name, picture) in zip(figure.subplots(2, 2).flat, pictures.items(), strict=True):
        axes.imshow(picture, cmap='gray', vmin=0, vmax=BRIGHTNESS)
        axes.set(title=name, xticks=[], yticks=[])
    return figure


def _curves(errors: dict[str, Array]) -> Figure:
    figure = Figure(figsize=(8, 3.2), layout='constrained')
    axes = figure.subplots()
    for name, curve in errors.items():
        axes.plot(curve, label=name.replace('_', ' '))
    axes.set_ylim(0)
    finish(axes, 'round', 'relative error')
    return figure
