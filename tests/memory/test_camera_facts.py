"""Tests the way from detections through a real watch into the memory, and back to a running watch."""

import sqlite3
import subprocess
import sys
import time
from contextlib import closing
from datetime import UTC, datetime

import pytest

import percept
from percept.memory.camera_facts import observe
from percept.memory.conflicts import open_conflicts
from percept.memory.coverage import coverage
from percept.memory.memory import Memory
from percept.store.state import State
from tests.memory.support import START, claim
from tests.runtime.piped import Piped, receiver, write_config
from tests.support import MIDDLE, actor, json_lines, observations, write_watch
from tests.support import percept as command

CONFIG = {
    "cameras": {"cam": {"source": "-", "zones": {"middle": MIDDLE}}},
    "goals": {"came": {"when": "enters", "zone": "middle", "label": "person"}},
}
WALKER = actor((2, 0.05), (12, 0.98))


def van(leaves=1000):
    return actor((0, 0.1), (5, 0.5), (leaves, 0.5), (leaves + 5, 1.0), label="truck", y=0.3, size=(0.1, 0.1))


def watch(folder, actors, spans, start=START):
    pairs = (
        (look.t, look.detections) for since, until in spans for look in observations(actors, until, since)
    )
    list(percept.watch(CONFIG, source=pairs, state=folder, start=datetime.fromtimestamp(start, UTC)))
    return Memory(State.at(folder))


def eventually(check):
    deadline = time.monotonic() + 60
    while not (found := check()):
        assert time.monotonic() < deadline
        time.sleep(0.05)
    return found


def test_visits_and_what_stands_need_no_goal(tmp_path):
    with watch(tmp_path, [WALKER, van(leaves=40)], [(0, 60)]) as memory:
        (stood,) = memory.facts(predicate="at", past=True)
        assert (stood.object, stood.status, stood.details["ending"]) == ("middle", "ended", "left")
        assert (stood.since - START, stood.until - START) == pytest.approx((5, 40.5), abs=1.5)
        in_view, in_zone, alarm = memory.facts("person-2")
        assert [fact.object for fact in (in_view, in_zone, alarm)] == ["cam", "middle", "came"]
        assert (in_zone.since - START, in_zone.until - START) == pytest.approx((5.8, 7.9), abs=0.6)
        assert alarm.citations[0] in in_zone.citations
        assert not observe(memory)


def test_a_camera_that_did_not_look_ends_nothing_until_it_looks_again(tmp_path):
    with watch(tmp_path, [van(leaves=100)], [(0, 30)]) as memory:
        assert [fact.object for fact in memory.facts("truck-1", "at")] == ["middle"]
    with watch(tmp_path, [], [(0, 5)], START + 500) as memory:
        assert memory.facts("truck-1", "at")
    with watch(tmp_path, [], [(0, 60)], START + 900) as memory:
        (gone,) = memory.facts("truck-1", "at", past=True)
        assert (gone.status, gone.details["ending"]) == ("ended", "not_seen_again")
        assert (gone.until - START, gone.details["noticed"] - START) == pytest.approx((30, 900), abs=1)


def test_leaving_in_blind_time_is_known_only_as_a_range(tmp_path):
    with watch(tmp_path, [van(leaves=100)], [(0, 30), (200, 400)]) as memory:
        (gone,) = memory.facts("truck-1", "at", past=True)
        assert gone.until - START == pytest.approx(30, abs=1)
        assert gone.details["noticed"] - START > 200
    covered = coverage(State.at(tmp_path), START, START + 400)
    (gap,) = covered.blind
    assert covered.watched == pytest.approx(230 / 400, abs=0.01)
    assert (round(gap.since - START), round(gap.until - START), gap.cause) == (30, 200, "no_input")
    assert str(covered).startswith("watched 57% of that time; blind ")
    assert str(coverage(State.at(tmp_path), START - 900, START - 1)) == "no camera watched at that time"


def test_a_commitment_is_flagged_when_the_camera_sees_it_end(tmp_path):
    with Memory(State.at(tmp_path)) as memory:
        said = claim(memory, "truck-1 at middle", "sam", since=START - 10)
    with watch(tmp_path, [van(leaves=40)], [(0, 60)]) as memory:
        (conflict,) = open_conflicts(memory)
        assert (conflict.first.id, conflict.first.status) == (said.id, "standing")
        assert conflict.second.statement == "truck-1 left middle"


def test_ours_reaches_the_running_watch_and_survives_its_restart(tmp_path):
    write_config(tmp_path, {"stays": {"when": "dwells", "for": 600, "unless": "ours"}, "new": "appears"})
    cars = [actor((0, x), (5000, x), label="car") for x in (0.2, 0.5, 0.8)]
    state, fed = ("--state", tmp_path / "state"), iter(range(5, 500))

    def is_told():
        running.feed(cars, t := next(fed), t + 1)
        with closing(sqlite3.connect(tmp_path / "state/watch.db")) as db:
            return b"ours\xa3yes" in db.execute("SELECT snapshot FROM snapshots").fetchone()[0] and t + 1

    with Piped(tmp_path) as running:
        running.feed(cars, 0, 5)
        assert {running.incident()["subject"] for _ in cars} == {"car-1", "car-2", "car-3"}
        assert "applies this to: stays" in command("memory", "assert", "car-1", "is", "ours", *state).stderr
        t = eventually(is_told)
    command("memory", "assert", "car-2", "is", "ours", *state)
    command("memory", "assert", "car-3", "is", "ours", "--actor", "agent:helper", *state)
    with Piped(tmp_path) as running:
        running.feed(cars, t, t + 610)
        assert [incident["subject"] for incident in running.finish()] == ["car-3"]


def test_ours_says_that_it_silences_nothing_once_the_car_has_left(tmp_path):
    goals = {"stays": {"when": "dwells", "for": 600, "unless": "ours"}}
    write_config(tmp_path, goals)
    with Piped(tmp_path) as running:
        running.feed([van(leaves=10)], 0, 60)
        running.finish()
    said = command("memory", "assert", "truck-1", "is", "ours", "--state", tmp_path / "state").stderr
    assert "truck-1 is no longer tracked, so this silences nothing" in said


def test_a_standing_watch_that_trips_is_an_ordinary_incident(tmp_path):
    state = "--state", tmp_path / "state"

    def trip(name):
        (fact,) = json_lines(
            command("memory", "assert", name, "owner", "sam", "--cite", "deed", "--json", *state)
        )
        command("memory", "bundle", name, fact["id"], "--floor", "0.5", *state)
        command("memory", "assert", name, "owner", "alex", "--contradicts", fact["id"], *state)

    trip("shed")
    assert [i["goal"] for i in json_lines(command("incidents", "--json", *state))] == ["belief_changed"]
    with receiver() as (url, bodies):
        write_config(tmp_path, notify=[{"webhook": url}])
        with Piped(tmp_path) as running:
            assert running.incident()["subject"] == bodies.get(timeout=60)["data"]["subject"] == "shed"
            trip("van")
            assert running.incident()["subject"] == bodies.get(timeout=60)["data"]["subject"] == "van"
            assert running.finish() == []
    assert len(json_lines(command("incidents", "--json", *state))) == 2


def test_the_watch_consolidates_the_memory_each_day(tmp_path, monkeypatch):
    monkeypatch.setattr("percept.runtime.memory_sync.RECONCILE_EVERY", 0.0)
    monkeypatch.setattr("percept.runtime.memory_sync.OBSERVE_EVERY", 0.05)
    with watch(tmp_path, [WALKER], [(0, 20)]) as memory:
        assert memory.facts(predicate="witness") == []
        memory.set_bookmark("tidied", "2026-03-01")

        def until_tidied():
            yield 0.0, []
            eventually(lambda: memory.bookmark("tidied") != "2026-03-01")

        list(percept.watch(CONFIG, source=until_tidied(), state=tmp_path))
        assert len(memory.facts(predicate="witness")) == 1
        assert memory.facts(predicate="digest")


def test_a_broken_memory_stops_no_alarm(tmp_path, caplog):
    (tmp_path / "memory.db").write_bytes(b"not a database" * 100)
    pairs = [(look.t, look.detections) for look in observations([WALKER], 20)]
    assert len(list(percept.watch(CONFIG, source=pairs, state=tmp_path))) == 1
    assert caplog.text.count("It is set aside as memory.damaged") == 1
    with Memory(State(tmp_path)) as memory:
        assert memory.facts(predicate="visited", past=True)


def test_a_plain_watch_imports_none_of_the_memorys_heavy_parts(tmp_path):
    config = write_watch(tmp_path, [actor((1, 0.1), (9, 0.9))], 12)
    script = "import sys, percept; list(percept.watch(sys.argv[1], state=sys.argv[2])); print(*sys.modules)"
    words = sys.executable, "-c", script, config, tmp_path / "state"
    loaded = set(subprocess.run(words, capture_output=True, text=True, check=True).stdout.split())
    assert "percept.memory.camera_facts" in loaded
    heavy = {f"percept.memory.{part}" for part in ("consolidation", "ingest", "language", "query", "search")}
    assert not loaded & {*heavy, "cryptography", "markdown_it", "mcp", "snowballstemmer"}
