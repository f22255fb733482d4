"""Notices a driver that has lost its sensor and goes on publishing the last values."""

from __future__ import annotations

import operator
from collections.abc import Sequence

LIVELY = 5  # readings in a row in which most values change
_PROBES = 256  # values that are enough to tell that


class Freeze:
    """Only a sensor that has shown noise can freeze: a simulated one may well repeat itself."""

    def __init__(self, patience_ns: int = 0) -> None:
        self._patience_ns = patience_ns
        self._last: Sequence[float] = ()
        self._changed_ns = self._lively = 0

    def holds(self, values: tuple[float, ...] | bytes, now_ns: int) -> bool:
        """Whether the sensor has given exactly these values for longer than the patience."""
        if values != self._last:
            stride = len(values) // _PROBES + 1
            same = sum(map(operator.eq, values[::stride], self._last[::stride]))
            self._lively = self._lively + 1 if 2 * same * stride < len(values) else 0
            self._last, self._changed_ns = values, now_ns
        return self._lively >= LIVELY and now_ns - self._changed_ns > self._patience_ns
