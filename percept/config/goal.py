"""Defines one entry under `goals`, and turns it into a plan for each camera that it applies to."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import Annotated, ClassVar, NamedTuple, Self
from unicodedata import normalize

from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from percept.common.errors import suggest
from percept.config.camera import CameraConfig
from percept.config.errors import ConfigError
from percept.config.fields import (
    Count,
    Duration,
    Flag,
    Fraction,
    Labels,
    PictureFraction,
    Rate,
    Section,
    Text,
    Words,
    choice,
    find_name,
    fold_case,
    normalize_key,
    text,
    words,
)
from percept.config.hours import Periods
from percept.config.notify import Priority, PriorityValue
from percept.config.shapes import sides
from percept.core.entities import RelationKind
from percept.core.plan import Direction, GoalPlan, RelationCondition, When
from percept.core.schedule import Schedule

_ANY = {"true", "yes", "on", "any", "anything"}
_ValuesByName = dict[str, tuple[str, ...]]


def _named_values(value: object) -> _ValuesByName:
    """Reads the forms `ours`, `[ours, staff]`, `{ours: yes}` and `{owner: [us, neighbour]}`.

    A name without values matches any value.
    """
    given = value if isinstance(value, dict) else dict.fromkeys(words(value))
    named = {
        fold_case(name): tuple(map(fold_case, words(values))) if values else ()
        for name, values in given.items()
    }
    return {name: () if _ANY.intersection(values) else values for name, values in named.items()}


def _relations(named: _ValuesByName) -> _ValuesByName:
    for name in named:
        if normalize_key(name) not in list(RelationKind):
            raise ConfigError(f"'{name}' is not a relation", suggest(name, RelationKind))
    return {normalize_key(name): others for name, others in named.items()}


Attributes = Annotated[_ValuesByName, BeforeValidator(_named_values)]
Relations = Annotated[Attributes, AfterValidator(_relations)]


def _relation_conditions(
    key: str, relations: _ValuesByName, zones: Iterable[str]
) -> tuple[RelationCondition, ...]:
    def zone(typed: str) -> str:
        if (name := find_name(typed, zones)) is None:
            raise ConfigError(f"the camera has no zone '{typed}'", suggest(typed, zones), at=(key,))
        return name

    return tuple(
        RelationCondition(RelationKind(kind), tuple(map(zone, others)) if kind == RelationKind.IN else others)
        for kind, others in relations.items()
    )


HEALTH_GOALS = ("camera_lost", "camera_frozen", "camera_covered", "camera_moved")


class _KindKeys(NamedTuple):
    """The keys that a kind of goal takes, besides those that every kind takes."""

    optional: tuple[str, ...]
    required: tuple[str, ...] = ()


# Every kind of goal takes the keys that no row names.
_KIND_KEYS = {
    When.APPEARS: _KindKeys(optional=("zone",)),
    When.ENTERS: _KindKeys(optional=("zone", "for")),
    When.LEAVES: _KindKeys(optional=("zone",)),
    When.DWELLS: _KindKeys(optional=("zone",), required=("for",)),
    When.CROSSES: _KindKeys(optional=("direction",), required=("line",)),
    When.COUNT: _KindKeys(optional=("zone", "for"), required=("at_least",)),
    When.ABSENT: _KindKeys(optional=("zone",), required=("for",)),
    When.LEFT_BEHIND: _KindKeys(optional=("zone",), required=("for",)),
    When.REMOVED: _KindKeys(optional=("zone",)),
    When.ASK: _KindKeys(optional=("zone", "for"), required=("question",)),
}
_EXAMPLES = {"for": "30s", "line": "gate", "at_least": "3", "question": "Is the gate open?"}
MAX_QUESTION = 500
MAX_MESSAGE = 200


def _direction(value: object) -> Direction | None:
    return None if text(value).casefold() in ("any", "both", "either") else choice(Direction)(value)


def _message(value: object) -> str:
    if isinstance(value, dict):
        raise ConfigError("expected a sentence, not keys", "Put it in quotes")
    if len(message := " ".join(text(value).split())) > MAX_MESSAGE:
        raise ConfigError(f"a message may have up to {MAX_MESSAGE} characters")
    return message


class GoalConfig(Section):
    """One goal: when it fires, where, and for what."""

    shorthand: ClassVar[str | None] = "when"
    hints: ClassVar[dict[str, str]] = {
        **dict.fromkeys(("duration", "time", "seconds", "hold", "after"), "Did you mean 'for'?"),
        **dict.fromkeys(("type", "kind", "event", "trigger"), "Did you mean 'when'?"),
        **dict.fromkeys(("confidence", "threshold"), "Did you mean 'min_score'?"),
        **dict.fromkeys(("class", "object", "objects"), "Did you mean 'label'?"),
        **dict.fromkeys(("days", "hours", "timezone"), "It belongs under 'schedule'"),
        "count": "Did you mean 'at_least', or 'tally: true'?",
        **dict.fromkeys(("notify", "silent", "mute", "alert"), "To count it and send nothing: 'tally: true'"),
        **dict.fromkeys(("ask", "prompt", "query"), "Did you mean 'question'?"),
        **dict.fromkeys(("text", "title", "headline", "say"), "Did you mean 'message'?"),
    }

    when: Annotated[When, BeforeValidator(choice(When))] = Field(
        description=f"Choose from: {', '.join(When)}"
    )
    camera: Words = ()
    zone: Text | None = None
    line: Text | None = None
    direction: Annotated[Direction | None, BeforeValidator(_direction)] = None
    label: Labels = ()
    hold: Duration | None = Field(None, alias="for")
    question: Text | None = None
    confirm: Text | None = None
    at_least: Count = 1
    gap: Duration = 2.0
    cooldown: Duration = 0.0
    min_score: Fraction = 0.0
    min_size: PictureFraction = 0.0
    schedule: Periods = ()
    modes: Words = ()
    unless: Attributes = Field(default_factory=dict)
    with_all: Relations = Field(default_factory=dict, alias="with")
    without: Relations = Field(default_factory=dict)
    # The keys below only affect delivery. They stay out of the plan, so changing them changes no incident id.
    tally: Flag = False
    message: Annotated[str, BeforeValidator(_message)] | None = None
    priority: PriorityValue = Priority.NORMAL
    per_minute: Rate | None = None
    quiet_hours: Periods = ()

    @model_validator(mode="after")
    def _check_keys(self) -> Self:
        given = [type(self).model_fields[name].alias or name for name in sorted(self.model_fields_set)]
        for key in given:
            kinds = [when for when, keys in _KIND_KEYS.items() if key in keys.optional + keys.required]
            if kinds and self.when not in kinds:
                hint = f"Remove it, or use one of: {', '.join(kinds)}"
                if key == "question":
                    hint = "Use 'when: ask', or rename it to 'confirm'"
                raise ConfigError(f"'{key}' means nothing with 'when: {self.when}'", hint, at=(key,))
        for key in _KIND_KEYS[self.when].required:
            if key not in given:
                hint = f"Add it, as in '{key}: {_EXAMPLES.get(key, '...')}'"
                raise ConfigError(f"'when: {self.when}' needs '{key}'", hint)
        if self.hold == 0 and "for" in _KIND_KEYS[self.when].required:
            raise ConfigError(f"this must be more than 0 with 'when: {self.when}'", at=("for",))
        return self

    @model_validator(mode="after")
    def _check_question(self) -> Self:
        if self.when is When.ASK and self.confirm is not None:
            hint = "Remove it, or make it a part of 'question'"
            raise ConfigError("'confirm' means nothing with 'when: ask'", hint, at=("confirm",))
        for key, question in (("question", self.question), ("confirm", self.confirm)):
            if question is None:
                continue
            if question.casefold() in ("true", "false", "yes", "no", "on", "off") or not question.strip():
                hint = f"Write it out, as in '{key}: Is this person carrying a parcel?'"
                raise ConfigError("this must be a question", hint, at=(key,))
            if len(question) > MAX_QUESTION:
                raise ConfigError(f"a question may have up to {MAX_QUESTION} characters", at=(key,))
        return self

    def plans(
        self,
        name: str,
        cameras: Mapping[str, CameraConfig],
        schedule: Schedule | None,
        modes: tuple[str, ...],
    ) -> dict[str, GoalPlan]:
        """Returns the goal's plan on each camera that it applies to. There is at least one."""
        if name.casefold() in HEALTH_GOALS:
            raise ConfigError("this name is taken by camera health, which needs no goal", "Rename the goal")
        return {
            camera: self._plan(name, cameras[camera], schedule, modes)
            for camera in self._cameras_among(cameras)
        }

    def _cameras_among(self, cameras: Mapping[str, CameraConfig]) -> list[str]:
        chosen = []
        for typed in self.camera:
            if (camera := find_name(typed, cameras)) is None:
                raise ConfigError(f"there is no camera '{typed}'", suggest(typed, cameras), at=("camera",))
            if not self._has_place(cameras[camera]):
                raise self._no_such_place({camera: cameras[camera]})
            chosen.append(camera)
        chosen = chosen or [name for name, camera in cameras.items() if self._has_place(camera)]
        if not chosen:
            raise self._no_such_place(cameras)
        return chosen

    def _has_place(self, camera: CameraConfig) -> bool:
        if self.line:
            return find_name(self.line, camera.lines) is not None
        return not self.zone or find_name(self.zone, camera.zones) is not None

    def _no_such_place(self, cameras: Mapping[str, CameraConfig]) -> ConfigError:
        zones = [zone for camera in cameras.values() for zone in camera.zones]
        lines = [line for camera in cameras.values() for line in camera.lines]
        key, known, other, others = (
            ("line", lines, "zone", zones) if self.line else ("zone", zones, "line", lines)
        )
        typed = self.line or self.zone or ""
        owner = f"camera '{next(iter(cameras))}' has no" if len(cameras) == 1 else "no camera has a"
        hint = f"That is a {other}" if find_name(typed, others) else suggest(typed, known)
        return ConfigError(f"{owner} {key} '{typed}'", hint or f"Add it to the camera's '{key}s'", at=(key,))

    def _plan(
        self, name: str, camera: CameraConfig, schedule: Schedule | None, modes: tuple[str, ...]
    ) -> GoalPlan:
        zone = self.zone and find_name(self.zone, camera.zones)
        line = self.line and find_name(self.line, camera.lines)
        if line and self.direction and self.direction not in (possible := sides(camera.lines[line])):
            slant = "level" if Direction.UP in possible else "upright"
            message = f"line '{line}' is {slant}, so no crossing of it ends '{self.direction}'"
            raise ConfigError(message, f"Use {' or '.join(possible)}", at=("direction",))
        return GoalPlan(
            name=name,
            when=self.when,
            zone=zone,
            polygon=camera.zones[zone] if zone else None,
            line=line,
            segment=camera.lines[line] if line else None,
            direction=self.direction,
            labels=self.label,
            hold=self.hold,
            at_least=self.at_least,
            # The judge's answers do not flicker as boxes do, so `ask` has no gap unless one is given.
            gap=0.0 if self.when is When.ASK and "gap" not in self.model_fields_set else self.gap,
            cooldown=self.cooldown,
            min_score=self.min_score,
            min_size=self.min_size,
            schedule=schedule,
            unless=self.unless,
            with_all=_relation_conditions("with", self.with_all, camera.zones),
            without=_relation_conditions("without", self.without, camera.zones),
            question=normalize("NFC", " ".join((self.question or self.confirm or "").split())) or None,
            modes=modes,
        )
