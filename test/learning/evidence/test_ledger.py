import itertools

import numpy as np
import pytest
from looks import ASPHALT, MUD, SAND, SNOW, feel

from d4l_ros.errors import InputError
from d4l_ros.learning.evidence.joining import joined
from d4l_ros.learning.evidence.knowledge import MAX_CONSULTED, Evidence
from d4l_ros.learning.evidence.ledger import MAX_AUTHORS, Entry, Ledger
from d4l_ros.learning.evidence.own_prototypes import CAPACITY
from d4l_ros.learning.evidence.prototypes import Prototypes
from d4l_ros.learning.evidence.store import EvidenceStore
from d4l_ros.learning.evidence.wire import Codec
from d4l_ros.learning.likeness import plain_distances
from d4l_ros.values import Roster


def random_entries(rng, count, authors='abc', slots=4):
    return [
        Entry(
            str(rng.choice(list(authors))), *map(int, rng.integers([slots, 3])), rng.bytes(10), -float(rng.integers(99))
        )
        for _ in range(count)
    ]


def evidence_of(*grounds, name='a'):
    store = EvidenceStore(name, Roster.complete([name]))
    for ground, slip in grounds:
        feel(store, ground, 20, slip=slip)
    store.review()
    return store.evidence


def knows(evidence, ground, slip):
    own = evidence.consulted
    return plain_distances(ground[None], own.statistics[own.slippery == slip]).min(initial=9) < 0.5


def test_entries_merge_in_any_order_and_any_number_of_times():
    rng = np.random.default_rng(0)
    entries = random_entries(rng, 60)
    entries += [entry._replace(felt=entry.felt + 1) for entry in entries]
    results = []
    for _ in range(5):
        ledger = Ledger()
        for index in [*rng.permutation(len(entries)), *rng.integers(len(entries), size=30)]:
            ledger.merge(entries[index])
        results.append(ledger.entries)
    assert len(results[0]) == 12
    assert all(result == results[0] for result in results)


def test_any_body_is_a_prototype_that_is_written_as_it_was_read():
    entries = random_entries(np.random.default_rng(1), 300)
    prototypes = Prototypes.of(entries)
    assert len(prototypes) > 280
    assert np.abs(prototypes.statistics).max() < 5.4
    assert set(prototypes.bodies()) <= {entry.body for entry in entries}


def test_the_bytes_of_an_entry_are_those_of_the_docs():
    data = bytes.fromhex('01 05 000102 0b') + bytes(10)
    (entry,) = Codec(['b', 'a']).decode(data, 100.0)
    assert (entry.author, entry.slot, entry.version, entry.felt) == ('b', 5, 258, 99.0)
    bits = '1' + '01000' + '00100' + '001000' + '100110' + '100000' * 7 + '10000' * 2 + '01101'
    one = Prototypes.of([entry._replace(body=int(bits, 2).to_bytes(10, 'big'))])
    assert (one.slippery[0], one.slips[0], one.grips[0], one.since[0]) == (True, 3, 1, 96)
    np.testing.assert_allclose(one.statistics[0], [1, *[0] * 9, -1], atol=1e-6)


def test_only_ages_cross_the_radio_and_none_is_overstated():
    codec, entries = Codec(['a', 'b']), random_entries(np.random.default_rng(2), 50, authors=['a', 'b', 'höhle'])
    for entry in entries:
        (heard,) = codec.decode(codec.encode(entry, 0.0), 5000.0)
        assert heard[:4] == entry[:4]
        assert -0.9 * entry.felt - 0.1 <= 5000 - heard.felt <= -entry.felt + 1e-6


def test_any_bytes_are_entries_or_refused():
    rng, codec, read = np.random.default_rng(3), Codec([f'r{number}' for number in range(200)]), 0
    for _ in range(2000):
        data = rng.choice([b'', b'\xff']) + rng.bytes(rng.choice([15, 16, 18, 32, 64]))
        try:
            read += len(codec.decode(data, 0.0))
        except ValueError:
            continue
    assert read > 100


def test_strangers_cannot_crowd_out_the_team_and_what_is_consulted_is_bounded():
    rng, ledger = np.random.default_rng(4), Ledger(['a'])
    for entry in random_entries(rng, 3000, authors=[f'stranger {number}' for number in range(2000)], slots=256):
        ledger.merge(entry)
    assert ledger.merge(random_entries(rng, 1, authors='a')[0])
    assert len({author for author, _ in ledger.entries}) == MAX_AUTHORS
    assert len(Evidence(tuple(ledger.entries.values())).consulted) <= 2 * MAX_CONSULTED


def test_a_ground_driven_briefly_outlasts_endless_other_ground():
    store, rng = EvidenceStore('a', Roster.complete(['a'])), np.random.default_rng(5)
    feel(store, MUD, 12, slip=True)
    for _ in range(150):
        store.now += 5
        feel(store, ASPHALT + rng.normal(0, 0.6, len(ASPHALT)).astype(np.float32), 3, slip=False, rng=rng)
        store.review()
    assert CAPACITY / 2 < len(store.evidence.prototypes) <= CAPACITY
    assert knows(store.evidence, MUD, True)


def test_a_stored_ledger_is_read_back_or_refused():
    evidence = evidence_of((ASPHALT, False), (SNOW, True))
    arrays = evidence.to_arrays()
    assert set(Evidence.from_arrays(arrays).entries) == set(evidence.entries)
    for name, wrong in ('author', 1), ('slot', 256), ('version', -1), ('age', np.nan):
        with pytest.raises(InputError, match=name):
            Evidence.from_arrays(arrays | {name: np.full_like(arrays[name], wrong)})
    with pytest.raises(InputError, match='names'):
        Evidence.from_arrays(arrays | {'authors': np.array(['\x1b[2J'])})


def test_two_days_of_one_robot_both_survive_a_merge():
    days = [evidence_of((ASPHALT, False), (SNOW, True)), evidence_of((SAND, False), (MUD, True))]
    results = [joined(order) for order in itertools.permutations([*days, days[0]])]
    assert len({result.entries for result in results}) == 1
    assert all(knows(results[0], *each) for each in [(ASPHALT, False), (SNOW, True), (SAND, False), (MUD, True)])
    assert joined([results[0], results[0]]).entries == results[0].entries


def test_a_robot_that_is_merged_out_does_not_come_back_from_a_teammates_copy():
    theirs = evidence_of((SNOW, True), name='b')
    store = EvidenceStore('a', Roster.complete(['a', 'b']))
    store.take_up(joined([evidence_of((ASPHALT, False)), theirs], without=['b']))
    store.take_up(theirs)
    assert (knows(store.evidence, ASPHALT, False), knows(store.evidence, SNOW, True)) == (True, False)
