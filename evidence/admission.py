"""Decides whether a new item is stored, and how it ranks for eviction."""

from __future__ import annotations

from evidence import item_files, pins
from evidence.handles import episode_prefix
from evidence.index import EvidenceIndex, IndexRow
from evidence.records import LossReason


def rank(index: EvidenceIndex, episode: str, incident: bool) -> bool:
    """Gives all of an episode's items one rank, and returns whether that is the rank of incidents."""
    rows = index.episode_of(episode_prefix(episode))
    for row in rows:
        if incident and not row.incident:
            index.remove(row)
            index.add(row._replace(incident=True))
    return incident or any(row.incident for row in rows)


def refusal_reason(
    index: EvidenceIndex,
    episode_rows: list[IndexRow],
    size: int,
    incident: bool,
    *,
    max_size: int,
    episode_budget: int,
) -> LossReason | None:
    """Returns why an item cannot be stored, or None if it can.

    This is asked before evicting, so that nothing is given up for a write that can't succeed.
    """
    sizes = [size, *(row.bytes for row in episode_rows)]
    needed = sum(map(item_files.footprint, sizes))
    if needed > max_size:
        return LossReason.TOO_BIG
    if sum(sizes) > episode_budget:
        return LossReason.OVER_BUDGET
    plain, incidents = index.totals(incident=False), index.totals(incident=True)
    outranking = plain.pinned_bytes + (incidents.pinned_bytes if incident else incidents.disk_bytes)
    counted_twice = sum(item_files.footprint(row.bytes) for row in episode_rows if row.pinned is not None)
    if needed + outranking - counted_twice > max_size:
        return LossReason.STORE_FULL
    return None


def is_erased(index: EvidenceIndex, handle: str) -> bool:
    """Tells whether all of an incident's evidence was erased. What would join it later shows the same."""
    losses = index.episode_losses(handle)
    erased = any(loss.incident and loss.reason is LossReason.ERASED for loss in losses)
    return erased and not index.episode_of(handle)


def inherit_rank(index: EvidenceIndex, row: IndexRow, episode_rows: list[IndexRow]) -> IndexRow:
    """Gives a new item its episode's recalls, importance and pin.

    If the pins' share has no room, the item is kept unpinned.
    """
    if not episode_rows:
        return row._replace(importance=index.importance_of(episode_prefix(row.episode)))
    pinned = next((each.pinned for each in episode_rows if each.pinned is not None), None)
    if pinned is not None and item_files.footprint(row.bytes) > pins.room(index):
        pinned = None
    return row._replace(recalls=episode_rows[0].recalls, importance=episode_rows[0].importance, pinned=pinned)
