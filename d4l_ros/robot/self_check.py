"""Notices when a robot's model is not working, and says why."""

from __future__ import annotations

import numpy as np

from d4l_ros.learning.model import Model
from d4l_ros.learning.score import GuessDetector
from d4l_ros.values import KNOWN, Array, Finding, Severity

ILLEGIBLE_IMAGES = 15  # in a row; automatic exposure recovers sooner
_SAMPLE = 4  # one patch in so many tells how the whole image is lit

_SENTENCES = {
    'guessing': (
        "All ground is unknown, as the model predicts this robot's labels no better than guessing; check the labels "
        'with `d4l label`, then call d4l/reset, unless slip here simply cannot be seen.'
    ),
    'ground_too_dark': 'Most ground in view is unknown, as it is too dark; raise the exposure, or light the ground.',
    'ground_clipped': 'Most ground in view is unknown, as it is clipped to white; lower the exposure.',
}


class SelfCheck:
    def __init__(self, *, guessing: bool = False) -> None:
        self.detector = GuessDetector(guessing=guessing)
        self._illegible_images = 0
        self._dark = False

    def see(self, patches: Array, model: Model) -> None:
        """Take the patches (n, PATCH, PATCH, 3) of one image."""
        sample = patches[::_SAMPLE]
        illegible = sample[model.post_processor.exposure_validity(sample) < KNOWN]
        if 2 * len(illegible) > len(sample):
            self._illegible_images += 1
            self._dark = bool(np.median(illegible[:, 0, 0]) < 128)
        else:
            self._illegible_images = 0

    def findings(self) -> list[Finding]:
        names = ['guessing'] if self.detector.guessing else []
        if self._illegible_images >= ILLEGIBLE_IMAGES:
            names.append('ground_too_dark' if self._dark else 'ground_clipped')
        return [Finding(name, Severity.WARNING, _SENTENCES[name]) for name in names]
