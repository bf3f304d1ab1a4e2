"""Comparing the words of a sentence with a fact of any predicate."""

from __future__ import annotations

from collections.abc import Iterable

from percept.memory.facts import Fact, FactSource
from percept.memory.language.tokens import plain_text
from percept.memory.language.words import OPPOSITES
from percept.memory.predicates import TRIAL

RECORDS = "('visited', 'set_off', 'digest', 'witness', 'concern', 'lesson')"
"""In SQL, the predicates that say nothing of how a thing is."""
PREPOSITIONS = frozenset(["at", "on", "in", "inside", "by", "near", "beside", "under", "behind", "outside"])
_PLACING = (
    "located location place placed position parked park sitting sits sit standing stands stand lying lies"
    " kept resting rests stored where spot top left put seen found"
)
_EMPTY = (
    "a an the is are was were be been being has have had does do did it its of to as still currently now"
    " right just definitely actually already indeed there not no longer any anymore more that which and also"
    " at on in inside yes so"
)
_SAME = {"color": "colour", "coloured": "colour", "colored": "colour", "gray": "grey", "shut": "closed"}
_SAME |= dict.fromkeys(["owns", "own", "owned", "belongs", "belong", "whose"], "owner")
_SAME |= {"our": "ours", "us": "ours", "mine": "ours", "opened": "open"}
_CHOICES = (
    "white black red blue green yellow grey silver brown orange purple pink beige gold",
    *OPPOSITES,
    "open locked",
    "clean dirty",
    "wet dry",
    "online offline",
    "up down",
    "home out away",
)


def stems(text: str | Iterable[str]) -> frozenset[str]:
    """The words that carry meaning, without their endings. `on` alone is one."""
    words = plain_text(text).replace("_", " ").split() if isinstance(text, str) else list(text)
    kept = [word for word in words if word not in _EMPTY.split()] or [word for word in words if word == "on"]
    return frozenset(map(_stem, kept))


def _stem(word: str) -> str:
    word = word.removesuffix("'s")
    word = _SAME.get(word, word)
    return word.removesuffix("s") if len(word) > 3 and not word.endswith("ss") else word


PLACING = stems(_PLACING)


def predicate_words(fact: Fact) -> list[str]:
    return fact.predicate.removeprefix(TRIAL).split("_")


def is_about_place(fact: Fact) -> bool:
    """`at`, `x/is_on`, `x/parked_in`, `x/location`; and not `x/arrives_on`."""
    words = predicate_words(fact)
    if fact.predicate == "left" or not (stems(words) - {"on"} - PREPOSITIONS) <= PLACING:
        return False
    return bool(PREPOSITIONS.intersection(words) or stems(words))


def are_alternatives(one: frozenset[str], other: frozenset[str]) -> bool:
    """Such as two colours, or `open` and `closed`."""
    return bool(one and other) and any(
        one | other <= stems(choice.split()) | _on(choice) for choice in _CHOICES
    )


def _on(choice: str) -> set[str]:
    return {"on"} if choice == "on off" else set()


def quoted(fact: Fact) -> str:
    """With who says so."""
    teller = "" if fact.source is FactSource.CAMERA else f", says {fact.actor}"
    return f"'{fact.subject} {fact.predicate} {' '.join(fact.object.split())}'{teller}"
