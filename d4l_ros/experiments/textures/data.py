"""Patches of one picture for each class: the top halves to learn from, and the bottom halves to test on."""

from __future__ import annotations

import functools
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from d4l_ros.errors import InputError
from d4l_ros.experiments.data import find_files
from d4l_ros.experiments.pictures import cut, read_picture
from d4l_ros.learning.classifier import Batch, Classifier
from d4l_ros.values import PATCH, Array

SUFFIXES = ('.bmp', '.jpeg', '.jpg', '.pgm', '.png', '.ppm', '.tif', '.tiff', '.webp')
MAX_CLASSES = 32


@dataclass(frozen=True, eq=False)
class Patches:
    """Equally many of each class that is present."""

    pixels: Array  # (n, PATCH, PATCH, 3) uint8 RGB
    classes: Array  # (n,)
    n_classes: int  # present or not

    @classmethod
    def pooled(cls, parts: Sequence[Patches]) -> Patches:
        pixels, classes = np.concatenate([p.pixels for p in parts]), np.concatenate([p.classes for p in parts])
        return cls(pixels, classes, parts[0].n_classes)

    @functools.cached_property
    def batch(self) -> Batch:
        """Weighted as a robot's memory is: each class makes up 1 / n_classes of the loss."""
        weights = 1 / (self.n_classes * np.bincount(self.classes)[self.classes])
        return Batch.of(self.pixels, self.classes, weights.astype(np.float32))

    @property
    def rows(self) -> Array:
        """(n, TILES * 64): each patch's tiles side by side, as the library's estimators take them."""
        assert self.batch.tiles is not None
        return self.batch.tiles.reshape(len(self.classes), -1)

    def accuracy(self, model: Classifier) -> float:
        return float(
            np.mean(model.probabilities(self.batch.statistics, self.batch.tiles).argmax(axis=1) == self.classes)
        )


@dataclass(frozen=True, eq=False)
class Textures:
    pictures: Sequence[Array]  # for each class, (height, width, 3) uint8 RGB

    def halves(self) -> tuple[Textures, Textures]:
        """Top and bottom; they share no pixel."""
        tops, bottoms = zip(*(np.array_split(picture, 2) for picture in self.pictures), strict=True)
        return Textures(tops), Textures(bottoms)

    def sample(self, count: int, rng: np.random.Generator, classes: Sequence[int] | None = None) -> Patches:
        """`count` patches of each of these classes, by default of all, from anywhere in its picture."""
        classes = range(len(self.pictures)) if classes is None else classes
        pixels = [
            cut(picture, rng.integers(np.array(picture.shape[:2]) - PATCH + 1, size=(count, 2)))
            for picture in (self.pictures[label] for label in classes)
        ]
        return Patches(np.concatenate(pixels), np.repeat(classes, count), len(self.pictures))


def read_textures(data: Path | None) -> tuple[list[str], Textures]:
    """The file names and the pictures, from a folder of them or from the `brodatz` folder within it."""
    files = find_files(data, 'brodatz', '*')
    paths = [path for path in files if path.suffix.lower() in SUFFIXES]
    if not 2 <= len(paths) <= MAX_CLASSES:
        raise InputError(
            f'The experiment needs 2 to {MAX_CLASSES} pictures and found {len(paths)} in {files[0].parent}; '
            'give --data a folder with one picture for each class.'
        )
    pictures = [read_picture(path) for path in paths]
    for path, picture in zip(paths, pictures, strict=True):
        if min(picture.shape[:2]) < 2 * PATCH:
            raise InputError(f'{path} is too small to cut patches from; give at least {2 * PATCH} pixels a side.')
    return [path.name for path in paths], Textures(pictures)
