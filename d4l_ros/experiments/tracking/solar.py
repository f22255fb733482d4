"""Looks for anomalies in the peaks of the loss on solar images, with more and more of the pixels missing."""

from __future__ import annotations

from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from matplotlib.figure import Figure
from scipy import ndimage

from d4l_ros.errors import InputError
from d4l_ros.experiments.data import find_files
from d4l_ros.experiments.tracking.shifts import discs
from d4l_ros.report.curves import finish, rounded
from d4l_ros.tracking import DynamicFixedShare, DynamicMirrorDescent, Squared
from d4l_ros.values import Array

MISSING = (0, 25, 50, 75)  # per cent
BLURS = (0.0, 0.5, 1.0)  # pixels by which the experts expect brightness to spread between two images
SATURATED = 15_000  # counts; the detector stops at 16,383
FLASH_RADIUS = 20  # pixels that are made twice as bright in one image
WINDOW = 25  # pixels across which a local residual is averaged
MIN_IMAGES = 6


class SolarRun(NamedTuple):
    losses: Array  # for each image but the first: the mean squared error of its observed pixels
    local: Array  # likewise: the highest mean residual of any window
    observed: Array  # the last image, with NaN where it is missing
    estimate: Array


def run(out: Path, data: Path | None) -> dict[str, Any]:
    images, exposures = read_images(find_files(data, 'solar-aia', '*.fits'))
    # The recording has no labelled event, so a second run has a flash added.
    flash, flashed = 2 * len(images) // 3, images.copy()
    flashed[flash] += np.log(2) * discs(images.shape[1:], (images.shape[1] / 2, images.shape[2] / 2, FLASH_RADIUS))
    clean = {missing: track(images, missing) for missing in MISSING}
    with_flash = {missing: track(flashed, missing) for missing in MISSING}
    _curves(clean, with_flash, flash).savefig(out / 'losses.png', dpi=130)
    _pictures(clean).savefig(out / 'estimates.png', dpi=130)

    def numbers(missing: int) -> dict[str, Any]:
        losses = clean[missing].losses
        return {
            'mean_loss': rounded(losses.mean()),
            'peak_image': int(losses.argmax()) + 1,
            'correlation_with_full_data': rounded(np.corrcoef(losses, clean[0].losses)[0, 1]),
            'correlation_with_short_exposure': rounded(_correlation(losses, 1 / exposures[1:])),
            'peak_image_with_flash': int(with_flash[missing].losses.argmax()) + 1,
            'local_peak_image_with_flash': int(with_flash[missing].local.argmax()) + 1,
            'losses': list(map(rounded, losses)),
        }

    return {'images': len(images), 'flash_image': flash, 'missing_percent': {str(m): numbers(m) for m in MISSING}}


def read_images(paths: list[Path]) -> tuple[Array, Array]:
    """Return the logarithms (n, rows, columns) of counts a second, NaN where saturated, and the exposures."""
    try:
        from astropy.io import fits
    except ImportError as error:
        raise InputError('Reading FITS files needs astropy; run `pip install astropy`.') from error
    images, exposures = [], []
    for path in paths:
        try:
            with fits.open(path) as parts:
                counts, exposure = np.array(parts[-1].data, float), float(parts[-1].header['EXPTIME'])
        except Exception as error:  # astropy and its decompressors raise many kinds
            raise InputError(f'{path} is not a FITS image with an EXPTIME ({error}); remove it.') from error
        if exposure > 0:
            images.append(np.where(counts < SATURATED, np.log(np.maximum(counts, 1) / exposure), np.nan))
            exposures.append(exposure)
    if len(images) < MIN_IMAGES or len({image.shape for image in images}) > 1 or images[0].ndim != 2:
        raise InputError(f'{paths[0].parent} does not hold a sequence; give {MIN_IMAGES} or more images of one size.')
    return np.array(images), np.array(exposures)


def track(images: Array, missing: float) -> SolarRun:
    """Track with that percentage of each image's pixels, drawn anew, left out."""
    observed = np.where(np.random.default_rng(0).random(images.shape) < missing / 100, np.nan, images)
    nearest = ndimage.distance_transform_edt(np.isnan(observed[0]), return_distances=False, return_indices=True)
    start = observed[0][tuple(nearest)]
    experts = [
        DynamicMirrorDescent(start, 0.8, lambda theta, blur=blur: ndimage.gaussian_filter(theta, blur))
        for blur in BLURS
    ]
    tracker = DynamicFixedShare(experts, rate=10, relative=True)
    losses, local = [], []
    for image in observed[1:]:
        share = np.isfinite(image).mean()
        local.append(ndimage.uniform_filter(np.nan_to_num(image - tracker.predict()), WINDOW).max() / share)
        losses.append(2 * tracker.update(Squared(image)) / (share * image.size))
    return SolarRun(np.array(losses), np.array(local), observed[-1], tracker.estimate)


def _correlation(first: Array, second: Array) -> float:
    return float(np.corrcoef(first, second)[0, 1]) if np.ptp(first) and np.ptp(second) else np.nan


def _curves(clean: dict[int, SolarRun], with_flash: dict[int, SolarRun], flash: int) -> Figure:
    figure = Figure(figsize=(8, 7), layout='constrained')
    upper, middle, lower = figure.subplots(3, sharex=True)
    for missing in MISSING:
        numbers = np.arange(len(clean[missing].losses)) + 1
        upper.plot(numbers, clean[missing].losses, '.-', label=f'{missing} % missing')
        middle.plot(numbers, with_flash[missing].losses, '.-')
        lower.plot(numbers, with_flash[missing].local, '.-')
    finish(upper, '', 'loss, as recorded')
    finish(middle, '', f'loss, with a flash in {flash}')
    finish(lower, 'image', 'local residual, with the flash')
    return figure


def _pictures(clean: dict[int, SolarRun]) -> Figure:
    figure = Figure(figsize=(9, 6.3), layout='constrained')
    low, high = np.percentile(clean[0].estimate, (0.5, 99.9))
    for panels, (missing, outcome) in zip(figure.subplots(2, len(clean)).T, clean.items(), strict=True):
        for axes, picture in zip(panels, (outcome.observed, outcome.estimate), strict=True):
            axes.imshow(np.nan_to_num(picture), cmap='afmhot', vmin=low, vmax=high, origin='lower')
            axes.set(xticks=[], yticks=[])
        panels[0].set_title(f'{missing} % missing')
        panels[1].set_title('estimate')
    return figure
