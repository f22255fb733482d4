"""Whether the motors' effort can show ice."""

from __future__ import annotations

from collections import Counter, deque

from d4l_ros.health.streams import Incident
from d4l_ros.labelling.labeller import Cues
from d4l_ros.labelling.plausibility import LIVELY, LOW_FROZEN_NS, NO_EFFORT, Doubt
from d4l_ros.values import SECOND, Contact, Effort, Finding, Sensor, Severity

PATIENCE_NS = 2 * SECOND  # of driving on no current; less than a label is held back for
TURNS, DOUBTED = 40, 15  # windows: the latest in which the effort was measured, and how many doubts make a finding


class EffortHealth:
    def __init__(self) -> None:
        self._last = 0.0, 0.0
        self._changed_ns = self._changes = 0
        self._alive_ns: int | None = None  # when the readings were last believable
        self._dead = False
        self._doubts: deque[Doubt | None] = deque(maxlen=TURNS)
        self._doubt, self._implausible = Doubt.FROZEN, Incident()

    def receive(self, effort: Effort, now_ns: int, firm: float, *, turning: bool) -> None:
        """`now_ns` never jumps, and `firm` is the labeller's firm effort. Only a turn is sure to take any effort."""
        if (effort.left, effort.right) != self._last:
            self._last, self._changed_ns, self._changes = (effort.left, effort.right), now_ns, self._changes + 1
        elif self._changes < LIVELY:
            self._changes = 0
        frozen = self._changes >= LIVELY and now_ns - self._changed_ns > LOW_FROZEN_NS
        idle = not max(effort.left, effort.right) > NO_EFFORT * firm  # also true of NaN
        if self._alive_ns is None or not (turning and idle):
            self._alive_ns = now_ns
        if turning:
            self._dead = frozen or now_ns - self._alive_ns >= PATIENCE_NS or (idle and self._dead)

    def note(self, cues: Cues, contact: Contact, now_ns: int) -> None:
        # Mud does take much even on a straight, and a wide curve little more than one.
        excused = contact.slip or not (cues.effort and cues.effort.tight)
        if cues.effort and cues.effort.doubt is not Doubt.UNTRIED and not (excused and cues.effort.doubt):
            self._doubts.append(cues.effort.doubt)
            if cues.effort.doubt and len(doubts := [doubt for doubt in self._doubts if doubt]) >= DOUBTED:
                self._doubt = Counter(doubts).most_common(1)[0][0]
                self._implausible.note(now_ns)

    def findings(self, firm: float, since_ns: float, *, ice_possible: bool) -> list[Finding]:
        if self._dead:
            sentence = (
                'The motor currents stay the same, or near zero, while the robot turns, so no ground counts as firm; '
                'check their driver, or set topics.effort to none.'
            )
            return [Finding('effort_dead', Severity.WARNING, sentence, Sensor.MOTORS)]
        if self._implausible.since(since_ns):
            soft = 'unless the ground is soft, ' * (self._doubt in (Doubt.NEVER_FALLS, Doubt.BARELY_RISES))
            sentence = (
                f'The motor currents {self._doubt.value}, so they prove no firm ground; {soft}check their driver, '
                'sign and units, and run `d4l check` on firm ground after a change of load.'
            )
            return [Finding('effort_implausible', Severity.WARNING, sentence)]
        if firm or not ice_possible:
            return []
        consequence = 'so level ice cannot be felt, and only ground that shakes the gyro becomes known as firm'
        otherwise = 'or set labels.ice_possible to false if the site has no ice'
        if self._alive_ns is None:
            sentence = f'There are no motor currents, {consequence}; publish them, set topics.effort, {otherwise}.'
            return [Finding('no_effort', Severity.OK, sentence)]
        sentence = (
            f"There are no figures for this robot's motors, {consequence}; "
            f'set labels.firm_effort as `d4l check` prints for a drive over firm ground, {otherwise}.'
        )
        return [Finding('effort_uncalibrated', Severity.OK, sentence)]
