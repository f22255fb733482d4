import numpy as np
import pytest

from d4l_ros.report.overlay import draw_dictionary, draw_overlay, shrink
from d4l_ros.values import Image, Prediction


def four_patches(shade):
    """Grip, slip, even odds, and grip that is unknown, along the top of a plain image."""
    image = Image(0, 0, 'camera', np.full((48, 96, 3), shade, np.uint8))
    centres = np.array([(11.5 + 24 * index, 11.5) for index in range(4)])
    return Prediction(
        image, 24.0, centres, np.zeros((4, 2)), np.array([0, 1, 0.5, 0]), np.array([1, 1, 1, 0.2]), np.ones(4)
    )


@pytest.mark.parametrize('shade', [0, 128, 255])
def test_known_ground_is_tinted_and_unknown_ground_is_hatched(shade):
    prediction = four_patches(shade)
    overlay = draw_overlay(prediction)
    grip, slip, even, unknown = (patch.reshape(-1, 3).astype(int) for patch in np.hsplit(overlay[:24], 4))
    assert all(len(np.unique(patch, axis=0)) == 1 for patch in (grip, slip, even))
    assert grip[0, 2] > grip[0, 0] + 50
    assert slip[0, 0] > slip[0, 2] + 50
    assert np.ptp(unknown) == 255
    assert not np.ptp(unknown, axis=1).any()  # no colour that could pass for a probability
    assert (overlay[24:] == shade).all()
    assert (prediction.image.pixels == shade).all()
    assert overlay.flags.c_contiguous


def test_a_shrunk_prediction_gives_the_same_picture_smaller():
    prediction = four_patches(100)
    assert np.array_equal(draw_overlay(shrink(prediction, 48))[:, :36], draw_overlay(prediction)[::2, :72:2])


def test_each_atom_is_drawn_at_full_contrast():
    atoms = np.zeros((2, 64))
    atoms[0, 0], atoms[1, 63] = 0.01, -5
    sheet = draw_dictionary(atoms)[3:-3, 3:-3]
    assert sheet[0, 0].tolist() == [255] * 3
    assert sheet[-1, -1].tolist() == [0] * 3
    assert sheet[20, 20].tolist() == [127] * 3
