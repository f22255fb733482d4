"""The one rule for whether ground is known."""

from __future__ import annotations

import numpy as np

from d4l_ros.learning.evidence.knowledge import Estimate
from d4l_ros.learning.likeness import distances, familiarity
from d4l_ros.values import Array

ONE_CLASS_CAUTION = 1.3  # stretches distances while nothing shows where firm ground ends


def confidence_in(estimate: Estimate, statistics: Array) -> Array:
    """(n,) from 0 to 1."""
    firm, stretch = estimate.probability <= 0.5, 1 if len(estimate.slippery) else ONE_CLASS_CAUTION
    confidence = np.zeros(len(statistics))
    for rows, prototypes in ((firm, estimate.firm), (~firm, estimate.slippery)):
        apart = distances(statistics[rows], prototypes.statistics, firm=rows is firm)
        confidence[rows] = familiarity(stretch * apart.min(axis=1, initial=99))
    return confidence * (1 - firm * estimate.objection)
