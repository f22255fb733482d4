"""From readings to views of the ground and contacts with it: one rig, motion, camera and labeller, and their health."""

from __future__ import annotations

import dataclasses
from collections.abc import Iterable, Iterator

from d4l_ros.health.inputs import Health
from d4l_ros.labelling.labeller import Cues, Labeller
from d4l_ros.labelling.runs import Runs
from d4l_ros.parameters import Parameters
from d4l_ros.robot.camera import Camera, View
from d4l_ros.sensing.history import GroundMotion
from d4l_ros.sensing.motion import Motion
from d4l_ros.sensing.rig import Rig
from d4l_ros.values import Contact, Image, Reading, Sensor


class Frontend:
    def __init__(self, parameters: Parameters) -> None:
        self.rig = Rig(parameters)
        self.motion = Motion(parameters, self.rig)
        self.camera = Camera(self.rig, self.motion)
        self.labeller = Labeller(parameters.labels, self.motion)
        self.health = Health(parameters, self.rig, self.motion, self.labeller)
        self.seen: GroundMotion | None = None  # what the camera measured in the latest reading
        self._parameters, self._drive = parameters.labels, parameters.drive
        self._runs = Runs()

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
        history = self.motion.history  # a jump in time ends it
        self.rig.receive(reading)
        samples = self.motion.receive(reading)
        measures = self._parameters.enabled and self._parameters.use_camera
        self.seen = self.camera.measure(reading) if measures and isinstance(reading, Image) else None
        self.health.receive(reading, samples, self.seen)
        self.motion.trusts_gyro = Sensor.GYRO not in self.health.faulty
        if self.seen and Sensor.CAMERA not in self.health.faulty:
            self.motion.see(self.seen)
        contacts = self._judge(windows) if (windows := self.labeller.due()) else []
        if self.motion.history is not history:
            contacts += self._runs.finish()
        return self.camera.receive(reading), self._vetted(contacts)

    def finish(self) -> tuple[list[View], list[Contact]]:
        """What is still held back when a recording ends."""
        return self.camera.finish(), self._vetted(self._judge(self.labeller.due(finished=True)) + self._runs.finish())

    def contacts(self, readings: Iterable[Reading]) -> Iterator[Contact]:
        """Receive a whole recording, and finish."""
        for reading in readings:
            yield from self.receive(reading)[1]
        yield from self.finish()[1]

    def _vetted(self, contacts: list[Contact]) -> list[Contact]:
        """A label stays true while the camera is doubted, but there is no telling which patches it belongs to."""
        if not contacts:
            return contacts
        doubts_all, doubts_grip = Sensor.CAMERA in self.health.distrusted(), self.health.contradictions.doubts_grip
        return [
            dataclasses.replace(one, teaches=False) if doubts_all or (doubts_grip and not one.slip) else one
            for one in contacts
        ]

    def _judge(self, windows: list[Cues]) -> list[Contact]:
        contacts = []
        for cues in windows if self._parameters.enabled else ():
            contact = self.labeller.judge(cues, self.health.distrusted(cues))
            self.health.note(cues, contact)
            contacts += self._runs.add(contact)
        return contacts
