"""A decision on a fact hits what was meant and can be undone, and no filter overrules a question."""

import time

import pytest
from playwright.sync_api import expect

from percept.memory.conflicts import flag, open_conflicts
from percept.memory.memory import Memory
from percept.memory.trust.calibration import calibration
from percept.store.state import State
from tests.memory.support import DAY, Clock, claim


def contents(state):
    with Memory(State.at(state)) as memory:
        tables = "facts", "conflicts", "ties", "reviewed", "endorsements"
        return [sorted(memory.rows(f"SELECT * FROM {name}"), key=str) for name in tables], calibration(memory)


def slow_double_click(page, button, gone):
    """The second click comes once the list has moved, as a person's does. No time passes in the page."""
    button.scroll_into_view_if_needed()
    box = button.bounding_box()
    x, y = box["x"] + box["width"] / 2, box["y"] + box["height"] / 2
    page.clock.pause_at(time.time() + 60)
    page.mouse.click(x, y)
    expect(gone).to_have_count(0)
    page.mouse.click(x, y)
    page.clock.resume()


def test_a_double_click_settles_one_conflict_and_undo_restores_it(tmp_path, serve, visit):
    with Memory(State.at(tmp_path)) as memory:
        for thing in "van", "key":
            claim(memory, f"{thing} at garage", "sam"), claim(memory, f"{thing} at street")
    before, page = contents(tmp_path), visit(serve(tmp_path), "memory/beliefs")
    keep = page.get_by_role("button", name="Keep this").first
    slow_double_click(page, keep, page.locator(".conflict").nth(1))
    undo = page.locator("#toast").get_by_role("button", name="Undo")
    expect(undo).to_be_visible()
    expect(page.locator(".conflict")).to_have_count(1)
    assert contents(tmp_path)[1] != before[1]
    undo.click()
    expect(page.locator(".conflict")).to_have_count(2)
    assert contents(tmp_path) == before

    page.get_by_role("button", name="Both are true").first.click()
    expect(page.locator(".conflict")).to_have_count(1)
    page.reload()
    page.locator(".decisions").get_by_role("button", name="Undo").click()
    expect(page.locator(".conflict")).to_have_count(2)
    assert contents(tmp_path) == before


@pytest.fixture
def disputed(tmp_path, serve):
    """Three old facts about the van, of which the first is in conflict with both others."""
    with Memory(State.at(tmp_path), clock=Clock(time.time() - 30 * DAY)) as memory:
        facts = [claim(memory, f"van at {place}", actor).id for place, actor in PLACES]
        flag(memory, facts[0], facts[2])
        conflicts = {frozenset((each.first.id, each.second.id)): each.id for each in open_conflicts(memory)}
    client = serve(tmp_path)

    def settle(one, other, relation):
        address = f"api/memory/conflicts/{conflicts[frozenset((facts[one], facts[other]))]}"
        return client.put(address, json={"relation": relation, "keep": facts[one]}).json()["decision"]

    def post(address):
        return client.post(f"api/memory/{address}", json={})

    return facts, settle, post


PLACES = ("garage", "sam"), ("street", "kim"), ("drive", "camera:yard")


def test_every_kind_of_decision_is_undone_exactly(disputed, tmp_path):
    (facts, settle, post), before = disputed, contents(tmp_path)
    for kind in "contradicts", "supersedes", "duplicate", "compatible", "retract", "affirm":
        on_one = kind in ("retract", "affirm")
        decision = post(f"facts/{facts[0]}/{kind}").json()["decision"] if on_one else settle(1, 0, kind)
        assert contents(tmp_path) != before
        assert post(f"decisions/{decision}/undo").status_code == 200
        assert contents(tmp_path) == before
        assert "undone already" in post(f"decisions/{decision}/undo").json()["error"]


def test_an_undo_waits_for_later_decisions_and_yields_to_newer_facts(disputed, tmp_path):
    (_, settle, post), before = disputed, contents(tmp_path)
    first, second = settle(0, 1, "contradicts"), settle(0, 2, "contradicts")
    assert [post(f"decisions/{each}/undo").status_code for each in (first, second, first)] == [400, 200, 200]
    assert contents(tmp_path) == before
    decision = settle(0, 1, "contradicts")
    with Memory(State.at(tmp_path)) as memory:
        claim(memory, "van at street", "kim")
    later = contents(tmp_path)
    assert "changed again" in post(f"decisions/{decision}/undo").json()["error"]
    assert contents(tmp_path) == later


def test_a_double_click_removes_one_claim(yard, serve, visit):
    with Memory(State.at(yard.state)) as memory:
        for look in "look-1", "look-2":
            claim(memory, f"{look} is ours", "sam", details={"symbol": look})
    page = visit(serve(yard.state), "memory/claims")
    remove = page.get_by_role("button", name="Remove")
    expect(remove).to_have_count(2)
    slow_double_click(page, remove.first, page.locator(".claim-tile").nth(1))
    remove.click(trial=True)
    with Memory(State.at(yard.state)) as memory:
        assert len(memory.facts(predicate="is")) == 1


def test_a_questions_own_words_come_before_leftover_filters(nepal_yard, serve, visit):
    client = serve(nepal_yard.state)

    def asked(question, **filters):
        found = client.get("api/memory/search", params={"q": question, **filters}).json()
        return found["answer"]["text"], found["unused_filters"]

    dated, open_ended = "Did anything come to the porch on 1 March 2026?", "Did anything come to the porch?"
    assert asked(dated, since="1h") == (asked(dated)[0], ["since"])
    assert asked(dated, zone="lawn", camera="attic") == (asked(dated)[0], ["camera", "zone"])
    assert asked(dated, zone="porch", camera=nepal_yard.camera)[1] == []
    narrowed, unused = asked(open_ended, since="1h")
    assert (narrowed != asked(open_ended)[0], unused) == (True, [])

    page = visit(client, f"memory?since=1h&q={dated}")
    expect(page.locator(".answer")).to_contain_text("Yes")
    page.locator(".notice", has_text="time filter was not used").get_by_role("link").click()
    expect(page.get_by_label("Time")).to_have_value("")


def test_only_a_thing_can_be_claimed(yard, serve, visit):
    with Memory(State.at(yard.state)) as memory:
        claim(memory, "key at van"), claim(memory, "van at shed"), claim(memory, "porch is ours", "sam")
    client, things = serve(yard.state), {yard.incidents[0].subject, "van", "key", "stranger"}
    for name in *things, "Porch", "shed", "waits", yard.camera:
        assert client.get("api/memory/entity", params={"name": name}).json()["claimable"] == (name in things)
    page = visit(client, "memory/entity/porch")
    page.get_by_role("button", name="Take back").click()
    expect(page.locator(".fact", has_text="ours")).to_contain_text("Retracted")
    expect(page.get_by_role("button", name="is ours")).to_have_count(0)
