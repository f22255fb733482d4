"""What of the map still counts, as grids for people and planners."""

from __future__ import annotations

import numpy as np

from d4l_ros.mapping.advice import Adviser
from d4l_ros.mapping.layers import PASSAGE, Layers, Window
from d4l_ros.mapping.masks import UNKNOWN, Cells, cost_mask, speed_mask
from d4l_ros.parameters import MapParameters
from d4l_ros.sensing.pose import Pose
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
    # The camera grades felt ground only where it agrees with the wheels.
    agrees = ~touched | ((layers.confidence >= KNOWN) & ((layers.probability > 0.5) == (feeling > 0)))
    traction = np.where(seen & agrees & (layers.traction > 0), layers.traction, np.nan).astype(np.float32)
    # A slip that has expired leaves its ground unknown until a grip there, since black ice looks as firm as ever.
    faded = ~touched & (layers.slipped > 0) & (layers.gripped <= layers.slipped + PASSAGE)
    faded &= ~seen | (probability <= 0.5)
    probability[faded] = confidence[faded] = 0
    return Cells(probability, confidence, traction, seen | touched | faded)


def percent_slip(cells: Cells) -> Array:
    return np.where(cells.known, np.rint(100 * cells.probability), UNKNOWN).astype(np.int8)


def percent_traction(cells: Cells) -> Array:
    return np.where(cells.known & ~np.isnan(cells.traction), np.rint(100 * cells.traction), UNKNOWN).astype(np.int8)


def published(
    cells: Cells,
    feeling: Array,
    window: Window,
    parameters: MapParameters,
    frame: str,
    stamp_ns: int,
    *,
    robot: Pose,
    adviser: Adviser | None = None,
    blind: bool = False,
) -> Maps:
    confidence = np.where(cells.seen, np.rint(100 * cells.confidence), UNKNOWN)
    speed = speed_mask(cells, parameters, Pose(*window.origin).inverse().then(robot), blind=blind)
    advice = adviser.advise(cells, window, robot) if adviser else np.full_like(feeling, UNKNOWN)
    cost = cost_mask(cells, parameters)
    grids = (
        percent_slip(cells),
        confidence,
        cost,
        speed,
        feeling,
        percent_traction(cells),
        advice,
    )
    return Maps(*(Grid(stamp_ns, frame, window.origin, window.resolution, grid.astype(np.int8)) for grid in grids))


def _within(times: Array, now: float, lifetime: float) -> Array:
    return times > max(now - lifetime, 0)
