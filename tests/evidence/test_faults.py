"""The store through crashes, a full disk and a damaged index."""

import errno
import os
import shutil
import subprocess
import sys

import pytest

from evidence import Artifact, EvidenceStore, LossReason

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
