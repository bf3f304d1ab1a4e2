"""Ends the episodes that a goal opened for a thing whose name then turned out to be another."""

from __future__ import annotations

from collections.abc import Iterator

from percept.core.episodes import EndReason
from percept.core.goals.base import Goal, Scene


def rule_out(goal: Goal, scene: Scene, unnamed: dict[str, bool]) -> Iterator[str]:
    """Yields the subjects to forget. They are not refused, since the goal was never about them.

    `unnamed` holds the subjects that match only because they have no name yet, and is kept up to date.
    """
    if goal.about_place:
        return
    for entity in (*scene.entities, *(gone.entity for gone in scene.departed)):
        if goal.lacks_only_name(entity):
            if not goal.log.ongoing(goal.name, entity.symbol):
                unnamed[entity.symbol] = True
        elif unnamed.pop(entity.symbol, False) and not goal.has_label(entity):
            goal.log.end(goal.name, entity.symbol, scene.t, EndReason.NAMED_OTHERWISE)
            yield entity.symbol
    for symbol in unnamed.keys() - {entity.symbol for entity in scene.entities}:
        del unnamed[symbol]
