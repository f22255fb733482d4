"""A quick share of the random histories; `benchmarks/histories.py` runs more, and puts faults back."""

from hypothesis import given, settings
from random_histories import HISTORIES, World


@settings(max_examples=120, derandomize=True, database=None, deadline=None)
@given(HISTORIES)
def test_any_history_keeps_the_promise(history):
    World().play(history)
