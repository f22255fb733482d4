"""Puts a node's findings on `/diagnostics` and, when they first appear, in its log."""

from __future__ import annotations

import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus, KeyValue

from d4l_ros.nodes.base import RobotNode
from d4l_ros.nodes.conversions import header
from d4l_ros.values import Finding, Severity

SILENCE = 10.0  # s, after which a robot or a link is shown as lost
_GRACE = 5.0  # s; until discovery is done, much seems missing
_MEMORY = 60.0  # s; a finding that returns sooner is not logged again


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
    def __init__(self, node: RobotNode) -> None:
        self._node = node
        # Clearpath's aggregator listens in the robot's namespace, and ROS's own tools at the root.
        topics = {node.resolve_topic_name(topic): topic for topic in ('diagnostics', '/diagnostics')}
        self._publishers = [node.publisher(DiagnosticArray, topic, 10) for topic in topics.values()]
        self._log_from = time.monotonic() + _GRACE
        self._last_seen: dict[tuple[str, str], float] = {}

    def publish(self, reports: Sequence[StatusRow]) -> None:
        statuses = [self._status(report) for report in reports]
        message = DiagnosticArray(header=header(self._node.now_ns()), status=statuses)
        for publisher in self._publishers:
            publisher.publish(message)
        if time.monotonic() > self._log_from:
            self._log_news(reports)

    def _log_news(self, reports: Sequence[StatusRow]) -> None:
        now = time.monotonic()
        self._last_seen = {key: seen for key, seen in self._last_seen.items() if now - seen < _MEMORY}
        for report in reports:
            for finding in report.findings:
                if (report.title, finding.name) not in self._last_seen:
                    self._node.get_logger().warning(finding.sentence)
                self._last_seen[report.title, finding.name] = now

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
