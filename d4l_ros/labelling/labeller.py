"""Decides, from how the robot turned, whether the ground under it was slippery."""

from __future__ import annotations

from collections import deque
from dataclasses import dataclass
from statistics import fmean, median

from d4l_ros.parameters import LabelParameters
from d4l_ros.sensing.motion import Sample

WINDOW = 8  # samples averaged, since a skid-steer robot shakes as it turns
HOP = 4  # samples between verdicts
MAX_GRIP_ERROR = 1 / 3  # of the turn; in a gentle one, even heavy slip stays under γ
MAX_CONTRARY = 0.6  # of the turn; no ground turns a robot the other way so, but a reversed gyro does
SPIKE = 1.0  # rad/s from the window's median


@dataclass(frozen=True, slots=True)
class Verdict:
    stamp_ns: int  # the middle of the window
    slip: bool
    expected: float  # of the yaw rates that firm ground could have given, the nearest to the measured one
    measured: float


class Labeller:
    """Slip is |expected − measured yaw rate| > γ, judged only in turns."""

    def __init__(self, parameters: LabelParameters) -> None:
        self._parameters = parameters
        self._window: deque[Sample] = deque(maxlen=WINDOW)
        self._run = 0

    def receive(self, sample: Sample) -> Verdict | None:
        self._run = self._run + 1 if self._tells(sample) else 0
        self._window.append(sample)
        if self._run < WINDOW or self._run % HOP:
            return None
        rates = [sample.measured for sample in self._window]
        middle = median(rates)
        if not all(abs(rate - middle) < SPIKE for rate in rates):
            return None
        measured = fmean(rates)
        low, high = fmean(sample.low for sample in self._window), fmean(sample.high for sample in self._window)
        expected = min(max(measured, low), high)
        error, gamma = abs(expected - measured), self._parameters.gamma
        if slip := error > gamma:
            slowest = fmean(sample.slowest for sample in self._window)
            merely_slow = min(low, slowest) - gamma <= measured <= max(high, slowest) + gamma
            if merely_slow or measured / expected < -MAX_CONTRARY:
                return None
        elif error > MAX_GRIP_ERROR * abs(expected):
            return None
        return Verdict(self._window[WINDOW // 2].stamp_ns, slip, expected, measured)

    def _tells(self, sample: Sample) -> bool:
        """Whether firm and slippery ground would feel different now."""
        gentlest = max(sample.low, -sample.high)
        # Just after a command changes, a quick robot that slips turns like a slow one that grips.
        settled = sample.high - sample.low <= gentlest / 2
        return not sample.stopped and gentlest >= self._parameters.min_yaw_rate and settled
