"""The tracker, which turns each frame's detections into entities that keep their identity."""

from percept.core.entities.entity import Departed, Departure, Entity, Relation, RelationKind, TrackedBox
from percept.core.entities.graph import EntityGraph, GraphState

__all__ = [
    "Departed",
    "Departure",
    "Entity",
    "EntityGraph",
    "GraphState",
    "Relation",
    "RelationKind",
    "TrackedBox",
]
