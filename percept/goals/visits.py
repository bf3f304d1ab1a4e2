"""`enters`, `dwells` and `leaves`: three moments of one visit to a zone."""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Iterator
from math import inf

from msgspec import Struct

from percept.entities.entity import Departure, Entity
from percept.episodes import Break, Span
from percept.gate import Answer, Refusal
from percept.goals.base import Finding, Goal, Scene

NEW_FOR = 1.5
"""An entity younger than this may have been in the zone before it was confirmed."""


class _Visit(Goal):
    """A visit ends once the entity has been seen outside for `gap` and is clear of the zone, or is gone."""

    default_hold = 0.5

    def judge(self, scene: Scene) -> Iterator[Finding]:
        t, log, name = scene.t, self.log, self.name
        for entity in scene.entities:
            if not entity.seen:
                continue
            span = log.ongoing(name, entity.symbol)
            if span is None and not self.wants(entity):
                continue
            if self.zone.holds(entity.box):
                since = None if span else self._arrival(entity, t)
                span = log.hold(name, entity.symbol, t, since=since)
                yield self.during(span, entity, self.lasted(t - span.began))
            elif span:
                # Time just outside the border counts toward the gap, but only being clear of it ends a visit.
                gap = (
                    self.plan.gap
                    if self.zone.clear_of(entity.box, standing=entity.still_since is not None)
                    else inf
                )
                if log.lapse(name, entity.symbol, t, gap):
                    yield from self.after(span, entity, evicted=False)
        for gone in scene.departed:
            if span := log.end(name, gone.entity.symbol, t, Break.SUBJECT_GONE):
                yield from self.after(span, gone.entity, evicted=gone.reason is Departure.EVICTED)

    def _arrival(self, entity: Entity, t: float) -> float:
        first_visit = self.log.how_long(self.name, entity.symbol) is None
        if first_visit and t - entity.first_seen <= NEW_FOR and self.zone.holds(entity.first_box):
            return entity.first_seen
        return t

    @abstractmethod
    def during(self, span: Span, entity: Entity, ripe: bool) -> Finding: ...

    def after(self, span: Span, entity: Entity, *, evicted: bool) -> Iterator[Finding]:
        yield Finding(Answer.NO, span)


class Stays(_Visit):
    """`enters` and `dwells` differ only in how long the visit must have lasted."""

    def during(self, span: Span, entity: Entity, ripe: bool) -> Finding:
        return self.claim(span, entity, f"in {self.place} {self.for_long}", ripe=ripe)


class _Entered(Struct):
    subjects: dict[str, bool] = {}


class Leaves(_Visit):
    state: _Entered

    def new_state(self) -> _Entered:
        return _Entered()

    def during(self, span: Span, entity: Entity, ripe: bool) -> Finding:
        entering = self.claim(span, entity, "", ripe=ripe)
        if entering.answer is Answer.YES:
            self.state.subjects[entity.symbol] = True
        doubt = Refusal.LOST_TRACK if entity.symbol in self.state.subjects else entering.doubt
        return Finding(Answer.UNKNOWN, span, entity, doubt=doubt)

    def after(self, span: Span, entity: Entity, *, evicted: bool) -> Iterator[Finding]:
        if self.state.subjects.pop(entity.symbol, False) and not evicted:
            yield Finding(Answer.YES, span, entity, f"left {self.place}")
        yield Finding(Answer.NO, span)

    def forget(self, subject: str | None) -> None:
        self.state.subjects.pop(subject or "", None)
