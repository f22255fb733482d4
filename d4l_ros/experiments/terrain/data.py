"""Patches of pure ground from RUGD's annotated images, grouped by scene."""

from __future__ import annotations

import itertools
from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np
from scipy.sparse import csr_matrix, identity, kron

from d4l_ros.errors import InputError
from d4l_ros.experiments.data import find_files
from d4l_ros.experiments.pictures import cut, read_picture
from d4l_ros.values import PATCH, Array

# In RUGD's annotations, as RGB.
COLOURS = {
    'asphalt': (64, 64, 64),
    'concrete': (101, 101, 11),
    'grass': (0, 102, 0),
    'gravel': (255, 128, 0),
    'mulch': (153, 76, 0),
    'sand': (255, 229, 204),
}
WIDTH = 512  # what a robot shrinks the images of a 77° lens to
STRIDE = 8
MIN_PATCHES, MAX_PATCHES = 20, 100  # of one ground in one scene: slivers are left out, and no scene outweighs the rest
_STEPS = np.array(list(itertools.product((0, -1, 1, -2, 2), repeat=2)))


@dataclass(frozen=True, eq=False)
class Terrain:
    """The images, and a table with a row for each patch, in the order of the images."""

    images: list[Array]  # (height, WIDTH, 3) uint8 RGB
    image: Array  # (n,) index into `images`
    corner: Array  # (n, 2) row and column
    ground: Array  # (n,) a key of COLOURS
    scene: Array  # (n,) its name

    def rows_of(self, grounds: Collection[str]) -> Array:
        return np.isin(self.ground, list(grounds))


def read_terrain(data: Path | None) -> Terrain:
    """From `images/<scene>_<number>.png` and the pictures of the same names in `annotations/`."""
    paths = find_files(data, 'rugd-sample', 'images/*.png')
    images = []
    found: dict[tuple[str, str], list[tuple[int, int, int]]] = {}
    for number, path in enumerate(paths):
        image, annotation = read_picture(path), read_picture(path.parents[1] / 'annotations' / path.name)
        if annotation.shape != image.shape:
            raise InputError(f'{path} and its annotation differ in size; replace one of them.')
        size = WIDTH, max(PATCH, round(WIDTH * image.shape[0] / image.shape[1]))
        images.append(cv2.resize(image, size, interpolation=cv2.INTER_AREA))
        annotation = cv2.resize(annotation, size, interpolation=cv2.INTER_NEAREST)
        corners = grid(annotation, STRIDE)
        for ground, colour in COLOURS.items():
            pure = cut((annotation == colour).all(axis=2, keepdims=True), corners).all(axis=(1, 2, 3))
            places = found.setdefault((path.stem.rsplit('_', 1)[0], ground), [])
            places += [(number, row, column) for row, column in corners[pure].tolist()]
    rng = np.random.default_rng(0)
    rows = sorted(
        (*places[index], ground, scene)
        for (scene, ground), places in found.items()
        if len(places) >= MIN_PATCHES
        for index in rng.permutation(len(places))[:MAX_PATCHES]
    )
    if not rows:
        raise InputError(f"No annotation shows ground in RUGD's colours; check {paths[0].parents[1] / 'annotations'}.")
    numbers, tops, lefts, grounds, scenes = map(np.array, zip(*rows, strict=True))
    return Terrain(images, numbers, np.column_stack([tops, lefts]), grounds, scenes)


def around(image: Array, corners: Array) -> Array:
    """The corners (n, 25, 2) of each patch and then of the 24 around it, moved to lie within the image."""
    return np.clip(corners[:, None] + PATCH * _STEPS, 0, np.array(image.shape[:2]) - PATCH)


def blend_of(count: int) -> csr_matrix:
    """(count, 25 count) for patches from `around`, as a robot's grid has it where they lie BLEND_RADIUS apart."""
    weights = np.exp(-np.square(_STEPS).sum(axis=1) / 2)
    return kron(identity(count), weights[None] / weights.sum(), 'csr')


def grid(image: Array, stride: int = PATCH) -> Array:
    """The corners (n, 2) of patches that cover an image."""
    return np.mgrid[: image.shape[0] - PATCH + 1 : stride, : image.shape[1] - PATCH + 1 : stride].reshape(2, -1).T
