"""`appearances.db`, which holds a few views of each entity, and the things marked as false alarms.

The watch and the commands all write it, each for a moment at a time. Deleted rows are overwritten.
"""

from __future__ import annotations

import sqlite3
from collections.abc import Collection, Iterator
from contextlib import closing, contextmanager
from typing import Any, NamedTuple

import msgspec

from evidence import sqlite
from percept.core.incidents import Incident
from percept.store.database import StoreError, explained, is_damage, open_for_reading, open_for_writing
from percept.store.history import History
from percept.store.state import State
from percept.vision.embedding.dino import Kind

MAX_SIGHTINGS = 10_000
"""Beside those that people have claimed. Each takes up to 10 kB."""
LOCK_WAIT = 5.0
"""Seconds for which a write waits for another. A watch that is told to stop may have to sit them out."""

MIGRATIONS = (
    """
    -- `link` is the earlier sighting whose appearance it shares. One that is `kept` is claimed.
    CREATE TABLE sightings (
        number INTEGER PRIMARY KEY AUTOINCREMENT, camera TEXT NOT NULL, run TEXT NOT NULL,
        subject TEXT NOT NULL, first_t REAL NOT NULL, label TEXT NOT NULL, since REAL NOT NULL,
        until REAL NOT NULL, moved INTEGER NOT NULL, poor INTEGER NOT NULL, ended INTEGER NOT NULL,
        link INTEGER, link_confidence REAL NOT NULL, visit TEXT NOT NULL, visit_confidence REAL,
        written REAL NOT NULL, kept INTEGER NOT NULL DEFAULT 0, views BLOB NOT NULL, picture BLOB,
        UNIQUE (subject, camera, run, first_t)
    );
    CREATE INDEX sightings_by_visit ON sightings (visit);
    CREATE INDEX sightings_by_age ON sightings (kept, written);

    CREATE TABLE marked (
        incident TEXT PRIMARY KEY, camera TEXT NOT NULL, subject TEXT NOT NULL, box TEXT NOT NULL,
        kind TEXT NOT NULL, view BLOB NOT NULL, picture BLOB NOT NULL
    );

    CREATE TABLE strangers (
        camera TEXT NOT NULL, kind TEXT NOT NULL, pairs INTEGER NOT NULL, mean REAL NOT NULL,
        variance REAL NOT NULL, PRIMARY KEY (camera, kind)
    ) WITHOUT ROWID;

    -- How often, and how many seconds later, one camera sees whom another saw.
    CREATE TABLE routes (
        origin TEXT NOT NULL, destination TEXT NOT NULL, times REAL NOT NULL, gap REAL NOT NULL,
        PRIMARY KEY (origin, destination)
    ) WITHOUT ROWID;

    -- Whatever numbers appearances by itself has a series, so that no name is given twice.
    CREATE TABLE series (number INTEGER PRIMARY KEY AUTOINCREMENT, owner TEXT NOT NULL UNIQUE);

    -- Changes when a sighting is deleted, so that a watch drops what it holds in memory.
    CREATE TABLE revision (id TEXT NOT NULL);
    INSERT INTO revision VALUES (hex(randomblob(8)));
    """,
)


class Sighting(NamedTuple):
    """One entity on one camera."""

    number: int
    camera: str
    run: str
    """For one that was made from an incident's crop, that incident's id."""
    subject: str
    first_t: float
    """With the three before it, this identifies it. Other settings number a run's entities differently."""
    label: str
    since: float
    until: float
    """Both are Unix times."""
    moved: bool
    """It arrived, as opposed to being found where it stands."""
    poor: bool
    """Its views are too small or too hidden to compare."""
    ended: bool
    link: int | None
    link_confidence: float
    visit: str
    visit_confidence: float | None
    """None for the sighting that began the visit."""
    written: float
    views: bytes

    @property
    def kind(self) -> Kind:
        return Kind.of(self.label)

    @property
    def appearance(self) -> int:
        return self.link or self.number


_COLUMNS = ", ".join(Sighting._fields)


class Sightings:
    """The queries on an open database."""

    def __init__(self, db: sqlite3.Connection) -> None:
        self.db = db

    def where(self, condition: str, *values: object) -> Iterator[Sighting]:
        rows = self.db.execute(f"SELECT {_COLUMNS} FROM sightings WHERE {condition}", values)
        return map(Sighting._make, rows)

    def numbered(self, numbers: Collection[int]) -> dict[int, Sighting]:
        found = self.where("number IN (SELECT value FROM json_each(?))", as_json(list(numbers)))
        return {each.number: each for each in found}

    def of_entity(self, camera: str, run: str, subject: str, first_t: float) -> Sighting | None:
        condition = "subject = ? AND camera = ? AND run = ? AND first_t = ?"
        return next(self.where(condition, subject, camera, run, first_t), None)

    def named(self, camera: str, subject: str, epoch: float) -> list[Sighting]:
        """Returns those that had this symbol at that time. Recordings that overlap in time each have one."""
        # An entity that stands is written only now and then, so `until` may lag until it has `ended`.
        condition = "subject = ? AND camera = ? AND since <= ? + 1 AND (NOT ended OR until >= ? - 1)"
        return list(self.where(condition, subject, camera, epoch, epoch))

    def of_incident(self, incident: Incident, history: History) -> Sighting | None:
        """Returns the sighting of its subject, unless there is doubt which one that is."""
        found = self.named(incident.camera, incident.subject or "", incident.epoch)
        for run in (incident.id, history.run_of(incident.id)) if found else ():
            if len(of_run := [each for each in found if each.run == run]) == 1:
                return of_run[0]
        return None

    def put(self, sighting: Sighting) -> Sighting:
        """Stores it, and returns it with its number. Number 0 adds a new one."""
        names, values = Sighting._fields[1:], sighting[1:]
        if sighting.number:
            settings = ", ".join(f"{name} = ?" for name in names)
            self.db.execute(f"UPDATE sightings SET {settings} WHERE number = ?", (*values, sighting.number))
            return sighting
        insert = f"INSERT INTO sightings ({', '.join(names)}) VALUES ({', '.join('?' * len(names))})"
        return sighting._replace(number=self.db.execute(insert, values).lastrowid or 0)

    def skip_numbers(self, up_to: int) -> None:
        """Gives new sightings higher numbers than this."""
        query = "UPDATE sqlite_sequence SET seq = ?1 WHERE name = 'sightings' AND seq < ?1"
        self.db.execute(query, (up_to,))

    def keep(self, numbers: Collection[int], *, kept: bool = True) -> None:
        """Exempts sightings from the limits, or stops doing so."""
        self.db.execute(
            "UPDATE sightings SET kept = ?1, picture = iif(?1, picture, NULL)"
            " WHERE kept != ?1 AND number IN (SELECT value FROM json_each(?2))",
            (kept, as_json(list(numbers))),
        )

    def set_picture(self, number: int, picture: bytes) -> None:
        self.db.execute("UPDATE sightings SET picture = ? WHERE number = ?", (picture, number))

    def picture(self, number: int) -> bytes | None:
        row = self.db.execute("SELECT picture FROM sightings WHERE number = ?", (number,)).fetchone()
        return row[0] if row else None

    def delete(self, condition: str, *values: object) -> int:
        """Deletes sightings, and returns how many."""
        if deleted := self.db.execute(f"DELETE FROM sightings WHERE {condition}", values).rowcount:
            self.db.execute("UPDATE revision SET id = hex(randomblob(8))")
        return deleted

    def prune(self, written_before: float, most: int = MAX_SIGHTINGS) -> dict[str, int]:
        """Deletes the expired and the oldest. Returns how many of each camera went for want of room."""
        self.delete("NOT kept AND written < ?", written_before)
        excess = (
            "number IN (SELECT number FROM sightings WHERE kept = 0 ORDER BY written DESC LIMIT -1 OFFSET ?)"
        )
        evicted = dict(
            self.db.execute(f"SELECT camera, count(*) FROM sightings WHERE {excess} GROUP BY 1", (most,))
        )
        self.delete(excess, most)
        return evicted

    def revision(self) -> str:
        return str(self.db.execute("SELECT id FROM revision").fetchone()[0])


@contextmanager
def reading(state: State) -> Iterator[Sightings]:
    """A state without the file reads as one without sightings."""
    with _explained(state), closing(open_for_reading(state.appearances, MIGRATIONS)) as db:
        yield Sightings(db)


@contextmanager
def writing(state: State, *, erasing: bool = False) -> Iterator[Sightings]:
    """Commits the block's writes together. With `erasing`, the journal is emptied of what they deleted."""
    with _explained(state), closing(open_for_writing(state.appearances, MIGRATIONS)) as db:
        sqlite.configure(db, secure_delete="ON", synchronous="NORMAL")
        with sqlite.transaction(db, timeout=None if erasing else LOCK_WAIT):
            yield Sightings(db)
        if erasing:
            db.execute("PRAGMA wal_checkpoint(TRUNCATE)")


@contextmanager
def _explained(state: State) -> Iterator[None]:
    try:
        with explained(state.appearances):
            yield
    except StoreError as error:
        if error.file != state.appearances or not is_damage(error):
            raise
        hint = "Delete it, or start a watch, which sets it aside. Then claim your things again"
        raise StoreError(error.message, file=state.appearances, hint=hint) from error.__cause__


def as_json(value: Any) -> str:
    return msgspec.json.encode(value).decode()
