"""Applies a model to every image of a recording, or of a folder."""

from __future__ import annotations

import csv
import math
from collections.abc import Iterator
from pathlib import Path

from tqdm import tqdm

from d4l_ros.bags.recording import Recording
from d4l_ros.errors import InputError
from d4l_ros.learning.model import Model
from d4l_ros.messages.topics import DEPTH_ROLES, Role
from d4l_ros.offline.pictures import Pictures
from d4l_ros.parameters import Parameters, override
from d4l_ros.robot.frontend import Frontend
from d4l_ros.robot.placer import Placed
from d4l_ros.values import Array, Calibration, Finding, Image

COLUMNS = ('stamp_ns', 'u', 'v', 'probability', 'confidence', 'x', 'y', 'traction')
_DECIMALS = (2, 2, 6, 4, 3, 3, 3)  # of the columns after the first
_ROLES = (Role.IMAGE, Role.CAMERA_INFO, Role.TF_STATIC, Role.ODOMETRY, Role.IMU, *DEPTH_ROLES)


class GroundImages:
    """A recording's images, each with the places of its patches. Only a camera is needed."""

    def __init__(self, recording: Recording, parameters: Parameters) -> None:
        recording.require(Role.IMAGE)
        recording.every_image = True
        self.recording = recording
        self._parameters = parameters
        self._n_skipped = 0
        self._depth_faults: list[Finding] = []
        self._problem = 'There are no images; record some.'

    @property
    def warnings(self) -> list[str]:
        """Complete once the images have been read."""
        ties = [finding.sentence for finding in self.recording.choice.findings if not finding.name.startswith('no_')]
        skipped = [f'Skipped {self._n_skipped} of the images: {self._problem}'] if self._n_skipped else []
        return [*ties, *self.recording.warnings, *skipped, *(fault.sentence for fault in self._depth_faults)]

    def __iter__(self) -> Iterator[Placed]:
        """Raises InputError at the end if no image showed ground."""
        # Without the camera's motion, so that every image is predicted whatever the drive was like.
        frontend = Frontend(override(self._parameters, {'labels.enabled': False, 'labels.use_camera': False}))
        rig = frontend.rig
        # The grid must be the same from the first image on, so what fixes it is fetched ahead: the base frame,
        # which the odometry names, and the first real calibration. The recording gives the mounts first.
        for odometry in self.recording.readings([Role.ODOMETRY]):
            rig.receive(odometry)
            break
        for calibration in self.recording.readings([Role.CAMERA_INFO]):
            rig.receive(calibration)
            if isinstance(calibration, Calibration) and calibration.fx > 0:
                break
        n_usable, self._n_skipped = 0, 0
        for image, placement in tqdm(self._placed(frontend), 'Predicting', unit=' images', leave=False, disable=None):
            if len(placement.grid.centres):
                n_usable += 1
                yield image, placement
            else:
                self._skip('No whole patch of ground is in view; use larger images, or raise camera.max_range.')
        if not n_usable:
            raise InputError(f'{self.recording.name}: {self._problem}')

    def _placed(self, frontend: Frontend) -> Iterator[Placed]:
        for reading in self.recording.readings(_ROLES):
            if isinstance(reading, Calibration) and reading.fx <= 0:
                continue
            yield from ((view.image, view.placement) for view in frontend.receive(reading)[0])
            if isinstance(reading, Image) and isinstance(camera := frontend.camera.geometry(reading), Finding):
                self._skip(camera.sentence)
        yield from ((view.image, view.placement) for view in frontend.finish()[0])
        self._depth_faults = frontend.camera.depth_findings(ever=True)

    def _skip(self, problem: str) -> None:
        self._n_skipped += 1
        self._problem = problem


def write_predictions(model: Model, images: GroundImages | Pictures, path: Path) -> int:
    """Write a CSV file with a row for each patch of each image. Return the number of images."""
    n_images, files = 0, images.files if isinstance(images, Pictures) else {}
    with path.open('w', encoding='utf-8', errors='replace', newline='') as file:
        rows = csv.writer(file, lineterminator='\n')
        rows.writerow([*COLUMNS, 'file'] if files else COLUMNS)
        for image, placement in images:
            grid, name = placement.grid, [files[image.stamp_ns].name] if files else []
            probability, confidence, traction, *_ = placement.assess(model, grid.cut(image.pixels))
            columns = (*grid.centres.T, probability, confidence, *placement.ground.T, traction)
            cells = map(_cells, columns, _DECIMALS)
            rows.writerows([image.stamp_ns, *row, *name] for row in zip(*cells, strict=True))
            n_images += 1
    return n_images


def _cells(values: Array, decimals: int) -> list[str]:
    return ['' if math.isnan(value) else f'{value:.{decimals}f}' for value in values.tolist()]
