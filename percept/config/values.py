"""The types of single values. Each reads text, as typed in a file or held in a variable."""

from __future__ import annotations

import math
import re
from collections.abc import Callable
from enum import StrEnum
from typing import Annotated, TypeVar

from pydantic import AfterValidator, BeforeValidator

from percept.common.errors import suggest
from percept.common.units import parse_duration, parse_size
from percept.config.errors import ConfigError
from percept.config.fields import normalize_key

_Choice = TypeVar("_Choice", bound=StrEnum)
_FLAGS = dict.fromkeys(("true", "yes", "on", "1"), True) | dict.fromkeys(("false", "no", "off", "0"), False)


def text(value: object) -> str:
    if isinstance(value, dict):
        raise ConfigError("expected one value, not keys", "Put text that has a colon in quotes")
    if isinstance(value, list):
        raise ConfigError("expected one value, not a list")
    if value is None or not str(value).strip():
        raise ConfigError("the value is empty")
    return str(value).strip()


def number(value: object) -> float:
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
    """A number from 0 to 1. `whole_numbers` says what a larger one was probably meant as."""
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
    """One word, a list of them, or several with commas between."""
    items = value if isinstance(value, list) else [value]
    found = tuple(word.strip() for item in items for word in text(item).split(",") if word.strip())
    if not found:
        raise ConfigError("the list is empty", "Name at least one, or remove the key")
    return found


def choice(options: type[_Choice]) -> Callable[[object], _Choice]:
    def read(value: object) -> _Choice:
        typed = text(value)
        for option in options:
            if option in (typed.casefold(), normalize_key(typed)):
                return option
        raise ConfigError(f"'{typed}' is not one of the choices", suggest(typed, options))

    return read


def _flag(value: object) -> bool:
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
Flag = Annotated[bool, BeforeValidator(_flag)]
Count = Annotated[int, BeforeValidator(_count)]
Rate = Annotated[float, BeforeValidator(number), AboveZero]
Fraction = Annotated[float, BeforeValidator(lambda value: fraction(value))]
PictureFraction = Annotated[float, BeforeValidator(picture_fraction)]
Duration = Annotated[float, BeforeValidator(lambda value: parse_duration(text(value)))]
Size = Annotated[int, BeforeValidator(lambda value: parse_size(text(value))), AboveZero]
