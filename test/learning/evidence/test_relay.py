import dataclasses

import numpy as np
import pytest
from looks import ASPHALT, BRICK, MUD, SAND, SNOW, Network, feel

from d4l_ros.experiments.team_size.taught import grid_team
from d4l_ros.learning.evidence.prototypes import Prototypes
from d4l_ros.learning.evidence.store import EvidenceStore
from d4l_ros.learning.evidence.wire import ENTRY_BYTES, Codec
from d4l_ros.values import Block, Kind, Roster

PAIR = Roster.complete(['a', 'b'])


def scattered(store, count, seed=0):
    """So many prototypes of grip."""
    for ground in np.random.default_rng(seed).uniform(-4, 4, (count, len(ASPHALT))).astype(np.float32):
        feel(store, ground, 3, slip=False)


@pytest.mark.parametrize('payload_bytes', [66, 84])
def test_everything_crosses_a_lossy_chain_and_then_takes_few_bytes(payload_bytes):
    network = Network(dataclasses.replace(grid_team(5, 2000), payload_bytes=payload_bytes), loss=0.3)
    for seed, store in enumerate(network.stores.values()):
        scattered(store, 8, seed)
    network.run(60)
    first, *others = network.contents()
    assert len(first) == 40
    assert all(other == first for other in others)
    assert max(network.sizes) <= network.team.block_length
    assert max(network.sizes[-40:]) == ENTRY_BYTES
    assert all(store.most_urgent() is None for store in network.stores.values())


def test_new_slip_goes_first_and_ground_that_the_neighbour_knows_last():
    network = Network(PAIR)
    ours, theirs = network.stores.values()
    feel(theirs, ASPHALT, 20, slip=False)
    network.run(3)
    for ground, slip in (ASPHALT, False), (SAND, False), (BRICK, False), (SNOW, True):
        feel(ours, ground, 20, slip=slip)
    ours.now += 100
    ours.review()
    assert ours.most_urgent() == 'b'
    sent = Prototypes.of(Codec(PAIR.names).decode(ours.parcel('b').values.tobytes(), 0.0))
    np.testing.assert_allclose(sent.statistics[[0, -1]], [SNOW, ASPHALT], atol=0.2)


def test_a_robot_that_restarts_empty_gets_its_own_evidence_back_and_keeps_the_new():
    network = Network(PAIR, loss=0.2)
    for _ in range(3):
        scattered(network.stores['a'], 20)
        network.run(1)
    network.run(25)
    network.stores['a'] = restarted = EvidenceStore('a', PAIR)
    feel(restarted, MUD, 2, slip=True)
    network.run(14)
    ours, theirs = network.contents()
    assert ours == theirs
    own = restarted.author.prototypes
    assert (own.slippery.sum(), (~own.slippery).sum()) == (1, 20)


def test_a_seeds_authors_reach_a_teammate_by_name():
    yesterday, network = EvidenceStore('retired_7', Roster.complete(['retired_7'])), Network(PAIR)
    feel(yesterday, SNOW, 10, slip=True)
    yesterday.review()
    network.stores['a'].take_up(yesterday.evidence)
    network.run(3)
    assert network.stores['b'].evidence.consulted.author.tolist() == ['retired_7']


def test_nonsense_from_a_neighbour_breaks_nothing():
    rng, store = np.random.default_rng(0), EvidenceStore('a', PAIR)
    for _ in range(150):
        values = rng.integers(-128, 128, rng.choice([0, 7, 16, 64]), np.int8)
        values[::ENTRY_BYTES] = rng.integers(2, size=len(values[::ENTRY_BYTES]))
        store.receive(Block(0, 'b', 'a', Kind.SUMMARY, int(rng.integers(256)), int(rng.integers(2**24)), -3.5, values))
        store.now += 0.3
        feel(store, MUD, 1, slip=True, rng=rng)
        store.review()
        assert len(store.parcel('b').values) <= PAIR.block_length
    answers = store.evidence.judge(np.array([MUD, SAND]), np.array([0.9, 0.1]), lambda each: np.full(len(each), 0.5))
    assert len(store.evidence.prototypes) > 50
    assert ((np.array(answers) >= 0) & (np.array(answers) <= 1)).all()
