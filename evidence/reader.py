"""Resolves handles to artifacts, from any process."""

from __future__ import annotations

import math
import sqlite3
import threading
import time
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from hashlib import sha256
from os import PathLike
from pathlib import Path
from typing import Self

from evidence import item_files, pins
from evidence.handles import EvidenceHandle, episode_prefix, is_handle
from evidence.index import NAME, EvidenceIndex, IndexRow
from evidence.records import (
    Artifact,
    Eviction,
    EvidenceError,
    EvidenceUsage,
    Failure,
    FailureKind,
    LossReason,
    Pin,
    PinError,
    PinRefusal,
)
from evidence.unrecorded import UnrecordedUpdates

FAULTS = (OSError, sqlite3.Error)
"""What a full, failing or missing disk raises."""
_RECALL_TIMEOUT = 0.2
_RECALLED_AT_ONCE = 256


class EvidenceReader:
    """A view of a store that creates and evicts nothing. It works while a watch writes, from any thread."""

    def __init__(self, folder: str | PathLike[str], *, clock: Callable[[], float] = time.time) -> None:
        self.folder = Path(folder)
        self._clock = clock
        self._lock = threading.RLock()
        self._connected: EvidenceIndex | None = None
        # Refusals that a writer could not put on disk yet.
        self._unsaved: dict[str, Eviction] = {}
        self._unsaved_counts: Counter[LossReason] = Counter()
        self._unrecorded = UnrecordedUpdates(self.folder)
        try:
            self._index()
        except FAULTS as fault:
            self._could_not_open(fault)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def get(self, handle: str, *, pixels: bool = True) -> Artifact | Failure:
        """Returns the artifact, checked against its hash, or why there is none. A bad handle never raises."""
        handle = EvidenceHandle(handle)
        if not is_handle(handle):
            return _unavailable(handle, "not an evidence handle, which is ev_ and 32 hex digits")
        with self._lock:
            try:
                return self._read(handle, pixels)
            except (*FAULTS, EvidenceError) as fault:
                # The next call connects afresh, and so finds an index that was rebuilt.
                self._disconnect()
                if loss := self._unsaved.get(handle):
                    return Failure.because(handle, loss.reason)
                return _unavailable(handle, self._explain(fault))

    def stored(self, handles: Iterable[str]) -> set[str]:
        """Returns those that have not been lost, without reading their bytes. It raises if it can't tell."""
        with self._lock:
            try:
                index = self._index()
                return index.stored(list(handles), self._clock() - index.settings().get("keep_for", math.inf))
            except FAULTS as fault:
                self._disconnect()
                if not self._exists():
                    return set()
                raise EvidenceError(f"{self.folder}: {self._explain(fault)}") from fault

    def of_episode(self, episode: str) -> dict[str, EvidenceHandle]:
        """Returns the episode's handles by kind. Those that were evicted or refused resolve to the reason."""
        prefix = episode_prefix(episode)
        with self._lock:
            found = {loss.kind: loss.handle for loss in self._unsaved.values() if loss.episode == episode}
            with suppress(*FAULTS):
                found |= {row.kind: row.handle for row in self._index().episode_of(prefix)}
                found |= {loss.kind: loss.handle for loss in self._index().episode_losses(prefix)}
        return dict(sorted(found.items()))

    def footprint_of(self, episode: str) -> int:
        """Returns the disk bytes of what is stored and what was lost, or 0 if the store doesn't know."""
        prefix = episode_prefix(episode)
        with self._lock, suppress(*FAULTS):
            sizes = {loss.handle: loss.bytes for loss in self._index().episode_losses(prefix)}
            sizes |= {row.handle: row.bytes for row in self._index().episode_of(prefix)}
            return sum(map(item_files.footprint, sizes.values()))
        return 0

    def episode_of(self, handle: str) -> str | None:
        """Returns the episode whose evidence a handle is, or was."""
        if is_handle(handle):
            with self._lock, suppress(*FAULTS, EvidenceError):
                known = [row.episode for row in self._index().episode_of(handle)]
                known += [loss.episode for loss in self._index().episode_losses(handle)]
                return next(filter(None, known), None)
        return None

    def recall(self, episodes: Iterable[str]) -> None:
        """Counts one recall of each episode, which delays its eviction. It does not wait for a busy store."""
        prefixes = list(dict.fromkeys(map(episode_prefix, episodes)))
        with self._lock:
            try:
                while prefixes:
                    index = self._index()
                    with index.transaction(durable=False, timeout=_RECALL_TIMEOUT):
                        index.recall(prefixes[:_RECALLED_AT_ONCE])
                    del prefixes[:_RECALLED_AT_ONCE]
            except (*FAULTS, EvidenceError):
                if self._exists():
                    self._unrecorded.add("recalls", len(prefixes))

    def pin(self, name: str) -> Pin:
        """Pins an episode, named by its id or by one of its handles. It raises `PinError` if it can't."""
        if not self._exists():
            raise PinError(PinRefusal.NOTHING_STORED)
        with self._on_request(f"pin {name}") as index:
            return pins.hold(self.folder, index, _key(name), self._clock())

    def unpin(self, name: str) -> bool:
        """Releases an episode's pin, and returns whether there was one."""
        if not self._exists():
            return False
        with self._on_request(f"unpin {name}") as index:
            return pins.release(self.folder, index, _key(name))

    def is_pinned(self, name: str) -> bool:
        with self._lock, suppress(*FAULTS):
            return pins.is_held(self._index().episode_of(_key(name)))
        return False

    def pinned(self) -> list[Pin]:
        """Returns the pins, the latest first."""
        with self._lock, suppress(*FAULTS):
            return pins.listed(self._index())
        return []

    def usage(self) -> EvidenceUsage:
        damaged = tuple(sorted(path.name for path in self.folder.glob("damaged-*.db")))
        with self._lock:
            try:
                index = self._index()
                plain, incidents = index.totals(incident=False), index.totals(incident=True)
                limits, counts = index.settings(), Counter(index.counts()) + self._unsaved_counts
                index_bytes = index.capped_bytes(limits.get("max_size", 0))
            except FAULTS as fault:
                self._disconnect()
                problem = self._explain(fault) if self._exists() or self._unsaved else None
                return EvidenceUsage(
                    refusals=dict(self._unsaved_counts), damaged_indexes=damaged, fault=problem
                )
        if not limits:
            return EvidenceUsage(damaged_indexes=damaged)
        return EvidenceUsage(
            bytes=plain.bytes + incidents.bytes,
            disk_bytes=plain.disk_bytes + incidents.disk_bytes,
            items=plain.items + incidents.items,
            incident_items=incidents.items,
            max_size=int(limits["max_size"]),
            keep_for=limits["keep_for"],
            episode_budget=int(limits["episode_budget"]),
            weighed=bool(limits["weighed"]),
            pinned_bytes=plain.pinned_bytes + incidents.pinned_bytes,
            max_pinned=pins.allowance(limits),
            released_pins=int(limits.get("released_pins", 0)),
            evictions={reason: count for reason, count in counts.items() if reason.evicts},
            refusals={reason: count for reason, count in counts.items() if not reason.evicts},
            damaged_indexes=damaged,
            index_bytes=index_bytes,
            unrecorded=self._unrecorded.counts(),
        )

    def evictions(self, limit: int = 100) -> list[Eviction]:
        """Returns the latest evictions and erasures, newest first."""
        with self._lock, suppress(*FAULTS):
            return self._index().evictions(max(limit, 0))
        return []

    def erase(self, handle: str) -> bool:
        """Deletes the bytes, and returns whether there were any. The handle is not filled again."""
        if not is_handle(handle) or not self._exists():
            return False
        with self._on_request(f"erase {handle}") as index:
            if row := index.find(handle):
                # Before the commit: on a full disk, this is what makes room for it.
                self._path(row).unlink(missing_ok=True)
                self._evict(index, row, LossReason.ERASED)
                if not pins.is_held(index.episode_of(handle)):
                    pins.release(self.folder, index, handle)
            elif index.last_loss(handle) is LossReason.PENDING:
                pending = next(loss for loss in index.episode_losses(handle) if loss.handle == handle)
                index.add_tombstone(replace(pending, at=self._clock(), reason=LossReason.ERASED))
        return row is not None

    def close(self) -> None:
        with self._lock:
            self._disconnect()

    @contextmanager
    def _on_request(self, what: str) -> Iterator[EvidenceIndex]:
        """Runs a change that a person asked for, and so raises EvidenceError if it fails."""
        with self._lock:
            try:
                with (index := self._index()).transaction():
                    yield index
            except FAULTS as fault:
                raise EvidenceError(f"{self.folder}: could not {what}: {cause(fault)}") from fault

    def _index(self) -> EvidenceIndex:
        """Connects on demand, so that a store that appears, recovers or is replaced later is found."""
        if self._connected is not None and not self._connected.in_transaction:
            self._drop_if_changed(self._connected)
        if self._connected is None:
            self._connected = self._connect()
        return self._connected

    def _drop_if_changed(self, index: EvidenceIndex) -> None:
        if change := index.files.change(check_damage=False):
            self._connected = None
            index.release_files(change)
        elif index.is_copy:
            self._disconnect()

    def _connect(self) -> EvidenceIndex:
        return EvidenceIndex(self.folder, create=False)

    def _disconnect(self) -> None:
        if self._connected is not None:
            self._connected.close()
            self._connected = None

    def _could_not_open(self, fault: Exception) -> None:
        """Does nothing, since a reader reports the fault with each handle instead."""

    def _exists(self) -> bool:
        with suppress(OSError):
            return (self.folder / NAME).exists()
        return True

    def _explain(self, fault: Exception) -> str:
        if not self._exists():
            return "there is no evidence store here"
        return f"the store can't be reached: {cause(fault)}"

    def _path(self, row: IndexRow) -> Path:
        return item_files.path_of(self.folder, row.handle, row.kind, row.media_type)

    def _evict(self, index: EvidenceIndex, row: IndexRow, reason: LossReason) -> None:
        index.remove(row)
        at = self._clock()
        index.add_tombstone(
            Eviction(row.handle, row.episode, row.kind, bool(row.incident), row.bytes, at, reason)
        )
        index.count(reason, 1)

    def _read(self, handle: EvidenceHandle, pixels: bool) -> Artifact | Failure:
        index = self._index()
        row = index.find(handle)
        if row is None:
            return self._missing(index, handle)
        if row.pinned is None and row.written < self._clock() - index.settings()["keep_for"]:
            return Failure.because(handle, LossReason.AGED_OUT)
        if not pixels and not row.media_type.startswith(("application/json", "text/")):
            return Failure(handle, FailureKind.DENIED, "the caller may not have pixels")
        try:
            data = self._path(row).read_bytes()
        except FileNotFoundError:
            # A writer in another process may have evicted it just now.
            if index.find(handle) is None:
                return self._missing(index, handle)
            return _unavailable(handle, "its file is missing from the store")
        if sha256(data).hexdigest() != row.sha256:
            return Failure(handle, FailureKind.CORRUPT, "the stored bytes don't match their hash")
        return Artifact(handle, row.media_type, data, row.sha256)

    def _missing(self, index: EvidenceIndex, handle: EvidenceHandle) -> Failure:
        unsaved = self._unsaved.get(handle)
        if reason := unsaved.reason if unsaved else index.last_loss(handle):
            return Failure.because(handle, reason)
        return _unavailable(handle, "unknown to this store: never stored, or lost too long ago to say why")


def cause(fault: Exception) -> str:
    """Returns what went wrong, without the path that an OSError would show."""
    return (fault.strerror or type(fault).__name__) if isinstance(fault, OSError) else str(fault)


def _key(name: str) -> str:
    return name if is_handle(name) else episode_prefix(name)


def _unavailable(handle: EvidenceHandle, detail: str) -> Failure:
    return Failure(handle, FailureKind.UNAVAILABLE, detail)
