"""A folder or a glob of recordings, spread over this machine's cores by real worker processes."""

import json
import os
import signal
import subprocess
from pathlib import Path

import pytest

from percept.common.errors import InputError
from percept.sources.recordings import recordings_in
from tests.support import MIDDLE, PERCEPT, actor, as_line, funnel_of, json_lines, observations, percept

NAMES = "day 1/a.jsonl", "day 1/b.jsonl", "day 2/a.jsonl"


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    folder = tmp_path_factory.mktemp("site")
    for number, name in enumerate(NAMES):
        (folder / "rec" / name).parent.mkdir(parents=True, exist_ok=True)
        lines = (
            as_line(observation)
            for t in range(0, 600, 10)
            for observation in observations([actor((t, 0.3), (t + 4 + number, 0.98))], t + 10, t)
        )
        (folder / "rec" / name).write_text("".join(lines))
    cameras = {"cam": {"source": "rec", "zones": {"middle": MIDDLE}}}
    goals = {"came": {"when": "enters", "zone": "middle"}}
    (folder / "watch.yaml").write_text(json.dumps({"cameras": cameras, "goals": goals}))
    for name in NAMES:
        percept(
            "watch", folder / "watch.yaml", "--source", folder / "rec" / name, "--state", folder / "alone"
        )
    return folder


def stored(state):
    found = json_lines(percept("incidents", "--state", state, "--json"))
    return sorted((each["id"], each["t"], *each["evidence"]) for each in found), funnel_of(state)


def test_it_gives_what_watching_each_alone_gives_and_a_second_time_nothing(site, tmp_path):
    words = "watch", site / "watch.yaml", "--state", tmp_path, "--json"
    printed = json_lines(percept(*words))
    assert {each["recording"] for each in printed} == set(NAMES) and len(printed) == 180
    assert stored(tmp_path) == stored(site / "alone")
    percept("evidence", printed[-1]["evidence"][0], "--state", tmp_path)
    assert printed[-1]["subject"] in percept("why", printed[-1]["id"], "--state", tmp_path).stdout
    again = percept(*words, "--source", site / "rec" / "**" / "a.*")
    assert again.stdout == "" and "2 recordings were watched into this state before" in again.stderr


@pytest.mark.parametrize("victim", ["writer", "worker", "interrupted"])
def test_it_resumes_where_it_stopped(site, tmp_path, victim):
    words = "watch", site / "watch.yaml", "--state", tmp_path, "--json"
    with subprocess.Popen([*PERCEPT, *words], stdout=subprocess.PIPE, text=True) as process:
        first = [process.stdout.readline()]
        if victim == "worker":
            lists = Path(f"/proc/{process.pid}/task").glob("*/children")
            if not (children := [int(pid) for path in lists for pid in path.read_text().split()]):
                pytest.skip("this system does not list a process's children")
            os.kill(children[0], signal.SIGKILL)
        else:
            process.send_signal(signal.SIGKILL if victim == "writer" else signal.SIGINT)
        first += process.stdout.readlines()
    assert (len(first) == 180) == (victim == "worker")
    printed = [json.loads(line)["id"] for line in first + percept(*words).stdout.splitlines()]
    assert len(printed) == len(set(printed))
    assert stored(tmp_path) == stored(site / "alone")


def test_a_bad_file_is_named_and_a_copy_counts_once(site, tmp_path):
    (tmp_path / "rec").mkdir()
    (tmp_path / "rec/bad.mp4").write_text("no video")
    for name in "one.jsonl", "copy.jsonl":
        (tmp_path / "rec" / name).write_bytes((site / "rec" / NAMES[0]).read_bytes())
    done = percept("watch", tmp_path / "rec", "--state", tmp_path / "state", status=2)
    assert "bad.mp4: this is not a video" in done.stderr and len(done.stdout.splitlines()) == 60
    assert funnel_of(tmp_path / "state")["appears"]["seen"] == 3000


def test_what_cannot_apply_to_many_recordings_is_refused(site, tmp_path):
    words = "watch", site / "watch.yaml", "--state", tmp_path
    assert "--start can't" in percept(*words, "--start", "2026-03-01", status=2).stderr
    assert "one trace can't" in percept(*words, "--record", tmp_path / "trace", status=2).stderr


def test_which_paths_stand_for_many(tmp_path):
    names = ["v/10.MP4", "v/9.mp4", "v/9.jpg", "v/._9.mp4", "v/notes.txt", "v/seq/det/det.txt", "[x].mp4"]
    for name in names + [f"frames/{n}.png" for n in range(9)] + ["frames/made.mp4"]:
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).touch()

    def found(typed):
        return (paths := recordings_in(str(tmp_path / typed))) and [path.name for path in paths]

    assert found("v") == found("v/*") == ["9.mp4", "10.MP4", "seq"]
    assert found("v/*.mp4") == ["9.mp4"]
    assert [found(one) for one in ("frames", "v/seq", "[x].mp4", "v/9.mp4")] == [None] * 4
    with pytest.raises(InputError, match="no recording matches"):
        found("v/*.mkv")
