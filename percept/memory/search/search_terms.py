"""What a user typed, as terms to search for. None of it reaches FTS5 as syntax."""

from __future__ import annotations

import re
import unicodedata
from dataclasses import dataclass

from percept.common.errors import InputError
from percept.common.limits import LONGEST_TEXT
from percept.memory.facts import key_of
from percept.memory.memory import Memory, json_text

MAX_TERMS = 16
MOST_ALIAS_WORDS = 6
MOST_ALIASES = 32
_FILLERS = """a about all am an and any anything are as at be been being but by can could did do does find for
from had happen happened has have he her here him his how i if in into is it its know last list many me much
my near of on or our please s saw see seen she should show so some something tell than that the their them
then there these they this those to us was we were what when where which while who whom whose why will with
would you your"""
_STOP_WORDS = frozenset(_FILLERS.split())
_SAID_FOR = {
    "person": "anybody anyone people somebody someone",
    "visited": "arrive arrived came come comes",
    "left": "leave leaves leaving",
}
_STORED_AS = {word: stored for stored, words in _SAID_FOR.items() for word in words.split()}
_BREAKS = re.compile(r"""[\s\x00-\x1f\ud800-\udfff\ufe0f\ufeff,;!?"“”„()\[\]{}*^|<>。、]+""")
_EDGES = re.compile(r"^[!-/:-@\[-`{-~\u00a1\u00ab\u00bf\u2010-\u2027]+|['\u2019]s\W*$")
_TRAILING = "#$%&'+-./:=@\\_`~\u00bb\u2013\u2014\u2019\u2026"
# Thai to Burmese, Khmer, kana, Han and Hangul, in which blanks don't set words apart.
_UNSPACED = re.compile(r"[\u0e00-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af]")


@dataclass(frozen=True)
class SearchTerm:
    """A word, or a name of several, that a fact has if it has any of the spellings."""

    spellings: tuple[str, ...]
    """As typed, and then its aliases."""
    prefix: bool = False

    @property
    def indexed(self) -> bool:
        """The index holds no symbols, and no part of a word."""
        return all(any(map(str.isalnum, each)) and not _UNSPACED.search(each) for each in self.spellings)

    @property
    def expression(self) -> str:
        return f"({' OR '.join(quoted(each) + '*' * self.prefix for each in self.spellings)})"


def quoted(text: str) -> str:
    """A phrase of FTS5. So `cup-3` is 'cup' and then '3', which `cup-30` is not."""
    return '"' + " ".join(_BREAKS.split(text)) + '"'


def terms_of(memory: Memory, text: str) -> list[SearchTerm]:
    """Without the words that say nothing, unless there are no others. Of a long text, the first."""
    if len(text) > LONGEST_TEXT:
        raise InputError(f"the search is longer than the limit of {LONGEST_TEXT:,} characters")
    pieces = _BREAKS.split(unicodedata.normalize("NFC", text))
    words = [word for piece in pieces if (word := _EDGES.sub("", piece).rstrip(_TRAILING))]
    names, terms, start = _known_names(memory, words), [], 0
    while start < len(words):
        runs = (words[start : start + length] for length in range(MOST_ALIAS_WORDS, 0, -1))
        run = next((run for run in runs if key_of(" ".join(run)) in names), [words[start]])
        typed, start = " ".join(run), start + len(run)
        key = key_of(typed)
        if key in names:
            terms.append(_term(typed, *memory.keys_of(key)[:MOST_ALIASES]))
        elif key not in _STOP_WORDS:
            terms.append(_term(typed, _STORED_AS.get(key, key)))
    return list(dict.fromkeys(terms or map(_term, words)))[:MAX_TERMS]


def _term(*spellings: str) -> SearchTerm:
    return SearchTerm(tuple(dict.fromkeys(each.lower() for each in spellings)))


def _known_names(memory: Memory, words: list[str]) -> set[str]:
    """The keys of the runs of words that are an alias, or have one."""
    runs = {
        key_of(" ".join(words[start : start + length]))
        for start in range(len(words))
        for length in range(1, MOST_ALIAS_WORDS + 1)
    }
    rows = memory.rows(
        "SELECT value FROM json_each(?) WHERE EXISTS (SELECT 1 FROM aliases WHERE aliases.key = value)"
        " OR EXISTS (SELECT 1 FROM aliases WHERE entity_key = value)",
        json_text(list(runs)),
    )
    return {key for (key,) in rows}
