import random

import pytest
from hypothesis import given
from hypothesis import strategies as st

from percept.sources.pacing import Pacer, stride


def run(times, fps=None):
    pacer = Pacer(fps)
    steps = [pacer.step(t) for t in times]
    return [n for n, (_, taken) in enumerate(steps) if taken], [blind.t for blind, _ in steps if blind]


@pytest.mark.parametrize("start", [0, 1_800_000_000])
@pytest.mark.parametrize("digits", [3, 9])
@pytest.mark.parametrize("rate", [5, 10, 12.5, 25, 30000 / 1001, 30])
@pytest.mark.parametrize("fps", [0.1, 1, 2, 3, 5, 7, 10, 15, 30])
def test_even_times_give_every_nth_frame_and_no_gap(start, digits, rate, fps):
    times = [round(start + n / rate, digits) for n in range(700)]
    assert run(times, fps) == (list(range(0, 700, stride(rate, fps))), [])


def test_a_jittery_source_at_the_asked_rate_loses_almost_nothing():
    jitter = random.Random(0)
    taken, _ = run([n / 5 + jitter.uniform(-0.02, 0.02) for n in range(1000)], 5)
    assert len(taken) >= 990


@given(st.lists(st.floats(0, 1.9), min_size=1, max_size=200), st.floats(0.1, 30))
def test_the_rate_is_never_exceeded_in_the_long_run(intervals, fps):
    times = [sum(intervals[:n]) for n in range(len(intervals))]
    taken, gaps = run(times, fps)
    assert (taken[0], gaps) == (0, [])
    assert len(taken) <= times[-1] * fps + 1.51


@pytest.mark.parametrize(
    ("times", "gaps"),
    [
        ([0, 0.1, 0.2, 2.2, 2.3], []),
        ([0, 0.1, 0.2, 2.3, 2.4], [2.3]),
        ([0, 1, 2, 7, 8, 13.5], [13.5]),
        ([0, 10, 20, 30, 100], [100]),
        ([0, 0, 0, 1, 1, 1, 4], []),
        ([0, 0.1, 0.2, 50, 100, 100.1], [50, 100]),
        ([0, 600, 600.1], [600]),
    ],
)
def test_a_gap_is_longer_than_two_seconds_and_five_intervals(times, gaps):
    assert run(times)[1] == gaps


def test_a_slower_pace_becomes_usual():
    _, gaps = run([n / 10 for n in range(100)] + [15 + 5 * n for n in range(100)])
    assert gaps == [15 + 5 * n for n in range(8)]


def test_the_frame_after_a_gap_is_always_taken():
    assert run([0, 0.1, 0.2, 5, 5.1], fps=0.01) == ([0, 3], [5])
