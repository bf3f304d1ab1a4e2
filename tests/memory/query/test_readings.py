"""Tests wordings whose first reading is not the one that people mean."""

import json
from datetime import UTC, datetime
from zoneinfo import ZoneInfo

import pytest

from percept import watch
from percept.memory.memory import Memory
from percept.memory.query import answer
from percept.store.state import State
from tests.memory.query.scripted import Caller, store
from tests.memory.support import DAY, START
from tests.support import actor, as_line, observations

HOUR = 3600


def at(day, hour):
    return day * DAY + (hour - 8) * HOUR


def says(memory, question):
    found = answer(memory, question)
    return found.answer if found.answer is not None else found.finding.value


@pytest.fixture(scope="module")
def home(tmp_path_factory):
    """Three days up to 23:00. The car is out from 9 to 17 on the first two."""
    callers = [
        Caller("car", 0, at(0, 9)),
        Caller("car", at(0, 17), at(1, 9)),
        Caller("car", at(1, 17), at(2, 23)),
        Caller("dog", at(0, 14), at(0, 14.1)),
        Caller("person", at(0, 22.5), at(0, 22.6), "porch"),
        Caller("person", at(1, 10), at(1, 10.1), "porch"),
        Caller("person", at(1, 20), at(1, 20.1)),
    ]
    with store(tmp_path_factory.mktemp("home"), callers, at(2, 23)) as memory:
        yield memory


@pytest.mark.parametrize(
    ("question", "expected"),
    [
        ("Has anyone ever come after 10pm?", True),
        ("Does anyone come at night?", True),
        ("Was the car ever out at noon?", True),
        ("Has the dog ever come in the afternoon?", True),
        ("Has the dog ever come in the evening?", False),
        ("Did the dog come this afternoon?", False),
        ("Did the dog come in the afternoon?", "unknown"),
        ("Did the car leave at 9?", "unknown"),
        ("Has anyone ever come on Friday?", "searched"),
        ("Does the car always leave before 10?", "searched"),
        ("Was the car ever there all day?", "searched"),
        ("Was the car not there for more than 10 hours yesterday?", "searched"),
        ("Did the dog not move all day?", True),
        ("Did anyone not come to the porch yesterday?", "searched"),
        ("How many people didn't stay longer than a minute yesterday?", "searched"),
        ("Was the car out until 5pm yesterday?", "unknown"),
        ("Was the car out until 7pm yesterday?", False),
        ("Was the car there until 8:30 yesterday?", True),
        ("Did anyone stay overnight?", "unknown"),
        ("Were people there for more than 10 minutes in total yesterday?", True),
        ("Were people there for more than 15 minutes in total yesterday?", False),
        ("Was the car there for more than 20 hours yesterday?", "unknown"),
        ("Has the car been gone for more than an hour?", "unknown"),
        ("Has the car been there for more than an hour?", True),
        ("Was the car last seen yesterday?", False),
        ("Was the dog last seen the day before yesterday?", True),
        ("Was the first visitor yesterday?", "unknown"),
    ],
)
def test_an_answer_holds_for_every_likely_reading(home, question, expected):
    assert says(home, question) == expected


def test_a_time_on_any_day_follows_a_change_of_the_clocks(tmp_path):
    start = datetime(2026, 3, 28, 7, tzinfo=UTC).timestamp()
    callers = [Caller("person", 2 * DAY, 2 * DAY + 60)]
    with store(tmp_path, callers, 3 * DAY, start=start) as memory:
        memory.tz = ZoneInfo("Europe/Berlin")
        assert [says(memory, f"Has anyone ever come at {hour} am?") for hour in (8, 9)] == [False, True]


def test_when_after_something_is_the_next_time(home):
    assert answer(home, "When did the car come back after the dog came?").between[0] == START + at(0, 17)


@pytest.mark.parametrize(
    ("question", "yes", "finding"),
    [("Did nobody come today?", True, "none"), ("Did nobody come yesterday?", False, "found")],
)
def test_a_not_changes_the_answer_and_not_the_finding(home, question, yes, finding):
    found = answer(home, question)
    assert (found.answer, found.finding) == (yes, finding)


def test_what_a_camera_saw_is_not_only_people(home):
    assert "car" in answer(home, "What did the camera see yesterday?").text


@pytest.mark.parametrize(
    ("question", "symbol"),
    [
        ("dog", "dog-4"),
        ("when dog", "dog-4"),
        ("first visitor yesterday", "person-6"),
        ("last visitor", "person-7"),
        ("How long since the last person?", "person-7"),
    ],
)
def test_a_few_words_are_a_question(home, question, symbol):
    found = answer(home, question)
    assert found.finding == "found" and symbol in found.text


def test_a_door_speaks_neither_for_other_cameras_nor_for_what_it_never_saw(tmp_path):
    scenes = {
        "shop": [actor((2, 0.8), (6, 0.2))],
        "yard": [actor((10, 0.2), (14, 0.4)), actor((18, 0.7), (25, 0.7), label="car")],
    }
    for name, actors in scenes.items():
        (tmp_path / f"{name}.jsonl").write_text("".join(map(as_line, observations(actors, 30))))
    cameras = {name: {"source": f"{name}.jsonl"} for name in scenes}
    cameras["shop"]["lines"] = {"door": [[0.5, 0], [0.5, 1]]}
    goals = {
        name: {"when": "crosses", "line": "door", "direction": side, "tally": True}
        for name, side in (("in", "right"), ("out", "left"))
    }
    goals["seen"] = {"when": "appears", "camera": "yard"}
    (tmp_path / "watch.yaml").write_text(json.dumps({"cameras": cameras, "goals": goals}))
    assert list(watch(tmp_path / "watch.yaml", state=tmp_path / "state"))
    with Memory(State.at(tmp_path / "state"), tz=UTC) as memory:
        assert says(memory, "Did anyone come in?") is False
        assert says(memory, "Did anyone come?") == "unknown"
        assert says(memory, "Was there a car?") is True
        assert says(memory, "Did a car cross the door?") == "unknown"
