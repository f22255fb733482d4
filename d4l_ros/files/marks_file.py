"""`map.marks_file`: polygons of slippery ground in GeoJSON, as QGIS saves them."""

from __future__ import annotations

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from d4l_ros.errors import InputError
from d4l_ros.mapping.marks import WGS84, Area
from d4l_ros.parameters import MapParameters
from d4l_ros.values import Array

MAX_MEGABYTES = 4
_CURE = 'export a polygon layer as GeoJSON'


def listed_marks(parameters: MapParameters) -> list[Area] | None:
    """None without a file, which leaves the marks of an earlier one as they are."""
    return load_marks(Path(parameters.marks_file).expanduser()) if parameters.marks_file else None


def load_marks(path: Path) -> list[Area]:
    """In metres. A feature is in degrees, unless the file names a `crs` or the feature has a property `frame`."""
    try:
        with path.open('rb') as file:
            content = file.read(MAX_MEGABYTES * 10**6 + 1)
        if len(content) > MAX_MEGABYTES * 10**6:
            raise InputError(f'{path} exceeds the limit of {MAX_MEGABYTES} MB for marks; simplify its polygons.')
        document = json.loads(content)
    except OSError as error:
        raise InputError(f'{path} cannot be read ({error.strerror}); correct map.marks_file.') from None
    except (ValueError, RecursionError) as error:
        raise InputError(f'{path} is not JSON ({error}); {_CURE}.') from None
    match document:
        case {'type': 'FeatureCollection', 'features': list(features)}:
            pass
        case {'type': 'Feature'}:
            features = [document]
        case {'type': 'Polygon' | 'MultiPolygon'}:
            features = [{'geometry': document}]
        case _:
            raise InputError(f'{path} is not GeoJSON with polygons; {_CURE}.')
    areas = []
    for number, feature in enumerate(features, 1):
        try:
            areas += [area.in_metres() for area in _areas(feature, document.get('crs'))]
        except InputError as error:
            raise InputError(f'{path}, feature {number}: {error}') from None
    return areas


def _areas(feature: Any, crs: Any) -> Iterator[Area]:
    match feature:
        case {'geometry': {'type': 'Polygon', 'coordinates': list(rings)}}:
            polygons = [rings]
        case {'geometry': {'type': 'MultiPolygon', 'coordinates': list(polygons)}}:
            pass
        case _:
            raise InputError('It is no polygon; delete it, or buffer it into one.')
    properties = feature.get('properties')
    frame = str((isinstance(properties, dict) and properties.get('frame')) or '')
    for polygon in polygons:
        try:
            rings = [np.array(ring, float)[:, :2].reshape(len(ring), 2) for ring in polygon]
        except (ValueError, TypeError, IndexError, OverflowError):
            raise InputError('Its coordinates are not rings of x and y; draw it again.') from None
        yield Area(frame, rings) if frame else Area(WGS84, [_degrees(ring, crs) for ring in rings] if crs else rings)


def _degrees(points: Array, crs: Any) -> Array:
    from pyproj import Transformer
    from pyproj.exceptions import ProjError

    try:
        transformer = Transformer.from_crs(str(crs['properties']['name']), 'EPSG:4326', always_xy=True)
    except (ProjError, KeyError, TypeError):
        raise InputError('The crs is unknown; export the layer in EPSG:4326.') from None
    return np.column_stack(transformer.transform(*points.T.tolist()))
