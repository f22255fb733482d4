"""The robot's private pose, by the best rates that it has: it must hold where the wheels' odometry does not."""

from __future__ import annotations

from collections import deque
from typing import NamedTuple

from d4l_ros.sensing.history import LENGTH, PERIOD, PERIOD_NS, GroundMotion
from d4l_ros.sensing.pose import MAX_EXTRAPOLATION, Pose
from d4l_ros.values import SECOND

MAX_GAP = SECOND  # between two measurements of the ground; across a shorter one, the later is taken to have held


class _Step(NamedTuple):
    stamp_ns: int
    pose: Pose  # at its end
    speed: float
    yaw_rate: float
    by_gyro: bool


class DeadReckoning:
    """Drives on the wheels' speed at first, and drives a stretch again once the camera has told how it really went."""

    def __init__(self) -> None:
        self._steps: deque[_Step] = deque(maxlen=LENGTH)
        self._corrected_ns = 0

    def drive(self, stamp_ns: int, speed: float, yaw_rate: float, *, by_gyro: bool) -> None:
        """Add the period that ends then."""
        pose = self._steps[-1].pose.driven(speed, yaw_rate, PERIOD) if self._steps else Pose()
        self._steps.append(_Step(stamp_ns, pose, speed, yaw_rate, by_gyro))

    def correct(self, ground: GroundMotion) -> None:
        bridged = 0 < ground.start_ns - self._corrected_ns < MAX_GAP
        start_ns = self._corrected_ns if bridged else ground.start_ns
        again: list[_Step] = []
        while len(self._steps) > 1 and self._steps[-1].stamp_ns - PERIOD_NS // 2 > start_ns:
            again.append(self._steps.pop())
        for stamp_ns, _, speed, yaw_rate, by_gyro in reversed(again):
            if stamp_ns - PERIOD_NS // 2 <= ground.end_ns:
                speed = ground.speed
                if not by_gyro and stamp_ns > ground.start_ns:  # turns change too quickly to be bridged
                    yaw_rate = ground.yaw_rate
            self.drive(stamp_ns, speed, yaw_rate, by_gyro=by_gyro)
        # What has not been driven yet is left to the next measurement.
        self._corrected_ns = min(ground.end_ns, self._steps[-1].stamp_ns) if self._steps else 0

    def at(self, stamp_ns: int) -> Pose | None:
        """The pose at a recent moment."""
        if not self._steps:
            return None
        index = -((self._steps[0].stamp_ns - stamp_ns) // PERIOD_NS)
        step = self._steps[min(max(index, 0), len(self._steps) - 1)]
        gap_ns = stamp_ns - step.stamp_ns
        return None if abs(gap_ns) > MAX_EXTRAPOLATION else step.pose.driven(step.speed, step.yaw_rate, gap_ns / SECOND)
