"""Puts readings whose stamps come from different clocks, or from none, on one clock."""

from __future__ import annotations

import statistics
from collections import deque

from d4l_ros.values import SECOND, DepthImage, Image, Imu, Odometry, Reading

MAX_DELAY = 2 * SECOND // 5  # a stream that trails the odometry by more has another clock
MAX_QUEUE = 3 * SECOND  # images do queue up on a busy computer
MAX_LEAD = SECOND // 2  # a stamp further ahead of its arrival is another clock's
MAX_SILENCE_NS = 5 * SECOND  # a longer pause in a recording is skipped


class _Delay:
    """A stream's usual time from stamp to receipt. It is sampled by the clock, so a burst counts once."""

    def __init__(self) -> None:
        self.usual_ns = 0
        self._delays: deque[int] = deque(maxlen=15)
        self._slot: int | None = None

    def note(self, reading: Reading) -> None:
        slot = reading.received_ns // (SECOND // 4)
        if slot != self._slot:
            self._slot = slot
            self._delays.append(reading.received_ns - reading.stamp_ns)
            self.usual_ns = statistics.median_low(self._delays)


class Clocks:
    """The common clock is that of the odometry's stamps, or the IMU's while there is no odometry."""

    def __init__(self) -> None:
        self._delays: dict[type, _Delay] = {}

    def note(self, reading: Reading) -> None:
        if type(reading) not in self._delays:
            self._delays[type(reading)] = _Delay()
        self._delays[type(reading)].note(reading)

    def arrival(self, reading: Reading) -> int:
        """When the reading was received, on the common clock."""
        reference = self._delays.get(Odometry) or self._delays.get(Imu)
        return reading.received_ns - (reference.usual_ns if reference else 0)

    def aligned(self, reading: Reading) -> int:
        """When the reading was taken, on the common clock."""
        arrival_ns = self.arrival(reading)
        if reading.stamp_ns == reading.received_ns:
            return arrival_ns
        stamp_ns = reading.stamp_ns
        if delay := self._delays.get(type(reading)):
            behind_ns = delay.usual_ns - (reading.received_ns - arrival_ns)
            if not -MAX_LEAD < behind_ns < (MAX_QUEUE if isinstance(reading, Image | DepthImage) else MAX_DELAY):
                stamp_ns += behind_ns
        return stamp_ns if stamp_ns < arrival_ns + MAX_LEAD else arrival_ns


class SteadyClock:
    """The time that has passed in a stream of log times. A jump, forwards or back, counts for little or nothing."""

    def __init__(self) -> None:
        self.elapsed_ns = 0
        self.log_ns: int | None = None  # where the stream is now
        self.n_jumps = 0

    def follow(self, log_ns: int) -> int:
        step = 0 if self.log_ns is None else log_ns - self.log_ns
        jumped = abs(step) > MAX_SILENCE_NS
        self.n_jumps += jumped
        if step >= 0 or jumped:  # otherwise this reading is merely out of order
            self.log_ns = log_ns
            self.elapsed_ns += min(max(step, 0), MAX_SILENCE_NS)
        return self.elapsed_ns
