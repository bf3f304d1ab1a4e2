"""The evidence store's eviction, without the disk."""

from __future__ import annotations

from collections.abc import Iterable
from heapq import heappop, heappush
from typing import NamedTuple


class EvidenceWrite(NamedTuple):
    """The first three fields are the order of eviction.

    The store's count of recalls has no place here. Any recall of a scored episode before the window ends is
    within its 14 days, and so is one that labels: to the arms, all are equally unrecalled.
    """

    incident: bool
    importance: float
    number: int
    size: int


def survivors(writes: Iterable[EvidenceWrite], cap: float) -> list[int]:
    """The numbers of those that are left after the last write."""
    held: list[EvidenceWrite] = []
    used = by_incidents = 0
    for write in writes:
        if write.size + (0 if write.incident else by_incidents) > cap:
            continue
        while used + write.size > cap:
            gone = heappop(held)
            used -= gone.size
            by_incidents -= gone.size * gone.incident
        heappush(held, write)
        used += write.size
        by_incidents += write.size * write.incident
    return sorted(write.number for write in held)
