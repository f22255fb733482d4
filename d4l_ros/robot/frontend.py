"""From readings to contacts with the ground: one rig, motion and labeller, and the health that guards them."""

from __future__ import annotations

import dataclasses

from d4l_ros.health.inputs import Health
from d4l_ros.labelling.labeller import Cues, Labeller
from d4l_ros.labelling.runs import Runs
from d4l_ros.parameters import Parameters
from d4l_ros.sensing.history import GroundMotion
from d4l_ros.sensing.motion import Motion
from d4l_ros.sensing.rig import Rig
from d4l_ros.sensing.visual_odometry import VisualOdometer
from d4l_ros.values import Contact, Finding, Image, Reading, Sensor


class Frontend:
    def __init__(self, parameters: Parameters) -> None:
        self.rig = Rig(parameters)
        self.motion = Motion(parameters, self.rig)
        self.labeller = Labeller(parameters.labels, self.motion)
        self.health = Health(parameters, self.rig, self.motion, self.labeller)
        self.seen: GroundMotion | None = None  # what the camera measured in the latest reading
        self._parameters = parameters.labels
        self._runs = Runs()
        self._odometer: VisualOdometer | None = None

    def receive(self, reading: Reading) -> list[Contact]:
        """Take any reading, and return the contacts that are due. They trail the drive by the labeller's hold."""
        history = self.motion.history  # a jump in time ends it
        self.rig.receive(reading)
        samples = self.motion.receive(reading)
        self.seen = self._measure(reading) if isinstance(reading, Image) else None
        self.health.receive(reading, samples, self.seen)
        self.motion.trusts_gyro = Sensor.GYRO not in self.health.faulty
        if self.seen and Sensor.CAMERA not in self.health.faulty:
            self.motion.see(self.seen)
        contacts = self._judge(windows) if (windows := self.labeller.due()) else []
        return self._vetted(contacts if self.motion.history is history else contacts + self._runs.finish())

    def finish(self) -> list[Contact]:
        """The contacts that are still held back when a recording ends."""
        return self._vetted(self._judge(self.labeller.due(finished=True)) + self._runs.finish())

    def _vetted(self, contacts: list[Contact]) -> list[Contact]:
        """A label stays true while the camera is doubted, but there is no telling which patches it belongs to."""
        if not contacts:
            return contacts
        doubts_all, doubts_grip = Sensor.CAMERA in self.health.distrusted(), self.health.contradictions.doubts_grip
        return [
            dataclasses.replace(one, teaches=False) if doubts_all or (doubts_grip and not one.slip) else one
            for one in contacts
        ]

    def _measure(self, image: Image) -> GroundMotion | None:
        camera = self.rig.stated_camera(image)
        if isinstance(camera, Finding) or not (self._parameters.enabled and self._parameters.use_camera):
            return None
        if self._odometer is None or self._odometer.camera is not camera:
            self._odometer = VisualOdometer(camera)
        return self._odometer.step(image.pixels, self.motion.aligned(image), self.motion.wheel_rates)

    def _judge(self, windows: list[Cues]) -> list[Contact]:
        contacts = []
        for cues in windows if self._parameters.enabled else ():
            self.health.driving.note_cues(cues)
            contact = self.labeller.judge(cues, self.health.distrusted())
            self.health.driving.note_contact(contact)
            contacts += self._runs.add(contact)
        return contacts
