import numpy as np
import pytest
from black_ice import cell

from d4l_ros.errors import InputError
from d4l_ros.mapping import export as exporting
from d4l_ros.mapping import grids
from d4l_ros.mapping.footprint import Sighting
from d4l_ros.mapping.layers import NO_STROKES, Window
from d4l_ros.mapping.slip_map import SlipMap
from d4l_ros.parameters import MapParameters
from d4l_ros.sensing.pose import Pose

SETTINGS = MapParameters()


def square(x, y, probability, side=10, confidence=0.9):
    """Of so many cells, from that one on."""
    cells = np.indices((side, side)).reshape(2, -1).T + np.array([x, y])
    ones = np.ones(len(cells))
    return Sighting(cells, probability * ones, confidence * ones, (1 - probability) * ones, ones)


def exported(kept, now):
    return exporting.export(kept, NO_STROKES, kept.read, SETTINGS, now, 'odom', 0)


def test_a_wide_map_and_its_snapshot_hold_what_a_plain_array_does():
    rng, kept, plain = np.random.default_rng(0), SlipMap(0.2, 32), np.full((700, 700), -1)
    for time, (x, y) in enumerate(rng.integers(0, 690, (300, 2)), 1):
        plain[y : y + 10, x : x + 10] = percent = rng.integers(101)
        kept.add(square(x - 350, y - 350, percent / 100), 100.0 * time)
    assert kept.n_bytes > 0  # most tiles have been packed, and many opened again
    rows, columns = np.nonzero(plain >= 0)
    for each in (kept, SlipMap.restored(kept.snapshot(), 32, 1e5)):
        grid = exported(each, 1e5).slip
        assert grid.origin == pytest.approx(((columns.min() - 350) * 0.2, (rows.min() - 350) * 0.2))
        np.testing.assert_array_equal(grid.cells, plain[rows.min() : rows.max() + 1, columns.min() : columns.max() + 1])


def test_a_slip_outranks_the_camera_until_a_later_grip_or_its_time():
    kept = SlipMap(0.2, 32)

    def slip_at(now):
        kept.add(square(-5, -5, 0.02), now)
        return cell(exported(kept, now).slip, 0.25, 0.05)

    kept.feel(0.05, 0.05, 10.0, slip=True)
    assert [slip_at(now) for now in (20.0, SETTINGS.slip_lifetime, SETTINGS.slip_lifetime + 20)] == [100, 100, -1]
    kept.feel(0.05, 0.05, 1e5, slip=True)
    kept.feel(0.05, 0.05, 1e5 + 1, slip=False)  # in the same pass
    assert slip_at(1e5 + 2) == 100
    kept.feel(0.05, 0.05, 1e5 + 60, slip=False)
    assert slip_at(1e5 + 61) == 0
    assert slip_at(1e5 + 61 + SETTINGS.grip_lifetime) == 2  # the slip does not return
    kept.take_back(1e5 + 30)
    assert slip_at(1e5 + 62 + SETTINGS.grip_lifetime) == 100


def test_within_a_pass_the_border_lies_between_the_labels():
    kept = SlipMap(0.2, 32)
    for step, x in enumerate(np.arange(-1.95, 2, 0.1)):  # across the edge of a tile
        kept.feel(x, 0.05, 10 + 0.2 * step, slip=x < 0)
    felt = exported(kept, 20.0).felt
    assert [cell(felt, x, y) for x in (-0.1, 0.1) for y in (0.05, -0.3, 0.9)] == [100, 100, -1, 0, 0, -1]


def test_only_firm_ground_ages_while_the_camera_is_dead_and_only_slippery_ground_lasts():
    kept = SlipMap(0.2, 32)
    for x, probability, confidence in ((0, 0.0, 0.9), (1, 1.0, 0.9), (2, 0.0, 0.1)):
        kept.add(square(x, 0, probability, 1, confidence), 10.0)
    layers = kept.read(Window(np.array([0, 0]), np.array([3, 1]), 0.2))

    def current(now, last_image, lasting=False):
        return grids.current(layers, SETTINGS, now, last_image, lasting)[0].tolist()

    assert current(129, 129) == [True, True, True]
    assert current(131, 131) == [False, False, False]
    assert current(1000, 10) == [False, True, True]
    assert current(1000, 1000, lasting=True) == [False, True, False]


def test_doubt_makes_sightings_unknown_but_not_what_was_felt():
    kept = SlipMap(0.2, 32)
    kept.add(square(0, 0, 0.0), 1.0)
    kept.feel(0.1, 0.1, 2.0, slip=True)
    kept.doubt(3.0)
    assert np.unique(exported(SlipMap.restored(kept.snapshot(), 32, 1e5), 4.0).slip.cells).tolist() == [-1, 100]


@pytest.mark.parametrize('yaw', [0.0, 0.8, -2.4])
def test_a_sighting_that_is_moved_to_another_frame_and_back_has_no_holes(yaw):
    kept, pose = SlipMap(0.2, 32), Pose(537000.3, 4813000.9, yaw)
    kept.add_moved(square(10, 20, 0.7, side=20), 0.2, pose, 1.0)
    seen = kept.read_moved(Window(np.array([0, 0]), np.array([50, 50]), 0.2), pose).seen > 0
    assert seen[21:39, 11:29].all()
    assert seen.sum() == seen[19:41, 9:31].sum()


def test_a_full_map_drops_its_oldest_ground_but_spares_slips():
    rng, kept = np.random.default_rng(0), SlipMap(0.2, 0.1)
    kept.feel(70.0, 5.0, 1.0, slip=True)
    for tile in range(150):
        kept.add(square(64 * tile, 0, rng.random(1600), side=40), 2.0 + tile)
        assert kept.n_bytes <= 1e5
    slip = exported(kept, 200.0).slip
    assert kept.dropped > 0
    assert (cell(slip, 1, 1), cell(slip, 70, 5)) == (-1, 100)
    assert cell(slip, 149 * 12.8 + 1, 1) >= 0


def test_an_export_that_is_too_wide_keeps_its_slips_in_larger_cells(monkeypatch):
    monkeypatch.setattr(exporting, 'MAX_CELLS', 10_000)
    kept = SlipMap(0.2, 32)
    kept.add(square(-10, -10, 0.0, side=20), 1.0)
    kept.feel(0.3, 0.3, 1.0, slip=True)
    kept.feel(-5000.0, 3000.0, 1.0, slip=False)
    whole = exported(kept, 2.0)
    assert whole.coarsened > 64
    assert whole.slip.cells.size <= 10_000
    assert (cell(whole.slip, 0.3, 0.3), cell(whole.slip, -5000, 3000)) == (100, 0)


@pytest.mark.parametrize('name', ['data', 'lengths', 'resolution'])
def test_a_damaged_snapshot_is_refused(name):
    kept = SlipMap(0.2, 32)
    kept.add(square(0, 0, 0.5), 100.0)
    snapshot = kept.snapshot()
    with pytest.raises(InputError):
        SlipMap.restored({**snapshot, name: snapshot[name] // 2}, 32, 100.0)
    with pytest.raises(InputError):
        SlipMap.restored(snapshot, 32, 50.0)  # before it was seen
