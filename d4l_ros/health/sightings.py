"""Picks a pair of images about once a second, and finds the ground's motion in it."""

from __future__ import annotations

import math
from statistics import fmean
from typing import NamedTuple

import numpy as np

from d4l_ros.health.witnesses import Witnesses
from d4l_ros.labelling.yaw import SLACK
from d4l_ros.parameters import DriveParameters
from d4l_ros.sensing.camera import GroundCamera
from d4l_ros.sensing.history import PERIOD_NS
from d4l_ros.sensing.image_pairs import CameraStep, Plane, PlaneFinder
from d4l_ros.sensing.motion import Motion
from d4l_ros.sensing.pose import Pose
from d4l_ros.values import SECOND, Array, Image

EVERY_NS = 9 * SECOND // 10  # under a second, so that jitter does not make a 1 Hz camera skip an image
TRAVEL = 0.35  # camera heights between the two images; more tells the pitch better, but leaves less overlap
SPACING = 0.15, 0.8  # s between them, unless the camera is slower
LONGEST_NS = 8 * SECOND // 5  # between the two images; a 1 Hz camera may be late, but not drop one
MOVING = 0.1  # m/s; any slower, a pair shows too little travel
STEADY = 0.5  # of the turn, by which it may change from a quarter of a second earlier to as much later
# A search takes as long as five images, so a view that never gives an answer is soon searched only now and then.
SEARCHES, SEARCH_EVERY = 15, 10  # in reserve, and pairs for each further one


class Sighting(NamedTuple):
    plane: Plane
    step: CameraStep  # by the stated calibration
    seconds: float
    rates: Witnesses
    steady: bool  # the turn, so that a small offset between the clocks does not matter


class Sightings:
    def __init__(self, camera: GroundCamera, drive: DriveParameters, motion: Motion) -> None:
        self.camera = camera
        self._finder, self._drive, self._motion = PlaneFinder(camera), drive, motion
        self._start_ns = self._due_ns = 0
        self._earlier: Array | None = None
        self._searches = float(SEARCHES)

    def receive(self, image: Image) -> Sighting | None:
        """Take every image. Most are passed over at no cost."""
        stamp_ns, start_ns, earlier = self._motion.aligned(image), self._start_ns, self._earlier
        if earlier is not None and start_ns <= stamp_ns < self._due_ns:
            return None
        self._earlier = later = sighting = None
        if earlier is not None and 0 < stamp_ns - start_ns <= LONGEST_NS:
            later = self._finder.thumbnail(image.pixels)
            sighting = self._compare(earlier, later, start_ns, stamp_ns)
        now = self._motion.history.latest
        speed = max(abs(now.command_speed), abs(now.speed)) if now else 0.0
        if speed > MOVING and abs(stamp_ns - start_ns) >= EVERY_NS:
            self._earlier = self._finder.thumbnail(image.pixels) if later is None else later
            seconds = np.clip(TRAVEL * self.camera.position[2] / speed, *SPACING)
            self._start_ns, self._due_ns = stamp_ns, stamp_ns + round(seconds * SECOND)
        return sighting

    def _compare(self, earlier: Array, later: Array, start_ns: int, end_ns: int) -> Sighting | None:
        motion, slack_ns = self._motion, SLACK * PERIOD_NS
        if not (samples := motion.history.between(start_ns, end_ns)):
            return None
        start, end = motion.pose_at(start_ns), motion.pose_at(end_ns)
        step = start.inverse().then(end) if start and end else Pose()
        plane = self._finder.confirm(earlier, later, step)
        if plane is None and self._searches >= 1:
            self._searches -= 1
            plane = self._finder.search(earlier, later, step)
        self._searches = min(self._searches + (2 if plane else 1 / SEARCH_EVERY), SEARCHES)
        if plane is None:
            return None
        early, late = (self._turn(start_ns + shift_ns, end_ns + shift_ns) for shift_ns in (-slack_ns, slack_ns))
        steady = abs(early - late) < STEADY * abs(early + late) / 2
        rates = Witnesses.of(samples, self._drive, has_gyro=motion.has_gyro)
        return Sighting(plane, plane.step(), (end_ns - start_ns) / SECOND, rates, steady)

    def _turn(self, start_ns: int, end_ns: int) -> float:
        samples = self._motion.history.between(start_ns, end_ns)
        turns = [sample.command if math.isnan(sample.wheel_yaw_rate) else sample.wheel_yaw_rate for sample in samples]
        return fmean(turns) if turns else math.nan
