"""Watches a robot's readings and says why it could not learn from them. Labels rest only on sensors that it trusts."""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Iterator

from d4l_ros.health.blank import BlankImages
from d4l_ros.health.contradictions import Contradictions
from d4l_ros.health.driving import MOVING, DrivingHealth
from d4l_ros.health.effort import EffortHealth
from d4l_ros.health.gyro import TURNING, GyroHealth
from d4l_ros.health.pose import PoseHealth
from d4l_ros.health.streams import Incident, Stream
from d4l_ros.labelling.labeller import HOLD_NS, Cues, Labeller
from d4l_ros.parameters import Parameters
from d4l_ros.sensing.clocks import MAX_QUEUE
from d4l_ros.sensing.history import GroundMotion, Sample
from d4l_ros.sensing.motion import JUMP, MAX_SPEED, STALE, Motion, absurd_yaw_rate
from d4l_ros.sensing.rig import Rig
from d4l_ros.values import (
    SECOND,
    Calibration,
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

REVIEW_NS = 2 * SECOND // 5  # a gyro's fault takes 2.5 s to show, and must be known within a label's hold of 3 s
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

    def __init__(self, parameters: Parameters, rig: Rig, motion: Motion, labeller: Labeller) -> None:
        """The caller feeds those three, each before this."""
        self._parameters, self._rig, self._motion, self._labeller = parameters, rig, motion, labeller
        self.faulty: set[Sensor] = set()  # by the present findings
        self.streams: dict[type[Reading], Stream] = defaultdict(Stream)
        self.gyro = GyroHealth(parameters.imu, rig)
        self.driving = DrivingHealth(parameters.drive, motion, labeller)
        self.contradictions = Contradictions(parameters.drive, motion)
        self._effort, self._pose, self._blank = EffortHealth(), PoseHealth(), BlankImages()
        self._faults: dict[str, Finding] = {}  # all that have silenced a cue
        self._faulty_ns: dict[Sensor, int] = {}  # when each sensor was last faulty
        self._reviewed_ns = 0
        self._max_yaw_rate = absurd_yaw_rate(parameters.drive)
        self._spikes: dict[type[Reading], Incident] = defaultdict(Incident)
        self._rewinds, self._resizes = Incident(), Incident()
        self._received_ns: int | None = None
        self._elapsed_ns = 0  # up to `_received_ns`, without jumps and pauses
        self._turn = 0.0  # the yaw rate that the wheels make
        self._seen: tuple[int, GroundMotion] | None = None  # the camera's last sure measurement, and when it came
        self._image: Image | None = None
        self._calibration: Calibration | None = None

    def receive(self, reading: Reading, samples: list[Sample], seen: GroundMotion | None) -> None:
        """Take a reading, the samples that it completed, and the motion that the camera saw in it."""
        self._keep_time(reading.received_ns)
        self.streams[type(reading)].note(reading, self._elapsed_ns)
        self.driving.receive(reading, samples)
        if samples:
            # Not the odometry's as such: a filtered one follows the gyro, however that is mounted.
            last = samples[-1]
            turn = last.expected if math.isnan(last.wheel_yaw_rate) else last.wheel_yaw_rate
            self._turn = 0.0 if last.stopped else turn / self._parameters.drive.turning_gain
        match reading:
            case Imu() if self._is_sane(reading, math.hypot(*reading.rates)):
                fresh = self._seen and self._elapsed_ns - self._seen[0] < STALE
                self.gyro.receive(reading, self._turn, self._seen[1].yaw_rate if self._seen and fresh else None)
            case Odometry():
                self._is_sane(reading, reading.yaw_rate, reading.speed)
                self._pose.receive(reading, self._elapsed_ns)
            case Command():
                self._is_sane(reading, reading.yaw_rate, reading.speed)
            case Effort():
                firm = self._labeller.firm_effort
                self._effort.receive(reading, self._elapsed_ns, firm, turning=abs(self._turn) > TURNING)
            case Calibration():
                self._calibration = reading
            case Image():
                self._look_at(reading, seen)
        if self._elapsed_ns - self._reviewed_ns >= REVIEW_NS:
            self._review()

    def note(self, cues: Cues, contact: Contact) -> None:
        """Take what the labeller made of a window."""
        self.driving.note(cues, contact)
        self._effort.note(cues, contact, self._elapsed_ns)

    def distrusted(self, cues: Cues | None = None) -> set[Sensor]:
        """The sensors that may not judge the moment whose hold ends now: those faulty since, and those untried."""
        since_ns = self._elapsed_ns - HOLD_NS - SECOND
        # Gentle turns do not try a gyro, but in them it can only agree with the wheels, which a faulty one does not.
        gentle = cues and cues.gyro and cues.gyro.gentle
        untried = {Sensor.GYRO: not (self.gyro.vetted or gentle), Sensor.GROUND_ODOMETRY: self.driving.odometry_echoes}
        return {sensor for sensor in Sensor if untried.get(sensor) or self._faulty_ns.get(sensor, -math.inf) > since_ns}

    def findings(self, now_ns: int | None = None) -> list[Finding]:
        """What is wrong at a time on the clock of `received_ns`, the worst first; or else in all that was received."""
        ever = now_ns is None
        waited_ns = 0 if now_ns is None or self._received_ns is None else max(0, now_ns - self._received_ns)
        elapsed_ns = self._elapsed_ns + waited_ns
        since_ns = -math.inf if ever else elapsed_ns - RECENT_NS
        labels, firm = self._labeller.parameters, self._labeller.firm_effort
        found = [
            *self._silences(elapsed_ns, since_ns),
            *self._camera_faults(since_ns),
            *self._clock_faults(since_ns),
            *self._spike_faults(since_ns),
            *self._pose.findings(since_ns),
            *self.gyro.findings(),
            *(self._effort.findings(firm, since_ns, ice_possible=labels.ice_possible) if labels.enabled else ()),
            *(self._faults.values() if ever else ()),
        ]
        found = _with_contradiction(found, self.contradictions.summary() if ever else self.contradictions.finding)
        return merge_findings([*found, *self._driving_faults(found, ever)])

    def _review(self) -> None:
        self._reviewed_ns = self._elapsed_ns
        self.contradictions.review(self._elapsed_ns)
        odd = self.contradictions.finding
        self._rig.veto = odd if odd and odd.faulty is Sensor.CAMERA else None
        faults = [(finding, finding.faulty) for finding in self.findings(self._received_ns) if finding.faulty]
        self.faulty = {sensor for _, sensor in faults}
        # A contradiction is not kept, as a later one may know the cause better.
        self._faults |= {finding.name: finding for finding, _ in faults if finding is not odd}
        self._faulty_ns |= dict.fromkeys(self.faulty | self.contradictions.suspects, self._elapsed_ns)

    def _driving_faults(self, found: list[Finding], ever: bool) -> Iterator[Finding]:
        # A faulty sensor would also show as bad driving, with the wrong cure.
        turners = Sensor.WHEELS, Sensor.GYRO if self._motion.has_gyro else Sensor.CAMERA
        explained = any(finding.faulty in turners for finding in found)
        measurable = self.streams[Imu].count or self.streams[Odometry].count
        if self._parameters.labels.enabled and self.streams[Command].count and measurable and not explained:
            yield from self.driving.findings(ever=ever)

    def _keep_time(self, received_ns: int) -> None:
        step_ns = 0 if self._received_ns is None else received_ns - self._received_ns
        if -SECOND < step_ns < 0:
            return  # callbacks run slightly out of order
        if step_ns < 0:
            self._rewinds.note(self._elapsed_ns, -step_ns / SECOND)
        elif step_ns < JUMP:  # when all drivers pause at once, it is the recording that does
            self._elapsed_ns += step_ns
        self._received_ns = received_ns

    def _is_sane(self, reading: Reading, yaw_rate: float, speed: float = 0.0) -> bool:
        sane = abs(yaw_rate) < self._max_yaw_rate and abs(speed) < MAX_SPEED
        if not sane:
            self._spikes[type(reading)].note(self._elapsed_ns, abs(yaw_rate) if math.isfinite(yaw_rate) else 0.0)
        return sane

    def _look_at(self, image: Image, seen: GroundMotion | None) -> None:
        if seen and seen.sure:
            self._seen = self._elapsed_ns, seen
        if self._parameters.labels.use_camera and not isinstance(camera := self._rig.stated_camera(image), Finding):
            self.contradictions.see(image, camera, seen)
        if self._image is not None and image.pixels.shape != self._image.pixels.shape:
            self._resizes.note(self._elapsed_ns)
        self._image = image
        self._blank.receive(image, self._elapsed_ns, textured=seen is not None and abs(seen.speed) > MOVING)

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

    def _camera_faults(self, since_ns: float) -> Iterator[Finding]:
        if self._image is None:
            return
        if isinstance(camera := self._rig.stated_camera(self._image), Finding):
            yield camera
        height, width = self._image.pixels.shape[:2]
        known = None if self._parameters.camera.field_of_view else self._calibration
        if known and known.fx and not math.isclose(known.width * height, known.height * width, rel_tol=0.03):
            sentence = (
                f'The calibration is for {known.width}x{known.height} and the images are {width}x{height}, '
                'which is another shape; calibrate in this mode, or set camera.field_of_view.'
            )
            yield Finding('calibration_misfits', Severity.WARNING, sentence, Sensor.CAMERA)
        if self._resizes.since(since_ns):
            sentence = f'The images changed size, to {width}x{height}; keep one camera, in one mode, on the topic.'
            yield Finding('image_resized', Severity.WARNING, sentence)
        if self._blank.found:
            sentence = 'The images are blank; uncover the lens, or correct the exposure.'
            yield Finding('blank_images', Severity.WARNING, sentence, Sensor.CAMERA)

    def _clock_faults(self, since_ns: float) -> Iterator[Finding]:
        offsets = []
        for kind, (key, noun) in _DRIVERS.items():
            stream = self.streams[kind]
            delay = stream.delay
            if not -MAX_LEAD < delay < (MAX_IMAGE_DELAY if kind is Image else MAX_MOTION_DELAY):
                offsets.append(f'{noun} {abs(delay):.2f} s {"behind" if delay > 0 else "ahead"}')
            if stream.unordered.since(since_ns) and stream.unordered.count > self._rewinds.count + 2:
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
        if self._rewinds.since(since_ns):
            sentence = (
                f'Time jumped back by {self._rewinds.worst:.0f} s; '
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
    if odd.faulty is Sensor.WHEELS:  # the gyro was held only against those
        return [odd, *(finding for finding in found if finding.name != 'gyro_reversed')]
    return found if odd.faulty and any(finding.faulty is odd.faulty for finding in found) else [*found, odd]
