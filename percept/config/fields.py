"""Provides what every section is built from: the `Section` base class, and the types of single values.

Each type reads text, as typed in a file or held in a variable.
"""

from __future__ import annotations

import math
import re
import unicodedata
from collections.abc import Callable, Iterable
from enum import StrEnum
from typing import Annotated, ClassVar, TypeVar

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, model_validator

from percept.common.errors import suggest
from percept.common.units import parse_duration, parse_size
from percept.config import limits
from percept.config.errors import ConfigError


def fold_case(typed: str) -> str:
    """Returns a form that is the same for any letter case, and for any way of composing a letter."""
    return unicodedata.normalize("NFKC", typed).casefold()


def normalize_key(typed: str) -> str:
    """Turns each of `Min-Score`, `min score` and `minScore` into `min_score`."""
    return fold_case(re.sub(r"[-\s]+|(?<=[a-z])(?=[A-Z])", "_", typed.strip()))


def find_name(typed: str, names: Iterable[str]) -> str | None:
    """Returns the name that `typed` refers to, in whatever letter case it was typed."""
    return next((name for name in names if fold_case(name) == fold_case(typed)), None)


class Section(BaseModel):
    """A mapping with known keys. A subclass only lists its fields.

    A key with nothing after it counts as not given.
    """

    model_config = ConfigDict(frozen=True, extra="forbid", hide_input_in_errors=True, defer_build=True)

    shorthand: ClassVar[str | None] = None
    """A bare value in place of the mapping is taken as the value of this key."""
    hints: ClassVar[dict[str, str]] = {}
    """These are shown for wrong keys whose spelling does not suggest the right one."""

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
    """Returns a validator for a mapping whose keys are names that the user chose."""
    keys = {field.alias or name for name, field in each.model_fields.items()}

    def check_names(data: object) -> object:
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

    return BeforeValidator(check_names)


_Choice = TypeVar("_Choice", bound=StrEnum)
_FLAGS = dict.fromkeys(("true", "yes", "on", "1"), True) | dict.fromkeys(("false", "no", "off", "0"), False)


def text(value: object) -> str:
    """Reads one value that is not empty."""
    if isinstance(value, dict):
        raise ConfigError("expected one value, not keys", "Put text that has a colon in quotes")
    if isinstance(value, list):
        raise ConfigError("expected one value, not a list")
    if value is None or not str(value).strip():
        raise ConfigError("the value is empty")
    return str(value).strip()


def number(value: object) -> float:
    """Reads a finite number."""
    typed = text(value)
    try:
        parsed = float(typed.replace("\u2212", "-"))
    except ValueError:
        parsed = math.nan
    if not math.isfinite(parsed):
        hint = "Use a point for decimals" if re.search(r"\d,\d", typed) else None
        raise ConfigError(f"'{typed}' is not a number", hint)
    return parsed


def fraction(value: object, whole_numbers: str = "a percentage", hint: str = "Divide it by 100") -> float:
    """Reads a number from 0 to 1. `whole_numbers` says what a larger one was probably meant as."""
    typed = text(value)
    if typed.endswith("%"):
        raise ConfigError(f"'{typed}' is a percentage, not a fraction from 0 to 1", "Divide it by 100")
    parsed = number(typed.removesuffix("px"))
    if parsed >= 2 or typed.endswith("px"):
        raise ConfigError(f"'{typed}' looks like {whole_numbers}, not a fraction from 0 to 1", hint)
    if not 0 <= parsed <= 1:
        raise ConfigError(f"'{typed}' is not a fraction from 0 to 1")
    return parsed


def picture_fraction(value: object) -> float:
    return fraction(value, "pixels", "Divide pixels by the picture's width or height, and percentages by 100")


def words(value: object) -> tuple[str, ...]:
    """Reads one word, a list of them, or several with commas between."""
    items = value if isinstance(value, list) else [value]
    found = tuple(word.strip() for item in items for word in text(item).split(",") if word.strip())
    if not found:
        raise ConfigError("the list is empty", "Name at least one, or remove the key")
    return found


def label_names(value: object) -> tuple[str, ...]:
    """Reads labels and groups, in the form in which detectors give them."""
    return tuple(dict.fromkeys(unicodedata.normalize("NFC", word.casefold()) for word in words(value)))


def choice(options: type[_Choice]) -> Callable[[object], _Choice]:
    """Returns a reader for the enum's values, in any letter case."""

    def read(value: object) -> _Choice:
        typed = text(value)
        for option in options:
            if option in (typed.casefold(), normalize_key(typed)):
                return option
        raise ConfigError(f"'{typed}' is not one of the choices", suggest(typed, options))

    return read


def flag(value: object) -> bool:
    typed = text(value)
    if typed.casefold() not in _FLAGS:
        raise ConfigError(f"'{typed}' is neither true nor false")
    return _FLAGS[typed.casefold()]


def _count(value: object) -> int:
    parsed = number(value)
    if not 1 <= parsed <= 1_000_000 or not parsed.is_integer():
        raise ConfigError(f"'{text(value)}' is not a whole number from 1 to a million")
    return int(parsed)


def _above_zero(value: float) -> float:
    if value <= 0:
        raise ConfigError("this must be more than 0")
    return value


AboveZero = AfterValidator(_above_zero)
Text = Annotated[str, BeforeValidator(text)]
Words = Annotated[tuple[str, ...], BeforeValidator(words)]
Labels = Annotated[tuple[str, ...], BeforeValidator(label_names)]
Flag = Annotated[bool, BeforeValidator(flag)]
Count = Annotated[int, BeforeValidator(_count)]
Rate = Annotated[float, BeforeValidator(number), AboveZero]
Fraction = Annotated[float, BeforeValidator(lambda value: fraction(value))]
PictureFraction = Annotated[float, BeforeValidator(picture_fraction)]
Duration = Annotated[float, BeforeValidator(lambda value: parse_duration(text(value)))]
Size = Annotated[int, BeforeValidator(lambda value: parse_size(text(value))), AboveZero]
