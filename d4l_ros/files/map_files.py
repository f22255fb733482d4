"""A map for Nav2's map server and, where it lies on the Earth, for a GIS. `docs/formats.md` describes them."""

from __future__ import annotations

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import yaml

from d4l_ros.files.geotiff import geotiff
from d4l_ros.mapping.export import Export
from d4l_ros.sensing.geodesy import is_utm, to_degrees
from d4l_ros.values import Array, Grid

SLIPPERY = 50  # percent
MAP_FILES = ('map.pgm', 'map.yaml', 'map.geojson', 'map.tif', 'site_map.pgm', 'site_map.yaml')


def save_map(export: Export, folder: Path, name: str = 'map') -> list[str]:
    """Write into a draft, and return the names of the files."""
    grid = export.slip
    rows, columns = grid.cells.shape
    description = {
        'image': f'{name}.pgm',
        'mode': 'raw',
        'resolution': grid.resolution,
        'origin': [*(round(value, 6) for value in grid.origin), 0.0],
        # The map server demands these three, and has no use for them in this mode.
        'negate': 0,
        'occupied_thresh': 0.65,
        'free_thresh': 0.25,
        'frame': grid.frame,
    }
    contents = {
        # Its first row is that of the largest y, and -1 as an unsigned byte is 255.
        f'{name}.pgm': b'P5\n%d %d\n255\n' % (columns, rows) + grid.cells[::-1].tobytes(),
        f'{name}.yaml': yaml.safe_dump(description, sort_keys=False, default_flow_style=None).encode(),
    }
    if is_utm(grid.frame):
        collection = {'type': 'FeatureCollection', 'features': list(_features(export))}
        contents['map.geojson'] = json.dumps(collection, separators=(',', ':')).encode()
        contents['map.tif'] = geotiff({'slip': grid, 'traction': export.traction})
    for file, content in contents.items():
        (folder / file).write_bytes(content)
    return list(contents)


def coarseness(*exports: Export | None) -> list[str]:
    """A sentence for each that has lost detail."""
    return [
        f'The map in {each.slip.frame} is too wide for one image, so its cells are {each.slip.resolution:g} m across.'
        for each in exports
        if each and each.coarsened > 1
    ]


def _features(export: Export) -> Iterator[dict[str, Any]]:
    west = to_degrees(export.slip.frame, np.array([export.slip.origin]))[0, 0]

    def degrees(points: Array) -> list[list[float]]:
        ring = to_degrees(export.slip.frame, points)
        ring[:, 0] = (ring[:, 0] - west + 180) % 360 - 180 + west  # past the antimeridian, longitudes run on
        coordinates: list[list[float]] = ring.round(8).tolist()
        return coordinates

    def feature(shape: str, coordinates: Any, **properties: Any) -> dict[str, Any]:
        return {'type': 'Feature', 'geometry': {'type': shape, 'coordinates': coordinates}, 'properties': properties}

    for kind, grid in (('slippery', export.slip), ('felt', export.felt)):
        for rings, area in _areas(grid):
            yield feature('Polygon', [degrees(ring) for ring in rings], kind=kind, area_m2=round(area, 2))
    for robot, ends, age, _ in export.reports:
        yield feature('Point', degrees(ends.mean(axis=0)[None])[0], kind='slip', robot=robot, age_s=round(age))


def _areas(grid: Grid) -> Iterator[tuple[list[Array], float]]:
    """Each slippery area's outline, anticlockwise, then its holes; and its size."""
    from scipy import ndimage
    from skimage.measure import find_contours

    numbers, _ = ndimage.label(grid.cells >= SLIPPERY)
    for number, (rows, columns) in enumerate(ndimage.find_objects(numbers), 1):
        area = np.pad(numbers[rows, columns] == number, 1)
        corner = np.array(grid.origin) + (np.array([columns.start, rows.start]) - 0.5) * grid.resolution
        rings = sorted(find_contours(area.T, 0.5, positive_orientation='high'), key=lambda ring: ring[:, 0].min())
        yield [corner + _corners(ring) * grid.resolution for ring in rings], float(area.sum()) * grid.resolution**2


def _corners(ring: Array) -> Array:
    """A closed ring without the points that lie on a straight."""
    steps = np.diff(ring, axis=0)
    corners = ring[:-1][(steps != np.roll(steps, 1, axis=0)).any(axis=1)]
    return np.vstack([corners, corners[:1]])
