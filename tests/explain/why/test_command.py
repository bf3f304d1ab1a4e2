import json
import shutil
import time
from datetime import UTC, datetime
from zoneinfo import ZoneInfo

import pytest

import percept as api
from percept.common.errors import InputError
from percept.explain.why import explain_stored_range
from percept.explain.why.request import WatchedCamera, asked_range
from percept.store.state import State
from tests.support import actor, percept, write_watch

TOKYO = ZoneInfo("Asia/Tokyo")
START = datetime(2026, 3, 1, 14, 2, tzinfo=UTC)
LIVE, RECORDING = (
    WatchedCamera("run", 1000.0, 50.0, live=True),
    WatchedCamera("run", 1000.0, 50.0, live=False),
)


@pytest.fixture(scope="module")
def watched(tmp_path_factory):
    folder = tmp_path_factory.mktemp("why")
    goals = {"came": {"when": "enters", "zone": "middle"}, "stayed": {"when": "dwells", "for": "1m"}}
    config = write_watch(folder, [actor((0, 0.1), (20, 0.9))], 30, goals)
    (incident,) = api.watch(config, state=folder / "state", record=folder / "run.trace", start=START)
    return folder, incident


def why(*words, **options):
    return json.loads(percept("why", *words, "--json", **options).stdout)


def test_an_incident_reads_the_same_from_state_and_trace(watched):
    folder, incident = watched
    explanation = why(incident.id, "--state", folder / "state")
    assert (explanation["reason"], explanation["episode"]["id"]) == ("fired", incident.episode)
    # Only a state knows where an incident was sent.
    assert [each["status"] for each in explanation["deliveries"]] == ["withheld"]
    for name in incident.id, incident.evidence[0]:
        assert why(name, "--trace", folder / "run.trace") == explanation | {"deliveries": []}


def test_ways_to_ask_about_a_time(watched):
    state = "--state", watched[0] / "state"
    explanation = why("--camera", "cam", "--goal", "stayed", "--at", "2026-03-01T14:02:10Z", *state)
    assert why("STAYED", "0:10", "--trace", watched[0] / "run.trace") == explanation
    text = percept("why", "cam", "stayed", "2026-03-01", "14:02Z", *state).stdout
    assert percept("why", "stayed", "1", "March", "2026", "2:02", "pm", "UTC", *state).stdout == text
    assert explanation["reason"] == "too_brief"
    assert explanation["answer"] in text
    assert "Setting: goals.stayed.for" in text
    assert "positions in boxes.jsonl, which began at 2026-03-01" in text


def test_wrong_questions(watched):
    state = "--state", watched[0] / "state"
    assert "Choose from: came, stayed" in percept("why", "10", *state, status=2).stderr
    assert "no incident" in percept("why", "inc_0", *state, status=2).stderr
    assert "watched up to 0:29.8" in percept("why", "came", "14:02", *state, status=1).stdout


def test_records_answer_where_the_trace_is_gone(watched, tmp_path):
    folder, incident = watched
    state = State(
        shutil.copytree(folder / "state", tmp_path / "state", ignore=shutil.ignore_patterns("trace"))
    )

    def reason(goal, t):
        return explain_stored_range(
            state, "cam", goal, START.timestamp() + t, START.timestamp() + t + 1
        ).reason

    assert reason("came", incident.t - 0.5) == "fired"
    assert reason("came", 11) == "already_fired"
    assert reason("stayed", 11) == "too_brief"
    assert reason("came", 26) == "no_trace"


def test_a_live_watch_that_has_stopped_is_down(tmp_path, monkeypatch):
    assert not list(api.watch(source=[(n / 5, []) for n in range(3)], live=True, state=tmp_path))
    now = time.time()
    monkeypatch.setattr(time, "time", lambda: now + 3600)
    for since in now - 5, now + 600:
        assert (
            explain_stored_range(State(tmp_path), "camera", "appears", since, since + 60).reason
            == "watch_down"
        )


@pytest.mark.parametrize(
    ("typed", "camera", "since", "length"),
    [
        ("14:02", LIVE, "2026-03-01 14:02", 60),
        ("2:02 pm", LIVE, "2026-03-01 14:02", 60),
        ("15:00", LIVE, "2026-02-28 15:00", 60),
        ("14:02:30", LIVE, "2026-03-01 14:02:28", 4),
        ("2026-01-05 09:30", RECORDING, "2026-01-05 09:30", 60),
        ("yesterday 2pm", RECORDING, "2026-02-28 14:00", 60),
        ("20 Feb 14:02:30", LIVE, "2026-02-20 14:02:28", 4),
        ("14:02", RECORDING, 1840, 4),
        ("1:00:02.5", RECORDING, 4600.5, 4),
        ("12,5", RECORDING, 1010.5, 4),
    ],
)
def test_times(typed, camera, since, length):
    span = asked_range(typed, camera, datetime(2026, 3, 1, 14, 30, tzinfo=TOKYO).timestamp(), TOKYO)
    assert span.since == (
        datetime.fromisoformat(f"{since}+09:00").timestamp() if isinstance(since, str) else since
    )
    assert span.until - span.since == pytest.approx(length, abs=0.01)


@pytest.mark.parametrize(
    "typed", ["25:00", "14:61", "2026-03-01", "20 Feb", "last night", "noonish", "", "-3"]
)
def test_what_is_no_time(typed):
    with pytest.raises(InputError):
        asked_range(typed, LIVE, 0, TOKYO)


def test_in_a_trace_only_a_time_of_day_counts_back_from_its_end():
    end, now = START.timestamp() + 600, START.timestamp() + 30 * 86400
    assert asked_range("14:02", LIVE, now, UTC, trace_end=end).since == START.timestamp()
    assert asked_range("10m", LIVE, now, UTC, trace_end=end).since == now - 602
