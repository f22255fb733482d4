import itertools
import math

import numpy as np
import pytest
from looks import ASPHALT, BRICK, MUD, SAND, SNOW, TODAY_NS, Network, feel, started, verdicts, wait

from d4l_ros.errors import InputError
from d4l_ros.learning.evidence.joining import joined
from d4l_ros.learning.evidence.knowledge import MAX_CONSULTED, Evidence
from d4l_ros.learning.evidence.log import BODY_BYTES, MAX_AUTHORS, MAX_MARK_BYTES, Entry, Log, Subject
from d4l_ros.learning.evidence.prototypes import Prototypes, bodies
from d4l_ros.learning.evidence.thinning import ROOM
from d4l_ros.learning.evidence.wire import Codec
from d4l_ros.learning.likeness import plain_distances
from d4l_ros.values import Roster


def random_entries(rng, count, authors='abc', numbers=4, subjects=(Subject.GRIP, Subject.SLIP)):
    def entry(subject):
        body = rng.bytes(BODY_BYTES.get(subject, 20))
        body = bytes([0, 0, 0, body[0] % numbers]) if subject == Subject.UNDO else body
        return Entry(str(rng.choice(list(authors))), subject, int(rng.integers(numbers)), body, -99 * rng.random())

    return [entry(Subject(subject)) for subject in rng.choice(subjects, count)]


def evidence_of(*grounds, name='a'):
    team = started(name)
    team.date(TODAY_NS)
    for ground, slip in grounds:
        feel(team, ground, 20, slip=slip)
    team.review()
    return team.snapshot()


def knows(evidence, ground, slip):
    own = evidence.consulted
    return plain_distances(ground[None], own.statistics[own.slippery == slip]).min(initial=9) < 0.5


def test_entries_merge_in_any_order_and_any_number_of_times():
    rng = np.random.default_rng(0)
    entries = random_entries(rng, 90, numbers=8, subjects=list(Subject))
    entries += [entry._replace(felt=entry.felt + 1, idle=60.0) for entry in entries]
    orders = ([*rng.permutation(len(entries)), *rng.integers(len(entries), size=30)] for _ in range(5))
    first, *others = (Log(entries=[entries[index] for index in order]) for order in orders)
    assert first.undone
    assert len(first.entries) > 30
    kept = [{(*entry[:4], entry.idle) for entry in log.entries.values()} for log in (first, *others)]
    assert kept == kept[:1] * 5


def test_any_body_is_a_prototype_that_is_written_as_it_was_read():
    entries = random_entries(np.random.default_rng(1), 300)
    read = Prototypes.of(entries)
    assert np.abs(read.statistics).max() < 5.4
    assert bodies(read.statistics, read.count, read.streak, read.traction) == [entry.body for entry in entries]


def test_the_bytes_of_an_entry_are_those_of_the_docs():
    bits = '01' + '100' + '0110' + '100110' + '100000' * 7 + '10000' * 2 + '01101'
    data = bytes.fromhex('01 2828 00000102') + int(bits, 2).to_bytes(9, 'big')
    (entry,) = Codec(['b', 'a']).decode(data, 100.0)
    assert (*entry.key, entry.felt, entry.idle) == ('b', Subject.SLIP, 258, 99.0, 300.0)
    one = Prototypes.of([entry])
    np.testing.assert_allclose([*one.count, *one.streak, *one.traction], [2.8, 8, 0.4])
    np.testing.assert_allclose(one.statistics[0], [1, *[0] * 9, -1], atol=1e-6)


def test_only_ages_cross_the_radio_and_rounding_never_favours_a_grip():
    codec, rng = Codec(['a', 'b']), np.random.default_rng(2)
    for entry in random_entries(rng, 99, authors=['a', 'b', 'höhle'], subjects=list(Subject)):
        data = codec.encode(entry._replace(idle=100.0), 0.0)
        (heard,) = codec.decode(data, 5000.0)
        assert (heard[:4], heard.idle, len(data)) == (entry[:4], 300, codec.size(entry))
        younger = heard.felt - 5000 - entry.felt
        assert 0 <= (-younger if entry.subject == Subject.GRIP else younger) < 0.02 * (1 - entry.felt)


def test_any_bytes_are_entries_or_refused():
    rng, codec, read = np.random.default_rng(3), Codec([f'r{number}' for number in range(200)]), 0
    for _ in range(2000):
        data = rng.choice([b'', b'\xff']) + rng.bytes(rng.choice([7, 8, 15, 16, 18, 32]))
        try:
            read += len(codec.decode(data, 0.0))
        except ValueError:
            continue
    assert read > 100


def test_strangers_cannot_crowd_out_the_team_and_what_is_consulted_is_bounded():
    rng = np.random.default_rng(4)
    log = Log(['a'], random_entries(rng, 3000, authors=[f'stranger {number}' for number in range(900)], numbers=256))
    assert log.merge(random_entries(rng, 1, authors='a')[0])
    assert len({author for author, *_ in log.entries}) == MAX_AUTHORS
    assert MAX_CONSULTED < len(Evidence(tuple(log.entries.values())).consulted) <= 2 * MAX_CONSULTED


def test_a_brief_change_outlasts_endless_other_ground_and_an_undo_finds_older_lessons():
    team, rng = started(), np.random.default_rng(5)
    for ground, slip in (ASPHALT, False), (ASPHALT, True), (BRICK, False):
        wait(team, 20)
        feel(team, ground, 14, slip=slip)
    for number in range(500):
        wait(team, 6)
        feel(team, (SAND, MUD)[number % 2] + rng.normal(0, 0.3, len(MUD)), 9, slip=bool(number % 2), rng=rng)
        if number % 10 == 0:
            team.review()
    assert ROOM[Subject.GRIP] < len(team.evidence.prototypes) <= 2 * ROOM[Subject.GRIP]
    grounds, published = (ASPHALT, BRICK, SAND), ['slippery', 'firm', 'firm']
    assert verdicts(team.evidence, grounds) == published
    team.undo(2500)
    team.review()
    assert verdicts(team.evidence, grounds) == published
    assert team.evidence.prototypes.felt.max() < team.now - 2500


def test_a_stored_log_is_read_back_or_refused():
    evidence = evidence_of((ASPHALT, False), (SNOW, True))
    arrays = evidence.to_arrays()
    assert set(Evidence.from_arrays(arrays).entries) == set(evidence.entries)
    for name, wrong in ('author', 1), ('subject', 8), ('number', -1), ('age', np.nan), ('idle', -1):
        with pytest.raises(InputError, match=name):
            Evidence.from_arrays(arrays | {name: np.full_like(arrays[name], wrong)})
    with pytest.raises(InputError, match='length'):
        Evidence.from_arrays(arrays | {'length': np.array([8, 10], np.uint8)})
    with pytest.raises(InputError, match='names'):
        Evidence.from_arrays(arrays | {'authors': np.array(['\x1b[2J'])})


def test_two_days_of_one_robot_both_survive_a_merge():
    days = [evidence_of((ASPHALT, False), (SNOW, True)), evidence_of((SAND, False), (MUD, True))]
    results = [joined(order) for order in itertools.permutations([*days, days[0]])]
    assert len({result.entries for result in results}) == 1
    assert all(knows(results[0], *each) for each in [(ASPHALT, False), (SNOW, True), (SAND, False), (MUD, True)])


def test_a_robot_that_is_merged_out_does_not_come_back_from_a_teammates_copy():
    theirs, team = evidence_of((SNOW, True), name='b'), started('a', Roster.complete(['a', 'b']))
    team.date(TODAY_NS)
    team.take_up(joined([evidence_of((ASPHALT, False)), theirs], without=['b']))
    team.take_up(theirs)
    team.review()
    assert (knows(team.evidence, ASPHALT, False), knows(team.evidence, SNOW, True)) == (True, False)


def test_a_mark_and_its_look_outlast_an_undo_until_any_robot_takes_it_back():
    network, body = Network(Roster.complete(['a', 'b'], payload_bytes=65)), bytes(range(MAX_MARK_BYTES))
    a, b = network.teams.values()
    key = a.mark(body)
    network.run(3)
    b.add_marked(key, MUD[None])
    for team in a, b:
        team.undo(math.inf)
    network.run(5)
    assert [(team.marks(), knows(team.evidence, MUD, True)) for team in (a, b)] == [({key: body}, True)] * 2
    older = a.snapshot()
    b.unmark(key)
    network.run(5)
    a.take_up(older)
    network.run(1)
    assert [(team.marks(), knows(team.evidence, MUD, True)) for team in (a, b)] == [({}, False)] * 2
