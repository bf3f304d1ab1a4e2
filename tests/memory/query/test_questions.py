"""Tests questions and claims against a month that went through the real watch."""

import json
import shutil
from datetime import datetime
from zoneinfo import ZoneInfo

import pytest

from percept.common.errors import InputError
from percept.common.periods import find_period
from percept.memory.aliases import add_alias
from percept.memory.camera_facts import observe
from percept.memory.consolidation.forgetting import forget
from percept.memory.language.tokens import plain_text
from percept.memory.memory import FactFilter, Memory
from percept.memory.query import AnswerKind, answer
from percept.memory.query.checking import check
from percept.store.state import State
from tests.memory.query.month import NOW, TZ, gaps_count_as_watched, on, questions, remember, script
from tests.memory.support import Clock, claim
from tests.support import percept

# The days before the 22nd keep only what the questions ask about.
STAYS = [stay for stay in script(1) if stay.until > on(22) or on(12) < stay.since < on(12, 16)]
VAN = [stay for stay in STAYS if stay.label == "truck"][-1]
LEFT = f"{datetime.fromtimestamp(VAN.until, TZ):%H:%M}"


@pytest.fixture(scope="module")
def watched(tmp_path_factory):
    folder = tmp_path_factory.mktemp("month")
    remember(folder, STAYS, 1800, 1).close()
    return folder / "state"


@pytest.fixture
def month(watched, tmp_path):
    shutil.copytree(watched, tmp_path / "copy")
    with Memory(State.at(tmp_path / "copy"), clock=Clock(NOW)) as memory, gaps_count_as_watched():
        yield memory


def statuses(memory, claims):
    return {text: [each.status for each in check(memory, text)] for text in claims}


def test_an_absence_is_not_known_from_rare_frames(watched, tmp_path):
    with Memory(State.at(shutil.copytree(watched, tmp_path / "copy")), clock=Clock(NOW)) as memory:
        assert statuses(memory, ["Nobody came on Sunday."]) == {"Nobody came on Sunday.": ["unknown"]}


def test_twenty_questions_get_the_answers_of_the_script(month):
    asked = questions(STAYS)
    answers = {question: answer(month, question) for question in asked}
    assert len(asked) == 20
    assert {question: found.text for question, found in answers.items() if not asked[question](found)} == {}


@pytest.mark.parametrize(
    ("words", "since", "until"),
    [
        ("last night", on(30, 18), on(31, 7)),
        ("this morning", on(31), on(31, 12)),
        ("on Friday afternoon", on(27, 12), on(27, 18)),
        ("last Tuesday", on(24), on(25)),
        ("on March 3rd", on(3), on(4)),
        ("between two and four p.m.", on(31, 14), on(31, 16)),
        ("yesterday 2\N{EN DASH}4pm", on(30, 14), on(30, 16)),
        ("from 11 pm to 2 am on Sunday", on(29, 23), on(30, 2)),
        ("before 9 yesterday", on(30), on(30, 9)),
        ("last week", on(23), on(30)),
        ("from 3 to 5 March", on(3), on(6)),
        ("in the last half hour", NOW - 1800, NOW + 86400),
        ("on 20/03/2026", on(20), on(21)),
        ("since Monday 9am", on(30, 9), NOW + 86400),
    ],
)
def test_times_as_people_say_them(words, since, until):
    period, rest = find_period(plain_text(words), NOW, TZ)
    assert (period.spans, rest.strip()) == (((since, until),), "")


@pytest.mark.parametrize("question", ["", "who came on 31 February", "who came at 27:00", "x" * 2000])
def test_a_wrong_question_is_refused(memory, question):
    with pytest.raises(InputError):
        answer(memory, question)


@pytest.mark.parametrize(
    "question",
    [
        "did anyone steal the car?",
        "did anyone come with flowers",
        "did anyone come apart from the van",
        '"*; --',
    ],
)
def test_what_is_not_understood_is_labelled_as_a_search(month, question):
    assert answer(month, question).finding is AnswerKind.SEARCHED


def test_two_days_are_not_the_days_between_them(month):
    assert answer(month, "did the van come on Wednesday or Monday?").count == 0
    assert answer(month, "did the van come from Wednesday to Monday?").count == 1


def test_nothing_watched_is_never_a_no(memory):
    assert answer(memory, "did anyone come today?").finding is AnswerKind.UNKNOWN
    assert "--since" in answer(memory, "did anyone come while we were out?").text


def test_a_memory_that_lags_behind_the_watch_gives_no_no(month):
    month.db.execute("DELETE FROM bookmarks")
    assert answer(month, "did anyone come on Sunday?").finding is AnswerKind.UNKNOWN


def test_unidentified_motion_leaves_the_answer_unknown(month):
    claim(month, "object-1 visited front", since=on(29, 9), camera="front", details={"label": "object"})
    found = answer(month, "did anyone come on Sunday?")
    assert (found.finding, found.facts[0].subject) == (AnswerKind.UNKNOWN, "object-1")


def test_the_end_of_a_watch_is_no_departure(month):
    assert answer(month, "is the car still there?").finding is AnswerKind.FOUND
    month.clock.now += 7200
    assert answer(month, "is the car still there?").finding is AnswerKind.UNKNOWN
    assert answer(month, "when did the car leave?").between[0] < on(31, 9)


def test_options_override_the_question(month):
    assert answer(month, "did anyone come today?", FactFilter(on(29), on(30))).count == 0
    assert answer(month, "did the van come today?", FactFilter(zone="Porch")).count == 0
    with pytest.raises(InputError, match="no camera 'back'"):
        answer(month, "who came?", FactFilter(camera="back"))


def test_an_alias_picks_out_one_entity(month):
    friday = answer(month, "when did the van come on Friday?")
    add_alias(month, "bread van", friday.facts[0].subject, "person:sam")
    assert answer(month, "when did the bread van come?").between == friday.between


def test_counts_outlast_forgetting_or_say_that_they_do_not(month):
    before = answer(month, "how many people came last week?").count
    month.clock.now += 40 * 86400
    forget(month, 45)
    assert len(month.facts(predicate="visited")) < 20
    whole = answer(month, "how many people came from 23 March to 29 March?")
    assert whole.count == before or "forgotten" in whole.text
    assert answer(month, "how many people came in March?").count == sum(s.label == "person" for s in STAYS)


def test_an_open_conflict_is_mentioned(memory):
    claim(memory, "van at garage", "person:sam")
    claim(memory, "van at drive")
    found = answer(memory, "where is the van?")
    assert found.conflicts[0] in found.text
    expected = {"The van is in the garage.": ["supported"], "The van is in the drive.": ["contradicted"]}
    assert statuses(memory, expected) == expected


def test_claims_about_visits_are_checked(month):
    expected = {
        f"The van left at {LEFT}.": ["supported"],
        "The van left at 14:05.": ["contradicted"],
        "The van left at 14:05 on 24 March.": ["unknown"],
        "Nobody came today.": ["contradicted"],
        "Nobody came on Sunday.": ["supported"],
        "Nobody came on 18 March.": ["unknown"],
        "Twelve people came yesterday.": ["contradicted"],
        "The van didn't come yesterday.": ["supported"],
        "The car is in the drive and the van has left.": ["supported"],
        "The car is on the porch.": ["contradicted"],
        "The postman came today.": ["unknown"],
        "A red car came yesterday.": ["unknown"],
        "cup-9 did not come today.": ["unknown"],
        "The van won't come on Sunday.": ["unknown"],
        "The van will not come on Friday.": ["unknown"],
        "Did the van leave?": [],
    }
    assert statuses(month, expected) == expected
    month.clock.now += 3 * 86400
    assert check(month, f"The van left at {LEFT}.")[0].status == "supported"


@pytest.mark.parametrize("predicate", ["at", "located_on", "is_on", "location", "on"])
def test_a_place_is_checked_under_any_predicate(memory, clock, predicate):
    claim(memory, f"cup-3 {predicate} table", "person:sam")
    clock.now += 60
    claim(memory, f"cup-3 {predicate} the counter", "person:sam")
    expected = {
        "cup-3 is on the counter.": ["supported"],
        "Cup-3 is sitting on the counter right now.": ["supported"],
        "cup-3 is on the table.": ["contradicted"],
        "cup-3 was on the table.": ["supported"],
        "cup-3 is not on the counter.": ["contradicted"],
        "cup-3 was broken in half.": ["unknown"],
        "cup-30 is on the counter.": ["unknown"],
    }
    assert statuses(memory, expected) == expected


def test_other_values_are_checked(memory):
    for words in "van colour white", "gate state open", "van owner Sam", "bins collected_on Tuesday":
        claim(memory, words, "person:sam")
    expected = {
        "The van is white. The van is red. The van is empty.": ["supported", "contradicted", "unknown"],
        "The gate is open. The gate is shut. The gate is green.": ["supported", "contradicted", "unknown"],
        "Sam owns the van. The van belongs to Kim.": ["supported", "contradicted"],
        "The bins are collected on Friday.": ["contradicted"],
    }
    assert statuses(memory, expected) == expected


def test_the_commands(tmp_path):
    state = "--state", tmp_path / "state"
    percept("memory", "assert", "cup-3", "at", "counter", *state)
    assert "cup-3 is at counter" in percept("memory", "ask", "where is cup-3?", *state).stdout
    done = percept("memory", "check", "-", "--json", *state, input="\ufeffcup-3 is on the table.\r\n")
    (found,) = json.loads(done.stdout)["claims"]
    assert (found["status"], found["facts"][0]["object"]) == ("contradicted", "counter")


def test_being_there_gets_no_slack(month):
    then = f"at {datetime.fromtimestamp(VAN.until + 90, TZ):%H:%M:%S on %d %B}"
    assert answer(month, f"was the van there {then}?").finding is not AnswerKind.FOUND
    assert check(month, f"The van left {then}.")[0].status == "supported"


def test_taken_is_a_departure_and_tens_are_counts(month):
    assert answer(month, "when was the van taken?").between == (
        answer(month, "when did the van leave?").between
    )
    expected = {f"{count} people came yesterday.": ["contradicted"] for count in ("Forty", "Forty two")}
    assert statuses(month, expected) == expected


def test_what_happened_has_the_visits_and_the_alarms(month):
    found = answer(month, "What happened yesterday?")
    assert found.finding is AnswerKind.FOUND
    assert {fact.predicate for fact in found.facts} == {"visited", "set_off"}


def test_what_is_gone_is_said_with_when_it_left(month):
    found = answer(month, "Is the van still here?")
    assert (found.answer, found.between) == (False, answer(month, "When did the van leave?").between)


def test_who_came_covers_the_whole_record(month):
    assert answer(month, "who ever came?").count == sum(stay.label == "person" for stay in STAYS)


@pytest.mark.parametrize("name", ["Asia/Kolkata", "America/Los_Angeles"])
def test_times_are_read_and_shown_in_the_time_zone_of_the_site(tmp_path, name):
    came = datetime(2026, 3, 10, 9, 30, tzinfo=ZoneInfo(name)).timestamp()
    person = {"label": "person", "score": 0.9, "box": [0.4, 0.4, 0.5, 0.8]}
    lines = [{"t": came + t, "detections": [person] * (0 <= t < 40)} for t in range(-600, 600)]
    (tmp_path / "door.jsonl").write_text("\n".join(map(json.dumps, lines)))
    config = {"cameras": {"door": {"source": "door.jsonl"}}, "goals": {"seen": {"when": "appears"}}}
    (tmp_path / "watch.yaml").write_text(json.dumps({"timezone": name, **config}))
    percept("watch", tmp_path / "watch.yaml", "--state", tmp_path / "state")
    with Memory(State.at(tmp_path / "state"), clock=Clock(came + 599)) as memory:
        observe(memory)
        found = answer(memory, "did anyone come at 9:30?")
        assert (found.count, "(09:30 today)" in found.text) == (1, True)
        assert answer(memory, "did anyone come at 9:35?").finding is AnswerKind.NONE
        assert "from 2026-03-10 09:30:00" in answer(memory, "who came?", FactFilter(came)).text
        expected = {"Someone came at 9:30.": ["supported"], "Someone came at 9:35.": ["contradicted"]}
        assert statuses(memory, expected) == expected
        memory.clock.now += 3 * 86400
        assert check(memory, "Someone came at 9:30.")[0].status == "supported"


def test_a_claim_with_nor_is_not_taken_for_a_plain_negation(month):
    assert check(month, "The car neither came nor left on Sunday.")[0].status == "unknown"
