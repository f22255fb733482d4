import dataclasses
import weakref
from types import SimpleNamespace

import numpy as np
import pytest

from d4l_ros.offline.replay import Replay
from d4l_ros.report.grounds import Grounds
from d4l_ros.report.robot_log import RobotLog
from d4l_ros.values import SECOND, Image


@pytest.fixture
def team(drives):
    """Enough of each drive for the first slip to teach."""
    return [
        SimpleNamespace(name=name, readings=drive[: len(drive) * 2 // 3].__iter__) for name, drive in drives.items()
    ]


def finish(replay):
    for _ in replay.run():
        pass
    return [core.model for core in replay.cores.values()]


def test_only_a_radio_teaches_slip_to_the_robot_that_never_slips(team):
    zigbee, ideal, alone = (Replay(team, radio=radio) for radio in ('zigbee', 'ideal', 'none'))
    assert [finish(replay)[1].knows_both_classes for replay in (zigbee, ideal, alone)] == [True, True, False]
    assert 0.05 < zigbee.radio.health('a200_0001')['a200_0002'].loss < 0.4
    assert ideal.radio.health('a200_0001')['a200_0002'].loss == 0
    assert ideal.radio.bytes_sent > 2 * zigbee.radio.bytes_sent
    assert alone.radio is None


def test_another_seed_gives_another_model(team):
    first, second = (finish(Replay(team[:1], seed=seed))[0] for seed in (0, 1))
    assert not np.array_equal(first.regressor, second.regressor)


@pytest.mark.parametrize('method', ['centralized', 'slides'])
def test_the_reference_methods_share_without_a_radio(team, method):
    replay = Replay(team, method=method)
    first, second = (model.regressor for model in finish(replay))
    assert replay.radio is None
    assert np.linalg.norm(first - second) < 0.5 * np.linalg.norm(first)


def test_a_robot_restarted_between_ticks_sees_and_hears_again(team):
    replay = Replay(team)
    for elapsed_ns in replay.run():
        if elapsed_ns == 12 * SECOND:
            replay.restart('a200_0002')
            assert not replay.cores['a200_0002'].model.regressor.any()
    restarted = replay.cores['a200_0002']
    assert 10 < restarted.status().images < 20
    assert restarted.maps() is not None
    assert restarted.status().knows_both_classes


def test_a_looping_recording_plays_on_and_few_of_its_images_are_held(drives):
    images = []

    def laps():
        for reading in 2 * drives['a200_0001']:
            if isinstance(reading, Image):
                reading = dataclasses.replace(reading, pixels=reading.pixels.copy())
                images.append(weakref.ref(reading.pixels))
            yield reading

    replay = Replay([SimpleNamespace(name='husky', readings=laps)], trackers=True)
    log = RobotLog('husky', Grounds())
    *_, elapsed_ns = replay.run(lambda name, output: log.add(output, replay.elapsed_ns / SECOND))
    assert elapsed_ns / SECOND == pytest.approx(52, abs=0.2)
    assert replay.cores['husky'].status().images == len(images)
    assert sum(image() is not None for image in images) < 20 < len(images) / 2
