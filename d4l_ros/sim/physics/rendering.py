"""Casts a camera's rays over a landscape, and lights what they meet. It needs no graphics library."""

from __future__ import annotations

import math
from typing import NamedTuple

import cv2
import numpy as np

from d4l_ros.sim.camera import HORIZON, SKY, Camera
from d4l_ros.sim.grounds import PHOTO_METRES, PHOTO_PIXELS, sample_grounds
from d4l_ros.sim.physics.landscape import Landscape
from d4l_ros.sim.physics.relief import kernel, surface
from d4l_ros.sim.world import BLURS
from d4l_ros.values import Array

GROUND, NOTHING = -1, -2  # what a ray may meet, beside a solid
SKYLIGHT = np.array([0.18, 0.22, 0.3], np.float32)  # the share of level ground's red, green and blue left in shade
GAMMA = 2.2
PENUMBRA = 0.15  # of a solid's size: its shadow fades across so much, as that of leaves does
BODY = (-0.5, -0.335, 0.0), (0.5, 0.335, 0.39)  # opposite corners of a Husky, in metres from its origin
MAST_WIDTH = 0.18  # m


class Scene(NamedTuple):
    """What a camera on a robot has before it. The first five are (height, width), with a last axis for vectors."""

    met: Array  # GROUND, NOTHING or an index into `solids`
    depth: Array  # m along the optical axis
    points: Array  # in the world
    normals: Array
    areas: Array  # m² of ground in each pixel
    solids: Array


def look(camera: Camera, land: Landscape, origin: Array, axes: Array) -> Scene:
    """From a robot at `origin` (3,), whose forward, left and up are the columns of `axes`."""
    eye = origin + axes @ camera.position
    rays = cv2.transform(camera.view.rays, axes)
    shape = rays.shape[:2]
    solids = _in_view(land.solids_near(eye[0], eye[1]), eye, rays)
    depth, areas = np.empty((2, *shape), np.float32)
    scene = Scene(np.empty(shape, np.int16), depth, np.empty_like(rays), np.empty_like(rays), areas, solids)
    _meet_ground(land.heights, eye, rays, camera.focal_length, *scene[:5])
    _meet_solids(solids, eye, rays, *scene[:4])
    return scene


def paint(camera: Camera, land: Landscape, origin: Array, axes: Array) -> Array:
    """RGB (height, width, 3) uint8, before the camera's own faults."""
    # Shape and light vary slowly, so a quarter of the rays find them. The textures get every pixel.
    scene, size = look(camera.halved, land, origin, axes), (camera.width, camera.height)
    met: Array = cv2.resize(scene.met, size, interpolation=cv2.INTER_NEAREST)
    depth = 1 / cv2.resize(1 / scene.depth, size)  # which is exact for a plane
    rays, eye = cv2.split(cv2.transform(camera.view.rays, axes)), (origin + axes @ camera.position).tolist()
    x, y, z = (start + ray * depth for start, ray in zip(eye, rays, strict=True))

    texels = scene.areas * np.float32((PHOTO_PIXELS / PHOTO_METRES) ** 2 / 4)
    blur = np.ceil(np.log2(texels)).clip(0, len(BLURS) - 1)  # each of the BLURS doubles the area
    pixels = land.colours(x, y, cv2.resize(blur, size, interpolation=cv2.INTER_NEAREST))
    solid, sky = met >= 0, met == NOTHING
    if solid.any():
        pixels[solid] = scene.solids[met[solid], 5:] * _mottling(x[solid] + z[solid], y[solid] - z[solid])
    if land.sun is not None:
        sunshine = _sunshine(scene, land.sun, land.solids_near(*eye[:2]))
        _shade_by_boxes(
            _outline(camera), land.sun @ axes, cv2.transform(scene.points, np.c_[axes.T, -origin @ axes]), sunshine
        )
        light = (SKYLIGHT + (1 - SKYLIGHT) * cv2.merge(3 * [cv2.blur(sunshine, (3, 3))])) ** np.float32(1 / GAMMA)
        pixels = cv2.multiply(pixels, cv2.resize(light, size), dtype=cv2.CV_8U)
    pixels[sky] = SKY
    return pixels


def _sunshine(scene: Scene, sun: Array, solids: Array) -> Array:
    """(height, width) direct light on each point, as a share of that on open, level ground."""
    sunshine = (scene.normals @ (sun / sun[2]).astype(np.float32)).clip(0)
    scales = 1 / solids[:, [3, 3, 4]]  # which make each solid a unit sphere
    towards = sun * scales / np.linalg.norm(sun * scales, axis=1, keepdims=True)
    spheres = np.hstack([solids[:, :3], scales, towards]).astype(np.float32)
    x, y, z = (axis.ravel() for axis in cv2.split(scene.points))
    _shade_by_spheres(spheres, x, y, z, sunshine.ravel())
    return sunshine


def _outline(camera: Camera) -> Array:
    """The boxes that cast the robot's shadow: its body, and a mast up to the camera."""
    forward, left, height = camera.position
    half = MAST_WIDTH / 2
    return np.array([BODY, ((forward - half, left - half, 0), (forward + half, left + half, height + half))])


def _in_view(solids: Array, eye: Array, rays: Array) -> Array:
    """Those that are not wholly beyond one side of the pyramid through the image's corners."""
    corners = rays[[0, 0, -1, -1], [0, -1, -1, 0]]
    inwards = np.cross(corners, np.roll(corners, -1, axis=0))
    reach = np.linalg.norm(solids[:, None, [3, 3, 4]] * inwards, axis=2)
    return solids[((solids[:, :3] - eye) @ inwards.T > -1.5 * reach).all(axis=1)]  # a lens may bend the sides


def _mottling(u: Array, v: Array) -> Array:
    """Gains (n, 1) about 1 for places (n,) on a surface, in metres, so that bark and stone have a texture."""
    rows, columns = ((100 * metres).astype(int) % PHOTO_PIXELS for metres in (u, v))
    return 0.5 + sample_grounds()[0].photo[rows, columns, :1] / 255


@kernel
def _meet_ground(
    heights: Array,
    eye: Array,
    rays: Array,
    focal: float,
    met: Array,
    depth: Array,
    points: Array,
    normals: Array,
    areas: Array,
) -> None:
    """Newton's method along each ray, from where the ray below it landed, so that a crest hides what is behind."""
    n_rows, n_columns = met.shape
    starts = np.zeros(n_columns)
    for row in range(n_rows - 1, -1, -1):
        for column in range(n_columns):
            dx, dy, dz = rays[row, column, 0], rays[row, column, 1], rays[row, column, 2]
            t, near, far = starts[column], 0.0, 2 * HORIZON  # known to lie above and below the ground
            for _ in range(60):
                height, slope_x, slope_y = surface(heights, eye[0] + t * dx, eye[1] + t * dy)
                clearance = eye[2] + t * dz - height
                descent = max(slope_x * dx + slope_y * dy - dz, 0.05)  # a grazing ray takes short steps
                near, far = (t, far) if clearance > 0 else (near, t)
                t += clearance / descent
                if not near <= t <= far:  # bumps can send it round in circles
                    t = (near + far) / 2
                if t > HORIZON or abs(clearance) < 0.25 * t / focal:  # the step just taken leaves far less
                    break
            landed = t < HORIZON
            met[row, column], starts[column] = (GROUND, t) if landed else (NOTHING, 0.0)
            depth[row, column] = t = min(t, HORIZON)
            areas[row, column] = (t / focal) ** 2 / descent
            for axis, slope in enumerate((slope_x, slope_y, -1.0)):
                points[row, column, axis] = eye[axis] + t * rays[row, column, axis]
                normals[row, column, axis] = -slope  # slopes are small enough to leave its length


@kernel
def _meet_solids(
    solids: Array, eye: Array, rays: Array, met: Array, depth: Array, points: Array, normals: Array
) -> None:
    for index, solid in enumerate(solids):
        # In these units it is the unit sphere.
        flat, tall = 1 / solid[3], 1 / solid[4]
        x, y, z = (eye[0] - solid[0]) * flat, (eye[1] - solid[1]) * flat, (eye[2] - solid[2]) * tall
        outside = x * x + y * y + z * z - 1
        for row, column in np.ndindex(met.shape):
            dx, dy, dz = rays[row, column, 0] * flat, rays[row, column, 1] * flat, rays[row, column, 2] * tall
            squared, along = dx * dx + dy * dy + dz * dz, x * dx + y * dy + z * dz
            if along * along <= squared * outside:
                continue
            t = -(along + math.sqrt(along * along - squared * outside)) / squared
            if 0 < t < depth[row, column]:
                met[row, column], depth[row, column] = index, t
                outwards = (x + t * dx) * flat, (y + t * dy) * flat, (z + t * dz) * tall
                length = math.sqrt(outwards[0] ** 2 + outwards[1] ** 2 + outwards[2] ** 2)
                for axis in range(3):
                    points[row, column, axis] = eye[axis] + t * rays[row, column, axis]
                    normals[row, column, axis] = outwards[axis] / length


@kernel
def _shade_by_spheres(spheres: Array, xs: Array, ys: Array, zs: Array, sunshine: Array) -> None:
    """All in single precision and without branches, so that the loop over the points is vectorised."""
    dark, lit, inner, sharpness = np.float32(0), np.float32(1), np.float32(1 - PENUMBRA), np.float32(0.5 / PENUMBRA)
    for index in range(len(spheres)):
        centre_x, centre_y, centre_z, scale_x, scale_y, scale_z, dx, dy, dz = spheres[index]
        for i in range(len(sunshine)):
            x, y, z = (xs[i] - centre_x) * scale_x, (ys[i] - centre_y) * scale_y, (zs[i] - centre_z) * scale_z
            along = x * dx + y * dy + z * dz
            missed_by = x * x + y * y + z * z - along * along  # squared
            passed = dark if missed_by < inner else (missed_by - inner) * sharpness
            sunshine[i] *= passed if (along < 0) & (passed < lit) else lit


@kernel
def _shade_by_boxes(boxes: Array, sun: Array, points: Array, sunshine: Array) -> None:
    """`boxes` (n, 2, 3) are pairs of opposite corners. All is in their frame."""
    rates = 1 / (sun + 1e-9)
    for box in boxes:
        for row, column in np.ndindex(sunshine.shape):
            enters, leaves = 0.0, HORIZON
            for axis in range(3):
                one = (box[0, axis] - points[row, column, axis]) * rates[axis]
                other = (box[1, axis] - points[row, column, axis]) * rates[axis]
                enters, leaves = max(enters, min(one, other)), min(leaves, max(one, other))
            if enters < leaves:
                sunshine[row, column] = 0
