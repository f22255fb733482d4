"""What is wrong, said so that a person can cure it."""

from __future__ import annotations

from dataclasses import dataclass
from enum import IntEnum


class Severity(IntEnum):
    """The levels of `diagnostic_msgs/DiagnosticStatus`."""

    OK = 0
    WARNING = 1
    ERROR = 2


@dataclass(frozen=True, slots=True)
class Finding:
    """Something that keeps a robot from learning well."""

    name: str  # short and stable, such as 'gyro_reversed'
    severity: Severity
    sentence: str  # the cause and the cure
