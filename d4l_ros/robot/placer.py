"""Gives each image its patches' places: by depth if that is sound and comes in time, or else by the robot's tilt."""

from __future__ import annotations

from d4l_ros.health.depth import DepthHealth
from d4l_ros.mapping.patches import PatchGrid
from d4l_ros.mapping.placement import Placement, place
from d4l_ros.sensing.attitude import Attitude
from d4l_ros.sensing.depth import DepthStream
from d4l_ros.sensing.motion import Motion
from d4l_ros.sensing.rig import Rig
from d4l_ros.values import SECOND, Finding, Image, Imu, Reading

MAX_WAIT_NS = SECOND // 10  # of an image for its depth

Placed = tuple[Image, Placement]


class Placer:
    def __init__(self, rig: Rig, motion: Motion) -> None:
        """The caller feeds those two, each before this."""
        self.grid: PatchGrid | None = None  # of the last image, unless the camera's geometry is unknown
        self.health = DepthHealth()
        self._rig, self._motion = rig, motion
        self._attitude = Attitude(rig, motion)
        self._depth = DepthStream(rig, motion, self._attitude)
        self._waiting: Image | None = None

    def receive(self, reading: Reading) -> list[Placed]:
        """Take any reading, and return the images that are ready, in order."""
        placed = []
        if isinstance(reading, Imu):
            self._attitude.receive(reading)
        elif isinstance(reading, Image):
            placed, self._waiting = self.finish(), reading
        else:
            self._depth.receive(reading)
        image = self._waiting
        if image and not (abs(reading.received_ns - image.received_ns) < MAX_WAIT_NS and self._depth.is_behind(image)):
            placed += self.finish()
        return placed

    def finish(self) -> list[Placed]:
        """Place the image that waits, if any, by what there is."""
        image, self._waiting = self._waiting, None
        if image is None:
            return []
        camera = self._rig.camera(image)
        if isinstance(camera, Finding):
            self.grid = None
            return []
        if self.grid is None or self.grid.camera is not camera:
            self.grid = PatchGrid(camera)
        points, tilt = self._depth.points(image, camera), self._attitude.at(self._motion.aligned(image))
        self.health.note(points if isinstance(points, Finding) else None, image.received_ns)
        return [(image, place(self.grid, tilt, None if isinstance(points, Finding) else points))]
