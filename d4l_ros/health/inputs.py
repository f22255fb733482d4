"""Watches a robot's readings and says why it could not learn from them."""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Iterable, Iterator

from d4l_ros.health.camera import CameraHealth
from d4l_ros.health.contradictions import Contradictions
from d4l_ros.health.driving import DrivingHealth
from d4l_ros.health.effort import EffortHealth
from d4l_ros.health.gyro import TURNING, GyroHealth
from d4l_ros.health.pose import PoseHealth
from d4l_ros.health.streams import Incident, Stream
from d4l_ros.labelling.labeller import Cues, Labeller
from d4l_ros.parameters import Parameters
from d4l_ros.sensing.clocks import MAX_QUEUE, DrivingClock
from d4l_ros.sensing.history import GroundMotion, Sample
from d4l_ros.sensing.motion import MAX_SPEED, STALE, Motion, absurd_yaw_rate
from d4l_ros.sensing.rig import Rig
from d4l_ros.values import (
    SECOND,
    Command,
    Contact,
    Effort,
    Finding,
    Image,
    Imu,
    Odometry,
    Reading,
    Sensor,
    Severity,
    merge_findings,
)

RECENT_NS = 60 * SECOND  # a passing fault is reported for this long
MAX_MOTION_DELAY = 0.15  # s; about the robot's own lag, which a larger one would rival
MAX_IMAGE_DELAY = 1.0  # s; images do queue, but seldom for longer
MAX_LEAD = 0.05  # s; nothing arrives before it is stamped, so this allows only for jitter

# The names of each driver in findings and in sentences.
_SENSORS = {
    Image: ('image', 'camera'),
    Odometry: ('odometry', 'odometry'),
    Imu: ('imu', 'IMU'),
    Effort: ('effort', 'motor current'),
}
_DRIVERS = {**_SENSORS, Command: ('command', 'command')}
_SILENCE = {
    Image: (Severity.ERROR, "No usable image has arrived; start the camera's driver, or correct topics.image."),
    Command: (Severity.ERROR, 'No velocity command has arrived; drive the robot, or correct topics.command.'),
    Odometry: (Severity.WARNING, 'No odometry has arrived; start the controller, or correct topics.odometry.'),
    Imu: (Severity.OK, 'No IMU reading has arrived, so the camera must measure the turns; an IMU gives more labels.'),
}
_SENSOR_OF = {Imu: Sensor.GYRO, Odometry: Sensor.WHEELS, Command: Sensor.WHEELS}


class Health:
    """Time and memory for a reading are constant."""

    def __init__(
        self,
        parameters: Parameters,
        clock: DrivingClock,
        rig: Rig,
        motion: Motion,
        labeller: Labeller,
        camera: CameraHealth,
    ) -> None:
        """The caller feeds all those, each before this. They are only read."""
        self._parameters, self._clock, self._motion, self._labeller = parameters, clock, motion, labeller
        self._camera = camera
        self.streams: dict[type[Reading], Stream] = defaultdict(Stream)
        self.gyro = GyroHealth(parameters.imu, rig)
        self.driving = DrivingHealth(parameters.drive, motion, labeller)
        self._effort, self._pose = EffortHealth(), PoseHealth()
        self._max_yaw_rate = absurd_yaw_rate(parameters.drive)
        self._spikes: dict[type[Reading], Incident] = defaultdict(Incident)
        self._turn = 0.0  # the yaw rate that the wheels make
        self._seen: tuple[int, GroundMotion] | None = None  # the camera's last sure measurement, and when it came
        self.restart_comparisons()

    def restart_comparisons(self) -> None:
        self.contradictions = Contradictions(self._parameters.drive, self._motion, self._camera)

    def receive(self, reading: Reading, samples: list[Sample], seen: GroundMotion | None) -> None:
        """Take a reading, the samples that it completed, and the motion that the camera saw in it."""
        self.streams[type(reading)].note(reading, self._clock.elapsed_ns)
        self.driving.receive(reading, samples)
        if samples:
            # Not the odometry's as such: a filtered one follows the gyro, however that is mounted.
            self._turn = 0.0 if samples[-1].stopped else samples[-1].driven[1] / self._parameters.drive.turning_gain
        match reading:
            case Imu() if self._is_sane(reading, math.hypot(*reading.rates)):
                fresh = self._seen and self._clock.elapsed_ns - self._seen[0] < STALE
                self.gyro.receive(reading, self._turn, self._seen[1].yaw_rate if self._seen and fresh else None)
            case Odometry():
                self._is_sane(reading, reading.yaw_rate, reading.speed)
                self._pose.receive(reading, self._clock.elapsed_ns)
            case Command():
                self._is_sane(reading, reading.yaw_rate, reading.speed)
            case Effort():
                firm = self._labeller.firm_effort
                self._effort.receive(reading, self._clock.elapsed_ns, firm, turning=abs(self._turn) > TURNING)
            case Image() if seen and seen.sure:
                self._seen = self._clock.elapsed_ns, seen

    def note(self, cues: Cues, contact: Contact) -> None:
        """Take what the labeller made of a window."""
        self.driving.note(cues, contact)
        self._effort.note(cues, contact, self._clock.elapsed_ns)

    def untried(self, cues: Cues) -> set[Sensor]:
        """The sensors that may not judge this window, since a fault of theirs could not have shown yet."""
        # Gentle turns do not try a gyro, but in them it can only agree with the wheels, which a faulty one does not.
        gyro = not (self.gyro.vetted or (cues.gyro and cues.gyro.gentle))
        untried = {Sensor.GYRO: gyro, Sensor.GROUND_ODOMETRY: self.driving.odometry_echoes}
        return {sensor for sensor, so in untried.items() if so}

    def findings(self, now_ns: int | None, past: Iterable[Finding] = ()) -> list[Finding]:
        """What is wrong at a time on the clock of `received_ns`; or else in all that was received, with the `past`."""
        ever = now_ns is None
        elapsed_ns = self._clock.elapsed_ns if now_ns is None else self._clock.at(now_ns)
        since_ns = -math.inf if ever else elapsed_ns - RECENT_NS
        labels, firm = self._labeller.parameters, self._labeller.firm_effort
        found = [
            *self._silences(elapsed_ns, since_ns),
            *self._camera.findings(since_ns),
            *self._clock_faults(since_ns),
            *self._spike_faults(since_ns),
            *self._pose.findings(since_ns),
            *self.gyro.findings(),
            *(self._effort.findings(firm, since_ns, ice_possible=labels.ice_possible) if labels.enabled else ()),
            *past,
        ]
        found = _with_contradiction(found, self.contradictions.summary() if ever else self.contradictions.finding)
        return merge_findings([*found, *self._driving_faults(found, ever)])

    def _driving_faults(self, found: list[Finding], ever: bool) -> Iterator[Finding]:
        # A faulty sensor would also show as bad driving, with the wrong cure.
        turners = Sensor.WHEELS, Sensor.GYRO if self._motion.has_gyro else Sensor.CAMERA
        explained = any(finding.faulty in turners for finding in found)
        measurable = self.streams[Imu].count or self.streams[Odometry].count
        if self._parameters.labels.enabled and self.streams[Command].count and measurable and not explained:
            yield from self.driving.findings(ever=ever)

    def _is_sane(self, reading: Reading, yaw_rate: float, speed: float = 0.0) -> bool:
        sane = abs(yaw_rate) < self._max_yaw_rate and abs(speed) < MAX_SPEED
        if not sane:
            self._spikes[type(reading)].note(self._clock.elapsed_ns, abs(yaw_rate) if math.isfinite(yaw_rate) else 0.0)
        return sane

    def _silences(self, elapsed_ns: int, since_ns: float) -> Iterator[Finding]:
        for kind, (severity, sentence) in _SILENCE.items():
            unwanted = kind is Imu and self._parameters.topics.imu.lower() == 'none'
            unwanted |= kind in (Imu, Command) and not self._parameters.labels.enabled
            if not self.streams[kind].count and not unwanted:
                yield Finding(f'no_{_DRIVERS[kind][0]}', severity, sentence)
        # Commands are left out: they stop whenever the joystick is let go.
        for kind, (key, noun) in _SENSORS.items():
            stream = self.streams[kind]
            if seconds := max(stream.stalled_for(elapsed_ns), stream.stalls.since(since_ns) * stream.stalls.worst):
                sentence = (
                    f"The {noun} stalled for {seconds:.0f} s; check its driver and cable, and the computer's load."
                )
                yield Finding(f'{key}_stalled', Severity.WARNING, sentence)

    def _clock_faults(self, since_ns: float) -> Iterator[Finding]:
        offsets = []
        for kind, (key, noun) in _DRIVERS.items():
            stream = self.streams[kind]
            delay = stream.delay
            if not -MAX_LEAD < delay < (MAX_IMAGE_DELAY if kind is Image else MAX_MOTION_DELAY):
                offsets.append(f'{noun} {abs(delay):.2f} s {"behind" if delay > 0 else "ahead"}')
            if stream.unordered.since(since_ns) and stream.unordered.count > self._clock.rewinds + 2:
                sentence = (
                    f'The {noun} stamps were out of order {stream.unordered.count} times; '
                    'keep one publisher on the topic, and check its clock.'
                )
                yield Finding(f'{key}_unordered', Severity.WARNING, sentence)
        if offsets:
            sentence = (
                f'The clocks disagree: stamps are offset from the time of arrival ({", ".join(offsets)}); '
                'synchronise the computers with chrony, or set use_sim_time if a bag is playing.'
            )
            # The other streams are put right, but images may really be late, so theirs cannot be.
            doubtful = MAX_IMAGE_DELAY < self.streams[Image].delay - self.streams[Odometry].delay < MAX_QUEUE / SECOND
            yield Finding('clock_offset', Severity.WARNING, sentence, Sensor.CAMERA if doubtful else None)
        rewound_ns, seconds = self._clock.rewind
        if self._clock.rewinds and rewound_ns >= since_ns:
            sentence = (
                f'Time jumped back by {seconds:.0f} s; '
                'unless a bag is looping, set the clock before starting the nodes.'
            )
            yield Finding('time_jump', Severity.WARNING, sentence)

    def _spike_faults(self, since_ns: float) -> Iterator[Finding]:
        for kind, (key, noun) in _DRIVERS.items():
            spikes, total = self._spikes[kind], self.streams[kind].count
            if spikes.since(since_ns):
                size = f', up to {spikes.worst:.0f} rad/s' if spikes.worst >= self._max_yaw_rate else ''
                sentence = (
                    f'The {noun} has spikes or NaNs in {spikes.count} of {total} readings{size}; '
                    'they give no labels, so check its driver and units if they are frequent.'
                )
                if 2 * spikes.count > total:
                    yield Finding(f'{key}_spikes', Severity.ERROR, sentence, _SENSOR_OF[kind])
                else:
                    yield Finding(f'{key}_spikes', Severity.WARNING, sentence)


def _with_contradiction(found: list[Finding], odd: Finding | None) -> list[Finding]:
    """Of two findings with one cause, keep the one that rests on more witnesses, or is the more exact."""
    if odd is None:
        return found
    if odd.faulty is Sensor.WHEELS:  # the gyro and the currents were held only against those
        return [odd, *(finding for finding in found if finding.name not in ('gyro_reversed', 'effort_implausible'))]
    return found if odd.faulty and any(finding.faulty is odd.faulty for finding in found) else [*found, odd]
