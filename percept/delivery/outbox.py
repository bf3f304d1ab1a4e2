"""The outbox: the rows of messages that wait to be sent, and where they are kept.

Each function works in its caller's transaction, on the watch's database or on the fallback in memory.
"""

from __future__ import annotations

import sqlite3
import threading
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import closing, contextmanager, suppress
from enum import StrEnum
from sqlite3 import Connection
from typing import TYPE_CHECKING, TypeVar

import msgspec

from evidence import sqlite
from percept.common.errors import PerceptError
from percept.delivery import routes
from percept.store.database import open_for_reading
from percept.store.schema import LOST_PICTURES, OUTBOX_TABLES, ROUTES, VISITS_TOLD
from percept.store.watch_database import WatchDatabase

if TYPE_CHECKING:
    from percept.delivery.messages import Message
    from percept.store.site import OutboxOrder

MAX_PENDING = 10_000
MAX_DEAD = 5_000
"""Both limits are for each channel."""
DEAD_SHARE = 0.2
"""The share of `history.max_size` that the dead letters of all channels may take."""
_ADMITTED_SHARE, _FEWEST_ADMITTED = 0.1, 200
_ROUTES_SHARE = 0.05
_ROW_BYTES = 250
"""About what a row takes beside its body, with its indexes."""
STORAGE_ERRORS = (PerceptError, sqlite3.Error)

_Result = TypeVar("_Result")
_COLUMNS = {
    "outbox": "channel, id, type, queued, attempts, error, dead, died, body",
    "held": "id, camera, goal, reason, since, epoch, body",
    "admitted": "id, goal, epoch",
    "told": "channel, incident, visit, epoch, rank, sent",
    "routes": "incident, channel, message, reason, sent, picture_error",
}


class DeadReason(StrEnum):
    """Why a message is a dead letter, and is not tried again."""

    REJECTED = "rejected"
    EXHAUSTED = "exhausted"
    OVERFLOW = "overflow"
    UNREADABLE = "unreadable"


class AttemptResult(msgspec.Struct, frozen=True):
    """How the latest attempt to send a message ended. Without an error, it was delivered."""

    at: float
    error: str | None = None
    dead: DeadReason | None = None
    attempts: int = 1
    had_picture: bool = False
    picture_error: str | None = None
    """Why the picture did not arrive with the delivered message."""


def add(db: Connection, channel: str, message: Message, now: float) -> None:
    db.execute(
        "INSERT OR IGNORE INTO outbox (channel, id, type, queued, body) VALUES (?, ?, ?, ?, ?)",
        (channel, message.id, message.type, now, message.body()),
    )


def pending(db: Connection, channel: str) -> list[str]:
    query = "SELECT id FROM outbox WHERE channel = ? AND dead IS NULL ORDER BY seq"
    return [message_id for (message_id,) in db.execute(query, (channel,))]


def body(db: Connection, channel: str, message_id: str) -> bytes | None:
    query = "SELECT body FROM outbox WHERE channel = ? AND id = ? AND dead IS NULL"
    row = db.execute(query, (channel, message_id)).fetchone()
    return row[0] if row else None


def record(db: Connection, channel: str, message_id: str, result: AttemptResult) -> None:
    """Deletes a delivered message or notes a failure, and updates the channel's totals."""
    db.execute("INSERT OR IGNORE INTO channels (name) VALUES (?)", (channel,))
    if result.error is None:
        db.execute("DELETE FROM outbox WHERE channel = ? AND id = ?", (channel, message_id))
        routes.note_sent(db, channel, message_id, result.at, result.picture_error)
        db.execute(
            "UPDATE channels SET delivered = delivered + 1, last_delivered = ? WHERE name = ?",
            (result.at, channel),
        )
        if result.had_picture:
            db.execute(
                "UPDATE channels SET pictures_lost = pictures_lost + ?, picture_error = ? WHERE name = ?",
                (result.picture_error is not None, result.picture_error, channel),
            )
        return
    db.execute(
        "UPDATE outbox SET attempts = attempts + ?, error = ?, dead = ?, died = ?"
        " WHERE channel = ? AND id = ? AND dead IS NULL",
        (result.attempts, result.error, result.dead, result.dead and result.at, channel, message_id),
    )
    db.execute(
        "UPDATE channels SET last_error = ?, last_failed = ? WHERE name = ?",
        (result.error, result.at, channel),
    )


def trim(db: Connection, channel: str, now: float) -> None:
    """Applies the limits. The oldest pending messages become dead letters, and the oldest of those go."""
    oldest = "SELECT seq FROM outbox WHERE channel = ? AND dead IS {} ORDER BY seq DESC LIMIT -1 OFFSET ?"
    overflowed = db.execute(
        f"UPDATE outbox SET dead = ?, died = ? WHERE seq IN ({oldest.format('NULL')})",
        (DeadReason.OVERFLOW, now, channel, MAX_PENDING),
    ).rowcount
    discarded = db.execute(
        f"DELETE FROM outbox WHERE seq IN ({oldest.format('NOT NULL')})", (channel, MAX_DEAD)
    ).rowcount
    if overflowed or discarded:
        count_losses(db, channel, overflowed, discarded)


def trim_to_size(db: Connection, max_size: int) -> None:
    """Deletes the oldest dead letters, admissions and routes beyond their share of the size limit.

    A message that may still be delivered is never deleted for room.
    """
    totals = "SELECT seq, sum(length(body) + ?) OVER (ORDER BY seq DESC) AS n FROM outbox WHERE dead NOTNULL"
    deleted = db.execute(
        f"DELETE FROM outbox WHERE seq IN (SELECT seq FROM ({totals}) WHERE n > ?) RETURNING channel",
        (_ROW_BYTES, DEAD_SHARE * max_size),
    ).fetchall()
    for (channel,), number in Counter(deleted).items():
        count_losses(db, channel, 0, number)
    kept = max(round(_ADMITTED_SHARE * max_size / _ROW_BYTES), _FEWEST_ADMITTED)
    db.execute("DELETE FROM admitted WHERE rowid <= (SELECT max(rowid) FROM admitted) - ?", (kept,))
    routes.trim(db, min(round(_ROUTES_SHARE * max_size / routes.ROUTE_BYTES), routes.MAX_ROUTES))


def count_losses(db: Connection, channel: str, overflowed: int, discarded: int) -> None:
    db.execute(
        "INSERT INTO channels (name, overflowed, discarded) VALUES (?, ?, ?) ON CONFLICT DO UPDATE"
        " SET overflowed = overflowed + excluded.overflowed, discarded = discarded + excluded.discarded",
        (channel, overflowed, discarded),
    )


def register_channels(db: Connection, channels: Collection[str]) -> None:
    """Marks the configured channels. Messages for any other wait until it is back, or are resent."""
    db.execute("INSERT OR IGNORE INTO channels (name) SELECT DISTINCT channel FROM outbox")
    db.execute("UPDATE channels SET configured = 0")
    db.executemany(
        "INSERT INTO channels (name) VALUES (?) ON CONFLICT DO UPDATE SET configured = 1",
        [(name,) for name in channels],
    )
    db.execute("DELETE FROM channels WHERE NOT configured AND name NOT IN (SELECT channel FROM outbox)")


def apply_orders(db: Connection, orders: Iterable[OutboxOrder]) -> None:
    """Discards or resends the messages that `percept outbox` named."""
    where = "WHERE channel = ? AND id = ? AND died IS ?"
    for order in orders:
        key = order.channel, order.id, order.died
        if order.destination is None:
            db.execute(f"DELETE FROM outbox {where}", key)
        else:
            resend = "UPDATE OR REPLACE outbox SET channel = ?, dead = NULL, died = NULL"
            if db.execute(f"{resend} {where}", (order.destination, *key)).rowcount:
                routes.note_redirected(db, order.channel, order.id, order.destination)


class OutboxStorage:
    """Keeps the outbox in the watch's database, or in a fallback in memory while that can't be written.

    Whoever needs both locks takes the database's first.
    """

    def __init__(self, database: WatchDatabase) -> None:
        self.database = database
        self._lock = threading.RLock()
        self._fallback: Connection | None = None

    def read(self, query: Callable[[Connection], _Result]) -> _Result | None:
        """Runs a query on the database, or returns None if that can't even be read."""
        with suppress(*STORAGE_ERRORS), self.database.connection() as db:
            return query(db)
        with suppress(*STORAGE_ERRORS), closing(open_for_reading(self.database.path)) as db:
            return query(db)
        return None

    def use_fallback(self, work: Callable[[Connection], _Result]) -> _Result | None:
        """Runs `work` on the fallback, or returns None if there is none."""
        with self._lock:
            if self._fallback is None:
                return None
            with sqlite.transaction(self._fallback):
                return work(self._fallback)

    @contextmanager
    def fallback(self) -> Iterator[Connection]:
        """Yields a transaction on the fallback, which is made if need be."""
        with self._lock:
            if self._fallback is None:
                self._fallback = sqlite.connect(None)
                self._fallback.executescript(OUTBOX_TABLES + LOST_PICTURES + VISITS_TOLD + ROUTES)
                # Rates continue from where they stood.
                with suppress(*STORAGE_ERRORS), closing(open_for_reading(self.database.path)) as db:
                    _copy("admitted", db, self._fallback)
            with sqlite.transaction(self._fallback):
                yield self._fallback

    def copy_fallback(self, db: Connection) -> None:
        """Copies the fallback's rows. That is safe to repeat, so the transaction may roll back."""
        with self._lock:
            if self._fallback is not None:
                for table in _COLUMNS:
                    _copy(table, self._fallback, db)

    def drain_fallback(self) -> None:
        """Moves the fallback's rows to the database, if that can be written again."""
        if self._fallback is None:
            return
        locked = False
        try:
            with suppress(*STORAGE_ERRORS):
                with self.database.transaction() as db:
                    # Held past the commit, so that nothing is added to the fallback between copy and close.
                    locked = self._lock.acquire()
                    if (fallback := self._fallback) is None:
                        return
                    self.copy_fallback(db)
                    _add_counts(fallback, db)
                fallback.close()
                self._fallback = None
        finally:
            if locked:
                self._lock.release()


def _copy(table: str, source: Connection, target: Connection) -> None:
    columns = _COLUMNS[table]
    target.executemany(
        f"INSERT OR IGNORE INTO {table} ({columns}) VALUES (?{', ?' * columns.count(',')})",
        source.execute(f"SELECT {columns} FROM {table} ORDER BY rowid"),
    )


def _add_counts(fallback: Connection, db: Connection) -> None:
    db.executemany(
        "INSERT INTO unlisted VALUES (?, ?, ?, ?, ?) ON CONFLICT DO UPDATE SET n = n + excluded.n",
        fallback.execute("SELECT * FROM unlisted"),
    )
    for row in fallback.execute("SELECT name, overflowed, discarded FROM channels"):
        count_losses(db, *row)
    # A write that is sure to reach the disk: an empty transaction would succeed on a full one.
    db.execute("INSERT OR REPLACE INTO channels (name) VALUES ('')")
    db.execute("DELETE FROM channels WHERE name = ''")
