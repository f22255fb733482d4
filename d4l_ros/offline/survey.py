"""Scores models on a survey: a bag whose every image has a picture of the true ground."""

from __future__ import annotations

import itertools
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np
from scipy.sparse import block_diag, csr_matrix

from d4l_ros.bags.recording import open_recordings
from d4l_ros.errors import InputError
from d4l_ros.learning.model import Model
from d4l_ros.offline.predict import GroundImages
from d4l_ros.parameters import Parameters
from d4l_ros.values import KNOWN, Array

GRIP, SLIP = 0, 255  # in a picture of the truth; any other shade is not scored


@dataclass(frozen=True)
class Score:
    """A recall is NaN if its class is absent, and so is the accuracy then."""

    balanced_accuracy: float
    slip_recall: float
    grip_recall: float
    unknown_share: float
    false_safe: float  # the share of slippery patches that are published as known and firm


@dataclass(frozen=True, eq=False)
class Survey:
    """Patches whose ground is known, cut once and scored any number of times."""

    patches: Array  # (n, PATCH, PATCH, 3) uint8 RGB
    slippery: Array  # (m,) bool, of the patches that are scored
    blend: csr_matrix | None = None  # (m, n) where the patches are those of whole images; otherwise all are scored

    @classmethod
    def read(cls, folder: Path, *, every: int = 1) -> Survey:
        """From the bag `folder/survey` and the pictures `folder/survey_truth/<stamp_ns>.png`, or one in `every`."""
        recording = open_recordings([folder / 'survey'], lambda name: Parameters())[0]
        patches, slippery, blends = [], [], []
        for image, placement in itertools.islice(GroundImages(recording, Parameters()), 0, None, every):
            path = folder / 'survey_truth' / f'{image.stamp_ns}.png'
            truth = cv2.imread(str(path), cv2.IMREAD_GRAYSCALE) if path.is_file() else None
            if truth is None or truth.shape != image.pixels.shape[:2]:
                raise InputError(f"{path} is missing or not of its image's size; give each image its true ground.")
            grid = placement.grid
            columns, rows = grid.centres.astype(int).T
            shades = truth[rows, columns]
            scored = np.isin(shades, (GRIP, SLIP))
            patches.append(grid.cut(image.pixels))
            blends.append(placement.blend[scored])
            slippery.append(shades[scored] == SLIP)
        return cls(np.concatenate(patches), np.concatenate(slippery), block_diag(blends, 'csr'))

    def score(self, model: Model) -> Score:
        probability, confidence = model.predict(self.patches, self.blend)
        right = (probability > 0.5) == self.slippery
        recalls = [
            float(right[members].mean()) if members.any() else np.nan for members in (self.slippery, ~self.slippery)
        ]
        known = confidence >= KNOWN
        false_safe = float((known & ~right)[self.slippery].mean()) if self.slippery.any() else np.nan
        return Score(float(np.mean(recalls)), recalls[0], recalls[1], float(np.mean(~known)), false_safe)

    def worst_accuracy(self, models: Iterable[Model]) -> float:
        return min(self.score(model).balanced_accuracy for model in models)

    def relit(self, gains: float | tuple[float, float, float]) -> Survey:
        """As a camera with another exposure, or with these gains of red, green and blue, would have seen it."""
        patches = np.rint(self.patches * np.array(gains, np.float32)).clip(0, 255).astype(np.uint8)
        return Survey(patches, self.slippery, self.blend)

    def thinned(self, n_patches: int) -> Survey:
        """A fixed random sample, for scoring often. Patches that are blended are thinned by `read`."""
        assert self.blend is None
        chosen = np.random.default_rng(0).permutation(len(self.patches))[:n_patches]
        return Survey(self.patches[chosen], self.slippery[chosen])
