"""Who is it? Turns each frame's detections into entities that keep their identity."""

from percept.entities.entity import Departed, Departure, Entity, Relation, RelationKind
from percept.entities.graph import EntityGraph, GraphState

__all__ = ["Departed", "Departure", "Entity", "EntityGraph", "GraphState", "Relation", "RelationKind"]
