import numpy as np
import pytest
from looks import ASPHALT, BRICK, MUD, SAND, SNOW, TODAY_NS, Network, feel, started, verdicts, wait

from d4l_ros.learning.evidence.knowledge import GRIP_LIFETIME, SLIP_LIFETIME
from d4l_ros.values import SECOND, Roster
from d4l_ros.values.team import Trouble

TRIO = Roster.complete(['a', 'b', 'c'])
FIRM, FROST = ([(ASPHALT, slip), (SAND, slip)] for slip in (False, True))
DRY = dict.fromkeys('abc', (*FIRM, (MUD, True)))


def published(network, ground):
    return [verdicts(team.evidence, [ground])[0] for team in network.teams.values()]


def findings(team):
    return {finding.name: finding.sentence for finding in team.findings('')}


@pytest.mark.parametrize('drive', [FROST, FROST + FROST + FIRM], ids=['always', 'mostly'])
def test_a_robot_that_slips_where_others_grip_is_outvoted_but_believes_its_wheels(drive):
    network = Network(TRIO)
    network.run(30, DRY)
    network.run(85, DRY | {'c': drive})
    assert published(network, ASPHALT) == ['firm', 'firm', 'slippery']
    for team in network.teams.values():
        assert 'slips where a and b grip' in findings(team)['distrusted_c']
    assert network.teams['a'].in_step == {'b', 'c'}
    network.run(120, DRY)
    assert published(network, ASPHALT) == ['firm'] * 3
    assert not any(map(findings, network.teams.values()))


def test_the_vote_ends_when_the_others_stop_gripping():
    network = Network(TRIO)
    network.run(60, DRY | {'c': FROST})
    assert published(network, ASPHALT)[0] == 'firm'
    network.run(80, {'c': FROST})
    assert 'firm' not in published(network, ASPHALT)


def test_frost_while_the_others_are_parked_is_slippery_for_all_despite_earlier_stray_slips():
    network = Network(TRIO)
    for ground in ASPHALT, SAND:
        feel(network.teams['c'], ground, 3, slip=True)
    network.run(36, DRY)
    network.run(90, {'c': FROST})
    assert published(network, ASPHALT) == published(network, SAND) == ['slippery'] * 3
    assert not any(map(findings, network.teams.values()))


def test_a_teammate_that_is_switched_on_and_stays_parked_thaws_nothing():
    network = Network(TRIO)
    network.run(36, DRY)
    saved, network.teams['c'].paused = network.teams['c'].snapshot(), True
    network.run(10, {'a': [(ASPHALT, True)]})
    for team in network.teams.values():
        wait(team, 2400)
    network.teams['c'] = started('c', TRIO, 'again')
    network.teams['c'].take_up(saved)
    network.run(40)
    assert published(network, ASPHALT) == ['slippery'] * 3


def test_one_patch_of_ice_warns_the_team_and_accuses_nobody():
    network, gravel = Network(TRIO), {name: [(ASPHALT, False)] for name in 'abc'}
    network.run(10, gravel)
    network.run(6, gravel | {'c': [(ASPHALT, True)]})
    assert published(network, ASPHALT) == ['slippery'] * 3
    for _ in range(10):
        network.run(5, gravel)
        assert not any(map(findings, network.teams.values()))
    assert published(network, ASPHALT) == ['firm'] * 3


def test_slips_that_spill_over_borders_do_not_add_up():
    network = Network(TRIO)
    for _ in range(10):
        network.run(10, {name: [(ASPHALT, False)] for name in 'abc'})
        network.run(1, {name: [(ASPHALT, True)] for name in 'abc'})
        assert published(network, ASPHALT) == ['firm'] * 3


def test_a_robot_whose_labels_may_be_noise_proves_nothing_firm_but_its_slips_still_object():
    network = Network(TRIO)
    network.run(10, {'a': [(ASPHALT, False)]})
    network.teams['c'].trouble = Trouble.GUESSING
    network.run(20, {'c': [(ASPHALT, True), (BRICK, False)]})
    assert (published(network, ASPHALT)[0], published(network, BRICK)[0]) == ('unknown', 'unknown')
    assert 'cannot predict' in findings(network.teams['a'])['trouble_c']


@pytest.mark.parametrize(
    ('off', 'verdict'), [(60, 'firm'), (GRIP_LIFETIME, 'unknown'), (-60, 'unknown'), (-TODAY_NS / SECOND, 'unknown')]
)
def test_grip_perishes_while_a_robot_is_off_and_comes_back_in_a_second(off, verdict):
    team, resumed = started(), started(salt='again')
    team.date(TODAY_NS)
    feel(team, ASPHALT, 20, slip=False)
    team.review()
    resumed.take_up(team.snapshot())
    resumed.date(TODAY_NS + round(off * SECOND))
    resumed.review()
    assert verdicts(resumed.evidence, [ASPHALT]) == [verdict]
    feel(resumed, ASPHALT, 3, slip=False)
    resumed.review()
    assert verdicts(resumed.evidence, [ASPHALT]) == ['firm']


def test_an_old_slip_makes_nothing_known_but_never_yields_to_an_older_grip():
    team = started()
    feel(team, SNOW, 20, slip=False)
    feel(team, SNOW, 20, slip=True)
    known = []
    for seconds in 0, SLIP_LIFETIME:
        wait(team, seconds)
        team.review()
        known.append(team.evidence.consulted.slippery.tolist())
        assert verdicts(team.evidence, [SNOW]) != ['firm']
    assert known == [[True], []]


def test_a_prototype_carries_the_mean_traction_of_its_labels():
    network = Network(TRIO)
    for traction in 0.1, 0.3, 0.1, 0.3:
        network.teams['a'].add_prototype(MUD[None], slip=True, traction=traction)
    network.run(2)
    assert network.teams['c'].evidence.prototypes.traction == pytest.approx([0.2], abs=0.04)


def test_a_grip_that_spilled_onto_mud_neither_lifts_its_slips_nor_accuses_anyone():
    network = Network(TRIO)
    network.run(20, {'a': [(MUD, True)]})
    for team in network.teams.values():
        wait(team, 400)
    border = np.array([MUD, *[SAND] * 7])
    for _ in range(9):
        network.teams['b'].add_prototype(border, slip=False)
    network.run(5)
    assert network.teams['a'].evidence.verdict.taught[network.teams['a'].evidence.weighed.slippery].min() > 0.9
    assert not any(map(findings, network.teams.values()))
