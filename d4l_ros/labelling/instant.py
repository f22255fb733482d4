"""The published method's way of pairing labels with images, kept for comparison as `labels.rule: instant`."""

from __future__ import annotations

from collections import deque

import numpy as np

from d4l_ros.labelling.hindsight import NOTHING, PATCHES_PER_LABEL, Seen
from d4l_ros.sensing.pose import Pose
from d4l_ros.values import SECOND, Array, Prediction


class Instant:
    """A label goes to the image of its own moment, wherever its patches lie."""

    def __init__(self, rng: np.random.Generator) -> None:
        self._images: deque[tuple[int, Prediction, Array]] = deque(maxlen=25)  # five seconds' worth
        self._rng = rng

    def keep(self, prediction: Prediction, patches: Array, pose: Pose, stamp_ns: int) -> None:
        if not self._images or abs(stamp_ns - self._images[-1][0]) >= SECOND // 5:  # as often as labels come
            self._images.append((stamp_ns, prediction, patches))

    def take(self, pose: Pose, stamp_ns: int) -> Seen:
        current = None
        while self._images and self._images[0][0] <= stamp_ns:
            current = self._images.popleft()
        if current is None:
            return NOTHING
        _, prediction, patches = current
        chosen = self._rng.permutation(len(patches))[:PATCHES_PER_LABEL]
        return Seen.of([(prediction, patches, row) for row in chosen])
