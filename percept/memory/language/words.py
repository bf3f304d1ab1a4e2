"""The English that all of the memory's readers share: numbers, the calendar, endings and sentences."""

from __future__ import annotations

import re
from collections.abc import Iterator

ONES = ("one", "two", "three", "four", "five", "six", "seven", "eight", "nine")
TENS = ("twenty", "thirty", "forty", "fifty", "sixty", "seventy", "eighty", "ninety")
_TEENS = "ten eleven twelve thirteen fourteen fifteen sixteen seventeen eighteen nineteen"
NUMBERS = {word: number for number, word in enumerate(["zero", *ONES, *_TEENS.split()])} | {
    tens + ones: 10 * n + m
    for n, tens in enumerate(TENS, 2)
    for m, ones in enumerate(["", *(f"-{word}" for word in ONES)])
}
NUMBER = "|".join(sorted(NUMBERS, key=len, reverse=True))
"""A pattern. The longest come first, so that `twenty-five` is not read as `twenty`."""

WEEKDAYS = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")
MONTHS = (
    "january", "february", "march", "april", "may", "june",
    "july", "august", "september", "october", "november", "december",
)  # fmt: skip
_SHORT_MONTHS = [month[:3] for month in MONTHS]
MONTH = "|".join([*MONTHS, "sept", *_SHORT_MONTHS])
"""A pattern."""

OPPOSITES = (
    "open closed",
    "locked unlocked",
    "on off",
    "full empty",
    "working broken",
    "armed disarmed",
    "clear blocked",
)
"""States of which one holds whenever the other does not."""

_PLURALS = {"person": "people", "sheep": "sheep", "man": "men", "woman": "women", "child": "children"}
_SINGULARS = {"men": "man", "women": "woman", "children": "child", "buses": "bus", "busses": "bus"}
_ENDINGS = [
    (re.compile(ending), rest)
    for ending, rest in (
        (r"(?<=..)(?:ies|ied)$", "y"),
        (r"(?<=..[^su])s$", ""),
        (r"(?<=...)(?:ing|ed|e)$", ""),
        (r"(?<=..)(.)\1$", r"\1"),
    )
]
_END = re.compile(r"[.!?…][\"'\u201d\u2019)]?\s+")
_ABBREVIATION = re.compile(r"\b(?:mrs?|ms|dr|st|prof|approx|e\.g|i\.e|vs|(?-i:[A-Z](?<=^.)))$", re.I)
_RUNS_ON = re.compile(r"(?:[ap]\.m|etc|\.\.)\.\s[a-z]|(?i:\bno)\.\s\d")


def month_number(name: str) -> int:
    """Of a match of `MONTH`."""
    return _SHORT_MONTHS.index(name[:3].casefold()) + 1


def stem(word: str) -> str:
    """What a lower-case word shares with its other tenses and numbers. It need not be a word."""
    for ending, rest in _ENDINGS if word.isalpha() else ():
        word = ending.sub(rest, word)
    return word


def singulars(word: str) -> list[str]:
    """The word, and what it may be the plural of."""
    endings = ("ies", "y"), ("es", ""), ("s", "")
    stems = [word.removesuffix(ending) + rest for ending, rest in endings if word.endswith(ending)]
    return [word, *([_SINGULARS[word]] if word in _SINGULARS else stems)]


def plural(noun: str) -> str:
    if noun in _PLURALS:
        return _PLURALS[noun]
    if re.search("[^aeiou]y$", noun):
        return f"{noun[:-1]}ies"
    return noun + ("es" if noun.endswith(("s", "x", "ch", "sh")) else "s")


def several(number: int, noun: str) -> str:
    if noun == "time" and number in (1, 2):
        return "once" if number == 1 else "twice"
    return f"{number:,} {noun if number == 1 else plural(noun)}"


def split_sentences(text: str) -> Iterator[tuple[int, str]]:
    """Each sentence of a paragraph, with the offset at which it starts."""
    start = 0
    for end in _END.finditer(text):
        at = end.start()
        shortened = text[at] == "." and _ABBREVIATION.search(text[max(at - 8, start) : at])
        if not shortened and not _RUNS_ON.search(text[max(at - 3, 0) : at + 3]):
            yield start, text[start : end.end()].strip()
            start = end.end()
    if rest := text[start:].strip():
        yield start, rest
