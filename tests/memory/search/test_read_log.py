"""Tests the read log, and the outcomes that are recorded for its reads."""

import json
from hashlib import sha256

from percept.memory.memory import Memory
from percept.memory.search import read_log
from percept.memory.search.outcomes import WINDOW, WorkOutcome, record_outcome
from percept.memory.search.read_log import (
    Caller,
    ReadDropReason,
    dropped_reads,
    last_read,
    log_read,
    reads_since,
)
from tests.memory.support import DAY, START, claim
from tests.support import percept


def read(memory, words, **more):
    fact = memory.get(claim(memory, words, **more).id)
    log_read(memory, Caller.AGENT, "  Secret\tWords ", [fact], [0.5])
    return fact


def test_a_read_keeps_ids_and_a_hash_beyond_its_facts(memory):
    assert last_read(memory) is None
    fact = read(memory, "van at drive", citations=("ep_1", "inc_2", "Sam said so", "ev_3"))
    memory.db.execute("DELETE FROM facts")
    digest = sha256(b"secret words").hexdigest()
    assert reads_since(memory) == [
        read_log.LoggedRead(
            START, Caller.AGENT, digest, (fact.id,), (0.5,), ("ep_1", "inc_2", "ev_3"), 0, None
        )
    ]
    assert last_read(memory) == START
    assert not any(b"secret" in file.read_bytes().lower() for file in memory.state.folder.iterdir())


def test_the_log_is_bounded_by_age_rows_and_ids(memory, clock, monkeypatch):
    monkeypatch.setattr(read_log, "MAX_READS", 3)
    fact = read(memory, "van at drive")
    clock.now += 91 * DAY
    for _ in range(5):
        log_read(memory, Caller.CLI, "van", [fact] * 107)
    assert [(len(each.facts), each.left_out) for each in reads_since(memory)] == [(100, 7)] * 3
    assert dropped_reads(memory) == {ReadDropReason.TOO_OLD: 1, ReadDropReason.TOO_MANY: 2}


def test_a_log_that_is_busy_or_read_only_fails_no_read(memory, caplog):
    with Memory(memory.state) as other, other.writing():
        log_read(memory, Caller.CLI, "van", [])
    memory.db.execute("PRAGMA query_only = ON")
    log_read(memory, Caller.CLI, "van", [])
    assert caplog.text.count("was not logged") == 2
    assert memory.rows("PRAGMA synchronous") + memory.rows("PRAGMA busy_timeout") == [(2,), (30_000,)]


def test_accepted_resets_only_the_disuse_clock_of_recent_reads(memory, clock):
    old = read(memory, "dog at porch")
    clock.now += WINDOW + 1
    fact = read(memory, "van at drive")
    clock.now += 60
    assert record_outcome(memory, WorkOutcome.ACCEPTED, "sam").reads == 1
    after = memory.get(fact.id)
    assert (after.used, after.confidence, after.affirmed) == (clock.now, fact.confidence, fact.affirmed)
    assert memory.get(old.id) == old
    again = record_outcome(memory, WorkOutcome.REJECTED, "sam")
    assert (again.reads, again.lesson) == (0, None)


def test_rejected_lists_what_was_read_and_starts_a_lesson(memory):
    fact, state = memory.get(claim(memory, "van at drive").id), ("--state", memory.state.folder)
    percept("memory", "search", "van", *state)
    told = json.loads(
        percept("memory", "outcome", "rejected", "--note", "It had left", "--json", *state).stdout
    )
    assert [each["id"] for each in told["facts"]] == [fact.id]
    lesson = memory.get(told["lesson"])
    assert (lesson.predicate, lesson.object, lesson.citations) == ("lesson", "It had left", (fact.id,))
    assert memory.get(fact.id) == fact
