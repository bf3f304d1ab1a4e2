"""Telling those who carry things from the things, where a goal names no label."""

from __future__ import annotations

from percept.core.entities.entity import Entity
from percept.core.inputs import MOTION_LABEL

_PEOPLE = frozenset(["person", "pedestrian", "people", "human", "man", "woman", "child"])


def is_person(entity: Entity) -> bool:
    """Motion has no names, so there it is whatever came by itself."""
    return entity.travelled if entity.label == MOTION_LABEL else entity.label in _PEOPLE
