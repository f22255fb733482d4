import numpy as np
import pytest

from d4l_ros.report.mosaic import HEIGHT, MAX_TILES, WIDTH, Tile, draw_mosaic, page_of


def plain(colour, shape=(48, 64)):
    return np.full((*shape, 3), colour, np.uint8)


def count(picture, colour):
    return int((picture == colour).all(axis=2).sum())


@pytest.mark.parametrize('n_robots', [1, 3, 6, 10])
def test_every_robot_gets_a_picture_of_a_useful_size(n_robots):
    colours = [(7, 20 * index, 201) for index in range(n_robots)]
    picture = draw_mosaic([Tile('a', 'Paused', plain(colour)) for colour in colours])
    assert picture.shape == (HEIGHT, WIDTH, 3)
    assert min(count(picture, colour) for colour in colours) > 130 * 100


def test_an_old_picture_is_dimmed():
    picture = draw_mosaic([Tile('a', 'No image for 9 s', plain((0, 120, 240)), stale=True)])
    assert count(picture, (0, 120, 240)) == 0 < count(picture, (0, 30, 60))


@pytest.mark.parametrize('field', ['name', 'state', 'warning'])
def test_long_text_keeps_its_end_and_stays_in_its_tile(field):
    tiles = [Tile('a', 'b', plain(90, (400, 3)))] * MAX_TILES
    one, other = (draw_mosaic([tiles[0]._replace(**{field: 'fleet/γ ' * 300 + end}), *tiles[1:]]) for end in '12')
    assert (one != other).any()
    rows, columns = np.nonzero((one != draw_mosaic(tiles)).any(axis=2))
    assert rows.max() < HEIGHT / 5
    assert columns.max() < WIDTH / 2


@pytest.mark.parametrize('n_robots', [1, 10, 11, 250])
def test_each_robot_has_its_turn(n_robots):
    pages = [page_of(n_robots, turn) for turn in range(25)]
    assert {index for page in pages for index in page} == set(range(n_robots))
    assert all(0 < len(page) <= MAX_TILES for page in pages)
