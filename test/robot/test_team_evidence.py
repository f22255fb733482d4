"""Robots that hear each other, on grounds that differ in colour."""

from dataclasses import replace

import numpy as np
import pytest
from looks import TODAY_NS
from scipy.special import expit, logit

from d4l_ros.learning.evidence.log import Entry, Subject
from d4l_ros.learning.evidence.places import EARTH, Place
from d4l_ros.learning.features import statistics_of
from d4l_ros.learning.model import GRIP, SLIP
from d4l_ros.offline import merge
from d4l_ros.parameters import Parameters, override
from d4l_ros.robot.robot import Robot
from d4l_ros.values import KNOWN, SECOND, Kind, Roster

ASPHALT, SAND, BRICK, MUD, SNOW = (90, 90, 90), (190, 165, 115), (150, 80, 70), (70, 75, 40), (215, 220, 235)
PARAMETERS = override(Parameters(), {'learning.steps_per_second': 5})
HEALTHY = {'a': [(ASPHALT, GRIP), (SNOW, SLIP)], 'b': [(SAND, GRIP), (MUD, SLIP)]}


def patches(colour, rng, count=6):
    return (colour * (1 + rng.normal(0, 0.05, (count, 24, 24, 1)))).clip(0, 255).astype(np.uint8)


class Robots:
    def __init__(self, names, snapshots=None, day=0):
        team, self.rng, self.tick = Roster.complete(list(names)), np.random.default_rng(0), 0
        self.roster, self.members, self.start_ns = (
            team,
            {},
            TODAY_NS + round(day * 86400 + 120 * bool(snapshots)) * SECOND,
        )
        for name in names:
            self.start(name, (snapshots or {}).get(name))

    def start(self, name, snapshot=None):
        robot = self.members[name] = Robot(name, PARAMETERS, self.roster)
        robot.team.date(self.start_ns + self.tick * SECOND // 5)
        if snapshot:
            robot.restore(snapshot)
            robot.team.date(self.start_ns + self.tick * SECOND // 5)
            robot.step()

    def run(self, seconds, drives=None, heard=lambda block: True):
        """Each robot goes through its grounds, four seconds each."""
        for _ in range(5 * seconds):
            self.tick += 1
            for name, robot in self.members.items():
                if drive := (drives or {}).get(name):
                    ground, label, *tentative = drive[self.tick // 20 % len(drive)]
                    robot.teach(patches(ground, self.rng), label, tentative=bool(tentative))
                for block in filter(heard, robot.advance(self.tick * SECOND // 5)):
                    self.members[block.recipient].receive(block)

    def published(self, ground, names=None):
        """What all of them say."""
        verdicts = set()
        for name in names or self.members:
            probability, confidence = self.members[name].model.predict(patches(ground, self.rng, 30))
            verdicts.add('unknown' if confidence.mean() < KNOWN else 'slippery' if probability.mean() > 0.5 else 'firm')
        return ' or '.join(sorted(verdicts))

    def snapshots(self):
        return {name: robot.snapshot() for name, robot in self.members.items()}


@pytest.fixture(scope='module')
def saved():
    robots = Robots('ab')
    robots.run(24, HEALTHY)
    return robots.snapshots()


def test_gripped_ground_is_known_as_firm_before_anyone_has_slipped():
    robots = Robots('ab')
    robots.run(8, {'a': [(ASPHALT, GRIP)], 'b': [(SAND, GRIP, 'tentative')]})
    assert [robots.published(ground) for ground in (ASPHALT, SAND, MUD)] == ['firm', 'unknown', 'unknown']


def test_evidence_alone_teaches_a_teammate():
    robots = Robots('ab')
    robots.run(20, {'a': HEALTHY['a']}, heard=lambda block: block.kind == Kind.SUMMARY)
    assert [robots.published(ground) for ground in (ASPHALT, SNOW, BRICK)] == ['firm', 'slippery', 'unknown']


def test_a_seed_is_kept_by_a_robot_that_has_neither_its_memory_nor_its_weights(saved):
    teachers, heir = Robots('ab', saved), Robots('z', {'z': None})
    heir.members['z'].start_from(teachers.members['a'].model)
    heir.members['z'].undo()
    heir.run(30, {'z': [(BRICK, GRIP)]})
    assert [heir.published(ground) for ground in (MUD, SNOW, SAND, BRICK)] == ['slippery', 'slippery', 'firm', 'firm']


def test_a_change_wins_within_seconds_and_can_be_taken_back_after_a_restart(saved):
    robots = Robots('ab', saved)
    assert robots.published(ASPHALT) == 'firm'
    robots.run(3)
    robots.run(7, {'b': [(ASPHALT, SLIP)]})
    assert robots.published(ASPHALT) == 'slippery'
    robots.run(4, {'b': [(BRICK, SLIP)]})
    robots.run(4, {'b': [(MUD, SLIP)]})
    robots = Robots('ab', robots.snapshots(), day=0.01)
    assert robots.members['b'].undo(16) == 15 * 5 * 6
    robots.run(15)
    assert [robots.published(ground) for ground in (ASPHALT, BRICK, MUD)] == ['firm', 'unknown', 'slippery']


@pytest.mark.parametrize('learned', [0.5, 0.7, 0.9])
def test_changed_ground_stays_slippery_while_the_weights_have_learned_only_its_prototypes(saved, learned):
    robots = Robots('ab', saved)
    robots.run(3)
    robots.run(7, {'b': [(ASPHALT, SLIP)]})
    statistics = statistics_of(patches(ASPHALT, robots.rng, 30))
    lagging = np.full(len(statistics), expit(logit(learned) - 2))
    evidence = robots.members['a'].model.evidence
    probability, *_ = evidence.judge(statistics, lagging, lambda prototypes: np.full(len(prototypes), learned))
    assert probability.min() > 0.5


def test_all_of_a_robots_teaching_can_be_taken_back(saved):
    robots = Robots('ab', saved)
    robots.members['b'].undo()
    robots.run(12)
    assert [robots.published(ground) for ground in (ASPHALT, SNOW, SAND, MUD)] == ['firm', 'slippery', *['unknown'] * 2]


def test_ground_becomes_firm_again_only_after_long_grip(saved):
    robots = Robots('ab', {'a': saved['a']})
    del robots.members['b']
    robots.run(10, {'a': [(SNOW, GRIP)]}, heard=lambda block: False)
    assert robots.published(SNOW) != 'firm'
    robots.run(50, {'a': [(SNOW, GRIP)]}, heard=lambda block: False)
    assert [robots.published(ground) for ground in (SNOW, MUD)] == ['firm', 'slippery']


def test_a_faulty_robot_is_named_by_all_and_leaves_no_trace_on_the_others():
    robots = Robots('abc')
    robots.run(50, HEALTHY | {'c': [(ASPHALT, SLIP), (SAND, SLIP), (BRICK, SLIP)]})
    verdicts = [robots.published(each, 'ab') for each in (ASPHALT, SAND, MUD, BRICK)]
    assert (verdicts, robots.published(ASPHALT, 'c')) == (['firm', 'firm', 'slippery', 'unknown'], 'slippery')
    for name, robot in robots.members.items():
        (finding,) = robot.team.findings('')
        assert (finding.name, finding.sentence.startswith('This robot')) == ('distrusted_c', name == 'c')
        assert robot.status().neighbours['a' if name == 'c' else 'c'].problem == finding.sentence


def test_after_a_night_firm_ground_is_unknown_until_someone_grips_on_it(saved):
    robots = Robots('ab', saved, day=1)
    assert [robots.published(ground) for ground in (ASPHALT, SAND, SNOW)] == ['unknown', 'unknown', 'slippery']
    robots.run(4, {'b': [(ASPHALT, GRIP)]})
    assert [robots.published(ground) for ground in (ASPHALT, SAND, SNOW)] == ['firm', 'unknown', 'slippery']


def test_an_undo_survives_an_older_checkpoint(saved):
    robots = Robots('ab', saved)
    robots.run(8, {'a': [(BRICK, GRIP)]})
    older = robots.snapshots()['a']
    robots.members['a'].undo(8.1)
    robots.run(5)
    robots.members['a'].restore(older)  # as d4l/load does
    assert not robots.members['a'].learner.memory.held().times.max() > -8
    robots.start('a', older)
    assert robots.published(BRICK, 'a') == 'firm'
    robots.run(10)
    assert [robots.published(ground) for ground in (BRICK, ASPHALT)] == ['unknown', 'firm']


def test_a_seed_of_a_hundred_robots_does_not_delay_new_ice(saved):
    robots = Robots('ab', saved)
    evidence, rng = robots.members['a'].model.evidence, np.random.default_rng(0)
    looks = [entry._replace(felt=-1e4) for entry in evidence.entries]
    entries = []
    for name in (f'r{number}' for number in range(100)):
        entries += [looks[k % len(looks)]._replace(author=name, number=k) for k in range(64)]
        places = (Place(EARTH, *rng.uniform(43, 44, 2), 1, 1).body() for _ in range(127))
        entries += [Entry(name, Subject.PLACE, *each, -1e3) for each in enumerate(places)]
    for robot in robots.members.values():
        robot.start_from(replace(robot.model, evidence=replace(evidence, entries=tuple(entries))))
    robots.run(1)
    assert robots.published(ASPHALT) == 'firm'
    robots.run(3, {'a': [(ASPHALT, SLIP)]})
    assert robots.published(ASPHALT, 'a') == 'slippery'
    robots.run(3, {'a': [(ASPHALT, SLIP)]})
    assert robots.published(ASPHALT) == 'slippery'


@pytest.mark.parametrize('monday', ['undid', 'was distrusted', 'was plain'])
def test_no_monday_makes_tuesdays_ice_firm_in_a_merge(monday, monkeypatch):
    monkeypatch.setattr(merge, 'STEPS', 200)
    dry = [(ASPHALT, GRIP), (SAND, GRIP), (SNOW, SLIP)]
    first, second = Robots('ab'), Robots('a', day=-20_254 if monday == 'was plain' else 1)  # that is 1970
    first.run(30, {'a': [(ASPHALT, SLIP), (SAND, SLIP)] if monday == 'was distrusted' else dry, 'b': dry})
    if monday == 'undid':
        first.members['a'].undo()
        first.run(4)
    assert bool(first.members['b'].distrusts) == (monday == 'was distrusted')
    second.run(12, {'a': [(ASPHALT, SLIP), *dry[1:]]})
    merged = merge.merge([first.members['b'].model, second.members['a'].model])
    assert merged.predict(patches(ASPHALT, first.rng))[0].min() > 0.5
    if monday != 'was distrusted':
        probability, confidence = merged.predict(patches(SAND, first.rng))
        assert probability.mean() < 0.5 < confidence.mean()


def test_two_robots_of_one_name_are_named_and_lose_nothing():
    robots = Robots('ab')
    twins = [(Robot('a', PARAMETERS, robots.roster), drive) for drive in (HEALTHY['a'], [(BRICK, GRIP)])]
    other = robots.members['b']
    for tick in range(150):
        for twin, drive in twins:
            ground, label = drive[tick // 20 % len(drive)]
            twin.teach(patches(ground, robots.rng), label)
        for sender in other, *(twin for twin, _ in twins):
            for block in sender.advance(tick * SECOND // 5):
                for hearer in other, *(twin for twin, _ in twins):
                    hearer.receive(block)
    assert [finding.name for finding in other.team.findings('')] == ['twins_a']
    assert [robots.published(ground, 'b') for ground in (SNOW, BRICK)] == ['slippery', 'firm']


def test_tentative_grip_stays_tentative_through_a_checkpoint():
    robots = Robots('a')
    robots.run(16, {'a': [(ASPHALT, GRIP, 'tentative'), (MUD, SLIP)]})
    robots = Robots('a', robots.snapshots())
    robots.run(16, {'a': [(MUD, SLIP)]})
    assert [robots.published(ground) for ground in (ASPHALT, MUD)] == ['unknown', 'slippery']
    assert robots.members['a'].model.predict(patches(ASPHALT, robots.rng))[0].max() < 0.5
