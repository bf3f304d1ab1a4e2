"""Tests how decision records are parsed, and how they become commitments."""

import itertools
import shutil
from datetime import UTC
from pathlib import Path

import pytest

from percept.common.errors import InputError
from percept.memory.facts import FactStatus
from percept.memory.ingest.documents import MARKDOWN, files_in, read_file
from percept.memory.ingest.notes.extractor import known_to
from percept.memory.ingest.rules.commitments import commit
from percept.memory.ingest.rules.decision_records import records_in
from percept.memory.memory import close_fact
from percept.memory.search.coaching import coach
from percept.memory.trust.beliefs import problem_facts
from percept.memory.trust.confidence import Trust
from tests.memory.support import START, claim
from tests.support import json_lines, percept

RULES = Path(__file__).parents[3] / "fixtures/memory/rules"


def ingest(memory, *paths):
    records = [
        each for file in files_in(paths, MARKDOWN) for each in records_in(read_file(file), file, START, UTC)
    ]
    results = commit(memory, records, [path for path in paths if path.is_dir()], known_to(memory, None))
    return [result.change for result in results]


def objects(memory, predicate, **more):
    return sorted(fact.object for fact in memory.facts(predicate=predicate, **more))


@pytest.mark.parametrize("order", list(itertools.permutations(sorted(RULES.iterdir())[:3])))
def test_the_order_of_files_does_not_matter(memory, order):
    for file in order:
        ingest(memory, file)
    assert objects(memory, "at") == ["yard"]
    assert len(objects(memory, "rule")) == 2
    assert objects(memory, "rejects") == [
        *(
            "A key for every driver",
            "Drivers take the van home",
            "Renting a garage",
            "Spare key under the mat",
        )
    ]
    assert "The van is kept in the lane." in objects(memory, "rule", as_of=START - 100 * 86400)
    assert memory.rows("SELECT count(*) FROM ties WHERE kind = 'supersedes'") == [(1,)]
    assert ingest(memory, RULES) == ["unchanged"] * 3 + ["not_committed"]


def test_edits_and_removals_keep_history(memory, clock, tmp_path):
    folder = shutil.copytree(RULES, tmp_path / "rules")
    file = folder / "0003-van-in-the-yard.md"
    ingest(memory, folder)
    for old, new in ("yard", "barn"), ("barn", "yard"):
        clock.now += 60
        file.write_text(file.read_text().replace(f"kept in the {old}", f"kept in the {new}"))
        assert "updated" in ingest(memory, folder)
        assert objects(memory, "at") == [new]
    assert objects(memory, "at", past=True) == ["barn", "yard", "yard"]
    file.unlink()
    ingest(memory, folder)
    assert objects(memory, "rule") == ["Key safe by the office door"]


def test_a_sighting_is_flagged_against_a_plain_statement(memory):
    ingest(memory, RULES)
    assert claim(memory, "van at lane").status == "flagged"
    assert claim(memory, "gate state open").status == "created"


@pytest.mark.parametrize(
    ("text", "status", "supersedes", "rejected"),
    [
        (
            "# Dogs\nStatus: Accepted\nSupersedes: 1, 2\nRejected: chains; a cage",
            "accepted",
            ("#1", "#2"),
            ["chains", "a cage"],
        ),
        ("# Dogs\n## Status\nAccepted\n\nSuperseded by [5. Cats](0005-cats.md)", "superseded", (), []),
        ("# Dogs\n## Status\n~~Accepted~~ Deprecated", "deprecated", (), []),
        ("# Dogs\n**Status**: accepted, supersedes ADR-0002", "accepted", ("#2",), []),
        ("# Dogs\n| Status | Accepted |\n|-|-|\n| Supersedes | Old dogs |", "accepted", ("old-dogs",), []),
        (
            "---\ntitle: Dogs\nstatus: draft\nsupersedes: [3]\nrejected:\n  - chains\n---\n",
            "proposed",
            ("#3",),
            ["chains"],
        ),
        (
            "# Dogs\nStatus: accepted\n## Options\n### Option A: leads\nCheap.\n### Option B: a"
            " fence\n## Decision\nOption B.",
            "accepted",
            (),
            ["leads"],
        ),
        (
            "# Dogs\nStatus: accepted\n\nRejected options:\n- chains, because they hurt",
            "accepted",
            (),
            ["chains"],
        ),
    ],
)
def test_layouts(text, status, supersedes, rejected):
    (record,) = records_in(text, Path("dogs.md"), START, UTC)
    assert (record.title, record.status, record.supersedes) == ("Dogs", status, supersedes)
    assert [option.text for option in record.rejected] == rejected


def test_a_log_holds_several_records():
    text = "# Log\n## 1. Dogs\nStatus: accepted\n\nNo dogs.\n## 2. Cats\nStatus: draft\n"
    found = records_in(text, Path("log.md"), START, UTC)
    assert [(each.number, each.status, each.decision.text) for each in found] == [
        *((1, "accepted", "No dogs."), (2, "proposed", "Cats"))
    ]


def test_a_mistyped_status_names_its_line():
    with pytest.raises(InputError, match=r"dogs\.md:2: .*Did you mean 'accepted'"):
        records_in("# Dogs\nStatus: acepted", Path("dogs.md"), START, UTC)


def test_coach_pairs_a_rejected_option_with_its_rule(memory):
    ingest(memory, RULES)
    advice = [fact.object for fact in coach(memory, "I'm going to leave a key under the mat")]
    assert advice[:2] == ["Spare key under the mat", "Key safe by the office door"]
    assert coach(memory, "water the plants") == []


def test_the_command_and_its_dry_run(tmp_path):
    state = "--state", tmp_path / "state", "--json"
    dry = json_lines(percept("memory", "rules", RULES, "--dry-run", *state))
    assert not (tmp_path / "state").exists()
    real = json_lines(percept("memory", "rules", RULES, *state))
    assert [row["change"] for row in dry] == [row["change"] for row in real]
    assert json_lines(percept("memory", "coach", "rent a garage", *state))[0]["object"] == "Renting a garage"


@pytest.mark.parametrize("ending", [FactStatus.RETRACTED, FactStatus.CONTRADICTED])
def test_what_a_person_took_back_returns_only_with_an_edit(memory, tmp_path, ending):
    file = Path(shutil.copy(RULES / "0003-van-in-the-yard.md", tmp_path))
    ingest(memory, file)
    for predicate, change in ("at", "unchanged"), ("rule", "not_committed"):
        close_fact(memory, memory.facts(predicate=predicate)[0].id, ending)
        assert (ingest(memory, file), objects(memory, predicate)) == ([change], [])
    file.write_text(file.read_text().replace("kept in the yard", "kept in the barn"))
    ingest(memory, file)
    assert (objects(memory, "at"), len(objects(memory, "rule"))) == (["barn"], 1)


def test_an_old_rule_is_no_sighting_and_needs_no_review(memory, tmp_path):
    file = tmp_path / "0003-van.md"
    file.write_text(
        "# Van\n\nStatus: accepted\nDate: 2020-01-20\n\n## Decision\n\nThe van is kept in the yard.\n"
    )
    ingest(memory, file)
    [fact], trust = memory.facts(predicate="at"), Trust(memory)
    assert trust.effective(fact) < 0.01 and problem_facts(memory, trust) == []
    assert any("The rule still applies" in factor.reason for factor in trust.explain(fact).factors)
