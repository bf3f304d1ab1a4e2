"""Gives an entity's relations to other entities and to the camera's zones."""

from __future__ import annotations

from msgspec import Struct

from percept.common.geometry import Polygon
from percept.core.entities import Entity, EntityGraph, Relation, RelationKind
from percept.core.labels import group_of
from percept.core.plan import CameraPlan
from percept.core.vocabulary import usual_word
from percept.core.zone import Zone


class Occupancy(Struct, frozen=True):
    """What a camera's zones hold, hidden entities included."""

    totals: dict[str, int]
    by_label: dict[str, dict[str, int]]
    """For each zone, the count of each label that its goals name."""
    sees: bool = True
    """If not, the counts are those of the last picture."""


UNSEEN = Occupancy({}, {}, sees=False)
"""For a camera whose frame loop no longer reports."""


def zone_labels(plan: CameraPlan) -> dict[str, list[str]]:
    """Returns the labels and groups that each zone's goals name."""
    return {
        zone: list(dict.fromkeys(label for goal in plan.goals if goal.zone == zone for label in goal.labels))
        for zone in plan.zones
    }


def _is_a(entity: Entity, label: str) -> bool:
    """Whether the entity's name or its detector's label is this label, or is in this group."""
    own = {entity.label, entity.detector_label or entity.label}
    return label in map(group_of, own) or not own.isdisjoint((label, usual_word(label)))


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
        by_label = {
            zone: {label: sum(_is_a(entity, label) for entity in held[zone]) for label in labels}
            for zone, labels in zone_labels(plan).items()
        }
        return Occupancy({zone: len(there) for zone, there in held.items()}, by_label, sees)

    def related(self, entity: Entity, kind: RelationKind) -> list[Entity]:
        symbols = {
            relation.other for relation in self.graph.relations(entity.number) if relation.kind is kind
        }
        return [other for other in self.graph.entities if other.symbol in symbols]

    def relations(self, entity: Entity) -> tuple[Relation, ...]:
        zones = (Relation(RelationKind.IN, zone) for zone in self.zones_of(entity))
        return *zones, *self.graph.relations(entity.number)
