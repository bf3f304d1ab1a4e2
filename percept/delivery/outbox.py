"""The outbox's rows. Each function works in its caller's transaction."""

from __future__ import annotations

from collections.abc import Collection, Iterable
from enum import StrEnum
from sqlite3 import Connection
from typing import TYPE_CHECKING

import msgspec

if TYPE_CHECKING:
    from percept.delivery.messages import Message
    from percept.store.site import OutboxOrder

MAX_PENDING = 10_000
MAX_DEAD = 5_000
"""Both are for each channel."""


class DeadReason(StrEnum):
    REJECTED = "rejected"
    EXHAUSTED = "exhausted"
    OVERFLOW = "overflow"
    UNREADABLE = "unreadable"


class AttemptResult(msgspec.Struct, frozen=True):
    """Of the latest attempt. Without an error, it was delivered."""

    at: float
    error: str | None = None
    dead: DeadReason | None = None
    attempts: int = 1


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


def record(db: Connection, channel: str, message_id: str, outcome: AttemptResult) -> None:
    db.execute("INSERT OR IGNORE INTO channels (name) VALUES (?)", (channel,))
    if outcome.error is None:
        db.execute("DELETE FROM outbox WHERE channel = ? AND id = ?", (channel, message_id))
        db.execute(
            "UPDATE channels SET delivered = delivered + 1, last_delivered = ? WHERE name = ?",
            (outcome.at, channel),
        )
        return
    db.execute(
        "UPDATE outbox SET attempts = attempts + ?, error = ?, dead = ?, died = ?"
        " WHERE channel = ? AND id = ? AND dead IS NULL",
        (outcome.attempts, outcome.error, outcome.dead, outcome.dead and outcome.at, channel, message_id),
    )
    db.execute(
        "UPDATE channels SET last_error = ?, last_failed = ? WHERE name = ?",
        (outcome.error, outcome.at, channel),
    )


def trim(db: Connection, channel: str, now: float) -> None:
    """The oldest give way: pending messages become dead letters, and dead letters are discarded."""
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


def count_losses(db: Connection, channel: str, overflowed: int, discarded: int) -> None:
    db.execute(
        "INSERT INTO channels (name, overflowed, discarded) VALUES (?, ?, ?) ON CONFLICT DO UPDATE"
        " SET overflowed = overflowed + excluded.overflowed, discarded = discarded + excluded.discarded",
        (channel, overflowed, discarded),
    )


def register(db: Connection, channels: Collection[str]) -> None:
    """Messages for a channel that left the config wait for its return, or for an order."""
    db.execute("INSERT OR IGNORE INTO channels (name) SELECT DISTINCT channel FROM outbox")
    db.execute("UPDATE channels SET configured = 0")
    db.executemany(
        "INSERT INTO channels (name) VALUES (?) ON CONFLICT DO UPDATE SET configured = 1",
        [(name,) for name in channels],
    )
    db.execute("DELETE FROM channels WHERE NOT configured AND name NOT IN (SELECT channel FROM outbox)")


def obey(db: Connection, orders: Iterable[OutboxOrder]) -> None:
    meant = "WHERE channel = ? AND id = ? AND died IS ?"
    for order in orders:
        key = order.channel, order.id, order.died
        if order.destination is None:
            db.execute(f"DELETE FROM outbox {meant}", key)
        else:
            revive = "UPDATE OR REPLACE outbox SET channel = ?, dead = NULL, died = NULL"
            db.execute(f"{revive} {meant}", (order.destination, *key))
