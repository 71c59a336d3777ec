"""The clock, on calls that move a made-up time forward."""

import pytest

from exactcp_studies.benchmark import clock
from exactcp_studies.benchmark.clock import Clock


@pytest.fixture
def taking(monkeypatch):
    """Make a call that takes each of the given times in turn, and fails if it is called once more."""
    now = [0.0]
    monkeypatch.setattr(clock, "perf_counter", lambda: now[0])

    def make(*durations):
        left = list(durations)

        def call():
            now[0] += left.pop(0)

        return call

    return make


def turns(timer, **sides):
    return [(name, turn.round, turn.seconds) for name, turn in timer.take_turns(sides)]


def test_sides_alternate_and_a_slow_one_sits_out(taking):
    found = turns(Clock(3, 0, 10), ours=taking(2, 3, 4), theirs=taking(6, 7))
    assert found == [("ours", 0, 2), ("theirs", 0, 6), ("ours", 1, 3), ("theirs", 1, 7), ("ours", 2, 4)]


def test_a_quick_call_is_warmed_and_its_occasional_work_counts(taking):
    assert turns(Clock(1, 1, 10), update=taking(0.5, 0.125, 0.125, 1.25)) == [("update", 0, 0.5)]


def test_a_turn_ends_at_its_number_of_calls(taking):
    assert turns(Clock(1, 100, 10, most_calls=2), forget=taking(2, 4)) == [("forget", 0, 3)]
