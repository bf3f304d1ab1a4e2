"""Tests the lessons that are learnt from false alarms, and the settings that they suggest."""

import pytest

from percept.config import load_config, parse_config
from percept.memory.facts import FactStatus
from percept.memory.ingest.lessons import learn, mark_and_learn, standing_lessons
from percept.memory.ingest.lessons.alarms import Alarm
from percept.memory.ingest.lessons.remedies import suggest_setting
from percept.memory.marks import Mark, Marks
from percept.memory.memory import close_fact
from tests.memory.support import DAY, START
from tests.support import MIDDLE, actor, json_lines, percept, write_watch

FLAG, WALKER = (0.1, 0.1, 0.2, 0.4), (0.6, 0.5, 0.7, 0.8)


def test_a_lesson_grows_is_withdrawn_and_its_setting_works(memory, tmp_path):
    flags = [actor((t, 0.5), (t + 2, 0.5), y=0.2, size=(0.04, 0.06)) for t in (0, 60)]
    actors, state = [*flags, actor((120, 0.3), (126, 0.7))], ("--state", memory.state.folder, "--json")
    path = write_watch(tmp_path, actors, 130)
    percept("watch", path, *state)
    first, second, real = (each["id"] for each in json_lines(percept("incidents", *state)))
    config = load_config(path)
    percept("memory", "mark", first, "false-alarm", "--dry-run", *state)
    assert Marks(memory.state).all() == standing_lessons(memory) == []
    percept("memory", "mark", real, "useful", *state)
    (lesson,) = mark_and_learn(memory, config, first, Mark.FALSE_ALARM, "the flag by the gate")
    (grown,) = mark_and_learn(memory, config, second, Mark.FALSE_ALARM)
    assert (grown.id, grown.citations) == (lesson.id, (first, second))
    assert grown.object == "the flag by the gate sets off `came`"
    assert learn(memory, config) == []

    cure = grown.details["suggestion"]
    assert cure["key"] == "cameras.cam.ignore"
    camera = {"source": "boxes.jsonl", "zones": {"middle": MIDDLE}, "ignore": cure["value"]}
    again = "--state", tmp_path / "again", "--json"
    percept("watch", write_watch(tmp_path, actors, 130, cameras={"cam": camera}), *again)
    assert [each["t"] > 120 for each in json_lines(percept("incidents", *again))] == [True]

    for incident in first, second:
        mark_and_learn(memory, config, incident, None)
    assert standing_lessons(memory) == []

    (again,) = mark_and_learn(memory, config, first, Mark.FALSE_ALARM)
    close_fact(memory, again.id, FactStatus.RETRACTED)
    assert learn(memory, config) == standing_lessons(memory) == []
    (renewed,) = mark_and_learn(memory, config, second, Mark.FALSE_ALARM)
    assert renewed.citations == (first, second)


@pytest.mark.parametrize(
    ("useful", "key", "value"),
    [
        ({"box": WALKER}, "cameras.yard.ignore", [[[0.08, 0.08], [0.22, 0.08], [0.22, 0.42], [0.08, 0.42]]]),
        ({"label": "car"}, "goals.visitor.label", ["car"]),
        ({"duration": 9.0}, "goals.visitor.for", "2s"),
        ({"box": (0.1, 0.0, 0.2, 0.5)}, "goals.visitor.min_size", 0.31),
        ({"score": 0.9}, "goals.visitor.min_score", 0.55),
        ({"epoch": START + 6 * 3600}, "goals.visitor.schedule", "09:00-08:00"),
        ({}, None, None),
    ],
)
def test_a_suggestion_keeps_what_was_useful(tmp_path, useful, key, value):
    (tmp_path / "c.yaml").write_text("cameras: {yard: yard.mp4}\ngoals: {visitor: enters}\ntimezone: UTC")
    like = {"box": FLAG, "label": "person", "score": 0.5, "duration": 1.5, "epoch": START}
    false = [
        Alarm(f"inc_{n}", "visitor", Mark.FALSE_ALARM, **like | {"epoch": START + n * DAY}) for n in range(3)
    ]
    alarms = [*false, Alarm("inc_real", "visitor", Mark.USEFUL, **like | useful)]
    found = suggest_setting([false], alarms, "yard", load_config(tmp_path / "c.yaml"))
    assert (found and found.key, found and found.value) == (key, value)


def test_a_group_with_a_wrong_member_gives_way_to_its_useful_ones():
    goal = {"when": "appears", "label": ["animal", "vehicle"]}
    config = parse_config({"cameras": {"yard": "yard.mp4"}, "goals": {"g": goal}})
    like = {"box": FLAG, "score": 0.5, "duration": 1.5, "epoch": START}
    false = [Alarm(f"inc_{n}", "g", Mark.FALSE_ALARM, label="bird", **like) for n in range(3)]
    useful = [Alarm(f"inc_{label}", "g", Mark.USEFUL, label=label, **like) for label in ("dog", "car")]
    assert suggest_setting([false], false + useful, "yard", config).value == ["dog", "vehicle"]
