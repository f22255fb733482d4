"""All that belongs to one camera: the motion that its images show, and where their patches lie."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

from d4l_ros.mapping.placement import Placement
from d4l_ros.robot.placer import Placer
from d4l_ros.sensing.freeze import Freeze
from d4l_ros.sensing.history import GroundMotion
from d4l_ros.sensing.motion import Motion
from d4l_ros.sensing.pose import Pose
from d4l_ros.sensing.rig import Rig
from d4l_ros.sensing.visual_odometry import VisualOdometer
from d4l_ros.values import Array, Finding, Image, Reading, Severity

FROZEN_IMAGES = 15  # half a second of a 30 Hz camera; a busy driver repeats fewer


@dataclass(frozen=True, eq=False)
class View:
    """An image of the ground, and where it was taken. The poses are None if that is not known."""

    image: Image
    placement: Placement
    stamp_ns: int  # on the odometry's clock
    pose: Pose | None  # in the private frame
    odometry: Pose | None  # in the odometry's

    @cached_property
    def patches(self) -> Array:
        """(n, PATCH, PATCH, 3) RGB, for each patch of the grid."""
        return self.placement.grid.cut(self.image.pixels)


class Camera:
    def __init__(self, rig: Rig, motion: Motion) -> None:
        """The caller feeds those two, each before this."""
        self._rig, self._motion = rig, motion
        self._placer = Placer(rig, motion)
        self._odometer: VisualOdometer | None = None
        self._freeze = Freeze()
        self._frozen_images = 0

    @property
    def sees_ground(self) -> bool:
        """Whether the geometry of the last image is known."""
        return self._placer.grid is not None

    def measure(self, image: Image) -> GroundMotion | None:
        """The motion over the ground since an earlier image, if this one shows it."""
        camera = self._rig.stated_camera(image)
        if isinstance(camera, Finding):
            return None
        if self._odometer is None or self._odometer.camera is not camera:
            self._odometer = VisualOdometer(camera)
        return self._odometer.step(image.pixels, self._motion.aligned(image), self._motion.wheel_rates)

    def receive(self, reading: Reading) -> list[View]:
        """Take any reading, and return the views that are ready."""
        return [self._view(*placed) for placed in self._placer.receive(reading)]

    def finish(self) -> list[View]:
        """The view that is still waiting for its depth when a recording ends."""
        return [self._view(*placed) for placed in self._placer.finish()]

    def findings(self, *, ever: bool = False) -> list[Finding]:
        findings = self._placer.health.findings(ever=ever)
        if self._frozen_images > FROZEN_IMAGES:
            sentence = "The camera repeats one image while the robot moves; restart the camera's driver."
            findings.append(Finding('camera_frozen', Severity.WARNING, sentence))
        return findings

    def _view(self, image: Image, placement: Placement) -> View:
        motion = self._motion
        stamp_ns, now = motion.aligned(image), motion.history.latest
        frozen = self._freeze.holds(image.pixels[::8, ::8].tobytes(), stamp_ns)
        self._frozen_images = self._frozen_images + 1 if frozen and now and not now.stopped else 0
        if frozen:  # the picture shows some earlier place
            return View(image, placement, stamp_ns, None, None)
        return View(image, placement, stamp_ns, motion.pose_at(stamp_ns), motion.odometry_at(stamp_ns))
