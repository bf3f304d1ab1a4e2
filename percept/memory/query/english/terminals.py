"""Matches what the grammar doesn't spell out: the site's own names, times, numbers and durations."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterator, Sequence
from functools import cached_property

from percept.common.errors import InputError
from percept.memory.language.stems import singulars
from percept.memory.language.tokens import plain_text
from percept.memory.language.words import ANY_THING, NUMBERS, STOP_WORDS, word_set
from percept.memory.query.english.chart import Features, Match
from percept.memory.query.names import LONGEST_NAME, NamedThing, SiteNames
from percept.memory.query.times import ABSENCE, TIME_WORDS, read_period

LONGEST_TIME = 14
_SAME_PLACES = (
    "porch|front porch|doorstep|front step|front steps|stoop|door|front door|entrance|veranda",
    "drive|driveway",
    "garden|yard",
    "door|doorway|entrance|front door|shop door|threshold",
)
"""Words that may stand for a zone or a line that has another of them as its name, if only one has."""
_COLOURS = word_set("""
    white black red blue green yellow grey gray silver brown orange purple pink beige gold dark light bright
    ginger tabby big large small little tall short young old elderly blond blonde bald
""")
_WORN = word_set("""
    jacket coat hat cap hood hoodie shirt t-shirt dress skirt jeans trousers shorts uniform vest hi-vis helmet
    mask glasses sunglasses scarf suit jumper sweater top boots beard clothes clothing umbrella box ladder
""")
_PRONOUNS = "anyone", "anybody", "someone", "somebody", "nobody"
_PLURALS = "people", "men", "women", "children", "folks", "traffic"
_UNITS = {"second": 1, "sec": 1, "minute": 60, "min": 60, "hour": 3600, "hr": 3600, "day": 86400}
_SHORT_DURATION = re.compile(r"(\d{1,6})-?(s|m|h|secs?|mins?|hrs?|seconds?|minutes?|hours?)")


def features(**values: object) -> Features:
    return frozenset((name, str(value)) for name, value in values.items())


class SentenceTerminals:
    """The terminals of one sentence."""

    def __init__(self, names: SiteNames, words: Sequence[str], known_words: Collection[str]) -> None:
        self._names, self._site, self._words, self._known = names, names.site, words, known_words
        self.error: InputError | None = None
        """Why something that looks like a time is none."""
        self.matched: set[int] = set()
        """The positions of the words that some terminal has matched."""

    def __call__(self, terminal: str, start: int) -> list[Match]:
        found = list(getattr(self, f"_{terminal}")(start))
        if terminal not in ("unknown", "text"):
            self.matched.update(position for end, _ in found for position in range(start, end))
        return found

    def _phrases(self, start: int, longest: int = LONGEST_NAME) -> Iterator[tuple[int, str]]:
        for end in range(start + 1, min(start + longest, len(self._words)) + 1):
            yield end, " ".join(self._words[start:end])

    def _thing(self, start: int) -> Iterator[Match]:
        """The words of the grammar name a thing only where they are a kind of thing, or have an alias."""
        for end, name in self._phrases(start):
            words = name.split()
            if STOP_WORDS.issuperset(words) or words[0] == "the" or name in ANY_THING or name in _PRONOUNS:
                continue
            if words[0].endswith("'s") and words[0].removesuffix("'s") in TIME_WORDS | {"shop", "store"}:
                continue
            if not (thing := self._names.lookup(name)) or self._is_place(name):
                continue
            if thing.labels or thing.perhaps or len(thing.keys) > 1 or not set(words) <= set(self._known):
                yield end, features(thing=name, noun=_number_of(name, thing))

    def _is_place(self, name: str) -> bool:
        return (
            name in self._spellings["zone"]
            or name in self._spellings["camera"]
            or name in self._spellings["line"]
        )

    @cached_property
    def _spellings(self) -> dict[str, dict[str, str]]:
        site = self._site
        named = {"zone": site.zones, "camera": site.cameras, "line": site.lines, "goal": site.goal_names}
        found = {
            what: {
                spelling: name
                for name in sorted(names)
                for key in site.memory.keys_of(name)
                for spelling in (plain_text(key), re.sub("[_-]", " ", plain_text(key)))
            }
            for what, names in named.items()
        }
        taken = {*found["zone"], *found["line"]}
        for what, groups in ("zone", _SAME_PLACES[:3]), ("line", _SAME_PLACES[3:]):
            for group in (each.split("|") for each in groups):
                if len(own := {found[what][word] for word in group if word in found[what]}) == 1:
                    found[what] |= dict.fromkeys(set(group) - taken, own.pop())
        return found

    def _named(self, what: str, start: int) -> Iterator[Match]:
        for end, name in self._phrases(start):
            if name in self._spellings[what]:
                yield end, features(**{what: self._spellings[what][name]})

    def _zone(self, start: int) -> Iterator[Match]:
        return self._named("zone", start)

    def _camera(self, start: int) -> Iterator[Match]:
        return self._named("camera", start)

    def _line(self, start: int) -> Iterator[Match]:
        return self._named("line", start)

    def _goal(self, start: int) -> Iterator[Match]:
        return self._named("goal", start)

    def _time(self, start: int) -> Iterator[Match]:
        """Each word is a feature of its own, so that the parts of a period may stand anywhere."""
        # In "last night", "last" is no rank, and to "come in the morning" is not to come in.
        joint = self._words[max(start - 1, 0) : start + 1]
        if start and (joint[0] == "last" or joint == ["in", "the"]) and any(self._time(start - 1)):
            return
        for end, text in self._phrases(start, LONGEST_TIME):
            word = self._words[end - 1].removesuffix("'s")
            if not (word in TIME_WORDS or word[:1].isdigit()):
                break
            try:
                period = word not in STOP_WORDS - {"am"} and read_period(
                    text, self._site.now, self._site.memory.tz
                )
            except InputError as error:
                self.error, period = error, None
            if period:
                yield end, self._time_features(start, end)
        for end, text in self._phrases(start, 7):
            said = ABSENCE.fullmatch(text)
            if said and not (
                said[1] and (kind := self._names.lookup(said[1])) and (kind.labels or kind.proper)
            ):
                yield end, self._time_features(start, end)

    def _time_features(self, start: int, end: int) -> Features:
        return frozenset((f"time{at:03}", self._words[at].removesuffix("'s")) for at in range(start, end))

    def _value(self, start: int) -> float | None:
        word = self._words[start] if start < len(self._words) else ""
        return float(word) if re.fullmatch(r"[0-9]{1,9}(\.[0-9]+)?", word) else NUMBERS.get(word)

    def _number(self, start: int) -> Iterator[Match]:
        if (value := self._value(start)) is not None and value == int(value):
            yield start + 1, features(number=int(value))

    def _duration(self, start: int) -> Iterator[Match]:
        for end, text in self._phrases(start, 5):
            half = text.endswith(" and a half") or " and a half " in text
            *count, unit = text.replace(" and a half", "").split()
            value = {"a": 1, "an": 1, "half a": 0.5, "a quarter of an": 0.25}.get(" ".join(count))
            value = self._value(start) if value is None and len(count) == 1 else value
            if not count and (short := _SHORT_DURATION.fullmatch(unit)):
                value, unit = int(short[1]), {"s": "sec", "m": "min", "h": "hr"}.get(short[2], short[2])
            if value is not None and (size := _UNITS.get(unit.removesuffix("s"))):
                yield end, features(seconds=(value + half / 2) * size)

    def _colour(self, start: int) -> Iterator[Match]:
        return self._listed(_COLOURS, start)

    def _worn(self, start: int) -> Iterator[Match]:
        return self._listed(_WORN, start)

    def _listed(self, words: Collection[str], start: int) -> Iterator[Match]:
        for end, word in self._phrases(start, 1):
            if word in words:
                yield end, frozenset([(f"looks{start:03}", word), *([("worn", "yes")] * (words is _WORN))])

    def _possessor(self, start: int) -> Iterator[Match]:
        for end, word in self._phrases(start, 1):
            if word.endswith("'s") and self._names.lookup(name := word.removesuffix("'s")):
                yield end, features(thing=name)
            elif word.endswith("'s") and word.removesuffix("'s") in ("shop", "store"):
                yield end, features()

    def _unknown(self, start: int) -> Iterator[Match]:
        """One or two words that neither the grammar nor the site knows."""
        for end, name in self._phrases(start, 2):
            word = self._words[end - 1]
            if word in self._known or word in TIME_WORDS or word in STOP_WORDS or not word.isalpha():
                return
            if self._names.lookup(word) or self._is_place(word):
                return
            yield end, features(unknown=name)

    def _text(self, start: int) -> Iterator[Match]:
        for end, text in self._phrases(start, 20):
            yield end, features(words=text)


def _number_of(name: str, thing: NamedThing) -> str:
    """Returns `many` for a plural, `one` for a singular, and `name` for what needs no article."""
    words = name.split()
    if thing.proper or not (thing.labels or thing.perhaps):
        return "name"
    if words[-1] in _PLURALS or (len(singulars(name)) > 1 and thing.name != name):
        return "many"
    return "name" if words[0] in ("our", "my", "family") or words[0].endswith("'s") else "one"
