"""A folder of pictures, in place of a recording's camera."""

from __future__ import annotations

import dataclasses
import functools
from collections.abc import Iterator
from pathlib import Path

import cv2
import numpy as np
from tqdm import tqdm

from d4l_ros.errors import InputError
from d4l_ros.mapping.patches import PatchGrid
from d4l_ros.mapping.placement import Placement, place
from d4l_ros.parameters import Parameters, override
from d4l_ros.sensing.rig import Rig
from d4l_ros.values import Finding, Image

SUFFIXES = ('.png', '.jpg', '.jpeg', '.bmp', '.tif', '.tiff', '.webp', '.ppm', '.pgm')
FIELD_OF_VIEW = 69.0  # degrees; a RealSense's colour camera
MAX_BYTES = 200_000_000  # of one file

_BAG_SUFFIXES = ('.mcap', '.db3', '.bag', '.zstd')
# To a camera that looks straight down, all is ground. From this height, patches blend as they do two metres ahead.
_FROM_ABOVE = {'camera.mount': (0.0, 0.0, 2.0, 0.0, 90.0, 0.0), 'camera.max_range': 30.0}


def pictures_at(path: Path) -> list[Path]:
    """That picture, or those in that folder by name. A bag's folder has none, whatever else lies in it."""
    files = sorted(path.iterdir()) if path.is_dir() else [path]
    if any(file.suffix in _BAG_SUFFIXES for file in files):
        return []
    return [file for file in files if file.suffix.lower() in SUFFIXES and file.is_file() and file.name[0] != '.']


class Pictures:
    """Each with the places of its patches, which are NaN unless `camera.mount` is set."""

    def __init__(self, files: list[Path], parameters: Parameters) -> None:
        # By stamp: the number that names each, as in most data sets, or else its place in the folder.
        self.files = {int(file.stem): file for file in files if file.stem.isdecimal() and len(file.stem) <= 19}
        self.files = dict(sorted(self.files.items()) if len(self.files) == len(files) else enumerate(files))
        self.warnings: list[str] = []  # complete once the pictures have been read
        self._placed = bool(parameters.camera.mount)
        if not self._placed:
            self.warnings.append(
                'Without camera.mount all of each picture is taken for ground, and x and y are empty; set it, or leave '
                'out the sky with camera.mask.'
            )
            parameters = override(parameters, _FROM_ABOVE)
        if not parameters.camera.field_of_view:
            self.warnings.append(f'The pictures are taken to be {FIELD_OF_VIEW:g}° wide; set camera.field_of_view.')
            parameters = override(parameters, {'camera.field_of_view': FIELD_OF_VIEW})
        self._rig = Rig(parameters)
        self._grid = functools.lru_cache(1)(PatchGrid)

    def __iter__(self) -> Iterator[tuple[Image, Placement]]:
        """Raises InputError at the end if no picture showed ground."""
        problems = []
        for stamp_ns, file in tqdm(self.files.items(), 'Predicting', unit=' pictures', leave=False, disable=None):
            try:
                image = _read(file, stamp_ns)
                placement = self._place(image)
            except InputError as error:
                problems.append(f'{file}: {error}')
            else:
                yield image, placement
        if len(problems) == len(self.files):
            raise InputError(problems[0])
        if problems:
            self.warnings.append(f'Skipped {len(problems)} of the pictures, such as {problems[0]}')

    def _place(self, image: Image) -> Placement:
        if isinstance(camera := self._rig.camera(image), Finding):
            raise InputError(camera.sentence)
        placement = place(self._grid(camera))
        if not len(placement.ground):
            raise InputError('No whole patch of ground is in view; use larger pictures, or raise camera.max_range.')
        return placement if self._placed else dataclasses.replace(placement, ground=placement.ground * np.nan)


def _read(file: Path, stamp_ns: int) -> Image:
    pixels = None
    if 0 < file.stat().st_size <= MAX_BYTES:
        pixels = cv2.imdecode(np.fromfile(file, np.uint8), cv2.IMREAD_COLOR)
    if pixels is None:
        raise InputError(f'It is damaged, no picture, or over {MAX_BYTES // 10**6} MB; save it again as PNG or JPEG.')
    return Image(stamp_ns, stamp_ns, '', cv2.cvtColor(pixels, cv2.COLOR_BGR2RGB))
