"""Handles, the four failures, and the store's limits."""

import hashlib
import json
import sqlite3
import stat
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from evidence import Artifact, EvidenceError, EvidenceStore, FailureKind, LossReason, handle_for, index

BLOCK = 4096


class Clock:
    """Moves on a little at each reading, so that writes have an order."""

    now = 1000.0

    def __call__(self):
        self.now += 0.001
        return self.now


def put(store, episode, size=BLOCK, *, kind="picture", incident=False):
    return store.put(episode, kind, episode.encode().ljust(size, b"."), "image/jpeg", incident=incident)


def kept(store, *handles):
    return [isinstance(store.get(handle), Artifact) for handle in handles]


def files(folder, subfolder="??"):
    return sorted(Path(folder).glob(f"{subfolder}/ev_*"))


def test_an_artifact_survives_a_restart_under_a_handle_that_no_folder_changes(tmp_path):
    with EvidenceStore(tmp_path / "a") as one, EvidenceStore(tmp_path / "b ?#%ü") as other:
        handle = one.put("ep_1", "picture", b"pixels", "image/jpeg", incident=True)
        assert handle == put(other, "ep_1") != put(other, "ep_1", kind="crop")
    with EvidenceStore(tmp_path / "a") as store:
        assert store.of_episode("ep_1") == {"picture": handle}
        assert store.get(handle).data == b"pixels"
        digest = hashlib.sha256(b"pixels").hexdigest()
        expected = {"handle": handle, "media_type": "image/jpeg", "bytes": 6, "sha256": digest}
        assert store.get(handle).to_json() == expected


@pytest.mark.parametrize("junk", ["", "ev_", "../index.db", "ev_" + "0" * 32, "\0", "\udc80", "' OR 1 --"])
def test_junk_is_unavailable(tmp_path, junk):
    with EvidenceStore(tmp_path) as store:
        put(store, "ep")
        answer = json.loads(json.dumps(store.get(junk).to_json()))
        assert list(answer) == ["handle", "failure", "detail"]
        assert answer["failure"] == "unavailable"
        assert not store.erase(junk)


def test_pixels_are_denied_but_a_path_is_not(tmp_path):
    with EvidenceStore(tmp_path) as store:
        clip = store.put("ep", "clip", b"x", "video/mp4", incident=True)
        path = store.put("ep", "path", b"{}", "application/json", incident=True)
        assert {store.get(one, pixels=False).failure for one in (clip, put(store, "ep"))} == {"denied"}
        assert store.get(path, pixels=False).data == b"{}"


@pytest.mark.parametrize(
    ("left", "failure"), [(b"", "corrupt"), (b"other", "corrupt"), (None, "unavailable")]
)
def test_a_harmed_file_is_a_typed_failure_until_it_is_put_again(tmp_path, left, failure):
    with EvidenceStore(tmp_path) as store:
        handle = put(store, "ep")
        (file,) = files(tmp_path)
        file.unlink() if left is None else file.write_bytes(left)
        assert store.get(handle).failure == failure
        assert kept(store, put(store, "ep")) == [True]
        assert store.usage().items == 1


def test_a_second_put_changes_nothing(tmp_path):
    with EvidenceStore(tmp_path) as store:
        put(store, "ep", 100)
        before = store.usage()
        assert len(store.get(put(store, "ep", 200)).data) == 100
        assert store.usage() == before


def test_plain_episodes_go_first_and_whole_then_the_oldest_incident(tmp_path):
    with EvidenceStore(tmp_path, max_size=4 * BLOCK, clock=Clock()) as store:
        first = put(store, "first", incident=True)
        plain = put(store, "plain"), put(store, "plain", kind="crop")
        second, third = put(store, "second", incident=True), put(store, "third", incident=True)
        assert kept(store, first, *plain, second, third) == [True, False, False, True, True]
        put(store, "fourth", 2 * BLOCK, incident=True)
        assert kept(store, first, second, third) == [False, True, True]
    with EvidenceStore.reader(tmp_path) as reader:
        assert reader.get(first).failure is FailureKind.EXPIRED
        assert "evicted" in reader.get(first).detail
        assert [one.episode for one in reader.evictions()] == ["first", "plain", "plain"]
        assert json.loads(json.dumps(reader.usage().to_json()))["evictions"] == {"size_cap": 3}


def test_firing_ranks_what_the_episode_had_as_an_incident(tmp_path):
    with EvidenceStore(tmp_path, max_size=3 * BLOCK, clock=Clock()) as store:
        opening, plain = put(store, "ep", kind="opening"), put(store, "plain")
        put(store, "ep", incident=True)
        assert kept(store, put(store, "later"), opening, plain) == [True, True, False]


def test_a_refused_write_says_why_and_evicts_nothing(tmp_path):
    with EvidenceStore(tmp_path, max_size=5 * BLOCK, episode_budget=3 * BLOCK) as store:
        held = put(store, "a", 3 * BLOCK, incident=True), put(store, "b")
        refused = {
            LossReason.TOO_BIG: put(store, "c", 6 * BLOCK, incident=True),
            LossReason.OVER_BUDGET: put(store, "a", 1, kind="clip", incident=True),
            LossReason.STORE_FULL: put(store, "d", 3 * BLOCK),
        }
        for reason, handle in refused.items():
            assert (store.get(handle).failure, store.get(handle).reason) == ("unavailable", reason)
        assert store.usage().refusals == dict.fromkeys(refused, 1)
        assert kept(store, *held) == [True, True]
        store.erase(held[0])
        assert kept(store, put(store, "d", 3 * BLOCK)) == [True]


def test_age_shows_to_a_reader_at_once_and_deletes_at_a_write_or_sweep(tmp_path):
    clock = Clock()
    with EvidenceStore(tmp_path, keep_for=60, clock=clock) as store:
        old = put(store, "old", incident=True)
        clock.now += 61
        with EvidenceStore.reader(tmp_path, clock=clock) as reader:
            assert (reader.get(old).failure, reader.get(old).reason) == ("expired", LossReason.AGED_OUT)
            assert len(files(tmp_path)) == 1
            new = put(store, "new")
            assert kept(reader, old, new) == [False, True]
        assert len(files(tmp_path)) == 1
        clock.now += 61
        assert kept(store, put(store, "new")) == [True]
        clock.now += 61
        assert store.sweep() == 1
        assert files(tmp_path) == []


def test_a_lower_cap_applies_on_opening(tmp_path):
    with EvidenceStore(tmp_path) as store:
        for number in range(5):
            put(store, str(number))
    EvidenceStore(tmp_path, max_size=2 * BLOCK).close()
    assert len(files(tmp_path)) == 2


def test_what_was_erased_stays_erased(tmp_path):
    with EvidenceStore(tmp_path) as store, EvidenceStore.reader(tmp_path) as reader:
        handle = put(store, "ep")
        assert reader.erase(handle)
        put(store, "ep")
        assert (store.get(handle).failure, store.get(handle).reason) == ("unavailable", LossReason.ERASED)
        assert files(tmp_path) == []


def test_tombstones_are_bounded_and_plain_ones_do_not_crowd_out_incidents(tmp_path, monkeypatch):
    monkeypatch.setattr(index, "TOMBSTONES", {False: 3, True: 3})
    with EvidenceStore(tmp_path, max_size=BLOCK) as store:
        incident = put(store, "incident", incident=True)
        store.erase(put(store, "next", incident=True))
        handles = [put(store, str(number)) for number in range(20)]
        assert len(store.evictions()) == 5
        assert store.usage().evictions[LossReason.SIZE_CAP] == 20
        assert [store.get(one).failure for one in (incident, handles[0])] == ["expired", "unavailable"]


def test_a_reader_creates_nothing_and_finds_a_store_that_comes_later(tmp_path):
    with EvidenceStore.reader(tmp_path / "store") as reader:
        assert reader.get(handle_for("ep", "picture")).failure == "unavailable"
        assert (reader.usage().items, reader.evictions(), reader.of_episode("ep")) == (0, [], {})
        assert list(tmp_path.iterdir()) == []
        with EvidenceStore(tmp_path / "store") as store:
            assert kept(reader, put(store, "ep")) == [True]


@pytest.mark.parametrize("opener", [EvidenceStore, EvidenceStore.reader])
def test_a_newer_format_is_refused_untouched(tmp_path, opener):
    EvidenceStore(tmp_path).close()
    database = sqlite3.connect(tmp_path / "index.db")
    database.execute("PRAGMA user_version = 99")
    database.close()
    before = (tmp_path / "index.db").read_bytes()
    with pytest.raises(EvidenceError, match="format 99"):
        opener(tmp_path)
    assert (tmp_path / "index.db").read_bytes() == before


def test_a_file_in_place_of_the_folder_is_refused(tmp_path):
    (tmp_path / "store").touch()
    with pytest.raises(EvidenceError, match="can't keep evidence here"):
        EvidenceStore(tmp_path / "store")


def test_everything_is_private(tmp_path):
    with EvidenceStore(tmp_path / "store") as store:
        put(store, "ep")
        assert {stat.S_IMODE(path.stat().st_mode) for path in tmp_path.rglob("*")} == {0o600, 0o700}


def test_threads_share_a_store(tmp_path):
    with EvidenceStore(tmp_path, max_size=20 * BLOCK) as store, ThreadPoolExecutor(4) as pool:
        handles = list(pool.map(lambda number: put(store, str(number)), range(100)))
        assert sum(kept(store, *handles)) == len(files(tmp_path)) == store.usage().items == 20


WRITES = st.tuples(
    st.sampled_from("abcdef"),
    st.sampled_from("xyz"),
    st.integers(1, 3 * BLOCK),
    st.booleans(),
    st.integers(0, 30),
)


@settings(max_examples=40)
@given(st.lists(WRITES, max_size=30))
def test_the_limits_hold_after_every_write(writes):
    clock = Clock()
    limits = {"max_size": 7 * BLOCK, "episode_budget": 4 * BLOCK, "keep_for": 100}
    with tempfile.TemporaryDirectory() as folder, EvidenceStore(folder, clock=clock, **limits) as store:
        for episode, kind, size, incident, wait in writes:
            clock.now += wait
            answer = store.get(put(store, episode, size, kind=kind, incident=incident))
            assert isinstance(answer, Artifact) or answer.reason is not None
            usage, sizes = store.usage(), [file.stat().st_size for file in files(folder)]
            assert (usage.items, usage.bytes) == (len(sizes), sum(sizes))
            assert usage.bytes <= usage.disk_bytes <= 7 * BLOCK
            held = [store.get(handle) for handle in store.of_episode(episode).values()]
            assert sum(len(one.data) for one in held if isinstance(one, Artifact)) <= 4 * BLOCK
