"""Notices a driver that has lost its sensor and goes on publishing the last values."""

from __future__ import annotations

import numpy as np

from d4l_ros.values import Array

LIVELY = 5  # readings in a row


class Freeze:
    """Only a sensor that has shown noise can freeze: a simulated one may well repeat itself."""

    def __init__(self, patience_ns: int = 0) -> None:
        self._patience_ns = patience_ns
        self._last = np.empty(0)
        self._changed_ns = self._lively = 0

    def holds(self, values: Array, now_ns: int) -> bool:
        """Whether the sensor has given exactly these values for longer than the patience."""
        changed = np.count_nonzero(values != self._last) if values.shape == self._last.shape else values.size
        if changed:
            self._lively = self._lively + 1 if 2 * changed > values.size else 0
            self._last, self._changed_ns = values.copy(), now_ns
        return self._lively >= LIVELY and now_ns - self._changed_ns > self._patience_ns
