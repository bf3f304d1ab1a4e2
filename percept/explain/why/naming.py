"""Diagnoses for a goal with a label that the detector lacks: a thing got no name, or got another."""

from __future__ import annotations

from percept.core.gate import Refusal
from percept.core.inputs import NamingDoubt
from percept.core.plan import GoalPlan
from percept.explain.why.activity import GoalActivity, ObservedEntity
from percept.explain.why.explanation import WhyReason
from percept.explain.why.wording import Diagnosis, camera_key, goal_key, listed

_DESCRIBE = "If that is wrong, describe the thing as it looks here, under 'custom_labels'."
_DOUBTS = {
    NamingDoubt.TOO_SMALL: ("was too small in the picture", "Use a sharper stream or a closer view."),
    NamingDoubt.TOO_DARK: ("was too dark", "Light the place, or remove 'label' to be told of anything."),
    NamingDoubt.UNCLEAR: ("was too unclear", "Describe the thing as it looks here, under 'custom_labels'."),
    NamingDoubt.NO_VIEW: ("was in no earlier picture", "Remove 'label' to be told of anything."),
    NamingDoubt.FAILED: ("could not be given to the naming model", "Test it with 'percept doctor CONFIG'."),
}


def unnamed(activity: GoalActivity, plan: GoalPlan, who: str) -> Diagnosis:
    """Says why it is unknown whether an entity has the goal's label."""
    observed = activity.in_view.get(who)
    unknown = f"it is unknown whether it is {_wanted(plan)}"
    if observed is None or observed.naming is None or observed.naming.doubt is None:
        return Diagnosis(Refusal.UNNAMED, f"{who} had no name yet, so {unknown}", observed=observed)
    clause, advice = _DOUBTS[observed.naming.doubt]
    small = observed.naming.doubt is NamingDoubt.TOO_SMALL
    key = camera_key(activity, "source") if small else goal_key(activity, "label")
    return Diagnosis(Refusal.UNNAMED, f"{who} {clause}, so {unknown}", key, advice, observed)


def named_otherwise(activity: GoalActivity, plan: GoalPlan, observed: ObservedEntity) -> Diagnosis | None:
    """Says what the naming model took an entity for, if that is why the goal passed it over."""
    if not (observed.naming and observed.naming.label and plan.labels):
        return None
    who, name = observed.entity.symbol, observed.naming.label
    clause = f"{who} was named '{name}', and the goal asks for {_wanted(plan)}"
    return Diagnosis(WhyReason.WRONG_LABEL, clause, goal_key(activity, "label"), _DESCRIBE)


def _wanted(plan: GoalPlan) -> str:
    return listed([f"'{label}'" for label in plan.labels], "or")
