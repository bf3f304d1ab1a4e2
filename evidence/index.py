"""The SQLite index of the store, which records what is stored, what was lost and why, and the limits."""

from __future__ import annotations

import json
import os
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from pathlib import Path
from typing import NamedTuple

from evidence import sqlite
from evidence.database_files import FileChange, OpenFiles
from evidence.handles import EvidenceHandle, siblings
from evidence.item_files import footprint
from evidence.records import Eviction, EvidenceError, LossReason

NAME = "index.db"
TOMBSTONES = {False: 10_000, True: 100_000}
"""How many losses are kept of other episodes and of incidents, so that neither crowds out the other."""

WEIGHTS = 10_000
"""How many episodes' importance is kept apart from the items, for episodes that have no item yet."""
EMPTY_BYTES = 100_000
"""What the index may take without counting towards the size cap. An empty one takes about half of it."""
LARGEST_SHARE = 0.4
"""The most of the size cap that the index takes from the items."""
_TOMBSTONE_SHARE, _TOMBSTONE_BYTES, _FEWEST_TOMBSTONES = 0.15, 220, 1_500
DEFAULT_IMPORTANCE = 0.5
TIMEOUT = 5.0
"""Seconds to wait for another writer."""

_EVICTION_ORDER = {False: "incident, recalls, written", True: "incident, recalls, importance, written"}
_FORMAT_1 = """
CREATE TABLE IF NOT EXISTS settings (name TEXT PRIMARY KEY, value) WITHOUT ROWID;
CREATE TABLE IF NOT EXISTS items (
    handle TEXT PRIMARY KEY, episode TEXT, kind TEXT, media_type TEXT,
    bytes INTEGER, sha256 TEXT, incident INTEGER, written REAL,
    recalls INTEGER, importance REAL, pinned REAL
) WITHOUT ROWID;
CREATE INDEX IF NOT EXISTS by_age ON items (written) WHERE pinned IS NULL;
CREATE INDEX IF NOT EXISTS by_pin ON items (pinned) WHERE pinned IS NOT NULL;
CREATE TABLE IF NOT EXISTS weights (id INTEGER PRIMARY KEY, prefix TEXT UNIQUE, importance REAL);
CREATE TABLE IF NOT EXISTS totals (
    incident INTEGER PRIMARY KEY, items INTEGER, bytes INTEGER, disk_bytes INTEGER, losses INTEGER,
    pinned_bytes INTEGER
);
INSERT OR IGNORE INTO totals VALUES (0, 0, 0, 0, 0, 0), (1, 0, 0, 0, 0, 0);
CREATE TABLE IF NOT EXISTS tombstones (
    id INTEGER PRIMARY KEY, handle TEXT, episode TEXT, kind TEXT, incident INTEGER,
    bytes INTEGER, at REAL, reason TEXT, number INTEGER
);
CREATE INDEX IF NOT EXISTS tombstones_by_handle ON tombstones (handle);
CREATE INDEX IF NOT EXISTS tombstones_by_number ON tombstones (incident, number);
CREATE TABLE IF NOT EXISTS counts (reason TEXT PRIMARY KEY, count INTEGER) WITHOUT ROWID;
"""
MIGRATIONS = (_FORMAT_1,)
_LOSS_COLUMNS = "handle, episode, kind, incident, bytes, at, reason"


class IndexRow(NamedTuple):
    """One stored item."""

    handle: EvidenceHandle
    episode: str
    kind: str
    media_type: str
    bytes: int
    sha256: str
    incident: bool
    written: float
    recalls: int = 0
    importance: float = DEFAULT_IMPORTANCE
    pinned: float | None = None
    """When it was pinned, if it is."""


class IndexTotals(NamedTuple):
    """The sums over the items of incidents, or over all the others."""

    items: int
    bytes: int
    disk_bytes: int
    pinned_bytes: int


class EvidenceIndex:
    """One connection to the index. Its owner keeps threads from using it at once."""

    def __init__(self, folder: Path, *, create: bool) -> None:
        path = folder.absolute() / NAME
        if create and not path.exists():
            # SQLite gives its journal files the mode of this one.
            path.touch(mode=0o600)
        # A write-protected copy has no journal, and SQLite could not make one to read it by.
        frozen = not create and not os.access(folder, os.W_OK) and not Path(f"{path}-wal").exists()
        self._db = sqlite.connect(path, "immutable" if frozen else "write", timeout=TIMEOUT)
        self.is_copy = False
        """Whether this is a read-only copy, which has the newest format while the file has an older one."""
        self._scale = 1.0
        try:
            self._prepare(path, create)
        except BaseException:
            self._db.close()
            raise
        self.files = OpenFiles(path)

    def _prepare(self, path: Path, create: bool) -> None:
        version = sqlite.format_version(self._db)
        if version > len(MIGRATIONS):
            raise EvidenceError(
                f"{path}: this evidence store has format {version}, and this version of Percept "
                f"reads up to {len(MIGRATIONS)}. Upgrade Percept, or use another state folder"
            )
        if version == 0 and not create:
            raise FileNotFoundError(path)
        sqlite.configure(
            self._db, synchronous="FULL", cache_size=-256, wal_autocheckpoint=128, journal_size_limit=600_000
        )
        if create:
            sqlite.configure(self._db, journal_mode="WAL")
            sqlite.migrate(self._db, MIGRATIONS)
        elif version < len(MIGRATIONS):
            # An older watch may still be writing the file.
            with closing(self._db) as older:
                self._db, self.is_copy = sqlite.temporary_copy(older), True
            sqlite.migrate(self._db, MIGRATIONS)
            sqlite.configure(self._db, query_only="ON")

    @property
    def in_transaction(self) -> bool:
        return self._db.in_transaction

    def close(self) -> None:
        self._db.close()

    def release_files(self, change: FileChange) -> None:
        """Closes the connection after another program has changed its files."""
        self.files.release(self._db, change)

    @contextmanager
    def transaction(self, *, durable: bool = True, timeout: float | None = None) -> Iterator[None]:
        """Runs a transaction that holds the write lock, against other processes too."""
        with sqlite.transaction(self._db, durable=durable, timeout=timeout):
            yield
        self.files.note_own_writes()

    def capped_bytes(self, max_size: float) -> int:
        """Returns the bytes of the index that count towards the size cap."""
        return int(min(max(sqlite.used_bytes(self._db) - EMPTY_BYTES, 0), LARGEST_SHARE * max_size))

    def limit_to(self, max_size: int) -> None:
        """Keeps only as many losses and weights as suit a store of this size."""
        fitting = max(_TOMBSTONE_SHARE * max_size / _TOMBSTONE_BYTES, _FEWEST_TOMBSTONES)
        self._scale = min(fitting / TOMBSTONES[True], 1.0)
        for tier in TOMBSTONES:
            self._drop_old_tombstones(tier)
        self._drop_old_weights()

    def shrink(self) -> None:
        """Gives free pages back to the disk, if they are a large part of the file."""
        if sqlite.file_bytes(self._db) > 1.25 * sqlite.used_bytes(self._db) + EMPTY_BYTES:
            sqlite.shrink(self._db)
            self.files.note_own_writes()

    def order_by(self, *, weighed: bool) -> None:
        """Indexes only the eviction order that is in use, so that writes pay for one."""
        self._db.execute(f"DROP INDEX IF EXISTS eviction_order_{not weighed:d}")
        self._db.execute(
            f"CREATE INDEX IF NOT EXISTS eviction_order_{weighed:d} "
            f"ON items ({_EVICTION_ORDER[weighed]}) WHERE pinned IS NULL"
        )

    def settings(self) -> dict[str, float]:
        return dict(self._db.execute("SELECT name, value FROM settings"))

    def configure(self, **settings: float) -> None:
        self._db.executemany("REPLACE INTO settings VALUES (?, ?)", settings.items())

    def totals(self, *, incident: bool) -> IndexTotals:
        query = "SELECT items, bytes, disk_bytes, pinned_bytes FROM totals WHERE incident = ?"
        return IndexTotals(*self._db.execute(query, (incident,)).fetchone())

    def counts(self) -> dict[LossReason, int]:
        return {LossReason(reason): count for reason, count in self._db.execute("SELECT * FROM counts")}

    def find(self, handle: str) -> IndexRow | None:
        return next(iter(self._rows("handle = ?", handle)), None)

    def stored(self, handles: Sequence[str], written_since: float) -> set[str]:
        """Returns those of the handles that have an item which is pinned, or no older than this."""
        query = "SELECT handle FROM items WHERE handle IN (SELECT value FROM json_each(?))"
        query += " AND (pinned IS NOT NULL OR written >= ?)"
        return {handle for (handle,) in self._db.execute(query, (json.dumps(handles), written_since))}

    def episode_of(self, handle: str) -> list[IndexRow]:
        """Returns the items of the same episode as this handle or prefix."""
        return self._rows("handle BETWEEN ? AND ?", *siblings(handle))

    def written_before(self, time: float, limit: int) -> list[IndexRow]:
        return self._rows("pinned IS NULL AND written < ? LIMIT ?", time, limit)

    def next_to_evict(self, sparing: str, *, weighed: bool) -> list[IndexRow]:
        """Returns the unpinned items of the episode that goes first, other than that of `sparing`."""
        first = self._rows(
            f"pinned IS NULL AND handle NOT BETWEEN ? AND ? ORDER BY {_EVICTION_ORDER[weighed]} LIMIT 1",
            *siblings(sparing),
        )
        return [row for one in first for row in self.episode_of(one.handle) if row.pinned is None]

    def pinned(self, limit: int = -1) -> list[IndexRow]:
        return self._rows("pinned IS NOT NULL ORDER BY pinned DESC LIMIT ?", limit)

    def set_importance(self, prefix: str, importance: float) -> None:
        execute = self._db.execute
        execute(
            "UPDATE items SET importance = ? WHERE handle BETWEEN ? AND ?", (importance, *siblings(prefix))
        )
        execute("REPLACE INTO weights VALUES (NULL, ?, ?)", (prefix, importance))
        self._drop_old_weights()

    def _drop_old_weights(self) -> None:
        kept = round(WEIGHTS * self._scale)
        self._db.execute("DELETE FROM weights WHERE id <= (SELECT max(id) FROM weights) - ?", (kept,))

    def importance_of(self, prefix: str) -> float:
        found = self._db.execute("SELECT importance FROM weights WHERE prefix = ?", (prefix,)).fetchone()
        return float(found[0]) if found else DEFAULT_IMPORTANCE

    def recall(self, prefixes: list[str]) -> None:
        update = "UPDATE items SET recalls = recalls + 1 WHERE handle BETWEEN ? AND ?"
        self._db.executemany(update, map(siblings, prefixes))

    def add(self, row: IndexRow) -> None:
        self._db.execute("INSERT INTO items VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)", row)
        self._update_totals(row, +1)
        self._drop_pending(row.handle)

    def remove(self, row: IndexRow) -> None:
        self._db.execute("DELETE FROM items WHERE handle = ?", (row.handle,))
        self._update_totals(row, -1)

    def add_tombstone(self, loss: Eviction) -> None:
        """Records why a handle has no bytes, and drops the oldest such record past the bound."""
        tier, execute = loss.incident, self._db.execute
        self._drop_pending(loss.handle)
        execute("UPDATE totals SET losses = losses + 1 WHERE incident = ?", (tier,))
        (number,) = execute("SELECT losses FROM totals WHERE incident = ?", (tier,)).fetchone()
        execute(
            f"INSERT INTO tombstones ({_LOSS_COLUMNS}, number) VALUES (?, ?, ?, ?, ?, ?, ?, ?)",
            (loss.handle, loss.episode, loss.kind, tier, loss.bytes, loss.at, loss.reason.value, number),
        )
        self._drop_old_tombstones(tier)

    def _drop_pending(self, handle: str) -> None:
        self._db.execute(
            "DELETE FROM tombstones WHERE handle = ? AND reason = ?", (handle, LossReason.PENDING)
        )

    def interrupt_pending(self) -> None:
        """Records that what an earlier watch had still to make will never come."""
        update = "UPDATE tombstones SET reason = ? WHERE reason = ?"
        if count := self._db.execute(update, (LossReason.INTERRUPTED, LossReason.PENDING)).rowcount:
            self.count(LossReason.INTERRUPTED, count)

    def _drop_old_tombstones(self, tier: bool) -> None:
        self._db.execute(
            "DELETE FROM tombstones WHERE incident = ?1"
            " AND number <= (SELECT losses FROM totals WHERE incident = ?1) - ?2",
            (tier, round(TOMBSTONES[tier] * self._scale)),
        )

    def count(self, reason: LossReason, more: int) -> None:
        self._db.execute(
            "INSERT INTO counts VALUES (?, ?) ON CONFLICT (reason) "
            "DO UPDATE SET count = count + excluded.count",
            (reason.value, more),
        )

    def last_loss(self, handle: str) -> LossReason | None:
        losses = self._losses("handle = ? ORDER BY id DESC LIMIT 1", handle)
        return losses[0].reason if losses else None

    def episode_losses(self, handle: str) -> list[Eviction]:
        return self._losses("handle BETWEEN ? AND ?", *siblings(handle))

    def evictions(self, limit: int) -> list[Eviction]:
        reasons = ", ".join(f"'{reason}'" for reason in LossReason if reason.evicts)
        return self._losses(f"reason IN ({reasons}) ORDER BY id DESC LIMIT ?", limit)

    def _rows(self, where: str, *values: object) -> list[IndexRow]:
        return [IndexRow(*row) for row in self._db.execute(f"SELECT * FROM items WHERE {where}", values)]

    def _losses(self, where: str, *values: object) -> list[Eviction]:
        found = self._db.execute(f"SELECT {_LOSS_COLUMNS} FROM tombstones WHERE {where}", values)
        return [
            Eviction(handle, episode, kind, bool(incident), size, at, LossReason(reason))
            for handle, episode, kind, incident, size, at, reason in found
        ]

    def _update_totals(self, row: IndexRow, sign: int) -> None:
        taken = sign * footprint(row.bytes)
        self._db.execute(
            "UPDATE totals SET items = items + ?, bytes = bytes + ?, disk_bytes = disk_bytes + ?, "
            "pinned_bytes = pinned_bytes + ? WHERE incident = ?",
            (sign, sign * row.bytes, taken, 0 if row.pinned is None else taken, row.incident),
        )
