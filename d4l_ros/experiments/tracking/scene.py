"""How well the scene tracker predicts a recording, and whether it finds objects that are painted into it."""

from __future__ import annotations

import copy
import dataclasses
from collections.abc import Iterable
from dataclasses import dataclass

import cv2
import numpy as np

from d4l_ros.parameters import Parameters
from d4l_ros.sensing.camera import GroundCamera
from d4l_ros.sensing.rig import Rig
from d4l_ros.tracker.scene import Scene, TopDown
from d4l_ros.tracker.tracker import Tracker
from d4l_ros.tracking import CompositeMirrorDescent, Squared
from d4l_ros.values import Array, Image, Reading

COMD_STEPS = (0.3, 0.6, 1.0)
OBJECT_WIDTH = 0.3  # m
OBJECT_CONTRAST = 64  # grey levels


@dataclass(frozen=True)
class SceneScore:
    """Strengths are contrasts as multiples of the tracker's threshold."""

    error: Array  # (n_images,) RMS grey levels
    comd_errors: Array  # (n_images, len(COMD_STEPS))
    clean: Array  # (n_images,) the strength of each image as recorded
    objects: Array  # (n_objects,) the strength reported at each object's place, or 0
    in_view_before: Array  # (n_objects,) whether its ground was in the previous image too

    def __add__(self, other: SceneScore) -> SceneScore:
        return SceneScore(*map(np.concatenate, zip(dataclasses.astuple(self), dataclasses.astuple(other), strict=True)))

    @property
    def error_ratio(self) -> float:
        """The RMS error over that of COMD with its best step."""
        return float(np.sqrt(np.mean(self.error**2) / np.mean(self.comd_errors**2, axis=0).min()))

    @property
    def false_alarms(self) -> float:
        return float(np.mean(self.clean > 1))


def score_scene(readings: Iterable[Reading], parameters: Parameters, *, every: int = 4, seed: int = 0) -> SceneScore:
    """Track the readings, and show an object in one image of `every` to a copy of the tracker."""
    rng = np.random.default_rng(seed)
    rig, tracker = Rig(parameters), Tracker(parameters, seed=seed)
    grid: TopDown | None = None
    baselines: list[CompositeMirrorDescent] = []
    images: list[tuple[float, list[float], float]] = []
    objects: list[tuple[float, bool]] = []
    previous: Scene | None = None
    for reading in readings:
        rig.receive(reading)
        if not isinstance(reading, Image) or not isinstance(camera := rig.camera(reading), GroundCamera):
            tracker.receive(reading)
            continue
        grid = grid or TopDown(camera, parameters.scene.resolution)
        cells = grid.picture(reading.pixels)[grid.visible]
        baselines = baselines or [CompositeMirrorDescent(cells, step) for step in COMD_STEPS]
        comd_errors = [_comd_error(baseline, cells, rng, parameters.scene.fraction) for baseline in baselines]
        twin = copy.deepcopy(tracker) if len(images) % every == every - 1 else None
        (scene,) = tracker.receive(reading)
        assert isinstance(scene, Scene)
        if previous is not None:
            images.append((scene.view.error, comd_errors, scene.view.contrast / scene.view.threshold))
        if twin and previous and previous.odometry and scene.odometry:
            corners = _place_object(camera, rng)
            before = previous.odometry.to_local(scene.odometry.to_world(corners))
            objects.append((_strength(twin, reading, camera, corners), _in_view(camera, before)))
        previous = scene
    return SceneScore(*map(np.array, zip(*images, strict=True)), *map(np.array, zip(*objects, strict=True)))


def _comd_error(comd: CompositeMirrorDescent, cells: Array, rng: np.random.Generator, fraction: float) -> float:
    """COMD gets the same allowance for changes of exposure as the tracker."""
    seen = rng.random(len(cells)) < fraction
    comd.estimate = comd.estimate * np.median(((cells + 1) / (comd.estimate + 1))[seen])
    return float(np.sqrt(2 * comd.update(Squared(cells, seen=seen)) / seen.sum()))


def _place_object(camera: GroundCamera, rng: np.random.Generator) -> Array:
    """The corners (4, 2) of a square, anywhere on the ground in view with equal chance."""
    square = np.array([[-1, -1], [1, -1], [1, 1], [-1, 1]]) * OBJECT_WIDTH / 2
    centres = rng.uniform(-6, 6, (2000, 2))
    centres = centres[camera.usable(camera.to_pixels(centres))]
    return next(centre + square for centre in centres if _in_view(camera, centre + square))


def _in_view(camera: GroundCamera, corners: Array) -> bool:
    return bool(camera.usable(camera.to_pixels(corners)).all())


def _strength(tracker: Tracker, image: Image, camera: GroundCamera, corners: Array) -> float:
    """Paint a plain object that differs from the ground under it, towards mid-grey, and see what is reported there."""
    mask = np.zeros(image.pixels.shape[:2], np.uint8)
    cv2.fillConvexPoly(mask, np.rint(camera.to_pixels(corners)).astype(np.int32), (1,))
    ground = cv2.mean(cv2.cvtColor(image.pixels, cv2.COLOR_RGB2GRAY), mask)[0]
    painted = image.pixels.copy()
    painted[mask > 0] = round(ground + (OBJECT_CONTRAST if ground < 128 else -OBJECT_CONTRAST))
    (scene,) = tracker.receive(dataclasses.replace(image, pixels=painted))
    assert isinstance(scene, Scene)
    near = [a for a in scene.anomalies if np.hypot(*(corners.mean(axis=0) - (a.x, a.y))) < OBJECT_WIDTH]
    return max((abs(anomaly.contrast) for anomaly in near), default=0.0) / scene.view.threshold
