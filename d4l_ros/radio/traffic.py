"""Limiting and measuring a flow of bytes. Times are seconds since the bridge started."""

import math

_MEMORY_S = 10.0  # of a measured rate; it spans several packets even on a large team's slow links


class Allowance:
    """A token bucket: `rate` bytes a second, of which at most `capacity` can be saved up."""

    def __init__(self, rate: float, capacity: float, *, saved: float = 0.0) -> None:
        self._rate = rate
        self._capacity = capacity
        self._saved = saved
        self._time = 0.0

    def covers(self, n_bytes: int, now: float) -> bool:
        return self._balance(now) >= n_bytes

    def spend(self, n_bytes: int, now: float) -> None:
        self._saved = self._balance(now) - n_bytes
        self._time = now

    def _balance(self, now: float) -> float:
        return min(self._capacity, self._saved + self._rate * (now - self._time))


class Meter:
    """Bytes per second, averaged over about the last ten seconds."""

    def __init__(self) -> None:
        self._bytes = 0.0
        self._time = 0.0

    def add(self, n_bytes: int, now: float) -> None:
        self._bytes = self._faded(now) + n_bytes
        self._time = now

    def rate(self, now: float) -> float:
        # Early on, the average covers less time than it later will.
        seconds = -_MEMORY_S * math.expm1(-now / _MEMORY_S)
        return self._faded(now) / max(seconds, 1.0)

    def _faded(self, now: float) -> float:
        return self._bytes * math.exp((self._time - now) / _MEMORY_S)
