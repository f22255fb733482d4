"""What is wrong, said so that a person can cure it."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass
from enum import Enum, IntEnum


class Severity(IntEnum):
    """The levels of `diagnostic_msgs/DiagnosticStatus`."""

    OK = 0
    WARNING = 1
    ERROR = 2


class Sensor(Enum):
    """What a cue may rest on."""

    GYRO = 'gyro'
    WHEELS = 'wheels'  # and the command: every cue needs them
    CAMERA = 'camera'
    GROUND_ODOMETRY = 'ground_odometry'
    MOTORS = 'motors'


@dataclass(frozen=True, slots=True)
class Finding:
    """Something that keeps a robot from learning well or, with the severity OK, a limit to know of."""

    name: str  # short and stable, such as 'gyro_reversed'
    severity: Severity
    sentence: str  # the cause and the cure
    faulty: Sensor | None = None  # while the finding stands, no label may rest on this


def merge_findings(findings: Iterable[Finding]) -> list[Finding]:
    """The first of each name, since whoever speaks first knows the cause best; then the worst first."""
    by_name: dict[str, Finding] = {}
    for finding in findings:
        by_name.setdefault(finding.name, finding)
    return sorted(by_name.values(), key=lambda finding: -finding.severity)
