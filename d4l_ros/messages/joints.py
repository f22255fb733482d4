"""Completes a camera's static transforms from `tf`, as for a pan-tilt head, for as long as its joints hold still."""

from __future__ import annotations

import dataclasses
import math

from d4l_ros.parameters import Parameters
from d4l_ros.sensing.frames import plain, refusal
from d4l_ros.sensing.rig import Rig
from d4l_ros.values import SECOND, Calibration, Image, Odometry, Reading, Transform

MAX_SHIFT = 0.01  # m
MAX_TURN = math.radians(0.5)  # misplaces ground 3 m ahead by 10 cm, if it is a tilt
SETTLING_NS = 3 * SECOND  # of holding still; a head that scans pauses for less


def tf_topics(namespace: str) -> list[str]:
    return sorted({'/tf', f'{namespace}/tf'})


class Joints:
    """`tf` is busy, so it is worth reading only while it is `needed`."""

    def __init__(self) -> None:
        self._rig = Rig(Parameters())
        self._camera, self._has_base = '', False
        self._held: dict[str, Transform] = {}  # by child: where it has been since that arrived

    @property
    def needed(self) -> bool:
        return bool(self._held or (self._camera and self._rig.pose(self._camera) is None))

    def note(self, reading: Reading) -> None:
        """Take any reading but those of `tf`."""
        if isinstance(reading, Image | Calibration):
            self._camera = reading.frame or self._camera
        elif isinstance(reading, Transform) or (isinstance(reading, Odometry) and not self._has_base):
            self._has_base |= isinstance(reading, Odometry)
            self._rig.receive(reading)

    def follow(self, transform: Transform) -> list[Transform]:
        """Take one from `tf`, and return it if it is news of the camera's mount."""
        child, rig = plain(transform.child), self._rig
        held = self._held.get(child)
        if held is None and (child != rig.frames.root(self._camera) or rig.pose(self._camera) is not None):
            return []
        if refusal(transform):
            return []
        if held and _moved(held, transform):
            transform = dataclasses.replace(transform, moving=True)
        elif held and not (held.moving and abs(transform.received_ns - held.received_ns) >= SETTLING_NS):
            return []
        self._held[child] = transform
        rig.receive(dataclasses.replace(transform, moving=False))
        return [transform]


def _moved(before: Transform, after: Transform) -> bool:
    overlap = sum(a * b for a, b in zip(before.rotation, after.rotation, strict=True))
    cosine = abs(overlap) / (math.hypot(*before.rotation) * math.hypot(*after.rotation))
    return math.dist(before.translation, after.translation) > MAX_SHIFT or cosine < math.cos(MAX_TURN / 2)
