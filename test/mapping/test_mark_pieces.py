"""A mark's pieces, held against Matplotlib's idea of what lies inside a polygon."""

import numpy as np
import pytest
from matplotlib.path import Path
from scipy.ndimage import distance_transform_edt

from d4l_ros.errors import InputError
from d4l_ros.mapping.layers import Window
from d4l_ros.mapping.marks import WGS84, Area, Piece, painted, pieces
from d4l_ros.sensing.geodesy import to_metres

CORNER = np.array([500_000.0, 4_800_000.0])


def star(rng, radius, count):
    angles = np.linspace(0, 2 * np.pi, count, endpoint=False)
    return radius * rng.uniform(0.5, 1, (count, 1)) * np.column_stack([np.cos(angles), np.sin(angles)])


def heard(area, site='yard', frame=None):
    bodies = [piece.body() for piece in pieces(area, 'yard')]
    assert max(map(len, bodies)) <= 36
    return [Piece.of(body).outline(site, frame or area.frame) for body in bodies]


@pytest.mark.parametrize('radius, count', [(0.3, 3), (3, 7), (12, 40), (60, 12)])
def test_the_pieces_cover_any_polygon_and_little_else(radius, count):
    rng = np.random.default_rng(count)
    outline, hole = CORNER + star(rng, radius, count), CORNER + star(rng, radius / 5, 5)
    window = Window.around(np.array([CORNER - radius - 3, CORNER + radius + 3]), 0.2)
    centres = (np.indices(window.size[::-1]).reshape(2, -1).T[:, ::-1] + window.corner + 0.5) * 0.2
    inside = (Path(outline).contains_points(centres) & ~Path(hole).contains_points(centres)).reshape(window.size[::-1])
    covered = painted(heard(Area('utm_17N', [outline, hole])), window, 0.5)
    assert inside.any() and covered[inside].all()
    assert 0.2 * distance_transform_edt(~inside)[covered].max() < 1.3


def test_a_disc_is_one_piece():
    for radius in (0.1, 1, 2):
        (outline,) = heard(Area('map', [np.array([[-7.0, 3.0]])], radius))
        assert np.hypot(*(outline - (-7, 3)).T) == pytest.approx(radius, abs=0.3)


def test_a_mark_lies_where_it_was_put_also_for_a_robot_in_the_next_zone():
    degrees = np.array([[-78.0001, 43.0], [-77.9997, 43.0], [-77.9997, 43.0004]])
    for frame in ('utm_17N', 'utm_18N'):
        (outline,) = heard(Area(WGS84, [degrees]), 'another site', frame)
        assert np.linalg.norm(outline - to_metres(frame, degrees)[:, None], axis=2).min(axis=1).max() < 0.4


def test_a_localisations_mark_means_nothing_at_another_site_or_on_the_earth():
    disc = Area('map', [np.zeros((1, 2))], 1)
    assert heard(disc, site='quarry') == heard(disc, frame='utm_17N') == [None]


@pytest.mark.parametrize(
    'frame, points, radius',
    [
        ('map', [], 1),
        ('map', [[0, 0]], 0),
        ('map', [[0, 0]], np.nan),
        ('map', [[0, np.nan]], 1),
        ('map', [[0, 0], [600, 0]], 1),
        (WGS84, [CORNER], 1),
    ],
)
def test_what_is_no_place_is_refused(frame, points, radius):
    with pytest.raises(InputError, match='A mark'):
        pieces(Area(frame, [np.reshape(points, (-1, 2))], radius), 'yard')
