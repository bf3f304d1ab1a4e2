"""The built-in extractor: a few English patterns, and silence where none fits a whole clause."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from datetime import datetime, timedelta

from percept.memory.ingest.notes.dates import CLOCK, at_clock
from percept.memory.ingest.notes.extractor import Known, Sentence, Statement
from percept.memory.language.mood import is_report
from percept.memory.language.words import OPPOSITES

UNKNOWN_SUBJECT = 0.6
"""The confidence where the subject is no entity that the memory knows."""
_OPPOSITE = {one: other for pair in OPPOSITES for one, other in (pair.split(), pair.split()[::-1])}
_STATES = {
    state: state for state in (*_OPPOSITE, "missing", "damaged", "stuck", "flooded", "offline", "online")
}
_STATES |= {
    "shut": "closed",
    "opened": "open",
    "fixed": "working",
    "repaired": "working",
    "out of order": "broken",
}
_NO_NAME_WORDS = """
    i we you he she it they there here this that these those what which who when where while because so but
    and or nobody no none nothing everything everyone everybody someone somebody anyone something all is are
    was were has have had be been not to at in on by for with from after before until during except said says
    told saw than then one my mine left very too only every each his her their your its never keep leave
    make get put turn switch went goes go got came overnight nightly daily sometimes often"""
_NO_NAME = frozenset(_NO_NAME_WORDS.split())
_FIGURES = re.compile(
    r"(?:charge|order|use|place|progress|trouble|holiday|leave|duty|call|time|way|fault|risk|hand|hold|stock"
    r"|general|fact|case|doubt|touch|schedule|track|purpose|morning|afternoon|evening|night|\w+day|weekends?"
    r"|\d.*|.*\b(?:condition|shape|state|minutes?|hours?))",
)
_WHEN = re.compile(
    rf"\b(?:(?:(?:at|around|about|since) )+{CLOCK}|today|yesterday|last night|tonight|this"
    rf" (?:morning|afternoon|evening))(?!\w)",
    re.IGNORECASE,
)
_FILLER = re.compile(
    r"^(?:(?:ok|okay|so|well|yes|yeah|um|uh|oh|right|also|and|then|fyi|btw|note that)\b[, ]+)+|^no, "
    r"|\b(?:still|now|currently|again|already|just|always|usually|normally|any ?more|as usual)\b",
    re.IGNORECASE,
)
_CONDITION = re.compile(r"(?i)^(?:on \w+days|at (?:night|weekends)|when|during|every|in (?:winter|summer))\b")
_NAME = r"[\w'-]+(?: [\w'-]+){0,4}?"
_IS = r"(?P<verb>is|are|was|were|has been|have been)(?P<no> not| no longer| never)?"
_PUT = r"(?:parked|kept|stored|left|standing|sitting|back|put|located|waiting)"
_IN = r"(?P<how>in|at|on|inside|by|near|behind|beside|next to|outside|under|in front of)"
_DOER = r"(?:(?!never |not |always )[\w'-]+ )?(?:have |has )?"
_STATE = "|".join(_STATES)
_PATTERNS = [
    (predicate, re.compile(pattern, re.IGNORECASE))
    for predicate, pattern in (
        (
            "state",
            rf"(?P<subject>{_NAME}) {_IS}(?: left| kept| found| switched| turned| back)?"
            rf" (?P<object>{_STATE})",
        ),
        (
            "owner",
            rf"(?P<subject>{_NAME})(?: does| do)?(?P<no> not| no longer)? belongs? to (?P<object>{_NAME})",
        ),
        ("owner", rf"(?P<subject>{_NAME}) {_IS} owned by (?P<object>{_NAME})"),
        ("owner", rf"(?P<subject>{_NAME}) {_IS} (?P<object>{_NAME})'s"),
        ("owner", rf"(?P<object>{_NAME})(?P<no> no longer)? owns (?P<subject>{_NAME})"),
        ("is", rf"(?P<subject>{_NAME}) {_IS} (?P<object>ours)"),
        ("at", rf"(?P<subject>{_NAME}) {_IS}(?: {_PUT})? {_IN} (?P<object>{_NAME})"),
        (
            "at",
            rf"(?P<subject>{_NAME}) (?:has been |was )?(?:moved|returned) (?:back )?(?:in|on)?to"
            rf" (?P<object>{_NAME})",
        ),
        (
            "at",
            rf"{_DOER}(?:parked|left|put|moved|(?<=we )(?:park|keep|store)) (?P<subject>(?:the|our)"
            rf" {_NAME}) (?:back )?(?:{_IN}|to|into) (?P<object>{_NAME})",
        ),
        (
            "state",
            rf"{_DOER}(?P<object>opened|closed|shut|locked|unlocked|fixed|repaired) (?P<subject>the {_NAME})",
        ),
        (
            "state",
            rf"{_DOER}(?:left|found|turned|switched) (?P<subject>the {_NAME})"
            rf" (?P<object>{_STATE})",
        ),
        ("at", rf"(?P<subject>{_NAME}) (?:parked|lives|stays|stands|sits) {_IN} (?P<object>{_NAME})"),
        (
            "left",
            rf"(?P<subject>{_NAME}) (?:has |have )?(?:left|departed|drove off)(?: (?P<object>the {_NAME}))?",
        ),
        (
            "visited",
            rf"(?P<subject>{_NAME}) (?:has |have )?(?:came|arrived|visited|turned up)(?: by|"
            rf" round)?(?:(?: to| at| in)? (?P<object>the {_NAME}))?",
        ),
        ("state", rf"(?P<subject>{_NAME})(?P<no> not)?(?: left| found)? (?P<object>{_STATE})"),
    )
]


class MechanicalExtractor:
    def extract(self, sentences: Sequence[Sentence], known: Known) -> Iterator[Statement]:
        for sentence in sentences:
            if not is_report(sentence.text) or _CONDITION.search(sentence.text):
                continue
            subject, since = None, None
            for clause in re.split(
                r"(?i);|,? \b(?:and|but)\b | [\u2013\u2014-] |, (?=the |it |not |\w+ (?:is|are) )",
                sentence.text,
            ):
                since = _moment(clause, sentence, known.now) or since
                if statement := _read(_plain(clause), subject, sentence, since, known):
                    subject = statement.subject
                    yield statement
                else:
                    subject = None


def _plain(clause: str) -> str:
    clause = re.sub(r"(?i)n't\b", " not", _FILLER.sub("", _WHEN.sub("", clause.strip()))).replace(
        ": ", " is "
    )
    clause = re.sub(rf"(?i)'s (?={_IN} |{_PUT} |not |(?:{_STATE})\W*$)", " is ", clause)
    return " ".join(re.sub(r"\([^()]*\)", "", clause).split()).strip(' .,!"')


def _moment(clause: str, sentence: Sentence, now: float) -> float | None:
    if not (words := " ".join(_WHEN.findall(clause)).casefold()):
        return None
    day = datetime.fromtimestamp(sentence.written or now)
    earlier = "yesterday" in words or "last night" in words
    if earlier:
        day = (day - timedelta(days=1)).replace(hour=12 if "yesterday" in words else 22, minute=0, second=0)
    moment = at_clock(day.timestamp(), words) or (day.timestamp() if earlier else None)
    return moment - 86400 if moment and moment > now and sentence.written is None else moment


def _read(
    clause: str, before: str | None, sentence: Sentence, since: float | None, known: Known
) -> Statement | None:
    if before:
        clause = re.sub(r"(?i)^(?:it |(?=is |are |was |belongs |left$))", lambda _: f"{before} ", clause)
    for predicate, pattern in _PATTERNS:
        if not (found := pattern.fullmatch(clause)):
            continue
        parts = found.groupdict()
        subject, value, negated = (
            _name(parts["subject"], known),
            parts["object"] or "site",
            bool(parts.get("no")),
        )
        if predicate == "state":
            value = _STATES[value.lower()]
            if negated and value in _OPPOSITE:
                value, negated = _OPPOSITE[value], False
        elif predicate == "owner" and value.casefold() == "us":
            predicate, value = "is", "ours"
        elif predicate != "is":
            value = _name(value, known) or ""
            if not known.name_of(value) and _FIGURES.fullmatch(value.casefold()):
                continue
            if value and (how := (parts.get("how") or "in").casefold()) in (
                "behind",
                "outside",
                "under",
                "in front of",
            ):
                value = f"{how} the {value}"
        # "The van was in the yard" says nothing of now, unless it says when.
        vague = (
            parts.get("verb") in ("was", "were")
            and since is None
            and not re.search(r"\b(?:left|found|put)\b", clause)
        )
        if subject and value and not vague:
            sure = {} if known.name_of(subject) else {"confidence": UNKNOWN_SUBJECT}
            return Statement(subject, predicate, value, sentence, negated=negated, since=since, **sure)
    return None


def _name(words: str, known: Known) -> str | None:
    bare = re.sub(r"(?i)^(?:the|our|an?) ", "", words)
    if own := known.name_of(words) or known.name_of(bare):
        return own
    return None if (_NO_NAME | {"the"}) & set(bare.casefold().split()) else bare
