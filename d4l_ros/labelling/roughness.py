"""A turn that shakes the gyro was not made on ice. A smooth one proves nothing, since a floor is as smooth."""

from __future__ import annotations

import math
from collections import deque
from collections.abc import Sequence
from statistics import median

from d4l_ros.sensing.history import History, Sample
from d4l_ros.values import SECOND

ROUGH = 0.012  # rad/s beyond the gyro's noise; a real A200 has 0.004 on ice, 0.018 on loam and 0.024 on asphalt
NOISE_MARGIN = 3.0  # times the noise, which a second of samples measures only to within a third
SPAN_NS = 6 * SECOND // 5  # before a moment and after it; the smoother side counts, as the other may be over a border
OVERLAP_NS = SECOND // 5
ROCKING_NS = SECOND  # for which a robot rocks on its tyres after it has stopped
ENOUGH = 12  # second differences
# White noise of deviation 1 has second differences whose median size is this.
_MEDIAN_OF_NOISE = 0.6745 * math.sqrt(6)


class Roughness:
    """Measured by the median second difference of the yaw rate, which ignores both a change of turn and one bump."""

    def __init__(self) -> None:
        self._at_rest: deque[float] = deque(maxlen=200)
        self._noise = 0.0  # none is assumed until the robot has stood still
        self._moved_ns = 0

    def follow(self, samples: Sequence[Sample]) -> None:
        """Take each stretch of the drive, to learn the gyro's own noise."""
        if not all(sample.stopped for sample in samples):
            self._moved_ns = samples[-1].stamp_ns
        elif (differences := _differences(samples)) and abs(samples[0].stamp_ns - self._moved_ns) > ROCKING_NS:
            self._at_rest.extend(differences)
            self._noise = median(self._at_rest) / _MEDIAN_OF_NOISE

    def is_rough(self, history: History, stamp_ns: int) -> bool:
        least = math.hypot(ROUGH, NOISE_MARGIN * self._noise) * _MEDIAN_OF_NOISE
        starts = stamp_ns + OVERLAP_NS - SPAN_NS, stamp_ns - OVERLAP_NS
        sides = (_differences(history.between(start_ns, start_ns + SPAN_NS)) for start_ns in starts)
        return all(len(side) >= ENOUGH and median(side) > least for side in sides)


def _differences(samples: Sequence[Sample]) -> list[float]:
    rates = [sample.measured for sample in samples]
    sizes = (abs(a - 2 * b + c) for a, b, c in zip(rates, rates[1:], rates[2:], strict=False))
    return [size for size in sizes if not math.isnan(size)]
