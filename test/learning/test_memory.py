import numpy as np
import pytest

from d4l_ros.learning.features import STATISTICS
from d4l_ros.learning.memory import Memory

GRIP, SLIP = 0, 1


def drive(memory, shade, label, n_labels, now=0.0):
    for _ in range(n_labels):
        memory.add(np.full((4, 24, 24, 3), shade, np.uint8), np.zeros((4, STATISTICS)), label, now)


def test_a_long_drive_on_asphalt_does_not_erase_the_mud():
    memory = Memory(100, np.random.default_rng(0))
    drive(memory, 1, SLIP, 40)
    drive(memory, 2, GRIP, 5000)
    patches, _, _, classes, weights, _ = memory.sample(16)
    assert memory.sizes.tolist() == [100, 100]
    assert (patches[classes == SLIP] == 1).all()
    assert [weights[classes == label].sum() for label in (GRIP, SLIP)] == pytest.approx([0.5, 0.5])


def test_new_ground_enters_an_old_memory():
    memory = Memory(100, np.random.default_rng(0))
    drive(memory, 1, SLIP, 30_000)
    drive(memory, 2, SLIP, 400)
    assert 0.25 < np.mean(memory.held().patches == 2) < 0.6


def test_scattered_false_labels_do_not_weigh_as_a_class():
    memory = Memory(100, np.random.default_rng(0))
    for _ in range(50):
        drive(memory, 1, GRIP, 99)
        drive(memory, 1, SLIP, 1)
    *_, classes, weights, _ = memory.sample(16)
    assert memory.met.tolist() == [True, False]
    assert weights[classes == SLIP].sum() < 0.02 * weights.sum()


def test_a_snapshot_fits_into_a_smaller_memory():
    memory, smaller = Memory(100, np.random.default_rng(0)), Memory(30, np.random.default_rng(0))
    drive(memory, 1, GRIP, 50)
    drive(memory, 2, SLIP, 5)
    smaller.restore(memory.snapshot(0.0))
    assert smaller.sizes.tolist() == [30, 20]
    patches, _, _, classes, *_ = smaller.sample(40)
    np.testing.assert_array_equal(patches[:, 0, 0, 0], classes + 1)


def test_patches_can_be_forgotten_by_their_time_after_a_restart():
    memory, resumed = Memory(100, np.random.default_rng(0)), Memory(100, np.random.default_rng(0))
    drive(memory, 1, GRIP, 10, now=10.0)
    drive(memory, 2, GRIP, 5, now=50.0)
    drive(memory, 3, SLIP, 10, now=55.0)
    resumed.restore(memory.snapshot(60.0))
    assert resumed.forget(resumed.held().times > -20) == 60
    assert resumed.sizes.tolist() == [40, 0]
    assert (resumed.held().patches == 1).all()
    assert not resumed.met[SLIP]
