import numpy as np
import pytest

from d4l_ros.learning.features import STATISTICS
from d4l_ros.learning.memory import Memory
from d4l_ros.learning.novelty import MAX_PROTOTYPES, NoveltyModel
from d4l_ros.learning.score import RunningScore
from d4l_ros.values import KNOWN

GRIP, SLIP = 0, 1


def drive(memory, shade, label, n_labels):
    for _ in range(n_labels):
        memory.add(np.full((4, 24, 24, 3), shade, np.uint8), label)


def test_a_long_drive_on_asphalt_does_not_erase_the_mud():
    memory = Memory(100, np.random.default_rng(0))
    drive(memory, 1, SLIP, 40)
    drive(memory, 2, GRIP, 5000)
    patches, classes, weights = memory.sample(16)
    assert memory.sizes.tolist() == [100, 100]
    assert (patches[classes == SLIP] == 1).all()
    assert [weights[classes == label].sum() for label in (GRIP, SLIP)] == pytest.approx([0.5, 0.5])


def test_new_ground_enters_an_old_memory():
    memory = Memory(100, np.random.default_rng(0))
    drive(memory, 1, SLIP, 30_000)
    drive(memory, 2, SLIP, 400)
    assert 0.25 < np.mean(memory.snapshot()['patches'] == 2) < 0.6


def test_scattered_false_labels_do_not_weigh_as_a_class():
    memory = Memory(100, np.random.default_rng(0))
    for _ in range(50):
        drive(memory, 1, GRIP, 99)
        drive(memory, 1, SLIP, 1)
    _, classes, weights = memory.sample(16)
    assert memory.met.tolist() == [True, False]
    assert weights[classes == SLIP].sum() < 0.02 * weights.sum()


def test_a_snapshot_fits_into_a_smaller_memory():
    memory, smaller = Memory(100, np.random.default_rng(0)), Memory(30, np.random.default_rng(0))
    drive(memory, 1, GRIP, 50)
    drive(memory, 2, SLIP, 5)
    smaller.restore(memory.snapshot())
    assert smaller.sizes.tolist() == [30, 20]
    patches, classes, _ = smaller.sample(40)
    np.testing.assert_array_equal(patches[:, 0, 0, 0], classes + 1)


def test_ground_is_known_only_near_driven_ground_and_with_both_classes():
    driven = np.random.default_rng(0).normal(0, 0.5, (500, STATISTICS))
    assert not NoveltyModel().with_ground(driven, 0b01).confidence(driven).any()
    novelty = NoveltyModel().with_ground(driven, 0b11)
    assert (novelty.confidence(driven) > KNOWN).all()
    assert (novelty.confidence(driven + 3) < KNOWN).all()


@pytest.mark.parametrize('block_length', [46, 64])
def test_a_summary_survives_many_hops_and_repeats(block_length):
    first = last = NoveltyModel().with_ground(np.random.default_rng(1).normal(0, 0.6, (500, STATISTICS)), 0b10)
    for _ in range(5):
        parts, last = last.parts(block_length), NoveltyModel()
        assert max(map(len, parts)) <= block_length
        for part in parts * 2:
            last = last.with_part(part, 2)
    np.testing.assert_array_equal(last.prototypes, first.prototypes)
    assert last.classes == 0b10


def test_a_summary_is_bounded():
    novelty = NoveltyModel().with_ground(np.random.default_rng(2).normal(0, 3, (400, STATISTICS)), 0b11)
    assert len(novelty.prototypes) == MAX_PROTOTYPES


def test_the_running_score_is_balanced():
    score = RunningScore()
    assert np.isnan(score.accuracy)
    for slip in [False] * 500 + [True]:
        score.add(np.array([0.1, 0.1]), slip=slip)
    assert score.accuracy == pytest.approx(0.5)
    assert score.loss == pytest.approx(-np.log([0.9, 0.1]).mean())
