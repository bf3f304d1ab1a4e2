"""Normalises text and splits it into words.

Each step builds on the one before it: `fold`, `normalise`, `tokenise`, `plain_text`.
"""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Callable

from percept.memory.language.words import NUMBER, NUMBERS, ONES, TENS


def rewriter(*rules: tuple[str, str], flags: int = 0) -> Callable[[str], str]:
    """Returns a function that applies each pattern and its replacement, in order."""
    compiled = [(re.compile(pattern, flags), replacement) for pattern, replacement in rules]

    def rewrite(text: str) -> str:
        for pattern, replacement in compiled:
            text = pattern.sub(replacement, text)
        return text

    return rewrite


_APOSTROPHES = "[\u2018\u2019\u02bc]", "'"
_straighten = rewriter(
    _APOSTROPHES,
    # A long dash is a hyphen in a range or before a number, and otherwise separates two phrases.
    (r"[\u2010-\u2012\u2212]|\u2013(?=\d)|(?<=[\dm])[\u2014\u2015](?=\d)", "-"),
    (r" ?[\u2013-\u2015] ?", " - "),
)
_expand = rewriter(
    _APOSTROPHES,
    (r"\b(can)(?:'?t|not)\b", r"\1 not"),
    (r"\bwon'?t\b", "will not"),
    (r"\b(is|are|was|were|has|have|had|do|does|did|would|could|should|must)nt\b", r"\1 not"),
    (r"n't\b", " not"),
    (r"'s(?= been\b)", " has"),
    (r"\b(it|he|she|that|there|here|what|who|where|when|how)'s\b|\b(where|what)s\b", r"\1\2 is"),
    (r"'s(?= (?:still|not|on|in|at|here|there|gone|parked)\b)", " is"),
    (r"\b(i)'?m\b", r"\1 am"),
    (r"'re\b", " are"),
    (r"'ve\b", " have"),
    (r"'ll\b", " will"),
    (r"\b(no)[- ]?one\b(?!-)", r"\1body"),
    flags=re.IGNORECASE,
)
_strip_punctuation = rewriter(
    (r"(?<![a-z])([ap])\.m\b\.?", r"\1m"),
    (
        r"(\b\d{1,4}/\d\d?/\d{1,4}\b)|[^\w\s:.'-]|(?<!\d)[:.]|[:.](?!\d)|(?<!\w)(?:'|-(?!\d))|['-](?!\w)",
        r"\1 ",
    ),
)
_write_amounts = rewriter(
    (r"\bminus (?=\d)", "-"),
    (rf"\b({'|'.join(TENS)}) ({'|'.join(ONES)})\b", r"\1-\2"),
    (r"\b(?:a|one) hundred\b", "100"),
    (r"\bhalf a dozen\b", "6"),
    (r"\b(?:a|one) dozen\b", "12"),
    (r"\b(?:a )?(?:couple of)\b", "2"),
    (r"\b(?:half an hour|half hour)\b", "30 minutes"),
    (r"(?<=last |past )few\b", "3"),
    (r"\b(\d\d?(?::\d\d)?(?: ?[ap]m)?)-(\d\d?(?::\d\d| ?[ap]m))", r"from \1 to \2"),
    (r"\b(?:from|between) from\b", "from"),
)
_SPELT_TIME = re.compile(
    rf"\b({NUMBER})\b(?= (?:[ap]m|o'?clock|(?:minute|hour|day|week|month)s?)\b)"
    rf"|(?:(?<=since )|(?<=between )|(?<=after )|(?<=before )|(?<=\bat )|(?<=around ))({NUMBER})\b"
)
_SPELT_END_OF_RANGE = re.compile(rf"(?<=\d and )({NUMBER})\b")
_PART = re.compile(r"\d+(?:[:.]\d+)?|[^\W\d_]+")


def fold(text: str) -> str:
    """Returns the text in lower case, with ASCII apostrophes and hyphens."""
    return _straighten(unicodedata.normalize("NFKC", text).casefold())


def expand_contractions(text: str) -> str:
    """Writes out contractions, and keeps the case. It leaves `'d`, and any `'s` that may be a possessive."""
    return _expand(text)


def normalise(text: str) -> str:
    """Returns the text folded and with its contractions written out. Punctuation stays."""
    return expand_contractions(fold(text))


def tokenise(text: str) -> list[str]:
    """Returns the normalised words, without punctuation. Names, numbers, times and dates stay whole."""
    return _strip_punctuation(normalise(text)).split()


def plain_text(text: str) -> str:
    """Returns the tokens as one string, with times and set phrases such as `a dozen` in digits."""
    text = _write_amounts(" ".join(tokenise(text)))
    for pattern in _SPELT_TIME, _SPELT_END_OF_RANGE:
        text = pattern.sub(lambda found: str(NUMBERS[found[0]]), text)
    return text


def word_parts(text: str) -> list[str]:
    """Returns the tokens cut into letters and numbers: `sam's bay-2` gives `sam`, `bay` and `2`."""
    return _PART.findall(re.sub(r"'[sd]\b", "", " ".join(tokenise(text))))
