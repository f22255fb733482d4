import numpy as np
import pytest

from d4l_ros.learning.daylight import relit, relit_statistics
from d4l_ros.learning.features import statistics_of
from d4l_ros.parameters import LearningParameters


@pytest.fixture
def patches():
    return np.random.default_rng(0).normal(110, 6, (400, 24, 24, 1)).repeat(3, axis=3).astype(np.uint8)


def test_steady_light_changes_nothing(patches):
    steady = LearningParameters(brightness_jitter=0, colour_jitter=0)
    np.testing.assert_array_equal(relit(patches, np.random.default_rng(1), steady, sun=False), patches)


def test_statistics_are_relit_as_their_patches_are(patches):
    learning = LearningParameters()
    by_pixels = statistics_of(relit(patches, np.random.default_rng(1), learning))
    directly = relit_statistics(statistics_of(patches), np.random.default_rng(1), learning)
    edged = by_pixels[:, 8] > statistics_of(patches)[:, 8].max() + 0.5
    assert 0.05 < edged.mean() < 0.2
    assert directly[:, 0].min() < -2.5
    assert np.quantile(np.abs(by_pixels - directly)[~edged, :3], 0.9) < 0.2


def test_bright_light_clips_and_does_not_wrap():
    white = np.full((50, 24, 24, 3), 255, np.uint8)
    levels = relit(white, np.random.default_rng(1), LearningParameters(), sun=False)
    assert np.mean(levels == 255) > 0.3
    assert levels.min() > 100
