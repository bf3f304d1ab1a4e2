"""Answers from a state folder: from its rolling trace, and from its records where that does not reach."""

from __future__ import annotations

import time
from dataclasses import dataclass
from datetime import tzinfo

from msgspec.structs import replace

from percept.common.times import format_time, from_rfc3339
from percept.core.gate import Refusal
from percept.core.incidents import Incident
from percept.core.inputs import BlindCause, SkipReason
from percept.delivery.outcomes import delivery_outcomes, in_brief
from percept.explain.why.conclusion import MOSTLY
from percept.explain.why.explanation import Cause, Explanation, WhyReason, stage_of
from percept.explain.why.from_trace import FOLLOW_UP, explain_incident, explain_range
from percept.explain.why.silences import UNWATCHED
from percept.explain.why.wording import MAX_NAMED, lasting
from percept.store.history import BlindInterval, Filter, History, StoredEpisode
from percept.store.state import State
from percept.store.timezone import state_timezone
from percept.trace import RollingTrace

_DOWN_AFTER = 10.0
"""Seconds without a heartbeat after which a live camera's watch is down."""
_EPISODES_SEARCHED = 500
"""How many earlier episodes are searched for one that lasted into the range."""


def explain_stored_incident(state: State, incident: Incident) -> Explanation:
    """Explains why a stored incident fired."""
    chunks = RollingTrace(state.trace).chunks(incident.camera, incident.epoch, incident.epoch + FOLLOW_UP)
    tz = state_timezone(state)
    return _with_deliveries(explain_incident(chunks, incident, tz), state, incident, tz)


def explain_stored_range(
    state: State, camera: str, goal: str, since: float, until: float, run: str | None = None
) -> Explanation:
    """Explains what a goal did in a range of time. `run` picks one of several recordings that overlap."""
    trace, tz = RollingTrace(state.trace), state_timezone(state)
    chunks = (each for each in trace.chunks(camera, since, until + FOLLOW_UP) if run in (None, each.run))
    explanation = explain_range(chunks, camera, goal, since, until, tz)
    if explanation.reason is WhyReason.NO_TRACE:
        coverage = trace.coverage(tz).replace("It goes", "The kept trace goes")
        explanation = replace(explanation, details=(f"{coverage}.",))
    if state.database.exists():
        with History(state) as history:
            explanation = _StoredRange(history, camera, goal, since, until, tz).complete(explanation)
            incident = history.incident(explanation.incident) if explanation.incident else None
        if incident:
            explanation = _with_deliveries(explanation, state, incident, tz)
    return replace(explanation, details=(*explanation.details, *trace.warnings))


def blind_intervals(history: History, camera: str, since: float, until: float) -> list[BlindInterval]:
    """Returns the stored ones that touch the range, and the time since a live camera's watch stopped."""
    intervals, now = [each for each in history.blind(since, until) if each.camera == camera], time.time()
    for status in history.cameras():
        stopped, is_down = status.origin + status.t, status.live and now - status.at > _DOWN_AFTER
        if status.camera == camera and is_down and stopped < until:
            intervals.append(BlindInterval(camera, stopped, now, BlindCause.WATCH_DOWN.value))
    return intervals


def _with_deliveries(explanation: Explanation, state: State, incident: Incident, tz: tzinfo) -> Explanation:
    outcomes = delivery_outcomes(state, incident, tz)
    answer = " ".join(filter(None, (explanation.answer, brief := in_brief(outcomes))))
    return replace(explanation, answer=answer, delivery=brief, deliveries=outcomes)


@dataclass(frozen=True)
class _StoredRange:
    """The stored episodes, incidents and blind intervals of one goal in one range of time."""

    history: History
    camera: str
    goal: str
    since: float
    until: float
    tz: tzinfo

    def complete(self, explanation: Explanation) -> Explanation:
        """Adds what the trace could not tell."""
        if explanation.reason is WhyReason.NO_TRACE:
            return self._without_trace(explanation)
        if explanation.reason in (SkipReason.NO_CHANGE, WhyReason.NOTHING_DETECTED):
            # A trace tells of downtime only once the watch is back, which may be long after.
            return self._if_mostly_blind(explanation) or explanation
        if explanation.reason is WhyReason.ALREADY_FIRED and explanation.episode and not explanation.incident:
            for episode in self._episodes():
                if episode.id == explanation.episode.id:
                    return self._about_episode(explanation, episode)
        return explanation

    def _without_trace(self, explanation: Explanation) -> Explanation:
        camera, goal, since, until = self.camera, self.goal, self.since, self.until
        episodes = [
            episode
            for episode in self._episodes()
            if episode.ending is None or from_rfc3339(episode.at) + episode.duration >= since
        ]
        funnel = self.history.funnel(since, until)
        rows = [row for row in funnel.rows() if (row.camera, row.goal) == (camera, goal)]
        details = [*explanation.details, *map(self._episode_line, episodes[-MAX_NAMED:])]
        details += [
            f"In the minutes round it the funnel counts {row.seen:,} frames seen, {row.judged:,} judged, "
            f"{row.refused:,} refused and {row.fired:,} fired."
            for row in rows
        ]
        if incidents := list(self.history.incidents(Filter(camera, goal, since=since, until=until, last=1))):
            return replace(explain_incident((), incidents[0], self.tz), details=tuple(details))
        if blind := self._if_mostly_blind(replace(explanation, details=tuple(details))):
            return blind
        details += map(self._blind_line, self._blind_intervals()[:MAX_NAMED])
        explanation = replace(explanation, details=tuple(details))
        if decided := [episode for episode in episodes if episode.incident or episode.refusal]:
            return self._about_episode(explanation, decided[-1])
        if not rows:
            return explanation
        advice = "Raise it to keep the trace for longer, and see that 'history.trace' is on."
        return replace(explanation, setting="history.trace_size", advice=advice)

    def _if_mostly_blind(self, explanation: Explanation) -> Explanation | None:
        intervals, since, until = self._blind_intervals(), self.since, self.until
        blind_for = sum(min(each.until, until) - max(each.since, since) for each in intervals)
        if blind_for <= MOSTLY * (until - since):
            return None
        reason = BlindCause(max(intervals, key=lambda each: each.until - each.since).cause)
        clause, _, advice = UNWATCHED[reason]
        details = *map(self._blind_line, intervals[:MAX_NAMED]), *explanation.details
        explanation = replace(explanation, details=details, setting=None, advice=advice)
        return _with_answer(explanation, reason, f"Silent: {clause}.")

    def _about_episode(self, explanation: Explanation, episode: StoredEpisode) -> Explanation:
        explanation = replace(explanation, subject=episode.subject, incident=episode.incident)
        what = f"this visit of {episode.subject}" if episode.subject else "this episode"
        if episode.refusal:
            answer = f"Refused: {what} was refused as {episode.refusal}."
            return _with_answer(explanation, Refusal(episode.refusal), answer)
        incident = self.history.incident(episode.incident) if episode.incident else None
        if incident is None:
            return explanation
        when = format_time(incident.epoch, self.tz)
        if incident.epoch >= self.until:
            return _with_answer(explanation, WhyReason.WAITING, f"Silent: {what} fired only at {when}.")
        answer = f"Silent: it had already fired for {what}, at {when}."
        return _with_answer(replace(explanation, verdict=incident.verdict), WhyReason.ALREADY_FIRED, answer)

    def _episodes(self) -> list[StoredEpisode]:
        wanted = Filter(self.camera, self.goal, until=self.until, last=_EPISODES_SEARCHED)
        return list(self.history.episodes(wanted))

    def _blind_intervals(self) -> list[BlindInterval]:
        return blind_intervals(self.history, self.camera, self.since, self.until)

    def _episode_line(self, episode: StoredEpisode) -> str:
        whose = f" of {episode.subject}" if episode.subject else ""
        began = format_time(from_rfc3339(episode.at), self.tz)
        length = f"for {lasting(episode.duration)}" if episode.ending else "with no end on record"
        refused = f"was refused as {episode.refusal}" if episode.refusal else "did not fire"
        outcome = f"fired {episode.incident}" if episode.incident else refused
        return f"Episode {episode.id}{whose} held from {began} {length}, and {outcome}."

    def _blind_line(self, interval: BlindInterval) -> str:
        since, until = format_time(interval.since, self.tz), format_time(interval.until, self.tz)
        return f"From {since} to {until} {UNWATCHED[BlindCause(interval.cause)].clause}."


def _with_answer(explanation: Explanation, reason: Cause, answer: str) -> Explanation:
    return replace(explanation, stage=stage_of(reason), reason=reason, answer=answer)
