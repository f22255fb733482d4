import numpy as np
import pytest
from sklearn.calibration import calibration_curve

from d4l_ros.report.atlas import SIDE, UNFAMILIAR, UNSEEN
from d4l_ros.report.gallery import MAX_WAITING, Gallery
from d4l_ros.report.robot_log import MAX_MOMENTS, N_BINS, Moment, Reliability, RobotLog
from d4l_ros.values import Grid, Image, Label, LabelledPatches, Maps, Prediction


def reliability_of(probability, slipped):
    reliability = Reliability()
    for slip in (False, True):
        reliability.add(probability[slipped == slip], slip)
    return reliability


def test_the_calibration_curve_agrees_with_scikit_learn():
    rng = np.random.default_rng(0)
    probability = np.append(rng.random(2000), [0, 1])
    slipped = rng.random(len(probability)) < probability**2
    predicted, felt, _ = reliability_of(probability, slipped).curve(balanced=False)
    np.testing.assert_allclose((felt, predicted), calibration_curve(slipped, probability, n_bins=N_BINS))


def test_the_calibration_error_is_blind_to_how_common_slip_is():
    rng = np.random.default_rng(0)
    probability = rng.random(100_000)
    slipped = rng.random(len(probability)) < probability
    kept = ~slipped | (rng.random(len(slipped)) < 0.1)
    assert reliability_of(probability[kept], slipped[kept]).error() < 0.02
    assert reliability_of(probability[kept] ** 3, slipped[kept]).error() > 0.2
    assert np.isnan(reliability_of(probability[slipped], slipped[slipped]).error())


def test_a_long_run_is_thinned_evenly_from_its_start_to_its_end():
    log = RobotLog('robot')
    for second in range(10_000):
        log.moments.append(Moment(*[second] * len(Moment._fields)))
    seconds = log.curve('seconds')
    assert MAX_MOMENTS / 2 <= len(seconds) <= MAX_MOMENTS + 1
    assert (seconds[0], seconds[-1]) == (0, 9999)
    assert len(set(np.diff(seconds[:-1]))) == 1


def test_the_best_and_worst_images_outlive_those_that_follow():
    gallery, none = Gallery(), np.empty((0, 2))
    given = {3: 0.99, 6: 0.05, 9: 0.02, 12: 0.9}  # the first two slip, the others grip
    for second in range(5 * MAX_WAITING):
        image = Image(second, second, 'camera', np.zeros((8, 8, 3), np.uint8))
        gallery.see(Prediction(image, 24.0, none, none, *[none[:, 0]] * 3), second)
        seen = second - 2
        label = Label(second, 0, 0, seen in (3, 6) or seen % 7 == 0, 0, 0)
        gallery.add_label(LabelledPatches(label, np.empty(0), np.full(4, given.get(seen, 0.5)), np.full(4, seen)))
    winners = [(rank, hindcast.slip, example.seconds) for rank, example, hindcast in gallery.winners()]
    assert winners == [('Best', True, 3), ('Worst', True, 6), ('Best', False, 9), ('Worst', False, 12)]
    assert [hindcast.probability for *_, hindcast in gallery.winners()] == pytest.approx([*given.values()])


def window(x, slip):
    """A map 8 m wide, in which one square metre at this x and at y = 0 was seen."""
    seen = np.full((40, 40), -1, np.int8)
    seen[20:25, 20:25] = 100
    grids = [Grid(0, 'odom', (x - 4, -4), 0.2, cells) for cells in (np.where(seen > 0, slip, seen), seen)]
    return Maps(*grids, *grids, grids[0])


def test_the_map_of_a_long_run_keeps_its_size_and_its_places():
    log = RobotLog('robot')
    for x in range(400):
        log.add(window(x, 100 if 100 <= x < 110 else -1 if 300 <= x < 310 else 0), x)
    atlas = log.atlas
    columns, rows = ((np.array([(5, 0.5), (105, 0.5), (305, 0.5), (105, 9)]) - atlas.origin) // atlas.resolution).T
    assert atlas.cells[rows.astype(int), columns.astype(int)].tolist() == [0, 100, UNFAMILIAR, UNSEEN]
    assert atlas.cells.shape == (SIDE, SIDE)
    log.add(window(0, 50), 400)  # the odometry was reset
    assert np.unique(log.atlas.cells).tolist() == [UNSEEN, 50]
