"""Tests how pairs of facts are classified by rules and by a model, and which conflicts are then resolved."""

import json
import threading
from pathlib import Path

import pytest

from percept.judge.client import Judge
from percept.memory.aliases import add_alias
from percept.memory.conflicts import flag, open_conflicts
from percept.memory.consolidation.classifier import CONTROLS, PairClassifier
from percept.memory.consolidation.pair_rules import ComparedFact, classify_by_rules, spelling_key
from percept.memory.consolidation.resolution import (
    PAIRS_A_SUBJECT,
    classify_conflicts,
    make_classifier,
    remember_fitness,
)
from percept.memory.facts import FactSource
from tests.judge.fake import FakeJudge, Fault
from tests.memory.support import DAY, claim
from tests.support import json_lines, percept

PRACTICE = Path(__file__).parents[3] / "fixtures/memory/pairs-practice.jsonl"


@pytest.fixture
def fake():
    with FakeJudge() as server:
        server.script(*(f"{relation} 0.9 plainly" for relation in CONTROLS))
        yield server


def classified(memory, fake=None, calls=20, **options):
    judge = make_classifier(memory, fake and Judge(fake.config()), calls)
    found = list(classify_conflicts(memory, judge, **options))
    remember_fitness(memory, judge)
    return found


def hearsay(memory, clock, actor="camera:yard"):
    first = claim(memory, "van at drive", actor)
    clock.now += 3600
    return first.id, claim(memory, "van at street", "agent:bot").id


def test_the_rules_classify_the_practice_pairs_in_either_order():
    for row in map(json.loads, PRACTICE.read_text().splitlines()):
        one, other = (
            ComparedFact(
                f["subject"], f["predicate"], f["object"], FactSource(f["source"]), -3600 * f["hours_ago"]
            )
            for f in (row["first"], row["second"])
        )
        assert (
            classify_by_rules(one, other).relation == classify_by_rules(other, one).relation == row["label"]
        ), row


def test_spellings_keep_numbers_apart():
    assert spelling_key("Van 1") == spelling_key("van_1") == spelling_key("the van-1") == spelling_key("van1")
    assert len({spelling_key(name) for name in ("bay 1-2", "bay 12", "bay 1.2")}) == 3


@pytest.mark.parametrize(
    ("says", "actor", "outcome"),
    [
        ("supersedes 0.8 it moved", "camera:yard", "resolved"),
        ("**Supersedes** (confidence: 90%)", "camera:yard", "resolved"),
        ("supersedes 0.79", "camera:yard", "unsure"),
        ("supersedes", "camera:yard", "unsure"),
        ("contradicts 1.0", "camera:yard", "contradiction"),
        ("supersedes 1.0", "sam", "commitment"),
    ],
)
def test_resolve_acts_only_where_it_is_safe(memory, clock, fake, says, actor, outcome):
    first, second = hearsay(memory, clock, actor)
    fake.default = lambda call: Fault() if memory.db.in_transaction else says
    (found,) = classified(memory, fake, resolve=True)
    assert (found.outcome, found.ruling.judge) == (outcome, "judge:fake")
    assert [fact.id for fact in memory.facts()] == ([second] if outcome == "resolved" else [first, second])


def test_a_duplicate_keeps_the_commitment(memory):
    told, committed = (
        claim(memory, "shop shuts 18:00", "agent:bot"),
        claim(memory, "shop closes_at 6pm", "sam"),
    )
    flag(memory, told.id, committed.id)
    assert classified(memory, resolve=True)[0].kept == committed.id
    assert [fact.id for fact in memory.facts()] == [committed.id]


def test_a_correction_is_always_a_contradiction(memory, fake):
    claim(memory, "van at street", "agent:bot", contradicts=claim(memory, "van at drive", "sam").id)
    fake.default = "compatible 1.0"
    assert classified(memory, fake, resolve=True)[0].outcome == "contradiction"


@pytest.mark.parametrize(
    ("steps", "calls", "why"),
    [
        (["duplicate 1.0"] * 9, 20, "four plain pairs"),
        ([Fault(500)], 20, "server_error"),
        ([], 3, "budget of 3"),
        ([*(f"{name} 1" for name in CONTROLS), "duplicate 1", "compatible 1"], 20, "and then compatible"),
    ],
)
def test_rules_take_over_and_say_why(memory, clock, steps, calls, why):
    hearsay(memory, clock)
    with FakeJudge() as fake:
        fake.script(*steps)
        (found,) = classified(memory, fake, calls, resolve=True)
    assert found.ruling.judge == "mechanical"
    assert why in found.ruling.reason
    assert len(fake.calls) <= calls
    assert len(open_conflicts(memory)) == 1


def test_a_model_is_not_asked_again_and_a_stop_is_obeyed(memory, clock, fake):
    hearsay(memory, clock)
    fake.default = "contradicts 0.9"
    stop = threading.Event()
    stop.set()
    assert not list(classify_conflicts(memory, PairClassifier(Judge(fake.config()), 20, stop=stop)))
    assert classified(memory, fake)[0].ruling == classified(memory, fake)[0].ruling
    assert len(fake.calls) == 6


def test_the_sweep_finds_what_writes_cannot_see(memory, clock):
    for words in (
        "van-1 at bay",
        "gate is locked",
        "trailer owner Dev",
        "lorry colour red",
        "mower colour red",
    ):
        claim(memory, words, "sam")
    clock.now += 60
    for words in (
        "van-1 parked_in bay",
        "gate is unlocked",
        "Dev owns trailer",
        "rig color blue",
        "mower at shed",
    ):
        claim(memory, words, "agent:bot")
    for camera in "yard", "door":
        claim(memory, f"car-1 at {camera}", camera=camera)
        claim(memory, f"car-1 visited {camera}", camera="yard")
    add_alias(memory, "rig", "lorry", "sam")
    found = {
        each.conflict.first.subject: each.outcome for each in classified(memory, sweep=True, resolve=True)
    }
    assert found == {
        "van-1": "resolved",
        "trailer": "resolved",
        "gate": "contradiction",
        "lorry": "contradiction",
    }
    assert not any(each.swept for each in classified(memory, sweep=True))


def test_the_sweep_is_bounded_for_each_subject(memory, clock):
    for number in range(40):
        clock.now += DAY
        claim(memory, f"safe code {number}", "sam", also=True)
    assert len(classified(memory, sweep=True)) == PAIRS_A_SUBJECT


def test_the_command_and_its_dry_run(memory):
    claim(memory, "van at bay", "sam")
    claim(memory, "van parked_in bay", "agent:bot")
    words = "memory", "judge", "--state", memory.state.folder
    (line,) = json_lines(percept(*words, "--sweep", "--resolve", "--dry-run", "--json"))
    assert (line["relation"], line["outcome"], len(memory.facts())) == ("duplicate", "resolved", 2)
    assert "Resolved, keeping" in percept(*words, "--sweep", "--resolve").stdout
    assert len(memory.facts()) == 1
    assert "no open conflict" in percept(*words, "con_1", status=2).stderr
