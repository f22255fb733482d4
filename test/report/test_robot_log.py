import numpy as np
from sklearn.calibration import calibration_curve

from d4l_ros.report.film import Reel
from d4l_ros.report.grounds import Grounds
from d4l_ros.report.robot_log import MAX_MOMENTS, N_BINS, Moment, Reliability, RobotLog
from d4l_ros.robot.whereabouts import Whereabouts
from d4l_ros.sensing.pose import Pose
from d4l_ros.values import SECOND, Contact, Label, LabelledPatches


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
    log = RobotLog('robot', Grounds())
    for second in range(10_000):
        log.moments.append(Moment(*[second] * len(Moment._fields)))
    seconds = log.curve('seconds')
    assert MAX_MOMENTS / 2 <= len(seconds) <= MAX_MOMENTS + 1
    assert (seconds[0], seconds[-1]) == (0, 9999)
    assert len(set(np.diff(seconds[:-1]))) == 1


def test_contacts_are_put_at_the_moment_that_they_describe_and_a_reset_of_the_odometry_is_noted():
    log = RobotLog('robot', Grounds())
    for second, x in enumerate([0, 1, 2, 3, 40, 41]):
        log.follow(Whereabouts((1000 + second) * SECOND, 'odom', 'base_link', Pose(x), '', None), second)
    log.add(Contact(1002 * SECOND, 0, 0, 0, 0), 5.0)
    assert (log.contacts.items()[0][0], log.resets) == (2, [4])


def test_an_hour_is_filmed_evenly_within_the_budget():
    reel = Reel(1_000_000)
    for seconds in np.arange(0, 3600, 0.3):
        if reel.wants(seconds):
            reel.add(seconds, seconds, 30_000)
    assert 500_000 < 30_000 * len(reel.frames) <= 1_000_000
    assert np.ptp(np.diff(reel.frames)) < 1 and reel.frames[0] == 0 and reel.frames[-1] > 3600 - reel.period


def test_patches_are_sorted_into_their_grounds_and_a_brief_slip_outlasts_a_long_drive():
    grounds, rng = Grounds(), np.random.default_rng(0)

    def feel(robot, colour, slip, traction, seconds):
        for second in seconds:
            patches = (rng.normal(0, 8, (4, 24, 24, 1)) + np.array(colour) * rng.uniform(0.9, 1.1)).astype(np.uint8)
            label = Label(0, 0, 0, slip, 0, 0, traction=traction, proves_firm=not slip)
            grounds.add(robot, LabelledPatches(label, patches, np.zeros(4), np.zeros(4)), second)

    feel('one', (90, 90, 90), False, 1.0, range(300))
    feel('one', (190, 190, 200), True, 0.2, range(300, 306))
    feel('two', (90, 90, 90), False, 1.0, range(50))
    feel('two', (150, 100, 50), False, 0.9, range(50, 90))
    told = [(kind.slip, kind.n_labels, round(kind.traction, 2), bool(kind.felt_by('two'))) for kind in grounds.kinds()]
    assert told == [(False, 350, 1, True), (False, 40, 0.9, True), (True, 6, 0.2, False)]
    assert grounds.kinds()[2].patches(4).mean() > 170
