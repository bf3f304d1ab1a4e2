"""The store that a watch writes to. Its limits hold after every write."""

from __future__ import annotations

import math
import sqlite3
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from hashlib import sha256
from os import PathLike
from pathlib import Path

from evidence import admission, item_files, pins, recovery
from evidence.database_files import FileChange, is_damage
from evidence.handles import EvidenceHandle, episode_prefix, handle_for
from evidence.index import NAME, EvidenceIndex, IndexRow
from evidence.reader import FAULTS, EvidenceReader, cause
from evidence.records import Eviction, EvidenceError, EvidenceItem, LossReason

_MOST_UNSAVED = 4096
_AGED_AT_ONCE = 256


@dataclass(slots=True)
class _Transaction:
    """One transaction, with the files to delete if it fails and those to delete if it commits."""

    index: EvidenceIndex
    written: set[Path] = field(default_factory=set)
    evicted: set[Path] = field(default_factory=set)


def _check_limits(max_size: int, keep_for: float, episode_budget: int, pinned_share: float) -> None:
    if not (max_size > 0 and keep_for > 0 and episode_budget > 0):
        raise EvidenceError("max_size, keep_for and episode_budget must be above 0")
    if not 0 <= pinned_share <= 1:
        raise EvidenceError("pinned_share must be from 0 to 1")


class EvidenceStore(EvidenceReader):
    """Keeps evidence under a size cap, an age limit in seconds, and a byte budget for each episode.

    Writing never raises for want of room: the handle then resolves to the reason. Episodes that did not fire
    are evicted before incidents. Within each, the least recalled go first, then (if `weighed`) the least
    important, then the oldest.

    A lost index is rebuilt from the files, and `on_index_lost` is told of it in words.
    """

    def __init__(
        self,
        folder: str | PathLike[str],
        *,
        max_size: int = 2_000_000_000,
        keep_for: float = 30 * 86_400.0,
        episode_budget: int = 4_000_000,
        weighed: bool = False,
        pinned_share: float = 0.25,
        clock: Callable[[], float] = time.time,
        on_index_lost: Callable[[str], None] = lambda _: None,
    ) -> None:
        _check_limits(max_size, keep_for, episode_budget, pinned_share)
        self.weighed, self.pinned_share = weighed, pinned_share
        self.max_size, self.keep_for, self.episode_budget = max_size, keep_for, episode_budget
        self.problem: str | None = None
        """Why the latest write failed, until a later one or a sweep succeeds."""
        self._closed, self._on_index_lost = False, on_index_lost
        super().__init__(folder, clock=clock)
        self.sweep()

    @staticmethod
    def reader(folder: str | PathLike[str], *, clock: Callable[[], float] = time.time) -> EvidenceReader:
        """Returns a view for other processes, under the limits that the writer stored."""
        return EvidenceReader(folder, clock=clock)

    def set_limits(
        self, *, max_size: int, keep_for: float, episode_budget: int, weighed: bool, pinned_share: float
    ) -> None:
        """Applies other limits, and stores them for readers. After a disk error, the next start does that."""
        _check_limits(max_size, keep_for, episode_budget, pinned_share)
        with self._lock:
            self.weighed, self.pinned_share = weighed, pinned_share
            self.max_size, self.keep_for, self.episode_budget = max_size, keep_for, episode_budget
            with suppress(*FAULTS), self._transaction() as transaction:
                self._store_limits(transaction.index)
        self.sweep()

    def put(self, episode: str, kind: str, data: bytes, media_type: str, *, incident: bool) -> EvidenceHandle:
        """Stores the bytes durably. What the handle already holds stays, unless it is damaged.

        One write with `incident` ranks the whole episode as an incident.
        """
        return self.put_all(episode, [EvidenceItem(kind, data, media_type)], incident=incident)[0]

    def put_all(
        self, episode: str, items: Sequence[EvidenceItem], *, incident: bool
    ) -> tuple[EvidenceHandle, ...]:
        """Stores each item as `put` does, in one commit."""
        handles = tuple(handle_for(episode, item.kind) for item in items)
        if not all(item.data for item in items):
            raise ValueError("evidence can't be empty")
        with self._lock:
            try:
                try:
                    self._put_all(episode, items, incident)
                except sqlite3.DatabaseError as fault:
                    if not is_damage(fault):
                        raise
                    self._put_all(episode, items, incident)  # The damaged index has been set aside.
                self.problem = None
            except FAULTS as fault:
                full = recovery.is_disk_full(fault, self.folder)
                reason = LossReason.DISK_FULL if full else LossReason.WRITE_FAILED
                for item in items:
                    self.refuse(episode, item.kind, reason, incident=incident)
                self.problem = "the disk is full" if full else cause(fault)
        return handles

    def refuse(self, episode: str, kind: str, reason: LossReason, *, incident: bool) -> EvidenceHandle:
        """Records why evidence that was due could not be made, or that it is still `pending`."""
        handle = handle_for(episode, kind)
        with self._lock:
            if not self._is_stored_or_erased(handle):
                self._unsaved[handle] = Eviction(handle, episode, kind, incident, 0, self._clock(), reason)
                if reason is not LossReason.PENDING:
                    self._unsaved_counts[reason] += 1
                if len(self._unsaved) > _MOST_UNSAVED:
                    del self._unsaved[next(iter(self._unsaved))]
                with suppress(*FAULTS), self._transaction():
                    pass
        return handle

    def set_importance(self, episode: str, importance: float) -> None:
        """Sets the importance of the episode's items, present and future, also if not `weighed`."""
        if not math.isfinite(importance):
            return
        with self._lock:
            try:
                with (index := self._index()).transaction(durable=False):
                    index.set_importance(episode_prefix(episode), importance)
            except (*FAULTS, EvidenceError):
                self._unrecorded.add("weights", 1)

    def budget_left(self, episode: str) -> int:
        """Returns the bytes that are left of the episode's budget."""
        rows: list[IndexRow] = []
        with self._lock, suppress(*FAULTS):
            rows = self._index().episode_of(episode_prefix(episode))
        return max(self.episode_budget - sum(row.bytes for row in rows), 0)

    def sweep(self) -> int:
        """Applies the limits without writing evidence, and returns how many items were evicted."""
        gone = 0
        with self._lock, suppress(*FAULTS):
            with self._transaction() as transaction:
                self._expire(transaction)
                self._make_room(transaction, 0, sparing="ev_none")
            gone, self.problem = len(transaction.evicted), None
            transaction.index.shrink()
        return gone

    def check_index(self) -> None:
        """Rebuilds the index now, and not at the next write, if it has been deleted or overwritten."""
        with self._lock, suppress(*FAULTS, EvidenceError):
            self._index()

    def close(self) -> None:
        with self._lock:
            if self._connected is not None and not self._closed:
                with suppress(*FAULTS), self._transaction() as transaction:
                    transaction.index.configure(in_use=False)
            self._closed = True
            self._disconnect()

    def _connect(self) -> EvidenceIndex:
        if self._closed:
            return super()._connect()
        self.folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        try:
            return self._open()
        except sqlite3.DatabaseError as fault:
            if not is_damage(fault):
                raise
            self._set_index_aside(f"is damaged ({fault})")
        return self._open()

    def _drop_if_changed(self, index: EvidenceIndex) -> None:
        change = index.files.change(check_damage=True)
        if change is None or change is FileChange.WRITTEN:
            return
        self._connected = None
        try:
            if change is FileChange.OVERWRITTEN:
                self._set_index_aside(change)
            elif change is not FileChange.JOURNAL_LOST:
                self._on_index_lost(
                    f"{self.folder / NAME} {change}, and is rebuilt from the files that are left"
                )
        finally:
            index.release_files(change)

    def _set_index_aside(self, why: str) -> None:
        name = recovery.set_aside(self.folder)
        self._on_index_lost(
            f"{self.folder / NAME} {why}. It is set aside as {name}, and rebuilt from the files"
        )

    def _open(self) -> EvidenceIndex:
        index = EvidenceIndex(self.folder, create=True)
        try:
            with index.transaction():
                settings = index.settings()
                if not settings:
                    recovery.adopt_files(self.folder, index)
                elif settings["in_use"]:
                    recovery.remove_orphans(self.folder, index)
                index.interrupt_pending()
                self._store_limits(index)
        except BaseException:
            index.close()
            raise
        return index

    def _store_limits(self, index: EvidenceIndex) -> None:
        index.configure(
            max_size=self.max_size,
            keep_for=self.keep_for,
            episode_budget=self.episode_budget,
            weighed=self.weighed,
            pinned_share=self.pinned_share,
            in_use=True,
        )
        index.order_by(weighed=self.weighed)
        index.limit_to(self.max_size)
        pins.release_excess(self.folder, index)

    def _could_not_open(self, fault: Exception) -> None:
        # A full disk must not stop the alarms, and each write tries again.
        if not recovery.is_temporary(fault, self.folder):
            raise EvidenceError(f"{self.folder}: can't keep evidence here: {cause(fault)}") from fault

    @contextmanager
    def _transaction(self) -> Iterator[_Transaction]:
        """Writes files before the commit and deletes them after it, so a crash leaves only orphans."""
        if self._closed:
            raise OSError("the store is closed")
        transaction = _Transaction(self._index())
        try:
            with transaction.index.transaction():
                self._save_refusals(transaction.index)
                yield transaction
                for subfolder in {path.parent for path in transaction.written}:
                    item_files.sync_folder(subfolder)
        except BaseException as fault:
            item_files.remove(transaction.written)
            if is_damage(fault):
                self._disconnect()
                self._set_index_aside(f"is damaged ({fault})")
            raise
        self._unsaved.clear()
        self._unsaved_counts.clear()
        item_files.remove(transaction.evicted - transaction.written)

    def _save_refusals(self, index: EvidenceIndex) -> None:
        for loss in self._unsaved.values():
            index.add_tombstone(loss)
        for reason, count in self._unsaved_counts.items():
            index.count(reason, count)

    def _is_stored_or_erased(self, handle: str) -> bool:
        with suppress(*FAULTS):
            index = self._index()
            return index.find(handle) is not None or index.last_loss(handle) is LossReason.ERASED
        return False

    def _put_all(self, episode: str, items: Sequence[EvidenceItem], incident: bool) -> None:
        with self._transaction() as transaction:
            self._expire(transaction)
            incident = admission.rank(transaction.index, episode, incident)
            for item in items:
                self._put(transaction, episode, item, incident)

    def _put(self, transaction: _Transaction, episode: str, item: EvidenceItem, incident: bool) -> None:
        index, handle, size = transaction.index, handle_for(episode, item.kind), len(item.data)
        episode_rows = index.episode_of(handle)
        if row := index.find(handle):
            if item_files.has_digest(self._path(row), row.sha256):
                return
            index.remove(row)
            transaction.evicted.add(self._path(row))
        elif index.last_loss(handle) is LossReason.ERASED:
            return
        elif admission.is_erased(index, handle):
            index.add_tombstone(
                Eviction(handle, episode, item.kind, incident, 0, self._clock(), LossReason.ERASED)
            )
            return
        if reason := admission.refusal_reason(
            index,
            index.episode_of(handle),
            size,
            incident,
            max_size=self.max_size - index.capped_bytes(self.max_size),
            episode_budget=self.episode_budget,
        ):
            index.add_tombstone(Eviction(handle, episode, item.kind, incident, size, self._clock(), reason))
            index.count(reason, 1)
            return
        self._make_room(transaction, item_files.footprint(size), sparing=handle)
        digest = sha256(item.data).hexdigest()
        row = IndexRow(handle, episode, item.kind, item.media_type, size, digest, incident, self._clock())
        row = admission.inherit_rank(index, row, episode_rows)
        transaction.written.add(path := self._path(row))
        item_files.write(path, item.data)
        index.add(row)

    def _expire(self, transaction: _Transaction) -> None:
        oldest = self._clock() - self.keep_for
        while rows := transaction.index.written_before(oldest, _AGED_AT_ONCE):
            self._drop(transaction, rows, LossReason.AGED_OUT)

    def _make_room(self, transaction: _Transaction, needed: int, *, sparing: str) -> None:
        index = transaction.index
        used = index.totals(incident=False).disk_bytes + index.totals(incident=True).disk_bytes
        used += index.capped_bytes(self.max_size)
        while used + needed > self.max_size and (rows := index.next_to_evict(sparing, weighed=self.weighed)):
            self._drop(transaction, rows, LossReason.SIZE_CAP)
            used -= sum(item_files.footprint(row.bytes) for row in rows)

    def _drop(self, transaction: _Transaction, rows: list[IndexRow], reason: LossReason) -> None:
        for row in rows:
            self._evict(transaction.index, row, reason)
            transaction.evicted.add(self._path(row))
