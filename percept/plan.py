"""What one camera watches for: the config as the core sees it, resolved and free of secrets."""

from __future__ import annotations

from enum import StrEnum

from msgspec import Struct

from percept.geometry import Line, Polygon
from percept.schedule import Schedule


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


class Direction(StrEnum):
    LEFT = "left"
    RIGHT = "right"
    UP = "up"
    DOWN = "down"


class GoalPlan(Struct, frozen=True, omit_defaults=True):
    """One goal on one camera. Defaults are left out of its hash, so a new field changes no id."""

    name: str
    when: When
    zone: str | None = None
    polygon: Polygon | None = None
    """None is the whole picture."""
    line: str | None = None
    segment: Line | None = None
    direction: Direction | None = None
    labels: tuple[str, ...] = ()
    """Case-folded. Empty means that anything counts."""
    hold: float | None = None
    """The config's `for`, in seconds. None is the default of the goal's kind."""
    at_least: int = 1
    gap: float = 2.0
    cooldown: float = 0.0
    min_score: float = 0.0
    min_size: float = 0.0
    """The least that the box's longer side may be, as a fraction of the picture."""
    schedule: Schedule | None = None


class CameraPlan(Struct, frozen=True, omit_defaults=True):
    name: str
    goals: tuple[GoalPlan, ...]
    zones: dict[str, Polygon] = {}
    lines: dict[str, Line] = {}
    ignore: tuple[Polygon, ...] = ()
