"""Joins what a robot feels to where it was, and to the earlier views of that spot."""

from __future__ import annotations

import dataclasses

import numpy as np

from d4l_ros.labelling.hindsight import NOTHING, Hindsight, Seen
from d4l_ros.labelling.instant import Instant
from d4l_ros.parameters import Parameters
from d4l_ros.robot.camera import Camera, View
from d4l_ros.sensing.motion import Motion
from d4l_ros.sensing.pose import Pose
from d4l_ros.values import SECOND, Contact, Finding, Label, Prediction, Severity

BLIND_LABELS = 150  # this many in a row without a patch is no accident


class LookBack:
    def __init__(self, parameters: Parameters, motion: Motion, camera: Camera, rng: np.random.Generator) -> None:
        """The caller feeds `motion` and `camera`, and then calls `follow`."""
        self._parameters, self._motion, self._camera, self._rng = parameters, motion, camera, rng
        self._blind_labels = 0
        self.forget()

    @property
    def jumped(self) -> bool:
        """Whether the poses have started anew since the last `follow`, so that no earlier moment has a place."""
        return self._motion.epoch != self._epoch

    @property
    def misplaced(self) -> bool:
        """Whether the views until now have since turned out to lie elsewhere."""
        return self._camera.epoch != self._camera_epoch

    def follow(self) -> None:
        if self.jumped:
            self.forget()
        elif self.misplaced or self._motion.lost:
            self._forget_views()

    def forget(self) -> None:
        now, self._epoch = self._motion.history.latest, self._motion.epoch
        self._since_ns = now.stamp_ns if now else 0
        self._forget_views()

    def keep(self, view: View, prediction: Prediction) -> None:
        if view.pose:
            self._views.keep(prediction, view.ground_patches, view.pose, view.stamp_ns)

    def has_place(self, contact: Contact) -> bool:
        return contact.stamp_ns >= self._since_ns

    def felt_ns(self, contact: Contact) -> int:
        """When the wheels were on its ground. The robot answers to the ground as late as it answers to a command."""
        return contact.stamp_ns - round(self._parameters.drive.lag * SECOND)

    def label(self, contact: Contact) -> Label | None:
        """None if no cue has decided."""
        if not contact.cue:
            return None
        felt_ns, rates = self.felt_ns(contact), (contact.expected_yaw_rate, contact.measured_yaw_rate)
        x, y, _ = self._motion.odometry_at(felt_ns) or self._motion.pose_at(felt_ns) or Pose()
        return Label(contact.stamp_ns, x, y, contact.slip, *rates, contact.cue, contact.traction, contact.proves_firm)

    def narrowed(self, contact: Contact) -> Contact:
        """One side's grip is enough to pass for firm, so grip across two grounds proves and teaches neither.

        A slip there still teaches both. Without those, more real slippery ground passes for firm.
        """
        pose = self._motion.pose_at(self.felt_ns(contact)) if contact.proves_firm else None
        if pose and isinstance(self._views, Hindsight) and self._views.straddles(pose):
            return dataclasses.replace(contact, proves_firm=False, teaches=False)
        return contact

    def under(self, contact: Contact) -> Seen:
        """The patches that showed its ground, if it has anything to teach. Each is given out once."""
        if not (contact.cue or contact.rolling) or not contact.teaches:
            return NOTHING
        if not (pose := self._motion.pose_at(self.felt_ns(contact))):
            return NOTHING
        seen = self._views.take(pose, contact.stamp_ns)
        if contact.cue:
            self._blind_labels = 0 if len(seen.patches) else self._blind_labels + 1
        return seen

    def findings(self) -> list[Finding]:
        sentence = (
            'The robot turns only on ground that its camera has not shown; drive forwards in curves, and check '
            "the camera's transform and the odometry's speed."
        )
        blind = self._blind_labels > BLIND_LABELS and self._camera.sees_ground
        return [Finding('ground_not_seen', Severity.WARNING, sentence)] if blind else []

    def _forget_views(self) -> None:
        self._camera_epoch = self._camera.epoch
        self._views: Hindsight | Instant = Instant(self._rng)
        if self._parameters.labels.rule == 'hindsight':
            self._views = Hindsight(self._parameters.camera.max_range, self._rng)
