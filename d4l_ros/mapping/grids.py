"""What of the map still counts, as grids for people and planners."""

from __future__ import annotations

import numpy as np

from d4l_ros.mapping.layers import PASSAGE, Layers, Window
from d4l_ros.mapping.masks import UNKNOWN, Cells, masks
from d4l_ros.parameters import MapParameters
from d4l_ros.values import KNOWN, Array, Grid, Maps


def felt(layers: Layers, parameters: MapParameters, now: float) -> Array:
    """100 where a slip stands, 0 where a grip does, and UNKNOWN elsewhere. In doubt it is the slip."""
    slip = _within(layers.slipped, now, parameters.slip_lifetime) & (layers.gripped <= layers.slipped + PASSAGE)
    grip = _within(layers.gripped, now, parameters.grip_lifetime) & (layers.gripped > layers.slipped)
    return np.where(slip, np.int8(100), grip.view(np.int8) - np.int8(1))


def current(layers: Layers, parameters: MapParameters, now: float, last_image: float, lasting: Array | bool) -> Array:
    """Which sightings a planner may go by. Those that are `lasting` stay where they are as the odometry drifts."""
    looks_slippery = layers.probability >= 0.5
    firm = (layers.confidence >= KNOWN) & ~looks_slippery
    # Ground that slows the robot ages only while the camera works, so that its death lifts no limit.
    slowing = ~firm & _within(layers.seen, last_image, parameters.lifetime)
    kept = lasting & looks_slippery & _within(layers.seen, now, parameters.slip_lifetime)
    return _within(layers.seen, now, parameters.lifetime) | slowing | kept


def overruled(layers: Layers, seen: Array, feeling: Array) -> Cells:
    """The sightings that are `seen`, under the result of `felt`."""
    touched = feeling != UNKNOWN
    probability, confidence = layers.probability.astype(np.float32), layers.confidence.astype(np.float32)
    probability[touched], confidence[touched] = feeling[touched] / 100, 1
    return Cells(probability, confidence, seen | touched)


def percent_slip(cells: Cells) -> Array:
    known = cells.seen & (cells.confidence >= KNOWN)
    return np.where(known, np.rint(100 * cells.probability), UNKNOWN).astype(np.int8)


def published(
    cells: Cells,
    feeling: Array,
    window: Window,
    parameters: MapParameters,
    frame: str,
    stamp_ns: int,
    *,
    blind: bool = False,
) -> Maps:
    confidence = np.where(cells.seen, np.rint(100 * cells.confidence), UNKNOWN)
    grids = percent_slip(cells), confidence, *masks(cells, parameters, blind=blind), feeling
    return Maps(*(Grid(stamp_ns, frame, window.origin, window.resolution, grid.astype(np.int8)) for grid in grids))


def _within(times: Array, now: float, lifetime: float) -> Array:
    return times > max(now - lifetime, 0)
