"""The records of the memory."""

from __future__ import annotations

import re
import unicodedata
from enum import StrEnum
from functools import lru_cache
from typing import Any

from msgspec import Struct

from percept.times import rfc3339

UNCITED_CAP = 0.7
SYMBOL = re.compile(r"([\w -]*[^\W\d])-\d+")
"""How a camera names an entity, such as `cup-3`. The group is its label."""
_KINDS = {"camera": "camera", "cam": "camera", "judge": "judge", "agent": "agent", "bot": "agent"}


class FactSource(StrEnum):
    """What kind of witness a claim has. That sets its cap, and what it may replace."""

    CAMERA = "camera"
    JUDGE = "judge"
    PERSON = "person"
    AGENT = "agent"
    TEXT = "text"
    """Extracted from notes or transcripts."""
    DERIVED = "derived"
    """Worked out by the memory from what it holds."""

    @property
    def cap(self) -> float:
        return {"camera": 0.95, "judge": 0.85, "agent": 0.8, "text": 0.7}.get(self.value, 1.0)

    @property
    def is_hearsay(self) -> bool:
        return self in (FactSource.AGENT, FactSource.TEXT)

    @classmethod
    def of_actor(cls, actor: str) -> FactSource:
        """`camera:yard`, `cam-2` and `yard-cam` are cameras. A name with no such word is a person's."""
        name = actor.casefold()
        if (prefix := name.partition(":")[0]) in list(cls):
            return cls(prefix)
        words = [] if " " in name else re.findall(r"[a-z]+", name)
        return next((cls(_KINDS[word]) for word in words if word in _KINDS), cls.PERSON)


class FactStatus(StrEnum):
    STANDING = "standing"
    SUPERSEDED = "superseded"
    """Another fact took its place. It was no error."""
    ENDED = "ended"
    """It stopped being true, and nothing took its place."""
    CONTRADICTED = "contradicted"
    """It was wrong, which counts against whoever claimed it."""
    RETRACTED = "retracted"


class WriteEffect(StrEnum):
    """What a write did."""

    CREATED = "created"
    REINFORCED = "reinforced"
    SUPERSEDED = "superseded"
    FLAGGED = "flagged"


class FactLink(StrEnum):
    """How one fact bears on another."""

    SUPPORTS = "supports"
    CHALLENGES = "challenges"
    CONTRADICTS = "contradicts"
    SUPERSEDES = "supersedes"


class Claim(Struct, frozen=True):
    """What someone asks the memory to hold."""

    subject: str
    predicate: str
    object: str
    actor: str
    source: FactSource
    confidence: float = 1.0
    citations: tuple[str, ...] = ()
    """Ids of episodes, incidents, evidence or facts, or free text."""
    since: float | None = None
    """When it became true. None is now."""
    until: float | None = None
    camera: str | None = None
    """Cameras number their entities alike, so facts of two cameras are never rivals."""
    zone: str | None = None
    note: str = ""
    """More words to find it by, such as the sentence that it came from."""
    details: dict[str, Any] = {}
    commitment: bool = False
    """A person's word, which nobody else's write replaces."""
    contradicts: str | None = None
    also: bool = False
    """It holds beside the subject's other values, rather than in their place."""
    vouched: bool = False
    """The state's owner typed it, so its source's cap does not apply."""


class Fact(Struct, frozen=True):
    id: str
    subject: str
    predicate: str
    object: str
    actor: str
    source: FactSource
    confidence: float
    """As claimed, within the caps. Fading and trust are worked out when it is read."""
    status: FactStatus
    since: float
    until: float | None
    recorded: float
    closed: float | None
    """When the memory learnt that it no longer stands."""
    affirmed: float
    """When it was last seen or said to hold. It fades from then."""
    used: float
    """When it was last written, or read to good effect. The disuse clock runs from then."""
    committed_by: str | None
    camera: str | None
    zone: str | None
    note: str
    citations: tuple[str, ...]
    details: dict[str, Any]

    @property
    def statement(self) -> str:
        return f"{self.subject} {self.predicate} {self.object}"

    def to_json(self) -> dict[str, Any]:
        document = {name: getattr(self, name) for name in self.__struct_fields__}
        for name in "since", "until", "recorded", "closed", "affirmed", "used":
            document[name] = None if document[name] is None else rfc3339(document[name])
        return document


class WriteResult(Struct, frozen=True):
    id: str
    status: WriteEffect
    predicate: str
    """As stored: a new one gets `x/` in front."""
    confidence: float
    superseded: tuple[str, ...] = ()
    conflicts_with: tuple[str, ...] = ()


@lru_cache(1024)
def key_of(name: str) -> str:
    """What two spellings of one name share: `The  Van` and `van`."""
    name = name if name.isascii() else name.encode(errors="replace").decode()
    words = (name if name.isascii() else unicodedata.normalize("NFKC", name)).casefold().split()
    return " ".join(words[1:] if len(words) > 1 and words[0] == "the" else words)
