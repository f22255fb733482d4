"""Agreement on quadratic losses, whose joint minimum is known: the mean of the robots' own minima."""

import copy
import dataclasses

import numpy as np
import pytest

from d4l_ros.consensus.agent import Agent
from d4l_ros.consensus.quantise import quantise
from d4l_ros.consensus.saddle import SaddlePoint
from d4l_ros.consensus.transceiver import Layout, Transceiver
from d4l_ros.d4l._consensus import split
from d4l_ros.experiments.team_size.taught import grid_team
from d4l_ros.parameters import LearningParameters
from d4l_ros.values import MAX_STEP, PACKET_OVERHEAD, SECOND, Block, Kind, Roster

START = np.zeros((2, 64), np.float32), np.zeros((1, 80), np.float32)
CURVATURE = 0.2
TRIO = Roster.complete(['a', 'b', 'c'])


class Network:
    def __init__(self, team, loss=0.2, rehearses=False):
        self.rehearses, self.transceivers, self.started_ns = rehearses, {}, {}
        self.team, self.loss, self.now_ns = team, loss, 0
        self.rng = np.random.default_rng(0)
        self.agents = {name: self.newcomer(name) for name in team.names}
        common = [self.rng.normal(0, 0.05, part.shape) for part in START]
        self.minima = {name: [part + self.rng.normal(0, 0.03, part.shape) for part in common] for name in team.names}
        self.best = [np.mean(parts, axis=0) for parts in zip(*self.minima.values(), strict=True)]
        self.sent = []

    def newcomer(self, name, signature=7):
        agent = Agent(name, self.team, START, LearningParameters(dictionary_step=0.2), rehearses=self.rehearses)
        self.transceivers[name] = Transceiver(name, self.team, Layout(signature, agent.sweep_bytes))
        self.started_ns[name] = self.now_ns
        return agent

    def deliver(self, block):
        if self.transceivers[block.recipient].accepts(block):
            self.agents[block.recipient].hear(block)

    def run(self, seconds, passes=lambda block: True, mangle=lambda blocks: blocks):
        for _ in range(20 * seconds):
            self.now_ns += SECOND // 20
            blocks = []
            for name, agent in self.agents.items():
                dictionary, regressor = self.minima[name]
                gradients = CURVATURE * (agent.dictionary - dictionary), CURVATURE * (agent.regressor - regressor)
                if not agent.catching_up:
                    agent.descend(gradients, counts=True, self_reliant=True)
                agent.advance(elapsed_ns := self.now_ns - self.started_ns[name])
                blocks += self.transceivers[name].send(elapsed_ns, agent.parcel)
            self.sent += blocks
            for block in mangle(blocks):
                if block.recipient in self.agents and passes(block) and self.rng.random() >= self.loss:
                    self.deliver(block)

    def error(self, names=None, part=1):
        values = [(agent.dictionary, agent.regressor)[part] for agent in map(self.agents.get, names or self.agents)]
        return max(np.linalg.norm(own - self.best[part]) for own in values) / np.linalg.norm(self.best[part])


@pytest.fixture(scope='module')
def settled_once():
    network = Network(TRIO)
    network.run(90)
    network.sent.clear()
    return network


@pytest.fixture
def settled(settled_once):
    return copy.deepcopy(settled_once)


@pytest.mark.parametrize(
    'team', [TRIO, dataclasses.replace(TRIO, payload_bytes=66), grid_team(6, 4000)], ids=['trio', '66 bytes', 'grid']
)
@pytest.mark.parametrize('rehearses', [True, False], ids=['as shipped', 'weights alone'])
def test_the_team_finds_the_joint_minimum_within_its_budget(team, rehearses):
    network = Network(team, rehearses=rehearses)
    network.run(90)
    assert network.error(part=0) < 0.12
    assert network.error(part=1) < 0.12
    sizes = [len(block.values) + PACKET_OVERHEAD for block in network.sent]
    assert max(sizes) <= team.payload_bytes
    assert 0.9 < sum(sizes) / (90 * team.bytes_per_second) < 1
    assert {block.kind for block in network.sent} == set(Kind)


def test_robots_that_hear_nobody_find_their_own_minima():
    network = Network(TRIO, loss=1)
    network.run(30)
    assert network.error() > 0.3
    np.testing.assert_allclose(network.agents['a'].regressor, network.minima['a'][1], atol=1e-4)


def test_without_multiplier_blocks_the_team_agrees_on_a_worse_model(settled):
    network = Network(TRIO)
    network.run(90, passes=lambda block: block.kind != Kind.REGRESSOR_MULTIPLIER)
    assert network.error() > 1.5 * settled.error()


def test_repeats_and_disorder_do_no_harm():
    network, held = Network(TRIO), []

    def mangle(blocks):
        held.extend(blocks * 2)
        return [held.pop(network.rng.integers(len(held))) for _ in range(len(held) - 20)]

    network.run(90, mangle=mangle)
    assert network.error() < 0.15


@pytest.mark.parametrize(
    'passes',
    [lambda block: 'a' not in (block.sender, block.recipient), lambda block: block.sender != 'a'],
    ids=['cut off', 'heard by nobody'],
)
def test_what_the_team_knew_outlasts_a_broken_link(settled, passes):
    settled.run(120, passes=passes)
    assert settled.error() < 0.15
    assert settled.agents['b'].agreement()['a'].silent_s > 119
    settled.run(20)
    assert settled.error() < 0.12


def test_the_rest_keep_what_a_departed_robot_taught(settled):
    del settled.agents['a']
    settled.run(200)
    assert settled.error() < 0.15


def test_a_newcomer_copies_the_team_and_drags_nobody_back(settled):
    settled.agents['a'] = settled.newcomer('a')
    settled.minima['a'] = settled.best  # its memory is gone, so it pulls nowhere
    for _ in range(10):
        settled.run(1)
        assert settled.error(['b', 'c']) < 0.25
    assert settled.error() < 0.25
    assert settled.agents['a'].steps >= settled.agents['b'].steps - 20


def test_a_restored_robot_goes_on_where_it_stopped(settled):
    old, new = settled.agents['a'], settled.newcomer('a')
    new.inherit((old.dictionary, old.regressor), old.steps)
    new.restore(old.snapshot())
    settled.agents['a'] = new
    settled.run(30, passes=lambda block: False)
    assert settled.error() < 0.15


def test_another_model_is_named_and_ignored():
    network = Network(TRIO)
    network.agents['c'] = network.newcomer('c', signature=8)
    network.run(30)
    problems = network.transceivers['a'].problems
    assert network.agents['a'].agreement()['c'].silent_s is None
    assert problems['c'].startswith('c is ignored')
    assert not problems['b']


def test_no_block_breaks_the_model_or_stops_the_learning(settled):
    rng = np.random.default_rng(1)
    for _ in range(3000):
        values = rng.integers(-128, 128, rng.choice([0, 1, 40, 64]), dtype=np.int8)
        scale = rng.choice([0, 1e-7, -65504, 65504, np.inf, np.nan])
        step = int(rng.choice([0, 2000, MAX_STEP, 2**40]))
        settled.deliver(Block(7, 'b', 'a', Kind(rng.integers(4)), int(rng.integers(-1, 4)), step, scale, values))
    settled.run(1)
    assert all(np.isfinite(other.regressor).all() for other in settled.agents.values())
    wrecked = settled.error()
    settled.run(90)
    assert settled.error() < wrecked / 3


def test_quantised_values_are_close_and_their_scale_is_a_float16():
    rng = np.random.default_rng(2)
    for size in (0, 1e-9, 1e-5, 1e-3, 1, 100):
        numbers = size * rng.uniform(-1, 1, 64).astype(np.float32)
        scale, values = quantise(numbers)
        assert scale == np.float16(scale)
        assert np.abs(scale * values.astype(float) - numbers).max() <= size / 250 + 1e-7


@pytest.mark.parametrize('length', [0, 1, 46, 47, 81, 2048])
def test_blocks_cover_a_vector_once(length):
    parts = [np.arange(length)[block] for block in split(length, 46)]
    assert [index for part in parts for index in part] == list(range(length))
    assert all(0 < len(part) <= 46 for part in parts)


@pytest.mark.parametrize('dual_from', ['old', 'new'])
def test_the_saddle_point_solves_a_convex_problem(dual_from):
    minima = np.random.default_rng(3).standard_normal((4, 5))
    variable = SaddlePoint(np.zeros(5), [(0, 1), (1, 2), (2, 3)], 4, dual_from=dual_from)
    for _ in range(2000):
        variable.step(variable.values - minima, 0.05)
    np.testing.assert_allclose(variable.values, np.tile(minima.mean(axis=0), (4, 1)), atol=1e-6)
    np.testing.assert_allclose(variable.primal_gradient(variable.values - minima), 0, atol=1e-6)


@pytest.mark.parametrize(('dual_from', 'grows'), [('old', True), ('new', False)])
def test_on_a_flat_loss_the_saddle_point_never_settles(dual_from, grows):
    variable = SaddlePoint(np.zeros(1), [(0, 1)], 2, dual_from=dual_from)
    variable.values[0] = 1
    swings = []
    for _ in range(200):
        variable.step(np.zeros((2, 1)), 0.2)
        swings.append(abs(variable.dual_gradient().item()))
    assert max(swings[-50:]) > 0.9
    assert (max(swings) > 100) == grows
