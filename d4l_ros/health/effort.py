"""Whether the motors' effort can show ice."""

from __future__ import annotations

from d4l_ros.labelling.effort import NO_EFFORT
from d4l_ros.values import SECOND, Effort, Finding, Sensor, Severity

PATIENCE_NS = 2 * SECOND  # of driving on no current; less than a label is held back for
FROZEN_NS = 5 * SECOND  # on ice, a real A200's coarse readings repeat for a second or two
LIVELY = 5  # changes in a row; only readings that have shown noise can freeze, as simulated ones may have none


class EffortHealth:
    def __init__(self) -> None:
        self._last = 0.0, 0.0
        self._changed_ns = self._changes = 0
        self._alive_ns: int | None = None  # when the readings were last believable
        self._dead = False

    def receive(self, effort: Effort, now_ns: int, firm: float, *, turning: bool) -> None:
        """`now_ns` never jumps, and `firm` is the labeller's firm effort. Only a turn is sure to take any effort."""
        if (effort.left, effort.right) != self._last:
            self._last, self._changed_ns, self._changes = (effort.left, effort.right), now_ns, self._changes + 1
        elif self._changes < LIVELY:
            self._changes = 0
        frozen = self._changes >= LIVELY and now_ns - self._changed_ns > FROZEN_NS
        idle = not max(effort.left, effort.right) > NO_EFFORT * firm  # also true of NaN
        if self._alive_ns is None or not (turning and idle):
            self._alive_ns = now_ns
        if turning:
            self._dead = frozen or now_ns - self._alive_ns >= PATIENCE_NS or (idle and self._dead)

    def findings(self, firm: float) -> list[Finding]:
        if self._alive_ns is None:
            sentence = (
                'There are no motor currents, so level ice cannot be felt and may be learned as firm; '
                'publish them, or set topics.effort.'
            )
            return [Finding('no_effort', Severity.OK, sentence)]
        if self._dead:
            sentence = (
                'The motor currents stay the same, or near zero, while the robot turns, so no ground counts as firm; '
                'check their driver, or set topics.effort to none.'
            )
            return [Finding('effort_dead', Severity.WARNING, sentence, Sensor.MOTORS)]
        if not firm:
            sentence = (
                "There are no figures for this robot's motors, so level ice cannot be felt yet; "
                'run `d4l check` on a drive over firm ground, and set labels.firm_effort as it prints.'
            )
            return [Finding('effort_uncalibrated', Severity.OK, sentence)]
        return []
