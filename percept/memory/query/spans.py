"""Sets of time, as sorted spans that don't overlap."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

Times = NDArray[np.float64]
Mask = NDArray[np.bool_]
FOREVER = 1e11
"""Later than any time. It is finite, so that lengths can be added up."""
INSTANT = 0.001


@dataclass(frozen=True, eq=False)
class Spans:
    """Each span includes its start and not its end."""

    starts: Times
    ends: Times

    @classmethod
    def of(cls, pairs: Iterable[tuple[float, float]] = ()) -> Spans:
        table = np.array(list(pairs), float).reshape(-1, 2)
        return cls.covered(table[:, 0], table[:, 1])

    @classmethod
    def covered(cls, starts: Times, ends: Times, depth: int = 1) -> Spans:
        """Returns the time in which at least `depth` of the intervals overlap."""
        times, depths = depths_of(starts, ends)
        change = np.diff((depths >= depth).astype(np.int8), prepend=0)
        return cls(times[change > 0], times[change < 0])

    def __len__(self) -> int:
        return len(self.starts)

    def __iter__(self) -> Iterator[tuple[float, float]]:
        return zip(self.starts.tolist(), self.ends.tolist(), strict=True)

    def __or__(self, other: Spans) -> Spans:
        return Spans.covered(np.r_[self.starts, other.starts], np.r_[self.ends, other.ends])

    def __and__(self, other: Spans) -> Spans:
        return Spans.covered(np.r_[self.starts, other.starts], np.r_[self.ends, other.ends], 2)

    def __sub__(self, other: Spans) -> Spans:
        return self & Spans(np.r_[-FOREVER, other.ends], np.r_[other.starts, FOREVER])

    @property
    def seconds(self) -> float:
        return float((self.ends - self.starts).sum())

    @property
    def bounds(self) -> tuple[float, float]:
        return (float(self.starts[0]), float(self.ends[-1])) if len(self) else (0.0, 0.0)

    def longer_than(self, seconds: float) -> Spans:
        kept = self.ends - self.starts > seconds
        return Spans(self.starts[kept], self.ends[kept])

    def touches(self, first: Times, last: Times) -> Mask:
        """Returns which of the intervals, both ends included, have a moment in these spans."""
        return np.append(self.starts, np.inf)[np.searchsorted(self.ends, first, "right")] <= last

    def holds(self, first: Times, last: Times) -> Mask:
        """Returns which of the intervals lie wholly within one span."""
        index = np.searchsorted(self.ends, first, "right")
        return (np.append(self.starts, np.inf)[index] <= first) & (
            last < np.append(self.ends, -np.inf)[index]
        )

    def overlap(self, first: Times, last: Times) -> Times:
        """Returns the seconds that each interval has within these spans."""
        if not len(self):
            return np.zeros(len(first))
        edges = np.c_[self.starts, self.ends].ravel()
        reached = np.r_[0.0, np.cumsum(self.ends - self.starts)].repeat(2)[1:-1]
        return np.asarray(np.interp(last, edges, reached) - np.interp(first, edges, reached))


ALL_TIME = Spans(np.array([-FOREVER]), np.array([FOREVER]))


def depths_of(starts: Times, ends: Times) -> tuple[Times, NDArray[np.int64]]:
    """Returns each time at which an interval starts or ends, and how many are open just after it."""
    real = ends > starts
    times = np.r_[starts[real], ends[real]]
    order = np.argsort(times, kind="stable")
    times, depths = times[order], np.cumsum(np.where(order < real.sum(), 1, -1))
    last = np.diff(times, append=np.inf) > 0
    return times[last], depths[last]
