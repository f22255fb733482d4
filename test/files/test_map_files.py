import json

import numpy as np
import pytest
import yaml
from PIL import Image
from pyproj import Geod

from d4l_ros.files.map_files import save_map
from d4l_ros.mapping.export import Export, Report
from d4l_ros.values import Grid


def test_the_map_server_would_read_back_the_cells(tmp_path):
    cells = np.array([[0, 37, -1], [100, -1, 5]], np.int8)
    grid = Grid(0, 'odom', (-1.2, 3.4), 0.2, cells)
    assert save_map(Export(grid, grid, grid, 1), tmp_path) == ['map.pgm', 'map.yaml']
    description = yaml.safe_load((tmp_path / 'map.yaml').read_text())
    assert {'negate', 'occupied_thresh', 'free_thresh'} < description.keys()
    assert [description[key] for key in ('mode', 'resolution', 'origin')] == ['raw', 0.2, [-1.2, 3.4, 0]]
    assert np.array(Image.open(tmp_path / description['image'])).tolist() == [[100, 255, 5], [0, 37, 255]]


def test_geojson_has_closed_rings_that_turn_the_right_way_where_the_ground_is(tmp_path):
    cells = np.zeros((30, 40), np.int8)
    cells[:20, :30] = 80
    cells[5:15, 5:10] = -1
    cells[20, 30] = 100  # it touches the rest at a corner
    # Zone 31 has its easting of 500 km on the meridian of 3° east, and its northing of 0 on the equator.
    slip, felt = (Grid(0, 'utm_31N', (500_000.0, 0.0), 1.0, each) for each in (cells, np.where(cells == 100, 100, -1)))
    save_map(Export(slip, felt, felt, 1, [Report('a "b"', np.array([[499_999.0, 0], [500_001, 0]]), 12.0)]), tmp_path)
    features = json.loads((tmp_path / 'map.geojson').read_text())['features']
    assert [each['properties']['kind'] for each in features] == ['slippery', 'slippery', 'felt', 'slip']
    rings, earth = [np.array(ring) for ring in features[0]['geometry']['coordinates']], Geod(ellps='WGS84')
    assert all((ring[0] == ring[-1]).all() for ring in rings)
    assert [earth.polygon_area_perimeter(*ring.T)[0] for ring in rings] == pytest.approx([600, -50], abs=1)
    assert rings[0].min(axis=0) == pytest.approx((3, 0), abs=1e-7)
    assert earth.inv(3, 0, rings[0][:, 0].max(), 0)[2] == pytest.approx(30, abs=0.05)
    assert features[-1]['geometry']['coordinates'] == pytest.approx([3, 0])
    assert features[-1]['properties'] == {'kind': 'slip', 'robot': 'a "b"', 'age_s': 12}
