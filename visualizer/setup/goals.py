"""Adds, changes and removes goals, which the pages offer in plain words."""

from __future__ import annotations

from collections.abc import Collection
from enum import StrEnum
from typing import NamedTuple

import msgspec

from percept.common.errors import InputError
from percept.config import Config
from percept.config.editing import ConfigDraft, literal
from percept.config.fields import find_name
from percept.core.plan import GoalPlan, When
from percept.runtime.processors import check_known_labels
from visualizer.setup.entries import Entry, drop_references, entry_named, free_name, names_in, new_name


class GoalKind(StrEnum):
    COMES = "comes"
    LINGERS = "lingers"
    CAR = "car"
    LEFT = "left"
    COUNTS = "counts"


class _Template(NamedTuple):
    name: str
    when: When
    """At a line, `enters` becomes `crosses`."""
    label: str | None
    more: Entry = {}  # noqa: RUF012


_TEMPLATES = {
    GoalKind.COMES: _Template("visitor", When.ENTERS, "person"),
    GoalKind.LINGERS: _Template("lingering", When.DWELLS, "person"),
    GoalKind.CAR: _Template("car_arrives", When.ENTERS, "vehicle", {"unless": "ours"}),
    GoalKind.LEFT: _Template("left_behind", When.LEFT_BEHIND, None),
    GoalKind.COUNTS: _Template("people", When.ENTERS, "person", {"tally": True}),
}
_SHAPED_BY_KIND = (
    "when",
    "camera",
    "zone",
    "line",
    "direction",
    "label",
    "for",
    "at_least",
    "question",
    "tally",
)


class GoalForm(msgspec.Struct, frozen=True):
    """A goal as the page shows it. One that no kind describes has none, and only its last keys can change."""

    name: str = ""
    kind: GoalKind | None = None
    camera: str = ""
    zone: str = ""
    line: str = ""
    direction: str = ""
    duration: str = ""
    anything: bool = False
    """It goes by motion alone, and names no label."""
    modes: tuple[str, ...] = ()
    priority: str = "normal"
    message: str = ""


def form_of(name: str, entry: Entry, plans: dict[str, GoalPlan], is_tally: bool) -> GoalForm:
    """Describes a goal, given its plan on each camera that it applies to."""
    camera, plan = next(iter(plans.items()))
    kind = _kind_of(plan, is_tally) if len(plans) == 1 else None
    place = plan.zone or "", plan.line or "", plan.direction or ""
    anything = not plan.labels and kind is not GoalKind.LEFT
    message = str(entry.get("message") or "").replace(literal("${"), "${")
    words = str(entry.get("priority") or "normal").casefold(), message
    return GoalForm(name, kind, camera, *place, str(entry.get("for") or ""), anything, plan.modes, *words)


def _kind_of(plan: GoalPlan, is_tally: bool) -> GoalKind | None:
    when = When.ENTERS if plan.when is When.CROSSES else plan.when
    fitting = (
        kind
        for kind, template in _TEMPLATES.items()
        if (template.when, "tally" in template.more) == (when, is_tally)
        and plan.labels in ((), (template.label,))
    )
    return next(fitting, None)


def put_goal(draft: ConfigDraft, form: GoalForm, before: GoalForm | None) -> str:
    """Adds a goal, or changes what differs from `before`. Keys that the page does not show stay."""
    goals = draft.data["goals"]
    entry = dict(entry_named(goals, before.name, "goal")) if before else {}
    others = [name for name in goals if not before or name != before.name]
    suggested = free_name(_TEMPLATES[form.kind].name, others) if form.kind else ""
    name = (
        before.name
        if before and form.name == before.name
        else new_name(form.name or suggested, others, "goal")
    )
    if before is None or _condition(form) != _condition(before):
        entry = _reshaped(entry, before, form) if before else _entry_of(form)
    for key, default in ("modes", ()), ("priority", "normal"), ("message", ""):
        if (value := getattr(form, key)) != getattr(before or GoalForm(), key):
            entry[key] = literal(value) if isinstance(value, str) else list(map(literal, value))
            if value == default:
                del entry[key]
    if before and name != before.name:
        _rename(draft, before.name, name)
    goals[name] = entry
    return name


def check_detector(config: Config, form: GoalForm) -> None:
    """Refuses a label that the camera's detector lacks, for which the watch would refuse the whole config."""
    if form.kind is None or form.anything or form.camera not in config.cameras:
        return
    try:
        check_known_labels(config, form.camera)
    except InputError:
        if config.cameras[form.camera].detector != "motion":
            raise
        hint = "Take anything that moves, or change its 'detector' in the config file"
        raise InputError(
            f"'{form.camera}' goes by motion alone, and can't tell what moves", hint=hint
        ) from None


def _condition(form: GoalForm) -> GoalForm:
    return msgspec.structs.replace(form, name="", modes=(), priority="", message="")


def _reshaped(entry: Entry, before: GoalForm, form: GoalForm) -> Entry:
    """Returns the goal with the form's condition, and without what only its former kind had brought."""
    brought = _TEMPLATES[before.kind].more if before.kind and before.kind is not form.kind else {}
    kept = {
        key: value for key, value in entry.items() if key not in _SHAPED_BY_KIND and brought.get(key) != value
    }
    shaped = _entry_of(form)
    if "for" in shaped and form.duration == before.duration:
        shaped["for"] = entry["for"]  # It may be a variable, which the form could not write.
    return shaped | kept


def _entry_of(form: GoalForm) -> Entry:
    if form.kind is None:
        raise InputError("choose what you want to be told")
    template = _TEMPLATES[form.kind]
    if form.line and template.when is not When.ENTERS:
        raise InputError("nothing can stay on a line", hint="Choose a zone, or the whole picture")
    typed = {
        "when": When.CROSSES if form.line else template.when,
        "camera": form.camera,
        "zone": form.zone,
        "line": form.line,
        "direction": form.line and form.direction,
        "label": not form.anything and template.label,
        "for": not form.line and form.duration.strip(),
    }
    return {key: literal(str(value)) for key, value in typed.items() if value} | template.more


def _rename(draft: ConfigDraft, old: str, new: str) -> None:
    del draft.data["goals"][old]
    for channel in draft.data["notify"]:
        for key in "goal", "goals":
            if find_name(literal(old), names := names_in(channel.get(key))):
                channel[key] = [literal(new) if find_name(literal(old), [each]) else each for each in names]


def remove_goals(draft: ConfigDraft, names: Collection[str]) -> None:
    for name in names:
        entry_named(draft.data["goals"], name, "goal")
        del draft.data["goals"][name]
    if any(drop_references(channel, ("goal", "goals"), names) for channel in draft.data["notify"]):
        raise InputError(f"a channel is only for {', '.join(names)}", hint="Remove that channel first")
