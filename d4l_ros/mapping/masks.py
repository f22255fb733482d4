"""Turns what is known of each cell into Nav2's cost and speed masks."""

from __future__ import annotations

import math
from typing import NamedTuple

import cv2
import numpy as np

from d4l_ros.parameters import MapParameters
from d4l_ros.values import KNOWN, Array

UNKNOWN = -1
FIRM = 0.35  # known ground with a lower probability of slip has no cost


class Cells(NamedTuple):
    """A window of the map, in which what was felt has overruled what was seen. Each is (rows, columns)."""

    probability: Array
    confidence: Array
    seen: Array  # or felt; elsewhere the other two mean nothing


def masks(cells: Cells, parameters: MapParameters, *, blind: bool = False) -> tuple[Array, Array]:
    """The cost, and the percent by which the speed is lowered. A `blind` robot's camera no longer shows it ground."""
    probability, confidence, seen = cells
    known = seen & (confidence >= KNOWN)
    # Unknown ground that looks slippery costs no less than if it were known.
    risk = np.clip((probability - 0.25) / 0.5, 0, 1) * seen
    cost = np.maximum((probability >= FIRM) * risk * parameters.slip_cost, (seen & ~known) * parameters.unfamiliar_cost)
    unfamiliar = ~known if blind else seen & ~known
    slowing = np.maximum(risk * (100 - parameters.slip_speed), unfamiliar * (100 - parameters.unfamiliar_speed))
    # Nav2 reads the speed mask only under the robot, and takes 0, not -1, for no limit.
    reach = math.ceil(parameters.speed_margin / parameters.resolution - 1e-9)
    disc = np.hypot(*np.ogrid[-reach : reach + 1, -reach : reach + 1]) <= reach
    slowing = cv2.dilate(np.rint(slowing).astype(np.uint8), disc.astype(np.uint8))
    # Any other value than -1, even 0, would replace Nav2's own unknown, and firm ground may well bear an obstacle.
    return np.where(cost >= 1, np.rint(cost), UNKNOWN), slowing
