"""The rows that say when each camera looked, and who stayed where meanwhile."""

from __future__ import annotations

import sqlite3
from collections.abc import Sequence

from percept.common.ids import derive_id
from percept.core.records import BlindSpell, FramesTaken, PresenceChange, Record
from percept.store.history import CameraStatus
from percept.store.stays import STAY_COLUMNS, Stay

_PUT = f"INSERT OR REPLACE INTO stays ({STAY_COLUMNS}) VALUES ({', '.join('?' * len(Stay._fields))})"
_OPEN = f"SELECT {STAY_COLUMNS} FROM stays INDEXED BY open_stays WHERE ending IS NULL AND camera = ?"


def write_presence(db: sqlite3.Connection, status: CameraStatus, records: Sequence[Record]) -> None:
    """The first watch of a recording stands. Another, with other settings, would number its entities anew."""
    done = float("-inf")
    if not status.resumable:
        query = "SELECT coalesce(max(until), ?) FROM watched WHERE camera = ? AND run = ?"
        (done,) = db.execute(query, (done, status.camera, status.run)).fetchone()
    looked: list[float] = []
    for record in records:
        if (at := status.origin + record.t) < done:
            continue
        if isinstance(record, FramesTaken):
            looked[1:] = [at]
        elif isinstance(record, PresenceChange):
            _reconcile(db, status, record)
        elif isinstance(record, BlindSpell):
            # A frozen or covered frame comes with a blind spell that reaches back to the frame before it.
            _extend(db, status, [min(each, status.origin + record.since) for each in looked])
            query = "UPDATE watched SET open = 0 WHERE camera = ? AND run = ? AND open"
            db.execute(query, (status.camera, status.run))
            looked = []
    _extend(db, status, looked)


def end_stays(db: sqlite3.Connection, camera: str) -> None:
    """For a stream that is replaced by another, and will never say how they ended."""
    for stay in map(Stay._make, db.execute(_OPEN, (camera,)).fetchall()):
        query = "SELECT coalesce(max(until), 0) FROM watched WHERE camera = ? AND run = ?"
        until = max(stay.since, *db.execute(query, (camera, stay.run)).fetchone())
        db.execute(_PUT, stay._replace(until=until, noticed=until, ending="watch_ended"))


def _extend(db: sqlite3.Connection, status: CameraStatus, looked: list[float]) -> None:
    if not looked:
        return
    row = status.camera, status.run, looked[0], looked[-1]
    query = "UPDATE watched SET until = max(until, ?4) WHERE camera = ?1 AND run = ?2 AND open"
    if not db.execute(query, row).rowcount:
        db.execute("INSERT INTO watched VALUES (?, ?, ?, ?, 1)", row)


def _reconcile(db: sqlite3.Connection, status: CameraStatus, seen: PresenceChange) -> None:
    origin, run, camera = status.origin, status.run, status.camera
    rows = db.execute(f"{_OPEN} AND run = ? AND subject = ?", (camera, run, seen.subject)).fetchall()
    stays = {(stay.zone, bool(stay.stands)): stay for stay in map(Stay._make, rows)}
    if seen.ending and not stays and _is_known(db, status, seen.subject):
        return
    entered = seen.t if stays else seen.first_seen
    wanted: dict[tuple[str | None, bool], float] = {(None, False): seen.first_seen}
    wanted |= {(zone, False): entered for zone in seen.zones}
    if seen.stands_since is not None:
        wanted[seen.stands_in, True] = seen.stands_since
    for (zone, stands), since in wanted.items():
        name = derive_id("stay", run, camera, seen.subject, zone, stands, since)
        stay = Stay(name, camera, run, seen.subject, "", 0.0, None, zone, stands, origin + since)
        stays.setdefault((zone, stands), stay)
    for place, stay in stays.items():
        now = stay._replace(label=seen.label, appearance=seen.appearance or stay.appearance)
        if seen.ending or place not in wanted:
            until = max(origin + seen.held, stay.since)
            now = now._replace(until=until, noticed=origin + seen.t, ending=seen.ending or "moved")
        if now != stay:
            db.execute(_PUT, now._replace(score=max(stay.score, seen.score)))


def _is_known(db: sqlite3.Connection, status: CameraStatus, subject: str) -> bool:
    query = "SELECT 1 FROM stays WHERE subject = ? AND camera = ? AND run = ?"
    return db.execute(query, (subject, status.camera, status.run)).fetchone() is not None
