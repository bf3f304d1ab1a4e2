"""Reports which entities are in which zones, whatever the goals. Only the site's memory uses this."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass

from percept.common.geometry import Box, Polygon, bounds, foot
from percept.core.core import Core
from percept.core.entities import Departed, Entity
from percept.core.records import PresenceChange, Record

EVERY = 0.5
"""Seconds between checks, unless an entity comes or goes."""
STANDS_AFTER = 10.0
"""Seconds without moving after which an entity is reported as standing."""


@dataclass(slots=True)
class _Position:
    held: float
    """When it was last seen as `reported` says."""
    reported: PresenceChange | None = None
    spot: Box | None = None
    """Where it came to stand."""


class PresenceReporter:
    """Reports only changes. It needs no snapshot, since each record gives an entity's whole position."""

    def __init__(self, core: Core) -> None:
        self._core, self._checked = core, float("-inf")
        self._known = {entity.symbol: _Position(entity.last_seen) for entity in core.graph.entities}

    def changes(self, records: Iterable[Record]) -> list[Record]:
        """Returns what has changed. Call it with the records of each step."""
        changes: list[Record] = []
        for record in records:
            if isinstance(record, Departed):
                self._known.pop(record.entity.symbol, None)
                changes.append(_gone(record.t, record.entity, record.reason))
        t, entities = self._core.t, self._core.graph.entities
        if t is None or (t - self._checked < EVERY - 1e-3 and len(entities) == len(self._known)):
            return changes
        self._checked = t
        for entity in entities:
            known = self._known.setdefault(entity.symbol, _Position(entity.first_seen))
            if entity.last_seen > known.held or (known.reported is None and entity.seen):
                if _summary(now := self._locate(t, entity, known)) != _summary(known.reported):
                    known.reported = now
                    changes.append(now)
                known.held = entity.last_seen
        return changes

    def ending(self) -> list[Record]:
        """Returns a last record for each entity as the watch ends, which does not mean that it left."""
        return [_gone(self._core.t or 0.0, entity, "watch_ended") for entity in self._core.graph.entities]

    def _locate(self, t: float, entity: Entity, known: _Position) -> PresenceChange:
        shapes, was = self._core.plan.zones, known.reported
        standing = entity.still_since is not None
        zones = tuple(
            name
            for name, zone in self._core.scene_relations.zones.items()
            if zone.holds(entity.box)
            or (was and name in was.zones and not zone.clear_of(entity.box, standing=standing))
        )
        stands_since, stands_in = None, None
        if was and known.spot and _near(known.spot, entity.box):
            stands_since, stands_in = was.stands_since, was.stands_in
        elif entity.still_since is not None and t - entity.still_since >= STANDS_AFTER:
            stands_since, known.spot = entity.still_since, entity.box
            stands_in = min(zones, key=lambda name: _extent(shapes[name]), default=None)
        else:
            known.spot = None
        head = t, entity.symbol, entity.label, entity.score, entity.appearance, entity.first_seen
        return PresenceChange(*head, known.held, zones, stands_since, stands_in)


def _gone(t: float, entity: Entity, ending: str) -> PresenceChange:
    head = t, entity.symbol, entity.label, entity.score, entity.appearance, entity.first_seen
    return PresenceChange(*head, entity.last_seen, ending=ending)


def _summary(reported: PresenceChange | None) -> object:
    return reported and (reported.label, reported.appearance, reported.zones, reported.stands_since)


def _near(spot: Box, box: Box) -> bool:
    """Whether a box is still at the spot. A parked car's box shifts whenever someone passes it."""
    (x0, y0), (x, y) = foot(spot), foot(box)
    return abs(x - x0) <= (spot[2] - spot[0]) / 2 and abs(y - y0) <= (spot[3] - spot[1]) / 2


def _extent(polygon: Polygon) -> float:
    x1, y1, x2, y2 = bounds(polygon)
    return (x2 - x1) * (y2 - y1)
