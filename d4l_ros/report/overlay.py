"""The overlay and the dictionary as pictures, for the nodes and the report."""

from __future__ import annotations

import dataclasses
import functools
import math

import cv2
import numpy as np

from d4l_ros.values import KNOWN, Array, Prediction

# Blue against orange-red can be told apart with every common colour blindness.
GRIP_COLOUR = (0, 114, 220)
EVEN_COLOUR = (250, 240, 170)
SLIP_COLOUR = (230, 60, 0)
OPACITY = 0.4


def slip_colours(probability: Array) -> Array:
    """(...) probabilities of slip to (..., 3) uint8 RGB."""
    channels = zip(GRIP_COLOUR, EVEN_COLOUR, SLIP_COLOUR, strict=True)
    return np.stack([np.interp(probability, (0, 0.5, 1), stops) for stops in channels], axis=-1).astype(np.uint8)


def draw_overlay(prediction: Prediction) -> Array:
    """The image, as packed RGB, with known ground tinted from grip to slip and unknown ground hatched."""
    overlay = prediction.image.pixels.copy()
    corners = np.rint(prediction.centres - prediction.patch_size / 2).astype(int).clip(0)
    side = math.ceil(prediction.patch_size)
    known = prediction.confidence >= KNOWN
    if known.any():
        top = int(corners[known, 1].min())
        ground = overlay[top:]  # the sky needs no work
        paint, colours = ground.copy(), slip_colours(prediction.probability[known])
        for (u, v), colour in zip((corners[known] - (0, top)).tolist(), colours.tolist(), strict=True):
            cv2.rectangle(paint, (u, v), (u + side - 1, v + side - 1), colour, cv2.FILLED)
        cv2.addWeighted(paint, OPACITY, ground, 1 - OPACITY, 0, ground)
    stripes, striped = hatching(*overlay.shape[:2], max(1, side // 12))
    for u, v in corners[~known].tolist():
        patch = np.s_[v : v + side, u : u + side]
        cv2.copyTo(stripes[patch], striped[patch], overlay[patch])
    return overlay


@functools.lru_cache(maxsize=4)
def hatching(height: int, width: int, stripe: int) -> tuple[Array, Array]:
    """Diagonal stripes as RGB, and the mask of the pixels that they cover."""
    # A pattern, since any tint could be taken for a probability; black and white, to show on mud and on snow.
    phase = np.add.outer(np.arange(height), np.arange(width)) // stripe % 6
    return np.dstack([255 * (phase == 1)] * 3).astype(np.uint8), (phase <= 1).astype(np.uint8)


def shrink(prediction: Prediction, max_side: int) -> Prediction:
    """The same prediction on an image that is at most `max_side` pixels wide and high."""
    height, width = prediction.image.pixels.shape[:2]
    scale = max_side / max(height, width)
    if scale >= 1:
        return prediction
    size = max(1, round(width * scale)), max(1, round(height * scale))
    pixels = cv2.resize(prediction.image.pixels, size, interpolation=cv2.INTER_AREA)
    return dataclasses.replace(
        prediction,
        image=dataclasses.replace(prediction.image, pixels=pixels),
        patch_size=prediction.patch_size * scale,
        centres=prediction.centres * scale,
    )


def draw_dictionary(dictionary: Array) -> Array:
    """Atoms (k, m) as a packed RGB sheet of tiles, each at full contrast with zero as mid-grey."""
    gap, length = 3, dictionary.shape[1]
    height = max(rows for rows in range(1, math.isqrt(length) + 1) if length % rows == 0)  # as square as can be
    zoom = max(1, 40 * height // length)
    tall, wide = height * zoom, length // height * zoom
    n_columns = max(1, math.ceil(math.sqrt(2 * len(dictionary))))
    n_rows = math.ceil(len(dictionary) / n_columns)
    sheet = np.full((n_rows * (tall + gap) + gap, n_columns * (wide + gap) + gap, 3), 255, np.uint8)
    for index, atom in enumerate(dictionary):
        grey = 127.5 + 127.5 * atom.reshape(height, -1) / max(np.abs(atom).max(), 1e-12)
        top, left = gap + (tall + gap) * (index // n_columns), gap + (wide + gap) * (index % n_columns)
        sheet[top : top + tall, left : left + wide] = np.kron(grey, np.ones((zoom, zoom)))[..., None]
    return sheet
