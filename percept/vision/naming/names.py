"""Works out which labels of a camera need naming, and for which entities its goals want an answer."""

from __future__ import annotations

from collections.abc import Collection
from typing import NamedTuple

from percept.common.geometry import Box
from percept.core.entities import Entity
from percept.core.entities.labelling import CLEAR_SCORE
from percept.core.inputs import MOTION_LABEL
from percept.core.labels import expand_groups, group_of
from percept.core.plan import CameraPlan, GoalPlan, When
from percept.core.vocabulary import names_for
from percept.vision.reach import goal_box, is_near


def names_of(plan: CameraPlan, producible: Collection[str]) -> dict[str, str]:
    """Maps each of the camera's labels that its detector lacks to the name that it goes by."""
    labels = [label for goal in plan.goals for _, label in goal.named_labels()]
    return names_for([*labels, *plan.objects], plan.custom_labels, producible)


class _Interest(NamedTuple):
    """What one goal wants to know, and where."""

    place: Box
    names: frozenset[str]
    standing_only: bool
    removal: bool
    groups: frozenset[str]
    """Those of the detector's labels that it wants a second opinion on."""


class Interests:
    """What a camera's goals want from the naming model."""

    def __init__(self, plan: CameraPlan, producible: Collection[str], *, second_opinion: bool) -> None:
        by_label = names_of(plan, producible)
        self.names = tuple(sorted(set(by_label.values())))
        self._goals = [_interest(goal, plan, by_label, second_opinion) for goal in plan.goals]
        self.any = any(goal.names or goal.groups for goal in self._goals)
        self.removals = any(goal.names and goal.removal for goal in self._goals)
        """Whether a piece of the background that is taken away may need a name."""

    def want_name(self, entity: Entity, possible: Collection[str]) -> bool:
        return any(
            not goal.names.isdisjoint(possible)
            and (entity.still_since is not None or not goal.standing_only)
            and is_near(entity.box, goal.place)
            for goal in self._goals
        )

    def want_opinion(self, entity: Entity) -> bool:
        """Whether a goal asks for the entity's label, and the detector is unsure of it."""
        if entity.label_sure and (entity.score >= CLEAR_SCORE or entity.naming):
            return False
        group = group_of(entity.label)
        return any(group in goal.groups and is_near(entity.box, goal.place) for goal in self._goals)

    def want_removal(self, place: Box) -> bool:
        return any(goal.names and goal.removal and is_near(place, goal.place) for goal in self._goals)


def _interest(goal: GoalPlan, plan: CameraPlan, by_label: dict[str, str], second_opinion: bool) -> _Interest:
    # A goal without labels reports the names that the camera's `objects` lists.
    typed = [label for _, label in goal.named_labels()] + ([] if goal.labels else list(plan.objects))
    covered = expand_groups(typed)
    names = frozenset(name for label, name in by_label.items() if label in covered or name in covered)
    detected = [label for label in goal.labels if label not in by_label and label != MOTION_LABEL]
    standing_only = goal.when in (When.LEFT_BEHIND, When.REMOVED) and not (goal.with_all or goal.without)
    groups = frozenset(map(group_of, detected if second_opinion else ()))
    return _Interest(goal_box(goal), names, standing_only, goal.when is When.REMOVED, groups)
