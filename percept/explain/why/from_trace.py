"""Answers from the chunks of a trace, for an incident or for a range of wall-clock time."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from datetime import tzinfo

from percept.common.times import format_time
from percept.core.incidents import Incident
from percept.core.records import BlindSpell
from percept.explain.why.conclusion import conclude
from percept.explain.why.explainer import Explainer
from percept.explain.why.explanation import Explanation, Stage, WhyReason
from percept.trace import TraceChunk, play

MOMENT_MARGIN = 2.0
"""Seconds on either side that belong to a moment."""
FOLLOW_UP = 300.0
"""For how long after a range its episodes are followed."""
_ROUNDING = 0.002
"""An incident's time is stored to the millisecond."""


def explain_range(
    chunks: Iterable[TraceChunk], camera: str, goal: str, since: float, until: float, tz: tzinfo
) -> Explanation:
    """Explains what a goal did in a range of time."""
    return _played(chunks, Explainer(camera, goal, since, until, wall=True, tz=tz)).explanation()


def explain_incident(chunks: Iterable[TraceChunk], incident: Incident, tz: tzinfo) -> Explanation:
    """Explains why an incident fired. Where the trace does not hold it, its own record must do."""
    span = incident.epoch - _ROUNDING, incident.epoch + _ROUNDING
    explainer = Explainer(incident.camera, incident.goal, *span, wall=True, tz=tz)
    _played(chunks, explainer, incident.episode).explanation()  # This also brings open episodes up to date.
    outcome = explainer.activity.outcomes.get(incident.episode)
    if outcome and outcome.incident:
        return conclude(explainer.activity, outcome)
    return _from_incident_alone(incident, tz)


def _played(chunks: Iterable[TraceChunk], explainer: Explainer, episode: str | None = None) -> Explainer:
    for played in play(_relevant_chunks(explainer, chunks, episode)):
        explainer.note(played)
    return explainer


def _relevant_chunks(
    explainer: Explainer, chunks: Iterable[TraceChunk], episode: str | None
) -> Iterator[TraceChunk]:
    """Skips chunks that come too late to matter, up to the next snapshot, since playing takes the time."""
    following = False
    for chunk in chunks:
        activity = explainer.activity
        if chunk.camera != activity.camera or not (following or chunk.start):
            continue
        if chunk.start and episode in activity.outcomes and chunk.origin + chunk.began <= activity.until:
            return  # Another pass over the recording would replace the one that fired.
        late = chunk.origin + chunk.began - activity.until
        reaches_back = any(
            isinstance(record, BlindSpell) and chunk.origin + record.since < activity.until
            for record in chunk.records
        )
        following = reaches_back or late <= (MOMENT_MARGIN if explainer.is_settled else FOLLOW_UP)
        if following:
            yield chunk


def _from_incident_alone(incident: Incident, tz: tzinfo) -> Explanation:
    who, verdict = f"{incident.subject} " if incident.subject else "", incident.verdict
    return Explanation(
        incident.camera,
        incident.goal,
        Stage.FIRED,
        WhyReason.FIRED,
        f"Fired: {who}{verdict.reason}, at {format_time(incident.epoch, tz)}.",
        (
            "The trace does not reach that time, so this is what the incident itself records.",
            f"In episode {incident.episode} the verdict was yes, with confidence {verdict.confidence:.2f}.",
        ),
        subject=incident.subject,
        box=incident.box,
        verdict=verdict,
        incident=incident.id,
    )
