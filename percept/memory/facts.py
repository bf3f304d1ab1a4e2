"""The records of the memory: claims, the facts that they become, and the result of a write."""

from __future__ import annotations

import getpass
import re
import unicodedata
from contextlib import suppress
from enum import StrEnum
from functools import lru_cache
from typing import Any

from msgspec import Struct

from percept.common.times import rfc3339

UNCITED_CAP = 0.7
"""The highest confidence of a claim that cites nothing."""
RULE_ACTOR = "rules:"
"""The prefix of a house rule's actor. Each rule is an actor, so that two which disagree are flagged."""
SYMBOL = re.compile(r"([\w -]*[^\W\d])-\d+")
"""Matches a camera's name for an entity, such as `cup-3`. The group is its label."""
_KINDS = {"camera": "camera", "cam": "camera", "judge": "judge", "agent": "agent", "bot": "agent"}


class FactSource(StrEnum):
    """The kind of actor that made a claim. It caps the confidence, and decides what the claim may replace."""

    CAMERA = "camera"
    JUDGE = "judge"
    PERSON = "person"
    AGENT = "agent"
    TEXT = "text"
    """The claim was extracted from notes or transcripts."""
    DERIVED = "derived"
    """The memory worked the claim out from what it holds."""

    @property
    def cap(self) -> float:
        """The highest confidence that a claim from this source can have."""
        return {"camera": 0.95, "judge": 0.85, "agent": 0.8, "text": 0.7}.get(self.value, 1.0)

    @property
    def is_hearsay(self) -> bool:
        """Whether the source passes on what others said, and saw nothing itself."""
        return self in (FactSource.AGENT, FactSource.TEXT)

    @classmethod
    def of_actor(cls, actor: str) -> FactSource:
        """Tells the source from an actor's name.

        `camera:yard`, `cam-2` and `yard-cam` are cameras. A name with no such word is a person's.
        """
        name = actor.casefold()
        if (prefix := name.partition(":")[0]) in list(cls):
            return cls(prefix)
        words = [] if " " in name else re.findall(r"[a-z]+", name)
        return next((cls(_KINDS[word]) for word in words if word in _KINDS), cls.PERSON)


class FactStatus(StrEnum):
    """Whether a fact still holds, and if not, why."""

    STANDING = "standing"
    SUPERSEDED = "superseded"
    """Another fact took its place. It was no error."""
    ENDED = "ended"
    """It stopped being true, and nothing took its place."""
    CONTRADICTED = "contradicted"
    """It was wrong, which counts against whoever claimed it."""
    RETRACTED = "retracted"


class WriteEffect(StrEnum):
    """What a write did to the memory."""

    CREATED = "created"
    REINFORCED = "reinforced"
    SUPERSEDED = "superseded"
    FLAGGED = "flagged"


class FactLink(StrEnum):
    """How one fact bears on another. Links are stored in the table `ties`."""

    SUPPORTS = "supports"
    CHALLENGES = "challenges"
    CONTRADICTS = "contradicts"
    SUPERSEDES = "supersedes"


class Claim(Struct, frozen=True):
    """A statement that someone asks the memory to hold."""

    subject: str
    predicate: str
    object: str
    actor: str
    source: FactSource
    confidence: float = 1.0
    citations: tuple[str, ...] = ()
    """Ids of episodes, incidents, evidence or facts, or free text."""
    since: float | None = None
    """When it became true. None means now."""
    until: float | None = None
    camera: str | None = None
    """Cameras number their entities alike, so facts of two cameras never compete."""
    zone: str | None = None
    note: str = ""
    """More words by which a search can find it, such as the sentence that it came from."""
    details: dict[str, Any] = {}
    commitment: bool = False
    """A person stands by it, so nobody else's write replaces it."""
    contradicts: str | None = None
    also: bool = False
    """It holds beside the subject's other values, rather than in their place."""
    from_owner: bool = False
    """The state's owner typed it on the command line, so its source's cap does not apply."""


class Fact(Struct, frozen=True):
    """A stored claim, with the time in which it was true and the time in which the memory held it."""

    id: str
    subject: str
    predicate: str
    object: str
    actor: str
    source: FactSource
    confidence: float
    """The claimed confidence, within the caps. Fading and trust are worked out when the fact is read."""
    status: FactStatus
    since: float
    until: float | None
    recorded: float
    closed: float | None
    """When the memory learnt that it no longer stands."""
    affirmed: float
    """When it was last seen or said to hold. It fades from then."""
    used: float
    """When it was last written, or read for work that was accepted. Disuse is measured from then."""
    committed_by: str | None
    camera: str | None
    zone: str | None
    note: str
    citations: tuple[str, ...]
    details: dict[str, Any]

    @property
    def statement(self) -> str:
        return f"{self.subject} {self.predicate} {self.object}"

    @property
    def from_rule(self) -> bool:
        """Whether a house rule commits to it."""
        return (self.committed_by or "").startswith(RULE_ACTOR)

    def to_json(self) -> dict[str, Any]:
        document = {name: getattr(self, name) for name in self.__struct_fields__}
        for name in "since", "until", "recorded", "closed", "affirmed", "used":
            document[name] = None if document[name] is None else rfc3339(document[name])
        return document


class WriteResult(Struct, frozen=True):
    """What became of one claim, and which facts it superseded or conflicts with."""

    id: str
    status: WriteEffect
    predicate: str
    """The predicate as it is stored: a new one gets `x/` in front."""
    confidence: float
    superseded: tuple[str, ...] = ()
    conflicts_with: tuple[str, ...] = ()


@lru_cache(1024)
def key_of(name: str) -> str:
    """Returns the key that all spellings of a name share, such as `The  Van` and `van`."""
    name = name if name.isascii() else name.encode(errors="replace").decode()
    words = (name if name.isascii() else unicodedata.normalize("NFKC", name)).casefold().split()
    return " ".join(words[1:] if len(words) > 1 and words[0] == "the" else words)


def actor_or_user(actor: str | None) -> str:
    """Returns the given actor, or else the logged-in user as a person."""
    if actor is not None:
        return actor
    with suppress(OSError, KeyError):
        return f"person:{getpass.getuser()}"
    return "person"
