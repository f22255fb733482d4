import dataclasses

import numpy as np
import pytest

from d4l_ros.errors import InputError
from d4l_ros.parameters import Parameters, override
from d4l_ros.robot.learner import MAX_STEPS_AT_ONCE
from d4l_ros.robot.robot import Robot
from d4l_ros.values import SECOND, Roster

GRIP, SLIP = 0, 1
ASPHALT, MUD, SNOW = ((90, 90, 90), 12), ((100, 70, 45), 8), ((215, 220, 235), 4)
PAIR = Roster.complete(['a', 'b'])


def patches(ground, rng, count=16):
    colour, roughness = ground
    return (colour + rng.normal(0, roughness, (count, 24, 24, 1))).clip(0, 255).astype(np.uint8)


def robot(name='a', team=PAIR, seed=0, **settings):
    parameters = override(Parameters(), {f'model.{key}': value for key, value in settings.items()})
    return Robot(name, parameters, team, seed=seed)


def drive(robots, grounds, seconds):
    """Each robot alternates between its own grounds, pairs of a look and a class."""
    rng = np.random.default_rng(1)
    for tick in range(20 * seconds):
        for own, kinds in zip(robots, grounds, strict=True):
            if tick % 4 == 0:
                ground, label = kinds[tick // 60 % len(kinds)]
                own.teach(patches(ground, rng), label)
            for block in own.advance(tick * SECOND // 20):
                for other in robots:
                    other.receive(block)


def slip_share(model, ground):
    return np.mean(model.predict(patches(ground, np.random.default_rng(2), 100))[0] > 0.5)


@pytest.fixture(scope='module')
def taught():
    pair = [robot('a'), robot('b')]
    drive(pair, [[(ASPHALT, GRIP)], [(MUD, SLIP)]], 35)
    return pair


def test_robots_with_one_class_each_learn_both(taught):
    for each in taught:
        assert each.model.knows_both_classes
        assert [slip_share(each.model, ground) for ground in (ASPHALT, MUD)] == [0, 1]


def test_new_ground_is_learned_after_a_teammate_has_left_and_its_ground_is_kept(taught):
    left_alone = robot()
    left_alone.restore(taught[0].snapshot())
    assert slip_share(left_alone.model, SNOW) < 0.5
    drive([left_alone], [[(ASPHALT, GRIP), (SNOW, SLIP)]], 40)
    assert [slip_share(left_alone.model, ground) for ground in (ASPHALT, MUD, SNOW)] == [0, 1, 1]


def test_a_snapshot_restores_whole_or_not_at_all(taught):
    snapshot, other = taught[0].snapshot(), robot()
    for name in snapshot.keys() - {'model.site', 'model.features', 'model.atoms', 'model.pooling'}:  # have defaults
        with pytest.raises(InputError):
            other.restore({key: array for key, array in snapshot.items() if key != name})
        assert not other.model.regressor.any()
    other.restore(snapshot)
    for name, array in other.snapshot().items():
        if name != 'model.evidence.idle':  # which counts the time in the file
            np.testing.assert_array_equal(array, snapshot[name], name)


def test_a_model_of_another_shape_is_refused_by_name(taught):
    with pytest.raises(InputError, match=r'model\.atoms = 32, not 16'):
        robot(atoms=16).start_from(taught[0].model)


def test_the_site_and_the_payload_keep_teams_apart():
    others = [robot(), robot(site='quarry'), robot(team=dataclasses.replace(PAIR, payload_bytes=66))]
    assert len({each.signature for each in others}) == 3


def test_steps_follow_the_clock_and_build_no_backlog(taught):
    own = robot()
    own.start_from(taught[0].model)
    counts = []
    for milliseconds in (0, 1, 2, 100, 3_600_000, 0, 50):
        before = own.model.steps
        own.advance(milliseconds * SECOND // 1000)
        counts.append(own.model.steps - before)
    assert counts == [0, 0, 0, 2, MAX_STEPS_AT_ONCE, 0, 1]


def drive_straight(robots, labels, seconds):
    """Each robot goes through its own list of a look, a class and whether that is tentative."""
    rng = np.random.default_rng(1)
    for tick in range(20 * seconds):
        for own, kinds in zip(robots, labels, strict=True):
            if tick % 4 == 0:
                ground, label, tentative = kinds[tick // 20 % len(kinds)]
                own.teach(patches(ground, rng, 4), label, tentative=tentative)
            for block in own.advance(tick * SECOND // 20):
                for other in robots:
                    other.receive(block)


def known_share(model, ground):
    return np.mean(model.predict(patches(ground, np.random.default_rng(2), 100))[1] > 0.5)


def test_tentative_grip_teaches_what_wheelspin_does_not_look_like_and_makes_nothing_known():
    alone = robot(team=Roster.complete(['a']))
    drive_straight([alone], [[(ASPHALT, GRIP, True), (MUD, SLIP, False)]], 20)
    assert [slip_share(alone.model, ground) for ground in (ASPHALT, MUD)] == [0, 1]
    assert [known_share(alone.model, ground) for ground in (ASPHALT, MUD)] == [0, 1]


def test_tentative_grip_never_outvotes_a_turn_on_any_robot():
    pair = [robot('a'), robot('b')]
    straight = [(SNOW, GRIP, True)] * 9
    drive_straight(
        pair, [[*straight, (SNOW, SLIP, False), *[(MUD, SLIP, False)] * 5], [*straight, (ASPHALT, GRIP, False)]], 32
    )
    assert [slip_share(each.model, SNOW) for each in pair] == [1, 1]
