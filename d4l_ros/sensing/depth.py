"""Turns a camera's depth images into points at the moment of each colour image, or says why they cannot be used."""

from __future__ import annotations

import math
from collections import deque
from typing import NamedTuple

import numpy as np

from d4l_ros.parameters import CameraParameters
from d4l_ros.sensing.attitude import Attitude
from d4l_ros.sensing.camera import GroundCamera
from d4l_ros.sensing.freeze import Freeze
from d4l_ros.sensing.motion import Motion
from d4l_ros.sensing.pose import Pose
from d4l_ros.sensing.rig import Rig
from d4l_ros.values import SECOND, Array, Calibration, DepthCalibration, DepthImage, Finding, Image, Reading, Severity

SAMPLES = 4000  # about as many pixels of a depth image are used, which gives each patch a dozen or so
SIMULTANEOUS_NS = SECOND // 25  # about one image at 30 Hz
MAX_AGE_NS = 3 * SECOND // 5  # the robot's motion is made up for over this long
SILENCE_NS = 2 * SECOND  # after which images no longer wait for their depth
MIN_RETURNS = 0.05  # of the ground in view
MAX_SCALE = 5.0  # ground this many times nearer or farther than the mount says is in another unit
MAX_MISFIT = 0.1  # m between the nearest ground and the plane of the wheels
VOTES, VOTE_SPACING = 10, 0.2  # the mount is judged by so many images, this many metres apart


class _Samples(NamedTuple):
    stamp_ns: int  # on the common clock
    frame: str
    shape: tuple[int, ...]  # of the whole image
    metres: Array
    frozen: bool


class _Rays(NamedTuple):
    origin: Array  # (3, 1, 1)
    directions: Array  # (3, rows, columns)
    on_ground: Array  # flat indices of those that would meet level ground in the colour image, the nearest first


class DepthStream:
    def __init__(self, rig: Rig, motion: Motion, attitude: Attitude) -> None:
        """The caller feeds those three."""
        self._rig, self._motion, self._attitude = rig, motion, attitude
        self._calibration: Calibration | None = None
        self._recent: deque[_Samples] = deque(maxlen=60)  # colour images may come much later
        self._announced_ns: int | None = None  # when the depth driver last spoke
        self._depth_ns: int | None = None  # and when it last gave an image
        self._freeze = Freeze()
        self._rays: tuple[object, _Rays | Finding] | None = None
        self._votes: deque[bool] = deque(maxlen=VOTES)
        self._voted_at: Pose | None = None
        self._has_fitted = False

    def receive(self, reading: Reading) -> None:
        if isinstance(reading, DepthCalibration):
            self._calibration, self._announced_ns = reading.calibration, reading.received_ns
        elif isinstance(reading, DepthImage):
            self._announced_ns = self._depth_ns = reading.received_ns
            stamp_ns, metres = self._motion.aligned(reading), reading.metres[_sampled(reading.metres.shape)].copy()
            probes = metres.ravel()[::41]
            frozen = self._freeze.holds(tuple(probes[probes > 0].tolist()), stamp_ns) and (probes > 0).any()
            self._recent.append(_Samples(stamp_ns, reading.frame, reading.metres.shape, metres, bool(frozen)))

    def is_behind(self, image: Image) -> bool:
        """Whether depth that suits this image better may be on its way."""
        heard_ns = self._announced_ns if self._depth_ns is None else self._depth_ns
        if heard_ns is None or abs(image.received_ns - heard_ns) > SILENCE_NS:
            return False
        return not self._recent or self._recent[-1].stamp_ns < self._motion.aligned(image) - SIMULTANEOUS_NS

    def points(self, image: Image, camera: GroundCamera) -> Array | Finding | None:
        """What depth shows at the image's moment, or what is wrong with it, or None if there is no such sensor.

        Points (3, rows, columns) are x and y in the base frame and z above the wheels' plane, or NaN for no return.
        """
        if self._announced_ns is None:
            return None
        if self._depth_ns is None or abs(image.received_ns - self._depth_ns) > SILENCE_NS:
            return _fault('depth_stalled', 'No usable depth image is arriving', 'check its driver and cable')
        stamp_ns = self._motion.aligned(image)
        depth = min(reversed(self._recent), key=lambda samples: abs(samples.stamp_ns - stamp_ns))
        if depth.frozen:
            return _fault('depth_frozen', 'The depth camera repeats one image', 'restart its driver')
        rays = self._rays_of(depth, image, camera)
        if isinstance(rays, Finding):
            return rays
        points = rays.origin + rays.directions * depth.metres
        return self._implausible(points[2], rays, stamp_ns) or self._moved(points, depth.stamp_ns, stamp_ns)

    def _rays_of(self, depth: _Samples, image: Image, camera: GroundCamera) -> _Rays | Finding:
        lens = self._calibration
        frame = depth.frame or (lens.frame if lens else image.frame)
        optics = lens and (lens.width, lens.height, lens.fx, lens.fy, lens.cx, lens.cy, lens.distortion)
        key = camera, frame, depth.shape, optics  # any new transform makes a new camera
        if self._rays is None or self._rays[0] != key:
            self._votes.clear()
            self._has_fitted = False
            pose = np.eye(4) if frame == image.frame else self._rig.pose(frame, image.frame) if image.frame else None
            if pose is None:
                cause = f'No static transform joins the depth frame {frame} to {image.frame or "the images"}'
                self._rays = key, _fault('no_depth_transform', cause, 'publish it')
            else:
                self._rays = key, _cast(depth.shape, lens, pose, camera, aligned=frame == image.frame)
        return self._rays[1]

    def _implausible(self, heights: Array, rays: _Rays, stamp_ns: int) -> Finding | None:
        heights = heights.ravel()[rays.on_ground]
        heights = heights[np.isfinite(heights)]
        if len(heights) <= MIN_RETURNS * len(rays.on_ground):
            return _fault('depth_empty', 'The depth images show nothing of the ground', 'clean or uncover the sensor')
        nearest = heights[: len(heights) // 2 + 1]
        fits = bool(4 * np.count_nonzero(np.abs(nearest) < MAX_MISFIT) > len(nearest))
        height = float(np.sort(nearest)[len(nearest) // 2])
        scale = 1 - height / rays.origin[2].item()
        if not (fits or 1 / MAX_SCALE < scale < MAX_SCALE):
            cause = f'Depth puts the ground {scale:.3g} times as far as the mount does'
            return _fault('depth_units', cause, 'publish millimetres as 16UC1, or metres as 32FC1')
        # An obstacle looks like a wrong mount too, but the robot does not keep driving through it.
        pose = self._motion.pose_at(stamp_ns)
        if pose and not (self._voted_at and pose.distance(self._voted_at) < VOTE_SPACING):
            self._votes.append(fits)
            self._voted_at = pose
        self._has_fitted |= fits
        if not self._has_fitted or self._votes.count(False) >= 0.8 * VOTES:
            cause = f'Depth puts the nearest ground {abs(height):.2f} m {"above" if height > 0 else "below"} the wheels'
            return _fault(
                'depth_contradicts_mount', cause, "unless something is in the way, correct the camera's mount"
            )
        return None

    def _moved(self, points: Array, from_ns: int, to_ns: int) -> Array | Finding:
        """Points in the base frame of one moment, in that of another."""
        gap_ns = abs(to_ns - from_ns)
        if gap_ns < SIMULTANEOUS_NS // 4:
            return points
        then, now = self._motion.pose_at(from_ns), self._motion.pose_at(to_ns)
        if gap_ns > (MAX_AGE_NS if then and now else 3 * SIMULTANEOUS_NS):
            cause = f'The nearest depth image is stamped {gap_ns / SECOND:.1f} s from its colour image'
            return _fault('depth_out_of_step', cause, 'raise its rate, or stamp both by one clock')
        if not (then and now):
            return points
        x, y = now.to_local(then.to_world(points[:2].reshape(2, -1).T)).T.reshape(points[:2].shape)
        before, after, nod = self._attitude.at(from_ns), self._attitude.at(to_ns), 0j
        if before and after:
            nod = before.up * complex(math.cos(then.yaw - now.yaw), math.sin(then.yaw - now.yaw)) - after.up
        z = points[2]
        return np.array([x - nod.real * z, y - nod.imag * z, z + nod.real * x + nod.imag * y], np.float32)


def _sampled(shape: tuple[int, ...]) -> tuple[slice, slice]:
    stride = max(1, round(math.sqrt(math.prod(shape) / SAMPLES)))
    return slice(None, None, stride), slice(None, None, stride)


def _cast(
    shape: tuple[int, ...], calibration: Calibration | None, pose: Array, camera: GroundCamera, *, aligned: bool
) -> _Rays | Finding:
    """The rays of the sampled pixels. `pose` (4, 4) is the depth frame's in the colour camera's."""
    lens = camera
    if calibration and min(calibration.fx, calibration.fy, calibration.width, calibration.height) > 1:
        rotation, position = camera.rotation @ pose[:3, :3], camera.position + camera.rotation @ pose[:3, 3]
        lens = GroundCamera(calibration, rotation, position, CameraParameters())
    if (lens is camera and not aligned) or not math.isclose(
        lens.width / lens.height, shape[1] / shape[0], rel_tol=0.03
    ):
        return _fault(
            'no_depth_calibration', 'No camera_info fits the depth images', 'publish it or set topics.depth_info'
        )
    rows, columns = (indices[_sampled(shape)] for indices in np.indices(shape))
    pixels = (np.column_stack([columns.ravel(), rows.ravel()]) + 0.5) * (
        lens.width / shape[1],
        lens.height / shape[0],
    ) - 0.5
    ground = lens.to_ground(pixels)
    shared = np.flatnonzero(camera.usable(camera.to_pixels(ground)))
    if not len(shared) or lens.position[2] <= 0:
        cause = 'By its transform, the depth camera sees none of the ground in the images'
        return _fault('depth_contradicts_mount', cause, 'make its frame_id the optical frame, or set topics.depth')
    directions = lens.rays(pixels).T.reshape(3, *rows.shape).astype(np.float32, order='C')
    nearest_first = shared[np.argsort(np.linalg.norm(ground[shared], axis=1))]
    return _Rays(lens.position.astype(np.float32).reshape(3, 1, 1), directions, nearest_first)


def _fault(name: str, cause: str, cure: str) -> Finding:
    return Finding(name, Severity.WARNING, f'{cause}, so obstacles pass for ground; {cure}.')
