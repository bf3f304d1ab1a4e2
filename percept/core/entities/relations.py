"""Computes the relations between entities. That is done on demand, since most frames need none."""

from __future__ import annotations

from collections.abc import Sequence
from math import hypot

from percept.common.geometry import Box, Point, area, overlap
from percept.core.entities.entity import Entity, Relation, RelationKind

MAX_RELATIONS = 8
"""Of each kind, for one entity. The nearest are kept."""
REACH = 0.75
"""The gap, in the larger one's size, across which one thing attends another."""
TOUCH = 0.15
HIDDEN = 0.4
CARRIED_AREA = 0.5
WALKING = 0.1
"""The speed, in its own size a second, from which a thing can be carrying another."""


def size(box: Box, aspect: float) -> float:
    return max((box[2] - box[0]) * aspect, box[3] - box[1], 1e-6)


def gap(a: Box, b: Box, aspect: float) -> float:
    """Returns the distance between two boxes, in the larger one's size."""
    across, down = max(a[0] - b[2], b[0] - a[2], 0.0), max(a[1] - b[3], b[1] - a[3], 0.0)
    return hypot(across * aspect, down) / max(size(a, aspect), size(b, aspect))


def carries(carrier: Box, velocity: Point, load: Box, load_velocity: Point, aspect: float) -> bool:
    if area(load) > CARRIED_AREA * area(carrier) or gap(carrier, load, aspect) > TOUCH:
        return False
    speed = hypot(*velocity)
    apart = hypot(velocity[0] - load_velocity[0], velocity[1] - load_velocity[1])
    return speed > WALKING * size(carrier, aspect) and apart < 0.6 * speed


def relate(
    subject: Entity, entities: Sequence[Entity], velocities: dict[int, Point], aspect: float
) -> tuple[Relation, ...]:
    found: dict[RelationKind, list[Relation]] = {}
    box = subject.box
    others = [(gap(box, other.box, aspect), other) for other in entities if other is not subject]
    for distance, other in sorted(others, key=lambda pair: pair[0]):
        in_front = subject.seen and (not other.seen or box[3] > other.box[3])
        holds = {
            RelationKind.NEAR: distance <= REACH and other.reported,
            RelationKind.HIDES: in_front and overlap(box, other.box) > HIDDEN * area(other.box),
            RelationKind.CARRIED_BY: carries(
                other.box, velocities[other.number], box, velocities[subject.number], aspect
            ),
            RelationKind.LOOKS_LIKE: subject.appearance is not None
            and other.appearance == subject.appearance,
        }
        for kind in holds:
            if holds[kind]:
                found.setdefault(kind, []).append(Relation(kind, other.symbol))
    return tuple(relation for kind in RelationKind for relation in found.get(kind, ())[:MAX_RELATIONS])
