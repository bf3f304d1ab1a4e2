"""Gives an entity's relations to other entities and to the camera's zones."""

from __future__ import annotations

from percept.common.geometry import Polygon
from percept.core.entities import Entity, EntityGraph, Relation, RelationKind
from percept.core.zone import Zone


class SceneRelations:
    """Combines the graph's relations with the camera's zones."""

    def __init__(self, graph: EntityGraph, zones: dict[str, Polygon]) -> None:
        self.graph = graph
        self.set_zones(zones)

    def set_zones(self, zones: dict[str, Polygon]) -> None:
        self.zones = {name: Zone(polygon) for name, polygon in zones.items()}

    def zones_of(self, entity: Entity) -> list[str]:
        return [name for name, zone in self.zones.items() if zone.holds(entity.box)]

    def occupancy(self) -> dict[str, int]:
        """Returns how many entities each zone holds, hidden ones included."""
        zones = [zone for entity in self.graph.entities for zone in self.zones_of(entity)]
        return {zone: zones.count(zone) for zone in self.zones}

    def related(self, entity: Entity, kind: RelationKind) -> list[Entity]:
        symbols = {
            relation.other for relation in self.graph.relations(entity.number) if relation.kind is kind
        }
        return [other for other in self.graph.entities if other.symbol in symbols]

    def relations(self, entity: Entity) -> tuple[Relation, ...]:
        zones = (Relation(RelationKind.IN, zone) for zone in self.zones_of(entity))
        return *zones, *self.graph.relations(entity.number)
