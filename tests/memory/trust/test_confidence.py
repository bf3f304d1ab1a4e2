"""Tests calibration, effective confidence and the worklist of beliefs."""

import json
import shlex
from math import prod

import pytest

from percept.core.gate import Answer, Verdict
from percept.core.incidents import Incident
from percept.memory.conflicts import PairRelation, open_conflicts, settle
from percept.memory.facts import FactStatus
from percept.memory.marks import Mark, Marks
from percept.memory.memory import close_fact
from percept.memory.trust.beliefs import beliefs
from percept.memory.trust.calibration import calibration, scored_claims
from percept.memory.trust.confidence import Trust
from percept.store.previews import Previews
from tests.memory.support import DAY, claim
from tests.support import percept, write_watch


def scores(memory):
    return {score.actor: score.to_json() for score in calibration(memory)}


def worth(memory, written):
    return Trust(memory).effective(memory.get(written.id))


def incident(name, goal="visitor", reason="in porch"):
    verdict = Verdict(Answer.YES, 0.9, reason)
    return Incident(name, "yard", goal, None, None, 1.0, "2026-03-01T08:00:00Z", None, "ep_1", verdict)


def forget_all(memory):
    with memory.writing() as db:
        db.execute("DELETE FROM facts")


def test_the_brier_score_through_the_command_line(tmp_path):
    def run(*words):
        return json.loads(percept("memory", *words, "--state", tmp_path, "--json").stdout)

    def say(name, place, confidence, *more):
        words = name, "at", place, "--actor", "ann", "--cite", "log", "--confidence", confidence
        return run("assert", *words, *more)["id"]

    ids = [say(name, "shed", c) for name, c in zip("abcd", (0.9, 0.88, 0.9, 0.85), strict=True)]
    assert run("calibration")["calibration"][0]["brier"] == 0.014
    for number in 0, 2, 3:
        say("abcd"[number], "drive", 0.8, "--contradicts", ids[number])
    (row,) = run("calibration", "ann", "--explain")["calibration"]
    assert (row["claims"], row["contradicted"], row["brier"]) == (7, 3, 0.354)
    assert (row["checked"]["claims"], row["checked"]["brier"]) == (3, 0.781)
    assert sum(part["error"] for part in row["explanation"]) / 7 == pytest.approx(0.354, abs=5e-4)


def test_a_change_in_the_world_is_no_error_and_derived_facts_are_no_claims(memory, clock):
    claim(memory, "van at drive")
    clock.now += 60
    close_fact(memory, claim(memory, "van at road").id, FactStatus.ENDED)
    claim(memory, "van note daily", "derived:digest")
    ((actor, row),) = scores(memory).items()
    assert (actor, row["claims"], row["brier"], row["checked"]["claims"]) == ("camera:yard", 2, 0.01, 0)


def test_unreviewed_facts_do_not_drown_the_checked_ones(memory):
    with memory.writing():
        facts = [claim(memory, f"car-{number} at drive") for number in range(300)]
    for number in range(3):
        claim(memory, f"car-{number} at road", "ann", contradicts=facts[number].id)
    trust = Trust(memory)
    worths = [trust.effective(memory.get(fact.id)) for fact in reversed(facts)]
    assert worths == pytest.approx([0.9 * 5 / 7.7] * 297 + [0] * 3)


def test_forgetting_clears_no_record(memory):
    wrong = claim(memory, "van at drive")
    claim(memory, "van at drive", "agent:bob", 0.8)
    claim(memory, "van at road", "ann", contradicts=wrong.id)
    claim(memory, "van at lane", "camera:gate")
    conflict = open_conflicts(memory)[0]
    settle(memory, conflict, PairRelation.CONTRADICTS, "ann", conflict.first.id)
    claim(memory, "bin at kerb")
    before = scores(memory)
    assert [(row["contradicted"], row["checked"]["claims"]) for row in before.values()] == [
        *((1, 1), (0, 1), (1, 1), (1, 1))
    ]
    forget_all(memory)
    assert scores(memory) == before


def test_a_marked_incident_counts_once_for_camera_goal_and_judge(memory, tmp_path):
    goals = {"bins": {"when": "ask", "question": "Open?"}}
    config = write_watch(tmp_path, [], 1, goals, judge={"url": "http://judge.example/v1", "model": "eye"})
    Previews(memory.state).begin(config, ["cam"])
    claim(memory, "car-1 set_off visitor", details={"incident": "inc_1"})
    marks = Marks(memory.state)
    marks.put(incident("inc_1"), Mark.FALSE_ALARM)
    marks.put(incident("inc_2", "bins"), Mark.USEFUL)
    marks.put(incident("inc_3", reason="in porch, confirmed"), Mark.FALSE_ALARM)
    marks.put(incident("inc_4", "belief_changed"), Mark.FALSE_ALARM)
    expected = {"camera:yard": (3, 2), "goal:bins": (1, 0), "goal:visitor": (2, 2), "judge:eye": (2, 1)}
    for _ in "before", "after forgetting":
        assert {k: (row["claims"], row["contradicted"]) for k, row in scores(memory).items()} == expected
        assert len(scored_claims(memory, "camera:yard")) == 3
        forget_all(memory)
    assert worth(memory, claim(memory, "van at drive")) == pytest.approx(0.9 * 6 / 7.7)


def test_support_lifts_conflict_and_time_lower_and_the_factors_multiply_out(memory, clock):
    fact = claim(memory, "van at drive", "ann", 0.6)
    claim(memory, "van at drive", "ann", 0.6)
    assert worth(memory, fact) == 0.6
    claim(memory, "van at drive", confidence=0.8)
    assert worth(memory, fact) == pytest.approx(0.76)
    claim(memory, "van at road", "camera:gate", 0.8)
    assert worth(memory, fact) == pytest.approx(0.76 * 0.8)
    clock.now += 2 * DAY
    explained = Trust(memory).explain(memory.get(fact.id)).to_json()
    assert explained["effective"] == pytest.approx(0.76 * 0.9 / 2)
    assert prod(factor["value"] for factor in explained["factors"]) == pytest.approx(
        worth(memory, fact), 1e-4
    )


def test_beliefs_rank_the_problems_and_count_what_they_leave_out(memory, clock):
    faded = [claim(memory, f"bin-{number} at kerb").id for number in range(3)]
    disused = claim(memory, "car-1 label van").id
    claim(memory, "car-1 visited drive", confidence=0.3)
    clock.now += 100 * DAY
    weak = claim(memory, "gate state open", "agent:bob", 0.3).id
    committed = claim(memory, "van at drive", "ann").id
    claim(memory, "van at road")
    found = beliefs(memory).to_json()
    assert {fact["id"] for fact in found["stale"]} == {*faded, disused}
    assert [fact["id"] for fact in found["low_trust"]] == [weak]
    assert ([each["severity"] for each in found["conflicts"]], found["targets"][0]["id"]) == (
        ["high"],
        committed,
    )
    short = beliefs(memory, limit=1)
    assert (len(short.stale), short.totals["stale"], short.totals["targets"]) == (1, 4, 7)


def test_the_next_actions_run(memory):
    claim(memory, "van at drive", "ann")
    claim(memory, "van at road")
    claim(memory, "-sam's state $(odd) 'text'", "agent:bob", 0.3)
    for number in range(10):
        claim(memory, f"pot-{number} colour red")
    commands = [shlex.split(action.command)[1:] for action in beliefs(memory).next_actions]
    by_verb = {words[1]: words for words in commands}
    assert list(by_verb) == ["resolve", "assert", "retract", "promote"]
    printed = {verb: percept(*words).stdout for verb, words in by_verb.items()}
    assert "reinforced" in printed["assert"].lower()
    assert beliefs(memory).next_actions == []
