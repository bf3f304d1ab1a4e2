"""Decides whether an edge waits a moment for its subject to be recognised."""

from __future__ import annotations

from percept.core.entities.entity import Entity
from percept.core.entities.recognition import NAME, Recognitions
from percept.core.plan import GoalPlan, When

LONGEST_HOLD = 3.0
"""Seconds for which an edge waits where a claim or a mark might silence it. Then it fires."""
SHORT_HOLD = 1.5
"""Seconds from a subject's first sight for which an edge waits only to name its appearance and visit."""
_VIEWS_FOR_A_NAME, _VIEWS_FOR_A_CLAIM = 3, 5


def must_wait(plan: GoalPlan, entity: Entity, recognitions: Recognitions, t: float, waited: float) -> bool:
    settings, found = recognitions.settings, recognitions.of.get(entity.symbol)
    if waited >= LONGEST_HOLD:
        return False
    if settings.checks_marks and heeds_marks(plan) and entity.symbol not in recognitions.marks:
        return True
    if not settings.recognises or (found and found.last):
        return False
    if plan.unless and any(_silences(plan, recognitions, look) for look in recognitions.claims):
        return not found or found.clear_views < _VIEWS_FOR_A_CLAIM
    if not found:
        return waited < SHORT_HOLD
    return found.clear_views < _VIEWS_FOR_A_NAME and t - entity.first_seen < SHORT_HOLD


def heeds_marks(plan: GoalPlan) -> bool:
    """Whether the goal ignores a thing that is marked as a false alarm. Its theft is still news."""
    return plan.when is not When.REMOVED


def nearest_claim(plan: GoalPlan, subject: str, recognitions: Recognitions) -> str | None:
    """Returns the name, or else the appearance, of the claim that came nearest to silencing the subject."""
    near = [look for look, _ in recognitions.matches(subject) if _silences(plan, recognitions, look)]
    return recognitions.claims[near[-1]].get(NAME, (near[-1],))[0] if near else None


def _silences(plan: GoalPlan, recognitions: Recognitions, look: str) -> bool:
    return any(plan.is_silenced_by(name, value) for name, (value, _) in recognitions.claims[look].items())
