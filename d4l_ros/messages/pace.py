"""Chooses the images that are worth decoding: as many as the ground in view changes for."""

from __future__ import annotations

from d4l_ros.values import SECOND, Command, Odometry, Reading, Velocity

# The longest gap that is left between two images. At a Husky's top speed, the first is one cell of the map.
MOVING_NS, PARKED_NS = 210_000_000, 510_000_000
STILL = 0.02  # m/s and rad/s
SETTLING_NS = SECOND  # a robot may slide on after its wheels have stopped


class ImagePace:
    def __init__(self) -> None:
        self.skipped = 0  # just before the image that was last wanted
        self._waiting = 0
        self._offered_ns = self._wanted_ns = 0
        self._moved_ns: int | None = None
        self._parked = False  # until there is word of the motion, the robot may be moving

    def note(self, reading: Reading) -> None:
        if isinstance(reading, Command | Odometry | Velocity):
            if self._moved_ns is None or max(abs(reading.speed), abs(reading.yaw_rate)) > STILL:
                self._moved_ns = reading.received_ns
            self._parked = reading.received_ns - self._moved_ns > SETTLING_NS

    def wants(self, stamp_ns: int) -> bool:
        """It does if the next image would come too late. Stamps that do not advance are passed on, to be named."""
        period_ns, self._offered_ns = stamp_ns - self._offered_ns, stamp_ns
        if period_ns > 0 and stamp_ns + period_ns - self._wanted_ns <= (PARKED_NS if self._parked else MOVING_NS):
            self._waiting += 1
            return False
        self.skipped, self._waiting, self._wanted_ns = self._waiting, 0, stamp_ns
        return True
