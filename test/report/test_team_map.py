import io

import numpy as np
import pytest
from PIL import Image
from scipy.ndimage import label

from d4l_ros.report.charts import team_map
from d4l_ros.report.overlay import SLIP_COLOUR
from d4l_ros.values import Grid


def pixels(figure):
    png = io.BytesIO()
    figure.savefig(png, format='png', dpi=100)
    return np.asarray(Image.open(png))[..., :3]


def test_no_slip_falls_between_the_pixels_of_a_large_map():
    cells = np.zeros((1024, 1024), np.int8)
    spots = np.arange(20, 1000, 23)
    cells[spots, spots] = 100
    grid = Grid(0, '', (0.0, 0.0), 0.2, cells)
    _, n_slips = label((pixels(team_map(grid, grid, {}, '')) == SLIP_COLOUR).all(axis=2))
    assert n_slips == len(spots)


def test_a_robot_is_marked_on_the_ground_where_it_ended():
    cells = np.full((50, 200), -1, np.int8)
    cells[25:45, 150:170] = 100
    grid = Grid(0, '', (537_206.0, 4_813_108.0), 0.2, cells)
    picture = pixels(team_map(grid, grid, {'#009e73': np.array([537_238.0, 4_813_115.0])}, ''))
    slip, robot = (np.argwhere((picture == colour).all(axis=2)).mean(axis=0) for colour in (SLIP_COLOUR, (0, 158, 115)))
    assert robot == pytest.approx(slip, abs=2)
