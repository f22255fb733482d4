"""An endless plane of photographed ground."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import lru_cache

import cv2
import numpy as np

from d4l_ros.sim.grounds import PHOTO_METRES, PHOTO_PIXELS, Ground
from d4l_ros.values import Array

# World x and y, of any one shape, to the index of the ground at each point.
Layout = Callable[[Array, Array], Array]

BLURS = 2 ** np.arange(0, 5, 0.5)  # the widths, in a photograph's pixels, that one camera pixel may cover


class World:
    def __init__(self, grounds: Sequence[Ground], layout: Layout) -> None:
        self.grounds = tuple(grounds)
        self.layout = layout

    @classmethod
    def of_bands(cls, grounds: Sequence[Ground], *, width: float = 4.0, seed: int = 0) -> World:
        """The grounds in turn along x, for ever: a robot that heads that way meets a border every `width` or so."""
        return cls(grounds, bands(range(len(grounds)), width=width, seed=seed))

    def ground_at(self, x: float, y: float) -> Ground:
        return self.grounds_at(np.array([x]), np.array([y]))[0]

    def grounds_at(self, x: Array, y: Array) -> list[Ground]:
        return [self.grounds[kind] for kind in self.layout(x, y).tolist()]

    def slippery(self, x: Array, y: Array) -> Array:
        return np.array([ground.slippery for ground in self.grounds])[self.layout(x, y).astype(np.intp)]

    def colours(self, x: Array, y: Array, blur: Array) -> Array:
        """RGB (h, w, 3) at the world points (h, w), each averaged over the width BLURS[blur]."""
        columns = _mirrored(x) + PHOTO_PIXELS * self.layout(x, y).astype(np.float32)
        rows = _mirrored(y) + PHOTO_PIXELS * blur.astype(np.float32)
        return cv2.remap(_atlas(self.grounds), columns, rows, cv2.INTER_LINEAR)


def bands(kinds: Sequence[int], *, width: float = 4.0, seed: int = 0) -> Layout:
    """Wavy bands of uneven width that cross the x axis and repeat `kinds`. The origin lies in the first."""
    order = np.array(kinds, np.uint8)
    along, across = np.random.default_rng(seed).uniform(0, 2 * np.pi, 2).tolist()

    def layout(x: Array, y: Array) -> Array:
        u, v = (x / width).astype(np.float32), (y / width).astype(np.float32)
        band = np.floor(u + 0.5 + 0.25 * np.sin(1.3 * u + along) + 0.2 * np.sin(4 * v + across))
        band -= len(order) * np.floor(band / len(order))  # several times faster than %
        return np.take(order, band.astype(np.intp))

    return layout


@lru_cache(maxsize=32)
def _atlas(grounds: tuple[Ground, ...]) -> Array:
    """A column for each ground and a row for each blur, so that one lookup draws a whole image."""
    sigmas = BLURS / np.sqrt(12)  # of the Gaussian with the variance of a box of that width
    return np.vstack([np.hstack([cv2.GaussianBlur(one.photo, (0, 0), sigma) for one in grounds]) for sigma in sigmas])


def _mirrored(metres: Array) -> Array:
    """A position within a photograph. Every other copy is flipped, which hides the seams."""
    periods = metres * (0.5 / PHOTO_METRES)
    return (np.abs(periods - np.rint(periods)) * (2 * PHOTO_PIXELS - 2)).astype(np.float32, copy=False)
