"""Diagnoses for a goal that had an episode, which fired, was refused, or was not yet decided."""

from __future__ import annotations

from percept.common.geometry import clamp
from percept.core.entities import Entity
from percept.core.episodes import EndReason
from percept.core.gate import Answer, Refusal
from percept.core.plan import GoalPlan, When
from percept.explain.why.activity import EpisodeOutcome, GoalActivity
from percept.explain.why.explanation import WhyReason
from percept.explain.why.naming import unnamed
from percept.explain.why.wording import Diagnosis, format_t, goal_key, lasting, place

_REMEDIES = {
    Refusal.TOO_BRIEF: ("for", "Shorten it to be told sooner."),
    Refusal.TOO_SMALL: ("min_size", "Lower it to be told of smaller things."),
    Refusal.LOW_SCORE: ("min_score", "Lower it to be told of less certain things."),
    Refusal.WRONG_DIRECTION: ("direction", "Remove it to be told of both directions."),
    Refusal.WRONG_COMPANY: ("with", "Loosen or remove it."),
    Refusal.UNSURE_LABEL: (
        "label",
        "Name a group, or each label that it may get. A stronger detector may help.",
    ),
    Refusal.SILENCED: ("unless", "Remove it, or take the assertion back."),
    Refusal.SILENCED_LOOKALIKE: ("unless", "If that is wrong, remove the example. See: percept claims"),
    Refusal.FALSE_ALARM: (None, "To hear of it again, take the mark back. See: percept claims"),
    Refusal.OFF_SCHEDULE: ("schedule", "Widen it to cover that time."),
    Refusal.WRONG_MODE: ("modes", "Add that mode to be told in it too. See: percept mode"),
    Refusal.COOLDOWN: ("cooldown", "Shorten it to be told of each one."),
    Refusal.JUDGED_NO: ("confirm", "Reword or remove the question."),
    Refusal.UNCONFIRMED: ("confirm", "See with 'percept doctor' why the judge does not answer."),
}
_INTERRUPTIONS = {
    EndReason.WATCH_ENDED: "the watch ended",
    EndReason.RECONFIGURED: "the goal was changed",
    EndReason.EVICTED: "the limit on open episodes was reached",
}


def about_episode(activity: GoalActivity, outcome: EpisodeOutcome) -> Diagnosis:
    """Says what became of one episode."""
    observed = activity.in_view.get(outcome.episode.subject or "")
    return _diagnose(activity, outcome)._replace(outcome=outcome, observed=observed)


def is_new(activity: GoalActivity, outcome: EpisodeOutcome) -> bool:
    """Returns False for an episode that was decided before the range, or whose subject only stands there."""
    if outcome.decided is not None and outcome.decided <= activity.until:
        return outcome.decided >= activity.since
    observed = activity.in_view.get(outcome.episode.subject or "")
    fires_on_departure = activity.plan is not None and activity.plan.when in (When.LEAVES, When.REMOVED)
    return not outcome.risen and not (fires_on_departure and not (observed and observed.moved))


def _diagnose(activity: GoalActivity, outcome: EpisodeOutcome) -> Diagnosis:
    who = f"{outcome.episode.subject} " if outcome.episode.subject else ""
    if outcome.incident and outcome.decided is not None:
        when = format_t(activity, outcome.incident.t)
        if outcome.decided < activity.since:
            what = f"for this visit of {who.strip()}" if who else "for this episode"
            return Diagnosis(WhyReason.ALREADY_FIRED, f"it had already fired {what}, at {when}")
        if outcome.decided <= activity.until:
            return Diagnosis(WhyReason.FIRED, f"{who}{outcome.incident.verdict.reason}, at {when}")
    if activity.plan and activity.plan.when is When.ASK and outcome.episode.value == Answer.NO:
        clause = f'the answer to "{activity.plan.question}" was no'
        return Diagnosis(
            Refusal.JUDGED_NO, clause, goal_key(activity, "question"), "If that is wrong, reword it."
        )
    if outcome.held is not None and outcome.decided is None:
        return Diagnosis(WhyReason.WAITING, f"{who}was still waiting to be recognised")
    if outcome.asked is not None and outcome.decided is None:
        return Diagnosis(
            WhyReason.WAITING, "the judge had been asked to confirm it, and had not answered yet"
        )
    if activity.plan is None or (outcome.risen and outcome.decided is None):
        what = f"this visit of {who.strip()}" if who else "this episode"
        return Diagnosis(
            WhyReason.ALREADY_FIRED, f"{what} had fired, or been refused, before the trace begins"
        )
    if outcome.refusal:
        return _refused(activity, activity.plan, outcome, outcome.refusal)
    return _undecided(activity, activity.plan, outcome)


def _undecided(activity: GoalActivity, plan: GoalPlan, outcome: EpisodeOutcome) -> Diagnosis:
    who, ending = outcome.episode.subject, outcome.episode.ending
    then = f"; it fired at {format_t(activity, outcome.incident.t)}" if outcome.incident else ""
    if plan.when in (When.LEAVES, When.REMOVED) and outcome.held_back_by in (None, Refusal.LOST_TRACK):
        return Diagnosis(
            WhyReason.STILL_THERE, f"{who} was not yet known to be gone from {place(activity)}{then}"
        )
    if outcome.held_back_by not in (None, Refusal.TOO_BRIEF):
        held_back = _refused(activity, plan, outcome, outcome.held_back_by)
        return held_back._replace(clause=held_back.clause + then)
    key, advice = _remedy(activity, plan, Refusal.TOO_BRIEF)
    needs = f"the goal needs {lasting(activity.hold)}"
    if ending in _INTERRUPTIONS and not outcome.incident:
        clause = f"{_INTERRUPTIONS[ending]} when {_condition_clause(activity, plan, outcome, 'had been')}"
        return Diagnosis(
            WhyReason.CUT_SHORT, f"{clause} for {lasting(outcome.episode.duration)}, and {needs}"
        )
    so_far = min(activity.until - activity.shift, outcome.episode.last_held) - outcome.episode.began
    if plan.when is When.CROSSES:
        return Diagnosis(WhyReason.WAITING, f"{who} was at line '{plan.line}', and not yet clear of it{then}")
    if not activity.hold:
        return Diagnosis(WhyReason.WAITING, f"{who} was not yet confirmed{then}")
    if so_far >= activity.hold:
        held = _condition_clause(activity, plan, outcome, "was")
        clause = f"{held}, but not yet for {lasting(activity.hold)} without a break"
        return Diagnosis(WhyReason.WAITING, clause + then, key, advice)
    clause = f"{_condition_clause(activity, plan, outcome, 'had been')} for {lasting(so_far)}, and {needs}"
    return Diagnosis(WhyReason.WAITING, clause + then, key, advice)


def _condition_clause(activity: GoalActivity, plan: GoalPlan, outcome: EpisodeOutcome, verb: str) -> str:
    if plan.when is When.COUNT:
        return f"the count in {place(activity)} {verb} {plan.at_least} or more"
    if plan.when is When.ASK:
        return f'the answer to "{plan.question}" {verb} yes'
    if plan.when is When.ABSENT:
        return f"{place(activity)} {verb} empty"
    standing = " standing" if plan.when is When.LEFT_BEHIND else ""
    return f"{outcome.episode.subject} {verb}{standing} in {place(activity)}"


def _refused(activity: GoalActivity, plan: GoalPlan, outcome: EpisodeOutcome, refusal: Refusal) -> Diagnosis:
    if refusal is Refusal.UNNAMED:
        return unnamed(activity, plan, outcome.episode.subject or "it")
    return Diagnosis(
        refusal, _refusal_clause(activity, plan, outcome, refusal), *_remedy(activity, plan, refusal)
    )


def _remedy(activity: GoalActivity, plan: GoalPlan, refusal: Refusal) -> tuple[str | None, str | None]:
    """Returns the config key that would change a refusal, and how to change it."""
    takes_no_for = plan.when in (When.LEAVES, When.APPEARS, When.CROSSES, When.REMOVED)
    if refusal not in _REMEDIES or (refusal is Refusal.TOO_BRIEF and takes_no_for):
        return None, None
    key, advice = _REMEDIES[refusal]
    key = "without" if key == "with" and not plan.with_all else key
    return key and goal_key(activity, key), advice


def not_counted(activity: GoalActivity, plan: GoalPlan, subject: str, refusal: Refusal) -> Diagnosis:
    """Says why the goal did not take an entity into account."""
    if refusal is Refusal.UNNAMED:
        return unnamed(activity, plan, subject)
    clause = _unmet_condition_clause(activity, plan, subject, refusal)
    return Diagnosis(refusal, clause, *_remedy(activity, plan, refusal), activity.in_view.get(subject))


def _refusal_clause(activity: GoalActivity, plan: GoalPlan, outcome: EpisodeOutcome, refusal: Refusal) -> str:
    who, episode = outcome.episode.subject or "it", outcome.episode
    edge = "it would have fired" + (f" for {episode.subject}" if episode.subject else "")
    if outcome.decided is not None:
        edge += f" at {format_t(activity, outcome.decided - activity.shift)}"
    match refusal:
        case Refusal.TOO_BRIEF if episode.duration >= activity.hold:
            held = _condition_clause(activity, plan, outcome, "was")
            return f"{held}, but never for {lasting(activity.hold)} without a break"
        case Refusal.TOO_BRIEF:
            held = _condition_clause(activity, plan, outcome, "was")
            return f"{held} for only {lasting(episode.duration)}, and the goal needs {lasting(activity.hold)}"
        case Refusal.WRONG_DIRECTION:
            return f"{who} crossed line '{plan.line}' going {episode.value}, not {plan.direction}"
        case Refusal.ATTENDED:
            return f"{who} stood in {place(activity)}, but someone was with it"
        case Refusal.ALREADY_THERE:
            return f"{who} stood there before it was first detected, so it has not arrived"
        case Refusal.LOST_TRACK:
            return f"the track of {who} was lost, so nobody can say that it went"
    overruled = {
        Refusal.JUDGED_NO: f'the answer to "{plan.question}" was no',
        Refusal.UNCONFIRMED: f'the judge could not answer "{plan.question}"',
        Refusal.OFF_SCHEDULE: "that is outside the goal's schedule",
        Refusal.WRONG_MODE: f"the site's mode was '{outcome.mode}', in which the goal does not fire",
        Refusal.COOLDOWN: f"had fired less than {lasting(plan.cooldown)} before",
    }
    if refusal in overruled:
        return f"{edge}, but {overruled[refusal]}"
    return _unmet_condition_clause(activity, plan, who, refusal)


def _unmet_condition_clause(activity: GoalActivity, plan: GoalPlan, who: str, refusal: Refusal) -> str:
    entity = activity.in_view[who].entity if who in activity.in_view else None
    match refusal:
        case Refusal.LOW_SCORE:
            score = f"{entity.score:.2f}" if entity else "too low"
            return f"{who} scored {score}, and the goal needs {plan.min_score:g}"
        case Refusal.TOO_SMALL if entity:
            x1, y1, x2, y2 = clamp(entity.box)
            size = max(x2 - x1, y2 - y1)
            return f"{who} measured {size:.2f} of the picture, and the goal needs {plan.min_size:g}"
        case Refusal.TOO_SMALL:
            return f"{who} was smaller than {plan.min_size:g} of the picture"
        case Refusal.UNSURE_LABEL if entity and entity.naming and entity.naming.refutes:
            guess, opinion = entity.naming.refutes, entity.naming.label or "no"
            return f"the detector was unsure of '{guess}' for {who}, and the second opinion was '{opinion}'"
        case Refusal.UNSURE_LABEL:
            wanted = " or ".join(f"'{label}'" for label in plan.labels)
            last = (
                f", and was last labelled '{entity.label}'"
                if entity and not plan.accepts_label(entity.label)
                else ""
            )
            return f"{who} was not taken for {wanted} steadily enough{last}"
        case Refusal.WRONG_COMPANY:
            relations = [("with", relation) for relation in plan.with_all] + [
                ("without", relation) for relation in plan.without
            ]
            asked = ", ".join(
                f"{key} {relation.kind} {' or '.join(relation.others)}".strip() for key, relation in relations
            )
            return f"{who} was not in the company that the goal asks for ({asked})"
    return _why_silenced(refusal, who, plan, entity)


def _why_silenced(refusal: Refusal, who: str, plan: GoalPlan, entity: Entity | None) -> str:
    if refusal is Refusal.FALSE_ALARM:
        mark = f" in {entity.false_alarm}" if entity and entity.false_alarm else ""
        return f"{who} is the thing that was marked as a false alarm{mark}, in the same place"
    names = " or ".join(f"'{name}'" for name in plan.unless if not entity or name in entity.attributes)
    like = (
        f"{entity.attributes['name']}, which" if entity and "name" in entity.inherited else "something that"
    )
    whom = f"{who} looks like {like}" if refusal is Refusal.SILENCED_LOOKALIKE else who
    return f"{whom} was asserted to be {names or 'exempt'}"
