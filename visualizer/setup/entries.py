"""What the forms for cameras, goals and channels share."""

from __future__ import annotations

from collections.abc import Callable, Collection
from itertools import count
from typing import Any

from percept.common.errors import InputError
from percept.config.editing import literal
from percept.config.fields import find_name

Entry = dict[str, Any]
"""A camera, a goal or a channel, as typed in the config."""
KeepSecret = Callable[[str, str], str]
"""Takes a secret's purpose and its value, and returns what stands for it in the config."""


def in_the_clear(_: str, value: str) -> str:
    """A `KeepSecret` for a config that is only tried, and never written."""
    return literal(value)


def free_name(wanted: str, taken: Collection[str]) -> str:
    """Returns the name, with a number after it if it is taken."""
    names = (wanted if number == 1 else f"{wanted}_{number}" for number in count(1))
    return next(name for name in names if find_name(name, taken) is None)


def new_name(typed: str, taken: Collection[str], what: str) -> str:
    """Checks a name that a person chose. Lists of names are split at commas, so it may hold none."""
    if not (name := " ".join(typed.split())):
        raise InputError(f"the {what} needs a name")
    if "," in name:
        raise InputError("a name can't hold a comma")
    if other := find_name(name, taken):
        raise InputError(f"there is a {what} named '{other}' already", hint="Choose another name")
    return name


def entry_named(entries: dict[str, Entry], name: str, what: str) -> Entry:
    if name not in entries:
        raise InputError(f"the config no longer has a {what} '{name}'")
    return entries[name]


def names_in(typed: object) -> list[str]:
    """Returns the names of a key that takes one name, a list, or several with commas between."""
    items = typed if isinstance(typed, list) else [typed or ""]
    return [name.strip() for item in items for name in str(item).split(",") if name.strip()]


def drop_references(entry: Entry, keys: tuple[str, ...], gone: Collection[str]) -> bool:
    """Takes names out of the entry's list. Returns True, and changes nothing, if that would empty it.

    An empty list means all, so the caller must not keep such an entry as it is.
    """
    for key in keys:
        names = names_in(entry.get(key))
        kept = [name for name in names if find_name(name, [literal(each) for each in gone]) is None]
        if names and not kept:
            return True
        if kept != names:
            entry[key] = kept
    return False
