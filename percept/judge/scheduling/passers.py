"""Who is only passing in front of a zone."""

from __future__ import annotations

from collections import deque
from collections.abc import Sequence
from math import hypot

from percept.common.geometry import Box, area, clamp, overlap
from percept.core.entities.entity import Entity

HIDES = 0.2
"""Those who pass hide a zone if they are as large as this share of it."""
PASSES_WITHIN = 10.0
"""Whoever has been in front of the zone for longer is not passing, however they move."""
_SPAN = 0.6
_STRIDE = 0.2
"""Moving by this share of its own width within `_SPAN` seconds is more than swaying."""


class OcclusionCheck:
    def __init__(self, zone: Box) -> None:
        self._zone = zone
        self._paths: dict[str, tuple[float, deque[tuple[float, Box]]]] = {}

    def is_hidden(self, t: float, entities: Sequence[Entity]) -> bool:
        """Call it as time goes on."""
        paths, covered = {}, 0.0
        for entity in entities:
            box = clamp(entity.box)
            if not (entity.seen and overlap(box, self._zone)):
                continue
            came, path = paths[entity.symbol] = self._paths.get(entity.symbol) or (t, deque())
            path.append((t, box))
            while len(path) > 2 and t - path[1][0] >= _SPAN:
                path.popleft()
            if entity.still_since is None and t - came < PASSES_WITHIN and _is_walking(path):
                covered += area(box)
        self._paths = paths
        return covered > HIDES * area(self._zone)


def _is_walking(path: deque[tuple[float, Box]]) -> bool:
    (began, before), (t, now) = path[0], path[-1]
    if t == began:
        return True
    moved = hypot(now[0] + now[2] - before[0] - before[2], now[1] + now[3] - before[1] - before[3]) / 2
    return moved / (t - began) * _SPAN > _STRIDE * (now[2] - now[0])
