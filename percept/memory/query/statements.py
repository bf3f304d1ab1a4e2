"""Compares the words of a sentence with a fact of any predicate."""

from __future__ import annotations

from collections.abc import Iterable

from percept.memory.facts import Fact
from percept.memory.language.stems import stem_any_tense, stem_keeping_tense
from percept.memory.language.tokens import plain_text
from percept.memory.language.words import FILLERS, OPPOSITES, word_set
from percept.memory.predicates import TRIAL

NOT_DESCRIPTIVE = "('visited', 'set_off', 'digest', 'witness', 'concern', 'lesson')"
"""The predicates that do not describe a thing, as an SQL list."""
PREPOSITIONS = word_set("at on in inside by near beside under behind outside")
_PLACING = (
    "located location place placed position parked park sitting sits sit standing stands stand lying lies"
    " kept resting rests stored where spot top left put seen found"
)
_IGNORED = FILLERS | word_set("being right not no longer anymore more on inside yes")
_SAME = {"coloured": "colour", "colored": "colour"}
_SAME |= dict.fromkeys(["owns", "own", "owned", "belongs", "belong", "whose"], "owner")
_SAME |= {"our": "ours", "us": "ours", "mine": "ours", "opened": "open"}
_ALTERNATIVES = (
    "white black red blue green yellow grey silver brown orange purple pink beige gold",
    *OPPOSITES,
    "open locked",
    "clean dirty",
    "wet dry",
    "online offline",
    "up down",
    "home out away",
)


def content_stems(text: str | Iterable[str]) -> frozenset[str]:
    """Returns the stems of the words that carry a statement. `on` counts only where nothing else does.

    Tenses stay apart, since a battery that is charging is not charged.
    """
    words = plain_text(text).replace("_", " ").split() if isinstance(text, str) else list(text)
    kept = [word for word in words if word not in _IGNORED] or [word for word in words if word == "on"]
    return frozenset(stem_keeping_tense(_usual_word(word)) for word in kept)


def _usual_word(word: str) -> str:
    word = word.removesuffix("'s")
    return _SAME.get(word, word)


PLACING = content_stems(_PLACING)
"""The stems of words that say only that something is somewhere."""
_OF_PLACE = PLACING | content_stems(PREPOSITIONS) | {"on"}


def predicate_words(fact: Fact) -> list[str]:
    """Returns the words of a fact's predicate: `x/parked_in` gives `parked` and `in`."""
    return fact.predicate.removeprefix(TRIAL).split("_")


def stems_naming_predicate(fact: Fact, words: Iterable[str]) -> frozenset[str]:
    """Returns the content stems of the words that are the fact's predicate in any tense."""
    verbs = [word for word in predicate_words(fact) if len(word) > 2 and word not in _IGNORED]
    own = {stem_any_tense(_usual_word(word)) for word in verbs}
    return content_stems(word for word in words if stem_any_tense(_usual_word(word)) in own)


def is_about_place(fact: Fact) -> bool:
    """Returns whether a fact gives a place, as `at` and `x/parked_in` do, but not `x/arrives_on`."""
    words = predicate_words(fact)
    if fact.predicate == "left" or not content_stems(words) <= _OF_PLACE:
        return False
    return bool(PREPOSITIONS.intersection(words) or content_stems(words))


def are_alternatives(one: frozenset[str], other: frozenset[str]) -> bool:
    """Returns whether two values exclude each other, as two colours do, or `open` and `closed`."""
    # `content_stems` would drop the `on` of "on off".
    groups = (content_stems(group.split()) | ({"on"} & set(group.split())) for group in _ALTERNATIVES)
    return bool(one and other) and any(one | other <= group for group in groups)
