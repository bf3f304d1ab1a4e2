"""Writing the watch's records. Only the one writer holds a Ledger."""

from __future__ import annotations

import sqlite3
import threading
import time
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

import msgspec

from evidence import sqlite
from percept.core.episodes import EndReason, EpisodeEnded, EpisodeOpened
from percept.core.funnel import Bound, Funnel
from percept.core.incidents import Incident
from percept.core.records import BlindSpell, EpisodeRated, Fired, Record, Refused
from percept.store import pruning
from percept.store.damage import is_damage, open_or_replace, set_aside
from percept.store.database import StoreError, explained
from percept.store.history import EPISODE_COLUMNS, CameraStatus, StoredEpisode, stored_episode
from percept.store.leases import Stamp, admits
from percept.store.presence import end_stays, write_presence

Event = Incident | StoredEpisode
"""What there is to tell: a new incident, or the end of an episode that fired."""


class Batch(msgspec.Struct, frozen=True):
    """A stretch of one camera's records. It is committed whole or not at all."""

    status: CameraStatus
    goals: tuple[str, ...]
    """The goals for which its frames count."""
    records: list[Record]
    progress: dict[str, int] = {}
    snapshot: bytes | None = None
    """The core just after these records, so that a restart neither loses nor repeats one."""
    habits: bytes | None = None
    stamp: Stamp | None = None
    """Set on a worker's batch, which may come twice, or too late."""

    @property
    def incidents(self) -> list[Incident]:
        return [record.incident for record in self.records if isinstance(record, Fired)]


class Ledger:
    def __init__(self, path: Path) -> None:
        self._path, self._lock = path, threading.RLock()
        self._db: sqlite3.Connection | None = open_or_replace(path)

    @contextmanager
    def transaction(self, *, durable: bool = True) -> Iterator[sqlite3.Connection]:
        """Any thread may. What is not `durable` survives a crash, but perhaps not a power cut."""
        with self._lock:
            db = self._db = self._db or open_or_replace(self._path)
            try:
                with explained(self._path), sqlite.transaction(db, durable=durable):
                    yield db
            except StoreError as error:
                if is_damage(error):
                    self.close()
                    set_aside(self._path, str(error.__cause__))
                raise

    def origin_of(self, run: str, camera: str) -> float | None:
        with self.transaction() as db:
            row = db.execute("SELECT origin FROM runs WHERE run = ? AND camera = ?", (run, camera)).fetchone()
        return row[0] if row else None

    def progress_of(self, key: str) -> int:
        with self.transaction() as db:
            row = db.execute("SELECT frames FROM progress WHERE key = ?", (key,)).fetchone()
        return row[0] if row else 0

    def habits_of(self, camera: str) -> bytes | None:
        with self.transaction() as db:
            row = db.execute("SELECT body FROM habits WHERE camera = ?", (camera,)).fetchone()
        return row[0] if row else None

    def checkpoint_of(self, camera: str) -> tuple[CameraStatus, bytes] | None:
        """The camera's last heartbeat as a stream, and the latest snapshot of its core."""
        with self.transaction() as db:
            row = db.execute(
                "SELECT status, snapshot FROM heartbeats JOIN snapshots USING (camera) WHERE camera = ?",
                (camera,),
            ).fetchone()
        return (msgspec.json.decode(row[0], type=CameraStatus), row[1]) if row else None

    def commit(
        self,
        batches: Sequence[Batch],
        tell: Callable[[sqlite3.Connection, Sequence[Event]], None],
        counted: Funnel | None = None,
    ) -> list[Incident]:
        """Returns the incidents that are new. `tell` puts events in the outbox, in the same transaction."""
        funnel = Funnel(counted.cells() if counted else ())
        events: list[Event] = []
        durable = any(batch.incidents for batch in batches)
        with self.transaction(durable=durable) as db:
            for batch in batches:
                if batch.stamp and not admits(db, batch.stamp):
                    continue
                _note_camera(db, batch)
                fresh = [record for record in batch.records if _write(db, batch.status, record, events)]
                write_presence(db, batch.status, batch.records)
                funnel.count(batch.status.camera, batch.goals, batch.status.origin, fresh)
            _add_counts(db, funnel)
            if events:
                tell(db, events)
        return [event for event in events if isinstance(event, Incident)]

    def announce(
        self,
        incidents: Sequence[Incident],
        tell: Callable[[sqlite3.Connection, Sequence[Event]], None] | None,
    ) -> None:
        """Stores incidents that no camera raised. They may have been stored before, with nobody to tell."""
        funnel = Funnel()
        with self.transaction() as db:
            for incident in incidents:
                if _write_incident(db, incident, None):
                    funnel.count(incident.camera, (), 0.0, [Fired(incident.epoch, incident)])
            _add_counts(db, funnel)
            if tell:
                tell(db, incidents)

    def retire_others(self, cameras: Collection[str]) -> None:
        """A live camera that has left the config has no faults any more. Its records stay."""
        with suppress(StoreError), self.transaction(durable=False) as db:
            for camera, body in db.execute("SELECT camera, status FROM cameras").fetchall():
                if camera not in cameras and msgspec.json.decode(body, type=CameraStatus).live:
                    db.execute("DELETE FROM cameras WHERE camera = ?", (camera,))

    def prune(self, max_size: int) -> None:
        funnel = Funnel()
        with self.transaction(durable=False) as db:
            pruning.merge_old_counts(db)
            for camera, rows in pruning.forget_oldest(db, max_size).items():
                funnel.reached(camera, Bound.HISTORY, time.time(), rows)
            _add_counts(db, funnel)

    def close(self) -> None:
        with self._lock:
            if self._db is not None:
                self._db.close()
                self._db = None


def _add_counts(db: sqlite3.Connection, funnel: Funnel) -> None:
    db.executemany(pruning.ADD_COUNTS, [(*cell, number) for cell, number in funnel.cells()])


def _note_camera(db: sqlite3.Connection, batch: Batch) -> None:
    status, body = batch.status, msgspec.json.encode(batch.status)
    db.execute("INSERT OR REPLACE INTO cameras VALUES (?, ?)", (status.camera, body))
    db.executemany("INSERT OR REPLACE INTO progress VALUES (?, ?)", batch.progress.items())
    new_run = db.execute(
        "INSERT OR IGNORE INTO runs VALUES (?, ?, ?, ?)",
        (status.run, status.camera, status.source, status.origin),
    ).rowcount
    if new_run and status.resumable:  # The stream that this one replaces will never end its episodes.
        db.execute(
            "UPDATE episodes SET ending = ? WHERE camera = ? AND ending IS NULL",
            (EndReason.WATCH_ENDED, status.camera),
        )
        end_stays(db, status.camera)
    if batch.snapshot is not None:
        db.execute("INSERT OR REPLACE INTO snapshots VALUES (?, ?)", (status.camera, batch.snapshot))
    if batch.habits is not None:
        db.execute("INSERT OR REPLACE INTO habits VALUES (?, ?)", (status.camera, batch.habits))
    if status.resumable:
        db.execute("INSERT OR REPLACE INTO heartbeats VALUES (?, ?)", (status.camera, body))


def _write(db: sqlite3.Connection, status: CameraStatus, record: Record, events: list[Event]) -> bool:
    """False for an incident that is on record already."""
    match record:
        case Fired():
            if not _write_incident(db, record.incident, status.run):
                return False
            events.append(record.incident)
        case EpisodeOpened(episode=episode) | EpisodeEnded(episode=episode):
            (row,) = db.execute(
                "INSERT INTO episodes (id, camera, goal, subject, value, t, epoch, duration, ending)"
                " VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?) ON CONFLICT DO UPDATE"
                f" SET duration = excluded.duration, ending = excluded.ending RETURNING {EPISODE_COLUMNS}",
                (
                    *(episode.id, status.camera, episode.condition, episode.subject, episode.value),
                    *(episode.began, status.origin + episode.began, episode.duration, episode.ending),
                ),
            ).fetchall()
            if episode.ending and (stored := stored_episode(row)).incident:
                events.append(stored)
        case EpisodeRated():
            rating = record.label, record.zone, record.surprise, record.episode.id
            db.execute("UPDATE episodes SET label = ?, zone = ?, surprise = ? WHERE id = ?", rating)
        case Refused():
            db.execute("UPDATE episodes SET refusal = ? WHERE id = ?", (record.reason, record.episode))
        case BlindSpell():
            _write_blind(
                db, status.camera, status.origin + record.since, status.origin + record.t, record.cause
            )
    return True


def _write_incident(db: sqlite3.Connection, incident: Incident, run: str | None) -> bool:
    written = db.execute(
        "INSERT OR IGNORE INTO incidents VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?)",
        (
            *(incident.id, incident.camera, incident.goal, incident.subject, incident.label),
            *(incident.epoch, msgspec.json.encode(incident), run),
        ),
    )
    db.execute(
        "UPDATE episodes SET incident = ?, duration = max(duration, ? - t) WHERE id = ?",
        (incident.id, incident.t, incident.episode),
    )
    return written.rowcount == 1


def _write_blind(db: sqlite3.Connection, camera: str, since: float, until: float, cause: str) -> None:
    """An outage is reported second by second, and is one row."""
    extended = db.execute(
        "UPDATE blind SET until = ?3"
        " WHERE until BETWEEN ?2 - 0.01 AND ?2 + 0.01 AND camera = ?1 AND cause = ?4",
        (camera, since, until, cause),
    )
    if not extended.rowcount and until > since:
        db.execute("INSERT INTO blind VALUES (?, ?, ?, ?)", (camera, since, until, cause))
