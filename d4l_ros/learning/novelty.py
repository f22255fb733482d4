"""A small summary of the ground that the team has driven, which tells familiar patches from unknown ones."""

from __future__ import annotations

from dataclasses import dataclass, field

import numpy as np

from d4l_ros.learning.features import STATISTICS
from d4l_ros.learning.likeness import RADIUS, SPACING, distances, familiarity, plain_distances
from d4l_ros.values import Array

MAX_PROTOTYPES = 192
UNIT = 1 / 16  # of a stored coordinate


@dataclass(frozen=True, eq=False)
class NoveltyModel:
    """Prototypes in the space of statistics, no two of them close, and the classes that the team has met.

    Merging ignores what is already covered, so a summary can be relayed over any number of hops and heard twice.
    """

    prototypes: Array = field(default_factory=lambda: np.empty((0, STATISTICS), np.int8))
    classes: int = 0  # one bit for each

    @property
    def has_both_classes(self) -> bool:
        return self.classes.bit_count() > 1

    def confidence(self, statistics: Array) -> Array:
        """From 0 to 1 for each row of statistics (n, STATISTICS). Nothing is known until two classes have been met."""
        if not self.has_both_classes or not len(self.prototypes):
            return np.zeros(len(statistics))
        return familiarity(distances(statistics, self.prototypes * UNIT).min(axis=1))

    def with_ground(self, statistics: Array, classes: int) -> NoveltyModel:
        """After driving over patches with these statistics (n, STATISTICS)."""
        return self._merged(np.clip(np.round(statistics / UNIT), -127, 127).astype(np.int8), classes)

    def parts(self, block_length: int) -> list[Array]:
        """The values of the blocks that carry this summary: the classes, then as many prototypes as fit."""
        count = (block_length - 1) // STATISTICS
        starts = range(0, max(1, len(self.prototypes)), count)
        return [np.append(np.int8(self.classes & 0x7F), self.prototypes[start : start + count]) for start in starts]

    def with_part(self, values: Array, n_classes: int) -> NoveltyModel:
        """After hearing one of a teammate's `parts`. One of the wrong length changes nothing."""
        if len(values) % STATISTICS != 1 or len(values) > STATISTICS * MAX_PROTOTYPES:
            return self
        return self._merged(values[1:].reshape(-1, STATISTICS).astype(np.int8), int(values[0]) % 2**n_classes)

    def _merged(self, prototypes: Array, classes: int) -> NoveltyModel:
        kept = self.prototypes
        while len(prototypes):
            if len(kept):
                prototypes = prototypes[plain_distances(prototypes * UNIT, kept * UNIT).min(axis=1) > SPACING]
            kept, prototypes = np.vstack([kept, prototypes[:1]]), prototypes[1:]
        while len(kept) > MAX_PROTOTYPES:
            # The most crowded prototype is missed least.
            crowding = np.exp(-np.square(plain_distances(kept * UNIT, kept * UNIT) / RADIUS)).sum(axis=1)
            kept = np.delete(kept, crowding.argmax(), axis=0)
        return NoveltyModel(kept, self.classes | classes)
