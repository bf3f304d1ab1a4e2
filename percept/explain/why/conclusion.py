"""Ranks the diagnoses of a goal's activity, and writes the explanation of what came nearest to firing."""

from __future__ import annotations

from collections.abc import Iterator

from percept.common.errors import suggest
from percept.common.geometry import clamp, foot
from percept.common.times import format_time
from percept.core.episodes import EndReason, Episode
from percept.core.gate import GOAL_OFF, Answer, Refusal, Verdict
from percept.core.inputs import DropReason
from percept.core.plan import GoalPlan, When
from percept.explain.why import candidates, silences
from percept.explain.why.activity import EpisodeOutcome, GoalActivity, ObservedEntity
from percept.explain.why.explanation import Explanation, WhyReason, stage_of
from percept.explain.why.wording import MAX_NAMED, Diagnosis, camera_key, format_t, frames, lasting, listed

MOSTLY = 0.5
"""The share of a range that must be blind, or of its frames dropped, for that to be the answer."""
FRESH = 60.0
"""Seconds for which something that fired, and now stands still, is still the likeliest thing meant."""
_UNRECOGNISED = WhyReason.WEAK_DETECTIONS, WhyReason.BRIEF_DETECTIONS, WhyReason.UNNAMED_MOTION
_ENDINGS = {
    EndReason.GAP_EXCEEDED: "it no longer held",
    EndReason.CONTRADICTED: "it no longer held",
    EndReason.SUBJECT_GONE: "its subject was gone",
    EndReason.RETRACTED: "someone gave it another label, or it stopped matching a marked false alarm",
    EndReason.DOUBTED: "the judge could no longer tell",
    EndReason.RECOVERED: "the camera recovered",
    EndReason.RECONFIGURED: "the goal was changed",
    EndReason.SCHEDULE_OPENED: "the schedule opened",
    EndReason.MODE_CHANGED: "the site's mode changed",
    EndReason.WATCH_ENDED: "the watch ended",
    EndReason.EVICTED: "the limit on open episodes was reached",
}


def conclude(activity: GoalActivity, outcome: EpisodeOutcome | None = None) -> Explanation:
    """Writes the explanation. With `outcome`, it is about that episode alone."""
    first, *rest = [candidates.about_episode(activity, outcome)] if outcome else _diagnoses(activity)
    outcome, observed = first.outcome, first.observed
    incident = outcome.incident if outcome else None
    verdict = _verdict(first)
    details = [*_frame_lines(activity, first), *_entity_lines(activity, first)]
    if outcome:
        details += [_episode_line(activity, outcome.episode), *_verdict_lines(activity, outcome, verdict)]
    elif first.reason is not WhyReason.NO_TRACE:
        details += _nearby_incident_lines(activity)
    others = [
        diagnosis.clause
        for diagnosis in rest
        if diagnosis.outcome or diagnosis.observed or diagnosis.reason in _UNRECOGNISED
    ]
    details += [f"Also, {clause}." for clause in others[: MAX_NAMED - 1]]
    if activity.recorded:
        began = format_time(activity.origin, activity.tz)
        details.append(f"Times are positions in {activity.source}, which began at {began}.")
    box = clamp(observed.entity.box) if observed else None
    if incident and first.reason is WhyReason.FIRED:
        box = incident.box
    return Explanation(
        activity.camera,
        activity.goal,
        stage_of(first.reason),
        first.reason,
        f"{_opening(first)}: {first.clause}.",
        tuple(details),
        first.setting,
        first.advice,
        outcome.episode.subject if outcome else observed.entity.symbol if observed else None,
        box,
        outcome.episode if outcome else None,
        verdict,
        incident.id if incident else None,
    )


def _opening(diagnosis: Diagnosis) -> str:
    if diagnosis.reason is WhyReason.NO_TRACE:
        return "Unknown"
    if diagnosis.reason is WhyReason.FIRED:
        return "Fired"
    return "Refused" if diagnosis.outcome and diagnosis.outcome.refusal else "Silent"


def _diagnoses(activity: GoalActivity) -> list[Diagnosis]:
    """Returns them best first. What was decided long ago, or only stands there, gives way to anything new."""
    if not activity.frames and not activity.blind:
        return [_without_frames(activity)]
    new: list[Diagnosis] = []
    old: list[Diagnosis] = []
    for outcome in activity.outcomes.values():
        (new if candidates.is_new(activity, outcome) else old).append(
            candidates.about_episode(activity, outcome)
        )
    ordered = [
        *(found for found in new if found.reason is WhyReason.FIRED),
        *(found for found in new if found.reason in GOAL_OFF),
        *(found for found in new if found.reason not in (WhyReason.FIRED, WhyReason.WAITING, *GOAL_OFF)),
        silences.unwatched(activity, MOSTLY) if activity.plan or not old else None,
        *(found for found in new if found.reason is WhyReason.WAITING),
        *(_weaker_diagnoses(activity, activity.plan, old) if activity.plan else old),
        silences.empty(activity)
        if activity.plan
        else Diagnosis(WhyReason.HEALTHY, "the camera did not have that fault"),
    ]
    return [diagnosis for diagnosis in ordered if diagnosis]


def _weaker_diagnoses(
    activity: GoalActivity, plan: GoalPlan, old: list[Diagnosis]
) -> Iterator[Diagnosis | None]:
    if plan.when is When.ASK:
        yield from old
        clause = f'there was no answer to "{plan.question}" for that time'
        if activity.doubt:
            yield Diagnosis(
                WhyReason.UNANSWERED, f"{clause} ({activity.doubt})", None, "See: percept questions"
            )
        else:
            yield Diagnosis(WhyReason.UNANSWERED, clause)
        return
    in_view = _entities_without_episode(activity, plan)
    yield from (found for found in old if _is_fresh(activity, plan, found))
    if plan.when in (When.COUNT, When.ABSENT) and not activity.outcomes:
        yield silences.about_place_goal(activity, plan)
    telling = [each for each in in_view if each.moved or (each.inside and each.naming)]
    yield from (silences.about_entity(activity, plan, observed) for observed in telling)
    # Whatever became an entity was an unmatched detection first.
    if not any(
        observed.entity.first_seen + activity.shift >= activity.since
        for observed in activity.in_view.values()
    ):
        yield silences.unrecognised(activity)
    yield from (found for found in old if not _is_fresh(activity, plan, found))
    if _may_have_missed_something(activity):
        yield silences.unwatched(activity, 0.0)
    yield from (
        silences.about_entity(activity, plan, observed) for observed in in_view if observed not in telling
    )


def _is_fresh(activity: GoalActivity, plan: GoalPlan, found: Diagnosis) -> bool:
    if found.observed is None or found.observed.moved or plan.when in (When.LEFT_BEHIND, When.REMOVED):
        return True
    return bool(
        found.outcome and found.outcome.decided is not None and activity.since - found.outcome.decided < FRESH
    )


def _entities_without_episode(activity: GoalActivity, plan: GoalPlan) -> list[ObservedEntity]:
    """Returns the entities that had no episode and were not counted, the nearest to firing first."""
    subjects = {outcome.episode.subject for outcome in activity.outcomes.values()}
    in_view = [
        observed
        for symbol, observed in activity.in_view.items()
        if symbol not in subjects
        and not (plan.when is When.COUNT and observed.label_matches and observed.inside)
    ]
    in_view.sort(key=lambda observed: silences.closeness_to_firing(observed, plan), reverse=True)
    return [] if plan.when is When.ABSENT else in_view


def _may_have_missed_something(activity: GoalActivity) -> bool:
    """Says whether a smaller loss of frames may still be why nothing was seen."""
    return (
        DropReason.OVER_BUDGET in activity.dropped
        or activity.dropped.total() >= 0.1 * activity.frames
        or bool(activity.blind)
    )


def _without_frames(activity: GoalActivity) -> Diagnosis:
    if activity.gap is not None:
        clause = f"that time fell between two frames, which were {lasting(activity.gap)} apart"
        return Diagnosis(
            WhyReason.BETWEEN_FRAMES, clause, camera_key(activity, "fps"), "Raise it to take more frames."
        )
    if activity.other_goals is None:
        return Diagnosis(
            WhyReason.NO_TRACE, f"the trace holds nothing of camera '{activity.camera}' at that time"
        )
    clause = f"camera '{activity.camera}' had no goal '{activity.goal}' at that time"
    return Diagnosis(WhyReason.NO_SUCH_GOAL, clause, None, suggest(activity.goal, activity.other_goals))


def _verdict(diagnosis: Diagnosis) -> Verdict | None:
    outcome, score = (
        diagnosis.outcome,
        round(diagnosis.observed.entity.score, 2) if diagnosis.observed else 0.0,
    )
    if outcome is None or (outcome.risen and outcome.decided is None):
        return None
    if outcome.incident and diagnosis.reason in (WhyReason.FIRED, WhyReason.ALREADY_FIRED):
        return outcome.incident.verdict
    denied = outcome.refusal not in (None, Refusal.UNCONFIRMED) or diagnosis.reason is Refusal.JUDGED_NO
    silenced = Refusal.SILENCED, Refusal.SILENCED_LOOKALIKE, Refusal.FALSE_ALARM
    overruled = *silenced, *GOAL_OFF, Refusal.COOLDOWN
    answer = Answer.YES if diagnosis.reason in overruled else Answer.NO if denied else Answer.UNKNOWN
    return Verdict(answer, score, diagnosis.reason.value)


def _frame_lines(activity: GoalActivity, diagnosis: Diagnosis) -> Iterator[str]:
    if activity.frames > 1:
        parts = [f"{activity.judged:,} judged"] if activity.judged else []
        parts += [f"{activity.skipped:,} skipped as unchanged"] if activity.skipped else []
        parts += [f"{number:,} dropped ({reason})" for reason, number in activity.dropped.most_common()]
        since, until = (format_t(activity, end - activity.shift) for end in (activity.since, activity.until))
        yield f"From {since} to {until} the watch took {frames(activity.frames)}: {', '.join(parts)}."
    for denial, number in activity.denied.most_common():
        yield f"In {frames(number)} that got a verdict, a detector call was due and was not made ({denial})."
    for reason, seconds in activity.blind.items():
        if reason != diagnosis.reason:
            yield f"For {lasting(seconds)} of that time {silences.UNWATCHED[reason].clause}."


def _entity_lines(activity: GoalActivity, diagnosis: Diagnosis) -> Iterator[str]:
    if diagnosis.observed:
        entity = diagnosis.observed.entity
        first = format_t(activity, entity.first_seen)
        yield f"{entity.symbol} came into view at {first}, as '{entity.label}' scoring {entity.score:.2f}."
    if others := [
        symbol for symbol, observed in activity.in_view.items() if observed is not diagnosis.observed
    ]:
        yield f"{'Also in' if diagnosis.observed else 'In'} view: {listed(others)}."


def _episode_line(activity: GoalActivity, episode: Episode) -> str:
    began = f"Episode {episode.id} held from {format_t(activity, episode.began)}"
    if episode.ending is None:
        return f"{began}, and was still open at {format_t(activity, episode.last_held)}."
    ending = f", and ended when {_ENDINGS[episode.ending]}" if episode.ending in _ENDINGS else ""
    return f"{began} for {lasting(episode.duration)}{ending}."


def _verdict_lines(activity: GoalActivity, outcome: EpisodeOutcome, verdict: Verdict | None) -> Iterator[str]:
    if outcome.incident:
        fired = outcome.incident.verdict
        yield (
            f"The verdict turned to yes at {format_t(activity, outcome.incident.t)} ({fired.reason}, "
            f"confidence {fired.confidence:.2f}), which fired {outcome.incident.id}."
        )
        if outcome.incident.box:
            x, y = foot(outcome.incident.box)
            yield f"{outcome.incident.subject} then stood at [{x:.2f}, {y:.2f}] of the picture."
    elif outcome.refusal and outcome.decided is not None and verdict:
        turn = "was yes, but" if verdict.answer is Answer.YES else "never became yes, so"
        when = format_t(activity, outcome.decided - activity.shift)
        yield f"The verdict {turn} it was refused as {outcome.refusal} at {when}."
    elif verdict:
        yield f"The verdict was {verdict.answer}, which does not fire."


def _nearby_incident_lines(activity: GoalActivity) -> Iterator[str]:
    for word, incident in ("last", activity.earlier), ("next", activity.later):
        if incident:
            whom = f" for {incident.subject}" if incident.subject else ""
            yield f"The goal {word} fired at {format_t(activity, incident.t)}{whom}, as {incident.id}."
