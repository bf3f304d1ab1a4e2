"""Converts between a config as it is typed and its one regular form, which a draft's caller edits."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any, get_args

from percept.config.camera import CameraConfig
from percept.config.config import Config
from percept.config.errors import ConfigError, KeyPath
from percept.config.fields import Section, normalize_key
from percept.config.goal import GoalConfig
from percept.config.matching import as_text, is_same, match_items, match_renamed


@dataclass(frozen=True)
class Form:
    """What the schema expects at one place in a config, and how a new value is laid out there."""

    container: type | None = None
    """`dict` or `list`, where a draft's caller can rely on that."""
    keys: Mapping[str, Form] | None = None
    """A section has these for its keys that hold more than text. Without them, keys are users' names."""
    synonyms: Mapping[str, str] = field(default_factory=dict)
    each: Form | None = None
    shorthand: str | None = None
    is_lone: Callable[[object], bool] = lambda value: False
    """Tells whether the value is a single item that stands for a list of one."""
    block: bool = False

    def key(self, typed: str) -> str:
        if self.keys is None or typed.startswith("x-"):
            return typed
        return self.synonyms.get(key := normalize_key(typed), key)

    def below(self, step: str | int) -> Form:
        if self.keys is None:
            return self.each or _ANY
        # A section such as a schedule's period may also be a list of them.
        return self if isinstance(step, int) else self.keys.get(self.key(step), _ANY)


def _sections_in(annotation: object) -> list[type[Section]]:
    if isinstance(annotation, type) and issubclass(annotation, Section):
        return [annotation]
    return [section for part in get_args(annotation) for section in _sections_in(part)]


def _inner_sections(section: type[Section], *, block: bool = False) -> dict[str, Form]:
    return {
        info.alias or name: Form(keys=_inner_sections(inner), block=block)
        for name, info in section.model_fields.items()
        for inner in _sections_in(info.annotation)
    }


def _is_lone_area(value: object) -> bool:
    first = value[0] if isinstance(value, list) and value else None
    return isinstance(first, list) and bool(first) and not isinstance(first[0], list)


def _named(each: Form) -> Form:
    return Form(dict, each=each, block=True)


_ANY = Form()
_SHAPES = {
    "zones": _named(_ANY),
    "lines": _named(_ANY),
    "ignore": Form(list, is_lone=_is_lone_area, block=True),
}
_CAMERA = Form(dict, _inner_sections(CameraConfig) | _SHAPES, shorthand=CameraConfig.shorthand, block=True)
_GOAL = Form(dict, _inner_sections(GoalConfig), shorthand=GoalConfig.shorthand)
_CHANNEL = Form(dict, {}, {"camera": "cameras", "goal": "goals"}, block=True)
_ALWAYS = {
    "cameras": _named(_CAMERA),
    "goals": _named(_GOAL),
    "notify": Form(list, each=_CHANNEL, is_lone=lambda value: isinstance(value, dict), block=True),
}
CONFIG = Form(dict, _inner_sections(Config, block=True) | _ALWAYS, block=True)


def regular_config(typed: object) -> dict[str, Any]:
    """Returns a copy with the schema's keys normalised, shorthands expanded and empty keys left out."""
    data: dict[str, Any] = _regular(typed, CONFIG, ())
    return data | {key: _regular(None, form, ()) for key, form in _ALWAYS.items() if key not in data}


def typed_config(old: object, data: Mapping[str, object]) -> object:
    """Returns `data` as text values, with the spellings and shorthands of `old` wherever they still fit."""
    given = _regular(old, CONFIG, ())
    new = {
        key: value
        for key, value in regular_config(data).items()
        if value or key in given or key not in _ALWAYS
    }
    return _typed(old, new, CONFIG)


def _regular(value: object, form: Form, at: KeyPath) -> Any:
    value = list(value) if isinstance(value, tuple) else value
    if form.container and value in (None, []):
        return form.container()
    if form.is_lone(value):
        value = [value]
    elif form.shorthand and isinstance(value, str):
        value = {form.shorthand: value}
    if form.container and not isinstance(value, form.container):
        expected = "a list, with a dash before each" if form.container is list else "'key: value' lines"
        raise ConfigError(f"expected {expected}", at=at)
    if isinstance(value, list):
        return [_regular(item, form.below(index), (*at, index)) for index, item in enumerate(value)]
    return _regular_entries(value, form, at) if isinstance(value, dict) else value


def _regular_entries(entries: Mapping[str, object], form: Form, at: KeyPath) -> dict[str, object]:
    regular: dict[str, object] = {}
    for typed, value in entries.items():
        if typed != typed.strip():
            raise ConfigError("a name can't start or end with a space", at=(*at, typed))
        if value is None and form.keys is not None:
            continue
        if (key := form.key(typed)) in regular:
            raise ConfigError(f"'{key}' is given twice", "Remove one", at=(*at, typed))
        regular[key] = _regular(value, form.below(key), (*at, typed))
    return regular


def _typed(old: object, new: object, form: Form) -> object:
    if old is not None and is_same(_regular(old, form, ()), new):
        return old
    if isinstance(new, list):
        return _typed_items(old, new, form)
    if not isinstance(new, dict):
        return as_text(new)
    if form.shorthand and isinstance(old, str):
        if list(new) == [form.shorthand] and isinstance(new[form.shorthand], str):
            return new[form.shorthand]
        old = {form.shorthand: old}
    return _typed_entries(old if isinstance(old, dict) else {}, new, form)


def _typed_items(old: object, new: list[object], form: Form) -> object:
    if form.is_lone(old) and len(new) == 1:
        return _typed(old, new[0], form.below(0))
    items = [old] if form.is_lone(old) else old if isinstance(old, list) else []
    origins = match_items(_regular(items, form, ()), new)
    return [
        _typed(items[origins[index]] if index in origins else None, item, form.below(index))
        for index, item in enumerate(new)
    ]


def _typed_entries(old: dict[str, object], new: dict[str, object], form: Form) -> dict[str, object]:
    spellings = {form.key(typed): typed for typed in old}
    renamed = match_renamed(_regular(old, form, ()), new) if form.keys is None else {}
    entries = {}
    for key, value in new.items():
        typed = spellings.get(key, key)
        entries[typed] = _typed(old.get(renamed.get(key, typed)), value, form.below(key))
    empty = [typed for typed in old if old[typed] is None and typed not in entries and form.keys is not None]
    return entries | dict.fromkeys(empty)
