"""Questions to a state folder: to its rolling trace, and to its records where that does not reach."""

from __future__ import annotations

import time
from datetime import datetime

from msgspec.structs import replace

from percept.core.gate import Refusal
from percept.core.incidents import Incident
from percept.core.inputs import BlindCause, SkipReason
from percept.explain.why.conclusion import MOSTLY
from percept.explain.why.explanation import Cause, Explanation, WhyReason, stage_of
from percept.explain.why.from_trace import FOLLOW_UP, explain_incident, explain_range
from percept.explain.why.silences import UNWATCHED
from percept.explain.why.wording import MAX_NAMED, lasting
from percept.store.history import BlindInterval, Filter, History, StoredEpisode
from percept.store.state import State
from percept.times import local
from percept.trace import RollingTrace

_SILENT_FOR = 10.0
"""Seconds without a heartbeat after which a live camera's watch is down."""
_LOOK_BACK = 500
"""How many earlier episodes are searched for one that lasted into the span."""


def explain_stored_incident(state: State, incident: Incident) -> Explanation:
    kept = RollingTrace(state.trace)
    return explain_incident(
        kept.chunks(incident.camera, incident.epoch, incident.epoch + FOLLOW_UP), incident
    )


def explain_stored_range(
    state: State, camera: str, goal: str, since: float, until: float, run: str | None = None
) -> Explanation:
    """`run` picks one of several recordings whose dates overlap."""
    kept = RollingTrace(state.trace)
    chunks = (s for s in kept.chunks(camera, since, until + FOLLOW_UP) if run in (None, s.run))
    explanation = explain_range(chunks, camera, goal, since, until)
    if explanation.reason is WhyReason.NO_TRACE:
        explanation = replace(
            explanation, details=(f"{kept.coverage().replace('It goes', 'The kept trace goes')}.",)
        )
    if state.database.exists():
        with History(state) as history:
            explanation = _with_records(explanation, history, since, until)
    return replace(explanation, details=(*explanation.details, *kept.warnings))


def _with_records(explanation: Explanation, history: History, since: float, until: float) -> Explanation:
    if explanation.reason is WhyReason.NO_TRACE:
        return _from_records(explanation, history, since, until)
    if explanation.reason in (SkipReason.NO_CHANGE, WhyReason.NOTHING_DETECTED):
        # A trace tells of downtime only once the watch is back, which may be long after.
        return _unwatched(explanation, history, since, until) or explanation
    if explanation.reason is WhyReason.ALREADY_FIRED and explanation.episode and not explanation.incident:
        for episode in list(
            history.episodes(Filter(explanation.camera, explanation.goal, until=until, last=_LOOK_BACK))
        ):
            if episode.id == explanation.episode.id:
                return _about(explanation, episode, history, until)
    return explanation


def _from_records(explanation: Explanation, history: History, since: float, until: float) -> Explanation:
    about = explanation.camera, explanation.goal
    episodes = [
        episode
        for episode in history.episodes(Filter(*about, until=until, last=_LOOK_BACK))
        if episode.ending is None or _began(episode) + episode.duration >= since
    ]
    rows = [row for row in history.funnel(since, until).rows() if (row.camera, row.goal) == about]
    details = [*explanation.details, *map(_episode_line, episodes[-MAX_NAMED:])]
    details += [
        f"In the minutes round it the funnel counts {row.seen:,} frames seen, {row.judged:,} judged, "
        f"{row.refused:,} refused and {row.fired:,} fired."
        for row in rows
    ]
    explanation = replace(explanation, details=tuple(details))
    if incidents := list(history.incidents(Filter(*about, since=since, until=until, last=1))):
        return replace(explain_incident((), incidents[0]), details=explanation.details)
    if blind := _unwatched(explanation, history, since, until):
        return blind
    explanation = replace(
        explanation,
        details=(*details, *map(_blind_line, _blind(explanation, history, since, until)[:MAX_NAMED])),
    )
    if decided := [episode for episode in episodes if episode.incident or episode.refusal]:
        return _about(explanation, decided[-1], history, until)
    if not rows:
        return explanation
    advice = "Raise it to keep the trace for longer, and see that 'history.trace' is on."
    return replace(explanation, setting="history.trace_size", advice=advice)


def _blind(explanation: Explanation, history: History, since: float, until: float) -> list[BlindInterval]:
    spells = [spell for spell in history.blind(since, until) if spell.camera == explanation.camera]
    for last in history.cameras():
        stopped, now = last.origin + last.t, time.time()
        if (
            last.camera == explanation.camera
            and last.live
            and stopped < until
            and now - last.at > _SILENT_FOR
        ):
            spells.append(BlindInterval(explanation.camera, stopped, now, BlindCause.WATCH_DOWN.value))
    return spells


def _unwatched(explanation: Explanation, history: History, since: float, until: float) -> Explanation | None:
    spells = _blind(explanation, history, since, until)
    if sum(min(spell.until, until) - max(spell.since, since) for spell in spells) <= MOSTLY * (until - since):
        return None
    reason = BlindCause(max(spells, key=lambda spell: spell.until - spell.since).cause)
    clause, _, advice = UNWATCHED[reason]
    details = *map(_blind_line, spells[:MAX_NAMED]), *explanation.details
    return replace(
        _answered(explanation, reason, f"Silent: {clause}."), details=details, setting=None, advice=advice
    )


def _about(explanation: Explanation, episode: StoredEpisode, history: History, until: float) -> Explanation:
    explanation = replace(explanation, subject=episode.subject, incident=episode.incident)
    what = f"this visit of {episode.subject}" if episode.subject else "this episode"
    if episode.refusal:
        return _answered(
            explanation, Refusal(episode.refusal), f"Refused: {what} was refused as {episode.refusal}."
        )
    incident = history.incident(episode.incident) if episode.incident else None
    if incident is None:
        return explanation
    if incident.epoch >= until:
        return _answered(
            explanation, WhyReason.WAITING, f"Silent: {what} fired only at {local(incident.epoch)}."
        )
    answer = f"Silent: it had already fired for {what}, at {local(incident.epoch)}."
    return replace(_answered(explanation, WhyReason.ALREADY_FIRED, answer), verdict=incident.verdict)


def _answered(explanation: Explanation, reason: Cause, answer: str) -> Explanation:
    return replace(explanation, stage=stage_of(reason), reason=reason, answer=answer)


def _began(episode: StoredEpisode) -> float:
    return datetime.fromisoformat(episode.at).timestamp()


def _episode_line(episode: StoredEpisode) -> str:
    whose = f" of {episode.subject}" if episode.subject else ""
    length = f"for {lasting(episode.duration)}" if episode.ending else "with no end on record"
    refused = f"was refused as {episode.refusal}" if episode.refusal else "did not fire"
    outcome = f"fired {episode.incident}" if episode.incident else refused
    return f"Episode {episode.id}{whose} held from {local(_began(episode))} {length}, and {outcome}."


def _blind_line(spell: BlindInterval) -> str:
    return f"From {local(spell.since)} to {local(spell.until)} {UNWATCHED[BlindCause(spell.cause)][0]}."
