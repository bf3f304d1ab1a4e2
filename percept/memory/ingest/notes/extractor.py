"""What an extractor is given, and what it gives back."""

from __future__ import annotations

import re
from collections.abc import Iterable, Sequence
from functools import cached_property
from typing import Protocol

from msgspec import Struct

from percept.config import Config
from percept.memory.aliases import aliases
from percept.memory.facts import UNCITED_CAP, key_of
from percept.memory.memory import Memory

MOST_KNOWN = 1000


class Sentence(Struct, frozen=True):
    text: str
    line: int
    speaker: str | None = None
    written: float | None = None
    """The date and time under which it stands in its file, in seconds past 1970."""


class Statement(Struct, frozen=True):
    subject: str
    predicate: str
    object: str
    sentence: Sentence
    confidence: float = UNCITED_CAP
    negated: bool = False
    """The sentence says that this is not so."""
    since: float | None = None
    """None is when the sentence was written."""


class Known(Struct, frozen=True, dict=True):
    entities: dict[str, tuple[str, ...]] = {}
    """Each with its aliases."""
    places: tuple[str, ...] = ()
    now: float = 0.0

    @cached_property
    def _names(self) -> dict[str, str]:
        names = {_loose(place): place for place in self.places} | {
            _loose(each): each for each in self.entities
        }
        return names | {_loose(alias): own for own, others in self.entities.items() for alias in others}

    def name_of(self, words: str) -> str | None:
        """The entity or place that is called so, as in `the van` or `Front door`."""
        return self._names.get(_loose(words))


class Extractor(Protocol):
    def extract(self, sentences: Sequence[Sentence], known: Known) -> Iterable[Statement]:
        """Called once for each file, with no transaction open."""


def _loose(name: str) -> str:
    return key_of(re.sub(r"[_-]", " ", name))


def known_to(memory: Memory, config: Config | None) -> Known:
    """Entities with aliases first, then those that were last spoken of."""
    rows = memory.rows(
        "SELECT subject, camera, zone FROM facts WHERE status = 'standing'"
        " AND predicate NOT IN ('rule', 'rejects', 'lesson', 'concern', 'digest', 'witness')"
        " ORDER BY seq DESC LIMIT ?",
        MOST_KNOWN,
    )
    entities = {entity: tuple(others) for entity, others in aliases(memory).items()}
    for subject, *_ in rows:
        entities.setdefault(subject, ())
    places = [place for _, *named in rows for place in named if place]
    for name, camera in config.cameras.items() if config else ():
        places += name, *camera.zones, *camera.lines
    return Known(entities, tuple(dict.fromkeys(places)), memory.clock())
