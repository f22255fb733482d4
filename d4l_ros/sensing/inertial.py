"""What an IMU says about the base frame: its yaw rate without the bias, and the forward force on it."""

from __future__ import annotations

import math
import statistics
from collections import deque

from d4l_ros.sensing.freeze import Freeze
from d4l_ros.sensing.rig import Rig
from d4l_ros.values import SECOND, Imu

GRAVITY = 9.81
MAX_BIAS = 0.3  # rad/s; more is a robot being moved
SETTLING = 10  # samples for the body to follow the wheels
ENOUGH = 10  # samples at rest to tell the bias


class Inertial:
    def __init__(self, rig: Rig) -> None:
        self._rig = rig
        self._freeze = Freeze(SECOND // 5)
        self._spoke = False
        self._bias = 0.0
        self._resting: deque[float] = deque(maxlen=200)
        self._straight: deque[float] = deque(maxlen=400)
        self._calm = SETTLING

    def read(self, imu: Imu, stamp_ns: int) -> tuple[float, float]:
        """The yaw rate, with its bias, or NaN; and the forward force in units of the robot's weight, or 0."""
        rates = imu.rates
        self._spoke |= any(rates)  # a driver without its sensor publishes zeros
        if not (self._spoke and math.isfinite(sum(rates))) or self._freeze.holds(rates, stamp_ns):
            return math.nan, 0.0
        # Anything far from one gravity is a blow, or a driver that has taken gravity out and the slope with it.
        forward = self._rig.forward_axis(imu) if 0.5 < math.hypot(*imu.acceleration) / GRAVITY < 2 else None
        push = 0.0 if forward is None else float(forward.dot(imu.acceleration)) / GRAVITY
        return float(self._rig.up_axis(imu).dot(rates)), push

    def unbiased(self, rate: float, *, at_rest: bool, straight: bool) -> float:
        """The bias is the reading when the robot does not turn: at rest if it ever was, or else on a straight."""
        self._calm = self._calm + 1 if at_rest or straight else 0
        if self._calm > SETTLING and abs(rate) < MAX_BIAS:
            (self._resting if at_rest else self._straight).append(rate)
            if len(self._resting) >= ENOUGH:
                self._bias = statistics.median(self._resting)
            elif len(self._straight) >= 4 * ENOUGH:
                self._bias = statistics.median(self._straight)
        return rate - self._bias
