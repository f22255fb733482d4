import dataclasses

import numpy as np
import pytest

from d4l_ros.learning.features import STATISTICS, statistics_of
from d4l_ros.learning.likeness import RADIUS, distances, plain_distances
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


def test_barely_firm_ground_is_unknown_and_barely_slippery_ground_is_not():
    known = PostProcessor().decisiveness(np.array([0.1, 0.39, 0.45, 0.5, 0.55])) >= 0.5
    assert known.tolist() == [True, True, False, False, True]


def test_it_is_stored_whole():
    ours = dataclasses.replace(PostProcessor(), darkest=3.0, reach=1.5)
    assert PostProcessor.from_arrays(ours.to_arrays()) == ours


@pytest.mark.parametrize('light', [(1.2, 1.03, 0.85), (0.3, 0.33, 0.42), (0.25, 0.22, 0.28)])
def test_a_change_of_light_is_forgiven_and_another_ground_is_not(light):
    sand = statistics_of(ground((170, 150, 125)))
    relit, grass = statistics_of(ground((170, 150, 125), light)), statistics_of(ground((110, 150, 70), light))
    assert plain_distances(relit, sand).min() > RADIUS > distances(relit, sand).min(axis=1).max()
    assert distances(grass, sand).min() > RADIUS


def test_a_sun_that_is_warmer_and_dimmer_explains_slippery_ground_but_not_firm():
    paving, mud = (statistics_of(ground((130, 130, 130), light)) for light in (1, (0.8, 0.68, 0.58)))
    assert distances(mud, paving, firm=True).min() > RADIUS > distances(mud, paving).min(axis=1).max()


def test_more_mottling_is_new_ground_unless_shade_or_its_edge_explains_it():
    plain = np.zeros((1, STATISTICS))
    mottled, shade, edge = np.eye(STATISTICS)[[5, 0, 8]] * [[1.3], [-2], [2]]
    sunlit, shaded, across = distances(np.array([mottled, mottled + shade, mottled + edge]), plain)[:, 0]
    assert sunlit > RADIUS > max(shaded, across)


def test_lush_grass_is_like_its_prototype_although_that_stores_a_limited_range():
    grass = statistics_of(ground((50, 120, 30)))
    assert grass[:, 2].min() > 10
    assert distances(grass, grass.clip(-5.2, 5.2)).min(axis=1).max() < RADIUS / 2
