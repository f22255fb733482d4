"""Keeps the patches that the camera has shown, until the robot drives over them."""

from __future__ import annotations

import dataclasses
from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.spatial.distance import cdist

from d4l_ros.learning.likeness import plain_distances
from d4l_ros.sensing.pose import Pose
from d4l_ros.values import PATCH, Array, Prediction

SPACING = 0.2  # m driven between kept images
REACH = 0.3  # m from the robot's centre; about half its width
WHEELS = np.array([(0.26, 0.28), (0.26, -0.28), (-0.26, 0.28), (-0.26, -0.28)])  # m forward and left, on an A200
WHEEL_REACH = 0.2  # m; a patch is about as long
UNLIKE = 2.2  # between two wheels' ground; nine borders in ten give more, and real dappled paving mostly less
MAX_VIEWS = 60  # over the camera's range; a longer range spaces them out, and takes no more memory
OVERRUN = 3.0  # m that an A200 can drive while a label is held back
PATCHES_PER_LABEL = 16  # at most, so that near and far cameras weigh a label alike


class Seen(NamedTuple):
    """Patches of one spot, with what their predictions said of them."""

    patches: Array  # (n, PATCH, PATCH, 3)
    probability: Array  # (n,)
    statistics: Array  # (n, STATISTICS), pooled in their images
    stamps_ns: Array  # (n,)

    @classmethod
    def of(cls, chosen: Sequence[tuple[Prediction, Array, int]]) -> Seen:
        """From predictions, each with its patches and the row of one."""
        return cls(
            np.array([patches[row] for _, patches, row in chosen], np.uint8).reshape(-1, PATCH, PATCH, 3),
            np.array([prediction.probability[row] for prediction, _, row in chosen], float),
            np.array([prediction.statistics[row] for prediction, _, row in chosen], np.float32),
            np.array([prediction.image.stamp_ns for prediction, _, _ in chosen], np.int64),
        )


NOTHING = Seen.of([])


@dataclass(frozen=True, slots=True, eq=False)
class _KeptImage:
    pose: Pose
    prediction: Prediction
    patches: Array
    ground: Array  # (n, 2) in the private frame
    unlabelled: Array  # (n,) bool


class Hindsight:
    """Images are kept by distance driven, so a pause costs nothing, and each patch is labelled at most once."""

    def __init__(self, max_range: float, rng: np.random.Generator) -> None:
        # Twice the range allows for a winding path; after that the private pose has drifted too far.
        distance = 2 * max_range + OVERRUN
        self._spacing = max(SPACING, distance / MAX_VIEWS)
        self._views: deque[_KeptImage] = deque(maxlen=round(distance / self._spacing) + 2)
        self._rng = rng

    def keep(self, prediction: Prediction, patches: Array, pose: Pose, stamp_ns: int) -> None:
        if self._views and pose.distance(self._views[-1].pose) < self._spacing:
            return
        ground = pose.to_world(prediction.ground)
        blank = dataclasses.replace(prediction.image, pixels=NOTHING.patches)  # whole images would fill the memory
        prediction = dataclasses.replace(prediction, image=blank)
        self._views.append(_KeptImage(pose, prediction, patches, ground, np.ones(len(ground), bool)))

    def straddles(self, pose: Pose) -> bool:
        """Whether the wheels stood on grounds that look unlike each other, as far as the camera has shown them."""
        if not self._views:
            return False
        ground = np.concatenate([view.ground for view in self._views])
        under = cdist(pose.to_world(WHEELS), ground) < WHEEL_REACH
        statistics = np.concatenate([view.prediction.statistics for view in self._views])
        looks = np.array([statistics[rows].mean(axis=0) for rows in under if rows.any()])
        return len(looks) > 1 and bool(plain_distances(looks, looks).max() > UNLIKE)

    def take(self, pose: Pose, stamp_ns: int) -> Seen:
        """Some of the unlabelled patches that showed the ground under `pose`."""
        if not self._views:
            return NOTHING
        x, y = np.concatenate([view.ground for view in self._views]).T
        unlabelled = np.concatenate([view.unlabelled for view in self._views])
        under = np.flatnonzero(unlabelled & ((x - pose.x) ** 2 + (y - pose.y) ** 2 < REACH**2))
        picks = under[self._rng.permutation(len(under))[:PATCHES_PER_LABEL]]
        starts = np.cumsum([0, *(len(view.ground) for view in self._views)])
        owners = starts.searchsorted(picks, 'right') - 1
        chosen = [(self._views[owner], pick - starts[owner]) for owner, pick in zip(owners, picks, strict=True)]
        for view, index in chosen:
            view.unlabelled[index] = False
        return Seen.of([(view.prediction, view.patches, index) for view, index in chosen])
