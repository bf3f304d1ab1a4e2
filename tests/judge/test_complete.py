"""Prompts without a picture."""

import pytest

from percept.core.questions import UnknownReason
from percept.judge.client import THINKING_TOKENS, Judge, TextReply
from tests.judge.fake import FakeJudge, Fault, Says


@pytest.fixture
def fake():
    with FakeJudge("blue") as server:
        yield server


@pytest.mark.parametrize("api", ["openai", "anthropic"])
def test_text_goes_without_a_picture_and_is_counted(fake, api):
    judge = Judge(fake.config(api=api))
    assert judge.complete("Name the colour.", "The sky", max_tokens=500) == TextReply("blue")
    (call,) = fake.calls
    assert call.body["messages"][0]["content"] == [{"type": "text", "text": "Name the colour.\n\nThe sky"}]
    assert (call.body["max_tokens"], judge.usage.calls, judge.usage.input_tokens) == (500, 1, 300)


@pytest.mark.parametrize(
    ("step", "doubt"),
    [
        (Fault(500), UnknownReason.SERVER_ERROR),
        (Fault(200, b"<html>"), UnknownReason.UNREADABLE),
        (Says("No.", ending="refusal"), UnknownReason.REFUSED),
        (Says(" "), UnknownReason.UNREADABLE),
    ],
)
def test_a_failure_is_a_typed_reason(fake, step, doubt):
    fake.default = step
    assert Judge(fake.config()).complete("a", "b").doubt is doubt


def test_pauses_and_caps_hold(fake):
    capped, paused = Judge(fake.config(per_hour=1)), Judge(fake.config())
    assert [capped.complete("a", "b").doubt for _ in range(2)] == [None, UnknownReason.OVER_BUDGET]
    fake.script(Fault(429, headers={"retry-after": "600"}))
    assert [paused.complete("a", "b").doubt for _ in range(2)] == [UnknownReason.RATE_LIMITED] * 2
    assert len(fake.calls) == 2


def test_reasoning_is_left_out_and_gets_more_tokens_next_time(fake):
    judge = Judge(fake.config())
    fake.script(Says("<think>red or", ending="length"), "<think>red?</think> blue")
    assert judge.complete("a", "b").doubt is UnknownReason.UNREADABLE
    assert judge.complete("a", "b") == TextReply("blue")
    assert fake.calls[1].body["max_tokens"] > THINKING_TOKENS
