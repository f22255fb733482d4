"""Grids in a UTM zone as a GeoTIFF, by OGC 19-008r4 and GDAL's two tags of its own."""

from __future__ import annotations

import io
from collections.abc import Mapping

import numpy as np
import tifffile

from d4l_ros.sensing.geodesy import epsg_code
from d4l_ros.values import Grid

_PIXEL_SCALE, _TIE_POINT, _GEO_KEYS, _GDAL_METADATA, _GDAL_NO_DATA = 33550, 33922, 34735, 42112, 42113
_MODEL_TYPE, _RASTER_TYPE, _PROJECTED_CRS = 1024, 1025, 3072
_PROJECTED = _PIXEL_IS_AREA = 1


def geotiff(bands: Mapping[str, Grid]) -> bytes:
    """Each grid is a band of that name, and all have the same cells. Unknown cells are 255, for no data."""
    grid = next(iter(bands.values()))
    (west, south), side = grid.origin, grid.resolution
    keys = {_MODEL_TYPE: _PROJECTED, _RASTER_TYPE: _PIXEL_IS_AREA, _PROJECTED_CRS: epsg_code(grid.frame)}
    directory = [1, 1, 0, len(keys), *(number for key, value in keys.items() for number in (key, 0, 1, value))]
    names = (f'<Item name="DESCRIPTION" sample="{n}" role="description">{name}</Item>' for n, name in enumerate(bands))
    tags = [
        (_PIXEL_SCALE, 'd', 3, (side, side, 0)),
        (_TIE_POINT, 'd', 6, (0, 0, 0, west, south + side * len(grid.cells), 0)),
        (_GEO_KEYS, 'H', len(directory), directory),
        (_GDAL_METADATA, 's', 0, f'<GDALMetadata>{"".join(names)}</GDALMetadata>'),
        (_GDAL_NO_DATA, 's', 0, '255'),
    ]
    tifffile.imwrite(
        content := io.BytesIO(),
        np.array([band.cells[::-1] for band in bands.values()], np.int8).view(np.uint8),
        photometric='minisblack',
        planarconfig='separate',
        compression='zlib',
        metadata=None,
        extratags=[(*tag, True) for tag in tags],
    )
    return content.getvalue()
