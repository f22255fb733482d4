"""All that belongs to one camera: the motion that its images show, their health, and where their patches lie."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

from d4l_ros.health.camera import CameraHealth
from d4l_ros.mapping.placement import Placement
from d4l_ros.parameters import Parameters
from d4l_ros.robot.placer import Placer
from d4l_ros.sensing.camera import GroundCamera
from d4l_ros.sensing.history import GroundMotion
from d4l_ros.sensing.motion import Motion
from d4l_ros.sensing.pose import Pose
from d4l_ros.sensing.rig import Rig
from d4l_ros.sensing.visual_odometry import VisualOdometer
from d4l_ros.values import SECOND, Array, Finding, Image, Reading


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

    @cached_property
    def ground_patches(self) -> Array:
        """Those that show ground, as a `Prediction` has them."""
        return self.patches[self.placement.usable]


class Camera:
    def __init__(self, parameters: Parameters, rig: Rig, motion: Motion) -> None:
        """The caller feeds those two, each before this."""
        self.health = CameraHealth(parameters, rig, motion)
        self.refusal: Finding | None = None  # while its motion belies its geometry, no image is placed
        self.epoch = 0  # the views of earlier epochs have turned out to be misplaced
        self._rig, self._motion = rig, motion
        self._measures = parameters.labels.enabled and parameters.labels.use_camera
        self._placer = Placer(rig, motion)
        self._odometer: VisualOdometer | None = None

    @property
    def sees_ground(self) -> bool:
        """Whether the geometry of the last image is known."""
        return self._placer.grid is not None and not self.refusal

    def geometry(self, image: Image) -> GroundCamera | Finding:
        """The same object for as long as it holds, or what keeps it from being known."""
        stated = self._rig.camera(image)
        return stated if isinstance(stated, Finding) else self.refusal or stated

    def measure(self, image: Image, now_ns: int) -> GroundMotion | None:
        """The motion over the ground since an earlier image, if this one shows it."""
        seen = None
        if self._measures and isinstance(camera := self._rig.camera(image), GroundCamera):
            if self._odometer is None or self._odometer.camera is not camera:
                self._odometer = VisualOdometer(camera)
            seen = self._odometer.step(image.pixels, self._motion.aligned(image), self._motion.wheel_rates)
            if pair := self._odometer.obstructed or seen:
                self.health.motion.add(pair, obstructed=self._odometer.obstructed is not None)
        self.health.receive(image, seen, now_ns)
        return seen

    def correct_delay(self) -> bool:
        """Allow for the delay that the images' motion shows, and return whether that has changed."""
        self.health.motion.review()
        delay_ns = round(self.health.motion.delay * SECOND)
        if changed := delay_ns != self._motion.clocks.image_delay_ns:
            self._motion.clocks.image_delay_ns, self._odometer = delay_ns, None
            self.health.restart()
            self.epoch += 1
        return changed

    def refuse(self, finding: Finding | None) -> None:
        self.epoch += bool(finding and not self.refusal)
        self.refusal = finding

    def receive(self, reading: Reading) -> list[View]:
        """Take any reading, and return the views that are ready."""
        if self.refusal and isinstance(reading, Image):
            return []
        return [self._view(*placed) for placed in self._placer.receive(reading) if not self.refusal]

    def finish(self) -> list[View]:
        """The view that is still waiting for its depth when a recording ends."""
        return [self._view(*placed) for placed in self._placer.finish() if not self.refusal]

    def depth_findings(self, *, ever: bool) -> list[Finding]:
        return self._placer.health.findings(ever=ever)

    def _view(self, image: Image, placement: Placement) -> View:
        motion, stamp_ns = self._motion, self._motion.aligned(image)
        if self.health.frozen:
            return View(image, placement, stamp_ns, None, None)
        return View(image, placement, stamp_ns, motion.pose_at(stamp_ns), motion.odometry_at(stamp_ns))
