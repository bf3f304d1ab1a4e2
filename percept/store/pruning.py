"""Keeps the database within its bounds."""

from __future__ import annotations

import sqlite3

ADD_COUNTS = "INSERT INTO funnel VALUES (?, ?, ?, ?, ?, ?) ON CONFLICT DO UPDATE SET n = n + excluded.n"
MAX_FUNNEL_ROWS = 50_000
_COARSER = (60, 24 * 60, 30 * 24 * 60, 10**8)
"""Old counts merge into hours, then days, then months, then one total. None is lost."""
_SHARE = 20
_FULL = 0.85
"""The rest of the cap is for what is written between two checks."""


def used_bytes(db: sqlite3.Connection) -> int:
    pages, free, size = (
        db.execute(f"PRAGMA {name}").fetchone()[0] for name in ("page_count", "freelist_count", "page_size")
    )
    return int((pages - free) * size)


def forget_oldest(db: sqlite3.Connection, max_size: int) -> dict[str, int]:
    """Returns how many rows each camera lost. Episodes that never fired go before those that did."""
    lost: dict[str, int] = {}
    while used_bytes(db) > _FULL * max_size:
        plain = "episodes WHERE incident IS NULL AND ending IS NOT NULL"
        many_plain = _count(db, plain) > _count(db, "incidents") // 4
        cameras = (
            _delete(db, plain)
            if many_plain
            else _delete(db, "episodes WHERE ending IS NOT NULL") + _delete(db, "incidents")
        )
        if _count(db, "blind") > max(_count(db, "incidents"), 1000):
            cameras += _delete(db, "blind")
        if not cameras:
            break
        for camera in cameras:
            lost[camera] = lost.get(camera, 0) + 1
    return lost


def merge_old_counts(db: sqlite3.Connection, most: int = MAX_FUNNEL_ROWS) -> None:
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


def _count(db: sqlite3.Connection, rows: str) -> int:
    return int(db.execute(f"SELECT count(*) FROM {rows}").fetchone()[0])


def _delete(db: sqlite3.Connection, rows: str) -> list[str]:
    """Deletes the share of those rows that was written first."""
    oldest = f"SELECT rowid FROM {rows} ORDER BY rowid LIMIT {_count(db, rows) // _SHARE + 1}"
    table = rows.split()[0]
    return [
        camera for (camera,) in db.execute(f"DELETE FROM {table} WHERE rowid IN ({oldest}) RETURNING camera")
    ]
