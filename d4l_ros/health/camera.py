"""What is wrong with a camera: with its images, with its geometry, and with the motion that it sees."""

from __future__ import annotations

import math
from collections.abc import Iterator

from d4l_ros.health.blank import BlankImages
from d4l_ros.health.camera_motion import MOVES, CameraMotion
from d4l_ros.health.mount import MountHealth
from d4l_ros.health.sightings import MOVING, Sightings
from d4l_ros.health.streams import Incident
from d4l_ros.health.witnesses import ENOUGH, Verdict, Witnesses
from d4l_ros.parameters import Parameters
from d4l_ros.sensing.camera import GroundCamera
from d4l_ros.sensing.freeze import Freeze
from d4l_ros.sensing.history import GroundMotion
from d4l_ros.sensing.motion import Motion
from d4l_ros.sensing.rig import Rig
from d4l_ros.values import Finding, Image, Sensor, Severity

FROZEN_IMAGES = 15  # half a second of a 30 Hz camera; a busy driver repeats fewer
NOTICEABLE_DELAY = 0.35  # s; a shorter one is allowed for without a warning

Sighted = tuple[Witnesses, float, float]  # what the others felt, and the speed and yaw rate that the camera saw


class CameraHealth:
    """`now_ns` is on a clock that never jumps."""

    def __init__(self, parameters: Parameters, rig: Rig, motion: Motion) -> None:
        self._parameters, self._rig, self._motion = parameters, rig, motion
        self.motion = CameraMotion(motion)
        self._image: Image | None = None
        self._blank, self._freeze = BlankImages(), Freeze()
        self._resizes, self._freezes = Incident(), Incident()
        self._frozen_images = 0
        self.frozen = False  # the latest image shows some earlier place
        self.restart()

    def restart(self) -> None:
        """Forget the comparisons that rest on the images' stamps."""
        self._sightings: Sightings | None = None
        self.mount: MountHealth | None = None
        self._measured: list[GroundMotion] = []
        self._sighted: Sighted | None = None

    @property
    def height(self) -> float | None:
        """As stated, once the images' motion is being watched."""
        return float(self._sightings.camera.position[2]) if self._sightings else None

    @property
    def moves(self) -> Verdict | None:
        """Whether it is not fixed to the robot."""
        return Verdict(MOVES, ENOUGH) if self.mount and self.mount.wanders else self.motion.moves

    def receive(self, image: Image, seen: GroundMotion | None, now_ns: int) -> None:
        """Take an image, and what the visual odometer made of it."""
        if self._parameters.labels.use_camera and isinstance(camera := self._rig.camera(image), GroundCamera):
            self._sight(image, camera)
        if seen and seen.sure:
            self._measured.append(seen)
        if self._image is not None and image.pixels.shape != self._image.pixels.shape:
            self._resizes.note(now_ns)
        self._image = image
        self._blank.receive(image, now_ns, textured=seen is not None and abs(seen.speed) > MOVING)
        self.frozen, now = (
            self._freeze.holds(image.pixels[::8, ::8].tobytes(), image.received_ns),
            self._motion.history.latest,
        )
        self._frozen_images = self._frozen_images + 1 if self.frozen and now and not now.stopped else 0
        if self._frozen_images > FROZEN_IMAGES:
            self._freezes.note(now_ns)

    def take_stretch(self) -> tuple[list[GroundMotion], Sighted | None]:
        """The visual odometer's sure measurements since the last call and, to stand in for them, the last sighting."""
        taken, self._measured, self._sighted = (self._measured, self._sighted), [], None
        return taken

    def findings(self, since_ns: float) -> Iterator[Finding]:
        if self._image is None:
            return
        if isinstance(camera := self._rig.camera(self._image), Finding):
            yield camera
        height, width = self._image.pixels.shape[:2]
        known = None if self._parameters.camera.field_of_view else self._rig.calibration
        if known and known.fx and not math.isclose(known.width * height, known.height * width, rel_tol=0.03):
            sentence = (
                f'The calibration is for {known.width}x{known.height} and the images are {width}x{height}, '
                'which is another shape; calibrate in this mode, or set camera.field_of_view.'
            )
            yield Finding('calibration_misfits', Severity.WARNING, sentence, Sensor.CAMERA)
        if self._resizes.since(since_ns):
            sentence = f'The images changed size, to {width}x{height}; keep one camera, in one mode, on the topic.'
            yield Finding('image_resized', Severity.WARNING, sentence)
        if self._blank.found:
            sentence = 'The images are blank; uncover the lens, or correct the exposure.'
            yield Finding('blank_images', Severity.WARNING, sentence, Sensor.CAMERA)
        if self._frozen_images > FROZEN_IMAGES or (self._freezes.count and math.isinf(since_ns)):
            sentence = "The camera repeats one image while the robot moves; restart the camera's driver."
            yield Finding('camera_frozen', Severity.WARNING, sentence)
        if delay := self.motion.delay:
            sentence = (
                f"The camera's images are {abs(delay):.1f} s {'older' if delay > 0 else 'newer'} than their stamps, "
                "by the motion that they show, and that delay is now allowed for; shorten the driver's buffers, or "
                'have it stamp each image when it is taken.'
            )
            yield Finding('camera_late', Severity.WARNING if abs(delay) > NOTICEABLE_DELAY else Severity.OK, sentence)

    def _sight(self, image: Image, camera: GroundCamera) -> None:
        if self._sightings is None or self.mount is None or self._sightings.camera is not camera:
            self._sightings, self.mount = Sightings(camera, self._parameters.drive, self._motion), MountHealth(camera)
        if sighting := self._sightings.receive(image):
            self._sighted = sighting.rates, self.mount.add(sighting).speed, sighting.step.turn / sighting.seconds
