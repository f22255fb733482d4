import itertools

import pytest

from d4l_ros.errors import InputError
from d4l_ros.links.simulated import Channel
from d4l_ros.parameters.radio import SimulatedLinkParameters
from d4l_ros.values import SECOND

PER_SECOND = 100


def arrivals(seconds, *, seed=0, **parameters):
    """Send numbered 50-byte packets from a to b, and return each arrival's number and tick."""
    channel = Channel('abc', SimulatedLinkParameters(**parameters), seed=seed)
    found = []
    for tick in range(seconds * PER_SECOND):
        channel.advance(7 * SECOND + tick * SECOND // PER_SECOND)
        channel.transmit('a', 'b', tick.to_bytes(50, 'big'))
        found += [(int.from_bytes(packet, 'big'), tick) for packet in channel.collect('b')]
    assert channel.collect('c') == []
    return found


@pytest.mark.parametrize(('loss', 'burst', 'mean_run'), [(0.2, 1, 1.25), (0.5, 1, 2), (0.2, 10, 10), (0.9, 2, 10)])
def test_losses_have_the_given_share_and_runs(loss, burst, mean_run):
    numbers = sorted(number for number, _ in arrivals(400, loss=loss, burst=burst))
    runs = [later - earlier - 1 for earlier, later in itertools.pairwise(numbers) if later > earlier + 1]
    assert 1 - len(numbers) / 40000 == pytest.approx(loss, abs=0.02)
    assert sum(runs) / len(runs) == pytest.approx(mean_run, rel=0.1)


def test_total_loss_delivers_nothing():
    assert arrivals(2, loss=1) == []


def test_jitter_reorders_within_its_bounds_and_duplicates_repeat():
    found = arrivals(20, loss=0, delay=0.5, jitter=0.2, duplicates=0.25)
    numbers = [number for number, _ in found]
    assert all(50 <= tick - number <= 71 for number, tick in found)
    assert numbers != sorted(numbers)
    assert len(numbers) / len(set(numbers)) == pytest.approx(1.25, abs=0.03)


def test_a_slow_channel_carries_its_rate_and_keeps_no_long_backlog():
    found = arrivals(20, loss=0, bytes_per_second=1000)
    assert 19_500 < 50 * len(found) <= 20_000
    assert max(tick - number for number, tick in found) < 2.5 * PER_SECOND


@pytest.mark.parametrize(('robot', 'affected'), [(0, True), (1, True), (2, True), (3, False)])
def test_an_outage_silences_its_robot(robot, affected):
    numbers = {number for number, _ in arrivals(4, loss=0, outages=(robot, 1, 2))}
    assert set(range(300)) - numbers == (set(range(100, 200)) if affected else set())


@pytest.mark.parametrize('outages', [(4, 0, 1), (1.5, 0, 1), (1, 60, 30)])
def test_an_impossible_outage_is_refused(outages):
    with pytest.raises(InputError, match=r'simulated_link\.outages'):
        arrivals(1, outages=outages)


def test_the_seed_decides():
    assert arrivals(3, seed=1) == arrivals(3, seed=1) != arrivals(3, seed=2)
