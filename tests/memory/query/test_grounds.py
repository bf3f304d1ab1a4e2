"""Tests what a no needs, and what is never taken for the same thing."""

import json
import shutil

import pytest

from percept import watch
from percept.core.plan import CameraPlan
from percept.memory.aliases import add_alias
from percept.memory.memory import Memory
from percept.memory.query import AnswerKind, SiteQuery, answer, answer_query
from percept.memory.query.checking import check
from percept.store.state import State
from tests.judge.fake import FakeJudge, Fault
from tests.memory.query.scripted import Caller, store
from tests.memory.support import DAY, START, Clock, claim
from tests.release.make import FIXTURES
from tests.support import actor, as_line, json_lines, observations, percept, write_watch

HOUR = 3600


def says(memory, question):
    found = answer(memory, question)
    return found.answer if found.answer is not None else found.finding.value


def test_a_no_needs_a_detector_that_could_have_named_the_thing(tmp_path):
    detr = {"detector": "detr on CPU", "plan": CameraPlan("yard", ())}
    with store(tmp_path, [Caller("person", 60, 90)], HOUR, **detr) as memory:
        asked = {name: says(memory, f"Was there a {name}?") for name in ("person", "dog", "boat", "bag")}
    # A boat is not among the default objects, and a bag is too small to rely on.
    assert asked == {"person": True, "dog": False, "boat": "unknown", "bag": "unknown"}


def test_something_unnamed_may_be_it(tmp_path):
    with store(tmp_path, [Caller("backpack", 60, 90), Caller("object", 1900, 3000)], HOUR) as memory:
        assert says(memory, "Was there a bag between 8:10 and 8:30?") is False
        assert says(memory, "Was there a bag between 8:30 and 9?") == "unknown"
        assert says(memory, "Was the bag gone at 8:40?") == "unknown"
        assert not answer(memory, "How many bags were there?").exact


def test_an_old_recording_is_measured_by_its_own_time(tmp_path):
    with store(tmp_path, [Caller("person", 60, 90)], HOUR) as memory:
        memory.clock.now += 400 * DAY
        found = answer(memory, "Did anyone come to the porch?")
        assert (found.answer, found.coverage.watched) == (False, 1)
        assert says(memory, "Did anyone come today?") == says(memory, "Is anyone there?") == "unknown"


def test_two_recordings_keep_their_own_entities(tmp_path):
    with store(tmp_path, [Caller("person", 60, 90, "porch")], HOUR) as memory:
        add_alias(memory, "gardener", "person-1", "person:sam")
    with store(tmp_path, [Caller("person", 60, 660, "porch")], HOUR, run="next", start=START + DAY) as memory:
        assert answer(memory, "How many people came to the porch?").count == 2
        found = answer(memory, "When did the gardener come?")
        assert found.between[0] == START + 60 and "its own person-1" in found.text


def test_the_car_is_one_only_while_there_is_one_at_a_time(tmp_path):
    cars = [Caller("car", 0, 1200), Caller("car", 600, 3000)]
    with store(tmp_path, cars, HOUR) as memory:
        assert says(memory, "Was the car there all the time between 8:05 and 8:45?") == "unknown"
        assert says(memory, "Was there a car all the time between 8:05 and 8:45?") is True


def test_what_came_in_blind_time_is_not_placed_within_it(tmp_path):
    with store(tmp_path, [Caller("car", 700, 3000)], HOUR, [(600, 1200)]) as memory:
        assert answer(memory, "When did the car come?").between == pytest.approx((START + 600, START + 1200))
        assert says(memory, "Did the car come between 8:15 and 8:40?") == "unknown"
        assert says(memory, "Did the car come between 8:05 and 8:40?") is True


def test_the_same_one_and_a_claimed_name_get_only_likely_matches(tmp_path):
    looks = ["look-1", "look-2", "look-1"]
    cars = [Caller("car", 600 * n, 600 * n + 60, None, look) for n, look in enumerate(looks, 1)]
    with store(tmp_path, cars, HOUR) as memory:
        claim(memory, "look-2 name Sam's car", "person:sam")
        for question, subject in ("Did the same car come twice?", "car-3"), ("Did Sam's car come?", "car-2"):
            found = answer(memory, question)
            assert (found.finding, [match.subject for match in found.matches]) == ("unknown", [subject])
        assert says(memory, "Did Sam's car come after 8:40?") is False


def test_a_claim_and_its_question_agree(tmp_path):
    with store(tmp_path, [Caller("car", 0, 1200), Caller("person", 900, 960, "porch")], HOUR) as memory:
        for claimed, asked, expected in [
            ("The car was gone at 8:30.", "Was the car gone at 8:30?", "supported"),
            ("Someone came after the car left.", "Did someone come after the car left?", "contradicted"),
            ("The car stayed 20 minutes.", "Did the car stay 20 minutes?", "supported"),
            ("A red car left.", "Did a red car leave?", "unknown"),
        ]:
            verdict = {"supported": True, "contradicted": False}.get(expected, "unknown")
            assert (check(memory, claimed)[0].status, says(memory, asked)) == (expected, verdict)


def test_a_word_without_a_place_is_named_with_questions_that_are_understood(tmp_path):
    with store(tmp_path, [Caller("car", 0, 1200)], HOUR) as memory:
        found = answer(memory, "When did the car skedaddle today?")
        assert (found.finding, "'skedaddle'" in found.text) == ("searched", True)
        assert "When did the car leave today?" in found.suggestions
        assert all(answer(memory, each).query for each in found.suggestions)


def door(folder, names):
    walks = [actor((t, a), (t + 4, 1 - a)) for t, a in ((2, 0.2), (10, 0.2), (20, 0.8))]
    (folder / "door.jsonl").write_text("".join(map(as_line, observations(walks, 30))))
    goals = {
        name: {"when": "crosses", "line": "door", "direction": side, "tally": True}
        for name, side in zip(names, ("right", "left"), strict=True)
    }
    camera = {"source": "door.jsonl", "lines": {"door": [[0.5, 0], [0.5, 1]]}}
    (folder / "watch.yaml").write_text(json.dumps({"cameras": {"shop": camera}, "goals": goals}))
    assert len(list(watch(folder / "watch.yaml", state=folder / "state"))) == 3
    (folder / "watch.yaml").unlink()
    return folder / "state"


def test_crossings_agree_with_counts_and_are_no_alarms_also_from_a_dump(tmp_path):
    state = door(tmp_path, ["entries", "other"])
    rows = json_lines(percept("counts", "--state", state, "--json"))
    assert [sum(row["counts"][goal] or 0 for row in rows) for goal in ("entries", "other")] == [2, 1]
    percept("memory", "dump", tmp_path / "dump", "--state", state)
    percept("memory", "load", tmp_path / "dump", "--state", tmp_path / "loaded")
    for folder in state, tmp_path / "loaded":
        with Memory(State.at(folder)) as memory:
            assert [answer(memory, f"How many people {way}?").count for way in ("came in", "went out")] == [
                2,
                1,
            ]
            assert not answer(memory, "How many alarms were there?").count


def test_which_way_is_in_is_never_guessed(tmp_path):
    with Memory(State.at(door(tmp_path, ["a", "b"]))) as memory:
        assert says(memory, "How many people came in?") == "unknown"
        assert answer(memory, "How many people crossed the door going right?").count == 2


def test_a_state_of_the_first_release_is_questioned(tmp_path):
    release = shutil.copytree(FIXTURES / "release" / "0.1.0", tmp_path / "release")
    incidents = json.loads((release / "expected.json").read_text())["incidents"]
    with Memory(State.at(release / "state"), clock=Clock(START + 30 * DAY)) as memory:
        found = answer_query(memory, SiteQuery(want="count", relation="fired", goal="came"))
        assert found.count == sum(each["goal"] == "came" for each in incidents) > 0
        assert says(memory, "Was there a car on the yard camera?") is True


def test_a_language_model_writes_only_the_query(tmp_path):
    count = '{"want": "count", "relation": "arrived", "things": ["person"]'
    with FakeJudge("null") as judge:
        config = write_watch(
            tmp_path, [actor((0, 0.1), (8, 0.9))], 12, judge={"url": judge.url, "model": "fake"}
        )
        list(watch(config, state=tmp_path / "state"))
        with Memory(State.at(tmp_path / "state")) as memory:
            assert answer(memory, "How many people came?").count == 1 and not judge.calls
            judge.script(f"Seven came!\n```json\n{count}}}\n```")
            found = answer(memory, "Wie viele Leute kamen?")
            assert (found.count, found.reading) == (1, "how many people came (by a language model)")
            assert "Seven" not in found.text
            for reply in (
                "null",
                count + ', "text": "Seven"}',
                count + ', "zone": "moon"}',
                "{" * 5000,
                Fault(500),
            ):
                judge.script(reply)
                found = answer(memory, "Wie viele Leute kamen?")
                assert found.finding is AnswerKind.SEARCHED and "language model" in found.text
