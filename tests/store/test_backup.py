import sqlite3
import subprocess
from contextlib import closing

import pytest

import percept as api
from percept.common.errors import InputError
from percept.runtime.formats import refuse_newer_state
from percept.store import backup
from percept.store.backup import back_up
from percept.store.history import History
from percept.store.site import Arming, SiteDatabase
from percept.store.state import State
from tests.support import actor, percept, write_watch


@pytest.fixture
def state(tmp_path):
    list(api.watch(write_watch(tmp_path, [actor((0, 0.1), (8, 0.9))], 10), state=tmp_path / "state"))
    return State(tmp_path / "state")


def assert_whole(folder):
    with History(State(folder)) as history, State(folder).read_evidence() as evidence:
        (incident,) = history.incidents()
        assert evidence.get(incident.evidence[0]).data
    assert not list(folder.parent.glob("**/*.percept-backup"))


def test_an_index_that_was_set_aside_is_left_out(state, tmp_path):
    (state.evidence / "damaged-1.db").write_bytes(b"junk" * 100)
    assert back_up(state, tmp_path / "copy") == {}
    assert_whole(tmp_path / "copy")


def test_passwords_and_the_setups_token_stay_behind(state, tmp_path):
    names = "watch.yaml", "watch.yaml.secrets", "setup.token", "setup.html"
    for name in names:
        (state.folder / name).write_text("text")
    back_up(state, tmp_path / "copy")
    assert [name for name in names if (tmp_path / "copy" / name).exists()] == ["watch.yaml"]


def test_into_a_symlink(state, tmp_path):
    (tmp_path / "usb").mkdir()
    (tmp_path / "link").symlink_to("usb")
    back_up(state, tmp_path / "link")
    assert (tmp_path / "link").is_symlink()
    assert_whole(tmp_path / "usb")


def test_into_an_empty_mount_point(state, tmp_path):
    (disk := tmp_path / "disk").mkdir()
    if subprocess.run(["mount", "-t", "tmpfs", "tmpfs", disk], capture_output=True).returncode:
        pytest.skip("a file system can only be mounted by root")
    try:
        (disk / "lost+found").mkdir()
        back_up(state, disk)
        assert_whole(disk)
    finally:
        subprocess.run(["umount", "--lazy", disk], check=True)


@pytest.mark.parametrize("exists", [False, True])
def test_after_a_backup_that_was_killed(state, tmp_path, monkeypatch, exists):
    def die(copy, folder, last):
        if exists:
            (copy / "evidence").replace(folder / "evidence")
        monkeypatch.setattr(backup.shutil, "rmtree", lambda *_, **__: None)
        raise SystemExit

    if exists:
        (tmp_path / "copy").mkdir()
    monkeypatch.setattr(backup, "_move_into_place", die)
    with pytest.raises(SystemExit):
        back_up(state, tmp_path / "copy")
    monkeypatch.undo()
    assert not (tmp_path / "copy" / "watch.db").exists()
    back_up(state, tmp_path / "copy")
    assert_whole(tmp_path / "copy")


def test_a_damaged_history_is_copied_and_fails_the_command(state, tmp_path):
    state.database.write_bytes(b"junk" * 5000)
    done = percept("backup", tmp_path / "copy", "--state", state.folder, status=1)
    assert "watch.db is damaged" in done.stderr
    assert (tmp_path / "copy" / "watch.db").read_bytes() == b"junk" * 5000


def make_newer(path):
    with closing(sqlite3.connect(path)) as db:
        db.execute("PRAGMA user_version = 99")


@pytest.mark.parametrize("name", ["watch.db", "site.db", "memory.db", "evidence/index.db"])
def test_any_newer_database_makes_the_state_newer(state, name):
    SiteDatabase(state).set_arming(Arming(), "test")
    refuse_newer_state(state)
    make_newer(state.folder / name)
    with pytest.raises(InputError, match="Upgrade Percept"):
        refuse_newer_state(state)


def test_backup_and_export_refuse_a_newer_state(state, tmp_path):
    make_newer(state.memory)
    for command in ("backup", tmp_path / "out"), ("export", "--out", tmp_path / "out"):
        assert "newer Percept" in percept(*command, "--state", state.folder, status=2).stderr
    assert not (tmp_path / "out").exists()
