"""Forgets facts to keep the memory within its bound, or one subject on request, and logs what went."""

from __future__ import annotations

import threading
import time
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from datetime import date
from enum import StrEnum
from typing import Any

import msgspec
from msgspec import Struct

from percept.common.errors import InputError
from percept.common.limits import LONGEST_NAME, MAX_FACTS, checked
from percept.common.times import rfc3339
from percept.memory.consolidation.digests import COUNTED, DigestWriter, digest_of, digests, entity_of
from percept.memory.facts import Fact, key_of
from percept.memory.memory import Memory, json_text
from percept.memory.predicates import DAY, PredicateKind, vocabulary

MAX_LOG_ENTRIES = 1000
MOST_LISTED = 32
_BOOKMARK = "forgotten_until"
DISUSED_AFTER = 90 * DAY
MAX_SETTLED = 10_000
BATCH = 200
"""The number of facts that one transaction deletes."""
BATCH_PAUSE = 0.02
"""Seconds between full batches, since SQLite gives a waiting writer no turn of its own."""
_UNPROTECTED = (
    "NOT (status = 'standing' AND committed_by NOT NULL)"
    " AND NOT (status = 'standing' AND source = 'camera' AND json_extract(details, '$.open') IS 1)"
    " AND id NOT IN (SELECT first FROM conflicts WHERE settled IS NULL"
    " UNION SELECT second FROM conflicts WHERE settled IS NULL UNION SELECT fact FROM bundles"
    " UNION SELECT ref FROM bundle_evidence)"
    " AND NOT (status = 'standing' AND predicate = 'concern')"
    " AND seq != (SELECT coalesce(max(seq), 0) FROM facts WHERE predicate = 'witness')"
)
"""The SQL condition on facts that nothing protects from being forgotten."""
_IS_DIGEST = "(predicate = 'digest' AND json_extract(details, '$.period') NOT NULL)"
_DAILY = "AND json_extract(details, '$.period') = 'day'"
_LISTED = "IN (SELECT value FROM json_each(?))"


class ForgetReason(StrEnum):
    """Why facts were forgotten."""

    OLD_DETAIL = "old_detail"
    """Events, and facts that no longer stand."""
    DISUSED = "disused"
    ROLLED_UP = "rolled_up"
    """Daily digests, into their months."""
    NO_ROOM = "no_room"
    """Standing facts and monthly digests, when nothing else was left to forget."""
    ASKED = "asked"


class ForgottenEntry(Struct, frozen=True):
    """One row of the log of what was forgotten. It holds no fact's text."""

    at: float
    why: ForgetReason
    facts: int
    kinds: dict[str, int]
    """The number of facts by predicate."""
    since: float
    until: float
    digests: tuple[str, ...]
    """The first few of the digests that hold the facts' counts."""

    def to_json(self) -> dict[str, Any]:
        times = {name: rfc3339(getattr(self, name)) for name in ("at", "since", "until")}
        return msgspec.structs.asdict(self) | times


class Eraser:
    """Deletes the facts of one pass, and logs them in one row for each reason."""

    def __init__(self, memory: Memory) -> None:
        self.memory, self._rows = memory, dict[ForgetReason, int]()
        self.writer = DigestWriter(memory)
        self.entries: dict[ForgetReason, ForgottenEntry] = {}

    def erase(self, facts: Sequence[Fact], why: ForgetReason, digests: Sequence[str] = ()) -> None:
        """Deletes the facts and logs them. `digests` are the ids of those that keep their counts."""
        if not facts:
            return
        memory, ids = self.memory, json_text([fact.id for fact in facts])
        since, until = min(fact.since for fact in facts), max(fact.until or fact.since for fact in facts)
        old = self.entries.get(why) or ForgottenEntry(memory.clock(), why, 0, {}, since, until, ())
        kinds = Counter(old.kinds) + Counter(fact.predicate for fact in facts)
        entry = ForgottenEntry(
            *(old.at, why, old.facts + len(facts), dict(kinds.most_common(MOST_LISTED))),
            *(min(old.since, since), max(old.until, until)),
            tuple(dict.fromkeys((*old.digests, *digests)))[:MOST_LISTED],
        )
        with memory.writing() as db:
            db.execute("DELETE FROM facts WHERE id IN (SELECT value FROM json_each(?))", (ids,))
            ((self._rows[why],),) = memory.rows(
                "INSERT OR REPLACE INTO forgotten VALUES (?, ?, ?, ?, ?, ?, ?, ?) RETURNING seq",
                *(self._rows.get(why), entry.at, why, entry.facts, json_text(entry.kinds)),
                *(entry.since, entry.until, json_text(entry.digests)),
            )
            db.execute("DELETE FROM forgotten WHERE seq <= ?", (self._rows[why] - MAX_LOG_ENTRIES,))
            seen = [fact.until or fact.since for fact in facts if fact.camera and fact.predicate != "digest"]
            if seen and why is not ForgetReason.ASKED:
                memory.set_bookmark(_BOOKMARK, max(*seen, forgotten_until(memory) or 0.0))
        self.entries[why] = entry


class ErasedSubject(Struct, frozen=True):
    """What forgetting one subject deleted."""

    facts: int
    aliases: int
    mentions: tuple[str, ...]
    """The facts about other things whose text still has the name."""


def forgotten_until(memory: Memory) -> float | None:
    """Returns the time up to which some of what the cameras saw may be left only in digests."""
    until: float | None = memory.bookmark(_BOOKMARK)
    return until


def forgotten_log(memory: Memory, limit: int = MAX_LOG_ENTRIES) -> list[ForgottenEntry]:
    """Returns the newest rows of the log, oldest first."""
    query = "SELECT at, why, facts, kinds, since, until, digests FROM forgotten ORDER BY seq DESC LIMIT ?"
    decode = msgspec.json.decode
    return [
        ForgottenEntry(at, ForgetReason(why), facts, decode(kinds), since, until, tuple(decode(digests)))
        for at, why, facts, kinds, since, until, digests in reversed(memory.rows(query, limit))
    ]


def count_facts(memory: Memory) -> int:
    return int(memory.rows("SELECT count(*) FROM facts")[0][0])


def forget(
    memory: Memory, max_facts: int = MAX_FACTS, *, stop: threading.Event | None = None
) -> list[ForgottenEntry]:
    """If the memory is past `max_facts`, forget down to a twentieth below it, sparing protected facts."""
    eraser, stop = Eraser(memory), stop or threading.Event()
    if count_facts(memory) > max_facts:
        events = json_text(
            [name for name, each in vocabulary(memory).items() if each.kind is PredicateKind.EVENT]
        )
        detail = f"NOT {_IS_DIGEST} AND (status != 'standing' OR predicate {_LISTED})"
        # Days may take a quarter of the room, so that old ones never crowd out yesterday's detail.
        _roll_up(eraser, len(digests(memory, _DAILY)) - max_facts // 4, stop)
        floor = max_facts - max_facts // 20
        _erase(eraser, ForgetReason.OLD_DETAIL, floor, stop, detail, events)
        disused = f"NOT {_IS_DIGEST} AND used < ?"
        _erase(eraser, ForgetReason.DISUSED, floor, stop, disused, memory.clock() - DISUSED_AFTER)
        while _roll_up(eraser, count_facts(memory) - max_facts, stop):
            pass
        old_month = f"{_IS_DIGEST} AND json_extract(details, '$.period') = 'month' AND until < ?"
        _erase(eraser, ForgetReason.NO_ROOM, max_facts, stop, old_month, memory.clock() - 365 * DAY)
        _erase(eraser, ForgetReason.NO_ROOM, max_facts, stop, f"NOT {_IS_DIGEST}")
    _trim(memory)
    return list(eraser.entries.values())


def forget_subject(memory: Memory, subject: str, *, is_known: bool = False) -> ErasedSubject:
    """Deletes every fact that has it as subject or object, commitments too, and deletes its aliases.

    A name with neither is refused as a mistake, unless the caller has found it elsewhere.
    """
    keys = memory.keys_of(checked("subject", subject, LONGEST_NAME))
    named = json_text(keys)
    eraser = Eraser(memory)
    writer = eraser.writer
    memory.rows("PRAGMA secure_delete = ON")
    with memory.writing() as db:
        about = f"(subject_key {_LISTED} OR object_key {_LISTED}) AND predicate != 'witness'"
        counted = memory.select(f"WHERE {COUNTED} AND {about}", named, named)
        digest_ids = []
        for (camera, day), deleted in _by_day(writer, counted).items():
            writer.update_day(camera, day)
            digest_ids.append(writer.keep_counts(camera, day, deleted))
        facts = {fact.id: fact for fact in memory.select(f"WHERE {about}", named, named)}
        # A concern quotes the fact that it cites.
        concerns = memory.select("WHERE predicate = 'concern'")
        facts |= {fact.id: fact for fact in concerns if facts.keys() & {fact.subject, *fact.citations}}
        aliases = db.execute(f"DELETE FROM aliases WHERE entity_key {_LISTED}", (named,)).rowcount
        before = db.total_changes
        writer.remove_names(keys)
        if not (is_known or facts or aliases) and db.total_changes == before:
            hint = "Find its name with: percept memory search TEXT"
            raise InputError(f"the memory holds nothing about '{subject}'", hint=hint)
        eraser.erase(
            list(facts.values()), ForgetReason.ASKED, [name for name in digest_ids if name not in facts]
        )
        _trim(memory)
        phrases = " OR ".join('"{}"'.format(key.replace('"', '""')) for key in keys)
        mentions = memory.select(
            "WHERE seq IN (SELECT rowid FROM words WHERE words MATCH ?) LIMIT 100", phrases
        )
        # A full-text index keeps deleted words until it is rewritten.
        for (index,) in memory.rows("SELECT name FROM sqlite_master WHERE sql LIKE '%USING fts5%'"):
            db.execute(f"INSERT INTO {index} ({index}) VALUES ('optimize')")
    memory.rows("PRAGMA wal_checkpoint(TRUNCATE)")
    return ErasedSubject(len(facts), aliases, tuple(fact.id for fact in mentions))


def _erase(
    eraser: Eraser, why: ForgetReason, floor: int, stop: threading.Event, test: str, *values: object
) -> None:
    """Deletes the facts that pass `test`, least recently used first, until `floor` facts are left.

    They are listed outside any transaction, and checked again inside.
    """
    memory, writer = eraser.memory, eraser.writer
    if count_facts(memory) <= floor:
        return
    # A gap in the chain of witnesses would read as tampering.
    order = "iif(predicate = 'witness', recorded, used), since, seq"
    query = f"SELECT seq FROM facts WHERE {test} AND {_UNPROTECTED} ORDER BY {order}"
    waiting, digested = [seq for (seq,) in memory.rows(query, *values)], set[tuple[str, date]]()
    while waiting and not stop.is_set() and (size := min(count_facts(memory) - floor, BATCH)) > 0:
        batch, waiting = json_text(waiting[:size]), waiting[size:]
        days = _by_day(writer, memory.select(f"NOT INDEXED WHERE seq {_LISTED} AND {COUNTED}", batch))
        for camera, day in days.keys() - digested:
            writer.update_day(camera, day)
        digested |= days.keys()
        with memory.writing():
            rest = f"NOT INDEXED WHERE seq {_LISTED} AND {test} AND {_UNPROTECTED}"
            deleted = memory.select(f"{rest} AND NOT ({COUNTED})", batch, *values)
            digest_ids = []
            counted = memory.select(f"{rest} AND {COUNTED}", batch, *values)
            for (camera, day), facts in _by_day(writer, counted).items():
                if whole := list(_whole_visits(memory, facts, *writer.calendar(camera).bounds(day))):
                    digest_ids.append(writer.keep_counts(camera, day, whole))
                    deleted += whole
            eraser.erase(deleted, why, digest_ids)
        if size == BATCH:
            time.sleep(BATCH_PAUSE)


def _whole_visits(memory: Memory, facts: Sequence[Fact], since: float, until: float) -> Iterator[Fact]:
    """Yields the facts that can go. An entity's visits of a day go together, or it would be counted twice."""
    yield from (fact for fact in facts if fact.predicate != "visited")
    for first in {entity_of(fact): fact for fact in facts if fact.predicate == "visited"}.values():
        visits = memory.select(
            "INDEXED BY facts_by_subject WHERE subject_key = ? AND predicate = 'visited'"
            f" AND since >= ? AND since < ? AND camera = ? AND {COUNTED}",
            *(key_of(first.subject), since, until, first.camera),
        )
        visits = [fact for fact in visits if entity_of(fact) == entity_of(first)]
        if _all_unprotected(memory, visits):
            yield from visits


def _all_unprotected(memory: Memory, facts: Sequence[Fact]) -> bool:
    ids = json_text([fact.id for fact in facts])
    return len(memory.rows(f"SELECT 1 FROM facts WHERE id {_LISTED} AND {_UNPROTECTED}", ids)) == len(facts)


def _by_day(writer: DigestWriter, facts: Sequence[Fact]) -> dict[tuple[str, date], list[Fact]]:
    days = defaultdict[tuple[str, date], list[Fact]](list)
    for fact in sorted(facts, key=lambda fact: fact.since):
        camera = fact.camera or ""
        days[camera, writer.calendar(camera).day_of(fact.since)].append(fact)
    return days


def _roll_up(eraser: Eraser, most: int, stop: threading.Event) -> int:
    """Moves the oldest days that are over and have no detail left into their months. Returns how many."""
    memory, writer, rolled = eraser.memory, eraser.writer, 0
    for listed in digests(memory, _DAILY) if most > 0 else ():
        if rolled >= most or stop.is_set():
            break
        camera, day = listed.subject, date.fromisoformat(digest_of(listed).date)
        if writer.calendar(camera).bounds(day)[1] > memory.clock() or writer.counted_facts(camera, day):
            continue
        writer.update_day(camera, day)
        with memory.writing():
            daily = memory.find(listed.id)
            if daily and _all_unprotected(memory, [daily]) and not writer.counted_facts(camera, day):
                eraser.erase([daily], ForgetReason.ROLLED_UP, [writer.roll_up(daily)])
                rolled += 1
    return rolled


def _trim(memory: Memory) -> None:
    """Deletes old settled conflicts, and links from facts that are gone.

    Compatible pairs are kept longest, since their rows keep them from being asked about again.
    """
    stale = memory.rows(
        "SELECT id FROM conflicts WHERE settled NOT NULL"
        " ORDER BY settlement = 'compatible' DESC, settled DESC LIMIT -1 OFFSET ?",
        MAX_SETTLED,
    )
    # A contradiction still counts when the correction is gone, and one such link is enough for that.
    loose = memory.rows(
        "SELECT target, kind, origin FROM (SELECT *, row_number() OVER (PARTITION BY target, kind) AS place"
        " FROM ties WHERE origin GLOB 'fact_*' AND origin NOT IN (SELECT id FROM facts))"
        " WHERE kind != 'contradicts' OR place > 1"
    )
    if stale or loose:
        with memory.writing() as db:
            db.executemany("DELETE FROM conflicts WHERE id = ?", stale)
            db.executemany("DELETE FROM ties WHERE target = ? AND kind = ? AND origin = ?", loose)
