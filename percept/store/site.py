"""`site.db`, which holds what people and other processes write, so that they and the writer never wait."""

from __future__ import annotations

import logging
import sqlite3
import time
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager, suppress

import msgspec

from evidence import sqlite
from percept.common.files import write_atomically
from percept.store.database import (
    StoreError,
    explained,
    is_damage,
    open_for_reading,
    open_for_writing,
    set_aside_if_damaged,
)
from percept.store.state import State

log = logging.getLogger(__name__)

# Several processes may migrate at once, so each step must be safe to repeat.
MIGRATIONS = (
    """
    CREATE TABLE IF NOT EXISTS arming (
        only INTEGER PRIMARY KEY CHECK (only = 1), armed INTEGER NOT NULL, snoozed_until REAL NOT NULL,
        changed REAL NOT NULL, actor TEXT NOT NULL
    );
    CREATE TABLE IF NOT EXISTS outbox_orders (
        channel TEXT NOT NULL, id TEXT NOT NULL, died REAL, destination TEXT, PRIMARY KEY (channel, id)
    );
    CREATE TABLE IF NOT EXISTS judge_days (
        day TEXT PRIMARY KEY, calls INTEGER NOT NULL, failed INTEGER NOT NULL, input_tokens INTEGER NOT NULL,
        output_tokens INTEGER NOT NULL, spend REAL NOT NULL
    );
    CREATE TABLE IF NOT EXISTS judge_caps (
        cap TEXT PRIMARY KEY, used REAL NOT NULL, at REAL NOT NULL, usual REAL NOT NULL
    );
    CREATE TABLE IF NOT EXISTS questions (
        id TEXT PRIMARY KEY, camera TEXT NOT NULL, goal TEXT NOT NULL, subject TEXT NOT NULL,
        answered INTEGER NOT NULL, body BLOB NOT NULL, UNIQUE (camera, goal, subject)
    );
    -- What the judge said of recordings, so that watching one again does not pay again.
    CREATE TABLE IF NOT EXISTS replies (key TEXT PRIMARY KEY, model TEXT NOT NULL, body BLOB NOT NULL);
    """,
)


class Arming(msgspec.Struct, frozen=True):
    """Whether alarms go out."""

    armed: bool = True
    snoozed_until: float = 0.0

    def mode(self, now: float) -> str:
        """Returns `armed`, `snoozed` or `disarmed`."""
        if not self.armed:
            return "disarmed"
        return "snoozed" if now < self.snoozed_until else "armed"


class OutboxOrder(msgspec.Struct, frozen=True):
    """Asks the watch, which alone writes the outbox, to resend or discard a message."""

    channel: str
    id: str
    died: float | None
    """When the message became a dead letter, so that an order that is read twice acts only once."""
    destination: str | None
    """The channel to send it to. None discards it."""


class SiteDatabase:
    """Reads and writes `site.db`. It holds no connection, so any thread or process may use it."""

    def __init__(self, state: State) -> None:
        self.path = state.site
        self._arming_copy = state.folder / "arming.json"
        """Outlasts the database, so that losing that does not change whether alarms go out."""

    @contextmanager
    def reading(self) -> Iterator[sqlite3.Connection]:
        with explained(self.path), closing(open_for_reading(self.path, MIGRATIONS)) as db:
            yield db

    @contextmanager
    def writing(self) -> Iterator[sqlite3.Connection]:
        try:
            self.path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        except OSError as error:
            raise StoreError(f"cannot keep the state here: {error.strerror}", file=self.path.parent) from None
        try:
            with (
                explained(self.path),
                closing(open_for_writing(self.path, MIGRATIONS)) as db,
                sqlite.transaction(db),
            ):
                yield db
        except StoreError as error:
            if is_damage(error):
                self._replace_if_damaged()
            raise

    def arming(self) -> Arming:
        """Returns the arming that a watch applies, or would apply if it started now."""
        try:
            return self.stored_arming() or Arming()
        except StoreError as error:
            if not is_damage(error):
                raise
            log.warning("%s. Whether alarms were disarmed is lost, so they count as armed", error)
            return Arming()

    def stored_arming(self) -> Arming | None:
        """Returns what was last set, if anything. That is the copy if the database is new or damaged."""
        try:
            if self.path.exists():
                with self.reading() as db:
                    if row := db.execute("SELECT armed, snoozed_until FROM arming").fetchone():
                        return Arming(bool(row[0]), row[1])
        except StoreError as error:
            if not (is_damage(error) and self._copied_arming()):
                raise
        return self._copied_arming()

    def _copied_arming(self) -> Arming | None:
        with suppress(OSError, msgspec.DecodeError):
            return msgspec.json.decode(self._arming_copy.read_bytes(), type=Arming)
        return None

    def set_arming(self, arming: Arming, actor: str) -> None:
        self._replace_if_damaged()
        with self.writing() as db:
            values = arming.armed, arming.snoozed_until, time.time(), actor
            db.execute("INSERT OR REPLACE INTO arming VALUES (1, ?, ?, ?, ?)", values)
        self.copy_arming()

    def copy_arming(self) -> None:
        """Brings the copy up to date. If that fails there is none, rather than an outdated one."""
        with suppress(OSError, StoreError):
            if (arming := self.stored_arming()) != self._copied_arming():
                self._arming_copy.unlink(missing_ok=True)
                write_atomically(self._arming_copy, msgspec.json.encode(arming))

    def _replace_if_damaged(self) -> None:
        if moved := set_aside_if_damaged(self.path, indexes=True):
            log.warning("%s", moved)

    def orders(self) -> list[OutboxOrder]:
        if not self.path.exists():
            return []
        with self.reading() as db:
            return [OutboxOrder(*row) for row in db.execute("SELECT * FROM outbox_orders ORDER BY rowid")]

    def place(self, orders: Iterable[OutboxOrder]) -> None:
        self._replace_if_damaged()
        with self.writing() as db:
            rows = map(msgspec.structs.astuple, orders)
            db.executemany("INSERT OR REPLACE INTO outbox_orders VALUES (?, ?, ?, ?)", rows)

    def withdraw(self, orders: Iterable[OutboxOrder]) -> None:
        """Deletes orders that have been carried out, unless they have been replaced meanwhile."""
        with self.writing() as db:
            db.executemany(
                "DELETE FROM outbox_orders WHERE channel = ? AND id = ? AND died IS ? AND destination IS ?",
                map(msgspec.structs.astuple, orders),
            )
