"""Pins, which hold an episode against eviction and ageing, within a share of the size cap.

Beside its place in the index, a pin is an empty file, by which a rebuilt index knows it.
"""

from __future__ import annotations

from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from evidence import item_files
from evidence.handles import siblings
from evidence.index import EvidenceIndex, IndexRow
from evidence.records import Pin, PinError, PinRefusal


def allowance(settings: dict[str, float]) -> int:
    return int(settings["max_size"] * settings["pinned_share"])


def room(index: EvidenceIndex) -> int:
    """Returns the bytes that are left of the pins' share, which is below 0 after the limits were lowered."""
    return allowance(index.settings()) - sum(
        index.totals(incident=tier).pinned_bytes for tier in (False, True)
    )


def hold(folder: Path, index: EvidenceIndex, handle: str, now: float) -> Pin:
    """Pins the episode of this handle or prefix, whole or not at all."""
    rows = index.episode_of(handle)
    if not rows:
        raise PinError(PinRefusal.NOTHING_STORED)
    unpinned = [row for row in rows if row.pinned is None]
    if (needed := _size(unpinned)) > (left := room(index)):
        raise PinError(PinRefusal.SHARE_FULL, needed, max(left, 0))
    if unpinned:
        _set(index, unpinned, next((row.pinned for row in rows if row.pinned is not None), now))
        item_files.write(_marker(folder, handle), b"")
        item_files.sync_folder(_marker(folder, handle).parent)
    return _describe(index.episode_of(handle))


def release(folder: Path, index: EvidenceIndex, handle: str) -> bool:
    """Unpins the episode of this handle or prefix, and returns whether it was pinned."""
    held = [row for row in index.episode_of(handle) if row.pinned is not None]
    _set(index, held, None)
    _marker(folder, handle).unlink(missing_ok=True)
    return bool(held)


def release_excess(folder: Path, index: EvidenceIndex) -> None:
    """Releases the latest pins until the rest fit.

    Those are the ones that lower limits would have refused.
    """
    while room(index) < 0 and (latest := index.pinned(1)):
        release(folder, index, latest[0].handle)
        index.configure(released_pins=index.settings().get("released_pins", 0) + 1)


def restore(folder: Path, index: EvidenceIndex) -> None:
    """Marks the pins in a rebuilt index, from their files."""
    for marker in folder.glob("pins/ev_*"):
        with suppress(OSError):
            _set(index, index.episode_of(marker.name), marker.stat().st_mtime)


def listed(index: EvidenceIndex) -> list[Pin]:
    """Returns the pins, the latest first."""
    prefixes = dict.fromkeys(siblings(row.handle)[0] for row in index.pinned())
    found = (index.episode_of(prefix) for prefix in prefixes)
    return [_describe(rows) for rows in found if is_held(rows)]


def is_held(rows: Iterable[IndexRow]) -> bool:
    return any(row.pinned is not None for row in rows)


def _describe(rows: list[IndexRow]) -> Pin:
    held = [row for row in rows if row.pinned is not None]
    return Pin(
        episode=max(row.episode for row in rows),
        at=min(row.pinned or 0.0 for row in held),
        disk_bytes=_size(held),
        handles={row.kind: row.handle for row in held},
        not_held=tuple(row.kind for row in rows if row.pinned is None),
    )


def _set(index: EvidenceIndex, rows: list[IndexRow], pinned: float | None) -> None:
    for row in rows:
        index.remove(row)
        index.add(row._replace(pinned=pinned))


def _size(rows: list[IndexRow]) -> int:
    return sum(item_files.footprint(row.bytes) for row in rows)


def _marker(folder: Path, handle: str) -> Path:
    return folder / "pins" / siblings(handle)[0]
