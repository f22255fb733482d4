"""Bridges joined in memory by a wire that records everything and loses what a test tells it to."""

import dataclasses
import math
import pickle
import random

import numpy as np
import pytest
from radio_helpers import SIGNATURE, block, fields

from d4l_ros.errors import InputError
from d4l_ros.radio import packet as wire
from d4l_ros.radio.bridge import Bridge
from d4l_ros.values import SECOND, Roster, Severity

KEY = bytes(range(32))
TICKS_PER_SECOND = 20


class Pair:
    """Robots a and b, whose clocks disagree by years, each sending five blocks a second."""

    def __init__(self, seed=0, **settings):
        self.rng = random.Random(seed)
        self.team = Roster.complete(['a', 'b'], **settings)
        self.bridges, self.clocks = {}, {}
        self.signatures = {'a': SIGNATURE, 'b': SIGNATURE}  # None for a learner that says nothing
        self.loses = lambda recipient: False
        self.alter = lambda packet: packet
        self.recorded, self.delivered = [], []
        self.tick = 0
        self.restart('a')
        self.restart('b')

    def restart(self, name, key=KEY):
        self.bridges[name] = Bridge(name, self.team, key, self.rng.randbytes)
        self.clocks[name] = self.rng.randrange(10**18)

    def run(self, seconds, meanwhile=lambda: None):
        """Return how many blocks a and b heard."""
        before = len(self.delivered)
        for _ in range(round(seconds * TICKS_PER_SECOND)):
            self.tick += 1
            for name, other in ('ab', 'ba'):
                if self.tick % 4 == 0 and (signature := self.signatures[name]) is not None:
                    length = self.team.block_length
                    self.bridges[name].send(block(name, other, self.tick, length=length, signature=signature))
                for packet in self.bridges[name].advance(self.clocks[name] + self.tick * SECOND // TICKS_PER_SECOND):
                    self.recorded.append(packet)
                    if not self.loses(other):
                        self.deliver(other, self.alter(packet.payload))
            meanwhile()
        return tuple(sum(heard.recipient == name for heard in self.delivered[before:]) for name in 'ab')

    def deliver(self, recipient, payload):
        blocks = self.bridges[recipient].receive(payload)
        self.delivered += blocks
        return blocks

    def finding(self, name):
        (finding,) = self.bridges[name].findings('b' if name == 'a' else 'a')
        return finding


@pytest.mark.parametrize('payload_bytes', [65, 84, 1400])
def test_blocks_arrive_unchanged_in_packets_that_fit(payload_bytes):
    pair = Pair(payload_bytes=payload_bytes)
    pair.run(1)
    assert pair.run(10) == (50, 50)
    assert max(len(packet.payload) for packet in pair.recorded) == min(payload_bytes, 84)
    for heard in pair.delivered:
        assert fields(heard) == fields(block(heard.sender, heard.recipient, heard.step, length=pair.team.block_length))
    health = pair.bridges['a'].health()['b']
    assert (health.loss, health.refused, health.problem) == (0, 0, '')


@pytest.mark.parametrize('restarted', ['', 'a', 'b', 'ab'])
def test_a_recording_is_refused_and_leaves_the_link_working(restarted):
    pair = Pair()
    pair.run(5)
    recording = list(pair.recorded)
    for name in restarted:
        pair.restart(name)
    for _ in range(2):  # before the new handshake, and after it
        assert not any(pair.deliver(*packet) for packet in recording)
        pair.run(3)
    assert pair.run(10, lambda: pair.deliver(*pair.rng.choice(recording))) == (50, 50)
    assert pair.bridges['a'].health()['b'].refused > 50


def test_a_recording_does_not_pass_for_a_living_robot():
    pair = Pair()
    pair.run(5)
    recording = list(pair.recorded)
    pair.loses = lambda recipient: True
    pair.run(10, lambda: pair.deliver(*pair.rng.choice(recording)))
    assert pair.bridges['a'].health()['b'].silent_s >= 10


@pytest.mark.parametrize('seed', range(8))
def test_no_block_is_heard_twice_whatever_happens_and_the_link_then_heals(seed):
    pair = Pair(seed)
    rng = pair.rng

    def mischief():
        for packet in rng.choices(pair.recorded, k=3) if pair.recorded else ():
            pair.deliver(*packet)
        if rng.random() < 0.01:
            pair.restart(rng.choice('ab'))

    pair.loses = lambda recipient: rng.random() < 0.5
    assert min(pair.run(120, mischief)) > 30
    pair.loses = lambda recipient: False
    pair.run(5)
    assert pair.run(4) == (20, 20)
    assert len({(heard.sender, heard.step) for heard in pair.delivered}) == len(pair.delivered)


def test_a_link_that_works_one_way_keeps_carrying_that_way():
    pair = Pair()
    pair.run(1)
    pair.loses = lambda recipient: recipient == 'a'
    assert pair.run(60) == (0, 300)
    assert pair.finding('a').name == 'neighbour_silent'
    pair.loses = lambda recipient: False
    assert pair.run(1) == (5, 5)
    assert pair.bridges['a'].findings('b') == []


def test_a_link_that_never_worked_both_ways_says_so():
    pair = Pair()
    pair.loses = lambda recipient: recipient == 'a'
    assert pair.run(10) == (0, 0)
    assert 'does not hear this robot' in pair.finding('b').sentence


def test_a_newcomer_hears_the_team_before_it_has_spoken():
    pair = Pair()
    pair.run(5)
    pair.signatures['b'] = None
    pair.restart('b')
    pair.run(2)
    assert pair.run(20) == (0, 100)
    assert pair.delivered[-1].signature == SIGNATURE
    assert pair.bridges['a'].health()['b'].silent_s <= 2.1  # its hellos show that it is there
    pair.signatures['b'] = SIGNATURE
    assert pair.run(1) == (5, 5)


def test_another_model_is_named_and_ignored_until_it_is_put_right():
    pair = Pair()
    pair.run(2)
    pair.signatures['b'] = SIGNATURE + 1
    pair.loses = lambda recipient: True  # so that the announcement is missed
    pair.run(1)
    pair.loses = lambda recipient: False
    assert pair.run(10) == (0, 0)
    assert pair.finding('a').sentence.startswith('b has another model')
    assert pair.finding('b').sentence.startswith('a has another model')
    pair.signatures['b'] = SIGNATURE
    pair.run(1)
    assert pair.run(2) == (10, 10)


def test_one_recorded_hello_does_not_divert_a_later_handshake_for_good():
    pair = Pair()
    pair.run(2)
    old_hello = pair.recorded[0]
    pair.restart('a')
    pair.run(3)
    pair.signatures['a'] = SIGNATURE + 1
    pair.loses = lambda recipient: recipient == 'b'
    pair.run(1)
    pair.loses = lambda recipient: False
    pair.deliver(*old_hello)
    pair.run(10)
    assert pair.finding('b').sentence.startswith('a has another model')


def test_another_version_is_named_and_ignored():
    pair = Pair()
    pair.alter = lambda packet: bytes([packet[0] + 16]) + packet[1:]
    assert pair.run(10) == (0, 0)
    assert pair.finding('a').sentence.startswith('Packets from b have format version 3')
    assert pair.finding('a').severity == Severity.ERROR


@pytest.mark.parametrize('key', [b'', bytes(32)])
def test_another_key_is_named_and_ignored(key):
    pair = Pair()
    pair.restart('b', key)
    assert pair.run(10) == (0, 0)
    assert pair.finding('a').sentence.startswith('Packets from b fail authentication')


def test_a_counter_that_runs_out_begins_again_under_a_new_ticket():
    pair = Pair()
    pair.run(3)
    hello = wire.parse(next(packet.payload for packet in pair.recorded if packet.recipient == 'a'))
    nearly_spent = dataclasses.replace(hello, highest=wire.MAX_COUNTER - 5)
    pair.deliver('a', wire.encode(nearly_spent, KEY, wire.hello_context('b', 'a')))
    pair.run(5)
    assert max(int.from_bytes(packet.payload[2:6], 'big') for packet in pair.recorded) == wire.MAX_COUNTER
    assert pair.run(2) == (10, 10)


def test_floods_neither_grow_a_bridge_nor_starve_its_blocks():
    pair = Pair(bytes_per_second=2 * 5 * 84 / 0.96)
    rng = pair.rng

    def flood():
        hello = wire.Hello(1, rng.getrandbits(32), True, rng.randbytes(6), rng.randbytes(6), 0, rng.getrandbits(32))
        pair.deliver('a', wire.encode(hello, KEY, wire.hello_context('b', 'a')))
        pair.deliver('a', rng.randbytes(rng.randrange(100)))

    pair.run(2)
    pair.signatures['b'] = None
    pair.run(20, flood)
    size = len(pickle.dumps(pair.bridges['a']))
    assert pair.run(200, flood)[1] > 0.7 * 5 * 200
    assert len(pickle.dumps(pair.bridges['a'])) < 1.2 * size


def test_a_greedy_learner_gets_the_budget_and_no_more_with_its_newest_blocks():
    pair = Pair(bytes_per_second=400)
    pair.run(30)
    bridge = pair.bridges['a']
    assert bridge.bytes_sent == sum(len(packet.payload) for packet in pair.recorded if packet.recipient == 'b')
    assert 0.95 * 200 * 30 < bridge.bytes_sent <= 200 * 30
    assert bridge.dropped_blocks > 50
    assert pair.tick - pair.delivered[-1].step < 2 * TICKS_PER_SECOND


def test_health_measures_loss_and_rates():
    pair = Pair()
    pair.loses = lambda recipient: recipient == 'a' and pair.tick % 16 == 0
    pair.run(60)
    health = pair.bridges['a'].health()['b']
    assert health.loss == pytest.approx(0.25, abs=0.01)
    assert health.sent_bytes_per_second == pytest.approx(5 * 84, rel=0.03)
    assert health.received_bytes_per_second == pytest.approx(0.75 * 5 * 84, rel=0.03)


@pytest.mark.parametrize(
    'change',
    [
        {'sender': 'b'},
        {'recipient': 'z'},
        {'version': 1},
        {'step': 2**24},
        {'scale': math.nan},
        {'scale': 1e5},
        {'values': np.zeros(47, np.int8)},
    ],
)
def test_a_block_that_cannot_travel_is_refused(change):
    with pytest.raises(InputError):
        Pair(payload_bytes=66).bridges['a'].send(dataclasses.replace(block('a', 'b', length=46), **change))
