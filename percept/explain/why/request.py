"""Answers a question as it was typed, from a trace or a state."""

from __future__ import annotations

from collections.abc import Mapping

from msgspec.structs import replace

from percept.common.errors import InputError
from percept.core.records import Fired
from percept.explain.why.explanation import Explanation, WhyReason
from percept.explain.why.from_state import explain_stored_incident, explain_stored_range
from percept.explain.why.from_trace import explain_incident, explain_range
from percept.explain.why.question import (
    WatchedCamera,
    asked_range,
    choose,
    watched_in_state,
    watched_in_trace,
)
from percept.explain.why.wording import on_recording
from percept.store.history import History
from percept.store.state import State
from percept.times import local
from percept.trace import Trace


def watched_cameras(source: Trace | State) -> dict[str, WatchedCamera]:
    if isinstance(source, Trace):
        cameras, place = watched_in_trace(source.chunks()), source.path
    else:
        with History(source) as history:
            cameras, place = watched_in_state(history), source.folder
    if not cameras:
        raise InputError("nothing has been watched here", file=place, hint="Check --state or --trace")
    return cameras


def explain_typed_incident(source: Trace | State, typed: str) -> Explanation:
    """By its id or by a handle of its evidence, since lists of incidents show only that."""
    name = typed.strip().casefold()
    if isinstance(source, Trace):
        for record in (record for chunk in source.chunks() for record in chunk.records):
            if isinstance(record, Fired) and name in (record.incident.id, *record.incident.evidence):
                return explain_incident(source.chunks(), record.incident)
        raise InputError(
            f"it holds no incident '{name}'", file=source.path, hint="'percept replay' lists them"
        )
    with History(source) as history, source.read_evidence() as evidence:
        episode = history.episode(evidence.episode_of(name) or "")
        incident = history.incident((episode and episode.incident) or name)
    if incident is None:
        hint = "'percept incidents' lists them"
        raise InputError(f"there is no incident '{name}'", file=source.folder, hint=hint)
    return explain_stored_incident(source, incident)


def explain_typed_time(
    source: Trace | State,
    cameras: Mapping[str, WatchedCamera],
    camera: str | None,
    goal: str | None,
    at: str,
    now: float,
) -> Explanation:
    camera, goal = choose(cameras, camera, goal)
    watched = cameras[camera]
    if isinstance(source, Trace):
        span = asked_range(at, watched, watched.origin + watched.t)
        chunks = (chunk for chunk in source.chunks() if span.run in (None, chunk.run))
        explanation = explain_range(chunks, camera, goal, span.since, span.until)
    else:
        span = asked_range(at, watched, now)
        if not watched.recorded and span.since > max(now, watched.origin + watched.t):
            raise InputError(f"'{at}' is in the future")
        explanation = explain_stored_range(source, camera, goal, span.since, span.until, span.run)
    if explanation.reason is WhyReason.NO_TRACE:
        return replace(explanation, details=(*explanation.details, _extent(watched)))
    return explanation


def _extent(watched: WatchedCamera) -> str:
    if watched.recorded:
        dated, end = local(watched.origin), on_recording(watched.t)
        return f"The camera's latest recording is dated {dated}, and was watched up to {end}."
    return f"The camera was last watched at {local(watched.origin + watched.t)}."
