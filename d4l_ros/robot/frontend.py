"""From readings to views of the ground and contacts with it. It decides which sensors are sound."""

from __future__ import annotations

import dataclasses
import math
from collections.abc import Iterable, Iterator

from d4l_ros.health.inputs import Health
from d4l_ros.labelling.labeller import HOLD_NS, Cues, Labeller
from d4l_ros.labelling.runs import Runs
from d4l_ros.parameters import Parameters
from d4l_ros.robot.camera import Camera, View
from d4l_ros.sensing.clocks import DrivingClock
from d4l_ros.sensing.history import GroundMotion, Sample
from d4l_ros.sensing.motion import Motion
from d4l_ros.sensing.rig import Rig
from d4l_ros.values import SECOND, Contact, Finding, Image, Reading, Sensor, merge_findings

REVIEW_NS = 2 * SECOND // 5  # a gyro's fault takes 2.5 s to show, and must be known within a label's hold of 3 s


class Frontend:
    """The learner, the tracker and every command see a robot through this."""

    def __init__(self, parameters: Parameters) -> None:
        self.clock = DrivingClock()
        self.rig = Rig(parameters)
        self.motion = Motion(parameters, self.rig)
        self.camera = Camera(parameters, self.rig, self.motion)
        self.labeller = Labeller(parameters.labels, self.motion)
        self.health = Health(parameters, self.clock, self.rig, self.motion, self.labeller, self.camera.health)
        self.faults: dict[Sensor, Finding] = {}  # the worst present finding of each sensor that is not sound
        # What came of the latest reading:
        self.samples: list[Sample] = []
        self.seen: GroundMotion | None = None  # by the camera
        self._parameters, self._drive = parameters.labels, parameters.drive
        self._runs = Runs()
        self._past_faults: dict[str, Finding] = {}
        self._doubted_ns: dict[Sensor, int] = {}  # when each sensor was last faulty or suspected
        self._reviewed_ns = 0

    @property
    def settings(self) -> str:
        """`name=value` for each parameter that decides a label, with spaces between."""
        groups = {
            'labels': vars(self.labeller.parameters) | {'firm_effort': self.labeller.firm_effort},
            'drive': vars(self._drive),
        }
        return ' '.join(f'{group}.{key}={value}' for group, each in groups.items() for key, value in each.items())

    def receive(self, reading: Reading) -> tuple[list[View], list[Contact]]:
        """Take any reading, and return what is due. Contacts trail the drive by the labeller's hold."""
        contacts = self.feel(reading)
        return self.camera.receive(reading), contacts

    def feel(self, reading: Reading) -> list[Contact]:
        """The same, for a caller that needs no views."""
        now_ns, history = self.clock.follow(reading.received_ns), self.motion.history  # a jump in time ends that
        self.rig.receive(reading)
        self.samples = self.motion.receive(reading)
        self.seen = self.camera.measure(reading, now_ns) if isinstance(reading, Image) else None
        self.health.receive(reading, self.samples, self.seen)
        if self.seen and Sensor.CAMERA not in self.faults:
            self.motion.see(self.seen)
        if now_ns - self._reviewed_ns >= REVIEW_NS:
            self._review(now_ns)
        contacts = self._judge(windows) if (windows := self.labeller.due()) else []
        if self.motion.history is not history:
            contacts += self._runs.finish()
        return self._vetted(contacts)

    def finish(self) -> tuple[list[View], list[Contact]]:
        """What is still held back when a recording ends."""
        return self.camera.finish(), self._vetted(self._judge(self.labeller.due(finished=True)) + self._runs.finish())

    def contacts(self, readings: Iterable[Reading]) -> Iterator[Contact]:
        """Receive a whole recording, and finish."""
        for reading in readings:
            yield from self.feel(reading)
        yield from self.finish()[1]

    def findings(self, now_ns: int | None = None) -> list[Finding]:
        """What is wrong at a time on the clock of `received_ns`, the worst first; or else in all that was received."""
        ever = now_ns is None
        found = self.health.findings(now_ns, self._past_faults.values() if ever else ())
        return merge_findings([*found, *self.camera.depth_findings(ever=ever)])

    def doubts_patches(self, contact: Contact) -> bool:
        """A label stays true while the camera is doubted, but there is no telling which patches it belongs to."""
        return Sensor.CAMERA in self._doubted() or (self.health.contradictions.doubts_grip and not contact.slip)

    def _review(self, now_ns: int) -> None:
        self._reviewed_ns = now_ns
        if self.camera.correct_delay():
            self.health.restart_comparisons()
            self._doubted_ns[Sensor.CAMERA] = now_ns
        contradictions = self.health.contradictions
        contradictions.review(now_ns)
        odd, found = contradictions.finding, self.health.findings(self.clock.log_ns)
        self.faults = {finding.faulty: finding for finding in reversed(found) if finding.faulty}
        # A contradiction is not kept, as a later one may know the cause better.
        self._past_faults |= {finding.name: finding for finding in found if finding.faulty and finding is not odd}
        self._doubted_ns |= dict.fromkeys({*self.faults, *contradictions.suspects}, now_ns)
        self.camera.refuse(odd if odd and odd.faulty is Sensor.CAMERA else None)
        self.motion.trusts_gyro = Sensor.GYRO not in self.faults

    def _doubted(self) -> set[Sensor]:
        """The sensors that may not judge the moment whose hold ends now, as they have been in doubt since."""
        since_ns = self.clock.elapsed_ns - HOLD_NS - SECOND
        return {sensor for sensor in Sensor if self._doubted_ns.get(sensor, -math.inf) > since_ns}

    def _vetted(self, contacts: list[Contact]) -> list[Contact]:
        return [dataclasses.replace(one, teaches=False) if self.doubts_patches(one) else one for one in contacts]

    def _judge(self, windows: list[Cues]) -> list[Contact]:
        contacts = []
        for cues in windows if self._parameters.enabled else ():
            contact = self.labeller.judge(cues, self._doubted() | self.health.untried(cues))
            self.health.note(cues, contact)
            contacts += self._runs.add(contact)
        return contacts
