"""Diagnoses for a goal that had no episode: nothing watched, nothing was there, or it was the wrong thing."""

from __future__ import annotations

from typing import NamedTuple

from percept.core.goals.base import is_person
from percept.core.inputs import CREATE_SCORE, MOTION_LABEL, BlindCause, DropReason, SkipReason
from percept.core.plan import GoalPlan, When
from percept.explain.why.activity import GoalActivity, ObservedEntity
from percept.explain.why.candidates import not_counted
from percept.explain.why.explanation import WhyReason
from percept.explain.why.naming import named_otherwise
from percept.explain.why.wording import (
    Diagnosis,
    camera_key,
    format_t,
    frames,
    goal_key,
    lasting,
    listed,
    place,
)


class UnwatchedWording(NamedTuple):
    """How an answer tells of one cause of blind time or of dropped frames."""

    clause: str
    key: str | None = None
    """The camera's config key that the advice is about."""
    advice: str | None = None


UNWATCHED: dict[BlindCause | DropReason, UnwatchedWording] = {
    BlindCause.WATCH_DOWN: UnwatchedWording(
        "the watch was not running", None, "Run it as a service, so that it restarts."
    ),
    BlindCause.LINK_LOST: UnwatchedWording(
        "the link to the camera was down", None, "Check the camera's power and network."
    ),
    BlindCause.NO_INPUT: UnwatchedWording("the source gave no frames"),
    BlindCause.BACKLOG_SHED: UnwatchedWording(
        "a worker's records were lost while it could not reach the watch"
    ),
    DropReason.FROZEN: UnwatchedWording("the picture was frozen", None, "Check the camera."),
    DropReason.COVERED: UnwatchedWording("the camera was covered", None, "Check the camera."),
    DropReason.SHED: UnwatchedWording(
        "frames were shed, since the machine fell behind", "fps", "Lower it to lighten the load."
    ),
    DropReason.SCENE_CHANGE: UnwatchedWording(
        "the whole scene changed, as when a light goes on or the camera moves"
    ),
    DropReason.DAMAGED: UnwatchedWording(
        "frames were damaged", None, "Check the recording, or the camera's network."
    ),
    DropReason.DETECTOR_FAILED: UnwatchedWording(
        "the detector failed", "detector", "Test it with 'percept doctor CONFIG'."
    ),
    DropReason.OVER_BUDGET: UnwatchedWording(
        "something moved, but the detector's budget was spent",
        "budget",
        "Raise or remove it to give the detector more calls.",
    ),
    DropReason.AWAITING_DETECTOR: UnwatchedWording(
        "the detector had not answered yet", "detector", "A quicker one answers sooner."
    ),
}


def unwatched(activity: GoalActivity, share: float) -> Diagnosis | None:
    """Names the cause, if at least that share of the time was blind or of the frames was dropped."""
    reason: BlindCause | DropReason
    if activity.blind and (
        sum(activity.blind.values()) >= share * (activity.until - activity.since) or not activity.frames
    ):
        reason = max(activity.blind, key=activity.blind.__getitem__)
        extent = f"for {lasting(activity.blind[reason])} of that time"
    elif activity.dropped and activity.dropped.total() >= share * activity.frames:
        reason, number = activity.dropped.most_common(1)[0]
        extent = f"{number:,} of {frames(activity.frames)}"
    else:
        return None
    clause, key, advice = UNWATCHED[reason]
    return Diagnosis(reason, f"{clause} ({extent})", key and camera_key(activity, key), advice)


def unrecognised(activity: GoalActivity) -> Diagnosis | None:
    """Tells of motion or detections that never became an entity, if there were any."""
    unmatched = activity.unmatched
    if activity.undetected_motion and activity.undetected_motion >= unmatched.frames:
        clause = (
            f"something moved in {frames(activity.undetected_motion)}, but the detector did not run on it"
        )
        lost = activity.denied + activity.dropped
        reason = max(DropReason.OVER_BUDGET, DropReason.AWAITING_DETECTOR, key=lost.__getitem__)
        _, key, advice = UNWATCHED[reason]
        return Diagnosis(WhyReason.UNNAMED_MOTION, clause, key and camera_key(activity, key), advice)
    if not unmatched.frames:
        return None
    found = f"'{unmatched.label}' was detected in {frames(unmatched.frames)}"
    if unmatched.score < CREATE_SCORE:
        clause = f"{found}, but scored at most {unmatched.score:.2f}, and an entity needs {CREATE_SCORE:g}"
        key = camera_key(activity, "detector") if activity.detector else None
        return Diagnosis(
            WhyReason.WEAK_DETECTIONS, clause, key, "A stronger detector or a closer view may help."
        )
    clause = f"{found}, too briefly or unsteadily to become an entity"
    return Diagnosis(
        WhyReason.BRIEF_DETECTIONS, clause, camera_key(activity, "fps"), "More frames confirm it sooner."
    )


def empty(activity: GoalActivity) -> Diagnosis:
    """Says that nothing was there to be watched, which is the answer when no other fits."""
    for key, number in activity.ruled_out.most_common(1):
        clause = f"something was detected in {frames(number)}, but the camera's '{key}' rules it out"
        return Diagnosis(
            WhyReason.RULED_OUT, clause, camera_key(activity, key), "Change it to be told of it."
        )
    if not activity.judged:
        return Diagnosis(SkipReason.NO_CHANGE, "nothing changed in the picture")
    if not activity.detector:
        return Diagnosis(WhyReason.NOTHING_DETECTED, "the source's detections hold nothing there")
    advice = "If something was there, try another detector, and see that 'ignore' does not cover the place."
    return Diagnosis(
        WhyReason.NOTHING_DETECTED, "nothing was detected", camera_key(activity, "detector"), advice
    )


def about_place_goal(activity: GoalActivity, plan: GoalPlan) -> Diagnosis | None:
    """Says that the zone held too few for `count`, or was not empty for `absent`."""
    inside = [
        observed for observed in activity.in_view.values() if observed.inside and observed.label_matches
    ]
    if plan.when is When.ABSENT:
        there = [observed.entity.symbol for observed in inside if not observed.held_back_by]
        if there:
            return Diagnosis(WhyReason.OCCUPIED, f"{place(activity)} was not empty: it held {listed(there)}")
        return Diagnosis(WhyReason.OCCUPIED, f"{place(activity)} was not yet known to be empty")
    held_back = [
        (observed.entity.symbol, observed.held_back_by) for observed in inside if observed.held_back_by
    ]
    if held_back and activity.highest_count + len(held_back) >= plan.at_least:
        return not_counted(activity, plan, *held_back[0])
    if not activity.highest_count:
        return None
    clause = (
        f"the count in {place(activity)} reached {activity.highest_count}, and the goal needs {plan.at_least}"
    )
    return Diagnosis(
        WhyReason.TOO_FEW, clause, goal_key(activity, "at_least"), "Lower it to be told of fewer."
    )


def closeness_to_firing(observed: ObservedEntity, plan: GoalPlan) -> tuple[bool, ...]:
    """Returns a key that sorts entities by how near they came to firing."""
    there = observed.crossed_line or observed.went_round_line if plan.segment else observed.inside
    return observed.label_matches and there, observed.label_matches, there, observed.moved


def about_entity(activity: GoalActivity, plan: GoalPlan, observed: ObservedEntity) -> Diagnosis:
    """Says why an entity that was in view opened no episode."""
    return _about_entity(activity, plan, observed)._replace(observed=observed)


def _about_entity(activity: GoalActivity, plan: GoalPlan, observed: ObservedEntity) -> Diagnosis:
    entity, who = observed.entity, observed.entity.symbol
    if not observed.label_matches:
        if diagnosis := named_otherwise(activity, plan, observed):
            return diagnosis
        key = goal_key(activity, "label")
        if is_person(entity) and plan.accepts_label(entity.label):
            return Diagnosis(
                WhyReason.WRONG_LABEL, f"{who} was taken for a person, and the goal is about things"
            )
        wanted = listed([f"'{label}'" for label in plan.labels], "or")
        clause = f"{who} was labelled '{entity.label}', and the goal asks for {wanted}"
        if entity.label == MOTION_LABEL:
            advice = (
                "It moved, but the detector did not name it. If 'percept doctor' shows that the detector "
                "keeps up, try a stronger one or a closer view."
            )
            return Diagnosis(WhyReason.WRONG_LABEL, clause, camera_key(activity, "detector"), advice)
        return Diagnosis(WhyReason.WRONG_LABEL, clause, key, f"Add '{entity.label}' to be told of it.")
    if plan.segment:
        return _about_line(activity, plan, observed)
    if not observed.inside:
        x, y = observed.point
        clause = f"{who} stayed outside {place(activity)}, standing last at [{x:.2f}, {y:.2f}]"
        advice = "To include it, widen the zone. A thing stands at the bottom centre of its box."
        return Diagnosis(WhyReason.OUTSIDE_ZONE, clause, camera_key(activity, f"zones.{plan.zone}"), advice)
    if observed.held_back_by:
        return not_counted(activity, plan, who, observed.held_back_by)
    if plan.when is When.LEFT_BEHIND and observed.stood:
        return Diagnosis(WhyReason.NOT_NEW, f"{who} has stood there since the watch began, so nobody left it")
    if plan.when in (When.LEFT_BEHIND, When.REMOVED):
        return Diagnosis(
            WhyReason.NOT_STILL, f"{who} had not stood still in {place(activity)} for long enough"
        )
    return Diagnosis(WhyReason.WAITING, f"{who} had only just been seen")


def _about_line(activity: GoalActivity, plan: GoalPlan, observed: ObservedEntity) -> Diagnosis:
    who, line, key = observed.entity.symbol, f"line '{plan.line}'", camera_key(activity, f"lines.{plan.line}")
    if observed.went_round_line:
        advice = "Lengthen it: a thing stands at the bottom centre of its box."
        return Diagnosis(WhyReason.ROUND_THE_LINE, f"{who} went round the end of {line}", key, advice)
    if observed.crossed_line:
        clause = f"{who} reached {line}, but had not got from clear on one side to clear on the other"
        return Diagnosis(WhyReason.NOT_CROSSED, clause, key, "Put it where people are in view on both sides.")
    if (fired := activity.earlier) and fired.subject == who:
        clause = f"it had already fired when {who} crossed {line}, at {format_t(activity, fired.t)}"
        return Diagnosis(WhyReason.ALREADY_FIRED, clause)
    return Diagnosis(WhyReason.NOT_CROSSED, f"{who} stayed on one side of {line}")
