import base64
import io
import re

import numpy as np
import pytest
from PIL import Image
from scipy.ndimage import label

from d4l_ros.report.maps import map_picture, raster
from d4l_ros.report.overlay import SLIP_COLOUR
from d4l_ros.values import Grid


def slips_in(url):
    pixels = np.asarray(Image.open(io.BytesIO(base64.b64decode(url.partition(',')[2]))))
    return (pixels[..., :3] == SLIP_COLOUR).all(axis=2)


def test_no_slip_falls_between_the_pixels_of_a_large_map():
    cells = np.zeros((1023, 1023), np.int8)
    spots = np.arange(20, 1000, 23)
    cells[spots, spots] = 100
    grid = Grid(0, '', (0.0, 0.0), 0.2, cells)
    slips = slips_in(raster(grid, grid)[0])
    assert (len(slips), label(slips)[1]) == (512, len(spots))


def test_a_route_is_drawn_on_the_ground_where_it_ended():
    cells = np.zeros((50, 200), np.int8)
    cells[25:45, 150:170] = 100
    grid = Grid(0, '', (537_206.0, 4_813_108.0), 0.2, cells)
    drawing, _ = map_picture(grid, grid, {'#009e73': np.array([[537_200, 4_813_100], [537_238.0, 4_813_115]])}, '')
    slip = (np.argwhere(slips_in(drawing.find('image').get('href'))).mean(axis=0)[::-1] + 0.5) * 0.2
    end = re.findall(r'[\d.]+', drawing.find("path[@class='end']").get('d'))[:2]
    assert list(map(float, end)) == pytest.approx(slip, abs=0.01)
