"""Tests the guard as a command and as a host's Stop hook."""

import json
from concurrent.futures import ThreadPoolExecutor

import pytest

from percept.common.errors import InputError
from percept.memory.guard import GuardReason, stops
from percept.memory.guard.hook import respond
from percept.memory.search.read_log import Caller, log_read
from percept.store.state import State
from tests.support import percept

CLAIM = "Nobody came today."


def event(**fields):
    return json.dumps({"session_id": "one", "hook_event_name": "Stop", "stop_hook_active": False} | fields)


def hook(state, sent):
    return json.loads(percept("memory", "guard", "--state", state, input=sent).stdout)


def test_a_claim_is_blocked_until_a_search_even_in_a_new_state(tmp_path):
    reply = hook(tmp_path / "new", event(last_assistant_message=CLAIM))
    assert reply["decision"] == "block" and CLAIM in reply["reason"]
    percept("memory", "search", "visitor", "--state", tmp_path / "new")
    assert respond(State.at(tmp_path / "new"), event(last_assistant_message=CLAIM)) == {}


def test_plain_text_exits_with_one_and_shares_the_count(tmp_path):
    for _ in range(7):
        stops.review(State.at(tmp_path), CLAIM, "chat")
    words = "memory", "guard", "--conversation", "chat", "--state", tmp_path, "--json"
    assert json.loads(percept(*words, input=CLAIM, status=1).stdout)["assertions"] == [CLAIM]
    assert json.loads(percept(*words, CLAIM).stdout)["reason"] == "limit_reached"
    assert not stops.review(State.at(tmp_path), CLAIM, "another").allowed


def test_hooks_at_once_count_each_stop(memory):
    with ThreadPoolExecutor(4) as pool:
        decisions = list(pool.map(lambda _: stops.review(memory.state, CLAIM, "chat"), range(12)))
    assert sum(not decision.allowed for decision in decisions) == 8


def test_a_logged_read_goes_stale(memory, clock):
    log_read(memory, Caller.AGENT, "van", [])
    assert stops.review(memory.state, CLAIM, "chat", clock).reason is GuardReason.RECENT_READ
    clock.now += 31
    assert stops.review(memory.state, CLAIM, "chat", clock).reason is GuardReason.MUST_SEARCH


def test_only_the_last_turn_of_a_transcript_is_the_draft(memory, tmp_path):
    def said(role, text):
        return json.dumps(
            {"type": role, "message": {"role": role, "content": [{"type": "text", "text": text}]}}
        )

    lines = [said("assistant", "The van left."), said("user", "And today?"), said("assistant", CLAIM)]
    path = tmp_path / "transcript.jsonl"
    path.write_text("\n".join([*lines, '{"type": "system"}', '{"torn']))
    reason = respond(memory.state, event(transcript_path=str(path)))["reason"]
    assert CLAIM in reason and "van" not in reason


@pytest.mark.parametrize("sent", ["{broken", event(transcript_path="missing.jsonl")])
def test_a_bad_event_lets_the_agent_go(sent, tmp_path):
    assert list(hook(tmp_path, sent)) == ["systemMessage"]


def test_a_stop_that_cannot_be_counted_lets_the_agent_go(tmp_path):
    (tmp_path / "guard.json.tmp").mkdir()
    assert "cannot keep" in hook(tmp_path, event(last_assistant_message=CLAIM))["systemMessage"]


def test_the_file_is_bounded_and_versioned(memory, monkeypatch):
    monkeypatch.setattr(stops, "MAX_CONVERSATIONS", 2)
    path = memory.state.folder / "guard.json"
    path.write_text("damaged")
    for name in "abc":
        stops.review(memory.state, CLAIM, name)
    saved = json.loads(path.read_text())
    assert (saved["format"], len(saved["stops"]), saved["forgotten"]) == (1, 2, 1)
    path.write_text('{"format": 2}')
    with pytest.raises(InputError, match="newer"):
        stops.review(memory.state, CLAIM, "a")
    assert path.read_text() == '{"format": 2}'
