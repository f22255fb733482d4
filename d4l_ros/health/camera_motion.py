"""Whether the motion that the camera measures can be that of this robot."""

from __future__ import annotations

from collections import deque
from statistics import median

from d4l_ros.labelling.wheelspin import MAX_BACKWARDS, MIN_SPEED
from d4l_ros.values import Finding, Sensor, Severity

RECENT = 10  # measurements, which is 2 s; less than a label is held back for
MAX_GAIN = 1.5  # ground that moves this much faster than the wheels, and for so long, is not ground
AGREEING = 0.75  # of the wheels' speed
PATIENCE = 300  # measurements, which is a minute, of which no stretch agrees with the wheels


class CameraMotionHealth:
    """A wrong mount or calibration scales the measured speed, and would pass for wheelspin on all ground."""

    def __init__(self) -> None:
        self._ratios: deque[float] = deque(maxlen=RECENT)
        self._count = 0
        self._has_agreed = False

    def receive(self, seen_speed: float, wheel_speed: float) -> None:
        """Take a measurement that the camera is sure of."""
        if abs(wheel_speed) > MIN_SPEED:
            self._ratios.append(seen_speed / wheel_speed)
            self._count += 1
            self._has_agreed |= self._count >= RECENT and AGREEING < median(self._ratios) < MAX_GAIN

    def findings(self) -> list[Finding]:
        ratio = median(self._ratios) if self._count >= RECENT else 1.0
        if -MAX_BACKWARDS < ratio < MAX_GAIN and (self._has_agreed or self._count < PATIENCE):
            return []
        sentence = (
            f"The camera sees the ground pass at {ratio:.0%} of the wheels' speed; unless they really spin so, check "
            "the camera's transform and calibration, and the odometry's scale."
        )
        return [Finding('camera_contradicts_wheels', Severity.WARNING, sentence, Sensor.CAMERA)]
