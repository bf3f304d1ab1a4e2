"""A goal's `unless`, `with` and `without`: names, each with the values that it may have."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Annotated

from pydantic import AfterValidator, BeforeValidator

from percept.config.problem import ConfigError
from percept.config.section import find, folded, key_of
from percept.config.values import words
from percept.entities import RelationKind
from percept.errors import suggest
from percept.plan import Tie

_ANY = {"true", "yes", "on", "any", "anything"}
_Named = dict[str, tuple[str, ...]]


def _named_values(value: object) -> _Named:
    """`ours`, `[ours, staff]`, `{ours: yes}` and `{owner: [us, neighbour]}`. No values means any."""
    given = value if isinstance(value, dict) else dict.fromkeys(words(value))
    named = {
        folded(name): tuple(map(folded, words(values))) if values else () for name, values in given.items()
    }
    return {name: () if _ANY.intersection(values) else values for name, values in named.items()}


def _relations(named: _Named) -> _Named:
    for name in named:
        if key_of(name) not in list(RelationKind):
            raise ConfigError(f"'{name}' is not a relation", suggest(name, RelationKind))
    return {key_of(name): others for name, others in named.items()}


Attributes = Annotated[_Named, BeforeValidator(_named_values)]
Relations = Annotated[Attributes, AfterValidator(_relations)]


def ties(key: str, relations: _Named, zones: Iterable[str]) -> tuple[Tie, ...]:
    def zone(typed: str) -> str:
        if (name := find(typed, zones)) is None:
            raise ConfigError(f"the camera has no zone '{typed}'", suggest(typed, zones), at=(key,))
        return name

    return tuple(
        Tie(RelationKind(kind), tuple(map(zone, others)) if kind == RelationKind.IN else others)
        for kind, others in relations.items()
    )
