"""The built-in extractor, which matches a few English patterns against whole clauses."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence

from percept.common.dates import DAY, TIME_OF_DAY, find_time_of_day
from percept.common.times import local_datetime
from percept.memory.ingest.notes.extractor import Known, Sentence, Statement
from percept.memory.language.mood import is_report
from percept.memory.language.tokens import expand_contractions
from percept.memory.language.words import NEGATIONS, OPPOSITES, word_set

UNKNOWN_SUBJECT_CONFIDENCE = 0.6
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
_NOT_IN_NAMES = NEGATIONS | word_set("""
    the i we you he she it they there here this that these those what which who when where while because so
    but and or everything everyone everybody someone somebody anyone something all is are was were has have
    had be been to at in on by for with from after before until since during except said says told saw than
    then one my mine left very too only every each his her their your its keep leave make get put turn
    switch went goes go got came overnight nightly daily sometimes often
""")
"""A phrase with one of these is no name, unless the memory already knows it."""
_NOT_PLACES = re.compile(
    r"(?:charge|order|use|place|progress|trouble|holiday|leave|duty|call|time|way|fault|risk|hand|hold|stock"
    r"|general|fact|case|doubt|touch|schedule|track|purpose|morning|afternoon|evening|night|\w+day|weekends?"
    r"|\d.*|.*\b(?:condition|shape|state|minutes?|hours?))",
)
"""What follows `in` or `on` without being a place, as in `in charge`."""
_WHEN = re.compile(
    rf"\b(?:(?:(?:at|around|about|since) )+{TIME_OF_DAY}|today|yesterday|last night|tonight|this"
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
_AGENT = r"(?:s?he is |(?:(?!never |not |always )[\w'-]+ )?(?:have |has )?)"
"""Who did it, if anyone. `she's` has been written out as `she is`, also where it means `she has`."""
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
            rf"{_AGENT}(?:parked|left|put|moved|(?<=we )(?:park|keep|store)) (?P<subject>(?:the|our)"
            rf" {_NAME}) (?:back )?(?:{_IN}|to|into) (?P<object>{_NAME})",
        ),
        (
            "state",
            rf"{_AGENT}(?P<object>opened|closed|shut|locked|unlocked|fixed|repaired)"
            rf" (?P<subject>the {_NAME})",
        ),
        (
            "state",
            rf"{_AGENT}(?:left|found|turned|switched) (?P<subject>the {_NAME})"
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
    """Finds where a thing is, its state, its owner, and who came or left."""

    def extract(self, sentences: Sequence[Sentence], known: Known) -> Iterator[Statement]:
        for sentence in sentences:
            if not is_report(sentence.text) or _CONDITION.search(sentence.text):
                continue
            subject, since = None, None
            for clause in re.split(
                r"(?i);|,? \b(?:and|but)\b | [\u2013\u2014-] |, (?=the |it |not |\w+ (?:is|are) )",
                sentence.text,
            ):
                since = _time_in(clause, sentence, known) or since
                if statement := _statement_in(_simplified(clause), subject, sentence, since, known):
                    subject = statement.subject
                    yield statement
                else:
                    subject = None


def _simplified(clause: str) -> str:
    """Returns the clause without times, fillers and contractions. Names keep their case."""
    clause = expand_contractions(_FILLER.sub("", _WHEN.sub("", clause.strip()))).replace(": ", " is ")
    clause = re.sub(rf"(?i)'s (?={_IN} |{_PUT} |not |(?:{_STATE})\W*$)", " is ", clause)
    return " ".join(re.sub(r"\([^()]*\)", "", clause).split()).strip(' .,!"')


def _time_in(clause: str, sentence: Sentence, known: Known) -> float | None:
    """Returns the time that a clause names, counted from the day on which it was written."""
    if not (words := " ".join(_WHEN.findall(clause)).casefold()):
        return None
    day = local_datetime(sentence.written or known.now, known.tz)
    earlier = "yesterday" in words or "last night" in words
    if earlier:
        day = (day - DAY).replace(hour=12 if "yesterday" in words else 22, minute=0, second=0)
    moment = find_time_of_day(words, day.timestamp(), known.tz) or (day.timestamp() if earlier else None)
    if moment and moment > known.now and sentence.written is None:
        return (local_datetime(moment, known.tz) - DAY).timestamp()
    return moment


def _statement_in(
    clause: str, last_subject: str | None, sentence: Sentence, since: float | None, known: Known
) -> Statement | None:
    """Returns what the first pattern that fits says. `it`, or no subject, stands for `last_subject`."""
    if last_subject:
        clause = re.sub(
            r"(?i)^(?:it |(?=is |are |was |belongs |left$))", lambda _: f"{last_subject} ", clause
        )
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
            if not known.name_of(value) and _NOT_PLACES.fullmatch(value.casefold()):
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
            sure = {} if known.name_of(subject) else {"confidence": UNKNOWN_SUBJECT_CONFIDENCE}
            return Statement(subject, predicate, value, sentence, negated=negated, since=since, **sure)
    return None


def _name(words: str, known: Known) -> str | None:
    """Returns the known name for a phrase, or else the phrase itself if it can be a name."""
    bare = re.sub(r"(?i)^(?:the|our|an?) ", "", words)
    if own := known.name_of(words) or known.name_of(bare):
        return own
    return None if _NOT_IN_NAMES.intersection(bare.casefold().split()) else bare
