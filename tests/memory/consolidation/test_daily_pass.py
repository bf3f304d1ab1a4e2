"""Tests digests, forgetting and alias discovery, through a whole consolidation pass."""

import json
import threading
from datetime import date, timedelta

import pytest

from percept.common.errors import InputError
from percept.common.times import day_bounds
from percept.judge.client import Judge
from percept.memory.aliases import add_alias, aliases, remove_alias
from percept.memory.consolidation.classifier import CONTROLS
from percept.memory.consolidation.daily_pass import consolidate
from percept.memory.consolidation.digests import digest_of, digests
from percept.memory.consolidation.forgetting import (
    count_facts,
    forget,
    forget_subject,
    forgotten_log,
    forgotten_until,
)
from tests.judge.fake import FakeJudge
from tests.memory.support import DAY, claim
from tests.support import actor, json_lines, percept, write_watch


def visit(memory, symbol, day=0, hour=9, run="a", **details):
    since = day_bounds(date(2026, 1, 1) + timedelta(days=day), memory.tz)[0] + hour * 3600
    details |= {"label": symbol.split("-")[0], "run": run}
    for zone in None, "drive":
        place = {"camera": "yard", "zone": zone, "details": details}
        claim(memory, f"{symbol} visited {zone or 'yard'}", since=since, until=since + 600, **place)


def visitors(memory):
    return sum(each.count for fact in digests(memory) for each in digest_of(fact).visitors.values())


def test_a_day_gets_one_digest_which_late_facts_update(memory):
    visit(memory, "truck-1")
    visit(memory, "truck-2", hour=14)
    (first,) = consolidate(memory, None).digests
    assert "truck x2 (09:00\N{EN DASH}14:10)" in first.object
    assert first.details["zones"]["drive"]["truck"]["count"] == 2
    assert consolidate(memory, None).digests == []
    visit(memory, "truck-1", hour=16, run="b")
    (second,) = consolidate(memory, None).digests
    assert (second.id, visitors(memory)) == (first.id, 3)


@pytest.mark.parametrize("bound", [150, 61, 20, 4])
def test_counts_outlive_their_detail_and_late_facts_add_to_them(memory, bound):
    for day in range(40):
        visit(memory, f"car-{day}", day)
        visit(memory, f"person-{day}", day, 12)
    done = consolidate(memory, None, max_facts=bound)
    assert count_facts(memory) <= bound
    assert (done.over, visitors(memory)) == (0, 80)
    assert sum(each.facts for each in forgotten_log(memory)) >= 200 - bound
    gone = sum(each.count for fact in digests(memory) for each in digest_of(fact).forgotten.visitors.values())
    assert gone + len(memory.facts(predicate="visited")) / 2 == 80
    assert forgotten_until(memory) > day_bounds(date(2026, 1, 1), memory.tz)[0]
    assert consolidate(memory, None, max_facts=bound).digests == []
    visit(memory, "car-0", 0, 20, run="late")
    consolidate(memory, None, max_facts=bound)
    assert visitors(memory) == 81


def test_forgetting_makes_the_digest_first_and_spares_what_is_protected(memory):
    visit(memory, "car-1")
    visit(memory, "car-2", 1, open=True)
    kept = {claim(memory, "van at drive", "sam").id, claim(memory, "van at street", "agent:bot").id}
    claim(memory, "bin at kerb")
    forget(memory, 1)
    left = memory.facts(past=True)
    assert kept < {fact.id for fact in left}
    assert {fact.subject for fact in left} == {"van", "car-2", "yard"}
    assert consolidate(memory, None, max_facts=1).over > 0
    assert visitors(memory) == 2


def test_closed_and_disused_facts_go_before_standing_ones(memory, clock):
    claim(memory, "hose at tap")
    clock.now += 100 * DAY
    for words in "bin at kerb", "van at drive", "van at street":
        clock.now += 1
        claim(memory, words)
    assert [entry.why for entry in forget(memory, 3)] == ["old_detail"]
    assert [entry.why for entry in forget(memory, 2)] == ["disused"]
    assert [fact.statement for fact in memory.facts(past=True)] == ["bin at kerb", "van at street"]


def test_a_forgotten_subject_leaves_no_text_and_is_still_counted(memory):
    visit(memory, "person-7")
    add_alias(memory, "Zbigniew", "person-7", "sam")
    claim(memory, "Zbigniew phone 555", "sam")
    claim(memory, "van owner zbigniew", "sam")
    consolidate(memory, None)
    assert forget_subject(memory, "zbigniew").facts == 4
    consolidate(memory, None)
    assert (visitors(memory), forgotten_log(memory)[-1].why) == (1, "asked")
    stored = b"".join(file.read_bytes() for file in memory.state.folder.glob("memory.db*")).lower()
    assert b"bigniew" not in stored
    assert b"person-7" not in stored
    with pytest.raises(InputError, match="nothing about"):
        forget_subject(memory, "zbigniew")


def test_only_safe_aliases_are_added_and_a_removed_one_stays_away(memory):
    visit(memory, "van-1")
    visit(memory, "van-2")
    for words in "van_1 colour red", "van-1 same_as van-2", "mower also_called Betty":
        claim(memory, words, "sam")
    claim(memory, "van-2 also_called Rex", "agent:bot")
    consolidate(memory, None)
    assert aliases(memory) == {"mower": ["Betty"], "van-1": ["van_1"]}
    remove_alias(memory, "van_1")
    assert consolidate(memory, None).aliases == []


def test_a_model_proposes_aliases_within_the_budget(memory):
    for name in "bin", "dustbin", "bay1", "bay2":
        claim(memory, f"{name} colour red", "sam")
    with FakeJudge("bin = dustbin\nbay1 = bay2\nbin = moon") as fake:
        assert consolidate(memory, Judge(fake.config()), calls=1).calls == 0
        fake.script(*(f"{name} 0.9" for name in CONTROLS))
        assert [consolidate(memory, Judge(fake.config())).calls for _ in range(2)] == [6, 0]
    assert aliases(memory) == {"bin": ["dustbin"]}


def test_much_used_predicates_are_reported_and_a_stop_ends_the_pass(memory):
    for number in range(10):
        claim(memory, f"van-{number} colour red")
    visit(memory, "car-1")
    stop = threading.Event()
    stop.set()
    done = consolidate(memory, None, max_facts=1, stop=stop)
    assert ([each.predicate for each in done.promotable], done.digests, done.forgotten) == (
        ["x/colour"],
        [],
        [],
    )


def test_a_real_watch_is_digested(tmp_path):
    state = "--state", tmp_path / "state"
    percept("watch", write_watch(tmp_path, [actor((1, 0.1), (9, 0.9))], 20), *state)
    dry, real, again = (
        json.loads(percept("memory", "consolidate", "--json", *state, *more).stdout)
        for more in (["--dry-run"], [], [])
    )
    assert [len(each["digests"]) for each in (dry, again)] == [len(real["digests"]), 0]
    found = json_lines(percept("memory", "facts", "cam", "--json", *state))
    (digest,) = (fact for fact in found if fact["details"].get("visitors"))
    assert digest["details"]["zones"]["middle"]["person"]["count"] == 1
    assert digest["details"]["incidents"]["came"]["count"] == 1
    assert digest["citations"][0].startswith("inc_")
    assert "Forgot" in percept("memory", "forget", "person-1", *state).stdout
    assert json_lines(percept("memory", "forgotten", "--json", *state))[0]["why"] == "asked"
