"""GDAL, through rasterio, must find each cell where it lies on the Earth."""

import numpy as np
import pytest
import rasterio
from rasterio.warp import transform

from d4l_ros.files.map_files import save_map
from d4l_ros.mapping.export import Export
from d4l_ros.sensing.geodesy import to_metres, utm_frame
from d4l_ros.values import Grid


@pytest.mark.parametrize('place', [(-80.54, 43.47), (151.2, -33.87)])
def test_gdal_reads_slip_and_traction_at_their_longitude_and_latitude(tmp_path, place):
    frame, cells = utm_frame(*place), np.full((2, 30, 40), -1, np.int8)
    cells[:, 5, 31] = 90, 25
    origin = tuple((to_metres(frame, np.array([place]))[0] - 0.2 * np.array([31.5, 5.5])).tolist())
    slip, traction = (Grid(0, frame, origin, 0.2, each) for each in cells)
    save_map(Export(slip, slip, traction, 1), tmp_path)
    with rasterio.open(tmp_path / 'map.tif') as raster:
        (east,), (north,) = transform('EPSG:4326', raster.crs, [place[0]], [place[1]])
        assert raster.index(east, north) == (24, 31)
        assert raster.xy(24, 31) == pytest.approx((east, north), abs=1e-3)
        assert raster.descriptions == ('slip', 'traction')
        assert raster.read(masked=True).compressed().tolist() == raster.read()[:, 24, 31].tolist() == [90, 25]
