"""A satellite receiver. The world's x axis points east, and its y axis north."""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np

from d4l_ros.sensing.pose import Pose
from d4l_ros.values.positions import Fix

ANTENNA = 'gps_0_link'


@dataclass(frozen=True)
class Gps:
    rate: float = 5.0  # Hz
    noise: float = 0.5  # m, the deviation along each axis
    memory: float = 0.0  # s over which the error wanders, as a real one does; with 0 each fix has its own
    antenna: tuple[float, float, float] = (-0.3, 0.1, 0.6)  # in the base frame
    origin: tuple[float, float] = (-80.54, 43.47)  # longitude and latitude of the world's


class Receiver:
    def __init__(self, gps: Gps, rng: np.random.Generator) -> None:
        from pyproj import Geod

        self.gps, self._rng, self._earth = gps, rng, Geod(ellps='WGS84')
        self._error = rng.standard_normal(2)

    def fix(self, stamp_ns: int, pose: Pose) -> Fix:
        gps = self.gps
        kept = math.exp(-1 / (gps.rate * gps.memory)) if gps.memory else 0.0
        self._error = kept * self._error + math.sqrt(1 - kept**2) * self._rng.standard_normal(2)
        east, north = np.array(pose.place(*np.array(gps.antenna[:2]))) + gps.noise * self._error
        bearing, distance = math.degrees(math.atan2(east, north)), math.hypot(east, north)
        longitude, latitude, _ = self._earth.fwd(*gps.origin, bearing, distance)
        return Fix(stamp_ns, stamp_ns, ANTENNA, latitude, longitude, gps.noise)
