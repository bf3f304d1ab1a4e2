"""Records what became of each incident on each channel, so that a missing alarm can be explained.

Each function works in its caller's transaction, like those of the outbox.
"""

from __future__ import annotations

from collections.abc import Iterable
from enum import StrEnum
from sqlite3 import Connection

MAX_ROUTES = 100_000
ROUTE_BYTES = 200
NO_CHANNEL = ""


class Withheld(StrEnum):
    """Why an incident is never sent on a channel."""

    NO_CHANNEL = "no_channel"
    """The config had none."""
    NOT_COVERED = "not_covered"
    """The channel's `cameras` or `goals` leave it out."""
    TOLD_OF_VISIT = "told_of_visit"


def note(
    db: Connection, incident: str, channel: str, *, message: str | None = None, reason: str | None = None
) -> None:
    """Notes the message that carries the incident, or else why it is held or withheld."""
    row = incident, channel, message, reason
    db.execute("INSERT OR IGNORE INTO routes (incident, channel, message, reason) VALUES (?, ?, ?, ?)", row)


def note_digest(db: Connection, incidents: Iterable[tuple[str, str]], channel: str, digest: str) -> None:
    """Notes the digest that carries these incidents, each with the reason for which it was held."""
    db.executemany(
        "INSERT INTO routes (incident, channel, message, reason) VALUES (?, ?, ?, ?)"
        " ON CONFLICT DO UPDATE SET message = excluded.message, reason = excluded.reason",
        ((incident, channel, digest, reason) for incident, reason in incidents),
    )


def note_sent(db: Connection, channel: str, message: str, at: float, picture_error: str | None) -> None:
    if message.startswith("inc_"):
        note(db, message, channel, message=message)
    query = "UPDATE routes SET sent = ?, picture_error = ? WHERE message = ? AND channel = ?"
    db.execute(query, (at, picture_error, message, channel))


def note_redirected(db: Connection, channel: str, message: str, destination: str) -> None:
    query = "UPDATE OR REPLACE routes SET channel = ? WHERE message = ? AND channel = ?"
    db.execute(query, (destination, message, channel))


def trim(db: Connection, kept: int = MAX_ROUTES) -> None:
    db.execute("DELETE FROM routes WHERE rowid <= (SELECT max(rowid) FROM routes) - ?", (kept,))
