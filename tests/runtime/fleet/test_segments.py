"""A folder of segments is watched as one recording, also while its recorder adds and deletes files."""

import io
import json
import os
from datetime import UTC, datetime

import av
import pytest

import percept as library
from percept.runtime.fleet import jobs
from tests.sources.recorder import T0, named, write
from tests.support import funnel_of, json_lines, percept

T1 = datetime(2024, 5, 1, tzinfo=UTC)
VISITS = (7, 25), (33, 47)
GOALS = {"came": {"when": "appears"}, "stayed": {"when": "dwells", "for": 9}}


def record(site, numbers, suffix="mp4", **options):
    name = f"rec/%Y-%m-%d/%H/door/%M.%S.{suffix}"
    return [write(site / named(name, T0 + 10 * n), 10 * n, 10, visits=VISITS, **options) for n in numbers]


def config_of(site, goals=GOALS, **camera):
    return {"cameras": {"cam": {"source": str(site / "rec")} | camera}, "goals": goals}


def watch(site, state="state", **settings):
    found = library.watch(config_of(site, **settings), state=site / state)
    return [(each.goal, int(each.epoch - T0) // 10) for each in found]


def test_the_commands_take_it_as_one_recording(tmp_path):
    record(tmp_path, range(5))
    config, state, labels = tmp_path / "watch.yaml", tmp_path / "state", tmp_path / "labels.jsonl"
    config.write_text(json.dumps(config_of(tmp_path) | {"timezone": "Europe/Berlin"}))
    done = percept("watch", config, "--state", state, "--json")
    found = json_lines(done)
    assert [each["goal"] for each in found] == ["came", "stayed"] * 2
    assert found[1]["recording"] == "2025-03-10/00/door/00.00.mp4"
    assert found[1]["recording_t"] == pytest.approx(found[1]["t"] - 10)
    assert "began at 2025-03-10 00:59:50, dated by the name or folder" in done.stderr

    percept("evidence", found[0]["id"], "--clip", "--state", state, "--out", tmp_path / "clip.mp4")
    with av.open(io.BytesIO((tmp_path / "clip.mp4").read_bytes())) as clip:
        assert 7 < found[0]["t"] < 10 and len(list(clip.decode())) >= 30

    dated = library.watch(config, state=tmp_path / "other", start=T1, record=tmp_path / "trace")
    assert [(each.id, each.epoch - T1.timestamp()) for each in dated] == [
        (each["id"], pytest.approx(each["t"], abs=0.01)) for each in found
    ]
    labels.write_text("".join(json.dumps({"goal": each["goal"], "t": each["t"]}) + "\n" for each in found))
    assert json.loads(percept("eval", config, "--labels", labels, "--json").stdout)["f1"] == 1
    percept("track", tmp_path / "rec", "--out", tmp_path / "rows")
    assert len({row.split(",")[1] for row in (tmp_path / "rows").read_text().splitlines()}) == 2
    assert "5 files in 1 recording" in percept("doctor", config, "--state", state).stdout


@pytest.mark.parametrize("lead_in", [300, 0])
def test_a_folder_that_grows_and_shrinks_alerts_once(tmp_path, monkeypatch, lead_in):
    monkeypatch.setattr(jobs, "LEAD_IN", lead_in)
    first, *_ = record(tmp_path, range(4))
    assert watch(tmp_path) == [("came", 0), ("stayed", 1), ("came", 3)]
    assert watch(tmp_path) == []
    record(tmp_path, [4])
    if lead_in:
        first.unlink()
    with library.watch(config_of(tmp_path), state=tmp_path / "state") as again:
        assert [(each.goal, int(each.epoch - T0) // 10) for each in again] == [("stayed", 4)]
        assert [part.first_t for part in again._running.progress()] == [0 if lead_in else 30]
    assert funnel_of(tmp_path / "state")["came"]["seen"] == 250


def test_a_file_that_was_still_growing_counts_once_at_any_fps(tmp_path):
    _, last = record(tmp_path, range(2), "ts")
    whole = last.read_bytes()
    os.truncate(last, len(whole) * 9 // 10 // 188 * 188)
    assert watch(tmp_path) == [("came", 0), ("stayed", 1)]
    last.write_bytes(whole)
    record(tmp_path, [2], "ts")
    assert watch(tmp_path) == watch(tmp_path, fps=2) == []


def test_files_that_were_watched_singly_add_only_a_new_goal(tmp_path):
    record(tmp_path, range(3))
    assert len(watch(tmp_path, join=False, goals={"came": GOALS["came"]})) > 1
    assert watch(tmp_path) == [("stayed", 1)]


def test_files_with_the_same_bytes_all_count(tmp_path):
    for number in range(4):
        write(tmp_path / named("rec/%Y%m%dT%H%M%SZ.mp4", T0 + 10 * number), seconds=10, noisy=False)
    assert watch(tmp_path, goals={"quiet": {"when": "absent", "for": 35}}) == [("quiet", 3)]


def test_a_damaged_segment_is_named_and_the_visitor_is_not_new_after_it(tmp_path):
    paths = [write(tmp_path / f"rec/{n}.mp4", 2 * n, 2, tag=T0 + 2 * n, visits=[(3, 20)]) for n in range(8)]
    os.truncate(paths[4], 600)
    done = percept("watch", tmp_path / "rec", "--state", tmp_path / "state", status=2)
    assert len(done.stdout.splitlines()) == 1 and "4.mp4: the video's index is missing" in done.stderr
