"""The caps on calls, tokens and spending."""

from itertools import pairwise

import pytest

from percept.config.judge import JudgeConfig
from percept.judge.budget import BURST, JudgeBudget, JudgeUsage
from percept.store.state import State

HOUR, DAY = 3600, 86400


def config(**caps):
    return JudgeConfig.model_validate({"url": "http://judge.invalid", "model": "m"} | caps)


def greedy(seconds, **caps):
    """The times of the calls of one who asks whenever it may, at 500 tokens and 0.001 a call."""
    now, calls = 1e9, []
    budget = JudgeBudget(config(**caps), None, lambda: now)
    while now < 1e9 + seconds:
        if charged := budget.reserve():
            budget.settle(charged, JudgeUsage(1, 0, 490, 10, 0.001))
            calls.append(now)
        else:
            now += budget.wait()[0] + 0.001
    return calls


@pytest.mark.parametrize(
    ("caps", "most", "period"),
    [
        *(({"per_hour": calls}, calls, HOUR) for calls in (1, 2, 7, 60, 240)),
        ({"tokens_per_day": 50_000}, 100, DAY),
        ({"spend_per_day": 0.2, "input_price": 2, "output_price": 2}, 200, DAY),
    ],
)
def test_no_period_holds_more_than_the_cap_and_calls_keep_coming(caps, most, period):
    calls = greedy(3 * period, **caps)
    assert all(last - first >= period for first, last in zip(calls, calls[most:], strict=False))
    assert max(later - earlier for earlier, later in pairwise(calls)) <= period / most / 0.75 + 0.01
    assert len(calls) >= 0.75 * 3 * most


def test_a_call_larger_than_the_cap_is_paid_off_before_the_next():
    first, second = greedy(6 * DAY, tokens_per_day=100)
    assert second - first == pytest.approx(5 * DAY)


def test_a_clock_that_is_set_back_does_not_stop_calls():
    now = 1e9
    budget = JudgeBudget(config(per_hour=1), None, lambda: now)
    assert budget.reserve()
    now -= 365 * DAY
    assert budget.wait() == (pytest.approx(HOUR), "per_hour")


def test_budgets_on_one_state_share_a_cap_and_leave_each_others_alone(tmp_path):
    def budget(per_hour):
        return JudgeBudget(config(per_hour=per_hour, tokens_per_day=20_000), State(tmp_path), lambda: 1e9)

    live, recorded, calls = budget(4), budget(10_000), 0
    for each in (live, *[recorded] * 20):
        if charged := each.reserve():
            each.settle(charged, JudgeUsage(1, 0, 490, 10))
            calls += 1
    assert calls == 20_000 * BURST / 500
    assert JudgeBudget(config(per_hour=4), State(tmp_path), lambda: 1e9).reserve() is None
