"""Defines `modes`, `exit_delay` and `mode_schedule`."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import Annotated, ClassVar

from pydantic import BeforeValidator, Field

from percept.common.errors import suggest
from percept.config import limits
from percept.config.errors import ConfigError, KeyPath
from percept.config.fields import Duration, Section, Text, Words, find_name, fold_case, words
from percept.config.hours import Moments, ScheduleBuilder
from percept.core.modes import AWAY, ModeRules, ModeSwitch

MAX_MODES = 20
MAX_SWITCHES = 50
LONGEST_DELAY = 86400.0


def _names(value: object) -> tuple[str, ...]:
    if isinstance(value, dict):
        hint = "Write it like 'modes: [open, closed]'. Their times go under 'mode_schedule'"
        raise ConfigError("expected a list of names", hint)
    names = words(value)
    if len(names) > MAX_MODES:
        raise ConfigError(f"{len(names)} modes are more than the limit of {MAX_MODES}")
    for place, name in enumerate(names):
        if len(name) > limits.NAME_LENGTH or re.search(r"[\x00-\x1f\x7f-\x9f]", name):
            raise ConfigError(f"a name takes 1 to {limits.NAME_LENGTH} characters on one line")
        if fold_case(name) in map(fold_case, names[:place]):
            raise ConfigError(f"'{name}' is listed twice", "Remove one")
    return names


class ModeSwitchConfig(Section):
    """One entry under `mode_schedule`."""

    hints: ClassVar[dict[str, str]] = {
        **dict.fromkeys(("mode", "set"), "Did you mean 'to'?"),
        **dict.fromkeys(("time", "hours", "days", "when"), "Did you mean 'at', as in 'at: mon-fri 07:00'?"),
    }

    to: Text = Field(description="Name the mode, as in '- {to: night, at: 23:00}'")
    at: Moments = Field(description="Give a time, as in 'at: 23:00' or 'at: mon-fri sunset+30m'")
    only_from: Words = Field((), alias="from")


def _switches(value: object) -> list[object]:
    switches = value if isinstance(value, list) else [value]
    if len(switches) > MAX_SWITCHES:
        raise ConfigError(f"{len(switches)} switches are more than the limit of {MAX_SWITCHES}")
    return switches


ModeNames = Annotated[tuple[str, ...], BeforeValidator(_names)]
ExitDelays = Annotated[
    dict[str, Duration], BeforeValidator(lambda value: value if isinstance(value, dict) else {AWAY: value})
]
ModeSchedule = Annotated[tuple[ModeSwitchConfig, ...], BeforeValidator(_switches)]


def resolve_modes(typed: Iterable[str], names: Collection[str], at: KeyPath) -> tuple[str, ...]:
    """Returns the modes as the site's list spells and orders them."""
    for word in typed:
        if find_name(word, names) is None:
            hint = suggest(word, names) or "List it under 'modes' at the top level"
            raise ConfigError(f"there is no mode '{word}'", hint, at=at)
    return tuple(name for name in names if find_name(name, typed))


def build_mode_rules(
    names: tuple[str, ...],
    delays: Mapping[str, float],
    schedule: Sequence[ModeSwitchConfig],
    builder: ScheduleBuilder,
) -> ModeRules:
    at: KeyPath = ("exit_delay",)
    if AWAY in delays and not find_name(AWAY, names):
        raise ConfigError("there is no mode 'away'", f"Name the mode, as in '{{{names[-1]}: 1m}}'", at=at)
    if any(seconds > LONGEST_DELAY for seconds in delays.values()):
        raise ConfigError("a delay may last up to a day", at=at)
    named = {resolve_modes([mode], names, at)[0]: seconds for mode, seconds in delays.items()}
    switches = []
    for line, switch in enumerate(schedule):
        at = "mode_schedule", line
        (to,) = resolve_modes([switch.to], names, (*at, "to"))
        only_from = resolve_modes(switch.only_from, names, (*at, "from"))
        switches.append(ModeSwitch(to, builder.recurrence(switch.at, (*at, "at")), only_from))
    return ModeRules(names, named, tuple(switches))
