"""Splits a text into claims and each claim into clauses, which must all hold."""

from __future__ import annotations

import re

from msgspec.structs import replace

from percept.common.errors import InputError
from percept.common.periods import find_period
from percept.memory.facts import FactSource
from percept.memory.language.assertions import assertions_in
from percept.memory.language.tokens import plain_text
from percept.memory.memory import Memory
from percept.memory.query.checking.fact_claims import check_against_facts
from percept.memory.query.checking.verdicts import CheckedClaim, ClaimStatus, checked_claim
from percept.memory.query.names import SiteNames
from percept.memory.query.questions import answer_in_english
from percept.memory.query.typed import Wanted

MAX_CLAIMS = 500
LONGEST_CLAIM = 1000
_CONJUNCTION = re.compile(
    r"(?:,? (?:and then|and|but|then)|;) (?!\d\d?\b(?! [a-z]{3})|noon|midnight)", re.IGNORECASE
)
_PREAMBLE = re.compile(
    r"^(?:(?:yes|no|ok|okay|also|note|fyi|update|so|well|sure)[,:!] *"
    r"|(?:according to|based on|as per|from) [^,]{1,40}, *"
    r"|(?:i (?:can )?(?:see|saw|confirm|confirmed|checked|noticed|know)"
    r"|the (?:memory|log|footage) (?:shows|says))"
    r"(?: that| and)? +)+",
    re.IGNORECASE,
)


def check(memory: Memory, text: str) -> list[CheckedClaim]:
    """Checks each sentence that states a fact, and so no opinion or question. The caller logs the read."""
    site, claims = SiteNames(memory), assertions_in(text)
    over_limit = checked_claim(
        ClaimStatus.UNKNOWN, f"Only the first {MAX_CLAIMS} claims of a text are checked."
    )
    return [
        replace(_check_claim(site, claim) if number < MAX_CLAIMS else over_limit, text=claim)
        for number, claim in enumerate(claims)
    ]


def _check_claim(site: SiteNames, claim: str) -> CheckedClaim:
    """Checks a sentence as a whole, and then clause by clause. The worst clause decides."""
    if len(claim) > LONGEST_CLAIM:
        return checked_claim(
            ClaimStatus.UNKNOWN, f"It is longer than the limit of {LONGEST_CLAIM:,} characters."
        )
    claim = _PREAMBLE.sub("", claim)
    whole, clauses = _check_clause(site, claim), _CONJUNCTION.split(claim)
    if len(clauses) == 1 or whole.status is ClaimStatus.SUPPORTED:
        return whole
    parts, subject = [], ""
    for clause in clauses:
        words = plain_text(clause).split()
        thing, start, end = site.thing_in(words)
        if thing and start <= 2 and words[0] not in ("is", "was", "has"):
            subject = " ".join(words[start:end])
        elif words[:1] != ["the"]:
            clause = f"{subject} {re.sub('^(?:it|they|he|she) ', '', ' '.join(words))}"
        parts.append(_check_clause(site, clause))
    worst = next(
        status
        for status in (ClaimStatus.CONTRADICTED, ClaimStatus.UNKNOWN, ClaimStatus.SUPPORTED)
        if any(part.status is status for part in parts)
    )
    deciding = [part for part in parts if part.status is worst]
    reason = " ".join(dict.fromkeys(part.reason for part in deciding))
    return checked_claim(worst, reason, (fact for part in deciding for fact in part.facts))


def _check_clause(site: SiteNames, clause: str) -> CheckedClaim:
    """Checks a clause against the facts and against the visits, and returns the result that counts."""
    text = plain_text(clause)
    # A value may look like a time, as in `bins collected_on Tuesday`.
    literal = check_against_facts(site, text, None)
    try:
        period, timeless = find_period(text, site.memory.clock(), site.memory.tz)
        by_facts = literal
        if period and not (literal and any(_is_a_time(site, fact.object) for fact in literal.facts)):
            by_facts = check_against_facts(site, timeless, period)
        by_visits = _check_against_cameras(site, clause)
    except InputError as error:
        return literal or checked_claim(ClaimStatus.UNKNOWN, str(error))
    # What cameras saw is decided by the query alone, which also knows of blind time and of other zones.
    if (
        by_facts
        and by_visits
        and all(
            fact.source is FactSource.CAMERA and fact.camera in site.site.statuses for fact in by_facts.facts
        )
    ):
        return by_visits
    return by_facts or by_visits or checked_claim(ClaimStatus.UNKNOWN, "No fact bears on it.")


def _check_against_cameras(site: SiteNames, clause: str) -> CheckedClaim | None:
    """Asks the claim as a question, so that the two can't disagree. Returns None if it is not understood."""
    found = answer_in_english(site, clause)
    if found is None or (found.query and found.query.want is not Wanted.WHETHER):
        return None
    statuses = {True: ClaimStatus.SUPPORTED, False: ClaimStatus.CONTRADICTED, None: ClaimStatus.UNKNOWN}
    return checked_claim(statuses[found.answer], re.sub(r"^(?:Yes|No)\. ", "", found.text), found.facts)


def _is_a_time(site: SiteNames, value: str) -> bool:
    return find_period(f"at {plain_text(value)}", site.memory.clock(), site.memory.tz)[0] is not None
