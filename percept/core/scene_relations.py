"""Gives an entity's relations to other entities and to the camera's zones."""

from __future__ import annotations

from msgspec import Struct

from percept.common.geometry import Polygon
from percept.core.entities import Entity, EntityGraph, Relation, RelationKind
from percept.core.labels import group_of
from percept.core.plan import CameraPlan
from percept.core.zone import Zone


class Occupancy(Struct, frozen=True):
    """What a camera's zones hold, hidden entities included."""

    totals: dict[str, int]
    by_label: dict[str, dict[str, int]]
    """For each zone, the count of each label that its goals name."""
    sees: bool = True
    """If not, the counts are those of the last picture."""


class SceneRelations:
    """Combines the graph's relations with the camera's zones."""

    def __init__(self, graph: EntityGraph, zones: dict[str, Polygon]) -> None:
        self.graph = graph
        self.set_zones(zones)

    def set_zones(self, zones: dict[str, Polygon]) -> None:
        self.zones = {name: Zone(polygon) for name, polygon in zones.items()}

    def zones_of(self, entity: Entity) -> list[str]:
        return [name for name, zone in self.zones.items() if zone.holds(entity.box)]

    def occupancy(self, plan: CameraPlan, *, sees: bool) -> Occupancy:
        held = {
            name: [e for e in self.graph.entities if zone.holds(e.box)] for name, zone in self.zones.items()
        }
        by_label: dict[str, dict[str, int]] = {zone: {} for zone in held}
        for goal in plan.goals:
            for label in goal.labels if goal.zone else ():
                there = (each.label for each in held[goal.zone or ""])
                by_label[goal.zone or ""][label] = sum(label in (each, group_of(each)) for each in there)
        return Occupancy({zone: len(there) for zone, there in held.items()}, by_label, sees)

    def related(self, entity: Entity, kind: RelationKind) -> list[Entity]:
        symbols = {
            relation.other for relation in self.graph.relations(entity.number) if relation.kind is kind
        }
        return [other for other in self.graph.entities if other.symbol in symbols]

    def relations(self, entity: Entity) -> tuple[Relation, ...]:
        zones = (Relation(RelationKind.IN, zone) for zone in self.zones_of(entity))
        return *zones, *self.graph.relations(entity.number)
