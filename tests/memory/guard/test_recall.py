"""Tests when the recall guard stops a draft."""

from percept.memory.guard import GuardReason, RecallGuard
from tests.memory.support import Clock


def test_a_read_counts_for_thirty_seconds():
    clock = Clock()
    guard = RecallGuard(clock)
    assert guard.review("Did anyone come?").reason is GuardReason.NO_ASSERTION
    assert '"Nobody came today."' in guard.review("Hello! Nobody came today.").instruction
    guard.note_read()
    clock.now += 30
    assert guard.review("Nobody came today.").reason is GuardReason.RECENT_READ
    clock.now += 0.1
    assert not guard.review("Nobody came today.").allowed
    clock.now -= 3600
    assert not guard.review("Nobody came today.").allowed


def test_it_steps_in_eight_times():
    guard = RecallGuard(Clock())
    reasons = [guard.review("cup-3 is on the counter").reason for _ in range(10)]
    assert reasons == [GuardReason.MUST_SEARCH] * 8 + [GuardReason.LIMIT_REACHED] * 2
