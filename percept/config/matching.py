"""Tells which values of an edited config are the ones that it had before."""

from __future__ import annotations

from collections.abc import Hashable, Mapping, Sequence
from contextlib import suppress
from difflib import SequenceMatcher

from percept.config.errors import ConfigError
from percept.config.fields import flag, number


def as_text(value: object) -> str | None:
    """Returns a single value as a person would type it."""
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, float):
        return str(value).removesuffix(".0")
    return None if value is None else str(value)


def is_same(typed: object, new: object) -> bool:
    """Compares typed values with new ones. The number 0.5 is the same as `.50`, and True as `yes`."""
    if isinstance(typed, dict) and isinstance(new, dict):
        return typed.keys() == new.keys() and all(is_same(typed[key], new[key]) for key in new)
    if isinstance(typed, list) and isinstance(new, list):
        return len(typed) == len(new) and all(map(is_same, typed, new))
    if isinstance(typed, str) and isinstance(new, int | float):
        with suppress(ConfigError):
            return (flag(typed) if isinstance(new, bool) else number(typed)) == new
    return typed == new


def match_renamed(old: Mapping[str, object], new: Mapping[str, object]) -> dict[str, str]:
    """Returns the old name for each new name whose value is that of a name that is gone.

    Where just one name is then left on each side, it is enough that their values share an entry.
    """
    gone = {_fingerprint(value): name for name, value in old.items() if name not in new}
    renamed = {
        name: before
        for name, value in new.items()
        if gone and name not in old and (before := gone.pop(_fingerprint(value), None)) is not None
    }
    match [*gone.values()], [name for name in new if name not in old and name not in renamed]:
        case [before], [name] if _shared_entries(old[before], new[name]):
            renamed[name] = before
    return renamed


def match_items(old: Sequence[object], new: Sequence[object]) -> dict[int, int]:
    """Returns the old index for each new item that stayed or was changed in place. Both rise together."""
    if len(old) == len(new) and (old == new or not any(isinstance(item, list | dict) for item in new)):
        return {index: index for index in range(len(new))}
    origins: dict[int, int] = {}
    matcher = SequenceMatcher(None, [*map(_fingerprint, old)], [*map(_fingerprint, new)], autojunk=False)
    for _, start, end, new_start, new_end in matcher.get_opcodes():
        if end - start == new_end - new_start:
            origins.update(zip(range(new_start, new_end), range(start, end), strict=True))
            continue
        for index in range(new_start, new_end):
            shared = [_shared_entries(item, new[index]) for item in old[start:end]]
            if any(shared):
                origins[index] = start + shared.index(max(shared))
                start = origins[index] + 1
    return origins


def _shared_entries(old: object, new: object) -> int:
    if not isinstance(old, dict) or not isinstance(new, dict):
        return 0
    return sum(is_same(old[key], new[key]) for key in old.keys() & new.keys())


def _fingerprint(value: object) -> Hashable:
    if isinstance(value, dict):
        return frozenset((key, _fingerprint(part)) for key, part in value.items())
    if isinstance(value, list):
        return tuple(map(_fingerprint, value))
    try:
        return number(value)
    except ConfigError:
        return as_text(value)
