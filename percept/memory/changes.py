"""The two ways in which a stored fact changes, other than by being said again."""

from __future__ import annotations

from percept.memory.facts import FactLink, FactStatus
from percept.memory.memory import Memory


def close_fact(memory: Memory, fact_id: str, status: FactStatus, until: float | None = None) -> None:
    """Mark a fact as no longer standing, from `until` or from now. Its open conflicts lapse."""
    now = memory.clock()
    with memory.writing() as db:
        db.execute(
            "UPDATE facts SET status = ?, until = max(since, min(coalesce(until, 1e18), ?)),"
            " closed = coalesce(closed, ?) WHERE id = ?",
            (status, now if until is None else until, now, fact_id),
        )
        db.execute(
            "UPDATE conflicts SET settled = ?1, settlement = 'lapsed'"
            " WHERE settled IS NULL AND (first = ?2 OR second = ?2)",
            (now, fact_id),
        )


def link_facts(memory: Memory, origin: str, kind: FactLink, target: str) -> None:
    """Record that `origin` supports, challenges, contradicts or supersedes `target`."""
    with memory.writing() as db:
        db.execute("INSERT OR IGNORE INTO ties VALUES (?, ?, ?, ?)", (target, kind, origin, memory.clock()))
