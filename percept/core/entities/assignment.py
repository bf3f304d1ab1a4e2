"""Optimal assignment on a sparse graph.

SciPy's solver is dense, and importing it costs more memory than the rest of the tracker and
NumPy together. The tests hold this one to SciPy's results.
"""

from __future__ import annotations

from collections.abc import Mapping
from heapq import heappop, heappush
from math import inf


def assign(pairs: Mapping[tuple[int, int], float]) -> dict[int, int]:
    """The column of each row in the matching of greatest total gain. Each (row, column) gains over 0."""
    favourites: dict[int, int] = {}
    for (row, column), gain in pairs.items():
        if row not in favourites or gain > pairs[row, favourites[row]]:
            favourites[row] = column
    owners: dict[int, int] = {}
    contested = [row for row, column in favourites.items() if owners.setdefault(column, row) != row]
    if not contested:
        return favourites
    # Each row has a negative column of its own, which stands for staying unmatched.
    options = {row: {~row: 0.0} for row in favourites}
    for (row, column), gain in pairs.items():
        options[row][column] = gain
    prices: dict[int, float] = {}
    for row in contested:
        _augment(row, options, owners, prices)
    return {row: column for column, row in owners.items() if column >= 0}


def _augment(
    row: int, options: dict[int, dict[int, float]], owners: dict[int, int], prices: dict[int, float]
) -> None:
    """Seat one more row along the chain of displacements that loses least (Dijkstra, on reduced costs)."""
    settled: dict[int, float] = {}
    best: dict[int, float] = {}
    before: dict[int, int | None] = {}
    frontier: list[tuple[float, int]] = []
    mover, vacated, base = row, None, 0.0
    while True:
        for column, gain in options[mover].items():
            loss = base - gain + prices.get(column, 0.0)
            if column not in settled and loss < best.get(column, inf):
                best[column], before[column] = loss, vacated
                heappush(frontier, (loss, column))
        loss, column = heappop(frontier)
        while column in settled:
            loss, column = heappop(frontier)
        settled[column] = loss
        if column not in owners:
            break
        mover, vacated = owners[column], column
        base = loss + options[mover][column] - prices.get(column, 0.0)
    for passed, reached in settled.items():
        prices[passed] = prices.get(passed, 0.0) + loss - reached
    while (previous := before[column]) is not None:
        owners[column], column = owners[previous], previous
    owners[column] = row
