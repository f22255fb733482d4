"""Which part of the site rviz shows, and where in it the captions go.

No topic can zoom rviz. Its camera does follow a frame, though, and sees more from higher up.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from d4l_ros.values import Array

FIELD_OF_VIEW = math.radians(45)  # from top to bottom, in rviz's Orbit view
ORBIT_DISTANCE = 30.0  # m from the camera down to the frame that it follows, as in config/monitor.rviz
SIGHT = 6.0  # m shown round each point, so that what a robot's camera has mapped is in view
FILL = 0.8  # of the side; the rest is for the captions and the scale
EASING = 0.15  # of the way in each step, so that a trail that expires does not make the view jump
LINE = 1 / 39  # of the side: a line of text, which is then 22 pixels high in the default window
LETTER = 0.55  # of a line: the width of a digit in rviz's font
ROWS = (2, -2, 3, -3, 4, -4, 5, -5)  # lines above its robot where a caption may go, best first


class Viewport(NamedTuple):
    """A square of the team's frame, in metres. A window that is wider than high shows more at its sides."""

    x: float
    y: float
    side: float

    @classmethod
    def around(cls, points: Array) -> Viewport:
        """`points` are (n, 2)."""
        low, high = points.min(axis=0), points.max(axis=0)
        x, y = ((low + high) / 2).tolist()
        return cls(x, y, float((high - low).max() + 2 * SIGHT) / FILL)

    def towards(self, goal: Viewport) -> Viewport:
        return Viewport(*(now + EASING * (wanted - now) for now, wanted in zip(self, goal, strict=True)))

    @property
    def line(self) -> float:
        """The measure of all that should keep its size on the screen."""
        return self.side * LINE

    @property
    def frame_height(self) -> float:
        """Of the frame that the camera must follow to show this square."""
        return self.side / 2 / math.tan(FIELD_OF_VIEW / 2) - ORBIT_DISTANCE

    @property
    def scale_length(self) -> float:
        """A round number of metres, and at most a fifth of the side."""
        decade = 10.0 ** math.floor(math.log10(self.side / 5))
        return max(step * decade for step in (1, 2, 5) if step == 1 or step * decade <= self.side / 5)

    def place_captions(self, robots: Array, texts: Sequence[str]) -> list[tuple[float, float] | None]:
        """The middle of each caption, clear of the others and of the `robots` (n, 2), or None if there is no room."""
        # Boxes, as x, y and half the width. All are one line high.
        taken = np.column_stack([robots, np.full(len(robots), self.line / 2)])
        places: list[tuple[float, float] | None] = []
        for (x, y), text in zip(robots.tolist(), texts, strict=True):
            half = (len(text) + 1) * LETTER * self.line / 2
            reach = max(self.side / 2 - half, 0)
            x = min(max(x, self.x - reach), self.x + reach)
            in_column = taken[np.abs(taken[:, 0] - x) < taken[:, 2] + half, 1]
            rows = (y + row * self.line for row in ROWS)
            free = (row for row in rows if (np.abs(in_column - row) > 0.99 * self.line).all())
            place = next(((x, row) for row in free if abs(row - self.y) < (self.side - self.line) / 2), None)
            if place:
                taken = np.vstack([taken, (*place, half)])
            places.append(place)
        return places
