"""Turns what is known of each cell into Nav2's cost and speed masks."""

from __future__ import annotations

import math
from typing import NamedTuple

import cv2
import numpy as np

from d4l_ros.mapping.layers import FOOTPRINT
from d4l_ros.parameters import MapParameters
from d4l_ros.sensing.pose import Pose
from d4l_ros.values import KNOWN, Array

UNKNOWN = -1
FIRM_TRACTION, ICY_TRACTION = 0.85, 0.5  # a real Husky has 0.85 to 0.95 on firm ground, and 0.45 on ice
MILDEST = 0.3  # the least severity of ground that looks slippery, whatever its traction is said to be
CLEARANCE = 0.8  # m from slippery ground at which its cost ends, since a controller cuts the plan's corners
LEAST_COST = 16  # any cost replaces Nav2's own unknown, so a lower one would as good as free the cell
AIMED = 3.0  # speed margins from the robot; it gets no farther before the next mask


class Cells(NamedTuple):
    """A window of the map, in which what was felt has overruled what was seen. Each is (rows, columns)."""

    probability: Array
    confidence: Array
    traction: Array  # NaN where only the wheels, a teammate or a person have said whether it slips
    seen: Array  # or felt; elsewhere the others mean nothing

    @property
    def known(self) -> Array:
        return self.seen & (self.confidence >= KNOWN)

    @property
    def looks_slippery(self) -> Array:
        """Whether or not that is known."""
        return self.seen & (self.probability > 0.5)

    @property
    def severity(self) -> Array:
        """From 0 for firm or unseen ground to 1 for ice. Slip of unknown traction counts as ice."""
        slippery = self.looks_slippery
        graded = np.clip((FIRM_TRACTION - self.traction) / (FIRM_TRACTION - ICY_TRACTION), MILDEST * slippery, 1)
        return np.where(self.known & ~np.isnan(self.traction), graded, slippery).astype(np.float32)


def cost_mask(cells: Cells, parameters: MapParameters) -> Array:
    """The full cost wherever a wheel would touch slippery ground, and less of it out to CLEARANCE.

    Nav2 applies its filters after inflation, so the mask has to bring its own margin.
    """
    slip = cells.severity * (cells.looks_slippery & cells.known) * parameters.slip_cost
    cost = (cells.seen & ~cells.known) * np.float32(parameters.unfamiliar_cost)
    for radius, share in zip(np.linspace(FOOTPRINT, CLEARANCE, 3), np.linspace(1, 1 / 3, 3), strict=True):
        near = share * _widened(slip, radius / parameters.resolution)
        cost = np.maximum(cost, near * (near >= min(LEAST_COST, parameters.slip_cost)))
    return np.where(cost >= 1, np.rint(cost), UNKNOWN)


def speed_mask(cells: Cells, parameters: MapParameters, robot: Pose, *, blind: bool = False) -> Array:
    """The percent by which the speed is lowered. `robot` is in metres from the outer corner of the first cell.

    Nav2 reads only the cell under the robot, so a limit has to start `speed_margin` early. Near the robot we know from
    which side it would enter each cell, and only the ground that lies beyond the cell in that direction counts.
    A `blind` robot's camera no longer shows it ground.
    """
    margin = parameters.speed_margin / parameters.resolution
    wheels = min(FOOTPRINT / parameters.resolution, margin)
    # Every border between two firm grounds is a line of unknown cells, so these count by their share of the footprint.
    unfamiliar = (~cells.known if blind else cells.seen & ~cells.known).astype(np.float32)
    caution = cv2.blur(unfamiliar, (2 * round(wheels) + 1,) * 2) * (100 - parameters.unfamiliar_speed)
    slowing = np.rint(np.maximum(cells.severity * (100 - parameters.slip_speed), caution)).astype(np.uint8)
    under_wheels = _widened(slowing, wheels)

    # Directions are taken from the robot's tail, so that those of the cells right under it follow its heading.
    tail = robot.to_world(np.array([-FOOTPRINT, 0])) / parameters.resolution - 0.5
    places = np.indices(slowing.shape, np.float32)[::-1]
    offsets = places - tail.astype(np.float32)[:, None, None]
    distances = np.maximum(np.hypot(*offsets), 1e-3)
    ahead = under_wheels
    for reach in np.linspace(0, math.ceil(margin - wheels - 1e-6), 1 + math.ceil(margin / max(wheels, 1)))[1:].tolist():
        columns, rows = places + reach / distances * offsets
        ahead = np.maximum(ahead, cv2.remap(under_wheels, columns, rows, cv2.INTER_NEAREST))
    return np.where(distances <= AIMED * margin, ahead, _widened(slowing, math.ceil(margin - 1e-6)))


def _widened(values: Array, radius: float) -> Array:
    """The largest value within that many cells of each."""
    reach = round(radius)
    disc = np.hypot(*np.ogrid[-reach : reach + 1, -reach : reach + 1]) < reach + 0.3
    return cv2.dilate(values, disc.astype(np.uint8))
