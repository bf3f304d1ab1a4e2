"""`appears`: once for each entity. Its episode lasts until the entity is gone."""

from __future__ import annotations

from collections.abc import Iterator

from percept.episodes import Break
from percept.goals.base import Finding, Goal, Scene


class Appears(Goal):
    def judge(self, scene: Scene) -> Iterator[Finding]:
        for entity in scene.entities:
            if not entity.seen:
                continue
            inside = self.zone.holds(entity.box)
            if self.log.ongoing(self.name, entity.symbol) or (inside and self.wants(entity)):
                since = entity.first_seen if self.plan.polygon is None else None
                span = self.log.hold(self.name, entity.symbol, scene.t, since=since)
                if inside:
                    yield self.claim(span, entity, f"appeared in {self.place}")
        for gone in scene.departed:
            yield from self.close(gone.entity.symbol, scene.t, Break.SUBJECT_GONE)
