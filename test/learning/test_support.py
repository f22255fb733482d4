"""The rule for known ground, on patches of one colour and an even texture."""

import dataclasses

import cv2
import numpy as np
import pytest

from d4l_ros.learning.evidence.knowledge import Estimate
from d4l_ros.learning.features import STATISTICS
from d4l_ros.learning.model import GRIP, SLIP, Model
from d4l_ros.learning.support import Support
from d4l_ros.mapping.patches import gaussian_blend
from d4l_ros.parameters import Parameters
from d4l_ros.robot.robot import Robot
from d4l_ros.values import KNOWN, SECOND, Reason

SAND, PAVING, GRASS, CLAY = (170, 150, 125), (110, 110, 112), (70, 120, 45), (150, 70, 110)
BLEND = gaussian_blend(np.mgrid[:6, :6].reshape(2, -1).T * 0.15)
WET, BLUE_SHADE, LOW_SUN = 0.6, (0.33, 0.37, 0.44), (1.2, 1.03, 0.85)


def ground(colour, gains=1.0, *, blur=0.0, seed=0, count=36):
    noise = np.random.default_rng(seed).normal(0, 1, (count * 24, 24)).astype(np.float32)
    texture = 1 + 0.2 * cv2.GaussianBlur(noise, (0, 0), np.hypot(0.6, blur)).reshape(count, 24, 24, 1)
    return np.rint(texture * colour * gains).clip(0, 255).astype(np.uint8)


def taught(*lessons):
    robot = Robot('a', Parameters())
    for tick in range(120):
        colour, gains, label = lessons[tick // 10 % len(lessons)]
        robot.teach(ground(colour, gains, seed=tick + 1, count=12), label)
        robot.advance(tick * SECOND // 4)
    return robot.model


def reason(model, patches):
    assessment = model.assess(patches, BLEND)
    np.testing.assert_array_equal(assessment.confidence >= KNOWN, assessment.reason <= Reason.SLIPPERY)
    return Reason(np.bincount(assessment.reason).argmax())


@pytest.fixture(scope='module')
def model():
    return taught((SAND, 1, GRIP), (GRASS, 1, SLIP), (PAVING, 1, GRIP))


@pytest.mark.parametrize('light', [1.0, 0.9, 1.25, BLUE_SHADE, LOW_SUN])
def test_light_that_its_colour_bears_out_leaves_ground_known(model, light):
    assert [reason(model, ground(colour, light)) for colour in (SAND, GRASS)] == [Reason.FIRM, Reason.SLIPPERY]


def test_darkened_ground_may_be_wet_if_it_was_firm_and_stays_slippery_if_it_was_that(model):
    assert [reason(model, ground(colour, WET)) for colour in (SAND, GRASS)] == [Reason.MAY_BE_WET, Reason.SLIPPERY]


def test_darkened_ground_is_firm_once_it_has_been_gripped_on():
    felt = taught((SAND, 1, GRIP), (GRASS, 1, SLIP), (SAND, WET, GRIP))
    assert reason(felt, ground(SAND, WET)) is Reason.FIRM


@pytest.mark.parametrize('light', [(0.75, 0.6, 0.48), 2.0], ids=['mud', 'frost'])
def test_light_that_its_colour_belies_does_not_make_ground_firm(model, light):
    assert reason(model, ground(PAVING, light)) is not Reason.FIRM


def test_a_softer_camera_changes_nothing(model):
    assert [reason(model, ground(colour, blur=0.8)) for colour in (SAND, GRASS)] == [Reason.FIRM, Reason.SLIPPERY]


def test_ground_that_is_liker_to_slippery_ground_is_not_firm_whatever_the_weights_say(model):
    sand = model.evidence.consulted[~model.evidence.consulted.slippery][:1]
    mud = dataclasses.replace(sand, statistics=sand.statistics + 0.3 * np.eye(STATISTICS)[3])
    estimate = Estimate(np.zeros(2), np.zeros(2), firm=sand, slippery=mud)
    patches = np.vstack([sand.statistics, mud.statistics])
    assert Support().judge(patches, estimate).reason.tolist() == [Reason.FIRM, Reason.CONTESTED]
    assert Support().judge(patches, estimate._replace(slippery=mud[:0])).reason.tolist() == [Reason.FIRM] * 2


def test_new_ground_is_unfamiliar(model):
    assert reason(model, ground(CLAY)) is Reason.UNFAMILIAR


def test_slippery_needs_a_looser_likeness_than_firm():
    swapped = [taught((SAND, 1, label), (GRASS, 1, 1 - label)) for label in (GRIP, SLIP)]
    pinker = ground(SAND, (1, 0.955, 1))
    assert [reason(each, pinker) for each in swapped] == [Reason.UNFAMILIAR, Reason.SLIPPERY]


def test_the_nearest_felt_ground_is_of_the_patchs_own_kind(model):
    for colour, slippery in (SAND, False), (GRASS, True):
        assessment = model.assess(ground(colour), BLEND)
        assert (assessment.prototypes.slippery[assessment.nearest] == slippery).all()


def test_a_model_file_keeps_the_rule_that_it_was_saved_with(model):
    lenient = dataclasses.replace(model, support=Support(Support().allowance._replace(darker=1.0)))
    stored = Model.from_arrays(lenient.to_arrays())
    assert stored.support == lenient.support
    assert reason(stored, ground(SAND, WET)) is Reason.FIRM
