"""Tests the health report, its concerns and its signed witnesses."""

import json

import pytest

from percept.memory.facts import FactStatus
from percept.memory.memory import close_fact
from percept.memory.trust import maintenance
from percept.memory.trust.maintenance import ConcernCounts, maintain
from percept.memory.trust.witnesses import Signer, key_file, site_key, verify
from percept.store.database import StoreError
from tests.memory.support import DAY, claim
from tests.support import actor, percept, write_watch


def test_reports_and_dry_runs_store_nothing(memory):
    claim(memory, "van at drive", confidence=0.2)
    assert maintain(memory, derive=False).concerns.raised == 1
    assert maintain(memory, derive=True, dry_run=True).witness
    assert len(memory.facts(past=True)) == 1
    assert not key_file(memory.state).exists()


def test_a_problem_fact_has_one_concern_until_the_problem_is_gone(memory, clock):
    fact = claim(memory, "van at drive", confidence=0.2)
    for _ in range(3):
        maintain(memory, derive=True)
        clock.now += 2 * DAY
    assert [(c.subject, c.object) for c in memory.facts(None, "concern", past=True)] == [
        (fact.id, "low_trust, faded")
    ]
    claim(memory, "van at drive")
    assert maintain(memory, derive=True).concerns == ConcernCounts(0, 1, 0, 0)
    assert memory.facts(None, "concern") == []


def test_concerns_are_bounded_and_can_be_dismissed(memory, monkeypatch):
    monkeypatch.setattr(maintenance, "MAX_CONCERNS", 2)
    for name in "abc":
        claim(memory, f"{name} at drive", confidence=0.2)
    assert maintain(memory, derive=True).concerns == ConcernCounts(2, 0, 2, 1)
    close_fact(memory, memory.facts(None, "concern")[0].id, FactStatus.RETRACTED)
    assert maintain(memory, derive=True).concerns == ConcernCounts(1, 0, 2, 0)


@pytest.mark.parametrize(
    "change",
    [
        "UPDATE facts SET object = 'all is well'",
        "UPDATE facts SET since = since - 5",
        "UPDATE facts SET details = json_set(details, '$.report.conflicts', 7)",
        "UPDATE facts SET details = json_set(details, '$.signature', 'zz')",
        "UPDATE facts SET details = '{}'",
        "DELETE FROM facts",
    ],
)
@pytest.mark.parametrize("which", [1, 2])
def test_tampering_shows(memory, clock, change, which):
    ids = []
    for _ in range(3):
        ids.append(maintain(memory, derive=True).witness.id)
        clock.now += DAY
    assert [(each.signer, each.problem) for each in verify(memory)] == [(Signer.THIS_SITE, None)] * 3
    memory.db.execute(f"{change} WHERE id = ?", (ids[which],))
    assert any(each.problem for each in verify(memory))


def test_the_key_is_private_and_a_damaged_one_is_not_replaced(memory):
    maintain(memory, derive=True)
    assert key_file(memory.state).stat().st_mode & 0o777 == 0o600
    key_file(memory.state).write_text("oops")
    with pytest.raises(StoreError, match="signing key"):
        maintain(memory, derive=True)


def test_a_witness_names_the_blind_time_since_the_last(memory, clock, tmp_path):
    maintain(memory, derive=True)
    config = write_watch(tmp_path, [actor((0, 0.1), (9, 0.9))], 30)
    percept("watch", config, "--state", memory.state.folder, "--start", "2026-03-01T08:00:00Z")
    clock.now += 60
    covered = maintain(memory, derive=True).witness.details["report"]["coverage"]
    assert covered["watched"] == pytest.approx(0.5, abs=0.02)
    assert [gap["until"] for gap in covered["blind"]] == ["2026-03-01T08:01:00.000Z"]


def test_a_witness_verifies_at_another_site(memory, tmp_path):
    claim(memory, "van at drive")
    maintain(memory, derive=True)
    dump, there = tmp_path / "dump.jsonl", ("--state", tmp_path / "there")
    percept("memory", "dump", dump, "--state", memory.state.folder)
    assert key_file(memory.state).read_text().splitlines()[1] not in dump.read_text()
    percept("memory", "load", dump, *there)
    done = percept("memory", "verify", "--key", site_key(memory.state), "--json", *there)
    assert [each["signer"] for each in json.loads(done.stdout)["witnesses"]] == ["given"]
    percept("memory", "verify", "--key", "ab" * 32, *there, status=1)
