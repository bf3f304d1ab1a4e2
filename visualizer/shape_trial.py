"""Replays the recent trace with drawn zones and lines, and counts what fires beside the saved ones."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Iterable
from typing import Annotated

from msgspec import Struct
from msgspec.structs import replace
from pydantic import TypeAdapter, ValidationError

from percept.common.errors import InputError
from percept.common.geometry import Line, Point, Polygon, bounds, foot, overlap
from percept.config import limits
from percept.config.fields import named_entries
from percept.config.shapes import Area, Segment
from percept.core.entities import Entity
from percept.core.inputs import Observation
from percept.core.plan import CameraPlan, GoalPlan, RelationCondition, When
from percept.core.records import Fired
from percept.trace import TraceChunk, play

MAX_SPOTS, MAX_TRAILS = 200, 60
_TRAIL_POINTS, _TRAIL_STEP = 200, 0.015
_DRAWN_PREFIX = "\n"
"""It starts the names of the goals and zones that are only being tried. No name in a config holds it."""
Points = dict[str, list[list[float]]]
_ZONES: TypeAdapter[dict[str, Polygon]] = TypeAdapter(
    Annotated[dict[str, Area], named_entries("zones", limits.SHAPES)]
)
_LINES: TypeAdapter[dict[str, Line]] = TypeAdapter(
    Annotated[dict[str, Segment], named_entries("lines", limits.SHAPES)]
)


class CameraShapes(Struct, frozen=True):
    """A camera's zones and lines."""

    zones: dict[str, Polygon]
    lines: dict[str, Line]

    @classmethod
    def checked(cls, zones: Points, lines: Points) -> CameraShapes:
        """Validates drawn shapes by the config's own rules."""
        try:
            return cls(_ZONES.validate_python(zones), _LINES.validate_python(lines))
        except ValidationError as invalid:
            first = invalid.errors()[0]
            cause = first.get("ctx", {}).get("error", first["msg"])
            where = "".join(f"'{name}': " for name in first["loc"][:1])
            raise InputError(
                f"{where}{getattr(cause, 'message', cause)}", hint=getattr(cause, "hint", None)
            ) from None


class GoalFireCounts(Struct, frozen=True):
    """How often a goal fires with the saved shapes, and with the drawn ones."""

    goal: str
    when: When
    shape: str
    before: int | None
    """It is None for a default goal, which tries a shape that no goal uses yet."""
    after: int


class ShapeTrial(Struct, frozen=True):
    """The result of trying drawn shapes. The field names are those of the page's JSON."""

    outcomes: list[GoalFireCounts]
    spots: list[Point]
    """Where the subjects of the latest incidents stood."""
    trails: list[list[Point]]
    """The paths that the latest entities took, which show where a shape should go."""
    since: float | None
    until: float | None
    """`since` and `until` bound what was replayed. Both are None where there is no trace."""
    caveats: list[str]


class _ReplayTally(Struct):
    """What one replay has collected so far."""

    fired: Counter[str]
    spots: list[tuple[str, Point]] = []
    trails: dict[str, list[Point]] = {}
    undetected: int = 0
    since: float | None = None
    until: float | None = None

    def follow(self, entity: Entity) -> None:
        trail, point = self.trails.setdefault(entity.symbol, []), foot(entity.box)
        if len(trail) < _TRAIL_POINTS and (not trail or math.dist(trail[-1], point) > _TRAIL_STEP):
            trail.append((round(point[0], 3), round(point[1], 3)))
        if len(self.trails) > MAX_TRAILS:
            del self.trails[next(iter(self.trails))]


def try_shapes(
    chunks: Iterable[TraceChunk],
    since: float,
    saved: CameraPlan,
    shapes: CameraShapes,
    ignore: list[list[list[float]]] | None = None,
) -> ShapeTrial:
    """Tries the shapes. Tracking is what takes time, so the saved and redrawn goals share one replay."""
    pairs = [(goal, _redrawn(goal, saved, shapes)) for goal in saved.goals]
    pairs = [(goal, drawn) for goal, drawn in pairs if goal.zone or goal.line or drawn != goal]
    default_goals = _default_goals(saved, shapes)
    changed = [drawn for goal, drawn in pairs if drawn != goal]
    zones = saved.zones | {_DRAWN_PREFIX + name: zone for name, zone in shapes.zones.items()}
    both = replace(saved, goals=(*(goal for goal, _ in pairs), *changed, *default_goals), zones=zones)
    run = _replay(chunks, since, both, changed + default_goals)
    outcomes = [
        GoalFireCounts(
            goal.name, goal.when, goal.zone or goal.line or "", run.fired[goal.name], run.fired[drawn.name]
        )
        for goal, drawn in pairs
    ]
    outcomes += [
        GoalFireCounts("", goal.when, goal.zone or goal.line or "", None, run.fired[goal.name])
        for goal in default_goals
    ]
    replaced = {goal.name for goal, drawn in pairs if drawn != goal}
    spots = [point for goal, point in run.spots if goal not in replaced][-MAX_SPOTS:]
    caveats = [
        f"'{goal.name}' asks a model, and the trace holds no answers about the new shape."
        for goal, drawn in pairs
        if drawn != goal and goal.question
    ]
    if ignore is not None and [[list(point) for point in area] for area in saved.ignore] != ignore:
        caveats.append("The ignored areas are tried as they are saved, since the trace holds no pixels.")
    if run.undetected:
        caveats.append(
            f"In {run.undetected:,} frames no detector looked at what moved there, so more may fire."
        )
    return ShapeTrial(outcomes, spots, list(run.trails.values()), run.since, run.until, caveats)


def _default_goals(saved: CameraPlan, shapes: CameraShapes) -> list[GoalPlan]:
    """Returns an `enters` goal for each unused zone, and a `crosses` goal for each unused line."""
    used = {(goal.zone, goal.line) for goal in saved.goals}
    zones = [
        GoalPlan(f"{_DRAWN_PREFIX * 2}{name}", When.ENTERS, name, zone) for name, zone in shapes.zones.items()
    ]
    lines = [
        GoalPlan(f"{_DRAWN_PREFIX * 3}{name}", When.CROSSES, line=name, segment=line)
        for name, line in shapes.lines.items()
    ]
    return [goal for goal in zones + lines if (goal.zone, goal.line) not in used]


def _redrawn(goal: GoalPlan, saved: CameraPlan, shapes: CameraShapes) -> GoalPlan:
    """Returns a copy of the goal with the drawn shapes, or the goal itself if none of them has moved."""

    def redrawn_relation(relation: RelationCondition) -> RelationCondition:
        others = (
            name if shapes.zones[name] == saved.zones[name] else _DRAWN_PREFIX + name
            for name in relation.others
        )
        return replace(relation, others=tuple(others)) if relation.kind == "in" else relation

    try:
        drawn = replace(
            goal,
            polygon=shapes.zones[goal.zone] if goal.zone else None,
            segment=shapes.lines[goal.line] if goal.line else None,
            with_all=tuple(map(redrawn_relation, goal.with_all)),
            without=tuple(map(redrawn_relation, goal.without)),
        )
    except KeyError as missing:
        raise InputError(
            f"the goal '{goal.name}' needs '{missing.args[0]}'", hint="Remove the goal first"
        ) from None
    return goal if drawn == goal else replace(drawn, name=_DRAWN_PREFIX + goal.name)


def _replay(
    chunks: Iterable[TraceChunk], since: float, plan: CameraPlan, changed: list[GoalPlan]
) -> _ReplayTally:
    run = _ReplayTally(Counter())
    # Grown a little, since an upright line has no area.
    corners = (bounds(goal.polygon or goal.segment or ((0, 0), (1, 1))) for goal in changed)
    places = [(x1, y1, x2 + 1e-3, y2 + 1e-3) for x1, y1, x2, y2 in corners]
    for played in play(chunks, lambda _: plan):
        if played.epoch < since:
            continue
        run.since, run.until = run.since or played.epoch, played.epoch
        if isinstance(played.given, Observation):
            for entity in played.core.graph.entities:
                run.follow(entity)
            run.undetected += any(overlap(box, place) for box in played.given.unexplained for place in places)
        for incident in (record.incident for record in played.records if isinstance(record, Fired)):
            run.fired[incident.goal] += 1
            if incident.box:
                run.spots.append((incident.goal, foot(incident.box)))
    return run
