"""What one camera watches for: its part of the config, resolved and free of secrets."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from enum import StrEnum

from msgspec import Struct, field, json, structs

from percept.common.geometry import Line, Polygon
from percept.core.labels import ALL, DEFAULT, expand_groups, group_of, is_plausible
from percept.core.schedule import Schedule

BELIEF_CHANGED = "belief_changed"
"""The goal of an incident that the memory raises."""


class When(StrEnum):
    APPEARS = "appears"
    ENTERS = "enters"
    LEAVES = "leaves"
    DWELLS = "dwells"
    CROSSES = "crosses"
    COUNT = "count"
    ABSENT = "absent"
    LEFT_BEHIND = "left_behind"
    REMOVED = "removed"
    ASK = "ask"


class Direction(StrEnum):
    LEFT = "left"
    RIGHT = "right"
    UP = "up"
    DOWN = "down"


class RelationCondition(Struct, frozen=True):
    """A relation of a goal's subject to another entity, or to a zone."""

    kind: str = field(name="kind")
    others: tuple[str, ...] = field(name="others", default=())
    """Labels and groups, or for `in` the names of zones. Empty means any."""


class GoalPlan(Struct, frozen=True, omit_defaults=True):
    """One goal on one camera.

    Ids are derived from its JSON, so the stored names and the order of its fields must never change.
    Defaults are left out, so a new field changes no id.
    """

    name: str = field(name="name")
    when: When = field(name="when")
    zone: str | None = field(name="zone", default=None)
    polygon: Polygon | None = field(name="polygon", default=None)
    """None is the whole picture."""
    line: str | None = field(name="line", default=None)
    segment: Line | None = field(name="segment", default=None)
    direction: Direction | None = field(name="direction", default=None)
    labels: tuple[str, ...] = field(name="labels", default=())
    """Case-folded labels and groups, as they were typed. Empty means that anything counts."""
    hold: float | None = field(name="hold", default=None)
    """The config's `for`, in seconds. None is the default of the goal's kind."""
    at_least: int = field(name="at_least", default=1)
    gap: float = field(name="gap", default=2.0)
    cooldown: float = field(name="cooldown", default=0.0)
    min_score: float = field(name="min_score", default=0.0)
    min_size: float = field(name="min_size", default=0.0)
    """The least that the box's longer side may be, as a fraction of the picture."""
    schedule: Schedule | None = field(name="schedule", default=None)
    unless: dict[str, tuple[str, ...]] = field(name="unless", default_factory=dict)
    """Asserted attributes that silence the goal, each with its values. No values means any but a no."""
    with_all: tuple[RelationCondition, ...] = field(name="with_all", default=())
    without: tuple[RelationCondition, ...] = field(name="without", default=())
    question: str | None = field(name="question", default=None)
    """For the judge: what `ask` asks about the zone, or else what confirms a candidate edge."""
    modes: tuple[str, ...] = ()
    """The site's modes in which it fires. Empty means all."""

    def fires_in(self, mode: str) -> bool:
        return not self.modes or mode in self.modes

    def accepts_label(self, label: str) -> bool:
        """Whether the goal names the label or its group. A goal without labels accepts any."""
        return not self.labels or label in self.labels or group_of(label) in self.labels

    def named_labels(self) -> list[tuple[str, str]]:
        """Returns each label or group that a detector must be able to give, with the key that names it."""
        conditions = [("with", condition) for condition in self.with_all] + [
            ("without", condition) for condition in self.without
        ]
        others = [
            (key, label)
            for key, condition in conditions
            if condition.kind != "in"
            for label in condition.others
        ]
        return [("label", label) for label in self.labels] + others

    def is_silenced_by(self, attribute: str, value: str | None) -> bool:
        """Whether `unless` covers this value of the attribute."""
        if value is None or attribute not in self.unless:
            return False
        wanted = self.unless[attribute]
        return value.casefold() in wanted if wanted else value.casefold() not in ("no", "false", "off", "0")

    def definition(self) -> bytes:
        """Returns the JSON from which ids are derived. Decoding first makes a 2 and a 2.0 the same."""
        return json.encode(json.decode(json.encode(self), type=GoalPlan))


def edited_goals(before: Sequence[GoalPlan], after: Sequence[GoalPlan]) -> list[tuple[GoalPlan, GoalPlan]]:
    """Pairs each goal that was edited with what it has become.

    That has its name and is still of its kind, or else has a new name and differs in nothing else.
    """
    by_name, old_names = {goal.name: goal for goal in after}, {goal.name for goal in before}
    added, pairs = [goal for goal in after if goal.name not in old_names], []
    for old in before:
        if new := by_name.get(old.name):
            pairs += [(old, new)] * (new != old and _kind(new) == _kind(old))
        elif new := next((each for each in added if structs.replace(each, name=old.name) == old), None):
            added.remove(new)
            pairs.append((old, new))
    return pairs


def _kind(goal: GoalPlan) -> tuple[When, str | None]:
    when = When.ENTERS if goal.when is When.DWELLS else goal.when
    return when, goal.question if when is When.ASK else None


class CameraPlan(Struct, frozen=True, omit_defaults=True):
    """One camera's goals, zones and lines."""

    name: str
    goals: tuple[GoalPlan, ...]
    zones: dict[str, Polygon] = {}
    lines: dict[str, Line] = {}
    ignore: tuple[Polygon, ...] = ()
    refuses_unconfirmed: bool = False
    """A candidate that the judge could not answer for is refused, rather than let through."""
    tallies: tuple[str, ...] = ()
    """The goals that are only counted. Like `timezone`, it is no part of a goal, and so changes no id."""
    timezone: str | None = None
    objects: tuple[str, ...] = ()
    """The labels and groups that can occur, which may include `ALL` and `DEFAULT`. Empty if not given."""
    custom_labels: dict[str, tuple[str, ...]] = {}
    """The site's own labels, each with its descriptions."""
    messages: dict[str, str] = {}
    """The goals' own headlines, by goal."""

    def goal_labels(self) -> frozenset[str]:
        """Returns the labels that the goals name, with the members of their groups."""
        return expand_groups(label for goal in self.goals for _, label in goal.named_labels())

    def allowed_labels(self, producible: Collection[str]) -> frozenset[str]:
        """Returns those of a model's labels that can occur here: by `objects`, or since a goal names them."""
        # A model that knows only boats was chosen for them.
        objects = self.objects or (DEFAULT if any(map(is_plausible, producible)) else ALL,)
        named = expand_groups(objects) | self.goal_labels()
        return frozenset(
            label
            for label in producible
            if label in named or ALL in objects or (DEFAULT in objects and is_plausible(label))
        )
