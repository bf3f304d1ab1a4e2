"""Says whether a thing is near enough to a goal's place to be worth a model's call."""

from __future__ import annotations

from percept.common.geometry import WHOLE_PICTURE, Box, bounds, grown, overlap
from percept.core.plan import GoalPlan

NEAR = 0.08
"""A share of the picture that is added to a thing's reach, since motion may show only a part of it."""


def goal_box(goal: GoalPlan) -> Box:
    shape = goal.polygon or goal.segment
    return grown(bounds(shape), 0.01, 0.01) if shape else WHOLE_PICTURE


def is_near(box: Box, place: Box) -> bool:
    """Whether a thing could reach the place before a call had time to label it."""
    return bool(overlap(grown(box, 2 * (box[2] - box[0]) + NEAR, box[3] - box[1] + NEAR), place))
