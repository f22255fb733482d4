import numpy as np
import pytest
from looks import ASPHALT, BRICK, MUD, SAND, SNOW, Network

from d4l_ros.learning.evidence.doubt import Doubts
from d4l_ros.values import Roster
from d4l_ros.values.team import Trouble

TRIO = Roster.complete(['a', 'b', 'c'])
HEALTHY = {'a': [(ASPHALT, False), (SNOW, True)], 'b': [(SAND, False), (MUD, True)]}
FIRM = [(ASPHALT, False), (SAND, False), (BRICK, False)]
SLIPPING = [(ground, True) for ground, _ in FIRM]


def verdicts(network):
    return {store.evidence.doubts for store in network.stores.values()}


def is_firm(store, ground):
    """As published by weights that call everything firm."""
    probability, confidence = store.evidence.judge(
        ground[None], np.array([0.05]), lambda each: np.full(len(each), 0.05)
    )
    return bool(probability[0] < 0.5 < confidence[0])


def test_a_robot_that_slips_everywhere_is_left_out_by_all_until_it_agrees_again():
    network = Network(TRIO)
    network.run(40, HEALTHY | {'c': SLIPPING})
    assert verdicts(network) == {Doubts(frozenset('c'))}
    assert network.stores['a'].in_step == {'b'}
    assert is_firm(network.stores['a'], ASPHALT)
    network.run(40, HEALTHY | {'c': FIRM})
    assert verdicts(network) == {Doubts()}
    assert network.stores['a'].in_step == {'b', 'c'}


def test_a_fault_that_begins_later_is_found_too():
    network = Network(TRIO)
    network.run(30, HEALTHY | {'c': FIRM})
    assert verdicts(network) == {Doubts()}
    network.run(40, HEALTHY | {'c': SLIPPING})
    assert verdicts(network) == {Doubts(frozenset('c'))}


@pytest.mark.parametrize(
    'drive', [[(ASPHALT, True)], [(ASPHALT, True), (BRICK, False)]], ids=['only there', 'elsewhere']
)
def test_one_conflict_accuses_nobody_and_is_never_firm(drive):
    network = Network(TRIO)
    network.run(50, HEALTHY | {'c': drive})
    assert verdicts(network) == {Doubts()}
    assert [is_firm(network.stores['b'], ground) for ground in (ASPHALT, SAND)] == [False, True]


def test_a_robot_on_mostly_slippery_ground_is_cleared_by_a_little_firm_ground_of_its_own():
    network = Network(TRIO)
    network.run(10, HEALTHY | {'c': [(BRICK, False)]})
    network.run(60, HEALTHY | {'c': [(ASPHALT, True), (MUD, True)]})
    assert verdicts(network) == {Doubts()}


def test_with_one_shared_ground_a_doubted_robot_still_keeps_it_from_being_firm():
    network = Network(TRIO)
    network.run(40, HEALTHY | {'c': [(ASPHALT, True), (BRICK, True)]})
    assert verdicts(network) == {Doubts(frozenset('c'), heeded=frozenset('c'))}
    assert not is_firm(network.stores['a'], ASPHALT)


def test_a_robot_that_reports_trouble_needs_only_one_conflict():
    network = Network(TRIO)
    network.stores['c'].notify(trouble=Trouble.STUCK)
    network.run(30, HEALTHY | {'c': [(ASPHALT, True)]})
    assert network.stores['a'].notices['c'].trouble == Trouble.STUCK
    assert {each.distrusted for each in verdicts(network)} == {frozenset('c')}


def test_ground_that_has_changed_for_all_accuses_nobody():
    network = Network(TRIO)
    network.run(30, dict.fromkeys('abc', FIRM))
    network.run(40, {'c': SLIPPING})
    assert verdicts(network) == {Doubts()}
    assert not any(is_firm(network.stores['a'], ground) for ground, _ in FIRM)


def test_of_two_robots_both_are_named_and_neither_is_left_out():
    network = Network(Roster.complete(['a', 'c']))
    network.run(40, {'a': FIRM, 'c': SLIPPING})
    assert verdicts(network) == {Doubts(disputing=frozenset('ac'))}
    assert not is_firm(network.stores['a'], ASPHALT)


def test_slips_that_spill_over_borders_do_not_add_up():
    network = Network(Roster.complete(['a']))
    network.run(30, {'a': [(ASPHALT, False)] * 2 + [(SNOW, True)]})
    store = network.stores['a']
    for _ in range(10):
        network.run(10, {'a': [(ASPHALT, False)]})
        network.run(1, {'a': [(ASPHALT, True)]})
    assert is_firm(store, ASPHALT)
    network.run(5, {'a': [(ASPHALT, True)]})
    assert not is_firm(store, ASPHALT)
