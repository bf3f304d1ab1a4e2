"""The `crosses` goal, which fires when an entity gets from one side of a line to the other."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from msgspec import Struct, field

from percept.common.geometry import Point, foot
from percept.core.entities.entity import Entity
from percept.core.episodes import EndReason, EpisodeLog
from percept.core.gate import Answer, Refusal
from percept.core.goals.base import Goal, GoalResult, Scene
from percept.core.plan import Direction, GoalPlan
from percept.core.scene_relations import SceneRelations
from percept.core.zone import CrossingLine

NAMED_WITHIN = 5.0
"""A crossing counts although the entity was confirmed or labelled only this long after it came into view."""
MAX_UNDECIDED = 8
"""The most crossings of one entity that wait for its label. One more refuses the oldest."""
_ROUNDING = 1e-6


class _Crossing(Struct, frozen=True):
    side: int
    """The side that it ended on."""
    since: float
    label_matched: bool
    """The best guess at that time was one of the goal's labels."""


class _LinePosition(Struct):
    point: Point
    side: int
    """The side that it was last clear on: 1, -1, or 0 if it has only stood on the line."""
    last_clear: float = field(name="left_side")
    """When it was last clear on that side."""
    through: bool = False
    """Its latest change of side was between the line's ends, and not around them."""
    undecided: list[_Crossing] = []
    """Its crossings that wait until its label is sure."""


class _CrossesState(Struct):
    positions: dict[str, _LinePosition] = field(name="of", default_factory=dict)


class CrossesGoal(Goal):
    state: _CrossesState

    def __init__(self, plan: GoalPlan, log: EpisodeLog, scene_relations: SceneRelations) -> None:
        super().__init__(plan, log, scene_relations)
        assert plan.segment is not None
        self._line = CrossingLine(plan.segment)

    def new_state(self) -> _CrossesState:
        return _CrossesState()

    def take_over(self, old: Goal, entities: Sequence[Entity]) -> None:
        super().take_over(old, entities)
        if old.plan.segment != self.plan.segment:
            # A line that is moved over a thing has not been crossed by it.
            self.state.positions = {
                each.symbol: _LinePosition(foot(each.box), self._side(each), each.last_seen)
                for each in entities
            }

    def evaluate(self, scene: Scene) -> Iterator[GoalResult]:
        for entity in scene.entities:
            if not entity.seen:
                continue
            undecided = self._follow(entity, scene.t).undecided
            unsure = self.plan.labels and not entity.label_sure
            may_wait = MAX_UNDECIDED if unsure or (undecided and self.awaits_name(entity)) else 0
            while len(undecided) > may_wait:
                yield from self._decide(entity, undecided.pop(0), scene.t)
        for gone in scene.departed:
            if position := self.state.positions.pop(gone.entity.symbol, None):
                for crossing in position.undecided:
                    yield from self._decide(gone.entity, crossing, scene.t)

    def _follow(self, entity: Entity, t: float) -> _LinePosition:
        """Updates the entity's position, and notes a crossing in it."""
        position = self.state.positions.get(entity.symbol)
        if position is None:
            first = entity.first_box if t - entity.first_seen <= NAMED_WITHIN else entity.box
            position = _LinePosition(foot(first), self._line.side(first), t)
            self.state.positions[entity.symbol] = position
        point = foot(entity.box)
        if (through := self._line.passes_through(position.point, point)) is not None:
            position.through = through
        position.point = point
        if side := self._side(entity):
            if side == -position.side and position.through:
                position.undecided.append(_Crossing(side, position.last_clear, self.has_label(entity)))
            position.side, position.last_clear = side, t
        return position

    def _side(self, entity: Entity) -> int:
        return self._line.side(entity.box, standing=entity.still_since is not None)

    def _decide(self, entity: Entity, crossing: _Crossing, t: float) -> Iterator[GoalResult]:
        if not (crossing.label_matched or self.matches_label(entity)):
            return
        headings = self._headings(crossing.side)
        wanted = self.plan.direction or headings[0]
        heading = wanted if wanted in headings else headings[0]
        episode = self.log.hold(self.name, entity.symbol, t, heading.value, since=crossing.since)
        if heading is wanted:
            yield self.result_for(episode, entity, f"crossed {self.plan.line} going {heading.value}")
        else:
            yield GoalResult(Answer.UNKNOWN, episode, entity, held_back_by=Refusal.WRONG_DIRECTION)
        yield from self.close(entity.symbol, t, EndReason.COMPLETED)

    def _headings(self, side: int) -> list[Direction]:
        """The names of a side, the most fitting first. A slanted line's sides have two each."""
        x, y = side * self._line.normal[0], side * self._line.normal[1]
        named = [(x, Direction.RIGHT), (-x, Direction.LEFT), (y, Direction.DOWN), (-y, Direction.UP)]
        return [direction for share, direction in sorted(named, reverse=True) if share > _ROUNDING]
