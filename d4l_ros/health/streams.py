"""When a driver's readings arrive, and what is wrong with their timing."""

from __future__ import annotations

import statistics
from collections import deque
from dataclasses import dataclass

from d4l_ros.values import SECOND, Image, Reading

STALL_NS = 3 * SECOND  # longer than a busy computer's hiccups


@dataclass
class Incident:
    """Something that goes wrong now and then."""

    count: int = 0
    worst: float = 0.0
    last_ns: int = 0

    def note(self, now_ns: int, size: float = 0.0) -> None:
        self.count += 1
        self.worst = max(self.worst, size)
        self.last_ns = now_ns

    def since(self, start_ns: float) -> bool:
        return self.count > 0 and self.last_ns >= start_ns


class Stream:
    """The readings of one kind. `now_ns` is on a clock that never jumps."""

    def __init__(self) -> None:
        self.count = 0
        self.stalls = Incident()  # sized in seconds
        self.unordered = Incident()
        self._first_ns = self._last_ns = 0
        self._stamp_ns: int | None = None
        self._delays: deque[int] = deque(maxlen=240)

    def note(self, reading: Reading, now_ns: int) -> None:
        if not self.count:
            self._first_ns = now_ns
        elif silence := self.stalled_for(now_ns):
            self.stalls.note(now_ns, silence)
        # Sampled by the clock, so that a burst after a hiccup does not outvote the rest.
        if not self.count or now_ns // (SECOND // 4) != self._last_ns // (SECOND // 4):
            self._delays.append(reading.received_ns - reading.stamp_ns)
        if self._stamp_ns is not None and reading.stamp_ns < self._stamp_ns:
            self.unordered.note(now_ns)
        self.count += 1 + (reading.skipped if isinstance(reading, Image) else 0)
        self._last_ns, self._stamp_ns = now_ns, reading.stamp_ns

    @property
    def rate(self) -> float | None:
        """The mean, in Hz."""
        span_ns = self._last_ns - self._first_ns
        return (self.count - 1) * SECOND / span_ns if span_ns else None

    @property
    def delay(self) -> float:
        """The median over the last minute of the seconds from stamp to arrival."""
        return statistics.median(self._delays or [0]) / SECOND

    def stalled_for(self, now_ns: int) -> float:
        """The seconds since the last reading if that is much longer than usual, or else zero."""
        silence_ns = now_ns - self._last_ns
        if not self.count or silence_ns <= STALL_NS:
            return 0.0
        usual_ns = (self._last_ns - self._first_ns) / (self.count - 1) if self.count > 1 else STALL_NS
        return silence_ns / SECOND if silence_ns > 4 * usual_ns else 0.0
