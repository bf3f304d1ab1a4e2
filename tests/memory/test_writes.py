"""Tests what a write does to the facts that the memory already holds."""

import threading

import pytest
from hypothesis import given
from hypothesis import strategies as st

from percept.common.errors import InputError
from percept.memory.aliases import add_alias
from percept.memory.conflicts import PairRelation, open_conflicts, settle
from percept.memory.facts import Claim, FactSource
from percept.memory.memory import Memory
from percept.memory.predicates import promote, vocabulary
from percept.memory.writes import write_all
from percept.store.state import State
from tests.memory.support import START, Clock, claim
from tests.support import json_lines, percept


def objects(facts):
    return [fact.object for fact in facts]


@pytest.mark.parametrize(
    ("first", "second", "status", "standing"),
    [
        ("camera:yard", "camera:gate", "superseded", ["street"]),
        ("camera:yard", "judge:small", "superseded", ["street"]),
        ("camera:yard", "sam", "superseded", ["street"]),
        ("camera:yard", "agent:helper", "flagged", ["drive", "street"]),
        ("sam", "camera:yard", "flagged", ["drive", "street"]),
        ("sam", "alex", "flagged", ["drive", "street"]),
        ("sam", "sam", "superseded", ["street"]),
        ("agent:one", "agent:two", "flagged", ["drive", "street"]),
        ("agent:one", "camera:yard", "superseded", ["street"]),
        ("text:monday", "text:tuesday", "superseded", ["street"]),
    ],
)
def test_who_may_replace_whom(memory, clock, first, second, status, standing):
    claim(memory, "van at drive", first)
    clock.now += 60
    assert claim(memory, "van at street", second).status == status
    assert objects(memory.facts("van")) == standing
    assert len(open_conflicts(memory)) == len(standing) - 1


def test_saying_it_again_in_another_spelling_reinforces(memory, clock):
    first = claim(memory, "van at drive", confidence=0.6)
    clock.now += 60
    again = write_all(
        memory, [Claim("The  VAN", "At", "the drive", "camera:yard", FactSource.CAMERA, 0.8, ("b",))]
    )
    (fact,) = memory.facts()
    assert (again[0].id, again[0].status) == (first.id, "reinforced")
    assert (fact.confidence, fact.citations, fact.affirmed) == (0.8, ("ep_1", "b"), clock.now)


def test_a_person_who_agrees_with_a_camera_has_committed_to_it(memory):
    claim(memory, "van at drive")
    claim(memory, "van at drive", "sam")
    assert claim(memory, "van at street").status == "flagged"


@pytest.mark.parametrize(
    ("actor", "more", "kept"),
    [
        ("sam", {}, 1.0),
        ("sam", {"citations": ()}, 0.7),
        ("camera:yard", {}, 0.95),
        ("camera:yard", {"from_owner": True}, 1.0),
        ("camera:yard", {"from_owner": True, "citations": ()}, 0.7),
        ("agent:helper", {}, 0.8),
        ("text:notes", {}, 0.7),
    ],
)
def test_caps(memory, actor, more, kept):
    assert memory.get(claim(memory, "van at drive", actor, 1.0, **more).id).confidence == kept


def test_two_cameras_number_their_entities_alike(memory):
    claim(memory, "car-1 at drive", camera="yard")
    assert claim(memory, "car-1 at street", camera="gate").status == "created"


def test_true_then_is_not_known_then(memory, clock):
    claim(memory, "van at drive")
    clock.now += 1000
    claim(memory, "van at street", since=START + 400)
    assert objects(memory.facts("van", as_of=START + 500)) == ["street"]
    assert objects(memory.facts("van", known_at=START + 500)) == ["drive"]
    assert objects(memory.facts("van", as_of=START + 100)) == ["drive"]
    assert memory.facts("van", as_of=START - 1) == []


@given(st.permutations(range(5)), st.lists(st.sampled_from("abc"), min_size=5, max_size=5))
def test_claims_in_any_order_leave_one_value_at_each_time(tmp_path_factory, order, places):
    with Memory(State.at(tmp_path_factory.getbasetemp() / "none"), create=False, clock=Clock()) as memory:
        times = [START - 1000 + 100 * i for i in range(5)]
        for i in order:
            claim(memory, f"van at {places[i]}{i}", since=times[i])
        for i, t in enumerate(times):
            assert objects(memory.facts("van", as_of=t + 1)) == [f"{places[i]}{i}"]


def test_an_older_claim_of_the_same_place_leaves_the_present_standing(memory):
    claim(memory, "van at drive", since=START - 100)
    claim(memory, "van at street", since=START - 500)
    claim(memory, "van at drive", since=START - 900)
    assert objects(memory.facts("van")) == ["drive"]
    assert objects(memory.facts("van", as_of=START - 800)) == ["drive"]
    assert objects(memory.facts("van", as_of=START - 300)) == ["street"]


def test_a_correction_closes_a_fact_but_only_flags_a_commitment(memory):
    seen, said = claim(memory, "van at drive"), claim(memory, "van owner sam", "sam")
    assert claim(memory, "van at shed", "agent:a", contradicts=seen.id).status == "superseded"
    assert claim(memory, "van owner alex", "agent:a", contradicts=said.id).status == "flagged"
    assert [memory.get(each.id).status for each in (seen, said)] == ["contradicted", "standing"]


def test_a_conflict_lapses_when_the_world_moves_on_and_a_settled_one_stays_so(memory):
    claim(memory, "van at drive", "sam")
    claim(memory, "van at street")
    assert claim(memory, "van at drive").status == "superseded"
    assert open_conflicts(memory) == []
    claim(memory, "van at yard")
    settle(memory, open_conflicts(memory)[0], PairRelation.COMPATIBLE, "sam")
    assert claim(memory, "van at yard").status == "reinforced"


def test_promotion_keeps_history_and_refuses_the_old_name(memory, clock):
    for place in "drive", "street":
        assert claim(memory, f"van parked-in {place}").predicate == "x/parked_in"
        clock.now += 1
    assert vocabulary(memory)["x/parked_in"].uses == 2
    assert promote(memory, "x/parked_in", "parks_at")[1] == 2
    assert objects(memory.facts("van", "parks_at", past=True)) == ["drive", "street"]
    for old in "x/parked_in", "parked_in":
        with pytest.raises(InputError, match="promoted to 'parks_at'"):
            claim(memory, f"van {old} shed")
    assert claim(memory, "van parks_at shed").status == "superseded"


def test_aliases_join_facts_and_neighbours_follow_them(memory):
    claim(memory, "truck-3 at drive")
    claim(memory, "car-9 at drive")
    add_alias(memory, "the van", "truck-3", "sam")
    assert objects(memory.facts("Van")) == ["drive"]
    assert [fact.subject for fact in memory.neighbours("van", depth=2)] == ["truck-3", "car-9"]
    assert claim(memory, "van at street").status == "superseded"


@pytest.mark.parametrize(
    "bad",
    [
        Claim(" ", "at", "x", "a", FactSource.PERSON),
        Claim("s", "at; drop", "x", "a", FactSource.PERSON),
        Claim("s", "at", "\udcff", "a", FactSource.PERSON),
        Claim("s", "at", "x", "a", FactSource.PERSON, float("nan")),
        Claim("s", "at", "x", "a", FactSource.AGENT, commitment=True),
        Claim("s", "at", "x", "a", FactSource.PERSON, contradicts="fact_none"),
        Claim("s", "at", "x", "a", FactSource.PERSON, since=5, until=4),
    ],
)
def test_one_bad_claim_stores_none(memory, bad):
    with pytest.raises(InputError):
        write_all(memory, [Claim("van", "colour", "red", "sam", FactSource.PERSON), bad])
    assert memory.facts() == []
    assert "x/colour" not in vocabulary(memory)


def test_writers_at_once_lose_nothing(tmp_path):
    def work(name):
        with Memory(State.at(tmp_path)) as memory:
            for i in range(20):
                claim(memory, f"van at {name}{i}")

    threads = [threading.Thread(target=work, args=(name,)) for name in "abcd"]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    with Memory(State.at(tmp_path)) as memory:
        assert (len(memory.facts(past=True)), len(memory.facts())) == (80, 1)


@pytest.mark.parametrize(
    ("second", "status"), [("closed", "superseded"), ("not open", "superseded"), ("green", "created")]
)
def test_opposites_under_is_are_rivals(memory, second, status):
    claim(memory, "gate is open")
    assert claim(memory, f"gate is {second}").status == status


def test_an_agent_needs_grounds_to_close_a_sighting(memory):
    seen = claim(memory, "van at drive")
    assert claim(memory, "cat note x", "agent:a", contradicts=seen.id).status == "flagged"
    assert claim(memory, "van at shed", "agent:a", citations=(), contradicts=seen.id).status == "flagged"
    assert memory.get(seen.id).status == "standing"


@pytest.mark.parametrize(
    ("actor", "source"),
    [
        ("cam", "camera"),
        ("yard-cam", "camera"),
        ("agent-1", "agent"),
        ("Cameron", "person"),
        ("Judge Judy", "person"),
        ("person:cam", "person"),
        ("judge:gpt 5", "judge"),
    ],
)
def test_an_actors_name_says_what_it_is(actor, source):
    assert FactSource.of_actor(actor) == source


def test_the_command_takes_negative_numbers_and_unix_time_and_refuses_the_rest(tmp_path):
    state = "--state", tmp_path
    percept("memory", "assert", "freezer", "temp", "-18", "--since", "1772352000", *state)
    (fact,) = json_lines(percept("memory", "facts", "--as-of", "1772352001", "--json", *state))
    assert (fact["object"], fact["since"]) == ("-18", "2026-03-01T08:00:00.000Z")
    assert "--typo" in percept("memory", "search", "freezer", "--typo", *state, status=2).stderr
    assert "UTF-8" in percept("memory", "assert", "a\udcff", "note", "b", *state, status=2).stderr
