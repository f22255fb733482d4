from types import SimpleNamespace

import pytest

from d4l_ros.offline.timeline import interleave
from d4l_ros.values import SECOND, Reading


def play(*, shared_clock=False, **times):
    recordings = [
        SimpleNamespace(name=name, readings=[Reading(0, round(second * SECOND)) for second in seconds].__iter__)
        for name, seconds in times.items()
    ]
    return [(name, due_ns / SECOND) for due_ns, name, _ in interleave(recordings, shared_clock=shared_clock)]


def test_recordings_start_together_unless_their_clocks_agree():
    times = {'a': [100, 101, 104], 'b': [103, 105]}
    assert play(**times) == [('a', 0), ('b', 0), ('a', 1), ('b', 2), ('a', 4)]
    assert play(**times, shared_clock=True) == [('a', 0), ('a', 1), ('b', 3), ('a', 4), ('b', 5)]


@pytest.mark.parametrize('shared_clock', [False, True])
@pytest.mark.parametrize(
    ('logged', 'due'),
    [
        ([0, 1, 1e9, 1e9 + 1], [0, 1, 6, 7]),  # the clock was set
        ([50, 54, 58, 50, 54], [0, 4, 8, 8, 12]),  # the bag loops
        ([0, 2, 1.5, 3], [0, 2, 2, 3]),  # one reading is late
    ],
)
def test_time_neither_stalls_nor_runs_backwards(logged, due, shared_clock):
    assert [second for _, second in play(a=logged, shared_clock=shared_clock)] == due


def test_on_a_shared_clock_a_silence_is_skipped_only_if_it_is_everyones():
    assert play(a=[0, 12], b=[4, 8, 1000], shared_clock=True) == [('a', 0), ('b', 4), ('b', 8), ('a', 12), ('b', 17)]
