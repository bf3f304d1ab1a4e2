"""Questions to a trace, by the wall clock."""

from __future__ import annotations

from collections.abc import Iterable, Iterator

from percept.core.incidents import Incident
from percept.core.records import BlindSpell
from percept.explain.why.conclusion import conclude
from percept.explain.why.explainer import Explainer
from percept.explain.why.explanation import Explanation, Stage, WhyReason
from percept.times import local
from percept.trace import TraceChunk, play

MOMENT_MARGIN = 2.0
"""Seconds on either side that belong to a moment."""
FOLLOW_UP = 300.0
"""For how long after a span its episodes are followed."""
_ROUNDING = 0.002


def explain_range(
    chunks: Iterable[TraceChunk], camera: str, goal: str, since: float, until: float
) -> Explanation:
    return _ask(chunks, Explainer(camera, goal, since, until, wall=True)).explanation()


def explain_incident(chunks: Iterable[TraceChunk], incident: Incident) -> Explanation:
    """Where the trace does not hold it, the incident speaks for itself."""
    span = incident.epoch - _ROUNDING, incident.epoch + _ROUNDING
    explainer = _ask(chunks, Explainer(incident.camera, incident.goal, *span, wall=True), incident.episode)
    explainer.explanation()
    case = explainer.activity.outcomes.get(incident.episode)
    return conclude(explainer.activity, case) if case and case.incident else _from_record(incident)


def _ask(chunks: Iterable[TraceChunk], explainer: Explainer, episode: str | None = None) -> Explainer:
    for played in play(_bearing_on(explainer, chunks, episode)):
        explainer.note(played)
    return explainer


def _bearing_on(
    explainer: Explainer, chunks: Iterable[TraceChunk], episode: str | None
) -> Iterator[TraceChunk]:
    """Playing is what takes time, so what comes too late is passed over, up to the next snapshot."""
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


def _from_record(incident: Incident) -> Explanation:
    who, verdict = f"{incident.subject} " if incident.subject else "", incident.verdict
    return Explanation(
        incident.camera,
        incident.goal,
        Stage.FIRED,
        WhyReason.FIRED,
        f"Fired: {who}{verdict.reason}, at {local(incident.epoch)}.",
        (
            "The trace does not reach that time, so this is what the incident itself records.",
            f"In episode {incident.episode} the verdict was yes, with confidence {verdict.confidence:.2f}.",
        ),
        subject=incident.subject,
        box=incident.box,
        verdict=verdict,
        incident=incident.id,
    )
