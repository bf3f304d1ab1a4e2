"""Keeps `watch.db` within its size limit, by deleting old rows and merging old counts."""

from __future__ import annotations

import sqlite3

from evidence.sqlite import used_bytes

ADD_COUNTS = "INSERT INTO funnel VALUES (?, ?, ?, ?, ?, ?) ON CONFLICT DO UPDATE SET n = n + excluded.n"
MAX_FUNNEL_ROWS = 50_000
_COARSER = (60, 24 * 60, 30 * 24 * 60, 10**8)
"""Old counts merge into hours, then days, then months, then one total. None is lost."""
_PAST_STAYS = "stays WHERE ending IS NOT NULL"
_SHARE = 20
"""Each round deletes one in this many rows."""
_FULL = 0.85
"""The rest of the cap is for what is written between two checks."""

_INCIDENT_SHARE = 0.4
"""The share of the cap that incidents keep, whatever else takes room that can't be freed."""
_EMPTY_BYTES = 200_000
"""What the tables and their indexes take when they hold next to nothing."""
_INCIDENT_BYTES = 450
"""About what an incident takes beside its body, with its episode and their indexes."""
_COUNTS_SHARE, _COUNT_BYTES, _FEWEST_COUNTS = 0.15, 50, 500


def most_counts(max_size: int) -> int:
    """Returns how many of the funnel's rows a database of this size has room for."""
    return min(max(round(_COUNTS_SHARE * max_size / _COUNT_BYTES), _FEWEST_COUNTS), MAX_FUNNEL_ROWS)


def forget_oldest(db: sqlite3.Connection, max_size: int) -> dict[str, int]:
    """Deletes old rows, and returns how many each camera lost. Stays go first, as the memory has a copy."""
    lost: dict[str, int] = {}
    while used_bytes(db) > _FULL * max_size:
        unfired = "episodes WHERE incident IS NULL AND ending IS NOT NULL"
        many_unfired = _count(db, unfired) > _count(db, "incidents") // 4
        if _count(db, _PAST_STAYS) > _count(db, "incidents") // 10:
            cameras = _delete(db, _PAST_STAYS)
        elif many_unfired:
            cameras = _delete(db, unfired)
        elif _incident_bytes(db) > _INCIDENT_SHARE * (max_size - _EMPTY_BYTES):
            cameras = _delete(db, "episodes WHERE ending IS NOT NULL") + _delete(db, "incidents")
        else:
            cameras = []
        for rows in "blind", "watched WHERE NOT open":
            if _count(db, rows) > max(_count(db, "incidents"), 1000):
                cameras += _delete(db, rows)
        if not cameras:
            break
        for camera in cameras:
            lost[camera] = lost.get(camera, 0) + 1
    return lost


def merge_old_counts(db: sqlite3.Connection, most: int = MAX_FUNNEL_ROWS) -> None:
    """Merges the funnel's oldest rows into longer periods, until at most `most` are left."""
    for minutes in _COARSER:
        if _count(db, "funnel") <= most:
            return
        (cut,) = db.execute(
            "SELECT minute FROM funnel ORDER BY minute DESC LIMIT 1 OFFSET ?", (most // 2,)
        ).fetchone()
        merged = db.execute(
            "SELECT camera, goal, minute - minute % ?1, outcome, reason, sum(n) FROM funnel WHERE minute < ?2"
            " GROUP BY 1, 2, 3, 4, 5",
            (minutes, cut),
        ).fetchall()
        db.execute("DELETE FROM funnel WHERE minute < ?", (cut,))
        db.executemany(ADD_COUNTS, merged)


def _incident_bytes(db: sqlite3.Connection) -> float:
    """Estimates what the incidents take from the newest, since reading them all takes long."""
    newest = "SELECT body FROM incidents ORDER BY seq DESC LIMIT 50"
    query = f"SELECT coalesce(avg(length(body)), 0) FROM ({newest})"
    return _count(db, "incidents") * float(db.execute(query).fetchone()[0] + _INCIDENT_BYTES)


def _count(db: sqlite3.Connection, rows: str) -> int:
    return int(db.execute(f"SELECT count(*) FROM {rows}").fetchone()[0])


def _delete(db: sqlite3.Connection, rows: str) -> list[str]:
    """Deletes the oldest share of these rows, and returns the camera of each."""
    oldest = f"SELECT rowid FROM {rows} ORDER BY rowid LIMIT {_count(db, rows) // _SHARE + 1}"
    table = rows.split()[0]
    return [
        camera for (camera,) in db.execute(f"DELETE FROM {table} WHERE rowid IN ({oldest}) RETURNING camera")
    ]
