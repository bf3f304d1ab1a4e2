"""What the judge said of recordings, so that watching one again does not pay again."""

from __future__ import annotations

from percept.store.site import SiteDatabase
from percept.store.state import State

MAX_KEPT = 20_000


class StoredReplies:
    def __init__(self, state: State) -> None:
        self._site = SiteDatabase(state)

    def find(self, key: str) -> tuple[str, bytes] | None:
        """The model that was asked, and its replies."""
        with self._site.reading() as db:
            found = db.execute("SELECT model, body FROM replies WHERE key = ?", (key,)).fetchone()
        return (found[0], found[1]) if found else None

    def keep(self, key: str, model: str, body: bytes) -> None:
        with self._site.writing() as db:
            newest = db.execute(
                "INSERT OR REPLACE INTO replies VALUES (?, ?, ?)", (key, model, body)
            ).lastrowid
            db.execute("DELETE FROM replies WHERE rowid <= ? - ?", (newest, MAX_KEPT))
