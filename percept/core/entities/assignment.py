"""Matches rows to columns one to one, for the greatest total gain."""

from __future__ import annotations

from collections.abc import Mapping

import numpy as np


def assign(pairs: Mapping[tuple[int, int], float]) -> dict[int, int]:
    """Returns the column of each matched row. `pairs` holds a gain above 0 for each allowed (row, column)."""
    best: dict[int, int] = {}
    for (row, column), gain in pairs.items():
        if row not in best or gain > pairs[row, best[row]]:
            best[row] = column
    if len(set(best.values())) == len(best):
        return best
    # Imported only once two rows want the same column, since it takes about 50 MB and half a second.
    from scipy.optimize import linear_sum_assignment

    rows, columns = zip(*pairs, strict=True)
    gains = np.zeros((max(rows) + 1, max(columns) + 1))
    gains[rows, columns] = list(pairs.values())
    matched = zip(*(side.tolist() for side in linear_sum_assignment(gains, maximize=True)), strict=True)
    return dict(pair for pair in matched if pair in pairs)
