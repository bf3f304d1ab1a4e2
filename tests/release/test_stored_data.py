"""What each release stored still opens, whole. A failure here needs a migration, never a new fixture."""

import json
import shutil
import sqlite3
from contextlib import closing
from hashlib import sha256

import pytest

from evidence import Artifact
from percept.store.state import State
from tests.release.make import FIXTURES, FOREVER, GOALS, PARKED, START, YARD, contents, lines
from tests.support import actor, json_lines, percept

RELEASES = sorted((FIXTURES / "release").iterdir())
AGES = {"effective"}
"""Fields that change with the day on which they are read."""


@pytest.fixture(params=RELEASES, ids=lambda path: path.name)
def release(request, tmp_path):
    return shutil.copytree(request.param, tmp_path / "release")


def expected(release):
    return json.loads((release / "expected.json").read_text())


def within(then, now):
    """`now`, less the fields that were added since."""
    if isinstance(then, dict) and isinstance(now, dict):
        return {key: then[key] if key in AGES else within(then[key], now[key]) for key in then if key in now}
    if isinstance(then, list) and isinstance(now, list) and len(then) == len(now):
        return [within(*pair) for pair in zip(then, now, strict=True)]
    return now


def test_the_state_lists_all_that_it_did(release):
    then, state = expected(release), release / "state"
    assert all(then.values())
    assert within(then, contents(state)) == then
    with closing(State.at(state).read_evidence()) as store:
        found = [store.get(handle) for handle in then["handles"]]
        assert len(store.pinned()) == 1
    assert all(isinstance(each, Artifact) and sha256(each.data).hexdigest() == each.sha256 for each in found)
    assert {each.media_type for each in found} == {"image/jpeg", "video/mp4", "application/json"}
    percept("memory", "verify", "--state", state)
    assert then["incidents"][0]["id"] in percept("outbox", "--state", state, "--json").stdout


def test_a_watch_carries_on_from_its_checkpoint_with_what_it_was_told(release):
    config = {"cameras": {"yard": YARD}, "goals": GOALS, "evidence": FOREVER}
    (release / "watch.yaml").write_text(json.dumps(config))
    words = "watch", release / "watch.yaml", "--state", release / "state", "--start", START, "--json"
    new = json_lines(percept(*words, input=lines([PARKED, actor((150, 0.05), (160, 0.98))], 30, 170)))
    assert [(each["goal"], each["subject"]) for each in new] == [("came", "person-3")]


def test_the_trace_and_the_rolling_trace_replay_to_the_stored_incidents(release):
    then = sorted(expected(release)["incidents"], key=lambda each: each["id"])
    percept("export", "--state", release / "state", "--out", release / "cut.trace")
    for trace in "watch.trace", "cut.trace":
        now = sorted(json_lines(percept("replay", release / trace, "--json")), key=lambda each: each["id"])
        assert within(then, now) == then


def test_the_dump_loads_into_the_same_memory(release):
    percept("memory", "load", release / "memory.jsonl", "--state", release / "loaded")
    loaded, stored = (
        percept("memory", "dump", "-", "--state", release / name).stdout.splitlines()[1:]
        for name in ("loaded", "state")
    )
    assert loaded == stored and len(loaded) >= len((release / "memory.jsonl").read_text().splitlines()) - 1


def test_its_pictures_can_be_searched(release):
    first, *others = (each["id"] for each in expected(release)["incidents"] if each["camera"] == "garden")
    found = json_lines(percept("find", "--like", first, "--state", release / "state", "--json"))
    assert {each["id"] for each in found} == set(others) != set()


@pytest.mark.parametrize(
    ("database", "words"),
    [
        ("watch.db", ["incidents"]),
        ("site.db", ["questions"]),
        ("memory.db", ["memory", "facts"]),
        ("evidence/index.db", ["episodes"]),
        ("appearances.db", ["claims"]),
    ],
)
def test_a_newer_format_is_refused(release, database, words):
    with closing(sqlite3.connect(release / "state" / database)) as db:
        db.execute("PRAGMA user_version = 999")
    assert "Upgrade Percept" in percept(*words, "--state", release / "state", status=2).stderr
