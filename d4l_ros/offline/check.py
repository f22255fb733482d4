"""Tells whether one robot's inputs are fit to learn from, and what its parameters should be."""

from __future__ import annotations

from collections import deque
from collections.abc import Iterable
from dataclasses import dataclass

from d4l_ros.health.estimate import Estimate, estimate_drive
from d4l_ros.messages.positions import NAV_SAT_FIX
from d4l_ros.messages.topics import Choice, Role, Source
from d4l_ros.parameters import Parameters, override
from d4l_ros.robot.robot import Robot
from d4l_ros.sensing.frames import refusal
from d4l_ros.sensing.history import GroundMotion
from d4l_ros.values import (
    Calibration,
    Command,
    DepthCalibration,
    DepthImage,
    Effort,
    EmergencyStop,
    Finding,
    Image,
    Imu,
    Odometry,
    Reading,
    Sensor,
    Severity,
    Transform,
    Velocity,
    merge_findings,
)
from d4l_ros.values.positions import Fix, Localisation

MAX_MOTION_READINGS = 100_000  # the latest are kept for the estimates: ten minutes of a Husky's

_READING_OF = {
    Role.IMAGE: Image,
    Role.CAMERA_INFO: Calibration,
    Role.DEPTH: DepthImage,
    Role.DEPTH_INFO: DepthCalibration,
    Role.COMMAND: Command,
    Role.ODOMETRY: Odometry,
    Role.WHEEL_ODOMETRY: Velocity,
    Role.VISUAL_ODOMETRY: Velocity,
    Role.POSITION: Localisation,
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
    driving: str  # how much of it would teach, and the largest loss
    pitch: str  # a sentence with the camera's estimated pitch, or none
    parameters: Parameters  # those given, with the estimates and the cures that are certain

    @property
    def errors(self) -> list[Finding]:
        return [finding for finding in self.findings if finding.severity is Severity.ERROR]


class Check:
    def __init__(self, parameters: Parameters) -> None:
        self._parameters = parameters
        self.robot = Robot('check', parameters)  # never advanced, so it never learns
        self._frontend = self.robot.frontend
        self._health = self._frontend.health
        self._transforms: dict[str, Transform] = {}  # by child
        self._camera_epoch = 0
        self._motion: deque[Reading | GroundMotion] = deque(maxlen=MAX_MOTION_READINGS)

    def receive(self, reading: Reading) -> None:
        self.robot.receive(reading)
        if isinstance(reading, Transform) and not refusal(reading):
            self._transforms[reading.child] = reading
        elif isinstance(reading, Command | Odometry | Velocity | Imu | Effort | EmergencyStop):
            self._motion.append(reading)
        elif self._frontend.seen and Sensor.CAMERA not in self._frontend.faults:
            if self._camera_epoch != self._frontend.camera.epoch:  # its earlier measurements were out of step
                self._camera_epoch = self._frontend.camera.epoch
                kept = (given for given in self._motion if not isinstance(given, GroundMotion))
                self._motion = deque(kept, MAX_MOTION_READINGS)
            self._motion.append(self._frontend.seen)

    def report(self, choice: Choice, warnings: Iterable[str] = ()) -> CheckResult:
        """Sum up all that was received from these topics; `warnings` are those of a recording."""
        self.robot.finish()
        findings = merge_findings([*choice.findings, *self.robot.input_findings()])
        findings += [Finding('recording', Severity.WARNING, warning) for warning in warnings]
        parameters = self._parameters
        if not _faulty(findings, Sensor.WHEELS) and (axis := self._health.gyro.better_axis()):
            parameters = override(parameters, {'imu.up_axis': axis})
        if {finding.name for finding in findings} & {'odometry_echoes_command', 'no_command'}:
            estimate = Estimate({}, 'No estimates: they need commands, and a gyro or a camera that measures the turns.')
        else:
            estimate = self._estimate(findings, parameters)
        named = {finding.name for finding in findings}
        return CheckResult(
            [self._topic(source) for source in choice.sources],
            sorted(
                [*findings, *(one for one in estimate.findings if one.name not in named)],
                key=lambda finding: -finding.severity,
            ),
            estimate,
            self.robot.account.sentence(),
            self._health.contradictions.pitch(),
            override(parameters, estimate.values),
        )

    def _estimate(self, findings: list[Finding], parameters: Parameters) -> Estimate:
        """Rest on no faulty sensor. A gyro that is merely turned has been put right in `parameters`."""
        gyro = [name for name in _faulty(findings, Sensor.GYRO) if name not in ('gyro_reversed', 'gyro_sideways')]
        camera = _faulty(findings, Sensor.CAMERA)
        spoilt = (Imu,) * bool(gyro) + (GroundMotion,) * bool(camera)
        inputs = [given for given in self._motion if not isinstance(given, spoilt)]
        unmeasured = not any(isinstance(given, Imu | GroundMotion) for given in inputs)
        if faults := _faulty(findings, Sensor.WHEELS) or (unmeasured and gyro + camera):
            return Estimate({}, f'No estimates: cure {faults[0]} first.')
        return estimate_drive([*self._transforms.values(), *inputs], parameters)

    def _topic(self, source: Source) -> TopicReport:
        if source.role is Role.TF_STATIC:
            return TopicReport(source, None, None)
        stream = self._health.streams[Fix if source.type == NAV_SAT_FIX else _READING_OF[source.role]]
        stamped = stream.count and not source.type.endswith(('/Twist', '/Bool', '/Power'))
        return TopicReport(source, stream.rate, stream.delay if stamped else None)


def _faulty(findings: list[Finding], sensor: Sensor) -> list[str]:
    return [finding.name for finding in findings if finding.faulty is sensor]
