"""Keeps the later incidents of a visit from a channel that has been told of it."""

from __future__ import annotations

from sqlite3 import Connection

from percept.delivery.messages import Message, MessageType

TOLD_FOR = 600.0
"""Seconds after which a visit is news again. A parked car's lasts for days, and its leaving must be told."""
MAX_REMEMBERED = 500


def is_repeat(db: Connection, channel: str, message: Message, rank: int) -> bool:
    """Returns whether the channel is spared this message, and counts it if so.

    An incident of a higher priority, and so a higher `rank`, than the one that was told is no repeat.
    """
    if message.type is MessageType.ENDED:
        query = "SELECT 1 FROM told WHERE channel = ? AND incident = ? AND NOT sent"
        return db.execute(query, (channel, message.data["incident"])).fetchone() is not None
    query = "SELECT 1 FROM told WHERE channel = ? AND visit = ? AND sent AND rank >= ? AND abs(epoch - ?) < ?"
    if not db.execute(query, (channel, message.data.get("visit"), rank, message.epoch, TOLD_FOR)).fetchone():
        return False
    remember(db, channel, message, rank, sent=False)
    db.execute("INSERT OR IGNORE INTO channels (name) VALUES (?)", (channel,))
    db.execute("UPDATE channels SET repeats = repeats + 1 WHERE name = ?", (channel,))
    return True


def remember(db: Connection, channel: str, message: Message, rank: int, *, sent: bool = True) -> None:
    if message.type is MessageType.FIRED and message.data.get("visit"):
        row = channel, message.id, message.data["visit"], message.epoch, rank, sent
        db.execute("INSERT OR IGNORE INTO told VALUES (?, ?, ?, ?, ?, ?)", row)
        db.execute("DELETE FROM told WHERE rowid <= (SELECT max(rowid) FROM told) - ?", (MAX_REMEMBERED,))
