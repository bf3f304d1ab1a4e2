import json
import sqlite3
import time
from contextlib import closing

import cv2
import numpy as np
import pytest

from percept.core.inputs import BlindCause
from percept.explain.summary import chart, range_to_summarize, summarize
from percept.store.state import State
from tests.explain.records import BERLIN, at, store
from tests.support import actor, as_line, json_lines, observations, percept, write_watch


def several(clock, number):
    return [at(clock) + second for second in range(number)]


def summary(state, since="2026-03-03", until="2026-03-04"):
    return summarize(state, at(since), at(until), BERLIN)


@pytest.fixture
def clock(monkeypatch):
    def set_to(reading):
        monkeypatch.setattr(time, "time", lambda: at(reading))

    set_to("2026-06-01")
    return set_to


def test_a_day_tells_incidents_tallies_and_faults_apart(tmp_path, clock):
    fired = {
        "in": [*several("2026-03-02 09:00", 40), *several("2026-03-03 12:10", 50), "2026-03-04 00:00"],
        "visitor": ["2026-03-03 00:00", "2026-03-03 03:12"],
        "camera_lost": ["2026-03-03 14:00:05"],
    }
    blind = [("2026-03-03 14:00", "2026-03-03 14:12", BlindCause.LINK_LOST)]
    state = store(
        tmp_path, "2026-03-02", "2026-03-05", fired, blind=blind, tallies=["in"], unusual=["2026-03-03 03:12"]
    )
    found = summary(state)
    assert found.title == "Tuesday 3 March"
    assert found.text.splitlines() == [
        "2 incidents: visitor 2.",
        "Counted: in 50.",
        "Busiest hour: 12:00\N{EN DASH}13:00 (in 50).",
        "Against the day before: in up 25% (was 40), visitor up 2 (was 0).",
        "Unusual: Someone is on the porch (door, 03:12).",
        "Blind: door 12m (no connection).",
        "1 camera fault: door was lost.",
    ]


def test_the_command_agrees_with_counts_and_the_feed_on_an_old_recording(tmp_path):
    config = write_watch(tmp_path, [], 1, timezone=BERLIN.key)
    people = [actor((t, 0.2), (t + 10, 0.8)) for t in (5, 100, 120)]
    seen = [*observations(people, 30.1), *observations(people, 140, start=90)]
    (tmp_path / "boxes.jsonl").write_text("".join(map(as_line, seen)))
    state = "--state", tmp_path / "state"
    percept("watch", config, "--start", "2025-03-03T08:59Z", *state)
    (found,) = json_lines(percept("summary", "--json", *state))
    assert percept("summary", *state).stdout == f"Monday 3 March 2025\n{found['text']}\n"
    assert found["incidents"] == len(json_lines(percept("incidents", "--json", *state))) == 3
    hour = json_lines(percept("counts", "--json", *state))[-1]
    assert (found["busiest_hour"]["start"], found["busiest_hour"]["counts"]) == (hour["start"], {"came": 2})
    assert found["cameras"][0]["causes"] == {"no_input": 60.2}
    assert "Only 1m20s of this time was watched" in found["text"]


@pytest.mark.parametrize(
    ("first", "second", "line"),
    [
        (None, ("00", "23:59"), "No comparison with the day before: that time was not watched."),
        (
            ("09", "17"),
            ("00", "23:59"),
            "No comparison with the day before: that time was only partly watched.",
        ),
        (
            ("00", "23:59"),
            ("09", "17"),
            "No comparison with the day before: this time was only partly watched.",
        ),
        (("08", "16"), ("09", "17"), "No comparison with the day before: that time was only partly watched."),
        (
            ("09", "17"),
            ("09", "17"),
            "Against the day before (both only partly watched, at the same times): in up 4 (was 1).",
        ),
    ],
)
def test_a_comparison_needs_both_days_watched_alike(tmp_path, first, second, line):
    for day, hours, number in ("2026-03-02", first, 1), ("2026-03-03", second, 5):
        if hours:
            store(tmp_path, f"{day} {hours[0]}", f"{day} {hours[1]}", {"in": several(f"{day} 12:00", number)})
    assert line in summary(State(tmp_path)).text.splitlines()


def test_a_new_camera_or_goal_is_no_rise(tmp_path):
    store(tmp_path, "2026-03-02", "2026-03-04", {"in": ["2026-03-02 12:00"], "dog": []})
    fired = {"in": several("2026-03-03 12:00", 30), "car": ["2026-03-03 12:00"]}
    state = store(tmp_path, "2026-03-03", "2026-03-04", fired, camera="back")
    assert {each.goal: (each.change, each.no_change_because) for each in summary(state).findings.goals} == {
        "in": (None, "before_partly_watched"),
        "car": (None, "before_not_watched"),
        "dog": (0, None),
    }


def test_forgotten_incidents_are_no_rise_and_no_quiet_day(tmp_path):
    fired = {"in": [f"2026-03-0{day} {hour}:00" for day in (1, 2, 3) for hour in (10, 11)]}
    state = store(tmp_path, "2026-03-01", "2026-03-04", fired)
    with closing(sqlite3.connect(state.database)) as db, db:
        db.execute("DELETE FROM incidents WHERE seq <= 3")
    first, second, third = (
        summary(state, f"2026-03-0{day}", f"2026-03-0{day + 1}").text for day in (1, 2, 3)
    )
    assert first.startswith("The incidents of this time were forgotten")
    assert "there may have been more" in second
    assert "No comparison with the day before: incidents of that time were forgotten" in third


def test_a_running_day_is_compared_with_the_same_hours_across_a_change_of_the_clocks(tmp_path, clock):
    fired = {"in": ["2026-03-28 11:30", "2026-03-28 12:30", *several("2026-03-29 09:00", 3)]}
    state = store(tmp_path, "2026-03-28", "2026-03-29 12:00", fired, live=True)
    clock("2026-03-29 12:00:02")
    found = summary(state, *range_to_summarize(state, None, None, BERLIN))
    assert found.title == "Sunday 29 March, so far"
    assert "Against the same hours of the day before: in up 2 (was 1)." in found.text
    assert "No camera was blind." in found.text
    clock("2026-03-29 15:00")
    assert "Blind: door 3h (the watch was off)." in summary(state, "2026-03-29", "2026-03-30").text


@pytest.mark.parametrize(
    ("since", "until", "title", "before"),
    [
        (
            "2026-03-30",
            "2026-04-06",
            "Monday 30 March to Sunday 5 April",
            ("03-23T00:00:00+01", "the week before"),
        ),
        ("2026-03-01", "2026-04-01", "March 2026", ("02-01T00:00:00+01", "the month before")),
        (
            "2026-05-04",
            None,
            "Monday 4 May to Sunday 10 May, so far",
            ("04-27T00", "the same part of the week"),
        ),
        ("2026-05-01", None, "May 2026, so far", ("04-01T00", "the same part of the month before")),
        (None, "2026-05-01", "Thursday 30 April", ("04-29T00", "the day before")),
        (
            "2026-03-28 18:00",
            "2026-03-29 18:00",
            "Sat 28 Mar 18:00 to",
            ("03-27T18", "the day before"),
        ),
        (
            "2026-03-03 10:00",
            "2026-03-03 12:00",
            "Tuesday 3 March, 10:00",
            ("03-03T08", "the 2 hours before"),
        ),
    ],
)
def test_ranges_follow_the_sites_calendar(tmp_path, clock, since, until, title, before):
    clock("2026-05-06 12:00")
    found = summary(State(tmp_path), *range_to_summarize(State(tmp_path), at(since), at(until), BERLIN))
    assert found.title.startswith(title)
    assert found.findings.before.since.startswith(f"2026-{before[0]}")
    assert found.findings.before.name.startswith(before[1])
    assert found.text == "Nothing was watched, so what happened is not known."


@pytest.mark.parametrize(("until", "message"), [("2026-03-03", "not included"), ("9999-01-01", "3,660 days")])
def test_an_empty_or_endless_range_is_refused(tmp_path, until, message):
    refused = percept("summary", "--since", "2026-03-03", "--until", until, "--state", tmp_path, status=2)
    assert message in refused.stderr


def test_many_goals_and_cameras_stay_a_few_lines_and_one_small_picture(tmp_path):
    blind = [("2026-03-03 01:00", "2026-03-03 01:05", BlindCause.COVERED)]
    for camera in range(8):
        fired = {f"玄関\n{camera}{goal}{'é' * 200}": several("2026-03-03 12:00", goal) for goal in range(5)}
        state = store(tmp_path, "2026-03-03", "2026-03-04", fired, camera=f"cam {camera}", blind=blind)
    document = json.loads(json.dumps(summary(state).to_json()))
    assert (document["incidents"], len(document["goals"]), len(document["cameras"])) == (80, 40, 8)
    assert len(document["text"].splitlines()) <= 7
    assert len(document["text"]) < 800
    assert cv2.imdecode(np.frombuffer(chart(document), np.uint8), cv2.IMREAD_COLOR).shape == (1170, 1080, 3)


def test_the_picture_tells_unwatched_from_zero(tmp_path):
    state = store(tmp_path, "2026-03-03 12:00", "2026-03-04", {"in": ["2026-03-03 23:30"]})
    picture = cv2.imdecode(np.frombuffer(chart(summary(state).to_json()), np.uint8), cv2.IMREAD_GRAYSCALE)
    unwatched, zero, bar = (picture[300:370, x : x + 10] for x in (300, 800, 1012))
    assert unwatched.std() > 10
    assert zero.min() == 255
    assert bar.max() < 128
    assert chart(summary(state, "2020-01-01", "2020-01-02").to_json()).startswith(b"\x89PNG")
