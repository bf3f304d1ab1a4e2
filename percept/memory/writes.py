"""Writes claims. Each one creates a fact, reinforces one, supersedes one, or is flagged as a conflict."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sized
from contextlib import contextmanager, nullcontext

from msgspec.structs import replace

from percept.common import limits
from percept.common.errors import InputError
from percept.common.ids import derive_id
from percept.common.limits import checked
from percept.memory import predicates
from percept.memory.conflicts import flag
from percept.memory.facts import (
    UNCITED_CAP,
    Claim,
    Fact,
    FactLink,
    FactSource,
    FactStatus,
    WriteEffect,
    WriteResult,
    key_of,
)
from percept.memory.memory import Memory, close_fact, json_text, link_facts
from percept.memory.predicates import PredicateKind

LARGE_BATCH = 16
UNINDEXED = "unindexed"
"""A bookmark that exists only during a large batch, and turns the trigger `words_added` off."""


def write(memory: Memory, claim: Claim) -> WriteResult:
    """Writes one claim, and returns what became of it."""
    return write_all(memory, [claim])[0]


def write_all(memory: Memory, claims: Iterable[Claim]) -> list[WriteResult]:
    """Writes the claims in one transaction: if one is refused, none is stored."""
    large = isinstance(claims, Sized) and len(claims) >= LARGE_BATCH
    with memory.writing(), _indexing_after(memory) if large else nullcontext():
        return [_write(memory, _validated(claim), memory.clock()) for claim in claims]


@contextmanager
def _indexing_after(memory: Memory) -> Iterator[None]:
    """Indexes a batch's words at its end. FTS5 writes a segment for each statement, so that is quicker."""
    db, columns = memory.db, "subject, predicate, object, note, camera, zone"
    last = db.execute("SELECT coalesce(max(seq), 0) FROM facts").fetchone()
    memory.set_bookmark(UNINDEXED, True)
    # Pages that spill from the cache in mid-batch are written twice.
    db.execute("PRAGMA cache_size = -16000")
    yield
    db.execute(f"INSERT INTO words (rowid, {columns}) SELECT seq, {columns} FROM facts WHERE seq > ?", last)
    db.execute("DELETE FROM bookmarks WHERE name = ?", (UNINDEXED,))


def _validated(claim: Claim) -> Claim:
    """Checks the claim's fields, and caps its confidence."""
    if not 0 <= claim.confidence <= 1:
        raise InputError(f"a confidence lies from 0 to 1, and {claim.confidence:g} does not")
    if claim.commitment and claim.source is not FactSource.PERSON:
        raise InputError(f"only a person can commit to a fact, and '{claim.actor}' is none")
    if len(claim.citations) > limits.MAX_CITATIONS:
        raise InputError(f"a claim has at most {limits.MAX_CITATIONS} citations")
    citations = tuple(dict.fromkeys(checked("citation", ref, limits.LONGEST_TEXT) for ref in claim.citations))
    cap = min(1.0 if claim.from_owner else claim.source.cap, 1.0 if citations else UNCITED_CAP)
    return replace(
        claim,
        subject=checked("subject", claim.subject, limits.LONGEST_NAME),
        object=checked("object", claim.object, limits.LONGEST_TEXT),
        actor=checked("actor", claim.actor, limits.LONGEST_NAME),
        camera=claim.camera and checked("camera", claim.camera, limits.LONGEST_NAME),
        zone=claim.zone and checked("zone", claim.zone, limits.LONGEST_NAME),
        note=claim.note.strip() and checked("note", claim.note, limits.LONGEST_TEXT),
        confidence=min(claim.confidence, cap),
        citations=citations,
    )


def _write(memory: Memory, claim: Claim, now: float) -> WriteResult:
    """Reinforces the fact that says the same as a valid claim, or inserts one, and deals with its rivals."""
    predicate = predicates.use_predicate(memory, claim.predicate)
    since = now if claim.since is None else claim.since
    if claim.until is not None and claim.until < since:
        raise InputError("the claim ends before it begins", hint="Give the time from which it was true")
    wrong = memory.get(claim.contradicts) if claim.contradicts else None
    claim = replace(claim, predicate=predicate.name)
    peers = _peers(memory, claim, predicate.kind, since)
    values = memory.keys_of(claim.object) if peers else []
    alike = [fact for fact in peers if key_of(fact.object) in values]
    rivals = [fact for fact in peers if fact not in alike and fact != wrong]
    if claim.also or predicate.kind is not PredicateKind.ONE:
        rivals = [fact for fact in rivals if not claim.also and _are_opposite(claim, fact)]
    same = next((fact for fact in alike if _continues(fact, claim, since, rivals)), None)
    if same and wrong and same.id == wrong.id:
        raise InputError(f"the claim says the same as {wrong.id}, so it can't contradict it")
    if same:
        name, confidence = same.id, _reinforce(memory, same, claim, now)
        rivals = [rival for rival in rivals if rival.since <= since]
    else:
        name, confidence = _insert(memory, claim, predicate.kind, since, now), claim.confidence
    superseded, flagged = _displace(memory, name, claim, since, rivals)
    if wrong:
        (superseded if _correct(memory, name, claim, wrong) else flagged).append(wrong.id)
    effect = WriteEffect.REINFORCED if same else WriteEffect.CREATED
    effect = WriteEffect.FLAGGED if flagged else WriteEffect.SUPERSEDED if superseded else effect
    return WriteResult(name, effect, predicate.name, confidence, tuple(superseded), tuple(flagged))


def _peers(memory: Memory, claim: Claim, kind: PredicateKind, since: float) -> list[Fact]:
    """Returns the subject's facts under this predicate whose time overlaps the claim's, earliest first."""
    keys = memory.keys_of(claim.subject)
    if kind is PredicateKind.EVENT:
        timely = "since = ?3 AND status = 'standing'"
    else:
        timely = "(status = 'standing' OR (until > ?3 AND status IN ('superseded', 'ended')))"
    return memory.select(
        "INDEXED BY facts_by_subject WHERE subject_key IN (SELECT value FROM json_each(?1))"
        f" AND predicate = ?2 AND {timely} AND since <= coalesce(?4, 1e18) AND coalesce(camera = ?5, 1)"
        " ORDER BY since, seq",
        *(json_text(keys), claim.predicate, since, claim.until, claim.camera),
    )


def _are_opposite(claim: Claim, fact: Fact) -> bool:
    """Returns whether two `is` values exclude each other.

    A gate can be old and green at once, but not open and closed, nor ours and not ours.
    """
    if claim.predicate != "is":
        return False
    # A watch writes no `is` facts, and should not pay for loading the stemmer.
    from percept.memory.language.lexicon import meaning, opposed

    (new, new_denied), (old, old_denied) = meaning("", claim.object), meaning("", fact.object)
    return new == old if new_denied != old_denied else not new_denied and opposed(new, old)


def _continues(fact: Fact, claim: Claim, since: float, rivals: list[Fact]) -> bool:
    """Returns whether the claim is about the fact's period, and not about an earlier or a later one."""
    if fact.status is FactStatus.STANDING:
        parted = claim.until is not None or any(since < rival.since <= fact.since for rival in rivals)
        return fact.since <= since or not parted
    return fact.since <= since and claim.since is not None


def _insert(memory: Memory, claim: Claim, kind: PredicateKind, since: float, now: float) -> str:
    """Inserts a claim as a new fact, and returns the fact's id."""
    db, until = memory.db, claim.until
    over = until is not None and kind is not PredicateKind.EVENT and until <= now
    if kind is PredicateKind.EVENT and until is None:
        until = since
    (seq,) = db.execute("SELECT coalesce(max(seq), 0) + 1 FROM facts").fetchone()
    name = derive_id("fact", claim.subject, claim.predicate, claim.object, claim.actor, since, now, seq)
    db.execute(
        f"INSERT INTO facts VALUES ({', '.join('?' * 23)})",
        (
            *(seq, name, claim.subject, claim.predicate, claim.object, claim.actor, claim.source),
            *(claim.confidence, FactStatus.ENDED if over else FactStatus.STANDING, since, until),
            *(now, now if over else None, min(now, since if until is None else until), now),
            *(claim.actor if claim.commitment else None, claim.camera, claim.zone, claim.note),
            *(
                json_text(claim.citations),
                json_text(claim.details),
                key_of(claim.subject),
                key_of(claim.object),
            ),
        ),
    )
    return name


def _reinforce(memory: Memory, fact: Fact, claim: Claim, now: float) -> float:
    """Renews a fact that was claimed again. Another actor's claim is kept as an endorsement of it."""
    own = claim.actor == fact.actor
    confidence = max(fact.confidence, claim.confidence) if own else fact.confidence
    citations = tuple(dict.fromkeys(fact.citations + claim.citations))
    if len(citations) > limits.MAX_CITATIONS:
        citations = citations[: limits.MAX_CITATIONS // 2] + citations[-limits.MAX_CITATIONS // 2 :]
    affirmed = max(fact.affirmed, min(now, claim.until or claim.since or now))
    committed_by = fact.committed_by or (claim.actor if claim.commitment else None)
    details = fact.details | claim.details if own else claim.details | fact.details
    memory.db.execute(
        "UPDATE facts SET confidence = ?, citations = ?, affirmed = ?, used = ?, committed_by = ?,"
        " details = ? WHERE id = ?",
        (confidence, json_text(citations), affirmed, now, committed_by, json_text(details), fact.id),
    )
    if not own:
        memory.db.execute(
            "INSERT INTO endorsements SELECT ?1, ?2, ?3, ?4"
            " WHERE (SELECT count(*) FROM endorsements WHERE fact = ?1 AND actor != ?2) < ?5"
            " ON CONFLICT DO UPDATE SET confidence = max(confidence, excluded.confidence)",
            (fact.id, claim.actor, claim.confidence, now, limits.MAX_ENDORSEMENTS),
        )
    return confidence


def _displace(
    memory: Memory, name: str, claim: Claim, since: float, rivals: list[Fact]
) -> tuple[list[str], list[str]]:
    """Supersedes or flags the facts that compete with the new one. Returns the ids of each kind."""
    superseded, flagged = [], []
    over = claim.until is not None and claim.until <= memory.clock()
    credible = [rival for rival in rivals if claim.source.is_hearsay or not rival.source.is_hearsay]
    later = next((rival for rival in credible if rival.since > since), None)
    if later and (over or not claim.commitment or later.committed_by):
        # A claim about the past takes its place in the history, and leaves the present alone.
        link_facts(memory, later.id, FactLink.SUPERSEDES, name)
        close_fact(memory, name, FactStatus.SUPERSEDED, later.since)
        rivals, over = [rival for rival in rivals if rival.since <= since], True
    for rival in rivals:
        if _may_replace(claim, rival):
            link_facts(memory, name, FactLink.SUPERSEDES, rival.id)
            close_fact(memory, rival.id, FactStatus.SUPERSEDED, since)
            superseded.append(rival.id)
        elif not over and rival.status is FactStatus.STANDING and flag(memory, rival.id, name):
            flagged.append(rival.id)
    return superseded, flagged


def _may_replace(claim: Claim, rival: Fact) -> bool:
    if rival.committed_by:
        return claim.commitment and claim.actor == rival.committed_by
    if claim.source.is_hearsay:
        return claim.actor == rival.actor or claim.source is rival.source is FactSource.TEXT
    return True


def _correct(memory: Memory, name: str, claim: Claim, wrong: Fact) -> bool:
    """Closes a fact as contradicted, or flags it and returns False.

    It is only flagged if it is a commitment, or if an agent gave no grounds against it.
    """
    grounded = claim.citations and key_of(wrong.subject) in memory.keys_of(claim.subject)
    if not (claim.from_owner or grounded or not claim.source.is_hearsay or claim.actor == wrong.actor):
        flag(memory, wrong.id, name)
        return False
    link_facts(memory, name, FactLink.CONTRADICTS, wrong.id)
    if wrong.committed_by and wrong.status is FactStatus.STANDING and claim.source is not FactSource.PERSON:
        flag(memory, wrong.id, name)
        return False
    close_fact(memory, wrong.id, FactStatus.CONTRADICTED)
    return True
