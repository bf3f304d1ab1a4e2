import sqlite3
from contextlib import closing

import pytest

from evidence.sqlite import used_bytes
from percept.store import pruning
from percept.store.backup import back_up
from percept.store.database import open_for_writing
from percept.store.history import History
from percept.store.ledger import Ledger
from percept.store.state import State
from tests.runtime.piped import Piped, write_config
from tests.support import actor, funnel_of, json_lines, percept, write_watch

WALKERS = [actor((t, 0.1), (t + 8, 0.9)) for t in (0, 10)]


@pytest.mark.parametrize("start", [0, 8192])
def test_a_damaged_database_is_set_aside_whole_and_reported(start, tmp_path):
    config, database = write_watch(tmp_path, WALKERS, 20), tmp_path / "watch.db"
    percept("watch", config, "--state", tmp_path)
    damaged = database.read_bytes()[:start] + b"\xa5" * (database.stat().st_size - start)
    database.write_bytes(damaged)
    assert "watch.db" in percept("incidents", "--state", tmp_path, status=1).stderr

    done = percept("watch", config, "--state", tmp_path, "--json")
    (aside,) = State(tmp_path).set_aside()
    assert aside.read_bytes() == damaged
    assert aside.name in done.stderr
    assert len(json_lines(done)) == 2


def test_a_backup_of_a_running_watch_is_a_whole_state(tmp_path):
    write_config(tmp_path)
    with Piped(tmp_path) as watch:
        watch.feed(WALKERS, 0, 10)
        incident = watch.incident()
        percept("backup", tmp_path / "copy", "--state", tmp_path / "state")
        assert (
            "exists" in percept("backup", tmp_path / "copy", "--state", tmp_path / "state", status=2).stderr
        )
    assert json_lines(percept("incidents", "--state", tmp_path / "copy", "--json")) == [incident]
    percept("evidence", incident["evidence"][0], "--state", tmp_path / "copy")
    with Piped(tmp_path, tmp_path / "copy") as watch:
        watch.feed(WALKERS, 10, 20)
        assert [i["subject"] for i in watch.finish()] == ["person-2"]


def test_history_stays_under_its_cap_and_the_funnel_still_counts_all(tmp_path):
    walkers = [actor((t, 0.35), (t + 3, 0.65), y=0.3 + t % 16 / 25) for t in range(0, 1200, 4)]
    config = write_watch(tmp_path, walkers, 1200, history={"max_size": "250kB"})
    printed = json_lines(percept("watch", config, "--state", tmp_path, "--json"))
    kept = json_lines(percept("incidents", "--state", tmp_path, "--json"))
    assert 0 < len(kept) < len(printed) == funnel_of(tmp_path)["came"]["fired"]
    assert kept == printed[-len(kept) :]
    with closing(sqlite3.connect(tmp_path / "watch.db")) as db, History(State(tmp_path)) as history:
        assert used_bytes(db) <= 250_000
        assert history.funnel().bounds()["cam"]["history_forgotten"] >= len(printed) - len(kept)


def test_old_counts_merge_and_none_is_lost(tmp_path):
    with closing(open_for_writing(tmp_path / "watch.db")) as db:
        db.executemany(
            pruning.ADD_COUNTS, [("cam", "goal", minute, "judged", "", 3) for minute in range(20_000)]
        )
        pruning.merge_old_counts(db, most=200)
        rows, total = db.execute("SELECT count(*), sum(n) FROM funnel").fetchone()
        assert db.execute("SELECT n FROM funnel WHERE minute = 19950").fetchone() == (3,)
    assert rows <= 200
    assert total == 60_000


def test_a_backup_without_evidence_holds_no_pixels(tmp_path):
    state = State.at(tmp_path / "state")
    for folder in state.evidence, state.previews, state.checkpoints, state.trace:
        folder.mkdir(parents=True)
    Ledger(state.database).close()
    back_up(state, tmp_path / "copy", evidence=False)
    assert [each.name for each in (tmp_path / "copy").iterdir() if each.is_dir()] == ["trace"]
