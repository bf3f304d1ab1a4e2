"""The interface of an extractor: what it is given, and what it gives back."""

from __future__ import annotations

import re
from collections.abc import Iterable, Sequence
from datetime import UTC, tzinfo
from functools import cached_property
from typing import Protocol

from msgspec import Struct

from percept.config import Config
from percept.memory.aliases import aliases
from percept.memory.facts import UNCITED_CAP, key_of
from percept.memory.memory import Memory

MAX_KNOWN = 1000


class Sentence(Struct, frozen=True):
    """A sentence of a note or a transcript."""

    text: str
    line: int
    speaker: str | None = None
    written: float | None = None
    """The date and time under which it stands in its file, in seconds past 1970."""


class Statement(Struct, frozen=True):
    """A fact that an extractor found in a sentence."""

    subject: str
    predicate: str
    object: str
    sentence: Sentence
    confidence: float = UNCITED_CAP
    negated: bool = False
    """Whether the sentence says that this is not so."""
    since: float | None = None
    """When it became true. None means when the sentence was written."""


class Known(Struct, frozen=True, dict=True):
    """The names that the memory and the config already have, and the site's time."""

    entities: dict[str, tuple[str, ...]] = {}
    """The name of each entity, with its aliases."""
    places: tuple[str, ...] = ()
    now: float = 0.0
    tz: tzinfo = UTC
    """The site's time zone, in which notes give their times."""

    @cached_property
    def _names(self) -> dict[str, str]:
        names = {_name_key(place): place for place in self.places} | {
            _name_key(each): each for each in self.entities
        }
        return names | {_name_key(alias): own for own, others in self.entities.items() for alias in others}

    def name_of(self, words: str) -> str | None:
        """Returns the entity or place that is called so, as in `the van` or `Front door`."""
        return self._names.get(_name_key(words))


class Extractor(Protocol):
    """Finds facts in sentences."""

    def extract(self, sentences: Sequence[Sentence], known: Known) -> Iterable[Statement]:
        """Returns the statements of one file. It is called with no transaction open."""


def _name_key(name: str) -> str:
    return key_of(re.sub(r"[_-]", " ", name))


def known_to(memory: Memory, config: Config | None) -> Known:
    """Collects the names: entities with aliases first, and then those that were last spoken of."""
    rows = memory.rows(
        "SELECT subject, camera, zone FROM facts WHERE status = 'standing'"
        " AND predicate NOT IN ('rule', 'rejects', 'lesson', 'concern', 'digest', 'witness')"
        " ORDER BY seq DESC LIMIT ?",
        MAX_KNOWN,
    )
    entities = {entity: tuple(others) for entity, others in aliases(memory).items()}
    for subject, *_ in rows:
        entities.setdefault(subject, ())
    places = [place for _, *named in rows for place in named if place]
    for name, camera in config.cameras.items() if config else ():
        places += name, *camera.zones, *camera.lines
    return Known(entities, tuple(dict.fromkeys(places)), memory.clock(), memory.tz)
