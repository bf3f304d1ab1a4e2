"""The `crosses` goal, which fires when an entity gets from one side of a line to the other."""

from __future__ import annotations

from collections.abc import Iterator
from math import hypot

from msgspec import Struct, field

from percept.common.geometry import Box, Point, foot
from percept.core.entities.entity import Entity
from percept.core.episodes import EndReason, EpisodeLog
from percept.core.gate import Answer, Refusal
from percept.core.goals.base import Goal, GoalResult, Scene
from percept.core.goals.zone import jitter
from percept.core.plan import Direction, GoalPlan
from percept.core.scene_relations import SceneRelations

NAMED_WITHIN = 5.0
"""A crossing counts although the entity was confirmed or labelled only this long after it came into view."""
_AT_THE_END = 1e-6


class _LinePosition(Struct):
    point: Point
    side: int
    """The side that it was last clear on: 1, -1, or 0 if it has only stood on the line."""
    last_clear: float = field(name="left_side")
    """When it was last clear on that side."""
    through: bool = False
    """Its latest change of side was between the line's ends, and not around them."""


class _CrossesState(Struct):
    positions: dict[str, _LinePosition] = field(name="of", default_factory=dict)


class CrossesGoal(Goal):
    state: _CrossesState

    def __init__(self, plan: GoalPlan, log: EpisodeLog, scene_relations: SceneRelations) -> None:
        super().__init__(plan, log, scene_relations)
        assert plan.segment is not None
        self._start, end = plan.segment
        dx, dy = end[0] - self._start[0], end[1] - self._start[1]
        self._length = hypot(dx, dy)
        self._normal = dy / self._length, -dx / self._length

    def new_state(self) -> _CrossesState:
        return _CrossesState()

    def evaluate(self, scene: Scene) -> Iterator[GoalResult]:
        for entity in scene.entities:
            if entity.seen:
                yield from self._follow(entity, scene.t)
        for gone in scene.departed:
            self.state.positions.pop(gone.entity.symbol, None)

    def _follow(self, entity: Entity, t: float) -> Iterator[GoalResult]:
        position = self.state.positions.get(entity.symbol)
        if position is None:
            first = entity.first_box if t - entity.first_seen <= NAMED_WITHIN else entity.box
            position = self.state.positions[entity.symbol] = _LinePosition(foot(first), self._side(first), t)
        point = foot(entity.box)
        before, now = self._offset(position.point), self._offset(point)
        if (before > 0) != (now > 0):
            position.through = self._between_ends(position.point, point, before / (before - now))
        position.point = point
        if side := self._side(entity.box, standing=entity.still_since is not None):
            if side == -position.side and position.through and self.matches_label(entity):
                yield from self._crossed(entity, side, position.last_clear, t)
            position.side, position.last_clear = side, t

    def _crossed(self, entity: Entity, side: int, since: float, t: float) -> Iterator[GoalResult]:
        headings = self._headings(side)
        wanted = self.plan.direction or headings[0]
        heading = wanted if wanted in headings else headings[0]
        episode = self.log.hold(self.name, entity.symbol, t, heading.value, since=since)
        if heading is wanted:
            yield self.result_for(episode, entity, f"crossed {self.plan.line} going {heading.value}")
        else:
            yield GoalResult(Answer.UNKNOWN, episode, entity, held_back_by=Refusal.WRONG_DIRECTION)
        yield from self.close(entity.symbol, t, EndReason.COMPLETED)

    def _headings(self, side: int) -> list[Direction]:
        """The names of a side, the most fitting first. A slanted line's sides have two each."""
        x, y = side * self._normal[0], side * self._normal[1]
        named = [(x, Direction.RIGHT), (-x, Direction.LEFT), (y, Direction.DOWN), (-y, Direction.UP)]
        return [direction for share, direction in sorted(named, reverse=True) if share > _AT_THE_END]

    def _offset(self, point: Point) -> float:
        return (point[0] - self._start[0]) * self._normal[0] + (point[1] - self._start[1]) * self._normal[1]

    def _side(self, box: Box, *, standing: bool = False) -> int:
        offset, (across, down) = self._offset(foot(box)), jitter(box, standing=standing)
        margin = hypot(across * self._normal[0], down * self._normal[1])
        return 1 if offset > margin else -1 if offset < -margin else 0

    def _between_ends(self, a: Point, b: Point, share: float) -> bool:
        x = a[0] + share * (b[0] - a[0]) - self._start[0]
        y = a[1] + share * (b[1] - a[1]) - self._start[1]
        return -_AT_THE_END <= y * self._normal[0] - x * self._normal[1] <= self._length + _AT_THE_END
