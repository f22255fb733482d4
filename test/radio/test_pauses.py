import math
import random

import pytest
from radio_helpers import SIGNATURE, block

from d4l_ros.parameters import Parameters
from d4l_ros.radio.bridge import Bridge
from d4l_ros.radio.pauses import Pauses
from d4l_ros.robot.robot import Robot
from d4l_ros.values import SECOND, Agreement, Roster

PAIR = Roster.complete(['a', 'b'])
UNHEARD = Agreement(None, math.nan)


@pytest.mark.parametrize('bytes_per_second', [2000, 40])
def test_a_pause_is_known_across_a_lossy_radio_until_the_robot_falls_silent(bytes_per_second):
    team, rng = Roster.complete(['a', 'b'], bytes_per_second=bytes_per_second), random.Random(0)
    bridges = {name: Bridge(name, team, b'key', rng.randbytes) for name in 'ab'}
    a, b = Pauses('a', team), Pauses('b', team)
    seen_paused = []
    for now_ns in range(0, 200 * SECOND, SECOND // 5):
        for notice in a.notices(SIGNATURE, now_ns) if now_ns < 150 * SECOND else []:
            bridges['a'].send(notice)
        for bridge in bridges.values():
            for recipient, payload in bridge.advance(now_ns):
                for heard in bridges[recipient].receive(payload) if rng.random() > 0.2 else []:
                    assert b.receive(heard, now_ns)
        seen_paused.append(b.amend('a', UNHEARD, now_ns).paused)
    assert all(seen_paused[5 * 30 : 5 * 150])
    assert not any(seen_paused[5 * 175 :])
    assert bridges['a'].dropped_blocks == 0


def test_any_other_block_ends_the_pause():
    (notice,) = Pauses('a', PAIR).notices(SIGNATURE, 0)
    b = Pauses('b', PAIR)
    b.receive(notice, 0)
    assert 'a is paused' in b.amend('a', UNHEARD, SECOND).problem
    assert not b.receive(block('a', 'b'), SECOND)
    assert b.amend('a', UNHEARD, SECOND) is UNHEARD


def test_a_learner_that_knows_nothing_of_notices_ignores_them():
    robot = Robot('b', Parameters(), PAIR)
    robot.receive(*Pauses('a', PAIR).notices(robot.signature, 0))
    assert (robot.status().neighbours['a'].silent_s, robot.status().neighbours['a'].problem) == (None, '')
