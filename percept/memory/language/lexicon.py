"""The English that the mechanical judge knows, and how it brings two wordings to one form."""

from __future__ import annotations

import re
from collections.abc import Iterable
from functools import lru_cache

from percept.memory.language.words import NUMBER, NUMBERS, WEEKDAYS, stem


def _stems(words: str) -> frozenset[str]:
    return frozenset(map(stem, words.split()))


def _heads(*groups: str) -> dict[str, str]:
    """Each word of a group stands for the group's first."""
    return {stem(word): group.split()[0] for group in groups for word in group.split()}


_SYNONYMS = _heads(
    "closed shut", "open ajar", "grey gray", "bike bicycle", "truck lorry", "parcel package", "bin dustbin",
    "broken faulty defective damaged kaput",
    "working operational functional functioning repaired fixed mended", "empty vacant unoccupied",
    "ours our", "staff employee worker", "visitor guest", "required mandatory must compulsory",
    "allowed permitted may welcome can", "wear worn", "daily everyday",
    "rubbish trash garbage waste refuse", "big large", "small little", "driveway drive", "street road",
    "on lit", "inside indoors", "outside outdoors", "delivered arrived received", "gone left departed",
    "unknown unfamiliar stranger", "entrance entry", "back rear",
)  # fmt: skip
_FAMILIES = _heads(
    "at in on location located parked kept stored stands sits lives place position moved seen found hangs",
    "owner owned owns belongs property sold", "state status condition",
    "colour color painted repainted coloured", "rule policy allows permits forbids bans prohibits requires",
    "label type kind category", "is role", "schedule comes arrives due time day days",
    "called name named known alias nickname aka", "plate registration reg licence license",
    "driver driven drives", "code pin combination passcode", "opens opening", "closes closing shuts",
    "phone telephone tel mobile", "has contains holds carries", "manager managed manages runs",
    "employer works employs employed", "price cost costs", "note", "level charge battery", "count",
    "temperature",
)  # fmt: skip
INVERSE = frozenset({"owns", "drives", "manages", "employs", "contains"})
"""Predicates that name the pair the other way round: `Dev owns bike` is `bike owner Dev`."""
CHANGEABLE = frozenset({"at", "state", "level", "count", "temperature"})
SINGLE = CHANGEABLE | {"owner", "colour", "label", "plate", "code", "opens", "closes", "price", "schedule"}
_DENIALS = re.compile(
    r"\b(?:no(?: longer)?|not|never|nobody|none|nothing|without|cannot|neither|forbid(?:s|den)|bans|banned"
    r"|barred|prohibit(?:s|ed))\b"
)
_FILLER = _stems(
    "the a an is are was were be been it its to of at in by for and with has have had that this who from"
    " every each per o clock currently still there any do does as about around now alone only"
)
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
        "authorised authorized|unauthorised unauthorized",
        "electric|diesel|petrol",
        "required|optional",
        "valid|expired",
        "moving|parked stationary",
        "loaded|unloaded",
        "white|black|red|green|blue|yellow|grey silver|brown|orange",
        "cat|dog|fox|person|car|truck van|bike",
    )
]
CHANGE = re.compile(
    r"\b(?:now|no longer|any ?more|instead|moved|relocated|sold|bought|replac\w+|chang\w+|repainted|resprayed"
    r"|repaired|fixed|mended|taken|took over|cancell?ed|renamed|reassigned|rescheduled|switched|updated"
    r"|lifted|withdrawn|revoked|formerly|previously|used to|has left|gone|departed|emptied|retired|resigned"
    r"|promoted|transferred|extended|reduced|increased|new|as of|with effect|onwards?"
    r"|removed|left the|raised to|lowered to|(?:from|since|starting) (?:today|this|next|last))\b"
)
PERIOD = re.compile(r"\b(?:all|whole|entire|throughout|always|never|yesterday|last night|at \d|on \d)")
RECURRING = re.compile(r"days\b|weekend|every|summer|winter|day to ")
_OCCASIONS = [
    frozenset(WEEKDAYS),
    *map(_stems, ("morning afternoon evening night", "summer winter spring autumn")),
]
_DAY = r"(mon|tue|wed|thu|fri|sat|sun)(?:s|rs?|(?:s|nes|rs|ur)?days?)?"
_PHRASES = {
    r"n['\u2019]t\b": " not",
    r"['\u2019]s\b": "",
    r"\b(?:out of (?:order|service)|not working)\b": "broken",
    r"\b(?:noon|midday)\b": "12:00",
    r"\bmidnight\b": "0:00",
    r"\bweekdays?\b": "monday to friday",
    r"\bweekends?\b": "saturday sunday",
    r"\b(?:every ?day|daily)\b": "monday to sunday",
    r"\bcar park\b": "carpark",
    r"\b(?:switched|turned) (?=on|off)": "",
    r"(?<=\d)(?=[a-z]{2,}\b)": " ",
    r"\boff.limits\b": "forbidden",
    r"(?<=\w )on(?= \w)|^on(?= \w)": "",
}


def predicate_family(predicate: str) -> str:
    """What predicates of like meaning share: `parked_in` and `at`."""
    words = [stem(word) for word in re.findall(r"[^\W_]+", predicate.removeprefix("x/"))]
    kept = [word for word in words if word not in _FILLER and word not in ("on", "new")] or words[-1:]
    heads = dict.fromkeys(_FAMILIES.get(word, word) for word in kept)
    return " ".join(head for head in heads if len(heads) == 1 or head not in ("number", "schedule"))


@lru_cache(4096)
def meaning(predicate: str, text: str) -> tuple[frozenset[str], bool]:
    """The words that carry it, and whether it is denied."""
    text = text.casefold()
    for pattern, plain in _PHRASES.items():
        text = re.sub(pattern, plain, text)
    text = re.sub(rf"\b(?:{NUMBER})\b", lambda found: str(NUMBERS[found[0]]), text)
    text = re.sub(r"\b(\d\d?)(?:[:.](\d\d))? ?([ap])\.?m\b", _clock, text)
    text = re.sub(rf"\b{_DAY} ?(?:to|through|-|\u2013) ?{_DAY}\b", _day_range, text)
    text = re.sub(rf"\b{_DAY}\b", lambda found: WEEKDAYS[_day(found[1])], text)
    denied = bool(_DENIALS.search(f"{predicate.replace('_', ' ')} {text}"))
    text = _DENIALS.sub("", text)
    words = [stem(word) for word in re.findall(r"\d+(?:[:.]\d+)?|[^\W\d_]+", re.sub(r"\b0(?=\d:)", "", text))]
    kept = frozenset(
        stem(_SYNONYMS[word]) if word in _SYNONYMS else word for word in words if word not in _FILLER
    )
    return kept - {"allow"} or kept, denied


def opposed(one: frozenset[str], other: frozenset[str]) -> bool:
    """Whether they name different points of one scale, such as open and closed."""
    return _apart(
        ({at for at, side in enumerate(scale) if side & words} for words in (one, other)) for scale in _SCALES
    )


def on_a_scale(words: frozenset[str]) -> bool:
    return any(side & words for scale in _SCALES for side in scale)


def other_occasions(one: frozenset[str], other: frozenset[str]) -> bool:
    return _apart((set(one & names), set(other & names)) for names in _OCCASIONS)


def without_occasions(words: frozenset[str]) -> frozenset[str]:
    return words.difference(*_OCCASIONS)


def _apart(pairs: Iterable[Iterable[set[int] | set[str]]]) -> bool:
    return any(one and other and one.isdisjoint(other) for one, other in pairs)


def _clock(found: re.Match[str]) -> str:
    return f"{int(found[1]) % 12 + 12 * (found[3] == 'p')}:{found[2] or '00'}"


def _day(start: str) -> int:
    return [day[:3] for day in WEEKDAYS].index(start)


def _day_range(found: re.Match[str]) -> str:
    first, last = _day(found[1]), _day(found[2])
    return " ".join(WEEKDAYS[(first + step) % 7] for step in range((last - first) % 7 + 1))
