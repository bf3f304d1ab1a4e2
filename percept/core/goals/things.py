"""Tells people from objects, for goals that name no label."""

from __future__ import annotations

from percept.core.entities.entity import Entity
from percept.core.inputs import MOTION_LABEL

_PEOPLE = frozenset(["person", "pedestrian", "people", "human", "man", "woman", "child"])


def is_person(entity: Entity) -> bool:
    """Whether it is a person. Motion has no labels, so there it is whatever moved by itself."""
    return entity.travelled if entity.label == MOTION_LABEL else entity.label in _PEOPLE
