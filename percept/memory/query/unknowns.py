"""Questions that are understood, and that ask for what the memory has no way to know."""

from __future__ import annotations

import re

from percept.memory.language.tokens import BEING, COMING, LEAVING
from percept.memory.query.answers import AnswerKind, QueryAnswer, sentences
from percept.memory.query.parsing import ParsedSentence


def who_did_it(reading: ParsedSentence) -> QueryAnswer | None:
    """`who left the backpack` is not answered by the backpack's own visits."""
    thing = reading.thing
    if not reading.says("who|whom") or thing is None or thing.anything or thing.name == "person":
        return None
    why = f"nothing on record says who, and the cameras don't tie a person to {thing.the}"
    return QueryAnswer(AnswerKind.UNKNOWN, sentences(f"that isn't known: {why}"))


def unknown_name(reading: ParsedSentence) -> str | None:
    """Says so, where all that is strange in a question about visits is one name."""
    words = reading.strange()
    moving = (COMING | LEAVING | BEING).intersection(reading.words) or reading.says("was|were|is|are")
    if not (0 < len(words) <= 2 and moving) or reading.site.thing_in(words)[0]:
        return None
    name = " ".join(words)
    spelt = re.escape(name)
    if (reading.thing or reading.says("who")) and reading.says(f"(?:to|at|in|into|on) (?:the|our) {spelt}"):
        zones = ", ".join(sorted(reading.site.zones))
        return sentences(f"no zone or camera called '{name}' is known", zones and f"the zones are: {zones}")
    if reading.thing is None and reading.says(f"(?:did|has|was|is|does) {spelt}"):
        return sentences(f"no person or thing called '{name}' is known", "cameras don't report names")
    return None
