"""What the `d4l` node does: predict, label, look back, learn and agree."""

from __future__ import annotations

import dataclasses
import math
import zlib
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping

import numpy as np

from d4l_ros.labelling.hindsight import NOTHING, Hindsight, Instant, Seen
from d4l_ros.labelling.labeller import HOLD_NS
from d4l_ros.learning.model import GRIP, SLIP, Model
from d4l_ros.mapping.footprint import sighting
from d4l_ros.mapping.placement import Placement
from d4l_ros.parameters import Parameters
from d4l_ros.robot.frontend import Frontend
from d4l_ros.robot.mapper import Mapper
from d4l_ros.robot.placer import Placer
from d4l_ros.robot.self_check import SelfCheck
from d4l_ros.robot.teamwork import Teamwork
from d4l_ros.robot.trainer import Trainer
from d4l_ros.sensing.freeze import Freeze
from d4l_ros.sensing.pose import Pose
from d4l_ros.values import (
    KNOWN,
    SECOND,
    Array,
    Block,
    Contact,
    Finding,
    Image,
    Label,
    LabelledPatches,
    LearnerStatus,
    Maps,
    Prediction,
    Reading,
    Roster,
    Severity,
)
from d4l_ros.values.arrays import checked, nested, under

FROZEN_IMAGES = 15  # half a second of a 30 Hz camera; a busy driver repeats fewer
BLIND_LABELS = 150  # this many in a row without a patch is no accident


class Learner:
    def __init__(
        self,
        name: str,
        parameters: Parameters,
        team: Roster | None = None,
        *,
        seed: int = 0,
        trainer: Trainer | None = None,
    ) -> None:
        """Learners that are given one `trainer` pool their patches in it."""
        self.name = name
        self.paused = False  # the model stands still and the radio is silent; predictions go on
        self._parameters = parameters
        self._rng = np.random.default_rng([seed, zlib.crc32(name.encode())])
        self.trainer = trainer or Trainer(name, parameters, team or Roster.complete([name]), self._rng)
        self._teamwork = Teamwork(name, parameters, self.trainer)
        self._undone_ns = -1  # of the last undo or pause; labels that were still held back then never teach
        self.frontend = Frontend(parameters)
        self._motion = self.frontend.motion
        self.placer = Placer(self.frontend.rig, self._motion)
        self.mapper = Mapper(name, parameters, self.frontend, self.trainer)
        self._freeze = Freeze()
        self._images = self._frozen_images = self._blind_labels = 0
        self._labels: Counter[int] = Counter()
        self._check = SelfCheck()
        self._forget_places()

    @property
    def model(self) -> Model:
        model = self.trainer.model
        return dataclasses.replace(model, guessing=True) if self._check.detector.guessing else model

    def receive(self, value: Reading | Block) -> list[Prediction | Contact | LabelledPatches]:
        if isinstance(value, Block):
            if not self.paused:
                self.trainer.receive(value)
            return []
        contacts = self.frontend.receive(value)
        self.mapper.receive(value)
        if self._motion.epoch != self._epoch:
            self._forget_places()
            contacts = []
        elif self._motion.lost:
            self._forget_views()
        if self.paused and (now := self._motion.history.latest):
            self._undone_ns = now.stamp_ns
        predictions = [self._see(*placed) for placed in self.placer.receive(value)]
        return [*predictions, *self._learn_from(contacts)]

    def finish(self) -> list[Prediction | Contact | LabelledPatches]:
        """Take the image and the labels that are still held back when a recording ends."""
        predictions = [self._see(*placed) for placed in self.placer.finish()]
        return [*predictions, *self._learn_from(self.frontend.finish())]

    def play(self, readings: Iterable[Reading]) -> Iterator[Prediction | Contact | LabelledPatches]:
        """Receive a whole recording, and finish."""
        for reading in readings:
            yield from self.receive(reading)
        yield from self.finish()

    def advance(self, now_ns: int) -> list[Block]:
        """Learn for the time that has passed on any steady clock, and return the blocks to send."""
        return [] if self.paused else self.trainer.advance(now_ns)

    def maps(self) -> Maps | None:
        """None until the odometry has placed an image or a label."""
        return self.mapper.maps()

    @property
    def distrusts(self) -> list[str]:
        """The teammates whose teaching is left out."""
        return sorted(self._teamwork.distrusted - {self.name})

    def status(self) -> LearnerStatus:
        model, sizes = self.model, self.trainer.memory.sizes.tolist()
        return LearnerStatus(
            images=self._images,
            slip_labels=self._labels[SLIP],
            grip_labels=self._labels[GRIP],
            slip_patches=sizes[SLIP],
            grip_patches=sizes[GRIP],
            steps=model.steps,
            accuracy=self._check.detector.score.accuracy,
            loss=self._check.detector.score.loss,
            knows_both_classes=model.knows_both_classes,
            paused=self.paused,
            bytes_sent=self.trainer.agent.bytes_sent,
            neighbours=self._teamwork.agreement(),
        )

    def findings(self) -> list[Finding]:
        """Why this robot is not learning, as far as the health of its inputs does not show it."""
        findings = [*self._check.findings(), *self.placer.health.findings()]
        if self.paused:
            findings.append(_warning('paused', 'Learning is paused; call d4l/pause with false to resume.'))
        if self._frozen_images > FROZEN_IMAGES:
            sentence = "The camera repeats one image while the robot moves; restart the camera's driver."
            findings.append(_warning('camera_frozen', sentence))
        if self._blind_labels > BLIND_LABELS and self.placer.grid:
            sentence = (
                'The robot turns only on ground that its camera has not shown; drive forwards in curves, and check '
                "the camera's transform and the odometry's speed."
            )
            findings.append(_warning('ground_not_seen', sentence))
        if not self.model.knows_both_classes:
            sentence = (
                'Only ground like that which was driven is known, as the team has not yet felt both slip and grip; '
                'drive curves on both.'
            )
            findings.append(_warning('one_class', sentence))
        return findings + self._teamwork.findings() + self.mapper.findings()

    def undo(self, seconds: float = math.inf) -> int:
        """Take back the latest teaching, for the whole team. Returns how many patches were forgotten."""
        now = self._motion.history.latest
        self._undone_ns = now.stamp_ns if now else -1
        self._check = SelfCheck()
        self.mapper.undo(seconds)
        return self.trainer.undo(seconds)

    def tune(self, parameters: Parameters) -> None:
        """Take parameters that differ from the present ones only where their definitions are `live`."""
        self._parameters = parameters
        self.frontend.labeller.parameters, self.mapper.parameters = parameters.labels, parameters.map

    def start_from(self, model: Model) -> None:
        self.trainer.start_from(model)
        self._check = SelfCheck(guessing=model.guessing)

    def reset(self) -> None:
        self.trainer.reset()
        self.mapper.reset()
        self._labels.clear()
        self._check = SelfCheck()
        self._forget_places()

    def snapshot(self) -> dict[str, Array]:
        labels, guessing = [self._labels[GRIP], self._labels[SLIP]], self._check.detector.guessing
        own = {'labels': np.array(labels), 'model.guessing': np.array(guessing)}
        return self.trainer.snapshot() | own | nested('map', self.mapper.snapshot())

    def restore(self, snapshot: Mapping[str, Array]) -> None:
        labels = checked(snapshot, 'labels', (2,), np.int64, limits=(0, 2**62))
        restore_map = self.mapper.restorer(under('map', snapshot))
        self.trainer.restore(snapshot)
        restore_map()
        self._check = SelfCheck(guessing=bool(snapshot['model.guessing']))
        self._labels = Counter(dict(enumerate(labels.tolist())))

    def _forget_places(self) -> None:
        self._epoch = self._motion.epoch
        now = self._motion.history.latest
        self._placed_ns = now.stamp_ns if now else 0  # earlier moments that are yet to be judged have no place
        self._forget_views()

    def _forget_views(self) -> None:
        self._views: Hindsight | Instant = Instant(self._rng)
        if self._parameters.labels.rule == 'hindsight':
            self._views = Hindsight(self._parameters.camera.max_range, self._rng)

    def _see(self, image: Image, placement: Placement) -> Prediction:
        patches, model = placement.grid.cut(image.pixels), self.model
        prediction = placement.predict(model, image, patches)
        patches = patches[placement.usable]
        self._check.see(patches, model)
        self._images += 1
        stamp_ns = self._motion.aligned(image)
        frozen = self._freeze.holds(image.pixels[::8, ::8].tobytes(), stamp_ns)
        now = self._motion.history.latest
        self._frozen_images = self._frozen_images + 1 if frozen and now and not now.stopped else 0
        if frozen:
            return prediction  # the picture shows some earlier place
        if pose := self._motion.pose_at(stamp_ns):
            self._views.keep(prediction, patches, pose, stamp_ns)
        if pose := self._motion.odometry_at(stamp_ns):
            self.mapper.see(sighting(prediction, placement, pose, self._parameters.map.resolution), stamp_ns)
        return prediction

    def _learn_from(self, contacts: list[Contact]) -> Iterator[Contact | LabelledPatches]:
        for contact in contacts:
            yield contact
            self._teamwork.note(contact, self.frontend)
            # The robot answers to the ground as late as it answers to a command.
            felt_ns = contact.stamp_ns - round(self._parameters.drive.lag * SECOND)
            if contact.stamp_ns < self._placed_ns:
                continue
            if contact.cue:
                self._labels[int(contact.slip)] += 1
                self.mapper.feel(felt_ns, slip=contact.slip, shared=self._may_teach(contact))
                patches, probability, seen_ns = self._teach(contact, felt_ns)
                x, y, _ = self._motion.odometry_at(felt_ns) or self._motion.pose_at(felt_ns) or Pose()
                rates = contact.expected_yaw_rate, contact.measured_yaw_rate
                label = Label(contact.stamp_ns, x, y, contact.slip, *rates, contact.cue)
                yield LabelledPatches(label, patches, probability, seen_ns)
            elif contact.rolling:
                self._teach(contact, felt_ns)

    def _teach(self, contact: Contact, felt_ns: int) -> Seen:
        """Look back for the patches that showed the ground under the robot then, and hand them to the trainer."""
        pose = self._motion.pose_at(felt_ns)
        if not pose or not contact.teaches:
            return NOTHING
        patches, probability, _ = seen = self._views.take(pose, contact.stamp_ns)
        if not contact.rolling:
            self._blind_labels = 0 if len(patches) else self._blind_labels + 1
        model = self.model
        legible = model.post_processor.exposure_validity(patches) >= KNOWN
        patches, probability = patches[legible], probability[legible]
        if len(patches) and not contact.rolling:
            self._check.detector.add(patches, probability, model, slip=contact.slip)
            if self._check.detector.guessing:
                self.mapper.doubt()
        if len(patches) and self._may_teach(contact):
            self.trainer.add(patches, int(contact.slip), tentative=contact.rolling)
        return seen

    def _may_teach(self, contact: Contact) -> bool:
        return not self.paused and not 0 <= self._undone_ns - contact.stamp_ns <= 2 * HOLD_NS


def _warning(name: str, sentence: str) -> Finding:
    return Finding(name, Severity.WARNING, sentence)
