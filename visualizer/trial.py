"""What drawn zones and lines would have fired, beside what the saved ones would."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Callable, Iterable
from typing import Annotated

from msgspec import Struct
from msgspec.structs import replace
from pydantic import TypeAdapter, ValidationError

from percept.config import limits
from percept.config.section import named
from percept.config.shapes import Area, Segment
from percept.entities import Entity
from percept.errors import InputError
from percept.geometry import Line, Point, Polygon, bounds, foot, overlap
from percept.inputs import Observation
from percept.plan import CameraPlan, GoalPlan, When
from percept.records import Fired
from percept.trace import Stretch, play

MAX_SPOTS, MAX_TRAILS = 200, 60
_TRAIL_POINTS, _TRAIL_STEP = 200, 0.015
Points = dict[str, list[list[float]]]
_ZONES: TypeAdapter[dict[str, Polygon]] = TypeAdapter(
    Annotated[dict[str, Area], named("zones", limits.SHAPES)]
)
_LINES: TypeAdapter[dict[str, Line]] = TypeAdapter(
    Annotated[dict[str, Segment], named("lines", limits.SHAPES)]
)


class Shapes(Struct, frozen=True):
    zones: dict[str, Polygon]
    lines: dict[str, Line]

    @classmethod
    def checked(cls, zones: Points, lines: Points) -> Shapes:
        """By the config's own rules."""
        try:
            return cls(_ZONES.validate_python(zones), _LINES.validate_python(lines))
        except ValidationError as invalid:
            first = invalid.errors()[0]
            cause = first.get("ctx", {}).get("error", first["msg"])
            where = "".join(f"'{name}': " for name in first["loc"][:1])
            raise InputError(
                f"{where}{getattr(cause, 'message', cause)}", hint=getattr(cause, "hint", None)
            ) from None


class Outcome(Struct, frozen=True):
    goal: str
    when: When
    shape: str
    before: int | None
    """None for a stand-in, which tries a shape that no goal uses yet."""
    after: int


class Trial(Struct, frozen=True):
    outcomes: list[Outcome]
    spots: list[Point]
    """Where the subjects of the latest incidents stood."""
    trails: list[list[Point]]
    """The ways that the latest entities took, which show where a shape should go."""
    since: float | None
    until: float | None
    """What was replayed. Both are None where there is no trace."""
    caveats: list[str]


class _Run(Struct):
    fired: Counter[str]
    spots: list[Point] = []
    trails: dict[str, list[Point]] = {}
    unlooked: int = 0
    since: float | None = None
    until: float | None = None

    def follow(self, entity: Entity) -> None:
        trail, point = self.trails.setdefault(entity.symbol, []), foot(entity.box)
        if len(trail) < _TRAIL_POINTS and (not trail or math.dist(trail[-1], point) > _TRAIL_STEP):
            trail.append((round(point[0], 3), round(point[1], 3)))
        if len(self.trails) > MAX_TRAILS:
            del self.trails[next(iter(self.trails))]


def try_shapes(
    stretches: Callable[[], Iterable[Stretch]], since: float, saved: CameraPlan, shapes: Shapes
) -> Trial:
    kept = [goal for goal in saved.goals if goal.zone or goal.line]
    moved = [_moved(goal, shapes) for goal in kept]
    used = {(goal.zone, goal.line) for goal in kept}
    # A config's names hold no line break, so these can't collide with its goals.
    new = [GoalPlan(f"\nzone {n}", When.ENTERS, n, polygon) for n, polygon in shapes.zones.items()]
    new += [GoalPlan(f"\nline {n}", When.CROSSES, line=n, segment=line) for n, line in shapes.lines.items()]
    new = [goal for goal in new if (goal.zone, goal.line) not in used]
    drawn = replace(saved, goals=(*moved, *new), zones=shapes.zones, lines=shapes.lines)
    after = _run(stretches(), since, drawn, [goal for goal in drawn.goals if goal not in kept])
    # One replay does for both, unless a saved shape has changed.
    same = all(shapes.zones.get(name) == zone for name, zone in saved.zones.items()) and moved == kept
    before = after if same else _run(stretches(), since, replace(saved, goals=tuple(kept)), [])
    outcomes = [
        Outcome(
            "" if goal in new else goal.name,
            goal.when,
            goal.zone or goal.line or "",
            None if goal in new else before.fired[goal.name],
            after.fired[goal.name],
        )
        for goal in drawn.goals
    ]
    caveat = (
        f"In {after.unlooked:,} frames something moved there that no detector looked at, so more may fire."
    )
    return Trial(
        outcomes,
        after.spots[-MAX_SPOTS:],
        list(after.trails.values()),
        after.since,
        after.until,
        [caveat] if after.unlooked else [],
    )


def _moved(goal: GoalPlan, shapes: Shapes) -> GoalPlan:
    if goal.zone in shapes.zones:
        return replace(goal, polygon=shapes.zones[goal.zone])
    if goal.line in shapes.lines:
        return replace(goal, segment=shapes.lines[goal.line])
    raise InputError(f"the goal '{goal.name}' needs '{goal.zone or goal.line}'", hint="Remove the goal first")


def _run(stretches: Iterable[Stretch], since: float, plan: CameraPlan, changed: list[GoalPlan]) -> _Run:
    run = _Run(Counter())
    # Grown a little, since an upright line has no area.
    corners = (bounds(goal.polygon or goal.segment or ()) for goal in changed)
    places = [(x1, y1, x2 + 1e-3, y2 + 1e-3) for x1, y1, x2, y2 in corners]
    for played in play(stretches, lambda _: plan):
        if played.epoch < since:
            continue
        run.since, run.until = run.since or played.epoch, played.epoch
        if isinstance(played.given, Observation):
            for entity in played.core.graph.entities:
                run.follow(entity)
            run.unlooked += any(overlap(box, place) for box in played.given.unexplained for place in places)
        for incident in (record.incident for record in played.records if isinstance(record, Fired)):
            run.fired[incident.goal] += 1
            if incident.box:
                run.spots.append(foot(incident.box))
    return run
