"""Holds the camera's mount and calibration, and the gyro's scale, against the motion that the images show."""

from __future__ import annotations

import math
import warnings
from collections import deque
from collections.abc import Iterable
from statistics import median
from typing import NamedTuple

import numpy as np
from scipy.spatial.transform import Rotation

from d4l_ros.health.gyro import TURNING
from d4l_ros.health.sightings import Sighting
from d4l_ros.health.witnesses import ENOUGH, SAME, WINDOW, Verdict, agrees, persists
from d4l_ros.sensing.camera import OPTICAL_AXES, GroundCamera
from d4l_ros.sensing.image_pairs import CameraStep
from d4l_ros.values import Array, Finding, Sensor, Severity

MEMORY = 30  # sightings behind an estimate
WANDERING = 12  # sightings in which a camera that pans or nods shows both ends of its swing
# Degrees about the base frame's x, y and z by which a mount may seem off. Ground slopes sideways, and a skid-steer
# robot slides in turns. At the limit of pitch, ground 2 m ahead is misplaced by half a metre or more.
LIMITS = np.array([15.0, 8.0, 20.0])
SWINGS = np.array([15.0, 6.0, 20.0])  # the same, for a camera that swings both ways; bumps reach 4° of pitch
NOTICEABLE_PITCH = 4.0  # degrees; twice the error of an estimate over bumps
TELLING_ANGLE = 2.0  # degrees by which one focal length must fit the mount better than another
TELLING_TURN = 1.12  # factor; half the true focal length swells a turn by only a fifth


class Sighted(NamedTuple):
    """What one pair of images says."""

    rotation: Array  # (3, 3) from optical axes to the base frame's
    speed: float  # m/s of the base frame, if the camera's height is as stated


class MountHealth:
    def __init__(self, camera: GroundCamera) -> None:
        self._camera = camera
        self._sightings: deque[Sighting] = deque(maxlen=WINDOW)
        self._turns: deque[Sighting] = deque(maxlen=WINDOW)
        self._rotations: deque[Array] = deque(maxlen=MEMORY)
        self.verdict: Verdict | None = None
        self.wanders = False  # the camera has lately looked well to one side of its mount, and well to the other

    def add(self, sighting: Sighting) -> Sighted:
        sighted = self._read(sighting, sighting.step)
        self._sightings.append(sighting)
        self._rotations.append(sighted.rotation)
        if sighting.steady and abs(_seen_turn(sighting)) > TURNING / 2 and abs(_driven_turn(sighting)) > TURNING:
            self._turns.append(sighting)
        verdicts = [one for one in (self._mirror(), self._scale(), self._orientation(), self._pitch()) if one]
        self.verdict = max(verdicts, key=lambda verdict: (bool(verdict.finding.faulty), verdict.sure), default=None)
        errors = self._errors(list(self._rotations)[-WANDERING:])
        errors = errors[np.linalg.norm(errors, axis=1) < 60]  # half a turn has no side
        # Twice in a row, since a robot slides sideways for a moment on ice.
        ends = [(beyond[1:] & beyond[:-1]).any(axis=0) for beyond in (errors > SWINGS, errors < -SWINGS)]
        self.wanders = bool((ends[0] & ends[1]).any())
        return sighted

    def estimate(self) -> str:
        """A sentence on the camera's pitch, if enough pairs have shown the ground."""
        if len(self._rotations) < ENOUGH:
            return ''
        found, stated = (_angles(rotation)[1] for rotation in (_middle(self._rotations), self._camera.rotation))
        return (
            f'By {len(self._rotations)} pairs of images, the camera is pitched {found:.1f}° down; '
            f'its mount says {stated:.1f}°.'
        )

    def _read(self, sighting: Sighting, step: CameraStep) -> Sighted:
        x, y, height = self._camera.position
        length = float(np.linalg.norm(step.travel))
        ahead = step.travel / length
        # The direction of travel is truer than the plane, which may be that of a slope ahead.
        up = step.up - (step.up @ ahead) * ahead
        up /= np.linalg.norm(up)
        # A camera that is not over the axis of the turn also swings sideways.
        swing = 2 * math.sin(step.turn / 2)
        sideways = swing * x
        forward = math.sqrt(max((length * height) ** 2 - sideways**2, 0.0))
        commanded, driven = sighting.rates.command_speed, sighting.rates.wheel_speed
        # Where those two do not agree on forwards or back, the mount decides.
        agreed = 0.0 if commanded * driven < 0 else commanded or np.nan_to_num(driven)
        forward = math.copysign(forward, agreed or (self._camera.rotation @ ahead)[0])
        bearing = step.turn / 2 + math.atan2(sideways, forward)
        rotation = Rotation.from_rotvec((0, 0, bearing)).as_matrix() @ np.array([ahead, np.cross(up, ahead), up])
        return Sighted(rotation, (forward + swing * y) / sighting.seconds)

    def _errors(self, rotations: Iterable[Array]) -> Array:
        """Degrees (n, 3) about the base frame's axes by which they differ from the stated mount."""
        return np.degrees(Rotation.from_matrix(np.array(list(rotations)) @ self._camera.rotation.T).as_rotvec())

    def _mirror(self) -> Verdict | None:
        against = [
            _seen_turn(one) * _driven_turn(one) < 0 and not _seen_turn(one) * one.rates.command_turn > 0
            for one in self._turns
        ]
        if not persists(against):
            return None
        if persists([_seen_turn(one) * one.rates.gyro_turn > 0 for one in self._turns]):
            sentence = (
                'The robot turns against its commands and odometry, by the gyro and the camera alike; '
                "swap the left and right wheels in the controller's configuration."
            )
            return self._by_turns(Finding('wheels_swapped', Severity.ERROR, sentence, Sensor.WHEELS))
        how = 'top to bottom' if abs(self._errors([self._rotations[-1]])[0, 0]) > 90 else 'left to right'
        sentence = (
            f'The images are mirrored {how}: they show a right turn when the robot turns left; '
            "switch off the flip in the camera's driver."
        )
        return self._by_turns(Finding('image_mirrored', Severity.ERROR, sentence, Sensor.CAMERA))

    def _scale(self) -> Verdict | None:
        """A turn that the camera sees larger than it is felt means too short a focal length, or too weak a gyro."""
        felt = [one.rates.gyro_turn for one in self._turns]
        has_gyro = all(map(math.isfinite, felt))
        felt = felt if has_gyro else [_driven_turn(one) for one in self._turns]
        ratios = [rate / _seen_turn(one) for rate, one in zip(felt, self._turns, strict=True)]
        if not _off(ratios, TELLING_TURN):
            return None
        zoom = self._zoom(felt)
        # The mount is the third witness, since the focal length also says how far the horizon is above the axis.
        gained = self._misfit(1.0) - (zoomed := self._misfit(zoom))
        wheels_agree = agrees(median(rate / _driven_turn(one) for rate, one in zip(felt, self._turns, strict=True)))
        by_mount = gained > TELLING_ANGLE and zoomed < LIMITS[1]
        if not agrees(zoom) and (by_mount or (has_gyro and wheels_agree and gained > -TELLING_ANGLE and _off(ratios))):
            focal_length = zoom * self._camera.focal_length
            sentence = (
                f'The calibration does not fit the images: their motion shows a focal length of {focal_length:.0f} '
                f'pixels, not {self._camera.focal_length:.0f}; calibrate in this mode, or set camera.field_of_view to '
                f'{2 * math.degrees(math.atan(self._camera.width / 2 / focal_length)):.0f}.'
            )
            return self._by_turns(Finding('calibration_contradicted', Severity.ERROR, sentence, Sensor.CAMERA))
        if not (has_gyro and _off(ratios)):  # against the wheels, it is slip
            return None
        return self._by_turns(_gyro_against_camera(ratios))

    def _zoom(self, felt: list[float]) -> float:
        """The factor on the focal length with which the camera would see these yaw rates."""
        zoom = 1.0
        for _ in range(5):  # each round leaves under half of the error
            seen = (one.plane.step(zoom).turn / one.seconds for one in self._turns)
            ratio = median(rate / turn for rate, turn in zip(felt, seen, strict=True))
            zoom = float(np.clip(zoom / max(ratio, 0.1) ** 1.4, 0.2, 5))
        return zoom

    def _misfit(self, zoom: float) -> float:
        """The usual degrees between the stated mount and the sighted one, under that focal length."""
        errors = self._errors(self._read(one, one.plane.step(zoom)).rotation for one in self._sightings)
        return float(np.median(np.linalg.norm(errors, axis=1)))

    def _orientation(self) -> Verdict | None:
        rotations = list(self._rotations)[-WINDOW:]
        off = np.abs(self._errors(rotations) / LIMITS).max(axis=1) > 1
        if not persists(off.tolist()):
            return None
        found = _middle(rotations)
        (error,) = self._errors([found])
        near = Rotation.from_matrix(np.array(rotations) @ found.T).magnitude() < math.radians(LIMITS.max())
        if not (persists((off & near).tolist()) and (np.abs(error) > LIMITS).any()):
            return None
        roll = abs(math.remainder(_angles(found)[0] - _angles(self._camera.rotation)[0], 360))
        count = len(rotations)
        if roll > 135:
            what = 'its images are upside down'
        elif roll > 45:
            what = 'its images are on their side'
            count = min(count, 2 * len(self._turns) + 1)  # on a straight, a wall passes as the ground does
        else:
            axis = np.argmax(np.abs(error) / LIMITS)
            what = f'its {("roll", "pitch", "yaw")[axis]} is {np.abs(error)[axis]:.0f}° off'
        sentence = f"The camera's mount is wrong: by the ground's motion, {what}; {self._cure(found)}"
        return Verdict(Finding('camera_mount_wrong', Severity.ERROR, sentence, Sensor.CAMERA), count)

    def _pitch(self) -> Verdict | None:
        """A small error, or a noisy view, takes more pairs."""
        if len(self._rotations) < 2 * WINDOW:
            return None
        low, middle, high = np.quantile(self._errors(self._rotations)[:, 1], (0.2, 0.5, 0.8))
        if abs(middle) < NOTICEABLE_PITCH or low * high < 0:
            return None
        sentence = (
            f"By the ground's motion the camera's pitch is {abs(middle):.0f}° off, which misplaces far ground and can "
            f'pass for wheelspin; {self._cure(_middle(self._rotations))}'
        )
        if abs(middle) > LIMITS[1]:
            return Verdict(Finding('camera_mount_wrong', Severity.ERROR, sentence, Sensor.CAMERA), len(self._rotations))
        return Verdict(Finding('camera_pitch_off', Severity.WARNING, sentence), len(self._rotations))

    def _cure(self, rotation: Array) -> str:
        angles = np.round(_angles(rotation))
        mount = np.append(np.round(self._camera.position, 2), np.where(angles == -180, 180, angles)) + 0.0  # no -0
        # Until turns have shown the focal length to be right, a wrong one would pass for another pitch.
        confirmed = sum(agrees(_driven_turn(one) / _seen_turn(one)) for one in self._turns) >= ENOUGH / 2
        caveat = '' if confirmed else 'unless the calibration is wrong, '
        return f'{caveat}correct its transform, or set camera.mount to [{", ".join(f"{one:g}" for one in mount)}].'

    def _by_turns(self, finding: Finding) -> Verdict:
        return Verdict(finding, len(self._turns))


def _gyro_against_camera(ratios: list[float]) -> Finding:
    """A changing factor may as well be a shaking camera's fault. But a gyro that shows too much would hide slip."""
    factor = median(ratios)
    if factor > 1 or persists([agrees(ratio / factor) for ratio in ratios]):
        sentence = (
            f"The gyro shows {factor:.0%} of the turns that the camera sees; check the IMU driver's range, "
            'and that it sends rad/s.'
        )
        return Finding('gyro_scaled', Severity.ERROR, sentence, Sensor.GYRO)
    sentence = (
        f'The gyro shows now {min(ratios):.0%} and now {max(ratios):.0%} of the turns that the camera sees, so the '
        'labels may be false; check that both are fixed firmly, and that the IMU loses no messages.'
    )
    return Finding('gyro_erratic', Severity.WARNING, sentence)


def _off(ratios: list[float], factor: float = SAME) -> bool:
    return persists([ratio > factor for ratio in ratios]) or persists([0 < ratio < 1 / factor for ratio in ratios])


def _seen_turn(sighting: Sighting) -> float:
    return sighting.step.turn / sighting.seconds


def _driven_turn(sighting: Sighting) -> float:
    rates = sighting.rates
    return rates.command_turn if math.isnan(rates.wheel_turn) else rates.wheel_turn


def _middle(rotations: Iterable[Array]) -> Array:
    """The rotation nearest to the median of each entry, which a stray one does not move."""
    left, _, right = np.linalg.svd(np.median(list(rotations), axis=0))
    return left @ np.diag([1, 1, np.linalg.det(left @ right)]) @ right


def _angles(rotation: Array) -> Array:
    """Roll, pitch and yaw in degrees, as `camera.mount` takes them."""
    with warnings.catch_warnings():
        warnings.simplefilter('ignore')  # looking straight down, roll and yaw are one, and either serves
        return Rotation.from_matrix(rotation @ OPTICAL_AXES.T).as_euler('xyz', degrees=True)
