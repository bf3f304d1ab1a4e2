"""The order of eviction, and pins."""

import sqlite3
import tempfile
from contextlib import closing, suppress

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from evidence import EvidenceStore, LossReason, PinError, PinRefusal, handle_for
from tests.evidence.test_store import BLOCK, Clock, files, kept, put


@pytest.mark.parametrize(
    ("weighed", "order"), [(False, "odd dull seen fired"), (True, "dull odd seen fired")]
)
def test_the_order_of_eviction_follows_the_policy_of_the_day(tmp_path, weighed, order):
    clock = Clock()
    with EvidenceStore(tmp_path, clock=clock, weighed=not weighed) as store:
        put(store, "fired", incident=True)
        store.set_importance("odd", 1.5)
        for episode in "seen", "odd", "dull":
            put(store, episode)
        with EvidenceStore.reader(tmp_path) as reader:
            reader.recall(["seen", "unknown"])
    with EvidenceStore(tmp_path, clock=clock, weighed=weighed, max_size=4 * BLOCK) as store:
        put(store, "large", 4 * BLOCK, incident=True)
        assert [each.episode for each in reversed(store.evictions())] == order.split()


def test_a_busy_or_missing_store_fails_no_recall(tmp_path):
    EvidenceStore.reader(tmp_path / "none").recall(["ep"])
    assert list(tmp_path.iterdir()) == []
    with EvidenceStore(tmp_path) as store, closing(sqlite3.connect(tmp_path / "index.db")) as other:
        handle = put(store, "ep")
        other.execute("BEGIN IMMEDIATE")
        store.recall(["ep"])
        assert kept(store, handle) == [True]


def test_a_pin_holds_what_joins_while_the_share_has_room(tmp_path):
    clock = Clock()
    with EvidenceStore(tmp_path, max_size=8 * BLOCK, keep_for=60, clock=clock) as store:
        picture, other = put(store, "ep"), put(store, "other")
        store.pin("ep")
        crop, clip = put(store, "ep", kind="crop"), put(store, "ep", kind="clip")
        assert [pin.not_held for pin in store.pinned()] == [("clip",)]
        for name, refusal in (other, PinRefusal.SHARE_FULL), ("unknown", PinRefusal.NOTHING_STORED):
            with pytest.raises(PinError) as refused:
                store.pin(name)
            assert refused.value.refusal is refusal
        assert store.get(put(store, "large", 7 * BLOCK, incident=True)).reason is LossReason.STORE_FULL
        put(store, "fits", 6 * BLOCK, incident=True)
        clock.now += 100
        store.sweep()
        assert kept(store, picture, crop, clip, other) == [True, True, False, False]
        assert store.unpin("ep") and store.sweep() == 2


def test_pins_outlive_a_damaged_index_and_yield_to_a_lower_cap(tmp_path):
    with EvidenceStore(tmp_path) as store:
        for episode in "first", "second", "undone":
            store.pin(put(store, episode))
        store.unpin("undone")
    (tmp_path / "index.db").write_bytes(b"\xff" * 8192)
    with EvidenceStore(tmp_path) as store:
        assert [store.is_pinned(name) for name in ("first", "second", "undone")] == [True, True, False]
    with EvidenceStore(tmp_path, max_size=4 * BLOCK) as store:
        assert (len(store.pinned()), store.usage().released_pins, store.usage().items) == (1, 1, 3)


STEPS = st.tuples(
    st.sampled_from(["put", "put", "put", "pin", "pin", "unpin", "recall", "importance", "erase"]),
    st.sampled_from("abcd"),
    st.sampled_from("xy"),
    st.integers(1, 3 * BLOCK),
    st.booleans(),
)


@settings(max_examples=40)
@given(st.lists(STEPS, min_size=10, max_size=30), st.booleans())
def test_pins_hold_and_the_limits_too_after_every_step(steps, weighed):
    clock, held = Clock(), set()
    limits = {"max_size": 6 * BLOCK, "keep_for": 100, "pinned_share": 0.5, "weighed": weighed}
    with tempfile.TemporaryDirectory() as folder, EvidenceStore(folder, clock=clock, **limits) as store:
        for step, episode, kind, size, incident in steps:
            clock.now += 15
            if step == "put":
                put(store, episode, size, kind=kind, incident=incident)
            elif step == "pin":
                with suppress(PinError):
                    store.pin(episode)
            elif step == "unpin":
                store.unpin(episode)
                held -= set(store.of_episode(episode).values())
            elif step == "recall":
                store.recall([episode])
            elif step == "importance":
                store.set_importance(episode, size / BLOCK)
            else:
                store.erase(handle_for(episode, kind))
                held.discard(handle_for(episode, kind))
            usage, pins = store.usage(), store.pinned()
            held |= {handle for pin in pins for handle in pin.handles.values()}
            assert all(kept(store, *held))
            assert usage.pinned_bytes == sum(pin.disk_bytes for pin in pins) <= 3 * BLOCK
            assert usage.disk_bytes <= 6 * BLOCK and usage.items == len(files(folder))
            assert len(files(folder, "pins")) == len(pins)
