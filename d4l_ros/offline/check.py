"""Tells whether one robot's inputs are fit to learn from, and what its parameters should be."""

from __future__ import annotations

from collections import deque
from collections.abc import Iterable
from dataclasses import dataclass

from d4l_ros.health.estimate import Estimate, estimate_drive
from d4l_ros.health.inputs import Health
from d4l_ros.messages.topics import Choice, Role, Source
from d4l_ros.parameters import Parameters, override
from d4l_ros.values import (
    Calibration,
    Command,
    Effort,
    EmergencyStop,
    Finding,
    Image,
    Imu,
    Odometry,
    Reading,
    Severity,
    Transform,
    Velocity,
)

MAX_MOTION_READINGS = 100_000  # the latest are kept for the estimates: ten minutes of a Husky's

_READING_OF = {
    Role.IMAGE: Image,
    Role.CAMERA_INFO: Calibration,
    Role.COMMAND: Command,
    Role.ODOMETRY: Odometry,
    Role.WHEEL_ODOMETRY: Velocity,
    Role.VISUAL_ODOMETRY: Velocity,
    Role.IMU: Imu,
    Role.EFFORT: Effort,
    Role.EMERGENCY_STOP: EmergencyStop,
    Role.TF_STATIC: Transform,
}


@dataclass(frozen=True)
class TopicReport:
    source: Source
    rate: float | None  # Hz; None with fewer than two readings, and for tf_static
    delay: float | None  # s from stamp to arrival; None where there is no stamp to speak of


@dataclass(frozen=True)
class CheckResult:
    topics: list[TopicReport]
    findings: list[Finding]  # the worst first
    estimate: Estimate
    parameters: Parameters  # those given, with the estimates and the cures that are certain

    @property
    def errors(self) -> list[Finding]:
        return [finding for finding in self.findings if finding.severity is Severity.ERROR]


class Check:
    def __init__(self, parameters: Parameters) -> None:
        self._parameters = parameters
        self._health = Health(parameters)
        self._transforms: dict[str, Transform] = {}
        self._motion: deque[Reading] = deque(maxlen=MAX_MOTION_READINGS)
        self._now_ns = 0

    def receive(self, reading: Reading) -> None:
        self._health.receive(reading)
        self._now_ns = reading.received_ns
        if isinstance(reading, Transform):
            self._transforms[reading.child] = reading
        elif isinstance(reading, Command | Odometry | Imu | EmergencyStop):
            self._motion.append(reading)

    def report(self, choice: Choice, warnings: Iterable[str] = ()) -> CheckResult:
        """Sum up all that was received from these topics; `warnings` are those of a recording."""
        # Where both know that something is missing, the choice knows why.
        found = {f.name: f for f in (*self._health.findings(self._now_ns, ever=True), *choice.findings)}
        findings = [*found.values(), *(Finding('recording', Severity.WARNING, warning) for warning in warnings)]
        parameters = self._parameters
        if axis := self._health.gyro.better_axis():
            parameters = override(parameters, {'imu.up_axis': axis})
        if found.keys() & {'gyro_dead', 'odometry_echoes_command', 'no_command'}:
            estimate = Estimate({}, 'No estimates: they need commands and a working gyro.')
        else:
            estimate = estimate_drive([*self._transforms.values(), *self._motion], parameters)
        return CheckResult(
            [self._topic(source) for source in choice.sources],
            sorted(findings, key=lambda finding: -finding.severity),
            estimate,
            override(parameters, estimate.values),
        )

    def _topic(self, source: Source) -> TopicReport:
        if source.role is Role.TF_STATIC:
            return TopicReport(source, None, None)
        stream = self._health.streams[_READING_OF[source.role]]
        stamped = stream.count and not source.type.endswith(('/Twist', '/Bool', '/Power'))
        return TopicReport(source, stream.rate, stream.delay if stamped else None)
