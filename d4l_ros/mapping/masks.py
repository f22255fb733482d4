"""Turns what is known of each cell into Nav2's cost and speed masks."""

from __future__ import annotations

from typing import NamedTuple

import cv2
import numpy as np

from d4l_ros.parameters import MapParameters
from d4l_ros.values import KNOWN, Array

UNKNOWN = -1


class Cells(NamedTuple):
    """A window of the map, in which what was felt has overruled what was seen. Each is (rows, columns)."""

    probability: Array
    confidence: Array
    seen: Array  # or felt; elsewhere the other two mean nothing


def masks(cells: Cells, parameters: MapParameters) -> tuple[Array, Array]:
    """The cost, and the percent by which the speed is lowered."""
    probability, confidence, seen = cells
    known = seen & (confidence >= KNOWN)
    # Firm ground is free, and unknown ground that looks slippery costs no less than if it were known.
    risk = np.clip((probability - 0.25) / 0.5, 0, 1)
    cost = np.maximum(risk * parameters.slip_cost, ~known * parameters.unfamiliar_cost)
    slowing = np.maximum(risk * (100 - parameters.slip_speed), ~known * (100 - parameters.unfamiliar_speed))
    # Nav2 reads the speed mask only under the robot, and takes 0, not -1, for no limit.
    reach = 2 * round(parameters.speed_margin / parameters.resolution) + 1
    disc = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (reach, reach))
    return np.where(seen, cost, UNKNOWN), cv2.dilate((slowing * seen).astype(np.float32), disc)
