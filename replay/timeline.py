"""Builds a camera's timeline from its trace: lanes of entities, episodes, incidents and refusals.

Every time here is in seconds past 1970. The visualizer sends these records as JSON.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from enum import StrEnum
from math import inf

from msgspec import Struct

from percept.common.geometry import Box, clamp
from percept.core.core import Core
from percept.core.entities import Departed, Entity
from percept.core.episodes import Episode, EpisodeEnded, EpisodeOpened
from percept.core.plan import CameraPlan
from percept.core.records import BlindSpell, Fired, FramesTaken, Record, Refused
from percept.trace import PlayedStep, TraceChunk, play

FINEST_STEP = 0.2
MAX_ENTITIES = 300
MAX_MARKS = 2000
"""The limit for each of episodes, incidents, refusals and spans."""
MAX_SAMPLES, MAX_BOXES = 3000, 20_000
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


class SampledBox(Struct, frozen=True):
    """One entity's box in a sample. If it was not `seen`, the box is the tracker's estimate."""

    symbol: str
    box: Box
    seen: bool


class BoxSample(Struct, frozen=True):
    """The boxes in view at one moment. They hold until the next sample, so a still scene gets no new one."""

    epoch: float
    boxes: tuple[SampledBox, ...]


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
    goals: list[GoalLane] = []
    blind: list[TimelineSpan] = []
    dropped: list[TimelineSpan] = []
    samples: list[BoxSample] = []
    step: float = FINEST_STEP
    """Seconds between samples. It grows until they are within their limits."""
    cuts: list[Truncation] = []


def timeline(
    chunks: Iterable[TraceChunk], camera: str, since: float | None = None, until: float | None = None
) -> CameraTimeline:
    """Plays the chunks and returns the camera's timeline.

    Where the trace goes over a recording twice, each goal and each moment is shown once.
    """
    builder = _TimelineBuilder(camera, -inf if since is None else since, inf if until is None else until)
    for played in play(_up_to(chunks, camera, builder.until)):
        builder.add(played)
    return builder.finish()


def _up_to(chunks: Iterable[TraceChunk], camera: str, until: float) -> Iterator[TraceChunk]:
    """Yields the camera's chunks that begin by `until`. After a skipped one, it resumes at a snapshot."""
    following = False
    for chunk in chunks:
        if chunk.camera == camera and (following or chunk.start):
            spells = (record.since for record in chunk.records if isinstance(record, BlindSpell))
            if following := chunk.origin + min([chunk.began, *spells]) <= until:
                yield chunk


class _TimelineBuilder:
    """Collects a `CameraTimeline` from played steps."""

    def __init__(self, camera: str, since: float, until: float) -> None:
        self.since, self.until = since, until
        self._out = CameraTimeline(camera)
        self._entities: dict[tuple[str, str], EntityLane] = {}
        self._goals: dict[str, GoalLane] = {}
        self._bars: dict[str, EpisodeBar] = {}
        self._counts = dict.fromkeys(TimelinePart, 0)
        self._cuts: dict[TimelinePart, Truncation] = {}
        self._unlisted: set[str] = set()
        """The entities in view that got no lane."""
        self._core: Core | None = None
        self._reached = self._sampled_at = -inf
        self._run, self._boxes = "", 0

    def add(self, played: PlayedStep) -> None:
        now, core = played.epoch, played.core
        if core.run != self._run:
            self._run, self._reached, self._sampled_at = core.run, -inf, -inf
        within, new = self.since <= now <= self.until, now >= self._reached
        if within and core is not self._core:
            self._enter(played)
        elif not within:
            self._leave()
        for record in played.records:
            if isinstance(record, BlindSpell) and new:
                self._span(self._out.blind, core.origin + record.since, now, record.cause)
            elif within:
                self._record(record, core, new=new)
        if within:
            self._cover(now, now)
            self._out.origin, self._out.plan = core.origin, core.plan
            if new:
                self._sample(core, now)
        self._reached = max(self._reached, min(now, self.until))

    def finish(self) -> CameraTimeline:
        self._leave()
        out = self._out
        for goal in out.plan.goals if out.plan else ():
            self._lane(goal.name)
        out.entities, out.goals = list(self._entities.values()), list(self._goals.values())
        out.samples.sort(key=lambda sample: sample.epoch)
        out.cuts = list(self._cuts.values())
        return out

    def _cover(self, since: float, until: float) -> None:
        out = self._out
        out.since = since if out.since is None else min(out.since, since)
        out.until = until if out.until is None else max(out.until, until)

    def _enter(self, played: PlayedStep) -> None:
        """Starts to follow a core, and adds the episodes that were open already."""
        self._leave()
        core = self._core = played.core
        self._out.live = played.chunk.source_info.live
        for goal in core.plan.goals:
            self._lane(goal.name)
        opened = {record.episode.id for record in played.records if isinstance(record, EpisodeOpened)}
        for span in core.log.open_spans():
            if span.condition in played.goals and span.id not in opened:
                self._bar(span.episode(), core.origin, played.epoch)

    def _leave(self) -> None:
        """Stops following the core, and extends its open episodes as far as they have held."""
        core, self._core = self._core, None
        for span in core.log.open_spans() if core else ():
            if core and (bar := self._bars.get(span.id)):
                bar.until = max(bar.until, min(core.origin + span.last_held, self.until))

    def _fits(self, part: TimelinePart, epoch: float) -> bool:
        """Counts one more item of the part, and says whether it is within the limit."""
        self._counts[part] += 1
        if self._counts[part] <= (MAX_ENTITIES if part is TimelinePart.ENTITIES else MAX_MARKS):
            return True
        self._cuts.setdefault(part, Truncation(part, epoch)).left_out += 1
        return False

    def _lane(self, goal: str) -> GoalLane:
        return self._goals.setdefault(goal, GoalLane(goal))

    def _record(self, record: Record, core: Core, *, new: bool) -> None:
        now = core.origin + record.t
        match record:
            case FramesTaken(dropped=reason) if reason and new:
                self._span(self._out.dropped, max(self._reached, now - SPAN_JOIN_GAP), now, reason)
            case EpisodeOpened():
                self._bar(record.episode, core.origin, now)
            case EpisodeEnded(episode=episode) if bar := self._bars.get(episode.id):
                bar.until, bar.ending = core.origin + episode.last_held, episode.ending
            case Fired(incident=fired):
                bar = self._bars.get(fired.episode)
                if not (bar and bar.incident) and self._fits(TimelinePart.INCIDENTS, now):
                    mark = IncidentMarker(
                        fired.id, core.origin + fired.t, fired.subject, fired.episode, fired.verdict.reason
                    )
                    self._lane(fired.goal).incidents.append(mark)
                if bar:
                    bar.incident = fired.id
            case Refused():
                bar = self._bars.get(record.episode)
                if not (bar and bar.refusal) and self._fits(TimelinePart.REFUSALS, now):
                    refusal = RefusalMarker(now, record.subject, record.episode, record.reason)
                    self._lane(record.goal).refusals.append(refusal)
                if bar:
                    bar.refusal = record.reason
            case Departed() if new:
                if lane := self._entity(record.entity, core, now):
                    lane.departure = record.reason
                self._unlisted.discard(record.entity.symbol)

    def _bar(self, episode: Episode, origin: float, now: float) -> None:
        if episode.id not in self._bars and self._fits(TimelinePart.EPISODES, now):
            times = origin + episode.began, origin + episode.last_held
            self._bars[episode.id] = EpisodeBar(episode.id, episode.subject, episode.value, *times)
            self._lane(episode.condition).episodes.append(self._bars[episode.id])

    def _span(self, spans: list[TimelineSpan], since: float, until: float, cause: str) -> None:
        since, until = max(since, self.since), min(until, self.until)
        if since > until:
            return
        self._cover(since, until)
        if spans and spans[-1].cause == cause and spans[-1].since <= since < spans[-1].until + SPAN_JOIN_GAP:
            spans[-1].until = max(spans[-1].until, until)
        elif self._fits(TimelinePart.SPANS, since):
            spans.append(TimelineSpan(since, until, cause))

    def _entity(self, entity: Entity, core: Core, now: float) -> EntityLane | None:
        key = core.run, entity.symbol
        if (lane := self._entities.get(key)) is None:
            if entity.symbol in self._unlisted or not self._fits(TimelinePart.ENTITIES, now):
                self._unlisted.add(entity.symbol)
                return None
            lane = self._entities[key] = EntityLane(entity.symbol, "", core.origin + entity.first_seen, now)
        lane.label, lane.until = entity.label, core.origin + entity.last_seen
        return lane

    def _sample(self, core: Core, now: float) -> None:
        out, entities = self._out, core.graph.entities
        for entity in entities:
            self._entity(entity, core, now)
        if now - self._sampled_at < out.step - 1e-3:
            return
        self._sampled_at = now
        boxes = tuple(SampledBox(e.symbol, _rounded(e.box), e.seen) for e in entities if e.reported)
        if not out.samples or boxes != out.samples[-1].boxes:
            out.samples.append(BoxSample(now, boxes))
            self._boxes += len(boxes)
        while len(out.samples) > MAX_SAMPLES or self._boxes > MAX_BOXES:
            self._thin()

    def _thin(self) -> None:
        """Doubles the step, and keeps the last sample of each step, since that one goes on holding."""
        out = self._out
        out.step *= 2
        out.samples = list({sample.epoch // out.step: sample for sample in out.samples}.values())
        self._boxes = sum(len(sample.boxes) for sample in out.samples)


def _rounded(box: Box) -> Box:
    x1, y1, x2, y2 = clamp(box)
    return round(x1, 3), round(y1, 3), round(x2, 3), round(y2, 3)
