"""Puts a node's findings on the diagnostics topics and, when they first appear, in its log."""

from __future__ import annotations

import math
import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus, KeyValue

from d4l_ros.nodes.base import RobotNode
from d4l_ros.nodes.conversions import header
from d4l_ros.values import SECOND, Finding, Severity

REPORT_PERIOD = 1.0  # s, as of ROS's diagnostic updater; an aggregator calls a row stale after 5 s
SILENCE = 10.0  # s; ten statuses or five idle hellos, after which a robot or a link is shown as lost
_GRACE = 5.0  # s; until discovery is done, much seems missing
_PLAYER_PATIENCE = 30.0  # s for the first message; a large team's learners start first, and then the player waits
_MEMORY = 60.0  # s; a finding that returns sooner is not logged again, or one that flickers would fill the log
# Seconds for which a finding is no news, as every fresh start has it. Ten robots take 10 s to reach each other.
_USUAL_AT_FIRST = {'one_class': 60.0, 'no_blocks': 30.0}


@dataclass(frozen=True)
class StatusRow:
    """One row of a diagnostics viewer. It shows its worst finding, or else `summary`."""

    title: str
    summary: str
    findings: Sequence[Finding] = ()
    values: Mapping[str, object] = field(default_factory=dict)


def worst_fault(findings: Sequence[Finding]) -> Finding | None:
    """A mere limit, such as having no motor currents, is logged once and then only listed."""
    faults = (finding for finding in findings if finding.severity > Severity.OK)
    return max(faults, key=lambda finding: finding.severity, default=None)


class Diagnostics:
    def __init__(self, node: RobotNode, *, takes_inputs: bool = False) -> None:
        """On simulated time, a node that `takes_inputs` logs no finding until they `flow`."""
        self._node = node
        # Clearpath's aggregator listens in the robot's namespace, and ROS's own tools at the root.
        topics = {node.resolve_topic_name(topic): topic for topic in ('diagnostics', '/diagnostics')}
        self._publishers = [node.publisher(DiagnosticArray, topic, 10) for topic in topics.values()]
        self._played = takes_inputs and node.get_parameter('use_sim_time').value
        self._started_at = time.monotonic()
        self._flowing_since_ns: int | None = None
        self._settled_at = math.inf
        self._last_seen: dict[tuple[str, str], float] = {}

    @property
    def settled(self) -> bool:
        """Whether the start is over, so that what is missing now is a fault."""
        return math.isfinite(self._settled_at)

    def flow(self) -> None:
        """Note that an input has arrived."""
        if self._played and self._flowing_since_ns is None:
            self._started_at, self._flowing_since_ns = time.monotonic(), self._node.now_ns()

    def publish(self, reports: Sequence[StatusRow]) -> None:
        statuses = [self._status(report) for report in reports]
        message = DiagnosticArray(header=header(self._node.now_ns()), status=statuses)
        for publisher in self._publishers:
            publisher.publish(message)
        if not self.settled and self._grace_is_over():
            self._settled_at = time.monotonic()
        if self.settled:
            self._log_news(reports)

    def _grace_is_over(self) -> bool:
        waited = time.monotonic() - self._started_at
        if not self._played or waited > _PLAYER_PATIENCE:
            return waited > _GRACE
        if self._flowing_since_ns is None:
            return False
        now_ns = self._node.now_ns()  # a slow player takes longer to show every topic
        return waited > _GRACE and (not now_ns or now_ns - self._flowing_since_ns > _GRACE * SECOND)

    def _log_news(self, reports: Sequence[StatusRow]) -> None:
        now = time.monotonic()
        self._last_seen = {key: seen for key, seen in self._last_seen.items() if now - seen < _MEMORY}
        for report in reports:
            for finding in report.findings:
                if now - self._settled_at < _USUAL_AT_FIRST.get(finding.name, 0):
                    continue
                if (report.title, finding.name) not in self._last_seen:
                    self._log(finding)
                self._last_seen[report.title, finding.name] = now

    def _log(self, finding: Finding) -> None:
        # rclpy allows one severity for each line of code that logs.
        if finding.severity > Severity.OK:
            self._node.get_logger().warning(finding.sentence)
        else:
            self._node.get_logger().info(finding.sentence)

    def _status(self, report: StatusRow) -> DiagnosticStatus:
        worst = worst_fault(report.findings)
        values = [*report.values.items(), *((finding.name, finding.sentence) for finding in report.findings)]
        return DiagnosticStatus(
            level=bytes([worst.severity if worst else Severity.OK]),
            name=f'{self._node.robot}/{self._node.get_name()}: {report.title}',
            message=worst.sentence if worst else report.summary,
            hardware_id=self._node.robot,
            values=[KeyValue(key=key, value=str(value)) for key, value in values],
        )
