"""All-time counts of a state, without summing months of minutes at every scrape."""

from __future__ import annotations

import math
import time
from collections.abc import Callable, Iterable

from percept.funnel import BUCKET, Funnel
from percept.store.history import BlindInterval, History

_RECENT = 10 * BUCKET
_REST = 200
"""The older part is summed again after this many times what that cost, which is 0.5% of a core."""
_CHEAP = 0.02

BlindSeconds = dict[tuple[str, str], float]
"""By camera and cause."""


class Totals:
    """The latest minutes are read every time. A recording that is dated earlier may show late."""

    def __init__(self, cost_clock: Callable[[], float] = time.thread_time) -> None:
        self._cost_clock = cost_clock
        self._boundary, self._due = 0.0, -math.inf
        self._funnel = Funnel()
        self._blind: list[BlindInterval] = []

    def read(self, history: History) -> tuple[Funnel, BlindSeconds]:
        if time.monotonic() >= self._due:
            self._sum_older(history)
        funnel = history.funnel(since=self._boundary)
        funnel.merge(self._funnel.cells())
        return funnel, _seconds([*self._blind, *history.blind(since=self._boundary)])

    def _sum_older(self, history: History) -> None:
        began, boundary = self._cost_clock(), (time.time() - _RECENT) // BUCKET * BUCKET
        funnel = history.funnel(until=boundary)
        blind = _seconds(spell for spell in history.blind(until=boundary) if spell.until <= boundary)
        self._boundary, self._funnel = boundary, funnel
        self._blind = [BlindInterval(camera, 0, seconds, cause) for (camera, cause), seconds in blind.items()]
        cost = self._cost_clock() - began
        self._due = time.monotonic() + (cost * _REST if cost > _CHEAP else 0)


def _seconds(spells: Iterable[BlindInterval]) -> BlindSeconds:
    totals: BlindSeconds = {}
    for spell in spells:
        key = spell.camera, spell.cause
        totals[key] = totals.get(key, 0.0) + spell.until - spell.since
    return totals
