"""Synonyms, opposites and families of predicates, by which two facts in different words are compared."""

from __future__ import annotations

import re
from collections.abc import Iterable
from functools import lru_cache

from percept.common.dates import TIME_OF_DAY, WEEKDAYS, parse_time_of_day
from percept.memory.language.stems import stem
from percept.memory.language.tokens import normalise, rewriter, word_parts
from percept.memory.language.words import FILLERS, NEGATIONS, NUMBER, NUMBERS, SYNONYMOUS_THINGS, word_set


def _stems(words: str) -> frozenset[str]:
    return frozenset(map(stem, words.split()))


def _first_of_group(*groups: str) -> dict[str, str]:
    """Maps the stem of each word in a group to the group's first word."""
    return {stem(word): group.split()[0] for group in groups for word in group.split()}


_SYNONYMS = _first_of_group(
    *SYNONYMOUS_THINGS, "open ajar", "broken faulty defective damaged kaput",
    "working operational functional functioning repaired fixed mended", "empty vacant unoccupied",
    "ours our", "staff employee worker", "visitor guest", "required mandatory must compulsory",
    "allowed permitted may welcome can", "wear worn", "daily everyday",
    "rubbish trash garbage waste refuse", "big large", "small little", "driveway drive", "street road",
    "on lit", "inside indoors", "outside outdoors", "delivered arrived received", "gone left departed",
    "unknown unfamiliar stranger", "entrance entry", "back rear",
)  # fmt: skip
_FAMILIES = _first_of_group(
    "at in on location located parked kept stored stands sits lives place position moved seen found hangs",
    "owner owned owns belongs property sold", "state status condition",
    "colour painted repainted coloured", "rule policy allows permits forbids bans prohibits requires",
    "label type kind category", "is role", "schedule comes arrives due time day days",
    "called name named known alias nickname aka", "plate registration reg licence license",
    "driver driven drives", "code pin combination passcode", "opens opening", "closes closing shuts",
    "phone telephone tel mobile", "has contains holds carries", "manager managed manages runs",
    "employer works employs employed", "price cost costs", "note", "level charge battery", "count",
    "temperature",
)  # fmt: skip
INVERSE = frozenset({"owns", "drives", "manages", "employs", "contains"})
"""Predicates that have subject and object the other way round: `Dev owns bike` is `bike owner Dev`."""
CHANGEABLE = frozenset({"at", "state", "level", "count", "temperature"})
"""The families of predicates whose values change often."""
SINGLE_VALUED = CHANGEABLE | word_set("owner colour label plate code opens closes price schedule")
"""The families of which a subject has one value at a time."""
_PROHIBITION = "forbid(?:s|den)|bans|banned|barred|prohibit(?:s|ed)"
_NEGATION = re.compile(rf"\b(?:no longer|{'|'.join(sorted(NEGATIONS))}|without|{_PROHIBITION})\b")
_IGNORED = FILLERS | word_set("being by for with from every each per o clock about around alone only")
_SCALES = [
    [_stems(side) for side in scale.split("|")]
    for scale in (
        "open|closed",
        "locked|unlocked",
        "open|locked",
        "on running|off stopped",
        "empty|full occupied loaded",
        "working online|broken offline dead",
        "present|absent gone missing",
        "clear|blocked obstructed",
        "wet|dry",
        "clean|dirty",
        "armed|disarmed",
        "inside|outside",
        "up raised|down lowered",
        "paid|unpaid overdue",
        "ours staff resident|theirs unknown visitor",
        "known|unknown",
        "safe|unsafe dangerous",
        "alive|dead",
        "friendly|aggressive",
        "authorised|unauthorised",
        "electric|diesel|petrol",
        "required|optional",
        "valid|expired",
        "moving|parked stationary",
        "loaded|unloaded",
        "white|black|red|green|blue|yellow|grey silver|brown|orange",
        "cat|dog|fox|person|car|truck van|bike",
    )
]
"""Each scale has values that exclude one another, separated by bars."""
CHANGE = re.compile(
    r"\b(?:now|no longer|any ?more|instead|moved|relocated|sold|bought|replac\w+|chang\w+|repainted|resprayed"
    r"|repaired|fixed|mended|taken|took over|cancell?ed|renamed|reassigned|rescheduled|switched|updated"
    r"|lifted|withdrawn|revoked|formerly|previously|used to|has left|gone|departed|emptied|retired|resigned"
    r"|promoted|transferred|extended|reduced|increased|new|as of|with effect|onwards?"
    r"|removed|left the|raised to|lowered to|(?:from|since|starting) (?:today|this|next|last))\b"
)
"""Words which say that something has changed."""
STATED_TIME = re.compile(r"\b(?:all|whole|entire|throughout|always|never|yesterday|last night|at \d|on \d)")
"""Words which tie a statement to a stated time, so that a later one does not replace it."""
RECURRING = re.compile(r"days\b|weekend|every|summer|winter|day to ")
_OCCASIONS = [
    frozenset(WEEKDAYS),
    *map(_stems, ("morning afternoon evening night", "summer winter spring autumn")),
]
_DAY = r"(mon|tue|wed|thu|fri|sat|sun)(?:s|rs?|(?:s|nes|rs|ur)?days?)?"
_rewrite_phrases = rewriter(
    (r"\b(?:out of (?:order|service)|not working)\b", "broken"),
    (r"\bweekdays?\b", "monday to friday"),
    (r"\bweekends?\b", "saturday sunday"),
    (r"\b(?:every ?day|daily)\b", "monday to sunday"),
    (r"\bcar park\b", "carpark"),
    (r"\b(?:switched|turned) (?=on|off)", ""),
    (r"(?<=\d)(?=[a-z]{2,}\b)", " "),
    (r"\boff.limits\b", "forbidden"),
    (r"(?<=\w )on(?= \w)|^on(?= \w)", ""),
)


def predicate_family(predicate: str) -> str:
    """Returns a name that predicates of like meaning share, such as `at` for `parked_in`."""
    words = re.findall(r"[^\W_]+", predicate.removeprefix("x/"))
    kept = [word for word in words if word not in _IGNORED and word not in ("on", "new")] or words[-1:]
    families = dict.fromkeys(_FAMILIES.get(word, word) for word in map(stem, kept))
    return " ".join(each for each in families if len(families) == 1 or each not in ("number", "schedule"))


@lru_cache(4096)
def meaning(predicate: str, text: str) -> tuple[frozenset[str], bool]:
    """Returns the stems that carry a fact's value, with synonyms merged, and whether it is negated."""
    text = _rewrite_phrases(normalise(text))
    text = re.sub(rf"\b(?:{NUMBER})\b", lambda found: str(NUMBERS[found[0]]), text)
    text = re.sub(rf"\b{TIME_OF_DAY}(?!\w)", _clock_24h, text)
    text = re.sub(rf"\b{_DAY} ?(?:to|through|-) ?{_DAY}\b", _day_range, text)
    text = re.sub(rf"\b{_DAY}\b", lambda found: WEEKDAYS[_weekday_number(found[1])], text)
    negated = bool(_NEGATION.search(f"{normalise(predicate.replace('_', ' '))} {text}"))
    stems = [stem(word) for word in word_parts(_NEGATION.sub("", text)) if word not in _IGNORED]
    kept = frozenset(stem(_SYNONYMS[each]) if each in _SYNONYMS else each for each in stems)
    return kept - {"allow"} or kept, negated


def opposed(one: frozenset[str], other: frozenset[str]) -> bool:
    """Returns whether two meanings name different points of one scale, such as open and closed."""
    return _any_disjoint(
        ({at for at, side in enumerate(scale) if side & words} for words in (one, other)) for scale in _SCALES
    )


def on_a_scale(words: frozenset[str]) -> bool:
    """Returns whether a meaning names a point of any scale."""
    return any(side & words for scale in _SCALES for side in scale)


def other_occasions(one: frozenset[str], other: frozenset[str]) -> bool:
    """Returns whether two meanings name different weekdays, times of day or seasons."""
    return _any_disjoint((set(one & names), set(other & names)) for names in _OCCASIONS)


def without_occasions(words: frozenset[str]) -> frozenset[str]:
    """Returns a meaning without its weekdays, times of day and seasons."""
    return words.difference(*_OCCASIONS)


def _any_disjoint(pairs: Iterable[Iterable[set[int] | set[str]]]) -> bool:
    return any(one and other and one.isdisjoint(other) for one, other in pairs)


def _clock_24h(found: re.Match[str]) -> str:
    time = parse_time_of_day(found[0])
    return f"{time.hour}:{time.minute:02}" if time and not time.second else found[0]


def _weekday_number(start: str) -> int:
    return [day[:3] for day in WEEKDAYS].index(start)


def _day_range(found: re.Match[str]) -> str:
    first, last = _weekday_number(found[1]), _weekday_number(found[2])
    return " ".join(WEEKDAYS[(first + step) % 7] for step in range((last - first) % 7 + 1))
