"""Whether the motors' effort behaves like one. A frozen, wrapped, offset or scaled reading would pass ice for firm."""

from __future__ import annotations

import math
from collections import deque
from enum import Enum
from statistics import median

from d4l_ros.sensing.history import History, Sample, SideEfforts
from d4l_ros.values import SECOND

NO_EFFORT = 0.15  # of the firm effort; merely rolling takes more, so the motors are off or not reported
MAX_EFFORT = 3.0  # of the firm effort; a real A200's turns on asphalt take 1.7, and ice read tenfold gives 3.5 or more
MIN_RISE = 2.7  # a turn's effort over a straight's; a real A200 has under 2 on ice, and about 5 on a floor
STRAIGHT_RADIUS = 10.0  # m; beyond it a curve takes no more than a straight
STEADY_SPEED = 0.2  # m/s; speeding up draws more on ice, and slowing down less on asphalt
SPOT_RADIUS = 0.8  # m; in a wider curve the inner wheels roll forwards
SETTLING_NS = 6 * SECOND // 10  # for the current to settle, and for a slow driver to report it
PATIENCE_NS = SECOND  # of easy driving on a high effort; a bump is shorter
FROZEN_NS = 2 * SECOND  # less than a label is held back for
LOW_FROZEN_NS = 5 * SECOND  # on ice, a real A200's coarse readings repeat for a few seconds
LIVELY = 5  # changes in a row; only readings that have shown noise can freeze, as simulated ones may have none
WILD_NS = 3 * SECOND  # around a reading out of range, the others are not believed either


class Doubt(Enum):
    """Each value continues "The motor currents ..."."""

    FROZEN = 'of one side or both stay the same'
    OUT_OF_RANGE = f'reach over {MAX_EFFORT:g} times labels.firm_effort'
    NEVER_FALLS = 'stay high even where a side has little to do, as on a straight'
    BARELY_RISES = 'are high on straights, and rise too little in turns'
    UNTRIED = 'have been high since the start'  # no fault, if the robot has only turned


class _Side:
    def __init__(self) -> None:
        self.value, self.changed_ns, self.changes = math.nan, 0, 0
        self.has_fallen = False
        self.unrelieved_ns = 0  # of easy driving since it was last low

    def add(self, value: float, stamp_ns: int, easy_ns: int, high: float) -> None:
        if not math.isclose(value, self.value):
            self.value, self.changed_ns, self.changes = value, stamp_ns, self.changes + 1
        elif self.changes < LIVELY:
            self.changes = 0
        self.has_fallen |= value < high
        self.unrelieved_ns = self.unrelieved_ns + easy_ns if value >= high else 0


class Plausibility:
    def __init__(self) -> None:
        self._sides = _Side(), _Side()
        self._last_ns = 0
        self._doubts: deque[tuple[int, int, Doubt]] = deque(maxlen=100)  # each from one stamp to another
        self._on_straights: deque[float] = deque(maxlen=3)
        self.straights: deque[float] = deque(maxlen=60)  # the busier side's latest efforts there, without spikes

    def follow(self, history: History, firm: float, high: float, *, a200: bool) -> None:
        """Take the readings that are new. `high` is the least effort that counts as grip."""
        now_ns = history.latest.stamp_ns if history.latest else 0
        if self._last_ns > now_ns:  # time has jumped back
            self._last_ns = 0
            self._doubts.clear()
        for reading in history.efforts:
            if self._last_ns < reading.stamp_ns <= now_ns:
                samples = history.between(reading.stamp_ns - SETTLING_NS, reading.stamp_ns)
                self._add(reading, _Driving(samples, a200=a200), firm, high)

    def doubt(self, stamp_ns: int, effort: float) -> Doubt | None:
        """Why this effort, in a turn at that moment, does not prove firm ground."""
        found = {doubt for start_ns, end_ns, doubt in self._doubts if start_ns <= stamp_ns <= end_ns}
        # The easiest straight counts, since soft ground and climbs take more.
        if effort < MIN_RISE * min(self.straights, default=0.0):
            found.add(Doubt.BARELY_RISES)
        return next((doubt for doubt in Doubt if doubt in found), None)

    def _add(self, reading: SideEfforts, driving: _Driving, firm: float, high: float) -> None:
        stamp_ns, left, right = reading
        period_ns, self._last_ns = min(stamp_ns - self._last_ns, SECOND), stamp_ns
        for side, value, easy in zip(self._sides, (left, right), driving.easy, strict=True):
            side.add(value, stamp_ns, period_ns * easy, high or math.inf)
        if driving.straight:
            self._on_straights.append(max(left, right))
            if len(self._on_straights) > 1:
                self.straights.append(median(self._on_straights))

        lively = any(side.changes >= LIVELY for side in self._sides)
        for side in self._sides:
            patience_ns = FROZEN_NS if side.value >= high else LOW_FROZEN_NS
            if lively and side.value > NO_EFFORT * firm and stamp_ns - side.changed_ns >= patience_ns:
                self._doubts.append((side.changed_ns - SETTLING_NS, stamp_ns + SETTLING_NS, Doubt.FROZEN))
        if firm and max(left, right) > MAX_EFFORT * firm:
            self._doubts.append((stamp_ns - WILD_NS, stamp_ns + WILD_NS, Doubt.OUT_OF_RANGE))
        elif any(side.unrelieved_ns >= PATIENCE_NS for side in self._sides):
            self._doubts.append((stamp_ns - SETTLING_NS, stamp_ns + SETTLING_NS, Doubt.NEVER_FALLS))
        elif not all(side.has_fallen for side in self._sides):
            self._doubts.append((stamp_ns - SETTLING_NS, stamp_ns + SETTLING_NS, Doubt.UNTRIED))


class _Driving:
    """What these samples ask of the motors."""

    def __init__(self, samples: list[Sample], *, a200: bool) -> None:
        rates = [sample.driven for sample in samples]
        resting = bool(samples) and all(sample.stopped for sample in samples)
        speeds = [abs(speed) for speed, _ in rates] or [0.0]
        rolling = min(speeds) > 0.1 and max(speeds) - min(speeds) <= STEADY_SPEED
        self.straight = rolling and all(abs(speed) > STRAIGHT_RADIUS * abs(yaw_rate) for speed, yaw_rate in rates)
        # An A200 measures what its drivers draw, and the inner side of a curve draws nothing. A joint's torque brakes.
        curve = a200 and rolling and all(abs(speed) > SPOT_RADIUS * abs(yaw_rate) for speed, yaw_rate in rates)
        self.easy = [
            resting or self.straight or (curve and all(sign * speed * yaw_rate > 0 for speed, yaw_rate in rates))
            for sign in (1, -1)
        ]  # for the left and the right
