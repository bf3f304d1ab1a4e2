"""Writes the watch's records: incidents, episodes, stays, watched and blind time, and the funnel's counts."""

from __future__ import annotations

import logging
import sqlite3
import time
from collections.abc import Callable, Collection, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import msgspec

from percept.common.ids import derive_id
from percept.core.episodes import EndReason, EpisodeEnded, EpisodeOpened
from percept.core.funnel import Bound, Funnel
from percept.core.incidents import Incident
from percept.core.records import BlindSpell, EpisodeRated, Fired, FramesTaken, PresenceChange, Record, Refused
from percept.store import pruning
from percept.store.database import StoreError
from percept.store.history import EPISODE_COLUMNS, CameraStatus, StoredEpisode, stored_episode
from percept.store.leases import Stamp, accept_stamp
from percept.store.stays import STAY_COLUMNS, Stay
from percept.store.watch_database import WatchDatabase

log = logging.getLogger(__name__)

_PUT_STAY = f"INSERT OR REPLACE INTO stays ({STAY_COLUMNS}) VALUES ({', '.join('?' * len(Stay._fields))})"
_OPEN_STAYS = f"SELECT {STAY_COLUMNS} FROM stays INDEXED BY open_stays WHERE ending IS NULL AND camera = ?"

Event = Incident | StoredEpisode
"""Something to notify people of: a new incident, or the end of an episode that fired."""


class Batch(msgspec.Struct, frozen=True):
    """Consecutive records of one camera, which are committed together or not at all."""

    status: CameraStatus
    goals: tuple[str, ...]
    """The goals for which its frames count."""
    records: list[Record]
    progress: dict[str, int] = {}
    """For a recording: by each goal's key, how many steps are stored once this batch is committed."""
    snapshot: bytes | None = None
    """The core just after these records, so that a restart neither loses nor repeats one."""
    surprise_model: bytes | None = None
    """The novelty rater's state, if it has changed."""
    stamp: Stamp | None = None
    """Set on a worker's batch, which may arrive twice, or after the worker was replaced."""

    @property
    def incidents(self) -> list[Incident]:
        return [record.incident for record in self.records if isinstance(record, Fired)]


class Ledger:
    """Stores records, and reads back what a camera needs to continue. Only the running watch has one."""

    def __init__(self, path: Path, on_loss: Callable[[str], None] = log.warning) -> None:
        self.database = WatchDatabase(path, on_loss)

    def close(self) -> None:
        self.database.close()

    def write(
        self, db: sqlite3.Connection, batches: Sequence[Batch], counts: Funnel | None = None
    ) -> list[Event]:
        """Writes batches and further counts in the caller's transaction, and returns the new events."""
        funnel = Funnel(counts.cells() if counts else ())
        events: list[Event] = []
        for batch in batches:
            if batch.stamp and not accept_stamp(db, batch.stamp):
                continue
            _write_camera(db, batch)
            new = [record for record in batch.records if _write_record(db, batch.status, record, events)]
            _write_presence(db, batch.status, batch.records)
            funnel.count(batch.status.camera, batch.goals, batch.status.origin, new)
        _add_counts(db, funnel)
        return events

    def write_incidents(self, db: sqlite3.Connection, incidents: Sequence[Incident]) -> None:
        """Writes incidents that no camera raised, in the caller's transaction. Known ones are left as is."""
        funnel = Funnel()
        for incident in incidents:
            if _write_incident(db, incident, None):
                funnel.count(incident.camera, (), 0.0, [Fired(incident.epoch, incident)])
        _add_counts(db, funnel)

    def commit(self, batches: Sequence[Batch]) -> list[Incident]:
        """Stores batches where there is nobody to notify, and returns the new incidents."""
        with self.database.transaction(durable=any(batch.incidents for batch in batches)) as db:
            return [event for event in self.write(db, batches) if isinstance(event, Incident)]

    def announce(self, incidents: Sequence[Incident]) -> None:
        """Stores incidents that no camera raised, while no watch runs. The next watch delivers them."""
        with self.database.transaction() as db:
            self.write_incidents(db, incidents)

    def apply_config(
        self, cameras: Collection[str], timezone: str | None, removed: Collection[str] = ()
    ) -> None:
        """Brings the cameras' statuses in line with a config. Their records stay.

        A live camera that has left the config loses its status, and so its faults. A recording does if it is
        among the `removed`. The others take the config's time zone, since a recording that is watched again
        writes no status. A config without a time zone clears only that of its own cameras.
        """
        with suppress(StoreError), self.database.transaction(durable=False) as db:
            for camera, body in db.execute("SELECT camera, status FROM cameras").fetchall():
                status = msgspec.json.decode(body, type=CameraStatus)
                if (status.live or camera in removed) and camera not in cameras:
                    db.execute("DELETE FROM cameras WHERE camera = ?", (camera,))
                elif status.timezone != timezone and (timezone or camera in cameras):
                    body = msgspec.json.encode(msgspec.structs.replace(status, timezone=timezone))
                    db.execute("UPDATE cameras SET status = ? WHERE camera = ?", (body, camera))

    def prune(self, db: sqlite3.Connection, max_size: int) -> None:
        """Deletes and counts the oldest rows, in the caller's transaction, until `max_size` bytes hold it."""
        funnel = Funnel()
        pruning.merge_old_counts(db, pruning.most_counts(max_size))
        for camera, rows in pruning.forget_oldest(db, max_size).items():
            funnel.reached(camera, Bound.HISTORY, time.time(), rows)
        _add_counts(db, funnel)

    def origin_of(self, run: str, camera: str) -> float | None:
        """Returns the wall-clock time at which an earlier watch had this run's `t` at 0."""
        row = self._row("SELECT origin FROM runs WHERE run = ? AND camera = ?", run, camera)
        return row[0] if row else None

    def progress_of(self, key: str) -> int:
        """Returns how many steps of a recording are stored under this key."""
        row = self._row("SELECT frames FROM progress WHERE key = ?", key)
        return row[0] if row else 0

    def surprise_model_of(self, camera: str) -> bytes | None:
        """Returns what the novelty rater has learnt is usual on this camera."""
        row = self._row("SELECT body FROM habits WHERE camera = ?", camera)
        return row[0] if row else None

    def checkpoint_of(self, camera: str) -> tuple[CameraStatus, bytes] | None:
        """Returns the camera's last status as a stream, and the latest snapshot of its core."""
        query = "SELECT status, snapshot FROM heartbeats JOIN snapshots USING (camera) WHERE camera = ?"
        row = self._row(query, camera)
        return (msgspec.json.decode(row[0], type=CameraStatus), row[1]) if row else None

    def gaps_in(self, run: str, camera: str) -> list[tuple[float, float]]:
        """Returns the stretches of wall-clock time that lie between the spans in which a run watched."""
        query = "SELECT until, lead(since) OVER (ORDER BY since) FROM watched WHERE camera = ? AND run = ?"
        with self.database.connection() as db:
            return [gap for gap in db.execute(query, (camera, run)) if gap[1] is not None]

    def _row(self, query: str, *values: object) -> Any:
        with self.database.connection() as db:
            return db.execute(query, values).fetchone()


def _add_counts(db: sqlite3.Connection, funnel: Funnel) -> None:
    db.executemany(pruning.ADD_COUNTS, [(*cell, number) for cell, number in funnel.cells()])


def _write_camera(db: sqlite3.Connection, batch: Batch) -> None:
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
        _end_stays(db, status.camera)
    if batch.snapshot is not None:
        db.execute("INSERT OR REPLACE INTO snapshots VALUES (?, ?)", (status.camera, batch.snapshot))
    if batch.surprise_model is not None:
        db.execute("INSERT OR REPLACE INTO habits VALUES (?, ?)", (status.camera, batch.surprise_model))
    if status.resumable:
        db.execute("INSERT OR REPLACE INTO heartbeats VALUES (?, ?)", (status.camera, body))


def _write_record(db: sqlite3.Connection, status: CameraStatus, record: Record, events: list[Event]) -> bool:
    """Writes one record and adds any event to `events`. Returns False for an incident that is known."""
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
    """Adds blind time. An outage is reported second by second, and becomes one row."""
    extended = db.execute(
        "UPDATE blind SET until = ?3"
        " WHERE until BETWEEN ?2 - 0.01 AND ?2 + 0.01 AND camera = ?1 AND cause = ?4",
        (camera, since, until, cause),
    )
    if not extended.rowcount and until > since:
        db.execute("INSERT INTO blind VALUES (?, ?, ?, ?)", (camera, since, until, cause))


def _write_presence(db: sqlite3.Connection, status: CameraStatus, records: Sequence[Record]) -> None:
    """Writes when the camera was watching, and who stayed where meanwhile.

    Only the first watch of a recording does, since another might number its entities differently.
    """
    done = float("-inf")
    if not status.resumable:
        query = "SELECT coalesce(max(until), ?) FROM watched WHERE camera = ? AND run = ?"
        (done,) = db.execute(query, (done, status.camera, status.run)).fetchone()
    frame_times: list[float] = []
    for record in records:
        if (at := status.origin + record.t) < done:
            continue
        if isinstance(record, FramesTaken):
            frame_times[1:] = [at]
        elif isinstance(record, PresenceChange):
            _write_stays(db, status, record)
        elif isinstance(record, BlindSpell):
            # A frozen or covered frame comes with a blind spell that reaches back to the frame before it.
            _extend_watched(db, status, [min(each, status.origin + record.since) for each in frame_times])
            query = "UPDATE watched SET open = 0 WHERE camera = ? AND run = ? AND open"
            db.execute(query, (status.camera, status.run))
            frame_times = []
    _extend_watched(db, status, frame_times)


def _end_stays(db: sqlite3.Connection, camera: str) -> None:
    """Ends the open stays of a stream that another has replaced, as of when it last watched."""
    for stay in map(Stay._make, db.execute(_OPEN_STAYS, (camera,)).fetchall()):
        query = "SELECT coalesce(max(until), 0) FROM watched WHERE camera = ? AND run = ?"
        until = max(stay.since, *db.execute(query, (camera, stay.run)).fetchone())
        db.execute(_PUT_STAY, stay._replace(until=until, noticed=until, ending="watch_ended"))


def _extend_watched(db: sqlite3.Connection, status: CameraStatus, frame_times: list[float]) -> None:
    """Extends the open span of watched time to the last of these times, or opens one."""
    if not frame_times:
        return
    row = status.camera, status.run, frame_times[0], frame_times[-1]
    query = "UPDATE watched SET until = max(until, ?4) WHERE camera = ?1 AND run = ?2 AND open"
    if not db.execute(query, row).rowcount:
        db.execute("INSERT INTO watched VALUES (?, ?, ?, ?, 1)", row)


def _write_stays(db: sqlite3.Connection, status: CameraStatus, change: PresenceChange) -> None:
    """Opens and ends an entity's stays so that the open ones match where it is."""
    origin, run, camera = status.origin, status.run, status.camera
    rows = db.execute(f"{_OPEN_STAYS} AND run = ? AND subject = ?", (camera, run, change.subject)).fetchall()
    stays = {(stay.zone, bool(stay.stands)): stay for stay in map(Stay._make, rows)}
    if change.ending and not stays and _has_stays(db, status, change.subject):
        return
    entered = change.t if stays else change.first_seen
    wanted: dict[tuple[str | None, bool], float] = {(None, False): change.first_seen}
    wanted |= {(zone, False): entered for zone in change.zones}
    if change.stands_since is not None:
        wanted[change.stands_in, True] = change.stands_since
    for (zone, stands), since in wanted.items():
        name = derive_id("stay", run, camera, change.subject, zone, stands, since)
        stay = Stay(name, camera, run, change.subject, "", 0.0, None, zone, stands, origin + since)
        stays.setdefault((zone, stands), stay)
    for place, stay in stays.items():
        updated = stay._replace(label=change.label, appearance=change.appearance or stay.appearance)
        if change.ending or place not in wanted:
            until = max(origin + change.held, stay.since)
            updated = updated._replace(
                until=until, noticed=origin + change.t, ending=change.ending or "moved"
            )
        if updated != stay:
            db.execute(_PUT_STAY, updated._replace(score=max(stay.score, change.score)))


def _has_stays(db: sqlite3.Connection, status: CameraStatus, subject: str) -> bool:
    query = "SELECT 1 FROM stays WHERE subject = ? AND camera = ? AND run = ?"
    return db.execute(query, (subject, status.camera, status.run)).fetchone() is not None
