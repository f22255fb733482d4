"""How the robot is tilted, and how much it rocks on the ground, from its gyro and gravity."""

from __future__ import annotations

import bisect
import math
from collections import deque
from typing import NamedTuple

from d4l_ros.sensing.inertial import GRAVITY
from d4l_ros.sensing.motion import STALE, Motion
from d4l_ros.sensing.rig import Rig
from d4l_ros.values import SECOND, Imu

SETTLING = 2.0  # s in which gravity corrects the gyro; shorter lets the shaking in
BIAS_SETTLING = 8.0  # s, which damps the filter critically
BUMP_LENGTH = 0.5  # m; what changes within a wheelbase is a bump, and says nothing of the ground ahead
HISTORY_LENGTH = 8.0  # m over which the rocking is averaged
TURNING_RADIUS = 0.4  # m from the middle to a wheel, which meets new ground in a turn on the spot too
MAX_RATE = 3.0  # rad/s of pitch or roll; more is a glitch
KEPT_PERIOD_NS = SECOND // 100


class Tilt(NamedTuple):
    """Angles are small, and written as x + iy: the first two components of an upward unit vector in the base frame."""

    up: complex = 0j
    rocking: complex = 0j  # the part of `up` that the last bump caused
    unevenness: float = 0.0  # the root mean square of that, lately


class Attitude:
    """A complementary filter. It needs the IMU's transform, and its accelerations with gravity left in."""

    def __init__(self, rig: Rig, motion: Motion) -> None:
        self._rig, self._motion = rig, motion
        self._stamps: deque[int] = deque(maxlen=400)
        self._tilts: deque[Tilt] = deque(maxlen=400)
        self._stamp_ns = 0
        self._age = self._speed = self._variance = self._driven = 0.0
        self._up = self._slope = self._bias = 0j

    def receive(self, imu: Imu) -> None:
        axes = self._rig.axes_in(imu)
        if axes is None or not self._motion.trusts_gyro or not math.isfinite(sum(imu.rates + imu.acceleration)):
            return
        (roll_rate, pitch_rate, yaw_rate), (ahead, left, up) = (
            axes.dot(v).tolist() for v in (imu.rates, imu.acceleration)
        )
        if not (
            math.hypot(roll_rate, pitch_rate, yaw_rate / 2) < MAX_RATE and math.hypot(ahead, left, up - GRAVITY) < 8
        ):
            return
        stamp_ns, speed = self._motion.aligned(imu), self._motion.wheel_rates[0]
        step_ns, self._stamp_ns = stamp_ns - self._stamp_ns, stamp_ns
        if abs(step_ns) > STALE:
            self._age, self._speed, self._up = 0.0, speed, complex(ahead, left) / GRAVITY
            self._stamps.clear()
            self._tilts.clear()
        elif step_ns > 0:
            self._follow(step_ns / SECOND, complex(-pitch_rate, roll_rate), yaw_rate, complex(ahead, left), speed)
            if not self._stamps or stamp_ns - self._stamps[-1] >= KEPT_PERIOD_NS:
                self._stamps.append(stamp_ns)
                self._tilts.append(Tilt(self._up, self._up - self._slope, math.sqrt(self._variance)))

    def at(self, stamp_ns: int) -> Tilt | None:
        """None if the IMU said nothing about then."""
        index = min(bisect.bisect_left(self._stamps, stamp_ns), len(self._stamps) - 1)
        return self._tilts[index] if index >= 0 and abs(self._stamps[index] - stamp_ns) < STALE // 2 else None

    def _follow(self, seconds: float, rate: complex, yaw_rate: float, force: complex, speed: float) -> None:
        turn = complex(math.cos(yaw_rate * seconds), -math.sin(yaw_rate * seconds))
        self._up = self._up * turn + (rate - self._bias) * seconds
        driving = complex((speed - self._speed) / seconds, speed * yaw_rate)
        error = (force - driving) / GRAVITY - self._up
        self._age, self._speed = self._age + seconds, speed
        self._up += error * seconds / min(self._age, SETTLING)
        if self._age < SETTLING:
            self._slope = self._up
            return
        self._bias -= error * seconds / (SETTLING * BIAS_SETTLING)
        # A parked robot's rocking fades too, or the filter's own drift would pass for a bump.
        distance = (0.05 + abs(speed) + TURNING_RADIUS * abs(yaw_rate)) * seconds
        self._slope *= turn
        self._slope += (self._up - self._slope) * min(distance / BUMP_LENGTH, 1)
        self._driven = min(self._driven + distance, HISTORY_LENGTH)
        self._variance += (abs(self._up - self._slope) ** 2 - self._variance) * min(distance / self._driven, 1)
