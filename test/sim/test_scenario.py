import cv2
import numpy as np
import pytest

from d4l_ros.errors import InputError
from d4l_ros.sim.grounds import MAX_GROUNDS, SLIPS, drawn, load_grounds, sample_grounds
from d4l_ros.sim.scenario import Scenario
from d4l_ros.sim.score import Examiner
from d4l_ros.values import Imu


@pytest.mark.parametrize('n_robots', [2, 3, 4, 10])
def test_a_team_drives_all_the_ground_but_no_robot_does(n_robots):
    scenario = Scenario(n_robots)
    assert set().union(*scenario.driven.values()) == set(scenario.grounds)
    assert all(scenario.left_to_teammates(name) for name in scenario.names)
    slips = [any(ground.slippery for ground in scenario.robot(name).world.grounds) for name in scenario.names]
    assert slips == [True] * (n_robots - 1) + [False]


def test_a_lone_robot_drives_all_the_ground():
    scenario = Scenario(1)
    assert scenario.robot('a200_0001').world.grounds == scenario.grounds


def test_the_seed_decides_the_drive():
    def gyro(seed):
        readings = Scenario(seed=seed).recordings(2)[0].readings()
        return [reading for reading in readings if isinstance(reading, Imu)]

    assert gyro(1) == gyro(1) != gyro(2)


class Rule:
    def __init__(self, is_slippery):
        self._is_slippery = is_slippery

    def predict(self, patches, blend):
        return 1.0 * self._is_slippery(*patches.mean(axis=(1, 2)).T), np.ones(len(patches))


def test_the_examiner_tells_what_a_model_knows_from_what_it_does_not():
    examiner = Examiner(Scenario())
    timid = Rule(lambda red, green, blue: red > 0)
    knows_snow = Rule(lambda red, green, blue: blue > 1.04 * red)
    knows_both = Rule(lambda red, green, blue: green > red)
    assert examiner.accuracy(timid) == examiner.accuracy_on_teammates_ground(timid, 'a200_0003') == 0.5
    assert examiner.accuracy(knows_both) > 0.97
    scores = [examiner.accuracy_on_teammates_ground(knows_snow, name) for name in Scenario().names]
    assert scores == pytest.approx([0.5, 1.0, 0.75], abs=0.03)


def photographs(folder, *names):
    for name in names:
        cv2.imwrite(str(folder / name), np.full((30, 40, 3), (10, 20, 200), np.uint8))
    return folder


def slippery_names(grounds):
    return {ground.name for ground in grounds if ground.slippery}


def test_file_names_say_which_photographs_are_slippery(tmp_path):
    photographs(tmp_path, 'office.png', 'WetGrass.JPG', 'snow_02.jpg', 'pavé 1.png', '._mud.jpg')
    (tmp_path / 'SOURCE.md').touch()
    grounds = load_grounds(tmp_path)
    assert len(grounds) == 4
    assert slippery_names(grounds) == {'WetGrass', 'snow_02'}
    assert grounds[0].photo[0, 0].tolist() == pytest.approx((200, 20, 10), abs=3)
    assert slippery_names(load_grounds(tmp_path, ['office.png', 'pavé 1'])) == {'office', 'pavé 1'}


def test_file_names_say_how_a_photograph_is_slippery(tmp_path):
    ice, mud, _ = load_grounds(photographs(tmp_path, 'black_ice.png', 'mud.png', 'road.png'))
    assert (ice.friction, ice.grip, mud.grip) == (SLIPS['ice']['friction'], 1, SLIPS['mud']['grip'])


def test_the_seed_draws_the_grounds_and_always_both_classes():
    pairs = {drawn(sample_grounds(), 2, seed) for seed in range(50)}
    assert len(pairs) == 3 * 2 and all(slippery.slippery and not firm.slippery for firm, slippery in pairs)
    with pytest.raises(InputError, match='ask for 2 to 5'):
        drawn(sample_grounds(), 6, 0)


@pytest.mark.parametrize(
    'names, slippery, cause',
    [
        (['mud.png'], [], 'holds 1 JPEG or PNG'),
        ([f'{index}.png' for index in range(MAX_GROUNDS + 1)], [], f'2 to {MAX_GROUNDS}'),
        (['road.png', 'sand.png'], [], 'No photograph'),
        (['mud.png', 'ice.png'], [], 'Every photograph'),
        (['road.png', 'sand.png'], ['snad'], "no photograph 'snad'"),
    ],
)
def test_an_unusable_folder_is_refused(tmp_path, names, slippery, cause):
    with pytest.raises(InputError, match=cause):
        load_grounds(photographs(tmp_path, *names), slippery)


def test_a_damaged_or_huge_photograph_is_named(tmp_path):
    road = photographs(tmp_path, 'road.jpg', 'mud.png') / 'road.jpg'
    road.write_bytes(road.read_bytes()[:-10])
    with pytest.raises(InputError, match=r'road\.jpg is not a readable image'):
        load_grounds(tmp_path)
    (photographs(tmp_path, 'road.jpg') / 'mud.png').write_text('<html>Not found</html>')
    with pytest.raises(InputError, match=r'mud\.png is not a readable image'):
        load_grounds(tmp_path)
    cv2.imwrite(str(tmp_path / 'mud.png'), np.zeros((9000, 9000), np.uint8), [cv2.IMWRITE_PNG_BILEVEL, 1])
    with pytest.raises(InputError, match=r'mud\.png has over 67 megapixels'):
        load_grounds(tmp_path)
