"""A watch whose state is deleted or overwritten says so, and goes on storing."""

import shutil
import sqlite3
import subprocess
import sys
from contextlib import closing

import pytest

import percept as api
from evidence import Artifact
from percept.delivery.report import outbox_entries
from percept.doctor.examination import examine
from percept.memory.memory import Memory
from percept.runtime import state_monitor
from percept.store.history import History
from percept.store.ledger import Ledger
from percept.store.site import Arming, SiteDatabase
from percept.store.state import State
from percept.store.status import read_status
from percept.store.watch_database import WatchDatabase
from tests.runtime.piped import CAME, receiver
from tests.sources.live.rig import free_port, until
from tests.support import MIDDLE, actor, observations, percept

WALKERS = [actor((t, 0.1), (t + 8, 0.9)) for t in range(0, 40, 10)]
CONFIG = {"cameras": {"cam": {"source": "-", "zones": {"middle": MIDDLE}}}, "goals": CAME}


@pytest.fixture
def state(tmp_path, monkeypatch):
    monkeypatch.setattr(state_monitor, "CHECK_EVERY", 0.05)
    return State(tmp_path / "state")


def remove_folder(folder):
    """Renames it first, since a watch that still writes there would trip the removal."""
    shutil.rmtree(folder.rename(folder.with_name("removed")))


def watch_with(state, harm, config=CONFIG):
    """Watches four walkers, and calls `harm` once the second is stored. Returns their incidents."""
    incidents = []
    pairs = ((each.t, each.detections) for each in observations(WALKERS, 40))
    for incident in api.watch(config, source=pairs, state=state.folder):
        incidents.append(incident)
        if len(incidents) == 2:
            harm()
    assert len(incidents) == 4
    return incidents


def losses(state):
    return [each.message for each in read_status(state, watched=False).losses]


def delete(path, suffixes=("", "-wal", "-shm")):
    for suffix in suffixes:
        path.with_name(path.name + suffix).unlink(missing_ok=True)


def overwrite(path, data):
    with closing(sqlite3.connect(path)) as db:
        db.execute("PRAGMA wal_checkpoint(TRUNCATE)")
    # Emptying it first would be a loss of its own, if the watch looked at that moment.
    with path.open("r+b") as file:
        file.write(data)
        file.truncate()


def other_database(path):
    Ledger(other := path.parent.parent / "other.db").close()
    return other


HARMS = {
    "deleted": delete,
    "deleted without its journals": lambda path: delete(path, [""]),
    "overwritten": lambda path: overwrite(path, b"junk" * 50_000),
    "emptied": lambda path: path.write_bytes(b""),
}


@pytest.mark.parametrize("harm", [*HARMS.values(), lambda path: other_database(path).replace(path)])
def test_later_incidents_are_stored_in_a_new_database(state, harm, caplog):
    incidents = watch_with(state, lambda: harm(state.database))
    with History(state) as history:
        assert list(history.incidents()) == incidents[2:]
        assert history.check() is None
    (loss,) = losses(state)
    assert "watch.db" in loss and loss in caplog.text
    assert [each.level for each in examine(state).findings if each.topic == "database"] == ["ok", "warning"]


@pytest.mark.parametrize("harm", [lambda path: delete(path, ["-wal", "-shm"]), lambda path: path.touch()])
def test_a_lost_journal_or_a_touch_costs_nothing(state, harm):
    incidents = watch_with(state, lambda: harm(state.database))
    with History(state) as history:
        assert list(history.incidents()) == incidents
    assert not losses(state)


@pytest.mark.parametrize("data", [b"", b"junk" * 500])
def test_an_overwritten_journal_is_a_loss_and_later_writes_are_kept(tmp_path, data):
    said = []
    with closing(WatchDatabase(tmp_path / "watch.db", said.append)) as database:
        (tmp_path / "watch.db-wal").write_bytes(data)
        with database.transaction() as db:
            db.execute("CREATE TABLE later (x)")
        with closing(sqlite3.connect(database.path)) as other:
            assert other.execute("SELECT count(*) FROM later, incidents").fetchone() == (0,)
    assert ["was overwritten" in each for each in said] == [True]


@pytest.mark.parametrize("data", [b"", b"junk" * 50_000])
def test_a_file_overwritten_while_it_is_in_use_is_noticed(tmp_path, data):
    said = []
    with closing(WatchDatabase(tmp_path / "watch.db", said.append)) as database:
        with database.connection():
            overwrite(database.path, data)
        with database.connection() as db:
            assert db.execute("SELECT count(*) FROM incidents").fetchone() == (0,)
    assert ["was overwritten" in each for each in said] == [True]


def test_a_truncated_shared_memory_file_does_not_kill_the_process(tmp_path):
    script = """
import pathlib
from percept.store.watch_database import WatchDatabase
database = WatchDatabase(pathlib.Path("watch.db"), print)
pathlib.Path("watch.db-shm").write_bytes(b"")
with database.connection() as db:
    print(*db.execute("SELECT count(*) FROM incidents").fetchone())
"""
    assert subprocess.check_output([sys.executable, "-c", script], cwd=tmp_path, text=True) == "0\n"


@pytest.mark.parametrize("harm", HARMS.values(), ids=HARMS)
def test_the_evidence_index_is_rebuilt_and_an_open_reader_follows(state, harm):
    readers = []

    def harm_index():
        readers.append(state.read_evidence())
        harm(state.evidence / "index.db")

    incidents = watch_with(state, harm_index)
    with readers[0] as reader:
        assert all(isinstance(reader.get(each.evidence[0]), Artifact) for each in incidents)
    assert ["index.db" in each for each in losses(state)] == [True]


@pytest.mark.parametrize("harm", HARMS.values(), ids=HARMS)
def test_the_memory_is_made_again(state, harm):
    def harm_memory():
        harm(state.memory)
        until(lambda: losses(state))

    watch_with(state, harm_memory)
    with Memory(state) as memory:
        assert len(memory.facts(predicate="set_off", past=True)) == 4
    assert ["memory.db" in each for each in losses(state)] == [True]


@pytest.mark.parametrize(
    "harm", [HARMS["deleted"], HARMS["overwritten"], lambda path: remove_folder(path.parent)]
)
def test_a_disarmed_site_stays_disarmed(state, harm):
    def harm_site():
        harm(state.site)
        until(lambda: any("site.db" in each for each in losses(state)))
        until(SiteDatabase(state).stored_arming)

    SiteDatabase(state).set_arming(Arming(armed=False), "test")
    with receiver() as (url, bodies):
        watch_with(state, harm_site, CONFIG | {"notify": [{"webhook": url}]})
    assert bodies.empty()
    assert not SiteDatabase(state).arming().armed


def test_a_deleted_folder_is_claimed_again_and_keeps_what_waits_to_be_sent(state):
    def harm():
        remove_folder(state.folder)
        until(state.is_watched)

    webhook = {"webhook": f"http://127.0.0.1:{free_port()}/"}
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("percept.runtime.watch.DELIVERY_WAIT", 0.0)
        incidents = watch_with(state, harm, CONFIG | {"notify": [webhook]})
    assert [each.id for each in outbox_entries(state)] == [each.id for each in incidents]
    with History(state) as history, state.read_evidence() as evidence:
        assert list(history.incidents()) == incidents[2:]
        assert isinstance(evidence.get(incidents[-1].evidence[0]), Artifact)


def test_a_damaged_site_database_is_named_and_breaks_no_command(state, tmp_path):
    watch_with(state, lambda: None)
    SiteDatabase(state).set_arming(Arming(armed=False), "test")
    state.site.write_bytes(b"junk" * 5000)
    flag = "--state", state.folder
    faults = [each.message for each in examine(state).findings if each.level == "fault"]
    assert faults and all("site.db" in each for each in faults)
    assert "disarmed" in percept("outbox", *flag).stdout.casefold()
    assert "site.db is damaged" in percept("backup", tmp_path / "copy", *flag).stderr
    assert "set aside" in percept("arm", *flag).stderr
    assert SiteDatabase(state).arming().armed
