"""Builds a camera's timeline from its trace: lanes of entities, episodes, incidents and refusals.

It reads what the watch recorded and replays nothing, so it is quick however busy the scene was.
Every time here is in seconds past 1970. The visualizer sends these records as JSON.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from enum import StrEnum
from math import inf

from msgspec import Struct

from percept.core.entities import Departed, Entity
from percept.core.episodes import Episode, EpisodeEnded, EpisodeOpened
from percept.core.inputs import CameraFault, Dropped, Observation, Reconfigure, Skipped
from percept.core.plan import CameraPlan
from percept.core.records import BlindSpell, Fired, Record, Refused
from percept.trace import TraceChunk
from percept.trace.player import restored_core

MAX_ENTITIES = 300
MAX_MARKS = 2000
"""The limit for each of episodes, incidents, refusals and spans."""
SPAN_JOIN_GAP = 1.0
"""Spans with the same cause are joined if they are closer than this many seconds."""


class TimelinePart(StrEnum):
    """The parts of a timeline that each have a limit on their size."""

    ENTITIES = "entities"
    EPISODES = "episodes"
    INCIDENTS = "incidents"
    REFUSALS = "refusals"
    SPANS = "spans"


class Truncation(Struct):
    """A part that reached its limit. It is complete up to `since`, so ask again from there for the rest."""

    part: TimelinePart
    since: float
    left_out: int = 0


class EntityLane(Struct):
    """The time for which one entity was in view."""

    symbol: str
    label: str
    since: float
    until: float
    run: str
    departure: str | None = None


class EpisodeBar(Struct):
    """One episode of a goal, with the incident or the refusal that it led to."""

    id: str
    subject: str | None
    value: str
    since: float
    until: float
    ending: str | None = None
    incident: str | None = None
    refusal: str | None = None


class IncidentMarker(Struct, frozen=True):
    """The moment at which a goal fired."""

    id: str
    epoch: float
    subject: str | None
    episode: str
    reason: str


class RefusalMarker(Struct, frozen=True):
    """The moment at which the gate refused a candidate."""

    epoch: float
    subject: str | None
    episode: str
    reason: str


class GoalLane(Struct):
    """Everything that happened to one goal."""

    goal: str
    episodes: list[EpisodeBar] = []
    incidents: list[IncidentMarker] = []
    refusals: list[RefusalMarker] = []


class TimelineSpan(Struct):
    """A time in which the camera was blind or its frames were dropped."""

    since: float
    until: float
    cause: str


class CameraTimeline(Struct):
    """What one camera saw, and what its goals did, in a range of time."""

    camera: str
    since: float | None = None
    until: float | None = None
    """`since` and `until` bound the part of the range that the trace covers. Both are None if none is."""
    origin: float = 0.0
    """When `t` was 0, in the latest run."""
    live: bool = False
    plan: CameraPlan | None = None
    """The camera's plan at the end of the range."""
    entities: list[EntityLane] = []
    """Those that have departed. Only a replay knows of the others."""
    goals: list[GoalLane] = []
    blind: list[TimelineSpan] = []
    dropped: list[TimelineSpan] = []
    cuts: list[Truncation] = []


def timeline(
    chunks: Iterable[TraceChunk],
    camera: str,
    since: float | None = None,
    until: float | None = None,
    blind: Iterable[TimelineSpan] = (),
) -> CameraTimeline:
    """Returns the camera's timeline. Chunks from after the range tell how its episodes and entities ended.

    `blind` is blind time that is known otherwise, since a trace tells of it only when it is over. Where the
    trace goes over a recording twice, each goal and each moment is shown once.
    """
    builder = _TimelineBuilder(camera, -inf if since is None else since, inf if until is None else until)
    for chunk in chunks_up_to(chunks, camera, inf):
        builder.add(chunk)
    return builder.finish(blind)


def chunks_up_to(chunks: Iterable[TraceChunk], camera: str, until: float) -> Iterator[TraceChunk]:
    """Yields the camera's chunks that begin by `until`. After a skipped one, it resumes at a snapshot."""
    following = False
    for chunk in chunks:
        if chunk.camera == camera and (following or chunk.start):
            following = chunk.origin + chunk.began <= until
            if following:
                yield chunk


def lane_of(entity: Entity, run: str, origin: float, departure: str | None = None) -> EntityLane:
    """Returns the time from when the entity was first seen to when it last was."""
    times = origin + entity.first_seen, origin + entity.last_seen
    return EntityLane(entity.symbol, entity.label, *times, run, departure)


class _TimelineBuilder:
    """Collects a `CameraTimeline` from a camera's chunks."""

    def __init__(self, camera: str, since: float, until: float) -> None:
        self.since, self.until = since, until
        self._out = CameraTimeline(camera)
        self._goals: dict[str, GoalLane] = {}
        self._bars: dict[str, EpisodeBar] = {}
        self._open: dict[str, tuple[str, EpisodeBar]] = {}
        """The episodes without an end so far, each with its goal."""
        self._listed: dict[TimelinePart, set[object]] = {part: set() for part in TimelinePart}
        self._cuts: dict[TimelinePart, Truncation] = {}
        self._plan: CameraPlan | None = None
        self._latest = self._watched = -inf
        """When the latest input came, and the latest frame that was not dropped."""

    def add(self, chunk: TraceChunk) -> None:
        if chunk.start:
            self._begin(chunk, chunk.start)
        first = last = None
        for given in chunk.inputs:
            now = chunk.origin + given.t
            if isinstance(given, Observation | Skipped):
                self._watched = now
            elif isinstance(given, Dropped):
                began = min(max(self._latest, now - SPAN_JOIN_GAP), now)
                self._span(self._out.dropped, TimelineSpan(began, now, given.reason))
            elif isinstance(given, Reconfigure) and now <= self.until:
                self._plan = given.plan
            if self.since <= now <= self.until:
                first, last = now if first is None else first, now
            self._latest = now
        if first is not None and last is not None:
            self._cover(first, last)
            self._out.origin, self._out.live, self._out.plan = (
                chunk.origin,
                chunk.source_info.live,
                self._plan,
            )
            for goal in self._plan.goals if self._plan else ():
                self._lane(goal.name)
        for record in chunk.records:
            self._record(record, chunk)

    def finish(self, blind: Iterable[TimelineSpan]) -> CameraTimeline:
        self._leave()
        out = self._out
        for span in blind:
            self._span(out.blind, span)
        out.blind, out.dropped = _joined(out.blind), _joined(out.dropped)
        out.entities.sort(key=lambda lane: lane.since)
        out.goals, out.cuts = list(self._goals.values()), list(self._cuts.values())
        for lane in out.goals:
            lane.episodes.sort(key=lambda bar: bar.since)
        return out

    def _cover(self, since: float, until: float) -> None:
        out = self._out
        out.since = since if out.since is None else min(out.since, since)
        out.until = until if out.until is None else max(out.until, until)

    def _begin(self, chunk: TraceChunk, snapshot: bytes) -> None:
        """Takes the plan and the open episodes from a snapshot."""
        self._leave()
        core = restored_core(snapshot)
        self._plan, self._latest, self._watched = core.plan, -inf, -inf
        for span in core.log.open_spans():
            self._opened(span.episode(), chunk.origin)

    def _leave(self) -> None:
        """Extends the open episodes as far as the camera watched. A fault also holds while it does not."""
        for goal, bar in self._open.values():
            reached = self._latest if goal in list(CameraFault) else self._watched
            bar.until = max(bar.until, reached)
            self._list(goal, bar)
        self._open = {}

    def _is_new(self, part: TimelinePart, key: object, epoch: float) -> bool:
        """Counts an item of the part, and says whether it is within the limit and was not met before."""
        listed = self._listed[part]
        if key in listed:
            return False
        listed.add(key)
        if len(listed) <= (MAX_ENTITIES if part is TimelinePart.ENTITIES else MAX_MARKS):
            return True
        self._cuts.setdefault(part, Truncation(part, epoch)).left_out += 1
        return False

    def _lane(self, goal: str) -> GoalLane:
        return self._goals.setdefault(goal, GoalLane(goal))

    def _record(self, record: Record, chunk: TraceChunk) -> None:
        now = chunk.origin + record.t
        match record:
            case BlindSpell():
                self._span(self._out.blind, TimelineSpan(chunk.origin + record.since, now, record.cause))
            case EpisodeOpened():
                self._opened(record.episode, chunk.origin)
            case EpisodeEnded(episode=episode):
                bar = self._opened(episode, chunk.origin)
                bar.until, bar.ending = chunk.origin + episode.last_held, episode.ending
                self._list(*self._open.pop(episode.id))
            case Fired(incident=fired):
                self._bar(fired.episode).incident, now = fired.id, chunk.origin + fired.t
                if self.since <= now <= self.until and self._is_new(TimelinePart.INCIDENTS, fired.id, now):
                    mark = IncidentMarker(fired.id, now, fired.subject, fired.episode, fired.verdict.reason)
                    self._lane(fired.goal).incidents.append(mark)
            case Refused():
                self._bar(record.episode).refusal = record.reason
                if self.since <= now <= self.until and self._is_new(
                    TimelinePart.REFUSALS, record.episode, now
                ):
                    refusal = RefusalMarker(now, record.subject, record.episode, record.reason)
                    self._lane(record.goal).refusals.append(refusal)
            case Departed():
                lane = lane_of(record.entity, chunk.run, chunk.origin, record.reason)
                key = lane.run, lane.symbol
                if self._touches(lane) and self._is_new(TimelinePart.ENTITIES, key, lane.since):
                    self._out.entities.append(lane)

    def _touches(self, part: EntityLane | EpisodeBar | TimelineSpan) -> bool:
        return part.since <= self.until and part.until >= self.since

    def _opened(self, episode: Episode, origin: float) -> EpisodeBar:
        if episode.id not in self._open:
            times = origin + episode.began, origin + episode.last_held
            bar = self._bars.get(episode.id) or EpisodeBar(episode.id, episode.subject, episode.value, *times)
            self._open[episode.id] = episode.condition, bar
        return self._open[episode.id][1]

    def _bar(self, episode: str) -> EpisodeBar:
        """Returns the episode's bar, or one that is shown nowhere if it has none."""
        if episode in self._open:
            return self._open[episode][1]
        return self._bars.get(episode) or EpisodeBar(episode, None, "", inf, inf)

    def _list(self, goal: str, bar: EpisodeBar) -> None:
        if self._touches(bar) and self._is_new(TimelinePart.EPISODES, bar.id, bar.since):
            self._bars[bar.id] = bar
            self._lane(goal).episodes.append(bar)
        bar.until = min(bar.until, self.until)

    def _span(self, spans: list[TimelineSpan], span: TimelineSpan) -> None:
        if not self._touches(span):
            return
        span = TimelineSpan(max(span.since, self.since), min(span.until, self.until), span.cause)
        self._cover(span.since, span.until)
        key = span.cause, span.since, span.until
        if not (spans and _extend(spans[-1], span)) and self._is_new(TimelinePart.SPANS, key, span.since):
            spans.append(span)


def _extend(span: TimelineSpan, later: TimelineSpan) -> bool:
    """Makes a span take in one that carries it on, and says whether it did."""
    if joins := span.cause == later.cause and span.since <= later.since < span.until + SPAN_JOIN_GAP:
        span.until = max(span.until, later.until)
    return joins


def _joined(spans: list[TimelineSpan]) -> list[TimelineSpan]:
    joined: list[TimelineSpan] = []
    for span in sorted(spans, key=lambda span: (span.cause, span.since)):
        if not (joined and _extend(joined[-1], span)):
            joined.append(span)
    return sorted(joined, key=lambda span: span.since)
