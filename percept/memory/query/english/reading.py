"""Parses a sentence by the grammar, and helps with one that it doesn't cover."""

from __future__ import annotations

import re
from difflib import SequenceMatcher
from functools import cache
from pathlib import Path

from percept.common.periods import find_period
from percept.core.labels import group_of
from percept.memory.language.stems import plural
from percept.memory.language.tokens import plain_text
from percept.memory.language.words import FILLERS, STOP_WORDS, word_set
from percept.memory.query.english.chart import NOTHING, Chart, Features, Grammar, TooAmbiguousError
from percept.memory.query.english.meaning import queries_of
from percept.memory.query.english.said import Said, UnanswerableError
from percept.memory.query.english.terminals import SentenceTerminals, features
from percept.memory.query.names import SiteNames
from percept.memory.query.times import TIME_WORDS
from percept.memory.query.typed import SiteQuery, Wanted

MAX_WORDS = 40
MAX_SUGGESTIONS = 3
_IRREGULAR_VERBS = """
    be been, begin began begun, bring brought, carry carried, catch caught, come came, drive drove driven,
    dwell dwelt, forget forgot forgotten, get got gotten, go goes went gone, hang hung, leave left,
    lie lay lain lying, lose lost, make made, pay paid, ring rang rung, run ran, see saw seen seeing,
    send sent, sit sat, spend spent, stand stood, stick stuck, swing swung, take took taken
"""
_IRREGULAR = {base: forms for base, *forms in map(str.split, _IRREGULAR_VERBS.split(","))}
_ASKING = word_set("what which how tell me please we you know")
_EXAMPLES = """Did anyone come{place} {time}?
    How many people came{place} {time}?
    When did {thing} come {time}?
    When did {thing} leave {time}?
    When was {thing} last seen?
    How long did {thing} stay{within} {time}?
    How long was {thing} away {time}?
    Was {thing} there all day {time}?
    Is {thing} still there?
    Where is {thing}?
    Did anyone come while {thing} was away {time}?
    Was anything left behind {time}?
    What was the busiest hour {time}?
    What was the longest stay{within} {time}?
    Were there any alarms {time}?
    Was the camera blind {time}?
    What happened {time}?"""


def _forms(word: str) -> dict[str, Features]:
    """Returns the forms of a word of the grammar: for `come~` all of them, for `alarm+` also the plural."""
    base = word.rstrip("~+")
    if not word.endswith("~"):
        return dict.fromkeys({base, plural(base) if word.endswith("+") else base}, NOTHING)
    stems = base.removesuffix("e"), base + base[-1]
    forms = [base, plural(base), *(stem + ending for stem in stems for ending in ("ed", "ing"))]
    return {
        form: features(form="ing" if form.endswith("ing") and form != base else "finite")
        for form in (*forms, *_IRREGULAR.get(base, ()))
    }


@cache
def grammar() -> Grammar:
    return Grammar(Path(__file__).with_name("questions.grammar").read_text(encoding="utf-8"), _forms)


@cache
def _known_words() -> frozenset[str]:
    return frozenset(grammar().words())


def _words_of(sentence: str) -> list[str]:
    return plain_text(re.sub(r"(?i)\bo['\u2019]clock", "oclock", sentence)).split()


def meanings_of(names: SiteNames, sentence: str, *, has_period: bool = False) -> list[SiteQuery | str]:
    """Returns each query that the sentence may mean, and each reason why cameras can't answer it.

    An impossible date or time raises InputError.
    """
    if len(words := _words_of(sentence)) > MAX_WORDS:
        return []
    terminals = SentenceTerminals(names, words, _known_words())
    try:
        parses = Chart(grammar(), words, terminals).parses("sentence")
    except TooAmbiguousError:
        return []
    found: list[SiteQuery | str] = []
    for parse in parses:
        try:
            found += queries_of(names, Said(parse), has_period=has_period)
        except UnanswerableError as reason:
            found.append(str(reason))
    if terminals.error and not found:
        raise terminals.error
    return list(dict.fromkeys(found))


def about_a_thing(names: SiteNames, sentence: str) -> SiteQuery | None:
    """Reads a question as one about what was said of a thing, with all its other words as the topic."""
    period, text = find_period(plain_text(sentence), names.site.now, names.memory.tz)
    words = text.split()
    thing, start, end = names.thing_in(words)
    topic = " ".join(word for word in words[:start] + words[end:] if word not in FILLERS | _ASKING)
    name = " ".join(words[start:end])
    name = name if names.lookup(name) else name.removesuffix("'s")
    if thing is None or thing.anything or not 0 < len(topic) <= 100:
        return None
    since, until = (
        (str(int(max(edge, 1e9))) for edge in (period.spans[0][0], period.spans[-1][1]))
        if period
        else (None, None)
    )
    return SiteQuery(want=Wanted.ABOUT, things=(name,), words=topic, since=since, until=until)


def unknown_words(names: SiteNames, sentence: str) -> list[str]:
    """Returns the words that no rule and no name of the site has."""
    words = _words_of(sentence)[:MAX_WORDS]
    terminals = SentenceTerminals(names, words, _known_words())
    for start in range(len(words)):
        for terminal in "thing", "zone", "camera", "line", "goal", "number", "colour", "worn", "possessor":
            terminals(terminal, start)
    known = _known_words() | TIME_WORDS | STOP_WORDS
    return [
        word[:40]
        for at, word in enumerate(words)
        if at not in terminals.matched and word.removesuffix("'s") not in known and not word[0].isdigit()
    ]


def nearest_questions(names: SiteNames, sentence: str) -> tuple[str, ...]:
    """Returns a few questions that are understood, with the sentence's own thing, zone and day."""
    words, site = _words_of(sentence)[:MAX_WORDS], names.site
    thing = names.thing_in(words)[0]
    vehicle = next((label for label in sorted(site.labels) if group_of(label) == "vehicle"), "car")
    zone = next((zone for zone in site.zones if zone.casefold() in words), None)
    day = re.search(r"\b(?:yesterday|(?:mon|tues|wednes|thurs|fri|satur|sun)day)\b", " ".join(words))
    filled = {
        "thing": thing.the if thing and not thing.anything and thing.name != "person" else f"the {vehicle}",
        "time": "today" if not day else day[0] if day[0] == "yesterday" else f"on {day[0].title()}",
        "place": f" to the {zone}" if zone else "",
        "within": f" in the {zone}" if zone else "",
    }
    examples = [line.strip().format(**filled) for line in _EXAMPLES.splitlines()]
    examples.sort(key=lambda example: -SequenceMatcher(None, words, _words_of(example)).ratio())
    understood = (each for each in examples[: 2 * MAX_SUGGESTIONS] if meanings_of(names, each))
    return tuple(each for each, _ in zip(understood, range(MAX_SUGGESTIONS), strict=False))
