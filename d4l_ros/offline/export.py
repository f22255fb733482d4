"""Writes a recording's images with masks of what the robot then felt on their ground, for training other models."""

from __future__ import annotations

import csv
import io
import math
from collections import deque
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path

import cv2
import numpy as np
from PIL import Image as Picture
from scipy.spatial import KDTree
from tqdm import tqdm

from d4l_ros.bags.recording import Recording
from d4l_ros.labelling.hindsight import OVERRUN, REACH
from d4l_ros.learning.classifier import Classifier
from d4l_ros.learning.model import Model
from d4l_ros.parameters import Parameters
from d4l_ros.report.overlay import EVEN_COLOUR, GRIP_COLOUR, SLIP_COLOUR
from d4l_ros.robot.camera import View
from d4l_ros.robot.frontend import Frontend
from d4l_ros.robot.look_back import LookBack
from d4l_ros.sensing.pose import Pose
from d4l_ros.values import Array, Contact, Reading, Severity

TABLE = 'poses.csv'
FOLDERS = IMAGES, MASKS, TRACTION = 'images', 'masks', 'traction'
COLUMNS = ('robot', 'stamp_ns', 'image', 'mask', 'traction', 'x', 'y', 'yaw', 'slip_pixels', 'grip_pixels')
UNLABELLED, FIRM, SLIP, UNPROVED = range(4)  # the values of a mask; the last is grip that could have been ice
NO_TRACTION = 255

SPACING = 0.5  # m between images; closer ones teach a network little more
MASK_WIDTH = 212  # pixels at which a mask is worked out; a few centimetres on the ground, which no pose can better
_PALETTE = (0, 0, 0, *GRIP_COLOUR, *SLIP_COLOUR, *EVEN_COLOUR)


@dataclass
class Example:
    """An image, and the labels that came after it."""

    view: View
    pose: Pose  # in the private frame
    felt: list[tuple[float, float, int, float]] = field(default_factory=list)  # x, y, mask value, traction

    def masks(self) -> tuple[Array, Array]:
        """The classes and the traction in percent, each (height, width) uint8."""
        placement, (height, width) = self.view.placement, self.view.image.pixels.shape[:2]
        camera, step = placement.grid.camera, math.ceil(width / MASK_WIDTH)
        v, u = np.mgrid[:height:step, :width:step] + (step - 1) / 2
        rays = camera.rays(np.column_stack([u.ravel(), v.ravel()]))
        depths = np.minimum(np.nan_to_num(placement.surface.depths(camera.position, rays), nan=1e3), 1e3)
        ground = camera.position[:2] + rays[:, :2] * depths[:, None]
        felt = np.array(self.felt)
        distances, nearest = KDTree(self.pose.to_local(felt[:, :2])).query(ground)
        under = distances < REACH
        under[under] = placement.patch_showing(ground[under]) >= 0  # neither masked, nor hidden by an obstacle
        _, _, classes, traction = felt[nearest].T
        small = np.where(under, classes, UNLABELLED), np.where(under & (traction >= 0), 100 * traction, NO_TRACTION)
        mask, percent = (
            np.rint(each).astype(np.uint8).reshape(u.shape).repeat(step, 0).repeat(step, 1)[:height, :width]
            for each in small
        )
        return mask, percent


class Collector:
    """Holds each image until the robot has driven so far that its pose would place no further label truly."""

    def __init__(self, parameters: Parameters) -> None:
        self.frontend = Frontend(parameters)
        self._look_back = LookBack(parameters, self.frontend.motion, self.frontend.camera, np.random.default_rng(0))
        blank = Classifier.untrained(parameters.model)  # only describes the patches, to tell two grounds apart
        self._blank = Model(parameters.model, blank.dictionary, blank.regressor)
        self._length = math.ceil((2 * parameters.camera.max_range + OVERRUN) / SPACING)
        self._waiting: deque[Example] = deque()
        self._epoch = self._camera_epoch = self._since_ns = 0

    def examples(self, readings: Iterable[Reading]) -> Iterator[Example]:
        """Those that have any label."""
        motion = self.frontend.motion
        for reading in readings:
            views, contacts = self.frontend.receive(reading)
            if self.frontend.camera.epoch != self._camera_epoch:  # its images so far were placed by wrong stamps
                self._camera_epoch = self.frontend.camera.epoch
                self._waiting.clear()
            if motion.epoch != self._epoch or motion.lost:  # places before and after cannot be compared
                self._epoch, latest = motion.epoch, motion.history.latest
                self._since_ns = latest.stamp_ns if latest else 0
                yield from self._release(0)
            self._look_back.follow()
            self._take(views, contacts)
            yield from self._release(self._length)
        self._take(*self.frontend.finish())
        yield from self._release(0)

    def _take(self, views: list[View], contacts: list[Contact]) -> None:
        for view in views:
            self._look_back.keep(view, view.placement.predict(self._blank, view.image, view.patches))
            if view.pose and (not self._waiting or view.pose.distance(self._waiting[-1].pose) >= SPACING):
                self._waiting.append(Example(view, view.pose))
        for contact in map(self._look_back.narrowed, contacts):
            pose = self.frontend.motion.pose_at(self._look_back.felt_ns(contact))
            if pose and contact.cue and contact.teaches and contact.stamp_ns >= self._since_ns:
                value = SLIP if contact.slip else FIRM if contact.proves_firm else UNPROVED
                for example in self._waiting:
                    example.felt.append((pose.x, pose.y, value, contact.traction))

    def _release(self, kept: int) -> Iterator[Example]:
        while len(self._waiting) > kept:
            if (example := self._waiting.popleft()).felt:
                yield example


def write_examples(recording: Recording, parameters: Parameters, folder: Path) -> tuple[int, list[str]]:
    """Add one robot's files to `folder`, and its rows to the table there. Returns their count, and any warnings."""
    collector, rows, names = Collector(parameters), [], set()
    readings = tqdm(recording.readings(), recording.name, unit=' messages', leave=False, disable=None)
    for example in collector.examples(readings):
        image, (mask, traction) = example.view.image, example.masks()
        if not mask.any() or image.stamp_ns in names:  # a recording that loops repeats its stamps
            continue
        names.add(image.stamp_ns)
        paletted = Picture.fromarray(mask)
        paletted.putpalette(_PALETTE)
        contents = {
            f'{IMAGES}/{image.stamp_ns}.jpg': _encoded('.jpg', cv2.cvtColor(image.pixels, cv2.COLOR_RGB2BGR)),
            f'{MASKS}/{image.stamp_ns}.png': _png(paletted),
            f'{TRACTION}/{image.stamp_ns}.png': _encoded('.png', traction),
        }
        paths = [Path(recording.name, name) for name in contents]
        for path, content in zip(paths, contents.values(), strict=True):
            (folder / path).parent.mkdir(parents=True, exist_ok=True)
            (folder / path).write_bytes(content)
        pose = [f'{value:.4f}' for value in example.view.odometry] if example.view.odometry else [''] * 3
        counts = np.sum(mask == SLIP), np.isin(mask, (FIRM, UNPROVED)).sum()
        rows.append([recording.name, image.stamp_ns, *paths, *pose, *counts])
    with (folder / TABLE).open('a', encoding='utf-8', newline='') as file:
        csv.writer(file, lineterminator='\n').writerows(rows if file.tell() else [COLUMNS, *rows])
    faults = [finding.sentence for finding in collector.frontend.findings() if finding.severity > Severity.OK]
    return len(rows), [*recording.warnings, *faults]


def exported_files(folder: Path) -> list[Path]:
    """Those that an earlier export into this folder wrote."""
    try:
        with (folder / TABLE).open(encoding='utf-8', newline='') as file:
            listed = {row[column] for row in csv.DictReader(file) for column in ('image', 'mask', 'traction')}
    except (OSError, KeyError, ValueError, csv.Error):
        return []
    found = (path for name in FOLDERS for path in folder.glob(f'*/{name}/*'))
    return [folder / TABLE, *(path for path in found if str(path.relative_to(folder)) in listed)]


def _encoded(suffix: str, pixels: Array) -> bytes:
    return cv2.imencode(suffix, pixels)[1].tobytes()


def _png(picture: Picture.Image) -> bytes:
    picture.save(content := io.BytesIO(), 'png', bits=8)
    return content.getvalue()
