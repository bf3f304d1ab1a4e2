"""The fleet's leases, which say whose records count for each job and how far they have been stored."""

from __future__ import annotations

import sqlite3
import uuid
from collections.abc import Iterable, Mapping
from contextlib import suppress
from typing import NamedTuple

from percept.store.database import StoreError
from percept.store.watch_database import WatchDatabase

MAX_LEASES = 20_000
"""Past this the oldest are deleted: those of failed recordings, and of cameras that left the config."""


class Stamp(NamedTuple):
    """Marks a worker's batch with its lease and its place in that lease's sequence."""

    job: str
    token: str
    seq: int


class Lease(NamedTuple):
    """A job's one holder, the number of its last stored batch, and the cores that the job costs."""

    token: str
    seq: int
    cost: float


def accept_stamp(db: sqlite3.Connection, stamp: Stamp) -> bool:
    """Advances the lease, or returns False if the batch is stored already or its worker has been replaced.

    A missing lease was lost with a damaged database, and is created again.
    """
    return bool(
        db.execute(
            "INSERT INTO leases VALUES (?1, ?2, ?3, 0) ON CONFLICT DO UPDATE SET seq = ?3"
            " WHERE token = ?2 AND seq < ?3",
            stamp,
        ).rowcount
    )


class Leases:
    """Reads and grants leases for the coordinator."""

    def __init__(self, database: WatchDatabase) -> None:
        self._database = database

    def site(self) -> str:
        """Returns the random id of this database, which tells one site's workers from another's."""
        with self._database.connection() as db:
            return str(db.execute("SELECT id FROM identity").fetchone()[0])

    def all(self) -> dict[str, Lease]:
        with self._database.connection() as db:
            return {job: Lease(*rest) for job, *rest in db.execute("SELECT * FROM leases")}

    @staticmethod
    def new_token() -> str:
        return uuid.uuid4().hex

    def grant(self, leases: Mapping[str, tuple[str | None, float]]) -> None:
        """Stores each job's token and cost. After that, the batches of its earlier holder are refused."""
        if not leases:
            return
        with self._database.transaction() as db:
            rows = [(job, *lease) for job, lease in leases.items()]
            db.executemany("INSERT OR REPLACE INTO leases VALUES (?, ?, 0, ?)", rows)
            db.execute(
                "DELETE FROM leases WHERE rowid IN"
                " (SELECT rowid FROM leases ORDER BY rowid DESC LIMIT -1 OFFSET ?)",
                (MAX_LEASES,),
            )

    def note_costs(self, costs: Mapping[str, float]) -> None:
        """Stores the measured costs, so that the next watch places its cameras well from the start."""
        with suppress(StoreError), self._database.transaction(durable=False) as db:
            db.executemany("UPDATE leases SET cost = ?2 WHERE job = ?1", costs.items())

    def finish(self, job: str, files: Iterable[str] = ()) -> None:
        """Ends the lease of a finished recording. Its files are marked done, so they are not read again."""
        with suppress(StoreError), self._database.transaction(durable=False) as db:
            db.execute("DELETE FROM leases WHERE job = ?", (job,))
            done = [(key,) for key in {job, *files} if key.startswith("job_")]
            db.executemany("INSERT OR REPLACE INTO progress VALUES (?, 1)", done)
