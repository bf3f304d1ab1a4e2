"""The base of every part of the schema. A subclass only lists its fields."""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Iterable
from typing import ClassVar

from pydantic import BaseModel, BeforeValidator, ConfigDict, model_validator

from percept.common.errors import suggest
from percept.config import limits
from percept.config.errors import ConfigError


def fold_case(typed: str) -> str:
    """The same for any letter case, and for any way that a keyboard composes a letter."""
    return unicodedata.normalize("NFKC", typed).casefold()


def normalize_key(typed: str) -> str:
    """`Min-Score`, `min score` and `minScore` are all `min_score`."""
    return fold_case(re.sub(r"[-\s]+|(?<=[a-z])(?=[A-Z])", "_", typed.strip()))


def find_name(typed: str, names: Iterable[str]) -> str | None:
    """The name that a reference means, in whatever letter case it was typed."""
    return next((name for name in names if fold_case(name) == fold_case(typed)), None)


class Section(BaseModel):
    """A mapping with known keys. A key with nothing after it counts as not given."""

    model_config = ConfigDict(frozen=True, extra="forbid", hide_input_in_errors=True, defer_build=True)

    shorthand: ClassVar[str | None] = None
    """The key that a bare value in place of the mapping stands for."""
    hints: ClassVar[dict[str, str]] = {}
    """For wrong keys that spelling alone does not lead to the right one."""

    @model_validator(mode="before")
    @classmethod
    def _known_keys(cls, data: object) -> object:
        fields = {field.alias or name: field for name, field in cls.model_fields.items()}
        given: dict[str, object] = {}
        for typed, value in cls._as_mapping(data).items():
            key = normalize_key(typed)
            if key not in fields:
                raise ConfigError("unknown key", cls.hints.get(key) or suggest(key, fields), at=(typed,))
            if key in given:
                raise ConfigError(f"'{key}' is given twice", "Remove one", at=(typed,))
            given[key] = value
        for key, field in fields.items():
            if field.is_required() and given.get(key) is None:
                raise ConfigError(f"'{key}' is missing", field.description)
        return {key: value for key, value in given.items() if value is not None}

    @classmethod
    def _as_mapping(cls, data: object) -> dict[str, object]:
        if isinstance(data, dict):
            return data
        if data is None or data == []:
            return {}
        if not isinstance(data, str):
            raise ConfigError("expected 'key: value' lines, not a list", "Remove the dashes")
        typed, colon, _ = data.partition(":")
        if cls.shorthand is None or (colon and normalize_key(typed) in cls.model_fields):
            raise ConfigError("expected 'key: value' lines", "Put a colon and a space after each key")
        return {cls.shorthand: data}


def named_entries(things: str, limit: int, each: type[Section] = Section) -> BeforeValidator:
    """Checks a mapping whose keys are names that the user chose."""
    keys = {field.alias or name for name, field in each.model_fields.items()}

    def check(data: object) -> object:
        if data == []:
            return {}
        if not isinstance(data, dict):
            raise ConfigError(f"{things} need names", "Start each with its name and a colon, with no dash")
        if len(data) > limit:
            raise ConfigError(f"{len(data)} {things} are more than the limit of {limit}")
        seen: dict[str, str] = {}
        for name, value in data.items():
            # With too little indentation, `fps: 5` would pass for a camera named fps.
            if normalize_key(name) in keys and not isinstance(value, dict):
                hint = f"Indent it under the name of one of the {things}"
                raise ConfigError("this is a key, but stands where a name belongs", hint, at=(name,))
            if not 0 < len(name) <= limits.NAME_LENGTH or re.search(r"[\x00-\x1f\x7f-\x9f]", name):
                raise ConfigError(
                    f"a name takes 1 to {limits.NAME_LENGTH} characters on one line", at=(name,)
                )
            if (first := seen.setdefault(fold_case(name), name)) != name:
                raise ConfigError(
                    f"this differs from '{first}' only in letter case", "Rename one", at=(name,)
                )
        return data

    return BeforeValidator(check)
