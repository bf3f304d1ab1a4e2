"""The store through crashes, a full disk and a damaged index."""

import errno
import os
import shutil
import sqlite3
import subprocess
import sys
from contextlib import closing

import pytest

from evidence import (
    Artifact,
    Eviction,
    EvidenceError,
    EvidenceStore,
    LossReason,
    handle_for,
    index,
    item_files,
)

WRITER = """
import itertools, sys
from evidence import EvidenceStore
store = EvidenceStore(sys.argv[1], max_size=400_000)
for number in itertools.count():
    handle = store.put(f"{sys.argv[2]}-{number}", "picture", b"x" * 9000, "image/jpeg", incident=True)
    print(handle, flush=True)
"""
DIES_BEFORE_COMMIT = """
import os, sys
from evidence import EvidenceStore, item_files
store = EvidenceStore(sys.argv[1])
store.put("whole", "picture", b"x", "image/jpeg", incident=True)
item_files.sync_folder = lambda folder: list(folder.glob("ev_*")) and os._exit(9)
store.put("half", "picture", b"x", "image/jpeg", incident=True)
"""
STARTS_WITHOUT_ROOM = """
import resource, sys
from evidence import EvidenceStore
resource.setrlimit(resource.RLIMIT_FSIZE, (0, resource.RLIM_INFINITY))
store = EvidenceStore(sys.argv[1])
lost = store.put("lost", "picture", b"x", "image/jpeg", incident=True)
print(store.get(lost).failure)
resource.setrlimit(resource.RLIMIT_FSIZE, (resource.RLIM_INFINITY, resource.RLIM_INFINITY))
print(store.get(store.put("kept", "picture", b"x", "image/jpeg", incident=True)).data, lost)
"""


def put(store, episode):
    return store.put(episode, "picture", episode.encode() * 100, "image/jpeg", incident=True)


def count_files(folder):
    return len(list(folder.glob("*/ev_*")))


def test_kills_lose_no_handle_that_was_returned_and_a_reader_works_meanwhile(tmp_path):
    for writes in (1, 17, 40, 63):
        command = [sys.executable, "-c", WRITER, tmp_path, str(writes)]
        with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as writer:
            with EvidenceStore.reader(tmp_path) as reader:
                handles = [writer.stdout.readline().strip() for _ in range(writes)]
                answers = [reader.get(handle) for handle in handles]
            writer.kill()
            handles += writer.stdout.read().split()
        with EvidenceStore(tmp_path, max_size=400_000) as store:
            answers += [store.get(handle) for handle in handles]
            assert all(isinstance(one, Artifact) or one.reason is LossReason.SIZE_CAP for one in answers)
            assert isinstance(answers[-1], Artifact)
            assert count_files(tmp_path) == store.usage().items


def test_a_file_that_was_never_committed_is_cleared_at_the_next_start(tmp_path):
    assert subprocess.run([sys.executable, "-c", DIES_BEFORE_COMMIT, tmp_path]).returncode == 9
    assert count_files(tmp_path) == 2
    with EvidenceStore(tmp_path) as store:
        assert count_files(tmp_path) == store.usage().items == 1


def test_a_full_disk_is_a_typed_failure_that_costs_nothing_stored(tmp_path, monkeypatch):
    def full(_):
        raise OSError(errno.ENOSPC, "No space left on device")

    with EvidenceStore(tmp_path, max_size=4096) as store:
        before = put(store, "before")
        with monkeypatch.context() as patch:
            patch.setattr(os, "fsync", full)
            during = put(store, "during")
        assert isinstance(store.get(before), Artifact)
        assert count_files(tmp_path) == 1
        assert isinstance(store.get(put(store, "after")), Artifact)
    with EvidenceStore.reader(tmp_path) as reader:
        assert "disk was full" in reader.get(during).detail
        assert reader.usage().refusals == {LossReason.DISK_FULL: 1}


def test_a_store_opens_where_nothing_can_be_written_and_recovers(tmp_path):
    run = subprocess.run(
        [sys.executable, "-c", STARTS_WITHOUT_ROOM, tmp_path], capture_output=True, text=True
    )
    *answers, lost = run.stdout.split() or [run.stderr]
    assert answers == ["unavailable", "b'x'"], run.stderr
    with EvidenceStore.reader(tmp_path) as reader:
        assert reader.get(lost).reason in (LossReason.DISK_FULL, LossReason.WRITE_FAILED)


@pytest.mark.parametrize("intact", [0, 4096])
def test_a_damaged_index_is_set_aside_and_rebuilt_from_the_files(tmp_path, intact):
    with EvidenceStore(tmp_path) as store:
        handle = put(store, "ep")
    whole = (tmp_path / "index.db").read_bytes()
    damaged = whole[:intact].ljust(len(whole), b"\xff")
    (tmp_path / "index.db").write_bytes(damaged)
    with EvidenceStore.reader(tmp_path) as reader:
        assert "can't be reached" in reader.get(handle).detail
        assert reader.usage().fault
        with EvidenceStore(tmp_path) as store:
            assert store.of_episode("ep") == {"picture": handle}
            assert store.usage().damaged_indexes == ("damaged-1.db",)
        assert reader.get(handle).data == b"ep" * 100
    assert (tmp_path / "damaged-1.db").read_bytes() == damaged


def test_a_folder_deleted_under_a_running_store_comes_back(tmp_path):
    with EvidenceStore(tmp_path / "store") as store:
        gone = put(store, "gone")
        shutil.rmtree(tmp_path / "store")
        assert store.get(gone).failure == "unavailable"
        assert isinstance(EvidenceStore.reader(tmp_path / "store").get(put(store, "new")), Artifact)


def test_the_index_counts_towards_the_cap_and_shrinks_with_it(tmp_path):
    def size():
        return sum(
            item_files.footprint(path.stat().st_size) for path in tmp_path.rglob("*") if path.is_file()
        )

    with EvidenceStore(tmp_path, max_size=100_000_000) as store, store._transaction() as transaction:
        for number in range(10_000):
            handle = handle_for(f"ep_{number}", "picture")
            loss = Eviction(handle, f"ep_{number}", "picture", True, 9, 0.0, LossReason.SIZE_CAP)
            transaction.index.add_tombstone(loss)
    assert size() > 1_300_000
    with EvidenceStore(tmp_path, max_size=1_000_000) as store:
        for number in range(20):
            store.put(f"new_{number}", "picture", bytes(60_000), "image/jpeg", incident=True)
        assert store.get(handle).failure == "expired"
        assert store.usage().index_bytes > 0
    assert size() <= 1_000_000 + index.EMPTY_BYTES


def test_an_older_index_is_migrated_by_the_writer_and_left_alone_by_a_reader(tmp_path, monkeypatch):
    def version():
        with closing(sqlite3.connect(tmp_path / "index.db")) as db:
            return db.execute("PRAGMA user_version").fetchone()[0]

    with EvidenceStore(tmp_path) as store:
        handle = put(store, "ep")
    monkeypatch.setattr(index, "MIGRATIONS", (*index.MIGRATIONS, "CREATE TABLE later (x)"))
    with EvidenceStore.reader(tmp_path) as reader:
        assert (reader.get(handle).data, version()) == (b"ep" * 100, 1)
        with pytest.raises(EvidenceError, match="could not pin"):
            reader.pin("ep")
        EvidenceStore(tmp_path).close()
        assert (reader.pin("ep").episode, version()) == ("ep", 2)


def test_recalls_and_weights_that_a_busy_index_misses_are_counted(tmp_path, monkeypatch):
    monkeypatch.setattr(index, "TIMEOUT", 0.01)
    with EvidenceStore(tmp_path) as store, closing(sqlite3.connect(tmp_path / "index.db")) as other:
        other.execute("BEGIN IMMEDIATE")
        store.set_importance("ep", 0.9)
        with EvidenceStore.reader(tmp_path) as reader:
            reader.recall(["ep", "other"])
        assert store.usage().unrecorded == {"recalls": 2, "weights": 1}
