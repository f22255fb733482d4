import dataclasses

import numpy as np
import pytest
from looks import ASPHALT, BRICK, MUD, SAND, SNOW, Network, feel, started, summary, wait

from d4l_ros.experiments.team_size.taught import grid_team
from d4l_ros.learning.evidence.prototypes import Prototypes
from d4l_ros.learning.evidence.wire import Codec
from d4l_ros.values import Block, Kind, Roster

ENTRY_BYTES = 16
PAIR = Roster.complete(['a', 'b'])


def scattered(team, count, seed=0):
    """So many prototypes of grip."""
    for ground in np.random.default_rng(seed).uniform(-4, 4, (count, len(ASPHALT))).astype(np.float32):
        feel(team, ground, 3, slip=False)


@pytest.mark.parametrize('payload_bytes', [66, 84])
def test_everything_crosses_a_lossy_chain_and_then_takes_few_bytes(payload_bytes):
    network = Network(dataclasses.replace(grid_team(5, 2000), payload_bytes=payload_bytes), loss=0.3)
    for seed, team in enumerate(network.teams.values()):
        scattered(team, 8, seed)
    network.run(60)
    first, *others = network.contents()
    assert len(first) == 40
    assert all(other == first for other in others)
    assert max(network.sizes) <= network.roster.block_length
    assert max(network.sizes[-40:]) == ENTRY_BYTES
    assert all(team.most_urgent() is None for team in network.teams.values())


def test_new_slip_goes_first_and_ground_that_the_neighbour_knows_last():
    network = Network(PAIR)
    ours, theirs = network.teams.values()
    feel(theirs, ASPHALT, 20, slip=False)
    network.run(3)
    for ground, slip in (ASPHALT, False), (SAND, False), (BRICK, False), (SNOW, True):
        feel(ours, ground, 20, slip=slip)
    wait(ours, 100)
    ours.review()
    assert ours.most_urgent() == 'b'
    sent = Prototypes.of(Codec(PAIR.names).decode(summary(ours, 'a', 'b').values.tobytes(), 0.0))
    np.testing.assert_allclose(sent.statistics[[0, -1]], [SNOW, ASPHALT], atol=0.2)


def test_a_robot_that_restarts_empty_gets_its_own_evidence_back_and_keeps_the_new():
    network = Network(PAIR, loss=0.2)
    scattered(network.teams['a'], 20)
    network.run(25)
    network.teams['a'] = restarted = started('a', PAIR, salt='again')
    feel(restarted, MUD, 2, slip=True)
    network.run(14)
    ours, theirs = network.contents()
    assert ours == theirs
    own = restarted.evidence.prototypes
    assert (own.slippery.sum(), (~own.slippery).sum()) == (1, 20)


def test_a_seeds_authors_reach_a_teammate_by_name():
    yesterday, network = started('retired_7'), Network(PAIR)
    feel(yesterday, SNOW, 10, slip=True)
    yesterday.review()
    network.teams['a'].take_up(yesterday.evidence)
    network.run(3)
    assert network.teams['b'].evidence.consulted.author.tolist() == ['retired_7']


def test_nonsense_from_a_neighbour_breaks_nothing():
    rng, team = np.random.default_rng(0), started('a', PAIR, salt='again')
    for _ in range(150):
        values = rng.integers(-128, 128, rng.choice([0, 7, 16, 64]), np.int8)
        values[::ENTRY_BYTES] = rng.integers(2, size=len(values[::ENTRY_BYTES]))
        team.receive(Block(0, 'b', 'a', Kind.SUMMARY, int(rng.integers(256)), int(rng.integers(2**24)), -3.5, values))
        wait(team, 0.3)
        feel(team, MUD, 1, slip=True, rng=rng)
        team.review()
        assert len(team.parcel('b').values) <= PAIR.block_length
    *answers, _, _ = team.evidence.judge(
        np.array([MUD, SAND]), np.array([0.9, 0.1]), lambda each: np.full(len(each), 0.5)
    )
    assert len(team.evidence.prototypes) > 30
    assert ((np.array(answers) >= 0) & (np.array(answers) <= 1)).all()
