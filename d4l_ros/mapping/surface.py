"""The smooth shape of the ground before the robot, beneath whatever stands on it."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from d4l_ros.values import Array

# Each round of the fit ignores what lies farther from the last surface than this many metres, at a range of 2 m.
_TOLERANCES = (0.5, 0.18, 0.08)
# How firmly each term is held at zero, against data of total weight 1. The first holds the surface to the wheels.
_STIFFNESS = np.diag([0.05, 0.002, 0.002, 0.004, 0.004, 0.004])


@dataclass(frozen=True, eq=False)
class Surface:
    """Heights above the plane of the wheels, as a quadratic in the base frame's x and y."""

    coefficients: Array  # (6,) of 1, x, y, x², xy and y²

    @classmethod
    def plane(cls, slope_x: float = 0.0, slope_y: float = 0.0) -> Surface:
        return cls(np.array([0, slope_x, slope_y, 0, 0, 0], float))

    @classmethod
    def through(cls, points: Array) -> Surface:
        """The surface on which most of the points (3, n) lie."""
        x, y, z = points.astype(float)
        terms, reach = np.array([np.ones_like(x), x, y, x * x, x * y, y * y]), np.hypot(x, y)
        # Near ground fills most of an image, and little of the map.
        shares, scale = reach / max(reach.sum(), 1e-9), 0.5 + reach / 4
        coefficients = np.zeros(6)
        for tolerance in _TOLERANCES:
            misses = (z - coefficients @ terms) / (tolerance * scale)
            weighted = terms * (shares * np.square(np.maximum(1 - misses * misses, 0)))  # Tukey's biweight
            coefficients = np.linalg.solve(weighted @ terms.T + _STIFFNESS, weighted @ z)
        return cls(coefficients)

    def height(self, x: Array, y: Array) -> Array:
        level, by_x, by_y, by_xx, by_xy, by_yy = self.coefficients.tolist()
        return level + x * (by_x + by_xx * x + by_xy * y) + y * (by_y + by_yy * y)

    def depths(self, eye: Array, rays: Array) -> Array:
        """How many of their own lengths rays (n, 3) from `eye` (3,) go until they meet it, or infinity."""
        # The clearance along a ray is a quadratic too, which three values fix.
        behind, here, ahead = (z - self.height(x, y) for x, y, z in ((eye + t * rays).T for t in (-1, 0, 1)))
        bend, rate = (ahead + behind) / 2 - here, (ahead - behind) / 2
        with np.errstate(all='ignore'):
            depths = 2 * here / (np.sqrt(rate * rate - 4 * bend * here) - rate)
        return np.where(depths > 0, depths, np.inf)
