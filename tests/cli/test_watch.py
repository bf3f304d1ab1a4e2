import json
import signal
import sqlite3
import subprocess
from contextlib import closing

import pytest

from tests.support import PERCEPT, actor, as_line, funnel_of, json_lines, observations, percept, write_watch

WALKERS = [actor((t, 0.1), (t + 8, 0.9)) for t in (0, 10)]


@pytest.fixture
def config(tmp_path):
    return write_watch(tmp_path, WALKERS, 20)


def test_it_prints_what_it_stores_and_a_second_run_adds_nothing(config, tmp_path):
    state = tmp_path / "state"
    printed = json_lines(percept("watch", config, "--state", state, "--json", "--start", "2026-03-01T08:00Z"))
    assert [incident["subject"] for incident in printed] == ["person-1", "person-2"]
    assert printed[0]["at"].startswith("2026-03-01T08:00:03.")
    before = funnel_of(state)
    assert (before["came"]["seen"], before["came"]["fired"]) == (100, 2)

    again = percept("watch", config, "--state", state, "--json")
    assert again.stdout == ""
    assert "adds nothing" in again.stderr
    assert json_lines(percept("incidents", "--state", state, "--json")) == printed
    assert funnel_of(state) == before


def test_a_new_goal_on_an_old_recording_counts_only_for_itself(config, tmp_path):
    state = tmp_path / "state"
    percept("watch", config, "--state", state)
    write_watch(
        tmp_path, WALKERS, 20, {"came": {"when": "enters", "zone": "middle"}, "any": {"when": "appears"}}
    )
    assert [i["goal"] for i in json_lines(percept("watch", config, "--state", state, "--json"))] == [
        "any"
    ] * 2
    funnel = funnel_of(state)
    assert [(funnel[goal]["seen"], funnel[goal]["fired"]) for goal in ("came", "any")] == [(100, 2)] * 2


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_stops_it_cleanly_while_stdin_is_open(number, tmp_path):
    command = [*PERCEPT, "watch", "-", "--state", tmp_path, "--json"]
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    with subprocess.Popen(command, text=True, **pipes) as process:
        process.stdin.writelines(map(as_line, observations(WALKERS, 3)))
        process.stdin.flush()
        incident = json.loads(process.stdout.readline())
        process.send_signal(number)
        assert process.wait(30) == 0
        assert process.stderr.read().count("Stopped after") == 1
    (episode,) = json_lines(percept("episodes", "--state", tmp_path, "--json"))
    # A stream may carry on after a restart, so its episode stays open.
    assert (episode["incident"], episode["ending"]) == (incident["id"], None)


def test_a_broken_line_on_stdin_keeps_what_came_before(tmp_path):
    lines = "".join(map(as_line, observations(WALKERS, 3))) + "{oops\n"
    assert ":16:" in percept("watch", "-", "--state", tmp_path, input=lines, status=2).stderr
    assert len(json_lines(percept("incidents", "--state", tmp_path, "--json"))) == 1


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["missing.mp4"], "missing.mp4"),
        (["watch.yaml", "--fps", "0"], "above 0"),
        (["watch.yaml", "--start", "teatime"], "is not a time"),
        (["watch.yaml", "--source", "missing.jsonl"], "missing.jsonl"),
    ],
)
def test_a_wrong_call_is_one_message_and_stores_nothing(words, message, config, tmp_path):
    done = percept("watch", *words, "--state", "state", cwd=tmp_path, status=2)
    assert message in done.stderr
    assert not (tmp_path / "state").exists()


def test_a_newer_state_is_refused_and_left_alone(config, tmp_path):
    percept("watch", config, "--state", tmp_path)
    with closing(sqlite3.connect(tmp_path / "watch.db")) as db:
        db.execute("PRAGMA user_version = 99")
    before = (tmp_path / "watch.db").read_bytes()
    for command in ["watch", config], ["incidents"]:
        assert "newer Percept" in percept(*command, "--state", tmp_path, status=2).stderr
    assert (tmp_path / "watch.db").read_bytes() == before


def test_track_numbers_rows_by_source_frame(shared, tmp_path):
    out = tmp_path / "tracks.txt"
    done = percept("track", shared / "data/mot/TUD-Stadtmitte", "--out", out, "--fps", 5, "--json")
    assert json.loads(done.stdout)["frames"] == 36
    rows = [[float(cell) for cell in line.split(",")] for line in out.read_text().splitlines()]
    assert {row[0] % 5 for row in rows} == {1}
    assert 100 < max(row[5] for row in rows) < 480


def test_a_label_that_detections_lack_is_a_warning_and_one_that_they_cannot_have_an_error(shared, tmp_path):
    config = write_watch(tmp_path, WALKERS, 5, {"any": {"when": "appears", "label": "persn"}})
    assert "Did you mean 'person'" in percept("watch", config, "--state", tmp_path).stderr
    done = percept(
        "watch", config, "--source", shared / "data/mot/TUD-Stadtmitte", "--state", tmp_path, status=2
    )
    assert "can't produce the label 'persn'" in done.stderr
