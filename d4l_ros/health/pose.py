"""Whether the odometry's pose moves as its own speed says."""

from __future__ import annotations

import math
from collections import deque

from d4l_ros.health.streams import Incident
from d4l_ros.health.witnesses import ENOUGH, Tally
from d4l_ros.sensing.motion import MAX_SPEED, STALE
from d4l_ros.sensing.pose import Pose
from d4l_ros.values import SECOND, Finding, Odometry, Severity

LEAP = 0.3  # m in one message beyond three times the speed; a label's reach, and more than a filter's corrections
OFTEN = 3  # leaps within RUN_NS; one or two are a reset or a glitch, from which the maps recover
RUN_NS = 60 * SECOND  # as long as a passing fault is reported
RUINOUS_NS = 10 * SECOND  # for as many; a robot then never gets to the ground that it has seen
STRETCH = 1.0  # m over which pose and speed are compared
MARGIN = 1.4  # factor; a real rover's stale wheel speeds stay within it


class PoseHealth:
    """`now_ns` is on a clock that never jumps."""

    def __init__(self) -> None:
        self._last: Odometry | None = None
        self._leaps_ns: deque[int] = deque(maxlen=OFTEN)
        self._leaps, self._runs, self._ruinous = Incident(), Incident(), Incident()
        self._by_pose = self._by_speed = 0.0  # m ahead, counted in the direction of the speed
        self._ratios = Tally()

    def receive(self, odometry: Odometry, now_ns: int) -> None:
        last, self._last = self._last, odometry
        if last is None or not 0 < odometry.stamp_ns - last.stamp_ns < 2 * STALE:
            return
        moved = math.hypot(odometry.x - last.x, odometry.y - last.y)
        if not (math.isfinite(moved + last.yaw) and abs(odometry.speed) < MAX_SPEED):
            return
        seconds = (odometry.stamp_ns - last.stamp_ns) / SECOND
        if moved > LEAP + 3 * seconds * max(1, abs(odometry.speed)):
            self._note_leap(now_ns, moved)
            return
        ahead = Pose(last.x, last.y, last.yaw).inverse().then(Pose(odometry.x, odometry.y)).x
        self._by_pose += math.copysign(1, odometry.speed) * ahead
        self._by_speed += abs(odometry.speed) * seconds
        if self._by_speed > STRETCH:
            self._ratios.add(self._by_pose / self._by_speed)
            self._by_pose = self._by_speed = 0.0

    def findings(self, since_ns: float) -> list[Finding]:
        if self._runs.since(since_ns):
            sentence = (
                f"The odometry's pose has jumped {self._leaps.count} times, by up to {self._leaps.worst:.1f} m, which "
                'parts labels from their images and places; keep one publisher on the topic, and set topics.odometry '
                'to one that is continuous, not a localisation.'
            )
            return [Finding('odometry_jumps', Severity(1 + self._ruinous.since(since_ns)), sentence)]
        if len(self._ratios.values) >= ENOUGH and self._ratios.outside(1 / MARGIN, MARGIN):
            sentence = (
                f"The odometry's pose advances by {self._ratios.median:.0%} of what its own speed says, so the maps "
                'are distorted; check its driver, whose twist must be in child_frame_id.'
            )
            return [Finding('odometry_inconsistent', Severity.WARNING, sentence)]
        return []

    def _note_leap(self, now_ns: int, metres: float) -> None:
        self._leaps.note(now_ns, metres)
        self._leaps_ns.append(now_ns)
        for incident, span_ns in ((self._runs, RUN_NS), (self._ruinous, RUINOUS_NS)):
            if len(self._leaps_ns) == OFTEN and now_ns - self._leaps_ns[0] < span_ns:
                incident.note(now_ns)
