import dataclasses

import numpy as np
import pytest

from d4l_ros.learning.features import STATISTICS
from d4l_ros.learning.post_processor import PostProcessor
from d4l_ros.mapping.patches import gaussian_blend

GROUND = np.mgrid[:7, :7].reshape(2, -1).T * 0.15
MIDDLE = 24


def ground(colour, gains=1.0):
    texture = np.random.default_rng(0).normal(1, 0.1, (20, 24, 24, 1))
    return np.rint(texture * colour * gains).clip(0, 255).astype(np.uint8)


@pytest.mark.parametrize(
    ('colour', 'legible'),
    [((0, 0, 0), False), ((18, 18, 18), False), ((35, 35, 35), True), ((400, 150, 90), True), ((300, 300, 300), False)],
)
def test_only_what_is_neither_dark_nor_clipped_is_legible(colour, legible):
    assert ((PostProcessor().exposure_validity(ground(colour)) > 0.5) == legible).all()


def test_with_no_selectivity_the_blend_is_the_matrix_product():
    rng, blend = np.random.default_rng(0), gaussian_blend(GROUND)[::2]
    statistics, answers = rng.normal(size=(49, STATISTICS)).astype(np.float32), rng.random((49, 2))
    means, centres = PostProcessor(reach=1.0, selectivity=0.0).blended(blend, statistics, np.ones(49), answers)
    np.testing.assert_allclose(means, blend @ answers, atol=1e-6)
    np.testing.assert_array_equal(centres, np.arange(0, 49, 2))


def test_a_lone_mistake_is_outvoted_but_a_puddle_is_not():
    blend, statistics, answers = gaussian_blend(GROUND), np.zeros((49, STATISTICS), np.float32), np.zeros((49, 2))
    answers[MIDDLE] = 1
    assert PostProcessor().blended(blend, statistics, np.ones(49), answers)[0][MIDDLE, 0] < 0.1
    statistics[MIDDLE, 1:5] = 4
    assert PostProcessor().blended(blend, statistics, np.ones(49), answers)[0][MIDDLE, 0] > 0.5


def test_illegible_neighbours_have_no_say():
    blend, statistics, answers = gaussian_blend(GROUND), np.zeros((49, STATISTICS), np.float32), np.zeros((49, 2))
    answers[MIDDLE] = 1
    assert PostProcessor().blended(blend, statistics, answers[:, 0].copy(), answers)[0][MIDDLE, 0] == 1


def test_pooling_quiets_the_scatter_of_one_ground_and_keeps_a_puddle_apart():
    statistics = np.random.default_rng(0).normal(0, 0.3, (49, STATISTICS)).astype(np.float32)
    statistics[:, 0] = np.where(np.arange(49) == MIDDLE, -1.2, 0)
    pooled = PostProcessor().pooled(gaussian_blend(GROUND), statistics, np.ones(49))
    assert pooled[:, 1:].std(axis=0).max() < 0.1
    assert pooled[MIDDLE, 0] < -0.25


def test_it_is_stored_whole():
    ours = dataclasses.replace(PostProcessor(), darkest=3.0, reach=1.5)
    assert PostProcessor.from_arrays(ours.to_arrays()) == ours
