"""Whole teams of bridges over the simulated link."""

import dataclasses
import pickle
import random

import pytest
from radio_helpers import block

from d4l_ros.offline.radio import SimulatedRadio, default_team
from d4l_ros.parameters import Parameters, override
from d4l_ros.radio.bridge import Bridge
from d4l_ros.values import CONTROL_SHARE, SECOND, Member, Roster

TICKS_PER_SECOND = 20


def grid(rows, columns, robot_bytes_per_second):
    cells = {(row, column): f'r{row:02}{column:02}' for row in range(rows) for column in range(columns)}
    neighbours = {
        name: tuple(cells[cell] for cell in cells if abs(cell[0] - row) + abs(cell[1] - column) == 1)
        for (row, column), name in cells.items()
    }
    return Roster(tuple(map(Member, neighbours)), neighbours, bytes_per_second=robot_bytes_per_second * len(cells))


class Run:
    """A team whose robots send as much as their learners may. It checks the budget at every tick."""

    def __init__(self, team, seed=0, **link):
        parameters = override(Parameters(), {f'simulated_link.{name}': value for name, value in link.items()})
        self.team = team
        self.radio = SimulatedRadio(team, parameters, seed=seed)
        self._tick = self.rounds = 0

    def run(self, seconds):
        arrived = []
        for _ in range(seconds * TICKS_PER_SECOND):
            elapsed, now_ns = self._tick / TICKS_PER_SECOND, self._tick * SECOND // TICKS_PER_SECOND
            while 84 * (self.rounds + 1) <= (1 - CONTROL_SHARE) * self.team.robot_bytes_per_second * elapsed:
                self.rounds += 1
                turns = self.team.neighbours.items()
                self.radio.send([block(name, to[self.rounds % len(to)], self.rounds) for name, to in turns], now_ns)
            arrived += self.radio.advance(now_ns)
            assert self.radio.bytes_sent <= self.team.bytes_per_second * elapsed
            self._tick += 1
        return arrived

    def silences(self):
        return [link.silent_s for name in self.team.names for link in self.radio.health(name).values()]


def pairs(blocks):
    return {(arrived.sender, arrived.recipient) for arrived in blocks}


@pytest.mark.parametrize('seed', range(3))
@pytest.mark.parametrize(
    ('team', 'seconds'), [(Roster.complete(list('abc')), 5), (grid(5, 10, 667), 8), (grid(5, 10, 40), 60)]
)
def test_every_handshake_is_soon_done_at_half_loss(team, seconds, seed):
    run = Run(team, seed, loss=0.5)
    run.run(seconds)
    assert None not in run.silences()


def test_once_greeted_only_the_link_loses_blocks():
    run = Run(Roster.complete(list('abc')), duplicates=0.3, jitter=1)
    run.run(10)
    before = run.rounds
    arrived = run.run(100)
    assert len({(heard.sender, heard.step) for heard in arrived}) == len(arrived)
    assert len(arrived) / (3 * (run.rounds - before)) == pytest.approx(0.8, abs=0.03)


def test_a_partition_heals_and_a_restarted_robot_rejoins():
    run = Run(Roster.complete(list('abc')), loss=0.5)
    assert len(pairs(run.run(8))) == 6
    run.radio.cut(['c'])
    run.run(1)
    assert pairs(run.run(60)) == {('a', 'b'), ('b', 'a')}
    assert [finding.name for finding in run.radio.findings('a')] == ['neighbour_silent']
    run.radio.cut(())
    assert len(pairs(run.run(3))) == 6
    run.radio.restart('a')
    run.run(5)
    assert len(pairs(run.run(3))) == 6
    assert run.radio.findings('a') == []


def test_a_robot_that_never_shows_up_costs_the_others_nothing_and_may_still_come():
    run = Run(Roster.complete(list('abc')), loss=0, outages=[3, 0, 100])
    run.run(10)
    before = run.rounds
    assert len(run.run(90)) == pytest.approx(run.rounds - before, abs=2)
    assert run.radio.health('a')['c'].silent_s is None
    assert len(pairs(run.run(3))) == 6


def test_a_bridge_grows_with_its_neighbours_not_with_the_team():
    small, large = (Bridge('r0101', grid(side, side, 667), b'', random.Random(0).randbytes) for side in (3, 15))
    assert len(pickle.dumps(large)) == pytest.approx(len(pickle.dumps(small)), abs=16)


def test_the_order_of_the_team_file_does_not_matter():
    team = Roster.complete(['a', 'b'])
    a = Bridge('a', team, b'', random.Random(0).randbytes)
    b = Bridge('b', dataclasses.replace(team, members=team.members[::-1]), b'', random.Random(1).randbytes)
    for now_ns in range(0, 3 * SECOND, SECOND):
        for sender, recipient in ((a, b), (b, a)):
            for packet in sender.advance(now_ns):
                recipient.receive(packet.payload)
    assert a.health()['b'].silent_s is not None


def test_without_a_team_file_the_budget_is_the_channels_rate():
    assert default_team(['a'], Parameters()).bytes_per_second == 2000
    assert default_team(['a'], override(Parameters(), {'simulated_link.bytes_per_second': 500})).bytes_per_second == 500
