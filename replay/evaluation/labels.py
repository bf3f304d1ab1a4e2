"""Labels say which goal should have fired, and when. This reads them and resolves their names."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterable, Mapping
from datetime import tzinfo
from enum import StrEnum
from pathlib import Path
from typing import TypeVar

from msgspec import Struct
from msgspec.structs import replace

from percept.common.dates import starts_with_date
from percept.common.errors import InputError, suggest
from percept.common.geometry import Box
from percept.config.fields import fold_case
from percept.core.inputs import CameraFault
from replay.evaluation.label_file import (
    CORNERS,
    FileConventions,
    LabelRow,
    parse_box,
    parse_date,
    parse_flag,
    parse_seconds,
    read_rows,
    text_of,
)

HEALTH_GOALS = frozenset(fault.value for fault in CameraFault)
MAX_LABELS = 200_000

GoalsByCamera = Mapping[str, Collection[str]]
_Value = TypeVar("_Value")


class LabelKind(StrEnum):
    """Whether the labelled incident must, may or must not fire."""

    REQUIRED = "required"
    OPTIONAL = "optional"
    """It is neither a miss if it does not fire, nor a false alarm if it does."""
    UNWANTED = "unwanted"
    """It was marked as a false alarm."""


class Label(Struct, frozen=True):
    """A goal that should fire between `since` and `until`."""

    goal: str
    since: float
    until: float
    dated: bool = False
    """Whether its times are seconds past 1970, and not on the source's clock."""
    camera: str | None = None
    box: Box | None = None
    kind: LabelKind = LabelKind.REQUIRED
    line: int | None = None
    run: str | None = None
    """The recording that it is about, where that is known."""


def read_labels(path: Path, tz: tzinfo) -> list[Label]:
    """Reads a label file. A date without an offset is in `tz`. Names stay as typed until `resolve_names`."""
    try:
        rows = read_rows(path)
        if len(rows) > MAX_LABELS:
            raise InputError(f"{len(rows):,} labels are more than the limit of {MAX_LABELS:,}")
        conventions = FileConventions.of(cell for row in rows for cell in row.cells.values())
        return [_label(row, conventions, tz) for row in rows]
    except InputError as error:
        raise InputError(error.message, file=path, line=error.line, hint=error.hint) from None


def _label(row: LabelRow, conventions: FileConventions, tz: tzinfo) -> Label:
    given = {column: cell for column, cell in row.cells.items() if text_of(cell)}
    if "box" not in given and any(corner in given for corner in CORNERS):
        given["box"] = [given.get(corner, "") for corner in CORNERS]

    def read(column: str, parse: Callable[[object], _Value]) -> _Value:
        try:
            return parse(given.get(column))
        except ValueError as error:
            raise InputError(f"{column}: {error}", line=row.line) from None

    if not (goal := _name(row.cells.get("goal"))):
        raise InputError("this label has no goal", line=row.line)
    if "t" not in given and "at" not in given:
        raise InputError(
            f"'{goal}' has no time", line=row.line, hint="Give 't' in seconds, or 'at' as a date"
        )
    start = (
        "at" if "at" in given and ("t" not in given or starts_with_date(text_of(given.get("until")))) else "t"
    )
    dated = starts_with_date(text_of(given[start])) or start == "at"

    def time(cell: object) -> tuple[float, float]:
        return parse_date(cell, conventions, tz) if dated else (parse_seconds(cell, conventions), 0.0)

    since, uncertainty = read(start, time)
    until = sum(read("until", time)) if "until" in given else since + uncertainty
    if until < since:
        raise InputError(f"'until' is before '{start}'", line=row.line, hint="It is a time, not a length")
    box = read("box", parse_box) if "box" in given else None
    kind = LabelKind.OPTIONAL if read("optional", parse_flag) else LabelKind.REQUIRED
    return Label(goal, since, until, dated, _name(given.get("camera")) or None, box, kind, row.line)


def _name(cell: object) -> str:
    return "" if cell is None else str(cell).strip()


class _NameLookup:
    """Finds the name that a person meant, in whatever letter case and spacing."""

    def __init__(self, noun: str, names: Iterable[str]) -> None:
        self._noun, self._names = noun, {_key(name): name for name in names}

    def find(self, typed: str, file: Path | None = None, line: int | None = None) -> str:
        # `percept incidents --csv` puts an apostrophe before a name that looks like a formula.
        name = self._names.get(_key(typed)) or self._names.get(_key(typed.removeprefix("'")))
        if name is None:
            hint = suggest(typed, self._names.values())
            raise InputError(f"there is no {self._noun} '{typed}'", file=file, line=line, hint=hint)
        return name


def _key(name: str) -> str:
    return " ".join(fold_case(name).split())


class EvalScope(Struct, frozen=True):
    """The goals and cameras that are scored. An empty set means all of them."""

    goals: frozenset[str] = frozenset()
    cameras: frozenset[str] = frozenset()

    @classmethod
    def of(cls, goals: Iterable[str], cameras: Iterable[str], goals_by_camera: GoalsByCamera) -> EvalScope:
        known_goals, known_cameras = _name_lookups(goals_by_camera)
        return cls(frozenset(map(known_goals.find, goals)), frozenset(map(known_cameras.find, cameras)))

    def holds(self, goal: str, camera: str | None) -> bool:
        return _among(goal, self.goals) and (camera is None or _among(camera, self.cameras))


def _among(typed: str, names: frozenset[str]) -> bool:
    return not names or typed in names or _key(typed) in map(_key, names)


def _name_lookups(goals_by_camera: GoalsByCamera) -> tuple[_NameLookup, _NameLookup]:
    goals = [goal for goals in goals_by_camera.values() for goal in goals]
    return _NameLookup("goal", [*goals, *sorted(HEALTH_GOALS)]), _NameLookup("camera", goals_by_camera)


def resolve_names(
    labels: Iterable[Label], goals_by_camera: GoalsByCamera, scope: EvalScope, file: Path | None
) -> list[Label]:
    """Returns the labels in scope, with names as the config spells them.

    A goal that is on just one camera implies that camera.
    """
    (goals, cameras), known = _name_lookups(goals_by_camera), []
    for label in labels:
        if not scope.holds(label.goal, label.camera):
            continue
        goal = goals.find(label.goal, file, label.line)
        having = [name for name in goals_by_camera if goal in goals_by_camera[name] or goal in HEALTH_GOALS]
        camera = having[0] if len(having) == 1 else None
        if (
            label.camera is not None
            and (camera := cameras.find(label.camera, file, label.line)) not in having
        ):
            hint = f"It is on: {', '.join(having)}"
            raise InputError(f"camera '{camera}' has no goal '{goal}'", file=file, line=label.line, hint=hint)
        if scope.holds(goal, camera):
            known.append(replace(label, goal=goal, camera=camera))
    return known
