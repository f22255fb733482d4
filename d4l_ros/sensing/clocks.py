"""Puts readings whose stamps come from different clocks, or from none, on one clock."""

from __future__ import annotations

import statistics
from collections import deque

from d4l_ros.values import SECOND, DepthImage, Image, Imu, Odometry, Reading
from d4l_ros.values.positions import Fix, Localisation

MAX_DELAY = 2 * SECOND // 5  # a stream that trails the odometry by more has another clock
MAX_QUEUE = 3 * SECOND  # images do queue up on a busy computer
MAX_LEAD = SECOND // 2  # a stamp further ahead of its arrival is another clock's
MAX_SILENCE_NS = 5 * SECOND  # a longer pause in a recording is skipped
MAX_FIX_DELAY = 8 * SECOND  # a receiver's serial line or a localisation queues too; the track is kept for 10 s

_MAX_DELAYS = {Image: MAX_QUEUE, DepthImage: MAX_QUEUE, Fix: MAX_FIX_DELAY, Localisation: MAX_FIX_DELAY}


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
        self.image_delay_ns = 0  # by which frames are older than their stamps, as when a driver stamps them on arrival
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
        return self._stamp(reading) - (self.image_delay_ns if isinstance(reading, Image | DepthImage) else 0)

    def _stamp(self, reading: Reading) -> int:
        arrival_ns = self.arrival(reading)
        if reading.stamp_ns == reading.received_ns:
            return arrival_ns
        stamp_ns = reading.stamp_ns
        if delay := self._delays.get(type(reading)):
            behind_ns = delay.usual_ns - (reading.received_ns - arrival_ns)
            if not -MAX_LEAD < behind_ns < _MAX_DELAYS.get(type(reading), MAX_DELAY):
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


class DrivingClock:
    """The time for which a robot's drivers have run. When all of them pause at once, it is the recording that does."""

    def __init__(self) -> None:
        self.elapsed_ns = 0
        self.log_ns: int | None = None
        self.rewinds = 0
        self.rewind = 0, 0.0  # the latest: at what `elapsed_ns`, and by how many seconds

    def follow(self, log_ns: int) -> int:
        step_ns = 0 if self.log_ns is None else log_ns - self.log_ns
        if step_ns <= -SECOND:
            self.rewinds, self.rewind = self.rewinds + 1, (self.elapsed_ns, -step_ns / SECOND)
        elif step_ns < 0:  # callbacks run slightly out of order
            return self.elapsed_ns
        elif step_ns < MAX_SILENCE_NS:
            self.elapsed_ns += step_ns
        self.log_ns = log_ns
        return self.elapsed_ns

    def at(self, log_ns: int) -> int:
        """The elapsed time at a later moment, if nothing arrives until then."""
        return self.elapsed_ns + (0 if self.log_ns is None else max(0, log_ns - self.log_ns))
