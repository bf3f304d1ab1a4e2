"""Brings the forms of a word together, with the Snowball stemmer and a table of irregular forms."""

from __future__ import annotations

import re
from functools import lru_cache

from anyascii import anyascii

from percept.memory.language.tokens import word_parts
from percept.memory.language.words import STOP_WORDS, word_set


def _base_forms(table: str) -> dict[str, str]:
    """Maps the later words of each comma-separated group to its first word."""
    groups = [group.split() for group in table.split(",")]
    return {form: base for base, *forms in groups for form in forms}


IRREGULAR_PAST = _base_forms("""
    be was were been, become became, begin began, bite bit, blow blew blown, break broke broken,
    bring brought, build built, buy bought, catch caught, come came, dig dug, do did, draw drew, drink drank,
    drive drove driven, eat ate eaten, fall fell fallen, feed fed, find found, fly flew, freeze froze frozen,
    get got, give gave given, go went gone, grow grew, hang hung, have had, hear heard, hide hid hidden,
    hold held, keep kept, know knew, lead led, leave left, lie lay, light lit, lose lost, make made, meet met,
    pay paid, ride rode, ring rang, rise rose, run ran, say said, see saw seen, sell sold, send sent,
    shake shook, sit sat, sleep slept, speak spoke, spend spent, stand stood, steal stole stolen, stick stuck,
    sweep swept, swim swam, swing swung, take took taken, tear tore, tell told, throw threw, wake woke,
    wear wore, write wrote
""")
"""The base form of each irregular past tense and participle."""
_PAST_OR_NOUN = word_set("bit lay led rose saw spoke")
"""Past forms that are also common nouns, and so keep their own stem: a saw is not about seeing."""
_IRREGULAR_SINGULARS = _base_forms("""
    person people, man men, woman women, child children, sheep sheep, bus buses busses, gas gases, lens lenses
""")
_IRREGULAR_PLURALS = {singular: form for form, singular in reversed(_IRREGULAR_SINGULARS.items())}
_VARIANTS = _base_forms("""
    colour color colors, coloured colored, grey gray, closed shut, authorised authorized,
    unauthorised unauthorized, deliver delivery deliveries, fuel fuelled fuelling, queue queued, free freed,
    quiz quizzes
""")
"""Other spellings of a word, and related words whose Snowball stems differ."""
_UNSTEMMED = word_set("""
    animation apartment business container customer department engineer friendly functional hospitality
    important information officer operational optional personal personally positive several witness
""")
"""Snowball would confuse each of these with an unrelated word, such as `business` with `busy`."""
_NO_TOPIC = STOP_WORDS | word_set("""
    after again always because before both each every get go going let may must no not once only option per
    shall up use used using usually want
""")
"""These include the words that rules and intents are phrased with, whatever they are about."""


@lru_cache(8192)
def stem(word: str) -> str:
    """Returns what a lower-case word shares with its plural and regular tenses. It need not be a word."""
    # The guard's hook needs only the tables here, and this import loads every language.
    import snowballstemmer  # type: ignore[import-untyped]

    word = _standard(word)
    if (whole := re.sub("(?<=ss)es$|(?<!s)s$", "", word)) in _UNSTEMMED:
        return whole
    if re.fullmatch(r"[b-df-hj-np-tv-xz]{2,}s", word):
        return word[:-1]  # Snowball keeps the plural of an abbreviation without a vowel, such as HGVs.
    # A stemmer holds state, so threads can't share one.
    return str(snowballstemmer.stemmer("english").stemWord(word))


def stem_any_tense(word: str) -> str:
    """Returns a stem that irregular tenses share too. It does not suit states: `broken` is not `break`."""
    return stem(word if word in _PAST_OR_NOUN else IRREGULAR_PAST.get(word, word))


def stem_keeping_tense(word: str) -> str:
    """Returns a stem that ignores only a final -s, for values: `locks` is `lock`, but `locked` is not."""
    root = stem(word)
    return root + re.sub("e?s?$", "", _standard(word)[len(root) :])


def _standard(word: str) -> str:
    return _VARIANTS.get(word) or _IRREGULAR_SINGULARS.get(word, word)


def topic_terms(text: str) -> set[str]:
    """Returns the stems of the words that say what a text is about, in any tense and without accents."""
    words = word_parts(anyascii(text))
    return {_term(word) for word in words if word not in _NO_TOPIC}


def _term(word: str) -> str:
    if word[0].isdecimal():
        return re.sub(r"^0+(?=\d)|:00$", "", word)
    return stem_any_tense(word)


def singulars(word: str) -> list[str]:
    """Returns the word, and then the nouns of which it may be the plural. `cares` is not one of `car`."""
    if word in _IRREGULAR_SINGULARS:
        return [word, _IRREGULAR_SINGULARS[word]]
    endings = ("ies", "y"), ("es", ""), ("s", "")
    nouns = [word.removesuffix(ending) + rest for ending, rest in endings if word.endswith(ending)]
    return [word, *(noun for noun in nouns if word in (plural(noun), f"{noun}s") or noun.endswith("o"))]


def plural(noun: str) -> str:
    if noun in _IRREGULAR_PLURALS:
        return _IRREGULAR_PLURALS[noun]
    if re.search("[^aeiou]y$", noun):
        return f"{noun[:-1]}ies"
    return noun + ("es" if noun.endswith(("s", "x", "ch", "sh")) else "s")


def several(number: int, noun: str) -> str:
    """Returns a count with its noun, such as `1 van`, `3 people` or `twice`."""
    if noun == "time" and number in (1, 2):
        return "once" if number == 1 else "twice"
    return f"{number:,} {noun if number == 1 else plural(noun)}"
